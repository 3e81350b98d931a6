"""The texts that describe the current object and say what to do next."""

import textwrap

from napari_aam.core.words import training_size
from napari_aam.gui.label.keys import for_this_system
from napari_aam.gui.label.painting import status_text
from napari_aam.gui.label.verdicts import fit_facts, verdict_sentence
from napari_aam.gui.warming import is_compiling
from napari_aam.labelling.bulk import crossed_outlines
from napari_aam.labelling.session import Session
from napari_aam.project.finds import looks_empty
from napari_aam.project.records import DAMAGED, FINISHED, Status

FONT_SIZE, _LETTER_WIDTH, _GAP = 8, 8, "   "


def wrapped(text: str, canvas_width: int) -> str:
    """Broken into lines that fit the canvas, between the parts of a hint where that is enough."""
    room, lines = max(canvas_width // _LETTER_WIDTH, 20), [""]
    for part in text.split(_GAP):
        joined = f"{lines[-1]}{_GAP}{part}".strip()
        lines[-1:] = [joined] if len(joined) <= room else [lines[-1], *textwrap.wrap(part, room)]
    return "\n".join(filter(None, lines))


def next_step(session: Session, tool: str | None) -> str:
    """One line for the canvas."""
    landmarks, record = session.landmarks, session.record
    if session.pixels is None:
        return "This image cannot be read.   S skip" if session.current.problem else ""
    if session.pixels.ndim == 3 and session.pixels.shape[2] > 4:
        return f"This image has {session.pixels.shape[2]} channels. Pick one with Set > Choose a channel."
    if tool == "trace":
        return (
            "Click along the edge, or drag to draw.   Click the start to close   Enter leaves it open   "
            "Shift+click straight   Backspace back   Esc cancel"
        )
    if tool == "mend":
        return "Draw over a wrong stretch, from the line and back to it.   Enter accept   Esc stop"
    if tool:
        gesture = "Drag a box around the object" if tool == "box" else "Click two marks on the ruler"
        return f"{gesture}.   Esc cancel"
    if record.status is Status.TO_CHECK:
        return "The image has changed since it was labelled.   Enter if right   Shift+Delete start again"
    if looks_empty(record):
        return "No object was found here.   Enter if there is none   Click one to add it"
    if record.status is Status.NO_OBJECT:
        return "Rejected.   Enter takes it as an object after all   A, D back and forth"
    if record.unexpected and record.status is Status.PROPOSED and not session.objects.several:
        return "This looks like a second object.   Enter if it is one   J if it is not"
    if not record.points and "fit" in session.tasks and session.objects.several:
        return "Looking for objects…   Esc cancel"
    if not record.points and len(landmarks) and not session.proposer and _is_learning(session):
        if is_compiling():
            return "Loading the model's code: a minute or two, the first time.   You can click the landmarks."
        return "The model is learning. Its proposal will appear here."
    point = None if session.selected is None else record.points.get(landmarks.ids[session.selected])
    if session.selected is not None and (point is None or point.missing):
        if any(session.selected in curve[1:-1] for curve in landmarks.scheme.curves):
            return f"Click landmark {landmarks.names[session.selected]}.   L trace its curve   M missing"
        return f"Click landmark {landmarks.names[session.selected]}.   M missing   K all keys"
    if landmarks.growing:
        mending = "Shift+drag mend one   " if landmarks.scheme.curves else ""
        return for_this_system(
            "Click each landmark in turn, then press Enter.   L trace a curve   "
            f"{mending}Ctrl+Z undo   K all keys"
        )
    if record.status is Status.CONFIRMED and record.summary.settled >= set(landmarks.ids):
        return "Confirmed.   Enter next to do   A, D back and forth   K all keys"
    if landmarks.scheme.curves and not session.objects.several:
        return "Drag a wrong point, or Shift+drag over a wrong stretch. Then Enter.   S skip   K all keys"
    if session.objects.several:
        return "Fix points, then Enter.   J no object   Click a missed one   H close up   K all keys"
    return "Drag any wrong point, then press Enter.   N least certain   S skip   K all keys"


def description(session: Session) -> str:
    record = session.record
    if record is DAMAGED:
        return "Its labels are damaged in the project file. Label it again, or import them."
    state, facts = ", ".join([status_text(record.status).capitalize(), *fit_facts(record)]), []
    facts += [f"{name} crosses itself" for name in crossed_outlines(record, session.landmarks)]
    statuses = [session.project.summary(key).status for key in session.project.objects(session.key)]
    if (count := len(statuses) - statuses.count(Status.NO_OBJECT)) > 1:
        facts.append(f"{sum(status in FINISHED for status in statuses)} of {count} objects here done")
    facts += [f"ID {record.specimen}"] if record.specimen else []
    facts += [f"group {record.group}"] if record.group else []
    facts += [f"{record.scale:.4g} {record.unit or 'units'}/pixel"] if record.scale else []
    return "\n".join(filter(None, (state, verdict_sentence(record), ", ".join(facts))))


def model_state(session: Session) -> str:
    count = session.proposer.model.image_count if session.proposer else 0
    if _is_learning(session):
        return "Model: learning…"
    several = bool(session.proposer and session.proposer.model.several)
    return f"Model: {training_size(count, several)}" if count else "No model yet"


def _is_learning(session: Session) -> bool:
    return session.trainer.busy and bool(session.proposer or session.project.having(Status.CONFIRMED))
