"""The table of fitters. A new fitter is a module and a line here.

The table names each fitter's code and imports it on first use, so that listing fitters does not load numba.
"""

import pkgutil
from collections.abc import Sequence
from typing import Any, NamedTuple

MOST_ITERATIONS = 10_000
PAPER = "paper"  # The value of `robust` that asks for the chain of Storer et al.


class Fitter(NamedTuple):
    """What the rest of the program needs to know of one fitter.

    Attributes
    ----------
    code : str
        ``module:name`` within this package.
    gauss_newton : bool
        If true, `code` makes a `rule.Rule` for the Gauss-Newton loop, and every model can run it. Otherwise
        it is a function ``(parts, states, iterations, tolerance)`` that advances some `FitState`, and only
        a model whose preset names this fitter has the parts for it.
    iterations : int
        The default limit for each level.
    uses_experts : bool
        Whether the patch experts' shape is part of its result. They then also give its confidence.
    hurried : bool
        Whether it is chosen for speed, so that its experts are simpler, and its score builds on the search
        or on the last frame.
    uses_regressions : bool
        Whether it runs on the combined model's regressions, as the paper's robust chain does.
    slow : bool
        Whether to leave it out of comparisons unless it is asked for by name.
    first_run, last_step : str
        Labels for the steps of its first run and for its last step, where these are not those of a level.
    """

    code: str
    gauss_newton: bool = False
    iterations: int = 25
    uses_experts: bool = False
    hurried: bool = False
    uses_regressions: bool = False
    slow: bool = False
    first_run: str = ""
    last_step: str = ""

    def load(self) -> Any:
        return pkgutil.resolve_name(f"{__package__}.{self.code}")

    def step_labels(self, runs: Sequence[Any]) -> list[str]:
        """A label for each of a fit's steps, given its `runs`."""
        labels = [f"level {run.level + 1}" for run in runs]
        labels[0] = self.first_run or labels[0]
        steps = [label for label, run in zip(labels, runs, strict=True) for _ in run.shapes]
        steps[-1] = self.last_step or steps[-1]
        return steps


FITTERS = {
    "blend": Fitter(
        "blend:fit_blend",
        iterations=3,
        uses_experts=True,
        first_run="experts",
        last_step="mean of experts and levels",
    ),
    "cascade": Fitter("cascade:fit_cascade", hurried=True, first_run="cascade"),
    "regression": Fitter("regression:fit_regression", uses_regressions=True),
    "fast-sic": Fitter("fast_sic:FastSic", gauss_newton=True),
    "fast-forward": Fitter("fast_forward:FastForward", gauss_newton=True),
    # SIC takes the same steps as Fast-SIC, at many times the cost.
    "sic": Fitter("sic:Sic", gauss_newton=True, slow=True),
    "fast-sic-approx": Fitter("fast_sic:FastSicApprox", gauss_newton=True),
    "fast-forward-approx": Fitter("fast_forward:FastForwardApprox", gauss_newton=True),
    "poic": Fitter("poic:Poic", gauss_newton=True),
}
GAUSS_NEWTON = tuple(name for name, fitter in FITTERS.items() if fitter.gauss_newton)
