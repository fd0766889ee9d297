"""A zone model: a model file, with what it says about targets."""

import math
from functools import cache
from importlib.resources import files
from typing import Annotated

import msgspec
import numpy as np
from numba import njit

from rigside.errors import InputError
from rigside.events import ModelCredit
from rigside.judges.strike.detector import Samples
from rigside.judges.strike.features import FEATURES, NEEDS_WHOLE_WINDOW, Window, measure, still_window
from rigside.judges.strike.mounts import BANDS
from rigside_models import modelfile
from rigside_models.predictors import Chances, Predictor, log_odds, softmax

SHIPPED = files("rigside_models") / "pretrained" / "strike.npz"
MOST_ZONES = 32
DUMMY_ZONES = (
    *("head", "jaw_left", "jaw_right", "chest_left", "chest_right"),
    *("solar_plexus", "ribs_left", "ribs_right", "abdomen"),
)
_SAME_MOUNT_COSINE = np.cos(np.radians(20))

Placing = tuple[int | None, list[float] | None]
"""The zone, and the probability of each from zone 1."""


class Expert(msgspec.Struct):
    """One opinion on the zone."""

    features: str
    predictors: list[str]
    """The first reads the features, and any other the scores of the one before."""
    weight: float


class Clipping(msgspec.Struct):
    from_g: float
    """The single reading from which a strike counts as clipped."""
    discount: float
    """The factor that makes such a strike's force a lower bound."""


class HeldOut(msgspec.Struct):
    """How many strikes it was scored on without having been fitted to them, and the share that were right."""

    held_out: int = 0
    held_out_accuracy: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None


class Responses(msgspec.Struct):
    """How the one rig that taught it answered its strikes, by which a loose mount is noticed later."""

    rate_hz: float
    strikes: list[list[list[float]]]


class Details(msgspec.Struct, omit_defaults=True):
    sensors: int
    zone_names: list[str | None]
    zones: list[int]
    """The zone of each of the predictors' classes."""
    features: dict[str, str]
    """The feature set of each predictor that works alone: `contact`, `strike`, `force` or `direction`."""
    mounts: list[list[float]]
    """Gravity as read on each rig that taught it: a rig's fingerprint, which survives renaming."""
    pools: dict[str, list[Expert]] = {}
    """For a stage with no predictor of its own, the experts that judge it together."""
    pools_elsewhere: dict[str, list[Expert]] = {}
    """Those that take their place on another rig."""
    clipping: Clipping | None = None
    responses: Responses | None = None


@njit(cache=True)
def _share_in_place(gravity: Samples, other: Samples) -> float:
    """The share of the sensors that lie alike in two readings of gravity."""
    alike = 0
    for sensor in range(0, min(len(gravity), len(other)), 3):
        along = ours = theirs = 0.0
        for channel in range(sensor, sensor + 3):
            along += gravity[channel] * other[channel]
            ours += gravity[channel] ** 2
            theirs += other[channel] ** 2
        alike += along >= _SAME_MOUNT_COSINE * np.sqrt(ours * theirs)
    return 3 * alike / max(len(gravity), len(other))


def is_zone_name(name: str) -> bool:
    """It goes into tables, where a leading sign would make it a formula."""
    return name[:1].isalnum() and name.isprintable() and len(name) <= 64


def same_mount(gravity: Samples, other: Samples) -> bool:
    """Whether two readings of gravity could come from one rig."""
    return _share_in_place(gravity, other) == 1


class ZoneModel:
    KIND = "strike"

    def __init__(self, content: bytes, origin: str) -> None:
        """Read a model file's content. `origin` names it in errors."""
        try:
            self.about, self._predictors = modelfile.loads(content)
            if self.about.kind != "strike":
                raise ValueError(f"it judges {self.about.kind}, not strikes")
            self.details = msgspec.convert(self.about.details, Details)
            self.scores = msgspec.convert(self.about.scores, HeldOut)
            self._mounts = [np.array(mount, np.float32) for mount in self.details.mounts]
            kept = self.details.responses
            self._responses = np.array(kept.strikes if kept else [], np.float32)
            self._check_shapes()
        except (ValueError, msgspec.ValidationError) as error:
            raise InputError(f"{origin} is not a usable model: {error}") from None
        self.content = content
        self.credit = ModelCredit(self.about.name, self.about.trained_on)
        pooled = [expert.features for expert in self.details.pools.get("strike", [])]
        self.needs_whole_window = not NEEDS_WHOLE_WINDOW.isdisjoint(
            [*self.details.features.values(), *pooled]
        )

    def predictor(self, name: str) -> Predictor:
        return self._predictors[name]

    def knows(self, gravity: Samples) -> bool:
        return any(same_mount(gravity, mount) for mount in self._mounts)

    def responses_on(self, window: Window) -> Samples | None:
        """Those kept from teaching, if this strike is of that rig, at that rate."""
        kept = self.details.responses
        if not kept or self._is_elsewhere(window.gravity) or abs(window.rate_hz / kept.rate_hz - 1) > 0.1:
            return None
        return self._responses

    def place(self, stage: str, window: Window) -> Placing:
        """At the stage `contact` or `strike`."""
        details = self.details
        if stage in details.features:
            chances = self._predictors[stage].probabilities(self._features(stage, window))
        elif self._is_elsewhere(window.gravity):
            chances = self._pooled(details.pools_elsewhere[stage], window)
        else:
            chances = self._pooled(details.pools[stage], window)
        return self._by_zone(chances)

    def strength(self, window: Window) -> tuple[float | None, float | None]:
        """The peak force in N and the direction in degrees, if taught. They hold only on a rig it knows."""
        force_n = direction_deg = None
        if "force" in self.details.features:
            features, clipping = self._features("force", window), self.details.clipping
            (log_ratio,) = self._predictors["force"].answers(features).tolist()
            force_n = math.exp(float(features[0]) + log_ratio)
            if clipping and greatest_reading_g(window) >= clipping.from_g:
                force_n *= clipping.discount
        if "direction" in self.details.features:
            across, inward = (
                self._predictors["direction"].answers(self._features("direction", window)).tolist()
            )
            direction_deg = math.degrees(math.atan2(across, inward))
        return force_n, direction_deg

    def _by_zone(self, chances: Chances) -> Placing:
        by_zone = [0.0] * len(self.details.zone_names)
        for zone, chance in zip(self.details.zones, chances.tolist(), strict=True):
            by_zone[zone - 1] = round(chance * 1e4) / 1e4
        return by_zone.index(max(by_zone)) + 1, by_zone

    def _is_elsewhere(self, gravity: Samples) -> bool:
        """With a sensor or two turned or failed, what was taught still serves best."""
        return all(_share_in_place(gravity, mount) <= 0.5 for mount in self._mounts)

    def _features(self, predictor: str, window: Window) -> Samples:
        return FEATURES[self.details.features[predictor]](window)

    def _pooled(self, experts: list[Expert], window: Window) -> Chances:
        features = {name: FEATURES[name](window) for name in {expert.features for expert in experts}}
        total = np.zeros(len(self.details.zones), np.float32)
        for expert in experts:
            scores = features[expert.features]
            for name in expert.predictors:
                scores = log_odds(self._predictors[name].probabilities(scores))
            total += expert.weight * scores
        return softmax(total)

    def _check_shapes(self) -> None:
        details, channels = self.details, 3 * self.details.sensors
        if not 1 <= details.sensors <= 32 or any(len(mount) != channels for mount in details.mounts):
            raise ValueError("its sensors do not add up")
        if details.responses and self._responses.shape[1:] != (details.sensors, BANDS):
            raise ValueError("its responses do not add up")
        if not all(1 <= zone <= len(details.zone_names) for zone in details.zones):
            raise ValueError("its zones do not add up")
        still = still_window(details.sensors)
        # Trying every part also compiles it, so that the first strike does not wait for that.
        self.knows(still.gravity)
        try:
            for experts in *details.pools.values(), *details.pools_elsewhere.values():
                self._pooled(experts, still)
            for stage in "contact", "strike":
                self.place(stage, still)
            self.strength(still)
        except KeyError as error:
            raise ValueError(f"it needs {error}, which it lacks or this release does not know") from None


@cache
def shipped_model() -> ZoneModel:
    return ZoneModel(SHIPPED.read_bytes(), "the shipped model")


def greatest_reading_g(window: Window) -> float:
    return measure(window.samples, window.onset, window.rate_hz)[2]
