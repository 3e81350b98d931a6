"""The project's model and confirmed labels, offered to the other panels."""

import time

import numpy as np

from napari_aam.core.labels import Labels
from napari_aam.gui.workspace import Workspace
from napari_aam.labelling.session import Session
from napari_aam.project.exchange import training_labels

MODEL_ORIGIN = "Label panel"


class WorkspaceSharing:
    """Keeps the workspace up to date with a session. The labels of a blind repeat are never shared."""

    def __init__(self, session: Session, workspace: Workspace) -> None:
        self._session, self._workspace = session, workspace
        self._revision, self._not_before = -1, 0.0
        self._only_correcting = False
        session.learned.connect(self._share_model)
        workspace.review_opened.connect(self._note_review)

    def share_labels(self) -> None:
        project, tasks, started = self._session.project, self._session.tasks, time.monotonic()
        revision = project.revision
        if project.labeller or revision == self._revision or started < self._not_before or "share" in tasks:
            return

        def share(labels: Labels) -> None:
            # Reading a large set again after every edit would slow the window.
            self._revision, self._not_before = revision, started + 10 * (time.monotonic() - started)
            self._offer(labels)

        def fail(error: Exception) -> None:
            self._revision = revision
            self._session.failed.emit(error)

        tasks.start("share", lambda: training_labels(project), share, fail)

    def share_now(self) -> None:
        """Share without the delay, unless the user has opened other labels to train on."""
        project = self._session.project
        if project.labeller or self._has_other_labels() or (revision := project.revision) == self._revision:
            return
        self._session.tasks.cancel("share")
        # Noted before the offer, since a panel that is offered labels may ask for the newest again.
        labels, self._revision = training_labels(project), revision
        self._offer(labels)

    def _offer(self, labels: Labels) -> None:
        # Correcting a fit opens the fitted images' project, which must not become the training set.
        keeps_training_set = self._only_correcting and self._has_other_labels()
        if not (keeps_training_set or _same(self._workspace.labels, labels)):
            self._workspace.set_labels(labels if len(labels) else None, self._session.project.folder.name)

    def _note_review(self) -> None:
        self._only_correcting = True

    def _has_other_labels(self) -> bool:
        chosen, folder = self._workspace.labels_path, self._session.project.folder
        return chosen is not None and chosen.resolve() != folder.resolve()

    def _share_model(self) -> None:
        workspace, proposer = self._workspace, self._session.proposer
        # A model that the user has trained or loaded in another panel is never replaced.
        if workspace.model is None or workspace.model_origin == MODEL_ORIGIN:
            workspace.set_model(proposer.model if proposer else None, MODEL_ORIGIN)


def _same(old: Labels | None, new: Labels) -> bool:
    if old is None or (old.scheme, list(old.images), old.columns) != (
        new.scheme,
        list(new.images),
        new.columns,
    ):
        return False
    return np.array_equal(old.shapes, new.shapes, equal_nan=True)
