"""Finds out what a file or a stream holds, by playing it through the core and measuring its frames."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec
import numpy as np

from rigside.config import Config, Target
from rigside.errors import InputError, Unsettled
from rigside.events import Event, Health, Strike
from rigside.files.batch import Arrival, Header, with_ticks
from rigside.files.inputs import new_run_id
from rigside.judges.strike.detector import Samples
from rigside.judges.strike.rig import TargetRig
from rigside.judges.strike.screen import WILD_G
from rigside.replay import Overrides, Replay
from rigside.review import nothing_heard
from rigside.sources.listening import listen
from rigside.wire.intake import Intake
from rigside.wire.survey import Plan
from rigside.wire.target import Packet

_KEPT_READINGS = 20_000_000
_FIRST_DATA_WITHIN_S = 5.0
# Fewer bytes than this are a banner, after which a board may take a while to begin.
_BANNER_BYTES = 1000
log = logging.getLogger(__name__)

OnFrames = Callable[[str, Packet, Samples, bool], None]
"""Takes the rig, the packet, its readings in g as [frame, sensor, axis], and whether its times are known."""


@dataclass
class Heard:
    """One rig."""

    rig: TargetRig
    table: Target
    intake: Intake
    frames: int = 0
    kept: list[Samples] = field(default_factory=list)
    """The first frames, in g."""
    arrivals: list[tuple[int, float]] = field(default_factory=list)
    """For the latest power-on, now and then: a frame's number, and when it came."""
    boots: set[int] = field(default_factory=set)
    strikes: int = 0
    causes: dict[int | None, str] = field(default_factory=dict)
    """Every fault that was reported, even one that ended."""

    @property
    def plan(self) -> Plan | None:
        return self.intake.rows.plan if self.intake.rows and self.rig.id is None else None


@dataclass
class Inspection:
    rigs: list[Heard]
    unsettled: Unsettled | None
    """What had to be guessed in order to read it."""
    from_log: bool


def inspect_file(path: Path, overrides: Overrides, on_frames: OnFrames | None = None) -> Inspection:
    return _inspect(lambda replay: replay.play([path]), overrides, on_frames)


def inspect_stream(
    url: str, seconds: float, overrides: Overrides, on_frames: OnFrames | None = None
) -> Inspection:
    config = overrides.config or Config()
    tables = tuple(table for table in config.target if table.source == url) or (_table_for(url),)
    overrides = replace(overrides, config=msgspec.structs.replace(config, target=tables))
    overrides.configuration(Header(""))  # a wrong setting should not wait for the listening
    arrivals = asyncio.run(_listen(url, seconds))

    def play(replay: Replay) -> None:
        batches = with_ticks(arrivals, time.time() - time.monotonic())
        replay.play_batches(Path(url), Header(new_run_id()), batches)
        replay.finish()

    return _inspect(play, overrides, on_frames)


def _table_for(url: str) -> Target:
    try:
        return Target(Config().target[0].name, url)
    except ValueError as error:
        raise InputError(str(error).removeprefix("`source`: ")) from None


async def _listen(url: str, seconds: float) -> list[Arrival]:
    arrivals: list[Arrival] = []
    troubles: list[str] = []
    streaming, heard_bytes = asyncio.Event(), 0

    def receive(source: str, now_s: float, data: bytes) -> None:
        nonlocal heard_bytes
        heard_bytes += len(data)
        if heard_bytes < _KEPT_READINGS * 10:
            arrivals.append(Arrival(source, now_s, data))
        if heard_bytes > _BANNER_BYTES:
            streaming.set()

    def report(trouble: str | None) -> None:
        if trouble and not arrivals:
            troubles.append(trouble)
            streaming.set()

    async with listen(url, receive, report) as bound:
        log.info("listening on %s for %g s", bound, seconds)
        with suppress(TimeoutError):
            await asyncio.wait_for(streaming.wait(), max(seconds, _FIRST_DATA_WITHIN_S))
            if troubles:
                raise InputError(troubles[0])
            await asyncio.sleep(seconds)
    if not arrivals:
        raise InputError(nothing_heard(url))
    return arrivals


def _inspect(play: Callable[[Replay], None], overrides: Overrides, on_frames: OnFrames | None) -> Inspection:
    try:
        return _Inspector(overrides, None, on_frames).run(play)
    except Unsettled as unsettled:
        if unsettled.guess is None:
            raise
        settings: Sequence[str] = [*overrides.settings, f"{unsettled.key}={unsettled.guess}"]
        return _Inspector(replace(overrides, settings=settings), unsettled, on_frames).run(play)


class _Inspector:
    def __init__(self, overrides: Overrides, unsettled: Unsettled | None, on_frames: OnFrames | None) -> None:
        self._overrides, self._unsettled, self._on_frames = overrides, unsettled, on_frames
        self._heard: dict[str, Heard] = {}
        self._kept_readings = 0

    def run(self, play: Callable[[Replay], None]) -> Inspection:
        play(Replay(self._overrides, self._note, admitted=self._admit))
        if not self._heard:
            raise InputError("it holds no frames")
        for heard in self._heard.values():
            heard.causes |= heard.rig.report(heard.rig.heard_s).causes
        rigs = list(self._heard.values())
        return Inspection(rigs, self._unsettled, all(heard.rig.from_log for heard in rigs))

    def _admit(self, rig: TargetRig, table: Target, intake: Intake) -> None:
        heard = self._heard.setdefault(rig.name, Heard(rig, table, intake))
        heard.rig, heard.intake = rig, intake
        rig.tap(lambda packet: self._measure(heard, packet))

    def _measure(self, heard: Heard, packet: Packet) -> None:
        boot, sensors, _, counts_per_g = packet.stream
        in_g = packet.readings.astype(float) / counts_per_g
        readings = np.where(np.abs(in_g) < WILD_G, in_g, 0).astype(np.float32)
        if self._on_frames:
            self._on_frames(heard.rig.name, packet, readings, self._unsettled is None)
        if heard.kept and heard.kept[0].shape[1] != sensors:
            heard.kept = []
        if self._kept_readings < _KEPT_READINGS or not heard.kept:
            self._kept_readings += readings.size + 30
            heard.kept.append(readings)
        if boot not in heard.boots:
            heard.boots.add(boot)
            heard.arrivals = []
        arrival = packet.counter + packet.frames, heard.rig.heard_s
        if heard.arrivals and arrival[1] - heard.arrivals[-1][1] < 1e-3:
            heard.arrivals[-1] = arrival
        elif len(heard.arrivals) < 100_000:
            heard.arrivals.append(arrival)
        heard.frames += packet.frames

    def _note(self, event: Event) -> None:
        if heard := self._heard.get(event.rig or ""):
            heard.strikes += isinstance(event, Strike)
            if isinstance(event, Health) and event.state == "degraded" and event.cause:
                heard.causes.setdefault(event.sensor, event.cause)
