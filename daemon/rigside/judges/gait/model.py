"""A gait model: the timing of foot strikes, the norms and, if it was trained on two groups, a classifier."""

from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from rigside.judges.gait.norms import MEASURES, Norms, Values
from rigside.judges.gait.strikes import Timing
from rigside.judges.model import JudgeModel
from rigside_models.fuzzy_predictor import ClusteredMachines
from rigside_models.predictors import Predictor

CLASSIFIER = "verdict"


class Details(msgspec.Struct, frozen=True):
    timing: Timing
    norms: Norms
    timing_credit: str
    norms_credit: str


class Assessment(NamedTuple):
    normalised: Values
    z_scores: Values
    verdict: Literal["typical", "atypical"]


class GaitModel(JudgeModel):
    KIND = "gait"

    def _unpack(self, details: dict[str, Any], predictors: dict[str, Predictor]) -> None:
        self.details = msgspec.convert(details, Details)
        self.classifier = classifier = predictors.get(CLASSIFIER)
        fits = isinstance(classifier, ClusteredMachines) and classifier.lengths["f"] == len(MEASURES)
        if classifier and not (fits and classifier.lengths["c"] == 2):
            raise ValueError("its classifier does not tell two kinds of gait from stride length and cadence")

    def assess(
        self, values: Values, age_years: float, leg_length_m: float | None, strides: int | None = None
    ) -> Assessment:
        """For a person whom the norms cover."""
        norms = self.details.norms
        normalised = norms.normalised(values, age_years, leg_length_m)
        z_scores = norms.z_scores(normalised)
        # Far from all that it was fitted to, a classifier says anything.
        atypical = norms.is_far(z_scores, strides) or bool(
            self.classifier and self.classifier.probabilities(normalised.astype(np.float32)).argmax()
        )
        return Assessment(normalised, z_scores, "atypical" if atypical else "typical")
