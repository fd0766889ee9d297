"""Fits the default classifier: the few gates that an attempt must pass to be cleared."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from rigside_models.binary_predictors import Gates, sigmoid
from rigside_models.levenberg import Doubles

# A gate must raise the log likelihood by this much, or it would only fence in the examples.
_WORTH = 3.0
_LUCKY = 0.003
"""The share of attempts that are called cleared whatever the markers show, as by a slip in the labels."""
_WIDTH_M, _WIDTH_SPREAD = 0.02, 1.0
_THRESHOLD_SPREAD_M = 1.0
_CEILING_LOGIT, _CEILING_SPREAD = 3.0, 1.0


def fit_gates(margins: Doubles, cleared: NDArray[np.bool_]) -> Gates:
    """Adds the best gate, on any margin [attempt, margin] and either way round, while one is worth it."""
    signs, parameters, cost = np.zeros(margins.shape[1]), np.array([_CEILING_LOGIT]), np.inf
    chosen: list[int] = []
    while unused := [
        each
        for each in np.flatnonzero(~np.isnan(margins[cleared]).all(axis=0)).tolist()
        if each not in chosen
    ]:
        trials = []
        for index in unused:
            for sign in 1, -1:
                inputs = np.column_stack([margins[:, chosen] * signs[chosen], sign * margins[:, index]])
                edge = np.nanquantile(inputs[cleared, -1], 0.03)
                start = np.append(parameters, [edge, np.log(_WIDTH_M)])
                bounds = [(0.5, 8), *[(None, None), (-6, 1)] * inputs.shape[1]]
                fit = minimize(_cost, start, (inputs, cleared), "L-BFGS-B", jac=True, bounds=bounds)
                trials.append((fit.fun, index, sign, fit.x))
        best, index, sign, fitted = min(trials, key=lambda trial: trial[0])
        if best > cost - _WORTH:
            break
        chosen.append(index)
        signs[index], parameters, cost = sign, fitted, best
    slopes, thresholds = np.zeros((2, len(signs)), np.float32)
    slopes[chosen], thresholds[chosen] = (
        signs[chosen] / np.exp(parameters[2::2]),
        signs[chosen] * parameters[1::2],
    )
    return Gates(slopes, thresholds, sigmoid(parameters[:1]))


def _cost(parameters: Doubles, inputs: Doubles, cleared: NDArray[np.bool_]) -> tuple[float, Doubles]:
    """Minus the log posterior, and its slopes: by the ceiling's logit, then each threshold and log width."""
    ceiling, widths = sigmoid(parameters[0]), np.exp(parameters[2::2])
    leads = np.nan_to_num((inputs - parameters[1::2]) / widths, nan=40.0)
    passes = sigmoid(leads)
    passed = (1 - _LUCKY) * ceiling * passes.prod(axis=1)
    likelihoods = np.where(cleared, passed + _LUCKY, 1 - passed - _LUCKY)
    by_log = np.where(cleared, -passed, passed) / likelihoods
    slopes = np.empty(len(parameters))
    slopes[0] = by_log.sum() * (1 - ceiling)
    slopes[1::2], slopes[2::2] = -by_log @ (1 - passes) / widths, -by_log @ ((1 - passes) * leads)
    usual = np.array([_CEILING_LOGIT, *[0, np.log(_WIDTH_M)] * len(widths)])
    spreads = np.array([_CEILING_SPREAD, *[_THRESHOLD_SPREAD_M, _WIDTH_SPREAD] * len(widths)])
    odd = (parameters - usual) / spreads
    return float(odd @ odd / 2 - np.log(likelihoods).sum()), slopes + odd / spreads
