"""What can change a judgment in mid-run, besides a rig's own data. Each is recorded where it took effect."""

import msgspec

from rigside.coaching.commands import NewLabel, NewSetup, Shown, Start, Steer
from rigside.judges.strike.calibration import Calibration


class NewModel(msgspec.Struct, tag="model", frozen=True):
    rig: str
    content: bytes


class NewCalibration(msgspec.Struct, tag="calibration", frozen=True):
    rig: str
    calibration: Calibration


class SourceTrouble(msgspec.Struct, tag="source", frozen=True):
    source: str
    cause: str | None
    """Why it cannot be opened. None once it has been."""


class Greeting(msgspec.Struct, tag="greeting", frozen=True):
    """What a NatNet server has said of itself. A file that begins later in the run needs it said again."""

    source: str
    messages: list[bytes]


Order = NewSetup | NewLabel | Start | Steer | Shown
Change = NewModel | NewCalibration | SourceTrouble | Greeting | Order
