"""Commands that act on many images. Each runs in a worker, with progress and Cancel."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from psygnal import Signal

from napari_aam.core.arrays import Array
from napari_aam.core.labels import Labels
from napari_aam.core.verdicts import GOOD_SCORE
from napari_aam.core.words import listing
from napari_aam.gui.exchange.exporting import ask_export
from napari_aam.gui.label import accepting, dialogs, scopes
from napari_aam.gui.label.image_list import ImageList
from napari_aam.gui.label.review import apply_pins, store_review
from napari_aam.gui.label.verdicts import OLD_SCORES
from napari_aam.gui.status import StatusLine
from napari_aam.gui.workspace import Review, Workspace
from napari_aam.images.reading import image_info
from napari_aam.labelling import bulk, sequence, specimens, spot_check
from napari_aam.labelling.learning import learn
from napari_aam.labelling.queue import found_empty
from napari_aam.labelling.session import Session
from napari_aam.project.exchange import clashes, import_labels, to_labels
from napari_aam.project.records import FINISHED, Key, Status

_MAX_UNDONE_INLINE = 300  # A step that changes more objects than this is undone in a worker.


class BulkActions:
    restore_requested = Signal()  # For the panel, since the project must be closed first.

    def __init__(self, session: Session, images: ImageList, status: StatusLine, workspace: Workspace) -> None:
        self._session, self._project = session, session.project
        self._images, self._status, self._workspace = images, status, workspace
        self._exclusive = False

    @property
    def is_writing(self) -> bool:
        """Whether a worker is writing, so that any other edit would block the window."""
        return self._exclusive and self._status.busy

    def fit_all(self) -> None:
        self._propose("Fitting", bulk.fit_all, "worst first", "Fitted {}. The worst come first.")
        if self._session.objects.several:
            # It searches every image, and would wait for a large one that is being searched already.
            self._session.assistant.searches.cancel("fit")

    def track(self) -> None:
        key = self._session.key
        if stills := sequence.SequenceImages(self._project, key).stills:
            question = f"Are the {len(stills)} images in this folder the frames of one video, in name order?"
            if not dialogs.confirm(self._images, "Track", f"{question} If not, use Fit all."):
                return
        done = "Tracked {} frames. Correct one and press Enter, and those around it follow."
        if self._session.objects.several:
            done = done.replace("{} frames", "every object, in {} fits")
        self._propose("Tracking", partial(sequence.track, key=key), "name", done)

    def accept_above(self) -> None:
        session, project = self._session, self._project
        proposed = project.having(Status.PROPOSED)
        if all(project.summary(key).corrections is None for key in proposed):
            raise ValueError(OLD_SCORES if proposed else "There are no proposals to accept. Fit all first.")
        start = max(np.floor(session.queue.least_score_from(session.key) * 100) / 100, GOOD_SCORE)
        if (decision := accepting.ask_acceptance(self._images, session, start)) is None:
            return

        def work() -> int:
            spot_check.mark_wrong(project, decision.wrong)
            return bulk.set_status(project, decision.accept, Status.ACCEPTED)

        def done(count: int) -> str:
            if decision.wrong:
                self._images.arrange("worst first")
            elif session.queue.is_by_score:  # What is left would otherwise lie among the accepted.
                self._images.arrange(stay=session.record.status not in FINISHED)
            elif session.record.status in FINISHED and (following := session.queue.after(session.key)):
                session.navigator.go(following)
            left = session.queue.counts()[1]
            marked = " What you marked comes first." if decision.wrong else ""
            return f"Accepted {count} in bulk. " + (
                f"{left} left to do.{marked}" if left else "All done: export them."
            )

        self._run("Accepting", work, done)

    def set_status(self, keys: list[Key], status: Status) -> None:
        def done(count: int) -> str:
            if status is Status.NO_OBJECT:
                return self._relearn("Rejected {}.", count)
            if status is Status.SKIPPED:
                return f"Skipped {count}."
            edited = [key for key in keys if self._project.summary(key).status is Status.IN_PROGRESS]
            rest = f" Those that you have edited need Enter: {listing(edited, 2)}." if edited else ""
            return f"Accepted {count} in bulk.{rest}"

        self._run("Saving", lambda: bulk.set_status(self._project, keys, status), done)

    def set_scale(self, ends: Array | None = None) -> None:
        """From the two `ends` of a ruler, or with none from the length of one pixel."""
        project, here = self._project, self._session.key
        images = scopes.scale_scopes(project, here, self._images.chosen())
        if ends is None:
            ends, note = np.array([(0, 0), (0, 1)]), "Give the length of one pixel."
        else:
            note = f"The marks are {np.hypot(*ends[1] - ends[0]):.1f} pixels apart."
        if answer := dialogs.ask_scale(self._images, note, self._session.record.unit or "mm", list(images)):
            length, unit, scope = answer
            name, keys = list(images.items())[scope]
            apply = partial(bulk.set_scale, project, ends=ends, length=length, unit=unit, overwrite=True)
            others = [key for key in keys if key.image != here.image]

            def ask_and_apply(scaled: list[Key]) -> str:
                choices = [("keep their own scales", True), ("replace their scales", False)]
                title, label = f"{listing(scaled, 2)}: there is a scale already", f"For these {len(scaled)}"
                if (
                    keep := dialogs.ask_choice(self._images, title, label, choices, True)
                    if scaled
                    else [False]
                ):
                    kept = {key.image for key in scaled if keep[0]}
                    where = name + f", but for the {len(kept)} with their own" * bool(kept)
                    rest = [key for key in keys if key.image not in kept]
                    self._run(
                        "Setting the scale",
                        lambda: apply(rest),
                        lambda scale: f"One pixel is {scale:.4g} {unit} in {where}.",
                    )
                return self._status.text

            self._run("Reading scales", lambda: bulk.with_scale(project, others), ask_and_apply)

    def keep_labels(self) -> None:
        """Settle many objects that are to check at once, for a person who knows how their images changed."""
        if keys := scopes.ask_labels_to_keep(self._images, self._project, self._images.chosen()):
            self._run(
                "Saving", lambda: bulk.keep_labels(self._project, keys), partial(self._relearn, "Kept {}.")
            )

    def describe(self, field: str) -> None:
        keys, label = self._images.chosen(), {"specimen": "Specimen ID", "group": "Group"}[field]
        title = str(keys[0]) if len(keys) == 1 else f"{len(keys)} selected images"
        text = dialogs.ask_text(
            self._images, title, label, getattr(self._project.record(keys[0]), field) or ""
        )
        if text is not None:
            self._run("Saving", lambda: bulk.set_details(self._project, keys, **{field: text}), lambda _: "")

    def fill_details(self, ask: Callable[..., tuple[specimens.Details, bool] | None]) -> None:
        """Store the IDs and groups that one of the dialogs in `filling` gives."""
        if answer := ask(self._images, self._project):
            done = f"Filled in {{}} of the {len(answer[0])} that match. Undo takes them all back."
            self._run("Saving", lambda: specimens.fill_details(self._project, *answer), done.format)

    def choose_channel(self) -> None:
        count = image_info(self._project.folder / self._session.key.path).channels
        choices = [("all together", -1), *((f"channel {number}", number) for number in range(count))]
        now = self._project.settings.channel
        now = -1 if now is None or now >= count else now
        if values := dialogs.ask_choice(self._images, "Channel", "Show and learn from", choices, now):
            self._session.navigator.set_channel(None if values[0] < 0 else values[0])

    def use_model(self) -> None:
        self._session.use_model(self._workspace.require_model())
        self._status.say("Proposals come from that model until you have confirmed more images than it saw.")

    def rescan(self) -> None:
        def look() -> str:
            return (
                " ".join([*self._project.rescan(), *self._project.reminders()])
                or "The folder has not changed."
            )

        self._run("Looking", look, partial(self._relearn, "{}"))

    def undo(self) -> None:
        self._revert("undo")

    def redo(self) -> None:
        self._revert("redo")

    def import_labels(self, labels: Labels) -> None:
        """Import, asking first if that would replace the user's work."""
        self._session.project.require_main()
        overwrite = False
        if taken := clashes(self._project, labels):
            choices = [("keep mine", False), ("replace mine with the imported labels", True)]
            title, label = f"You have worked on {listing(taken, 3)}", f"For these {len(taken)}"
            if (values := dialogs.ask_choice(self._images, title, label, choices, False)) is None:
                return
            overwrite = values[0]

        def done(notes: list[str]) -> str:
            self._session.trainer.update(now=True)
            return " ".join([*notes, *labels.notes])

        self._run("Importing", lambda: import_labels(self._project, labels, overwrite), done)

    def import_missing(self, labels: Labels, then: Callable[[], None]) -> None:
        """Import those of `labels` that replace nobody's work, and then call `then`."""

        def work() -> list[str]:
            missing = len(clashes(self._project, labels)) < len(labels)
            return import_labels(self._project, labels) if missing else []

        def done(notes: list[str]) -> str:
            then()
            return self._relearn("{}", " ".join(notes))

        self._run("Importing", work, done)

    def review(self, review: Review, keys: list[Key], shown: Key) -> None:
        """Store the Fit panel's results under `keys`, propose with its model, and go to `shown`."""
        session = self._session

        def done(message: str) -> str:
            self._images.arrange("name" if review.tracked else None, stay=True)
            if shown in self._project:
                session.navigator.go(shown)
            return apply_pins(session, review.pins, keys, review.model.scheme) or message

        def work() -> str:
            for pin in review.pins:
                session.navigator.preload(keys[pin.row])
            return store_review(self._project, review, keys)

        if not session.proposer or session.proposer.model is not review.model:
            session.use_model(review.model)
        session.tasks.cancel("fit")
        self._run("Saving", work, done)

    def export(self) -> None:
        if not (statuses := scopes.ask_statuses_to_export(self._images, self._session)):
            return

        def write(labels: Labels) -> str:
            left_out = scopes.left_out_of_export(self._session, statuses, len(labels))
            labels = replace(labels, notes=(*left_out, *labels.notes))
            notes = ask_export(self._images, labels, self._project.folder)
            return "" if notes is None else " ".join([*notes, *labels.notes])

        self._run("Reading labels", lambda: to_labels(self._project, statuses), write, exclusive=False)

    def _propose(self, task: str, propose: Callable[..., bulk.Proposed], order: str, message: str) -> None:
        """Bring the model up to date, and propose on many objects with it."""
        session, known, robust = self._session, self._session.proposer, self._session.assistant.robust
        session.project.require_main()
        key, record = session.key, session.record

        def work() -> tuple[Any, bulk.Proposed, list[Key]]:
            if (proposer := learn(self._project, known)[0]) is None:
                raise ValueError("Label and accept one image first. Five make a good model.")
            return proposer, propose(self._project, proposer, robust=robust), found_empty(self._project)

        def done(outcome: tuple[Any, bulk.Proposed, list[Key]]) -> str:
            proposer, (count, problems), empty = outcome
            if session.proposer is known:
                session.trainer.adopt(proposer)
            # If the user has gone on working meanwhile, stay on their image.
            moved_on = session.key != key or not session.record.same_work_as(record)
            self._images.arrange(order, stay=(moved_on or not (count or empty)) and key in self._project)
            failures = f" Could not fit {len(problems)}: {listing(problems, 2)}" if problems else ""
            missed = f" Nothing was found in {listing(empty, 3)}." if empty else ""
            return (
                (message.format(count) if count else "There is nothing new to propose.") + missed + failures
            )

        self._run(task, work, done, exclusive=False)

    def _relearn(self, message: str, outcome: object) -> str:
        self._session.trainer.update(now=True)
        return message.format(outcome)

    def _revert(self, verb: str) -> None:
        session = self._session
        if self._status.busy:
            raise ValueError("Wait for the running job, or cancel it, before undoing.")
        if self._project.history.size(undone=verb == "redo") <= _MAX_UNDONE_INLINE:
            getattr(session, verb)()
            return

        def done(reverted: Any) -> str:
            session.navigator.show_reverted(reverted, verb)
            return self._status.text

        session.tasks.cancel("fit")
        self._run(f"{verb}ing".capitalize(), getattr(self._project, verb), done)

    def _run(
        self, task: str, work: Callable[[], Any], done: Callable[[Any], str], exclusive: bool = True
    ) -> None:
        def finish(result: Any) -> None:
            self._session.navigator.sync()
            self._status.say(done(result))

        if self._status.busy:
            raise ValueError("Wait for the running job, or cancel it.")
        self._exclusive = exclusive
        self._status.run(task, work, finish)
