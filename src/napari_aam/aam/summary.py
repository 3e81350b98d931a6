"""What is kept of each fit when there are many."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from napari_aam.aam.fit import Fit
from napari_aam.core.arrays import Array
from napari_aam.core.labels import Labels
from napari_aam.core.scheme import Scheme
from napari_aam.core.verdicts import VERDICTS, is_failure, verdict_of


class FitSummary(NamedTuple):
    """A `Fit` without its image and steps. If there is an `error`, the `shape` is NaN."""

    shape: Array
    uncertainty: Array
    score: float
    verdict: str
    failed: bool
    mirrored: bool = False
    error: str = ""
    expected_corrections: float = 0.0
    likeness: float = 1.0

    @property
    def reasons(self) -> tuple[str, ...]:
        """The reasons for doubt that the `verdict` gives."""
        words = self.verdict.partition(": ")[2]
        return tuple(words.split("; ")) if words and self.verdict not in VERDICTS.values() else ()

    def doubted(self, score: float, reason: str) -> Self:
        """With a lower `score`, and the verdict that goes with it."""
        kept = score / self.score if self.score else 0.0
        return self._replace(
            score=score,
            verdict=verdict_of(score, [reason]),
            failed=is_failure(score, None),
            expected_corrections=kept * self.expected_corrections + (1 - kept) * len(self.shape),
        )

    @classmethod
    def of(cls, fit: Fit | Exception, landmarks: int) -> Self:
        if isinstance(fit, Exception):
            shape = np.full((landmarks, 2), np.nan)
            return cls(
                shape, shape[:, 0].copy(), 0.0, "not fitted", True, error=str(fit) or repr(fit), likeness=0.0
            )
        judgement = float(fit.score), fit.verdict, fit.failed, bool(fit.mirrored)
        return cls(
            fit.shape, fit.uncertainty, *judgement, "", fit.expected_corrections, fit.confidence.likeness
        )

    @classmethod
    def confirmed(cls, shape: Any) -> Self:
        """A shape that a person placed, which has no uncertainty."""
        return cls(np.array(shape, float), np.zeros(len(shape)), 1.0, "confirmed", False)


def as_labels(images: Sequence[Any], results: Sequence[FitSummary], scheme: Scheme) -> Labels:
    """The `results` as labels with the status "proposed", one row for each of `images`."""
    columns: dict[str, list] = {
        "status": ["proposed"] * len(results),
        "score": [round(result.score, 3) for result in results],
        "verdict": [result.verdict for result in results],
        "corrections": [round(result.expected_corrections, 2) for result in results],
        "uncertainty": [round(float(result.uncertainty.mean()), 2) for result in results],
        "mirrored": [result.mirrored for result in results],
    }
    return Labels(images, np.array([result.shape for result in results]), scheme, columns)
