"""Which objects a command on many images is to act on."""

from collections.abc import Collection
from pathlib import Path

from qtpy.QtWidgets import QWidget

from napari_aam.gui.label import dialogs
from napari_aam.gui.label.painting import status_text
from napari_aam.labelling.session import Session
from napari_aam.project.records import FINISHED, Key, Status
from napari_aam.project.store import Project


def scale_scopes(project: Project, here: Key, chosen: list[Key]) -> dict[str, list[Key]]:
    """The sets of images that a scale may be given to, by name, from the smallest."""
    scopes = {"this image": [here]} | ({f"the {len(chosen)} selected": chosen} if len(chosen) > 1 else {})
    beside = [key for key in project.keys if Path(key.path).parent == Path(here.path).parent]
    if len(beside) < len(project.keys):
        scopes["every image in this subfolder"] = beside
    return scopes | {"every image": project.keys}


def ask_labels_to_keep(parent: QWidget, project: Project, selected: list[Key]) -> list[Key] | None:
    """Those of the objects to check whose points the person says are right, or None if they cancel."""
    if not (every := project.having(Status.TO_CHECK)):
        raise ValueError("There is nothing to check: no labelled image has changed.")
    chosen = list(set(selected).intersection(every))
    scopes = {f"the {len(chosen)} selected": chosen, f"all {len(every)} to check": every}
    choices = [(name, name) for name, keys in scopes.items() if keys]
    title, label = "Keep the labels of changed images", "The points are right on"
    values = dialogs.ask_choice(parent, title, label, choices, choices[0][1])
    return scopes[values[0]] if values else None


def ask_statuses_to_export(parent: QWidget, session: Session) -> Collection[Status] | None:
    """It asks only if there is more than confirmed labels, since most formats cannot mark the rest."""
    counts, left = session.queue.counts()
    kinds = {
        "confirmed and accepted in bulk": FINISHED,
        "confirmed only": {Status.CONFIRMED},
        "everything, with unchecked proposals": {*FINISHED, Status.PROPOSED, Status.IN_PROGRESS},
    }
    sizes = {name: sum(counts[status] for status in statuses) for name, statuses in kinds.items()}
    if not counts[Status.ACCEPTED]:
        del sizes["confirmed and accepted in bulk"]
    if left == counts[Status.UNLABELLED] + counts[Status.TO_CHECK]:
        del sizes["everything, with unchecked proposals"]
    choices = [(f"{name} ({size})", name) for name, size in sizes.items() if size]
    if not choices:
        reasons = session.project.reminders() or ["Accept an image first."]
        raise ValueError(" ".join(["There is nothing to export yet.", *reasons]))
    chosen: list | None = [choices[0][1]]
    if len(choices) > 1 or chosen != ["confirmed only"]:
        chosen = dialogs.ask_choice(parent, "Export", "Which", choices, choices[0][1])
    return kinds[chosen[0]] if chosen else None


def left_out_of_export(session: Session, statuses: Collection[Status], exported: int) -> list[str]:
    """A sentence on the objects that an export of these `statuses` lacks, if there are any."""
    counts = session.queue.counts()[0]
    total = counts.total() - counts[Status.NO_OBJECT]
    if total == exported:
        return []
    others = [one for one in Status if counts[one] and one not in {*statuses, Status.NO_OBJECT}]
    which = ", ".join(f"{counts[one]} {status_text(one)}" for one in others)
    return [f"Left out: {total - exported} of {total}" + (f" ({which})." if which else ".")]
