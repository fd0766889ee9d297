"""The core's inputs, as recordings and captures give them: the datagrams between one tick and the next."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import msgspec

from rigside.addresses import is_natnet, is_serial
from rigside.changes import Change, Greeting, NewCalibration, NewModel, SourceTrouble
from rigside.coaching.commands import NewSetup
from rigside.config import Camera, Config, Mocap
from rigside.judges.setup import Setup
from rigside.judges.strike.calibration import Calibration
from rigside.loadout import Loadout
from rigside.wire.openpose import seems_a_frame
from rigside.wire.target import Packet

TICK_S = 0.05
_LONGEST_TICKED_SILENCE_S = 5.0


class Arrival(msgspec.Struct, array_like=True, gc=False):
    source: str
    time_s: float
    data: bytes | Packet
    """As it came, or for a lesson or a log, decoded."""


class Batch(msgspec.Struct, array_like=True):
    seq: int
    """Of the last event before this batch."""
    utc_offset_s: float
    arrivals: list[Arrival]
    tick_s: float
    last: bool = False
    """The input ended here, and the strikes in progress were judged on what they had."""
    change: Change | None = None
    """Made after the tick."""


@dataclass(frozen=True)
class Header:
    run: str
    part: int = 1
    """Which of its run's files this is."""
    simulated: bool = False
    config: Config | None = None
    models: dict[str, bytes] = field(default_factory=dict)
    calibrations: dict[str, Calibration] = field(default_factory=dict)
    troubles: dict[str, str | None] = field(default_factory=dict)
    greetings: dict[str, list[bytes]] = field(default_factory=dict)
    setups: dict[str, Setup] = field(default_factory=dict)
    assumed: Config = field(default_factory=Config)
    """For a file that holds no configuration: one that suits it."""

    @classmethod
    def of(cls, run: str, loadout: Loadout) -> "Header":
        models = {name: model.content for name, model in (loadout.models | loadout.judge_models).items()}
        return cls(run, config=loadout.config, models=models, calibrations=loadout.calibrations)

    def after(self, change: Change) -> "Header":
        """What is in force then."""
        if isinstance(change, NewModel):
            return replace(self, models=self.models | {change.rig: change.content})
        if isinstance(change, NewCalibration):
            return replace(self, calibrations=self.calibrations | {change.rig: change.calibration})
        if isinstance(change, Greeting):
            return replace(self, greetings=self.greetings | {change.source: change.messages})
        if isinstance(change, SourceTrouble):
            return replace(self, troubles=self.troubles | {change.source: change.cause})
        if isinstance(change, NewSetup):
            # A file that is replayed alone numbers its people afresh.
            setup = msgspec.structs.replace(change.setup, person=None)
            return replace(self, setups=self.setups | {change.rig: setup})
        return self


def header_for(run: str, sources: Sequence[str], cameras: Collection[str] = ()) -> Header:
    """Of a file that has none, with a table for each NatNet server and camera, and one for the rest."""
    servers = [source for source in dict.fromkeys(sources) if is_natnet(source)]
    others = {*servers, *cameras}
    assumed = Config(
        target=Config().target if not others or set(sources) - others else (),
        mocap=tuple(map(Mocap, _names("mocap", len(servers)), servers)),
        camera=tuple(map(Camera, _names("camera", len(cameras)), cameras)),
    )
    return Header(run, assumed=assumed)


def header_of(run: str, arrivals: Sequence[Arrival]) -> Header:
    """Of datagrams that no daemon recorded, by what they seem to be."""
    frames = (each for each in arrivals if isinstance(each.data, bytes) and seems_a_frame(each.data))
    cameras = dict.fromkeys(
        each.source for each in frames if not is_natnet(each.source) and not is_serial(each.source)
    )
    return header_for(run, [each.source for each in arrivals], cameras)


def _names(kind: str, count: int) -> list[str]:
    return [kind] if count == 1 else [f"{kind}-{number + 1}" for number in range(count)]


def with_ticks(arrivals: Iterable[Arrival], utc_offset_s: float = 0.0) -> Iterator[Batch]:
    """Add the ticks that a daemon would have had, to datagrams that no daemon recorded."""
    waiting: list[Arrival] = []
    tick_s = None
    for arrival in arrivals:
        if tick_s is None:
            tick_s = arrival.time_s + TICK_S
        give_up_s = tick_s + _LONGEST_TICKED_SILENCE_S
        while tick_s <= arrival.time_s:
            yield Batch(0, utc_offset_s, waiting, tick_s)
            waiting = []
            tick_s = TICK_S + (tick_s if tick_s < give_up_s else arrival.time_s)
        waiting.append(arrival)
    if waiting:
        yield Batch(0, utc_offset_s, waiting, waiting[-1].time_s, last=True)
