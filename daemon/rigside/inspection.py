"""Finds out what a file or a stream holds, by playing it through the core and measuring its frames."""

import asyncio
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rigside.addresses import is_folder, is_natnet, natnet_server
from rigside.config import TABLE_KINDS, Config, Target
from rigside.errors import InputError, Unjudged, Unsettled
from rigside.events import Event, Health, MarkerJudgment, PoseJudgment, Strike
from rigside.files.batch import Arrival, Header, header_for, header_of, with_ticks
from rigside.files.inputs import new_run_id
from rigside.files.take import Take
from rigside.judges.posture.rig import CameraRig
from rigside.judges.strike.detector import Samples
from rigside.judges.strike.rig import TargetRig
from rigside.judges.strike.screen import WILD_G
from rigside.marker_findings import MarkerFindings, OnMarkers, Watch
from rigside.overrides import Overrides
from rigside.pose_findings import OnPoses, PoseFindings, PoseWatch
from rigside.replay import Replay
from rigside.review import nothing_heard
from rigside.settings import with_only
from rigside.sources.listening import listen
from rigside.studio import Studio
from rigside.warmup import warm_up_natnet
from rigside.wire.intake import Intake
from rigside.wire.natnet.intake import NatNetIntake
from rigside.wire.natnet.silence import why_no_frames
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
    mocap: list[MarkerFindings]
    cameras: list[PoseFindings]


class Printers(NamedTuple):
    """For each frame."""

    readings: OnFrames | None = None
    markers: OnMarkers | None = None
    poses: OnPoses | None = None


_SILENT = Printers()


def inspect_file(path: Path, overrides: Overrides, printers: Printers = _SILENT) -> Inspection:
    return _inspect(lambda replay: replay.play([path]), overrides, printers)


def inspect_stream(url: str, seconds: float, overrides: Overrides, printers: Printers) -> Inspection:
    _check_stream(url, overrides)
    arrivals = asyncio.run(_listen(url, seconds))
    header = header_for(new_run_id(), [url], [url]) if is_folder(url) else header_of(new_run_id(), arrivals)
    kind = "camera" if header.assumed.camera else "mocap" if is_natnet(url) else "target"
    overrides = _for_stream(url, kind, overrides)

    def play(replay: Replay) -> None:
        batches = with_ticks(arrivals, time.time() - time.monotonic())
        replay.play_batches(Path(url), header, batches)
        replay.finish()

    return _inspect(play, overrides, printers)


def _check_stream(url: str, overrides: Overrides) -> None:
    """A wrong setting should not wait for the listening. What a UDP port brings is not yet known."""
    errors = []
    for kind in ["camera"] if is_folder(url) else ["mocap"] if is_natnet(url) else ["target", "camera"]:
        try:
            _for_stream(url, kind, overrides).configuration(Header("", assumed=Config(target=())))
            return
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _for_stream(url: str, kind: str, overrides: Overrides) -> Overrides:
    """With the tables of this source alone, or a new one."""
    config = overrides.config or Config()
    try:
        new = TABLE_KINDS[kind](Config().target[0].name if kind == "target" else kind, url)
    except ValueError as error:
        raise InputError(str(error).removeprefix("`source`: ")) from None
    tables = tuple(each for each in getattr(config, kind) if each.source == url) or (new,)
    return replace(overrides, config=with_only(config, kind, tables))


async def _listen(url: str, seconds: float) -> list[Arrival]:
    arrivals: list[Arrival] = []
    troubles: list[str] = []
    streaming, heard_bytes = asyncio.Event(), 0
    natnet = NatNetIntake(natnet_server(url), lambda *_: streaming.set()) if is_natnet(url) else None
    if natnet:
        warm_up_natnet()

    def receive(source: str, now_s: float, data: bytes) -> None:
        nonlocal heard_bytes
        heard_bytes += len(data)
        if heard_bytes < _KEPT_READINGS * 10:
            arrivals.append(Arrival(source, now_s, data))
        if natnet:
            natnet.receive(now_s, data)
            natnet.tick(now_s)
        elif heard_bytes > _BANNER_BYTES or is_folder(url):
            streaming.set()

    def report(trouble: str | None) -> None:
        if trouble and not (streaming.is_set() if natnet else arrivals):
            troubles.append(trouble)
            streaming.set()

    async with listen(url, receive, report, natnet.session if natnet else None) as bound:
        log.info("listening on %s for %g s", bound, seconds)
        with suppress(TimeoutError):
            await asyncio.wait_for(streaming.wait(), max(seconds, _FIRST_DATA_WITHIN_S))
            if troubles:
                raise InputError(troubles[0])
            await asyncio.sleep(seconds)
    if natnet and not streaming.is_set():
        rejected_for = natnet.rejected and natnet.rejected[1]
        raise InputError(why_no_frames(natnet.session, time.monotonic(), rejected_for))
    if not arrivals:
        raise InputError(nothing_heard(url, "camera" if is_folder(url) else "target"))
    return arrivals


def _inspect(play: Callable[[Replay], None], overrides: Overrides, printers: Printers) -> Inspection:
    try:
        return _Inspector(overrides, None, printers).run(play)
    except Unsettled as unsettled:
        if unsettled.guess is None:
            raise
        settings: Sequence[str] = [*overrides.settings, f"{unsettled.key}={unsettled.guess}"]
        return _Inspector(replace(overrides, settings=settings), unsettled, printers).run(play)


class _Inspector:
    def __init__(self, overrides: Overrides, unsettled: Unsettled | None, printers: Printers) -> None:
        self._overrides, self._unsettled, self._printers = overrides, unsettled, printers
        self._heard: dict[str, Heard] = {}
        self._kept_readings = 0
        self._watches: list[Watch] = []
        self._pose_watches: dict[str, PoseWatch] = {}
        self._judgments: dict[str, Counter[str]] = defaultdict(Counter)

    def run(self, play: Callable[[Replay], None]) -> Inspection:
        with suppress(Unjudged):  # the findings say why
            play(Replay(self._overrides, self._note, admitted=self._admit, opened=self._watch))
        mocap = [found for watch in self._watches for found in watch.findings(self._judgments)]
        cameras = [
            found for watch in self._pose_watches.values() for found in watch.findings(self._judgments)
        ]
        if not (self._heard or mocap or cameras):
            raise InputError("it holds no frames")
        for heard in self._heard.values():
            heard.causes |= heard.rig.report(heard.rig.heard_s).causes
        rigs = list(self._heard.values())
        return Inspection(rigs, self._unsettled, all(heard.rig.from_log for heard in rigs), mocap, cameras)

    def _watch(self, opened: Studio | CameraRig, take: Take | None) -> None:
        if isinstance(opened, Studio):
            self._watches.append(Watch(opened, take, self._printers.markers))
        else:
            self._pose_watches.setdefault(opened.name, PoseWatch(self._printers.poses)).follow(opened)

    def _admit(self, rig: TargetRig, table: Target, intake: Intake) -> None:
        heard = self._heard.setdefault(rig.name, Heard(rig, table, intake))
        heard.rig, heard.intake = rig, intake
        rig.tap(lambda packet: self._measure(heard, packet))

    def _measure(self, heard: Heard, packet: Packet) -> None:
        boot, sensors, _, counts_per_g = packet.stream
        in_g = packet.readings.astype(float) / counts_per_g
        readings = np.where(np.abs(in_g) < WILD_G, in_g, 0).astype(np.float32)
        if self._printers.readings:
            self._printers.readings(heard.rig.name, packet, readings, self._unsettled is None)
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
        if isinstance(event, MarkerJudgment | PoseJudgment):
            self._judgments[event.rig][event.kind] += 1
        if heard := self._heard.get(event.rig or ""):
            heard.strikes += isinstance(event, Strike)
            if isinstance(event, Health) and event.state == "degraded" and event.cause:
                heard.causes.setdefault(event.sensor, event.cause)
