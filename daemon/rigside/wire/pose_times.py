"""When each frame of a camera was. OpenPose says nothing of it, so there are several ways to tell."""

import re
from bisect import bisect_right
from collections import deque
from typing import NamedTuple

from rigside.errors import BadPacket
from rigside.wire.openpose import RawFrame
from rigside.wire.sequence import LinkCounts

LONGEST_STEP_S = 2.0
"""After more, nobody can be known again."""
_ASSUMED_STEP_S = 1 / 30
_SHORTEST_STEP_S, _QUICKEST_WEBCAM_S = 0.001, 1 / 100
_LATE_S, _LATEST_S = 0.5, 1e11
_REMEMBERED = 4096
_NAME = re.compile(r"(.*?)(\d{1,18})?(?:_(?:keypoints|pose)(_\d+)?)?\.json", re.IGNORECASE | re.DOTALL)


class FileName(NamedTuple):
    series: str
    """What the frames of one video have in common. A webcam's have nothing."""
    number: int | None
    is_further_view: bool


def parse_name(name: str) -> FileName:
    if not (parts := _NAME.fullmatch(name[-255:])):
        return FileName(name, None, False)
    return FileName(parts[1], int(parts[2]) if parts[2] else None, bool(parts[3]))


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
        frames = index - self._index if name.series == self._name.series and index > self._index else 0
        time_s, is_true = self._time_of(frame, name, index, arrival_s)
        step_s = self._step(time_s, is_true, frames, name) if self._offsets else _ASSUMED_STEP_S
        if frame.time_s is not None and self._offsets and self._is_astray(time_s, name, arrival_s):
            self.counts.late += 1
            return None
        self.counts.lost += frames - 1 if frames and _is_webcam(name) and self._offsets else 0
        self._name, self._index, self._arrival_s = name, index, arrival_s or 0.0
        self.time_s, self.scene_s = time_s, self.scene_s + min(step_s, 2 * LONGEST_STEP_S)
        if not is_true or self._usual_step_s < _QUICKEST_WEBCAM_S:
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
    ) -> tuple[float, bool]:
        if frame.time_s is not None and not abs(frame.time_s) < _LATEST_S:
            raise BadPacket("`time_s` is too large to be in seconds")
        if frame.time_s is not None and (frame.timed or not self._rate_hz):
            return frame.time_s, frame.timed
        if self._rate_hz:
            return index / self._rate_hz, True
        if arrival_s is not None:
            # A video is worked through at any speed, but a webcam cannot be.
            return arrival_s, _is_webcam(name)
        return self.time_s + max(index - self._index, 1) * _ASSUMED_STEP_S if self._offsets else 0.0, False

    def _step(self, time_s: float, is_true: bool, frames: int, name: FileName) -> float:
        step_s = time_s - self.time_s
        if is_true and _is_webcam(name) and step_s >= 0:
            # Its files may have been copied or held up, and come faster than they were taken.
            self._usual_step_s += (min(step_s, _ASSUMED_STEP_S) - self._usual_step_s) / 4
            is_true = self._usual_step_s >= _QUICKEST_WEBCAM_S
        if step_s < 0:
            return 2 * LONGEST_STEP_S if name.number is None else _ASSUMED_STEP_S
        if is_true:
            return max(step_s, _SHORTEST_STEP_S)
        return frames * _ASSUMED_STEP_S if frames and name.number else max(step_s, _ASSUMED_STEP_S)

    def _is_astray(self, time_s: float, name: FileName, arrival_s: float | None) -> bool:
        """Repeated or overtaken on the network, or alone on another clock."""
        step_s, waited_s = time_s - self.time_s, LONGEST_STEP_S + 1
        if -_LATE_S < step_s <= 0:
            # Some file systems keep a time so coarsely that frames share it.
            return step_s < 0 or name == self._name or (name.number or 0) < (self._name.number or 0)
        if arrival_s is not None:
            waited_s = arrival_s - self._arrival_s
        if 0 < step_s <= LONGEST_STEP_S or waited_s > LONGEST_STEP_S:
            self._leap_s = -_LATEST_S
            return False
        is_alone, self._leap_s = not 0 < time_s - self._leap_s <= LONGEST_STEP_S, time_s
        return is_alone


def _is_webcam(name: FileName) -> bool:
    return name.number is not None and not name.series
