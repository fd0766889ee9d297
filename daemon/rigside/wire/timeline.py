"""Gives each frame of text or structs its number and its time. A number that is skipped is a gap."""

from collections.abc import Callable, Sequence
from math import inf

import numpy as np
from numpy.typing import NDArray

from rigside.wire.lines import TIME_OF_DAY
from rigside.wire.timing import Timing

Frame = Sequence[float]
Place = Callable[[int, float, Frame], None]
"""Takes a frame's number, its time and its readings."""

SILENCE_S = 1.0
_TRUSTED_STEPS = 8
# A second board's bursts are shorter than this, so a far-off clock that goes on for so long is the only one.
_CONVINCING_S = 0.3
_LONGEST_WRAP_S, _LONGEST_JUMP_S, _LATEST_S = 5.0, 86_400.0, 1e10
# How much faster than the measured rate the times of frames may run, to catch up with their arrivals.
_CATCHING_UP = 1.05


class ClockRestarted(Exception):
    """The board has rebooted. The arguments are the frames that showed it."""


class Timeline:
    """Frames come evenly, so times that jitter or are rounded only serve to show what is missing."""

    def __init__(self, timing: Timing, place: Place, reject: Callable[[int], None]) -> None:
        """`reject` is told how many frames were dropped for their times."""
        self._place, self._reject, self._in_bursts = place, reject, timing.in_bursts
        self._period_s, self._unit_s = 1 / timing.rate_hz, timing.unit_s
        self._longest_s = timing.longest_step * self._unit_s if timing.longest_step else SILENCE_S
        self._reach_s = self._longest_s * (1 if timing.in_bursts else _TRUSTED_STEPS)
        self._spans = [86_400] if timing.column == TIME_OF_DAY else [2**bits for bits in (8, 16, 24, 32)]
        self._wrapped_s, self._standing = 0.0, 0
        self._held: list[tuple[float, Frame]] = []
        self._latest: Frame = ()
        self.number, self.time_s = -1, -inf
        """Of the newest frame."""

    def resume(self, time_s: float) -> None:
        """Frames with no time of their own go on from about here, after a gap if they had begun."""
        skipped = self._frames_to(time_s) - 1
        self.number += skipped
        self.time_s = self.time_s + skipped * self._period_s if skipped else -self._period_s

    def counted(self, readings: Frame) -> None:
        """A frame with no time: it follows the one before."""
        self._advance(1, self.time_s + self._period_s, readings)

    def arrived(self, readings: Frame, arrival_s: float) -> None:
        """A frame known only to have been made by then, perhaps long before if it came in a burst."""
        if arrival_s - self.time_s > self._longest_s:
            self._advance(self._frames_to(arrival_s), arrival_s, readings)
        else:
            time_s = min(self.time_s + _CATCHING_UP * self._period_s, arrival_s)
            self._advance(1, max(time_s, self.time_s, 0), readings)

    def stamped(self, frame: Frame) -> None:
        """A frame whose first value is the clock's."""
        time_s = frame[0] * self._unit_s + self._wrapped_s
        if 0 < time_s - self.time_s <= self._longest_s and not (self._held or self._in_bursts):
            self._standing = 0
            self._advance(1, time_s, frame[1:])
        elif not abs(time_s) < _LATEST_S:
            self._reject(1)
        else:
            self._irregular(time_s + self._wrap(time_s), frame)

    def run_of(self, frames: int, stamps: NDArray[np.float64] | None) -> tuple[int, list[float]] | None:
        """Many frames at once, if each follows the one before: the first's number, and their times."""
        if stamps is None:
            times_s = self.time_s + self._period_s * np.arange(1, frames + 1)
        else:
            times_s = stamps * self._unit_s + self._wrapped_s
            steps_s = np.diff(times_s, prepend=self.time_s)
            if self._held or self._in_bursts or not (steps_s.min() > 0 and steps_s.max() <= self._longest_s):
                return None
        self.number, self.time_s = self.number + frames, float(times_s[-1])
        return self.number - frames + 1, times_s.tolist()

    def _irregular(self, time_s: float, frame: Frame) -> None:
        """A stray time is a damaged row's, or another board's. It is held until more bear it out."""
        step_s = time_s - self.time_s
        near = -min(SILENCE_S, abs(self.time_s) / 2) <= step_s <= self._reach_s
        if self._held and (near or not 0 <= time_s - self._held[-1][0] <= self._reach_s):
            self._drop_held()
        if near:
            self._near(time_s, frame[1:])
            return
        self._held.append((time_s, frame))
        doubtful = self.number >= 0 and not 0 < step_s < SILENCE_S
        if time_s - self._held[0][0] >= (_CONVINCING_S if doubtful else self._period_s / 3):
            self._follow_held()
        elif len(self._held) * self._period_s > SILENCE_S:
            self._drop_held()

    def _drop_held(self) -> None:
        held, self._held = self._held, []
        self._reject(len(held))

    def _follow_held(self) -> None:
        held, self._held = self._held, []
        (first_s, first), *later = held
        if self.number >= 0 and not 0 < first_s - self.time_s < _LONGEST_JUMP_S:
            raise ClockRestarted(*(frame for _, frame in held))
        self._advance(self._frames_to(first_s), first_s, first[1:])
        for time_s, frame in later:
            self._near(time_s, frame[1:])

    def _near(self, time_s: float, readings: Frame) -> None:
        step_s = time_s - self.time_s
        self._standing = 0 if step_s > 0 else self._standing + 1
        # Only a clock too coarse to tell frames apart gives two of them one time.
        copy = not step_s and readings == self._latest and self._longest_s < 2.1 * self._period_s
        if self._standing * self._period_s > 2 * SILENCE_S:
            self._reject(1)
        elif self._in_bursts:
            self.arrived(readings, time_s)
        elif step_s < 0 or copy:
            self._place(self.number + round(step_s / self._period_s), time_s, readings)
        else:
            self._advance(1 if step_s <= self._longest_s else self._frames_to(time_s), time_s, readings)

    def _wrap(self, time_s: float) -> float:
        """What a clock that has just overflowed lost by it. After a reboot the step would not be small."""
        for span in self._spans if time_s < self.time_s else ():
            span_s = span * self._unit_s
            fits = self.time_s - self._wrapped_s < span_s
            if fits and 0 < time_s + span_s - self.time_s < min(span_s / 4, _LONGEST_WRAP_S):
                self._wrapped_s += span_s
                return span_s
        return 0.0

    def _frames_to(self, time_s: float) -> int:
        return 1 if self.number < 0 else max(2, round((time_s - self.time_s) / self._period_s))

    def _advance(self, frames: int, time_s: float, readings: Frame) -> None:
        self.number, self.time_s, self._latest = self.number + frames, time_s, readings
        self._place(self.number, time_s, readings)
