"""Buttons for a dialog in which Enter means its one main action."""

from collections.abc import Callable

from qtpy.QtWidgets import QDialogButtonBox, QPushButton


def side_button(text: str, action: Callable[[], None]) -> QPushButton:
    """A button that never takes Enter for itself, as Qt's do once they have had the focus."""
    button = QPushButton(text)
    button.setAutoDefault(False)
    button.clicked.connect(lambda: action())
    return button


def closing_buttons(
    main: QPushButton, act: Callable[[], None], cancel: Callable[[], None]
) -> QDialogButtonBox:
    buttons = QDialogButtonBox(main.parentWidget())
    buttons.addButton(main, QDialogButtonBox.ButtonRole.AcceptRole)
    buttons.addButton(side_button("Cancel", cancel), QDialogButtonBox.ButtonRole.RejectRole)
    buttons.accepted.connect(act)
    main.setDefault(True)
    return buttons
