"""From an estimator's joints to ours. A frame does not name its layout, so its anatomy must tell."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from rigside.errors import BadPacket
from rigside.skeleton import JOINT_NAMES, LAYOUTS, Bodies, LayoutName, layout_named

Points = NDArray[np.float64]

# In trunks. Each is there for the right side too.
_BONES = {
    ("Nose", "LEye"): 0.09,
    ("LEye", "LEar"): 0.14,
    ("LEar", "LShoulder"): 0.42,
    ("Neck", "Nose"): 0.35,
    ("Neck", "LShoulder"): 0.3,
    ("LShoulder", "LElbow"): 0.55,
    ("LElbow", "LWrist"): 0.48,
    ("LShoulder", "LHip"): 1.0,
    ("MidHip", "LHip"): 0.18,
    ("LHip", "LKnee"): 0.75,
    ("LKnee", "LAnkle"): 0.72,
}
_LONGEST_ACROSS = 0.3  # the bones that run across the body, and vanish from the side
_FEWEST_BONES = 6
_FORESHORTENED = 0.3  # any bone may point at the camera, so being short says little
_CLEAR, _CLEAR_OF_THE_WHOLE, _CLEAR_AGAINST_THE_USER = 0.08, 0.02, 0.2
_NEARLY_ALL = 0.9
_SURE_LEAD, _MOST_LEAD = 3, 6
_CHECK_EVERY = 16
_FARTHEST, _FARTHEST_NORMALISED = 1e7, 2.0


class _Layout:
    def __init__(self, joints: list[str]) -> None:
        bones = _BONES | {(_right(one), _right(other)): size for (one, other), size in _BONES.items()}
        bones = {ends: size for ends, size in bones.items() if set(ends) <= set(joints)}
        self._ends = np.array([[joints.index(end) for end in ends] for ends in bones]).T
        self._sizes = np.array(list(bones.values()))
        self.places = np.array([joints.index(name) if name in joints else -1 for name in JOINT_NAMES])

    def misfit(self, person: Points) -> float | None:
        """How unlike a body's these proportions are."""
        one, other = person[self._ends]
        seen = (one[:, 2] > 0) & (other[:, 2] > 0) & np.isfinite(one + other).all(axis=1)
        scales = (np.hypot(*(one - other)[:, :2].T) / self._sizes)[seen]
        if len(scales) < _FEWEST_BONES or not (usual := np.median(scales)) > 0:
            return None
        ratios = np.maximum(scales / usual, self._sizes[seen] <= _LONGEST_ACROSS)
        return float(np.abs(np.log((ratios + _FORESHORTENED) / (1 + _FORESHORTENED))).mean())


def _right(name: str) -> str:
    return f"R{name[1:]}" if name[0] == "L" else name


_LAYOUTS = {name: _Layout(joints) for name, joints in LAYOUTS.items()}
_ALIKE = {len(own): [name for name in LAYOUTS if len(LAYOUTS[name]) == len(own)] for own in LAYOUTS.values()}


class LayoutFinder:
    def __init__(self, configured: str | None) -> None:
        self._configured = layout_named(configured) if configured else None
        self.layout: LayoutName | None = None
        """Of the latest frame with people in it."""
        self.contradiction: str | None = None
        self.undecided_frames = 0
        self._joints, self._frames, self._lead = 0, 0, 0

    def bodies(self, points: Points, stated: str | None) -> Bodies:
        """Nobody, for as long as the layout is open or contradicted."""
        if len(points):
            self._choose(points, self._configured or self._stated(stated))
        if not (len(points) and self.layout):
            return np.empty((0, len(JOINT_NAMES), 3), np.float32)
        return _arranged(points, _LAYOUTS[self.layout].places)

    @property
    def doubt(self) -> str:
        return f"too few joints show whether the frames are {' or '.join(_ALIKE[self._joints])}; set `layout`"

    def _stated(self, text: str | None) -> LayoutName | None:
        try:
            return layout_named(text) if text else None
        except ValueError:
            raise BadPacket("a frame names an unknown `layout`") from None

    def _choose(self, points: Points, given: LayoutName | None) -> None:
        if points.shape[1] != self._joints:
            self._joints, self._lead = points.shape[1], 0
        alike = _ALIKE[self._joints]
        seems, is_sure = self._by_anatomy(points, alike, given) if len(alike) > 1 else (alike[0], True)
        self.layout, self.contradiction = given or seems, None
        if given and (given not in alike or (is_sure and given != seems)):
            self.layout = None
            self.contradiction = f"`layout` is {given}, but the frames are {seems or ' or '.join(alike)}"
        self.undecided_frames = 0 if given or seems else self.undecided_frames + 1

    def _by_anatomy(
        self, points: Points, alike: list[LayoutName], given: LayoutName | None
    ) -> tuple[LayoutName | None, bool]:
        """It goes on looking now and then, as the estimator may be started again with another model."""
        self._frames += 1
        if self._frames % _CHECK_EVERY == 0 or abs(self._lead) < _MOST_LEAD:
            fullest = points[np.count_nonzero(points[..., 2] > 0, axis=1).argmax()]
            vote = _vote(fullest, alike, given)
            self._lead = min(max(self._lead + vote, -_MOST_LEAD), _MOST_LEAD)
        return alike[self._lead < 0] if self._lead else None, abs(self._lead) >= _SURE_LEAD


def _vote(person: Points, alike: list[LayoutName], given: LayoutName | None) -> int:
    """1 for the first of the two, -1 for the second, or 0."""
    with np.errstate(all="ignore"):
        first, second = (_LAYOUTS[name].misfit(person) for name in alike)
    if first is None or second is None:
        return 0
    clear = _CLEAR_OF_THE_WHOLE if (person[:, 2] > 0).mean() > _NEARLY_ALL else _CLEAR
    clear = clear if given in {None, alike[first > second]} else _CLEAR_AGAINST_THE_USER
    return (second - first > clear) - (first - second > clear)


@njit(cache=True)
def _arranged(points: Points, places: NDArray[np.int64]) -> Bodies:
    bodies = np.zeros((len(points), len(places), 3), np.float32)
    for person in range(len(points)):
        for joint, place in enumerate(places):
            x, y, confidence = points[person, place]
            # Some estimators leave a joint that they did not find at the origin, with a confidence.
            if place >= 0 and confidence > 0 and 0 < abs(x) + abs(y) < _FARTHEST:
                bodies[person, joint, 0], bodies[person, joint, 1] = x, y
                bodies[person, joint, 2] = min(confidence, 1.0)
    return bodies


@njit(cache=True)
def is_normalised(bodies: Bodies) -> bool:
    """Whether the coordinates are shares of the picture, and not pixels."""
    return bool(0 < np.abs(bodies).max() < _FARTHEST_NORMALISED)
