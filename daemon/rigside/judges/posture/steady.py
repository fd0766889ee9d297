"""When a person's posture has changed, and has not merely flickered."""

import re
from math import exp
from typing import NamedTuple

UNKNOWN_NAME = "unknown"
_HOLD_S, _LONGEST_HOLD_S = 0.095, 0.8
_HOLDS_S = {UNKNOWN_NAME: 0.128, None: 0.5}
_FEWEST_FRAMES, _DOUBTFUL = 2, 0.6
_FLEETING_S, _WAVERING_FADES_S = 0.4, 2.0


class Change(NamedTuple):
    posture: str | None
    """None where too few joints show."""
    since_s: float
    confidence: float


class SteadyPosture:
    """A guess must last. One that came and went makes the next wait longer, as the pose is on a border."""

    def __init__(self) -> None:
        self.posture: str | None = None
        self._guess: str | None = None
        self._since_s, self._frames, self._confidences = 0.0, 0, 0.0
        self._began_s, self._wavering, self._wavered_s = 0.0, 0.0, 0.0

    def hear(
        self, time_s: float, guess: str | None, confidence: float, swapped: bool = False
    ) -> Change | None:
        """`swapped` says that sides were swapped back. If that was wrong, it garbles or mirrors the pose."""
        if swapped and guess and self.posture and _unsided(guess) in {UNKNOWN_NAME, _unsided(self.posture)}:
            guess = self.posture
        if guess != self._guess:
            if guess == self.posture and self._guess is not None:
                self._waver(time_s)
            self._guess, self._since_s, self._frames, self._confidences = guess, time_s, 0, 0.0
        if guess == self.posture:
            return None
        self._frames, self._confidences = self._frames + 1, self._confidences + confidence
        confidence = self._confidences / self._frames
        # A newcomer has waited for an id already.
        if_sure_s = _HOLD_S if self.posture else 0.0
        hold_s = _HOLDS_S.get(guess, if_sure_s if confidence >= _DOUBTFUL else _FLEETING_S)
        hold_s *= 1 + int(2 * self._wavering_at(time_s))
        if self._frames < _FEWEST_FRAMES or time_s - self._since_s < min(hold_s, _LONGEST_HOLD_S):
            return None
        if self.posture not in _HOLDS_S and self._since_s - self._began_s < _FLEETING_S:
            self._waver(time_s)
        self._began_s = self._since_s
        self.posture = guess
        return Change(guess, self._since_s, confidence)

    def _waver(self, time_s: float) -> None:
        self._wavering, self._wavered_s = self._wavering_at(time_s) + 1, time_s

    def _wavering_at(self, time_s: float) -> float:
        return self._wavering * exp((self._wavered_s - time_s) / _WAVERING_FADES_S)


def _unsided(posture: str) -> str:
    return re.sub("left|right", "", posture)
