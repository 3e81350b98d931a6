"""Fitting the weights of the score to the outcomes of the benchmark `trust`."""

import numpy as np
from scipy.optimize import minimize

from napari_aam.fitting.score import LOST_ERROR, PARTS, PLACE, Logistic, Signals, score_of

RIDGE = 2.0  # On the weights of standardised signals. Less fits these sets better, and a new one worse.
OTHER_KIND_WEIGHT = 2.0  # The benchmark has few images of other kinds, so each counts as this many fits.
# Not fitted. No object in the sets is mirrored, so they would teach that none ever is.
SET_BY_TRIAL = {"other_hand": -3.0}


def columns(rows):
    """The errors (fits,), and signals that each hold an array (fits,)."""
    return np.array([row["error"] for row in rows]), Signals(*np.array([row["signals"] for row in rows]).T)


def fit_weights(rows):
    """Both logistic models, by penalised maximum likelihood. Another kind of object is in a wrong place."""
    errors, signals = columns(rows)
    names = [[name for name in model.weights if name not in SET_BY_TRIAL] for model in (PLACE, PARTS)]

    def models(values):
        split = np.split(values, [len(names[0]) + 1])
        for (bias, *weights), own, given in zip(split, names, (SET_BY_TRIAL, {}), strict=True):
            scaled = {
                name: float(weight / max(getattr(signals, name).std(), 0.05))
                for name, weight in zip(own, weights, strict=True)
            }
            centre = sum(weight * getattr(signals, name).mean() for name, weight in scaled.items())
            yield Logistic(float(bias - centre), scaled | given)

    def loss(values):
        place, parts = models(values)
        chance = score_of(signals, place, parts) / np.where(np.isnan(errors), parts.chance(signals), 1)
        likelihood = np.where(errors <= LOST_ERROR, chance, 1 - chance)
        return RIDGE * values @ values - np.where(np.isnan(errors), OTHER_KIND_WEIGHT, 1) @ np.log(
            likelihood + 1e-6
        )

    return tuple(models(minimize(loss, np.zeros(sum(map(len, names)) + 2), method="L-BFGS-B").x))
