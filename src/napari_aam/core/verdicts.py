"""The scores that divide good fits from fair, doubtful and failed ones, and the words for each."""

import math
from collections.abc import Sequence

# The least score of each verdict. Higher ones pass fewer bad fits, and send more good ones to be checked.
GOOD_SCORE, FAIR_SCORE, DOUBTFUL_SCORE = 0.93, 0.5, 0.25
VERDICTS = {
    GOOD_SCORE: "good: like the labelled images",
    FAIR_SCORE: "fair: check the least certain points",
    DOUBTFUL_SCORE: "doubtful: check every point",
    0.0: "probably failed: this does not look like the labelled object",
}


def verdict_of(score: float, reasons: Sequence[str]) -> str:
    words = next(words for least, words in VERDICTS.items() if score >= least)
    return f"{words.partition(':')[0]}: {'; '.join(reasons)}" if reasons else words


def score_figure(score: float) -> str:
    """Two decimals, rounded down, so that no score seems to reach a verdict's threshold that it misses."""
    return f"{math.floor(score * 100 + 1e-9) / 100:.2f}"


def is_failure(score: float | None, verdict: str | None) -> bool:
    """Whether a stored score or verdict is that of a failed fit. Either may be unknown."""
    has_failed_verdict = str(verdict).partition(":")[0] == VERDICTS[0.0].partition(":")[0]
    return has_failed_verdict or (score is not None and score < DOUBTFUL_SCORE)
