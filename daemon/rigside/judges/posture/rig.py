"""One `[[camera]]` table at work: it takes frames as they come, and says how the camera fares."""

from collections.abc import Callable
from datetime import datetime
from math import inf

import msgspec

from rigside.config import Camera
from rigside.errors import BadPacket
from rigside.events import Event
from rigside.judges.posture.judge import PoseJudge
from rigside.judges.posture.model import PostureModel
from rigside.judges.posture.people import Tracked
from rigside.judges.posture.spotlight import Spotlight
from rigside.judges.report import SILENT_AFTER_S, Reading, Report
from rigside.judges.setup import Setup
from rigside.skeleton import Bodies
from rigside.wire import openpose
from rigside.wire.clock import SourceClock
from rigside.wire.layouts import LayoutFinder, is_normalised
from rigside.wire.openpose import RawFrame
from rigside.wire.pose_times import LONGEST_STEP_S, PoseTimes
from rigside.wire.rows import Tally

_SLOW_AFTER_STEPS, _LONGEST_PATIENCE_S = 3, 60.0
_UNDECIDED_FRAMES = 30
_MANY_A_SECOND = 5
_HIDING_GAP_S = 1.0
_BY_ARRIVAL = SourceClock()  # one that is never fitted changes no time


class CameraRig:
    def __init__(
        self,
        table: Camera,
        model: tuple[PostureModel, bool],
        emit: Callable[[float, Event], None],
        to_utc: Callable[[float], datetime | None],
    ) -> None:
        """`model` comes with whether it is the shipped one. `emit` and `to_utc` take a time of arrival."""
        self.table, self.name, self._emit, self._to_utc = table, table.name, emit, to_utc
        self.tally, self.times, self.layouts = Tally(), PoseTimes(table.rate_hz), LayoutFinder(table.layout)
        self.judge = PoseJudge(
            _with_area_unsqueezed(table), model, self.times, self._publish, self._occurred_at
        )
        self.frames = 0
        self.has_seen, self.has_followed = False, False
        """Anybody."""
        self.tap: Callable[[float, Tracked], None] | None = None
        """Is shown the people of each frame, with the scene's time."""
        self.onlooker: Callable[[Tracked], None] | None = None
        """Likewise, for the page."""
        self.raw_tap: Callable[[RawFrame], None] | None = None
        """Is shown each frame as it was written."""
        self._clock, self._heard_s, self._long_steps = SourceClock(), -inf, 0
        self._waits_s, self._alert_from_s = (0.0, 0.0), -inf
        self._rejected, self._counted = (-inf, ""), (0, 0)

    @property
    def model(self) -> PostureModel:
        return self.judge.model

    def receive(self, now_s: float | None, data: bytes, *, still: bool = False) -> None:
        """A file's frame did not arrive at any time."""
        self.tally.messages += 1
        try:
            frame = openpose.decode(data)
            bodies = self._bodies(frame)
            step_s = self.times.advance(frame, now_s)
        except BadPacket as reason:
            self.tally.rejected[str(reason)] += 1
            self._rejected = now_s or 0.0, str(reason)
            return
        if step_s is None:
            return
        self.frames, self._long_steps = self.frames + 1, (self._long_steps + 1) * (step_s > LONGEST_STEP_S)
        if self._long_steps:
            self._clock = SourceClock()
        if now_s is not None:
            self._waits_s = self._waits_s[1], now_s - self._heard_s if self.frames > 1 else 0.0
            self._heard_s = now_s
            self._clock.observe(self.times.scene_s, now_s)
        if self._long_steps:
            self.judge.forget()
        if self.raw_tap:
            self.raw_tap(frame)
        if still:
            self.judge.judge_still(bodies, frame.file)
            return
        tracked = self.judge.feed(bodies)
        if (
            self.frames == 1
            or max(self._waits_s[1], step_s) > _HIDING_GAP_S
            or self.judge.spotlight.is_in_doubt
        ):
            self._alert_from_s = self._heard_s
        self.has_seen |= len(bodies) > 0
        self.has_followed |= bool(tracked.ids)
        if self.tap:
            self.tap(self.times.scene_s, tracked)
        if self.onlooker:
            self.onlooker(tracked)

    def set_up(self, setup: Setup) -> None:
        spotlight = self.judge.spotlight
        if setup.athlete != spotlight.athlete or setup.person not in {None, spotlight.person}:
            self.judge.spotlight = Spotlight(setup.athlete, setup.person)

    def reading(self) -> Reading | None:
        return Reading(_BY_ARRIVAL, self._alert_from_s, self._heard_s, self._heard_s) if self.frames else None

    def fault(self) -> str | None:
        """What keeps its frames from being judged."""
        if self._long_steps >= _SLOW_AFTER_STEPS:
            why = "the estimator is too slow" if min(self._waits_s) > LONGEST_STEP_S else "check their times"
            return f"frames are over {LONGEST_STEP_S:g} s apart, so nobody is followed; {why}"
        if self._heard_s == -inf and self.times.counts.late > self.frames:
            return "the frames' `time_s` does not rise with their numbers"
        # A ghost may be all that a live camera has seen so far.
        is_open = self.layouts.undecided_frames > (0 if self._heard_s == -inf else _UNDECIDED_FRAMES)
        return self.layouts.doubt if is_open else self.layouts.contradiction

    def report(self, now_s: float, why_unheard: str) -> Report:
        """Once a second."""
        counted, before = (self.tally.rejected.total(), self.times.counts.late), self._counted
        rejected, late, self._counted = counted[0] - before[0], counted[1] - before[1], counted
        patience_s = min(max(SILENT_AFTER_S, 2 * min(self._waits_s)), _LONGEST_PATIENCE_S)
        is_silent = now_s - self._heard_s > patience_s
        cause = None if is_silent else self.fault()
        if rejected >= _MANY_A_SECOND or (is_silent and self._rejected[0] > self._heard_s + 1):
            cause = f"frames on {self.table.source} are rejected: {self._rejected[1]}"
        elif late >= _MANY_A_SECOND:
            cause = "frames are out of order: two senders share the source, or `time_s` is not in seconds"
        if is_silent:
            return Report("silent", {None: cause or why_unheard})
        return Report("degraded", {None: cause}) if cause else Report("ok", {})

    def _bodies(self, frame: RawFrame) -> Bodies:
        bodies = self.layouts.bodies(frame.points, frame.layout)
        if aspect := self.table.aspect:
            bodies[..., 0] *= aspect
        elif len(bodies):
            self.judge.is_squeezed = is_normalised(bodies)
            if self.judge.is_squeezed and frame.aspect and not self.table.area:
                bodies[..., 0] *= frame.aspect
                self.judge.is_squeezed = False
        return bodies

    def _publish(self, event: Event) -> None:
        self._emit(self._heard_s, event)

    def _occurred_at(self, scene_s: float) -> datetime | None:
        return None if self._heard_s == -inf else self._to_utc(self._clock.host_s(scene_s))


def _with_area_unsqueezed(table: Camera) -> Camera:
    if not (table.area and table.aspect):
        return table
    left, top, right, bottom = table.area
    return msgspec.structs.replace(table, area=(left * table.aspect, top, right * table.aspect, bottom))
