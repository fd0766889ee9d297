"""What a pose estimator gets wrong."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rigside_sim.pose.body import POINTS, Floats, of_both_sides

NOBODY = -1

_ARMS = of_both_sides("Shoulder", "Elbow", "Wrist")
_LEGS = of_both_sides("Hip", "Knee", "Ankle", "BigToe", "SmallToe", "Heel")
_BELOW_HIPS = of_both_sides("Knee", "Ankle", "BigToe", "SmallToe", "Heel")
_TRUNK = [POINTS.index("Neck"), POINTS.index("MidHip")]
_STEADY = [*_TRUNK, *of_both_sides("Shoulder", "Hip")]


@dataclass(frozen=True)
class Faults:
    """A number is the share of the time that the fault lasts, unless it says otherwise."""

    shuffled: bool = True
    """The order of people changes with each frame."""
    ghosts: float = 0.02
    fragments: float = 0.005
    """A person's arms or legs come as another person."""
    swaps: float = 0.01
    """The arms, the legs or both change sides."""
    missing: float = 0.01
    far_side: bool = True
    """What the body hides is less sure, and at times missing."""
    dropouts: float = 0.003
    noise: float = 0.015
    """As a share of the trunk's length in the picture."""
    grid_px: float = 0.0
    """Positions are multiples of this."""
    overconfident: float = 0.001
    nans: float = 0.0
    empty: float = 0.002
    bystander: bool = False
    half_written: float = 0.0
    """The share of files that are opened, partly filled, and finished later."""
    restart_s: float | None = None
    """The files' numbers start again this often."""

    @classmethod
    def only(cls, **faults: Any) -> Self:
        """None but these."""
        return replace(cls(**{name: type(usual)() for name, usual in vars(cls()).items()}), **faults)

    def estimates(
        self, pixels: Floats, shade: Floats, rate_hz: float, rng: np.random.Generator
    ) -> Iterator[tuple[Floats, NDArray[np.int64]]]:
        """For each frame of [frame, person, point, 2]: [row, point, 3], NaN if missing, and who each is."""
        frames, people, _ = shape = shade.shape

        def luck(lasting_s: float, *each: int) -> Floats:
            return _lasting(rng, (frames, *each), lasting_s * rate_hz)

        shade = shade * self.far_side
        found = self._measured(pixels, shade, rng)
        risk = self.missing * np.where(np.isin(np.arange(len(POINTS)), _STEADY), 0.3, 1)
        found[luck(0.1, *shape[1:]) < np.maximum(risk, shade)] = np.nan
        swap = luck(0.07, people)
        for limbs, (least, most) in ((_LEGS, (0, 0.8)), (_ARMS, (0.5, 1))):
            frame, person = np.nonzero((swap >= least * self.swaps) & (swap < most * self.swaps))
            swapped = frame[:, None], person[:, None]
            found[*swapped, limbs] = found[*swapped, np.roll(limbs, len(limbs) // 2)]
        ghosts = self._ghosts(found[0], luck(0.1), rng)
        found[luck(0.25, people) < self.dropouts] = np.nan
        split = luck(0.07, people)
        pieces = np.full_like(found, np.nan)
        for limbs, (least, most) in ((_BELOW_HIPS, (0, 0.5)), (_ARMS[:3], (0.5, 1))):
            apart = (split >= least * self.fragments) & (split < most * self.fragments)
            moved = apart[..., None] & np.isin(np.arange(len(POINTS)), limbs)
            pieces[moved], found[moved] = found[moved], np.nan
        rows = np.concatenate([found, pieces, ghosts[:, None]], axis=1)
        rows[luck(0) < self.empty] = np.nan
        who = np.append(np.arange(people), np.full(people + 1, NOBODY))
        order = np.argsort(luck(0, len(who)) * self.shuffled, axis=1, kind="stable")
        return ((each[places], who[places]) for each, places in zip(rows, order, strict=True))

    def _measured(self, pixels: Floats, shade: Floats, rng: np.random.Generator) -> Floats:
        spread = np.nan_to_num(np.fmax.reduce(pixels, axis=2) - np.fmin.reduce(pixels, axis=2))
        trunk_px = np.linalg.norm(np.diff(pixels[:, :, _TRUNK], axis=2), axis=-1, keepdims=True)
        trunk_px = np.fmax(trunk_px, spread.max(axis=-1)[..., None, None] / 4)  # it may be seen end on
        jitter = rng.standard_t(5, pixels.shape) * np.sqrt(3 / 5)
        pixels = pixels + self.noise * trunk_px * (1 + 2 * shade[..., None]) * jitter
        if self.grid_px:
            pixels = np.round(pixels / self.grid_px) * self.grid_px
        confidence = np.clip(rng.normal(0.82 - 0.6 * shade, 0.06), 0.06, 0.98)
        over = rng.random(shade.shape) < self.overconfident
        confidence = np.where(over, rng.uniform(1.01, 1.4, shade.shape), confidence)
        return np.concatenate([pixels, confidence[..., None]], axis=-1)

    def _ghosts(self, people: Floats, luck: Floats, rng: np.random.Generator) -> Floats:
        """A small, bent likeness of a part of somebody, which haunts one spot for a while."""
        likeness = people[0, :, :2]
        corner = np.nan_to_num(np.fmin.reduce(likeness))
        size = np.nan_to_num(np.fmax.reduce(likeness) - corner).max()
        shape = (likeness - corner) * rng.uniform(0.3, 0.8) + size * rng.normal(0, 0.05, likeness.shape)
        spot = corner * (rng.uniform(0.1, 1.8), rng.uniform(0.5, 1.5))
        ghosts = np.empty((len(luck), len(POINTS), 3))
        ghosts[..., :2] = np.abs(spot + shape + size * rng.normal(0, 0.01, ghosts[..., :2].shape))
        ghosts[..., 2] = rng.uniform(0.1, 0.7, ghosts.shape[:2])
        ghosts[:, rng.random(len(POINTS)) > rng.uniform(0.25, 0.8)] = np.nan
        ghosts[luck >= self.ghosts] = np.nan
        return ghosts


def _lasting(rng: np.random.Generator, shape: tuple[int, ...], mean_frames: float) -> Floats:
    """Even draws from 0 to 1, each of which is kept for some frames."""
    frame = np.arange(shape[0]).reshape(-1, *[1] * (len(shape) - 1))
    drawn_at = np.maximum.accumulate(frame * (rng.random(shape) * mean_frames < 1))
    return np.take_along_axis(rng.random(shape), drawn_at, axis=0)
