"""Labelled poses, and how to part them so that neighbouring frames never lie on both sides."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rigside.judges.posture.features import TRUNK, Poses

FOLDS, BETWEEN_FOLDS = 5, -1
_EDGE_FRAMES = 15

Texts = NDArray[np.str_]


@dataclass(frozen=True)
class Examples:
    """Each clip's are in the order of time."""

    poses: Poses
    labels: Texts
    subjects: Texts
    """Empty where nobody is named."""
    clips: Texts
    trained_on: str = "recordings"

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        columns: Any = (np.concatenate(each) for each in zip(*(part._columns for part in parts), strict=True))
        origins = {origin for part in parts for origin in part.trained_on.split(" and ")}
        return replace(cls(*columns), trained_on=" and ".join(sorted(origins, reverse=True)))

    def __len__(self) -> int:
        return len(self.poses)

    def __getitem__(self, rows: NDArray[Any]) -> Self:
        columns: Any = (column[rows] for column in self._columns)
        return replace(type(self)(*columns), trained_on=self.trained_on)

    @property
    def _columns(self) -> tuple[NDArray[Any], ...]:
        return self.poses, self.labels, self.subjects, self.clips

    @property
    def postures(self) -> list[str]:
        return sorted(set(self.labels.tolist()))

    @property
    def judgeable(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.poses[:, TRUNK])

    def checksums(self) -> list[int]:
        return [
            zlib.crc32(pose)
            for pose in np.rint(np.nan_to_num(self.poses).view(np.float32) * 100).astype("<i4")
        ]

    def folds(self) -> tuple[NDArray[np.int64], str]:
        """Each example's fold, and what parts them: subjects if it can, else clips, else blocks of time."""
        rows_of = [np.flatnonzero(self.labels == posture) for posture in self.postures]
        if all(len(set(self.subjects[rows]) - {""}) > 1 for rows in rows_of):
            return _in_turn(self.subjects), "subject"
        folds, ways = np.empty(len(self), np.int64), set()
        for rows in rows_of:
            has_clips = len(set(self.clips[rows])) > 1
            folds[rows] = _in_turn(self.clips[rows]) if has_clips else _time_blocks(len(rows))
            ways.add("clip" if has_clips else "time block")
        return folds, " and ".join(sorted(ways))

    def split(self, fold: int) -> tuple[Self, Self]:
        """Those to fit, and those to score."""
        folds, _ = self.folds()
        return self[(folds != fold) & (folds != BETWEEN_FOLDS)], self[folds == fold]


def _in_turn(groups: Texts) -> NDArray[np.int64]:
    """The smallest group is in the first fold, so that holding that out leaves most to fit."""
    _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return np.asarray(sizes.argsort(kind="stable").argsort()[numbers] % FOLDS)


def _time_blocks(count: int) -> NDArray[np.int64]:
    folds = np.full(count, BETWEEN_FOLDS)
    for fold, block in enumerate(np.array_split(np.arange(count), FOLDS)):
        edge = min(_EDGE_FRAMES, len(block) // 6)
        folds[block[edge : len(block) - edge]] = fold
    return folds
