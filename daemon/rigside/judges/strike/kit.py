"""What a rig is judged with."""

from dataclasses import dataclass

from rigside.judges.strike.calibration import Calibration
from rigside.judges.strike.model import ZoneModel


@dataclass(frozen=True)
class Kit:
    model: ZoneModel | None = None
    chosen: bool = False
    """The model is the user's own, so that one which does not fit is a fault."""
    calibration: Calibration | None = None
    checks_onsets: bool = False

    def mismatch(self, sensors: int) -> str | None:
        if self.chosen and self.model and self.model.details.sensors != sensors:
            return f"it has {sensors} sensors and its model {self.model.details.sensors}, so it gets no zones"
        if self.calibration and (fitted := len(self.calibration.sensors)) != sensors:
            return f"it has {sensors} sensors and its calibration {fitted}, so that is not applied"
        return None
