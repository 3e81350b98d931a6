"""What the panels of one viewer share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol
from weakref import WeakKeyDictionary, WeakSet, ref

import napari
from psygnal import Signal

from napari_aam.gui.docking import panel_in_front

if TYPE_CHECKING:
    from napari.components import ViewerModel
    from napari.layers import Points

    from napari_aam.aam.model import Model
    from napari_aam.aam.summary import FitSummary
    from napari_aam.core.arrays import Array
    from napari_aam.core.labels import Labels
    from napari_aam.gui.planes import Plane
    from napari_aam.labelling.session import Session
    from napari_aam.project.store import Project


class Pin(NamedTuple):
    """A `landmark` that was dragged to `position`, in the fit of that `shape` on one `row` of a review."""

    row: int
    shape: Array
    landmark: str
    position: Array


class Review(NamedTuple):
    """What `model` made of some `planes` of one Image layer, with one of `results` for each.

    The rows in `confirmed` are the user's own shapes. `tracked` says that the planes were fitted as a video.
    If any plane has several objects, `objects` has those of each plane, and `results` the worst of them.
    """

    planes: Sequence[Plane]
    model: Model
    results: Sequence[FitSummary]
    confirmed: frozenset[int] = frozenset()
    tracked: bool = False
    objects: Sequence[Sequence[FitSummary]] = ()
    pins: Sequence[Pin] = ()


class SupportsEditing(Protocol):
    """What the Label panel offers while it has a project open."""

    session: Session

    def edit(self, action: Callable[[], Any]) -> None: ...

    def select_landmark(self, index: int | None) -> None: ...

    def share_edits(self) -> None: ...


class OwnsLayers(Protocol):
    """A part of a panel that knows more about its layers than they hold."""

    def labels_in(self, layer: Points) -> Labels | None:
        """What saving `layer` should write, or None if it is not one of its own."""


class Workspace:
    """The current model, labels and project. Change them on the main thread only."""

    model_changed = Signal()
    labels_changed = Signal()
    # The Label panel answers these.
    open_requested = Signal(Path, str)
    import_requested = Signal(object, object)
    review_requested = Signal(Review)
    showing_changed = Signal()
    # The Label panel has taken over the fits, so other views of them are out of date.
    review_opened = Signal()

    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = ref(viewer)
        self.layer_owners: WeakSet[OwnsLayers] = WeakSet()
        self.showing: WeakSet[object] = WeakSet()
        self.model: Model | None = None
        self.model_origin = ""
        self.labels: Labels | None = None
        self.labels_origin = ""
        self.labels_path: Path | None = None
        self.editor: SupportsEditing | None = None

    @property
    def session(self) -> Session | None:
        """The session that is open in the Label panel."""
        return self.editor.session if self.editor else None

    @property
    def project(self) -> Project | None:
        return self.editor.session.project if self.editor else None

    def set_model(self, model: Model | None, origin: str = "") -> None:
        """`origin` tells the user where the model came from, such as a file's name."""
        self.model, self.model_origin = model, origin
        self.model_changed.emit()

    def set_labels(self, labels: Labels | None, origin: str = "", path: Path | None = None) -> None:
        """Offer `labels` to the other panels. They are trained on, so each must be confirmed.

        `path` is the file or folder, if the user opened it to train on.
        """
        self.labels, self.labels_origin, self.labels_path = labels, origin, path
        self.labels_changed.emit()

    def set_showing(self, owner: object, showing: bool) -> None:
        """Say whether `owner` has landmarks on the canvas, with which the Label panel's would be confused."""
        (self.showing.add if showing else self.showing.discard)(owner)
        self.showing_changed.emit()

    def update_labels(self) -> None:
        """Bring into `labels` any edit that the Label panel has not shared yet."""
        if self.editor:
            self.editor.share_edits()

    def require_model(self) -> Model:
        if self.model is None:
            raise ValueError("There is no model yet. Train or load one in the Model panel.")
        return self.model

    def require_label_panel(self) -> None:
        if hasattr(viewer := self._viewer(), "window"):
            panel_in_front("Label", viewer)
        if not len(self.open_requested):
            raise ValueError("That is done in the Label panel. Open it with Plugins > napari-aam > Label.")

    def open_in_label_panel(self, path: Path, labeller: str = "") -> None:
        """Open a folder, an image or an annotation file. With a `labeller`, open their blind repeat."""
        self.require_label_panel()
        self.open_requested.emit(path, labeller)

    def import_in_label_panel(self, labels: Labels, then: Callable[[], None]) -> None:
        """Open the project of the images of `labels`, import those that it lacks, and call `then`."""
        self.require_label_panel()
        self.import_requested.emit(labels, then)

    def review(self, review: Review) -> None:
        """Store fits as proposals in the project of their image file, and open that for correction."""
        self.require_label_panel()
        self.review_requested.emit(review)

    def edit(self, action: Callable[[], Any]) -> None:
        """Run `action`, which changes the open session. Raises ValueError if it cannot be changed now."""
        if self.editor is None:
            raise ValueError("Open the labelled folder in the Label panel first.")
        self.editor.edit(action)

    def select_landmark(self, index: int | None) -> None:
        """Select a landmark in the Label panel, and send the mouse and the keys to its points."""
        if self.editor:
            self.editor.select_landmark(index)


_workspaces: WeakKeyDictionary[ViewerModel, Workspace] = WeakKeyDictionary()


def workspace_of(viewer: ViewerModel) -> Workspace:
    viewer = unproxied(viewer)
    return _workspaces.setdefault(viewer, Workspace(viewer))


def known_viewers() -> list[ViewerModel]:
    """The current viewer, and any other that has had a panel."""
    return [viewer for viewer in (napari.current_viewer(), *_workspaces) if viewer is not None]


def unproxied(viewer: Any) -> ViewerModel:
    """The viewer behind napari's proxy, whose layers are slow to read and cannot be compared with `is`."""
    return getattr(viewer, "__wrapped__", viewer)
