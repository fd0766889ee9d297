"""What is typical for an age and a length of leg."""

import math
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

MEASURES = ("stride_length_m", "cadence_steps_min")
Values = NDArray[np.float64]
"""The last axis is `MEASURES`."""

_LEG_MARGIN = 0.15
# A table holds each person's mean over minutes in one setting. By these shares of it one stride differs
# from the next, and one pass from another: barefoot on a short walkway, steps are shorter and quicker.
_STRIDE_SCATTER = 0.04
_PASS_SCATTER = 0.05
_SHARE_CALLED_FAR = 0.01


class Norm(msgspec.Struct, frozen=True):
    """One measure."""

    weights: tuple[float, float, float, float]
    """Of the polynomial's `terms`."""
    mean: Annotated[float, Meta(gt=0)]
    spread: Annotated[float, Meta(gt=0)]
    """Of typical people about the polynomial."""


class Norms(msgspec.Struct, frozen=True):
    measures: tuple[Norm, Norm]
    correlation: Annotated[float, Meta(gt=-1, lt=1)]
    ages_years: tuple[float, float]
    legs_m: tuple[float, float] | None
    """None if the length of leg plays no part."""

    def obstacle(self, age_years: float, leg_length_m: float | None) -> str | None:
        """The flag that says why these norms do not hold for this person."""
        if not self.ages_years[0] <= age_years <= self.ages_years[1]:
            return "age_outside_norms"
        if self.legs_m is None:
            return None
        if leg_length_m is None:
            return "no_leg_length"
        shortest_m, longest_m = self.legs_m
        covered = shortest_m * (1 - _LEG_MARGIN) <= leg_length_m <= longest_m * (1 + _LEG_MARGIN)
        return None if covered else "leg_outside_norms"

    def normalised(self, values: Values, age_years: float, leg_length_m: float | None) -> Values:
        """Without the trends: what this person would show at the typical people's mean size and age."""
        person = terms(age_years, leg_length_m)
        trends: Values = np.array([np.dot(norm.weights, person) - norm.mean for norm in self.measures])
        return values - trends

    def z_scores(self, normalised: Values) -> Values:
        return (normalised - [norm.mean for norm in self.measures]) / [norm.spread for norm in self.measures]

    def is_far(self, z_scores: Values, strides: int | None) -> bool:
        """By Mahalanobis's distance. `strides` counts those of one pass, and is None for a table's row."""
        covariance = np.array([[1, self.correlation], [self.correlation, 1]])
        if strides:
            means = np.array([norm.mean / norm.spread for norm in self.measures])
            # Left and right strides overlap, so two count as one.
            covariance += np.diag(means**2) * (_PASS_SCATTER**2 + _STRIDE_SCATTER**2 / max(strides / 2, 1))
        return bool(z_scores @ np.linalg.solve(covariance, z_scores) > -2 * math.log(_SHARE_CALLED_FAR))


def terms(age_years: float, leg_length_m: float | None) -> tuple[float, float, float, float]:
    return 1.0, leg_length_m or 0.0, age_years, age_years**2
