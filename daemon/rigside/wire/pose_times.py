"""When each frame of a camera was. OpenPose says nothing of it, so there are several ways to tell."""

import re
from bisect import bisect_right
from collections import deque
from enum import Enum, auto
from typing import NamedTuple

from rigside.errors import BadPacket
from rigside.wire.openpose import RawFrame
from rigside.wire.sequence import LinkCounts

LONGEST_STEP_S = 2.0
"""After more, nobody can be known again."""
_BREAK_S = 2 * LONGEST_STEP_S
_ASSUMED_STEP_S = 1 / 30
_SHORTEST_STEP_S, _QUICKEST_WEBCAM_S = 0.001, 1 / 100
_LATE_S, _LATEST_S = 0.5, 1e11
_REMEMBERED = 4096
_STEM = re.compile(r"(.*?)(?:_(?:keypoints|pose)(_\d+)?)?(?:\.json)?", re.IGNORECASE | re.DOTALL)
# The last number, unless that is short and follows a padded one, as in 000123_cam1.
_NUMBER = re.compile(r"(?<!\d)(?:0\d{3,17}(?=\D+\d\d?\D*$)|\d{1,18}(?=\D*$))")


class FileName(NamedTuple):
    series: str
    """What the frames of one video have in common. A webcam's have nothing."""
    number: int | None
    is_further_view: bool

    @property
    def is_webcams(self) -> bool:
        return self.number is not None and not self.series


def parse_name(name: str) -> FileName:
    parts = _STEM.fullmatch(name[-255:])
    assert parts
    stem, is_further_view = parts[1], bool(parts[2])
    if not (number := _NUMBER.search(stem)):
        return FileName(stem, None, is_further_view)
    return FileName(stem[: number.start()] + stem[number.end() :], int(number[0]), is_further_view)


class _Told(Enum):
    """How a frame's time is known."""

    STATED = auto()
    AS_IT_CAME = auto()
    ASSUMED = auto()


class PoseTimes:
    """Keeps two clocks. Events state the source's, which may start again or say nothing of the scene.

    The judges are given the scene's, which only rises, and assumes a usual rate where it must.
    """

    def __init__(self, rate_hz: float | None) -> None:
        self._rate_hz = rate_hz
        self.counts = LinkCounts()
        self.time_s, self.scene_s = 0.0, 0.0
        """Of the latest frame."""
        self.assumed_until_s = -1.0
        """The scene's time at the latest frame that had no true one."""
        self._name, self._index, self._arrival_s = FileName("", None, False), -1, 0.0
        self._usual_step_s, self._leap_s = _ASSUMED_STEP_S, -_LATEST_S
        self._offsets: deque[tuple[float, float]] = deque(maxlen=_REMEMBERED)

    def advance(self, frame: RawFrame, arrival_s: float | None) -> float | None:
        """The step on the scene's clock, or None for a frame that is out of order. A file has no arrival."""
        name = parse_name(frame.file)
        if name.is_further_view:
            raise BadPacket("a further view of a frame; give each view a folder and a table of its own")
        # A name that is written again and again is the next frame each time.
        index = self._index + 1 if name.number is None or name == self._name else name.number
        time_s, told = self._time_of(frame, name, index, arrival_s)
        step_s, has_paused = (
            _ASSUMED_STEP_S,
            arrival_s is None or arrival_s - self._arrival_s > LONGEST_STEP_S,
        )
        if self._offsets:
            if frame.time_s == time_s and self._is_astray(time_s, told, name, has_paused):
                self.counts.late += 1
                return None
            frames = max(index - self._index, 0) if name.series == self._name.series else 0
            self.counts.lost += frames - 1 if frames and name.is_webcams else 0
            told = self._unless_rushed(told, time_s - self.time_s)
            is_afresh = not frames and name.number is not None and (has_paused or self._begins_a_video(name))
            step_s = _BREAK_S if is_afresh else _step(time_s - self.time_s, told, name, frames)
        self._name, self._index, self._arrival_s = name, index, arrival_s or 0.0
        self.time_s, self.scene_s = time_s, self.scene_s + min(step_s, _BREAK_S)
        if told is _Told.ASSUMED:
            self.assumed_until_s = self.scene_s
        if not self._offsets or abs(time_s - self.scene_s - self._offsets[-1][1]) > 1e-5:
            self._offsets.append((self.scene_s, time_s - self.scene_s))
        return step_s

    def stated(self, scene_s: float) -> float:
        """A recent time of the scene, on the source's clock."""
        place = bisect_right(self._offsets, scene_s + 1e-9, key=lambda each: each[0])
        return scene_s + self._offsets[max(place - 1, 0)][1]

    def _time_of(
        self, frame: RawFrame, name: FileName, index: int, arrival_s: float | None
    ) -> tuple[float, _Told]:
        if frame.time_s is not None and not abs(frame.time_s) < _LATEST_S:
            raise BadPacket("`time_s` is too large to be in seconds")
        if frame.time_s is not None and not frame.stamped:
            return frame.time_s, _Told.STATED
        if self._rate_hz:
            return index / self._rate_hz, _Told.STATED
        if (came_s := arrival_s if frame.time_s is None else frame.time_s) is not None:
            # A video is worked through at any speed, but a webcam cannot be.
            return came_s, _Told.AS_IT_CAME if name.is_webcams else _Told.ASSUMED
        since_s = max(index - self._index, 1) * _ASSUMED_STEP_S if self._offsets else 0.0
        return self.time_s + since_s, _Told.ASSUMED

    def _unless_rushed(self, told: _Told, step_s: float) -> _Told:
        """A webcam's files may have been copied or held up, and come faster than they were taken."""
        if told is not _Told.AS_IT_CAME:
            return told
        self._usual_step_s += (min(abs(step_s), _ASSUMED_STEP_S) - self._usual_step_s) / 4
        return told if self._usual_step_s >= _QUICKEST_WEBCAM_S else _Told.ASSUMED

    def _begins_a_video(self, name: FileName) -> bool:
        return name.series != self._name.series and name.number in {0, 1}

    def _is_astray(self, time_s: float, told: _Told, name: FileName, has_paused: bool) -> bool:
        """Repeated or overtaken on the network, or alone on another clock."""
        step_s = time_s - self.time_s
        if step_s == 0 and told is not _Told.STATED:
            return name == self._name  # a file system's clock is coarse, so files may share a time
        if -_LATE_S < step_s <= 0:
            return True
        if 0 < step_s <= LONGEST_STEP_S or has_paused:
            self._leap_s = -_LATEST_S
            return False
        is_alone, self._leap_s = not 0 <= time_s - self._leap_s <= LONGEST_STEP_S, time_s
        return is_alone


def _step(step_s: float, told: _Told, name: FileName, frames: int) -> float:
    if step_s < 0:  # numbers that recur at once are no new scene
        return _BREAK_S if name.number is None else _ASSUMED_STEP_S
    if told is not _Told.ASSUMED:
        return max(step_s, _SHORTEST_STEP_S)
    return frames * _ASSUMED_STEP_S if frames and name.number else max(step_s, _ASSUMED_STEP_S)
