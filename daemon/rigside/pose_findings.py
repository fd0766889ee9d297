"""What `inspect` says of a camera, and the table that would read it."""

from collections import Counter
from collections.abc import Callable
from statistics import median
from typing import Any

import msgspec

from rigside.judges.posture.people import Tracked
from rigside.judges.posture.rig import CameraRig
from rigside.wire.openpose import RawFrame

_TIMED_FRAMES = 10_000

OnPoses = Callable[[RawFrame, str | None, float | None], None]
"""Takes a frame, its layout and its time, where those are known."""


class PoseFindings(msgspec.Struct):
    rig: str
    layouts: list[str]
    frames: int
    rate_hz: float | None
    """None where the frames have no true times."""
    needs_aspect: bool
    people_in_frames: dict[int, int]
    """How many frames list so many."""
    followed: int
    missing_joints: float | None
    """Their share."""
    lost_frames: int
    late_frames: int
    messages: int
    rejected: dict[str, int]
    judgments: dict[str, int]
    fault: str | None
    table: dict[str, Any]


class PoseWatch:
    """Counts what one camera's frames hold, through any number of runs."""

    def __init__(self, on_poses: OnPoses | None) -> None:
        self._on_poses, self._runs = on_poses, list[CameraRig]()
        self._layouts, self._people, self._followed = Counter[str](), Counter[int](), set[tuple[int, int]]()
        self._steps_s: list[float] = []
        self._joints, self._seen, self._scene_s = 0, 0, 0.0

    def follow(self, rig: CameraRig) -> None:
        self._runs.append(rig)
        rig.raw_tap, rig.tap = self._count, self._note_people

    def findings(self, judgments: dict[str, Counter[str]]) -> list[PoseFindings]:
        runs, table = self._runs, self._runs[0].table
        if not self._people:
            return []
        layout = {"layout": next(iter(self._layouts))} if len(self._layouts) == 1 else {}
        found = PoseFindings(
            table.name,
            layouts=list(self._layouts),
            frames=self._people.total(),
            rate_hz=round(1 / median(self._steps_s), 2) if self._steps_s else None,
            needs_aspect=any(run.judge.is_squeezed for run in runs),
            people_in_frames=dict(sorted(self._people.items())),
            followed=len(self._followed),
            missing_joints=round(1 - self._seen / self._joints, 4) if self._joints else None,
            lost_frames=sum(run.times.counts.lost for run in runs),
            late_frames=sum(run.times.counts.late for run in runs),
            messages=sum(run.tally.messages for run in runs),
            rejected=dict(sum((run.tally.rejected for run in runs), Counter[str]())),
            judgments=dict(judgments.get(table.name, {})),
            fault=next(filter(None, (run.fault() for run in runs)), None),
            table=msgspec.to_builtins(table) | layout,
        )
        return [found]

    def _count(self, frame: RawFrame) -> None:
        rig = self._runs[-1]
        times, layout = rig.times, rig.layouts.layout if len(frame.points) else None
        is_timed = times.assumed_until_s < times.scene_s
        if self._on_poses:
            self._on_poses(frame, layout, times.time_s if is_timed else None)
        if is_timed and rig.frames > 1 and len(self._steps_s) < _TIMED_FRAMES:
            self._steps_s.append(times.scene_s - self._scene_s)
        self._scene_s = times.scene_s
        self._layouts.update(filter(None, [layout]))
        self._people[len(frame.listed)] += 1
        self._joints += frame.points[..., 2].size
        self._seen += int((frame.points[..., 2] > 0).sum())

    def _note_people(self, _: float, tracked: Tracked) -> None:
        self._followed.update((len(self._runs), person) for person in tracked.ids)
