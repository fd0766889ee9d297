"""Takes holds of postures from a camera's frames: a state machine, which owns no clock or file."""

import math
from typing import Literal

import numpy as np

from rigside.coaching.posture_lesson import Hold, PostureLesson
from rigside.judges.posture.features import LIMB_BONES, TRUNK, USUAL_LENGTHS, poses_of
from rigside.judges.posture.people import Tracked
from rigside.skeleton import Bodies, Joint

Stage = Literal["countdown", "waiting", "holding"]
Obstacle = Literal["nobody", "athlete", "joints", "change", "stillness"]

_SETTLE_S = 0.5
_LAPSE_S = 0.4  # an estimator's glitch, which is left out and ends no hold
_FRAME_EVERY_S, _FEWEST_FRAMES = 0.06, 10
_MOVED = 0.3  # trunks
_LOST_S = 3.0  # by when the athlete's id has been given up
_LARGER, _AS_LARGE = 1.15, 0.75
_INNER_ENDS = np.r_[Joint.LEFT_SHOULDER : Joint.LEFT_WRIST, Joint.LEFT_HIP : Joint.LEFT_ANKLE]
_SAID: dict[Obstacle, str] = {
    "nobody": "nobody is in view",
    "athlete": "the athlete is not in view",
    "joints": "too few joints show; step back, or turn to the camera",
    "change": "that is still the last posture",
    "stillness": "the athlete is still moving",
}


def _size(body: Bodies) -> float:
    """The trunk's length as the limbs suggest it, which a crouch does not change."""
    inner, outer = body[_INNER_ENDS], body[_INNER_ENDS + 2]
    seen = (inner[:, 2] > 0) & (outer[:, 2] > 0)
    lengths = np.linalg.norm(outer[seen, :2] - inner[seen, :2], axis=1)
    return float(lengths.sum() / USUAL_LENGTHS[:LIMB_BONES][seen].sum()) if seen.any() else 0.0


class Athlete:
    """The one whom the coach chose, or the largest. Once settled on, no bystander can take their place."""

    def __init__(self) -> None:
        self.id: int | None = None
        self.chosen: int | None = None
        self.size, self._is_settled = 0.0, False
        self._seen_s, self._newest_id, self._least_size = -math.inf, 0, 0.0

    def settle(self) -> None:
        self._is_settled, self._least_size = True, _AS_LARGE * self.size

    def find(self, time_s: float, tracked: Tracked) -> Bodies | None:
        sizes = dict(zip(tracked.ids, map(_size, tracked.bodies), strict=True))
        if self._is_settled and self.id not in sizes and time_s - self._seen_s > _LOST_S:
            self._is_settled = False  # whoever left the picture comes back with a new id
        if self.chosen in sizes:
            self.id = self.chosen
        elif not self._is_settled:
            # Ids only rise.
            rivals = [who for who in sizes if who > self._newest_id and sizes[who] >= self._least_size]
            self.id = max(rivals, key=lambda who: sizes[who] * _LARGER ** (who == self.id), default=None)
        if self.id is None or self.id not in sizes:
            return None
        self.size, self._seen_s = sizes[self.id], time_s
        if self._is_settled:
            self._newest_id = max(self._newest_id, *sizes)
        body: Bodies = tracked.bodies[tracked.ids.index(self.id)]
        return body


class Posing:
    """Each hold is a countdown, a wait until the athlete is still, and then the frames."""

    def __init__(self, lesson: PostureLesson) -> None:
        self._lesson, self.athlete = lesson, Athlete()
        self.count_down()

    def count_down(self, after: Bodies | None = None) -> None:
        """`after` is the last frame of the hold that has just ended."""
        lesson = self._lesson
        is_again = after is not None and lesson.due is not None and lesson.counts[lesson.due - 1] > 0
        self.stage: Stage = "countdown"
        self.obstacle: Obstacle | None = None
        self.left_s = lesson.countdown_s / (2 if is_again else 1)
        self._to_leave = None if is_again else after
        self._before_s: float | None = None
        self._begin_again()

    def see(self, time_s: float, tracked: Tracked) -> str | None:
        """Adds each hold to the lesson as it ends. Returns what there is to say."""
        step_s, self._before_s = 0.0 if self._before_s is None else time_s - self._before_s, time_s
        body = self.athlete.find(time_s, tracked)
        if self.stage == "countdown":
            self.left_s -= step_s
            if self.left_s <= 0:
                self.stage, self.left_s = "waiting", self._lesson.hold_s
            return None
        if body is None:
            return self._lapse(step_s, "athlete" if tracked.ids else "nobody")
        if obstacle := self._obstacle(body):
            return self._lapse(step_s, obstacle)
        return self._take(time_s, step_s, body)

    def _begin_again(self) -> None:
        self._anchor: Bodies | None = None
        self._holder: int | None = None
        self._frames: list[list[float]] = []
        self._still_s, self._lapse_s, self._taken_s = 0.0, 0.0, -math.inf

    def _obstacle(self, body: Bodies) -> Obstacle | None:
        if np.isnan(poses_of(body[None])[0, TRUNK]):
            return "joints"
        if self._to_leave is not None and self._moved_joints(body, self._to_leave) == 0:
            return "change"
        if self._anchor is None:
            self._anchor, self._holder = body.copy(), self.athlete.id
        # One joint may be a hidden wrist, which the estimator guesses at.
        has_moved = self._holder != self.athlete.id or self._moved_joints(body, self._anchor) > 1
        return "stillness" if has_moved else None

    def _moved_joints(self, body: Bodies, before: Bodies) -> int:
        body, before = body[Joint.LEFT_SHOULDER :], before[Joint.LEFT_SHOULDER :]
        far = np.linalg.norm(body[:, :2] - before[:, :2], axis=1) > _MOVED * self.athlete.size
        return int((far & (body[:, 2] > 0) & (before[:, 2] > 0)).sum())

    def _lapse(self, step_s: float, obstacle: Obstacle) -> str | None:
        self._lapse_s += step_s
        if self._lapse_s < _LAPSE_S:
            return None
        self._begin_again()
        is_news, self.obstacle = obstacle != self.obstacle, obstacle
        self.stage, self.left_s = "waiting", self._lesson.hold_s
        return f"Waiting: {_SAID[obstacle]}." if is_news else None

    def _take(self, time_s: float, step_s: float, body: Bodies) -> str | None:
        # Lapses add up unless they are rare, so one who keeps passing through a pose does not hold it.
        self._still_s, self._lapse_s = self._still_s + step_s, max(self._lapse_s - step_s / 4, 0)
        if self._still_s < _SETTLE_S:
            return None
        lesson = self._lesson
        self.stage, self.obstacle = "holding", None
        self.athlete.settle()
        self.left_s = max(lesson.hold_s + _SETTLE_S - self._still_s, 0)
        if time_s - self._taken_s >= _FRAME_EVERY_S:
            self._taken_s = time_s
            self._frames.append([float(f"{value:.6g}") for value in body.flat])
        if self.left_s or len(self._frames) < _FEWEST_FRAMES:
            return None
        due = lesson.due
        assert due
        lesson.holds.append(Hold(lesson.postures[due - 1], self._frames))
        self.count_down(after=body.copy())
        return f"{lesson.postures[due - 1]} {lesson.counts[due - 1]} of {lesson.per_posture}"
