"""What `inspect` says of a source of motion capture, and the tables that would read it."""

from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from statistics import median
from typing import Any

import msgspec
import numpy as np

from rigside.files.take import Take
from rigside.judges.mocap.rig import MocapRig
from rigside.studio import Studio
from rigside.wire.markers import MarkerFrame
from rigside.wire.natnet.messages import dotted
from rigside.wire.natnet.naming import strays

_TIMED_FRAMES = 10_000

OnMarkers = Callable[[MarkerFrame, dict[str, list[float]]], None]
"""Takes a frame, and its markers that are in no set."""


class MarkerFindings(msgspec.Struct):
    rig: str
    format: str
    frames: int
    rate_hz: float | None
    units: str
    up: str | None
    unverified_frames: int
    lost_frames: int | None
    """None for a file."""
    messages: int | None
    rejected: dict[str, int]
    markers: dict[str, float]
    """Each with the share of the frames in which it was measured."""
    roles: dict[str, str]
    """Of the markers that mark something which a judge can use."""
    judgments: dict[str, int]
    fault: str | None
    table: dict[str, Any]


class Watch:
    """Counts what one source's frames hold."""

    def __init__(self, studio: Studio, take: Take | None, on_markers: OnMarkers | None) -> None:
        self.studio, self._take, self._on_markers = studio, take, on_markers
        self._times_s: list[float] = []
        self._frames = self._unverified = 0
        self._names: tuple[str, ...] = ()
        self._sightings = np.zeros(0, np.int64)
        self._earlier_sightings: Counter[str] = Counter()
        studio.tap = self._count

    def findings(self, judgments: dict[str, Counter[str]]) -> list[MarkerFindings]:
        """`judgments` are by rig and kind."""
        self._rename(self._names)
        rigs = self.studio.rigs if self._frames else []
        return [self._of_rig(rig, judgments.get(rig.table.name, Counter())) for rig in rigs]

    def _count(self, frame: MarkerFrame) -> None:
        if self._on_markers:
            self._on_markers(frame, {} if self._take else strays(self.studio.intake.frame, frame.positions))
        if frame.names is not self._names:
            self._rename(frame.names)
        self._sightings += ~np.isnan(frame.positions[:, 0])
        self._frames, self._unverified = self._frames + 1, self._unverified + frame.unverified
        if len(self._times_s) < _TIMED_FRAMES:
            self._times_s.append(frame.time_s)

    def _rename(self, names: tuple[str, ...]) -> None:
        self._earlier_sightings.update(dict(zip(self._names, self._sightings.tolist(), strict=True)))
        self._names, self._sightings = names, np.zeros(len(names), np.int64)

    def _of_rig(self, rig: MocapRig, judgments: Counter[str]) -> MarkerFindings:
        take, tally, lineup = self._take, self.studio.intake.tally, rig.lineup
        steps_s = [later - earlier for earlier, later in pairwise(self._times_s) if later > earlier]
        rate_hz = take.rate_hz if take else 1 / median(steps_s) if steps_s else None
        roles = {index: role for found in lineup.people.values() for role, index in found.items()}
        return MarkerFindings(
            rig.table.name,
            format=take.format if take else self._stream_format(),
            frames=self._frames,
            rate_hz=rate_hz and round(rate_hz, 2),
            units=take.units if take else "m",
            up=rig.upright.up or rig.up,
            unverified_frames=self._unverified,
            lost_frames=None if take else self.studio.counts.lost,
            messages=None if take else tally.messages,
            rejected=dict(tally.rejected),
            markers={name: round(seen / self._frames, 4) for name, seen in self._earlier_sightings.items()},
            roles={lineup.names[index]: role.name.lower() for index, role in roles.items()}
            | {lineup.names[index]: "bar" for index in lineup.bar},
            judgments=dict(judgments),
            fault=rig.fault() if take else self.studio.fault_of(rig),
            table=_proposed(rig, judgments),
        )

    def _stream_format(self) -> str:
        info, layout = self.studio.intake.session.info, self.studio.intake.frame.layout
        if not info:
            return f"NatNet, in the layout of {dotted(layout)}"
        cast = {True: ", multicast", False: ", unicast", None: ""}[info.multicast]
        actual = f", in the layout of {dotted(layout)}" if layout != info.version else ""
        return f"NatNet {dotted(info.version)} from {info.application}{cast}{actual}"


def _proposed(rig: MocapRig, judgments: Counter[str]) -> dict[str, Any]:
    table: dict[str, Any] = msgspec.to_builtins(rig.table)
    possible = {kind for kinds in rig.lineup.kinds.values() for kind in kinds}
    if len(likely := possible & judgments.keys() or possible) == 1:
        table["judge"] = likely.pop()
    return table | ({"up": rig.upright.up} if rig.upright.up else {})
