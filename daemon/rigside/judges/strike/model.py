"""A zone model: a model file, with what it says about targets."""

from importlib.resources import files

import msgspec
import numpy as np

from rigside.errors import InputError
from rigside.events import ModelCredit
from rigside.judges.strike.detector import Samples
from rigside.judges.strike.features import FEATURES, NEEDS_WHOLE_WINDOW, Window
from rigside_models import modelfile

SHIPPED = files("rigside_models") / "pretrained" / "strike.npz"
DUMMY_ZONES = (
    *("head", "jaw_left", "jaw_right", "chest_left", "chest_right"),
    *("solar_plexus", "ribs_left", "ribs_right", "abdomen"),
)
_SAME_MOUNT_COSINE = np.cos(np.radians(20))


class Details(msgspec.Struct):
    sensors: int
    zone_names: list[str | None]
    zones: list[int]
    """The zone of each of the predictors' classes."""
    features: dict[str, str]
    """The feature set of the `contact` and the `strike` predictor."""
    mounts: list[list[float]]
    """Gravity as read on each rig that taught it: a rig's fingerprint, which survives renaming."""


def same_mount(gravity: Samples, other: Samples) -> bool:
    """Whether two readings of gravity could come from one rig."""
    ours, theirs = gravity.reshape(-1, 3), other.reshape(-1, 3)
    lengths = np.sqrt((ours * ours).sum(axis=1) * (theirs * theirs).sum(axis=1))
    return bool(((ours * theirs).sum(axis=1) >= _SAME_MOUNT_COSINE * lengths).all())


class ZoneModel:
    def __init__(self, content: bytes, origin: str) -> None:
        """Read a model file's content. `origin` names it in errors."""
        try:
            self.about, self._predictors = modelfile.loads(content)
            if self.about.kind != "strike":
                raise ValueError(f"it judges {self.about.kind}, not strikes")
            self.details = msgspec.convert(self.about.details, Details)
            self._check_shapes()
        except (ValueError, msgspec.ValidationError) as error:
            raise InputError(f"{origin} is not a usable model: {error}") from None
        self.content = content
        self.credit = ModelCredit(self.about.name, self.about.trained_on)
        self.needs_whole_window = self.details.features["strike"] in NEEDS_WHOLE_WINDOW
        self._mounts = [np.array(mount, np.float32) for mount in self.details.mounts]

    def knows(self, gravity: Samples) -> bool:
        return any(same_mount(gravity, mount) for mount in self._mounts)

    def probabilities(self, stage: str, window: Window) -> list[float]:
        """One for each zone, from zone 1, at the stage `contact` or `strike`."""
        features = FEATURES[self.details.features[stage]](window)
        by_zone = [0.0] * len(self.details.zone_names)
        for zone, chance in zip(
            self.details.zones, self._predictors[stage].probabilities(features).tolist(), strict=True
        ):
            by_zone[zone - 1] = round(chance * 1e4) / 1e4
        return by_zone

    def _check_shapes(self) -> None:
        details, channels = self.details, 3 * self.details.sensors
        if not 1 <= details.sensors <= 32 or any(len(mount) != channels for mount in details.mounts):
            raise ValueError("its sensors do not add up")
        if not all(1 <= zone <= len(details.zone_names) for zone in details.zones):
            raise ValueError("its zones do not add up")
        still = Window(
            np.zeros((64, channels), np.float32),
            np.ones(64, bool),
            12.0,
            400.0,
            np.ones(channels, np.float32),
        )
        for stage in ("contact", "strike"):
            if details.features.get(stage) not in FEATURES or stage not in self._predictors:
                raise ValueError(f"this release does not know its {stage} features")
            self.probabilities(stage, still)
