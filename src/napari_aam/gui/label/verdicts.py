"""The words in which the Label panel says how far to trust a fit and a model."""

from napari_aam.core.verdicts import score_figure
from napari_aam.core.words import NEEDS_MORE_LABELS
from napari_aam.labelling.session import Session
from napari_aam.project.records import Record, Status

OLD_SCORES = (
    "Scores in brackets are from an earlier release or another program, and do not say how likely a fit is "
    "to be right. Fit all, or Track, scores those proposals again."
)


def fit_facts(record: Record) -> list[str]:
    """What the model said of an object that nobody has confirmed."""
    if record.score is None or record.status is Status.CONFIRMED:
        return []
    if record.corrections is None:
        return [f"score {score_figure(record.score)} on an older scale"]
    facts = ["mirrored"] if record.mirrored else []
    facts += [f"score {score_figure(record.score)}"]
    # A trace or a stroke pins points with no new fit, so the stored count may be too high.
    count = min(round(record.corrections), sum(not point.pinned for point in record.points.values()))
    return [*facts, f"about {count} to move"] if count else facts


def verdict_sentence(record: Record) -> str:
    """Why the model trusts or doubts an object that nobody has confirmed."""
    if record.corrections is None or record.status is Status.CONFIRMED or not record.verdict:
        return ""
    return f"{record.verdict[0].upper()}{record.verdict[1:]}."


def model_warning(session: Session) -> str:
    return NEEDS_MORE_LABELS if session.proposer and session.proposer.model.needs_more_labels else ""
