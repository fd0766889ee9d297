"""A model of vaults: its classifier, and the cleared attempts of the athletes it was trained on."""

import math
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from rigside.judges.model import JudgeModel
from rigside.judges.vault.features import FEATURES, MARGINS, SURE_M, Measures
from rigside.names import plain_name
from rigside_models.binary_predictors import Gates
from rigside_models.predictors import Floats, Predictor

_LEAST_IF_HIGH, _MOST_IF_UNDER = 0.6, 0.01


class Details(msgspec.Struct):
    inputs: list[str]
    fillers: list[float] | None
    """What stands in for each input that was not measured. None for the default method, which needs none."""
    cleared: dict[str, list[Measures]] = {}
    """By the athlete's plain name, which is empty if there was none."""


@dataclass(frozen=True)
class Classifier:
    details: Details
    predictor: Predictor

    def sample(self, measures: Measures) -> Floats:
        values = np.array([measures[name] for name in self.details.inputs], np.float32)
        return np.where(np.isnan(values), self.details.fillers or np.nan, values).astype(np.float32)

    def chance(self, measures: Measures) -> float:
        """That it was cleared, given that the hips' way past the bar is known."""
        chance = float(self.predictor.probabilities(self.sample(measures))[1])
        # Geometry outranks whatever the default has learnt, and the paper's methods if they lack the apex.
        is_ruled = isinstance(self.predictor, Gates) or math.isnan(measures["apex_over_bar_m"])
        if is_ruled and measures["hips_over_bar_m"] >= SURE_M:
            return max(chance, _LEAST_IF_HIGH)
        if is_ruled and measures["hips_over_bar_m"] <= 0:
            return min(chance, _MOST_IF_UNDER)
        return chance


class VaultModel(JudgeModel):
    KIND = "vault"

    def _unpack(self, details: dict[str, Any], predictors: dict[str, Predictor]) -> None:
        known = msgspec.convert(details, Details)
        if "verdict" not in predictors or not set(known.inputs) <= {*FEATURES, *MARGINS}:
            raise ValueError("it has no verdict on the measures that this release takes")
        if {len(known.inputs), len(known.fillers or known.inputs)} != {predictors["verdict"].lengths["f"]}:
            raise ValueError("its inputs do not fit its classifier")
        self.classifier = Classifier(known, predictors["verdict"])
        if len(self.classifier.predictor.answers(np.zeros(len(known.inputs), np.float32))) != 2:
            raise ValueError("its classifier does not have two answers")

    def cleared_by(self, subject: str | None, athlete: str | None = None) -> list[Measures]:
        """A model of one athlete serves for anyone where either has no name."""
        cleared, name = self.classifier.details.cleared, plain_name(subject or "")
        if athlete and (athlete in cleared or not name):
            name = athlete
        if len(cleared) == 1 and (not name or "" in cleared):
            (name,) = cleared
        return cleared.get(name, [])
