"""Makes many poses of a few: as other people and cameras would show them, and near misses that are none."""

import re

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rigside.judges.posture.features import (
    BONES,
    ENDS,
    FOREARMS,
    HIPS,
    LONG_BONES,
    SHINS,
    SHOULDERS,
    THIGHS,
    TRUNK,
    UPPER_ARMS,
    USUAL_LENGTHS,
    Poses,
    mirrored,
)
from rigside.skeleton import Joint

ARMS, LEGS = np.r_[UPPER_ARMS, FOREARMS], np.r_[THIGHS, SHINS]
_HIDDEN_TOGETHER = {
    "ANKLE": 0.04,
    **{f"{side}_{part}": 0.02 for side in ("LEFT", "RIGHT") for part in ("", "ELBOW", "(SHOULDER|HIP)")},
}
_SWAY_RAD = np.radians([10, 10, 14, 14, 7, 7, 7, 7, 5, 10, 12])
_MOST_STRETCH = 2.0
_SIDE_ON = 0.25  # with shoulders as narrow as this, either may be the further left


def varied(poses: Poses, luck: Generator, unchanged: float) -> Poses:
    """But for the share `unchanged`, each is changed in every way, by an amount from slight to great."""
    amounts = luck.uniform(0.1, 1.3, (len(poses), 1))
    seen = _rescaled(_by_another_camera(_by_another_person(poses, amounts, luck), amounts, luck))
    coarseness = 0.08 * amounts * luck.random((len(poses), 1))
    found = seen + coarseness * _noise(luck, len(poses), 2 * BONES).view(np.complex64)
    return _rescaled(np.where(luck.random((len(poses), 1)) < unchanged, poses, found))


def _noise(luck: Generator, *shape: int) -> NDArray[np.float32]:
    return luck.standard_normal(shape, np.float32)


def _by_another_person(poses: Poses, amounts: NDArray[np.float64], luck: Generator) -> Poses:
    count = len(poses)
    turns, growths = _noise(luck, count, BONES) * _SWAY_RAD, _noise(luck, count, BONES) * 0.1
    for bones, spread in ((ARMS, 0.1), (LEGS, 0.13), ([SHOULDERS, HIPS], 0.25)):
        growths[:, bones] += spread * _noise(luck, count, 1)
    return np.asarray(poses * np.exp((amounts * (growths + 1j * turns)).astype(np.complex64)))


def _by_another_camera(poses: Poses, amounts: NDArray[np.float64], luck: Generator) -> Poses:
    count = len(poses)
    # A camera that looks down shortens the legs most, and a turn of the body narrows it.
    steepness = luck.uniform(-0.3, 1, (count, 1)) * amounts
    poses = poses.copy()
    poses[:, THIGHS] *= 1 - 0.2 * steepness
    poses[:, SHINS] *= 1 - 0.3 * steepness
    poses[:, LONG_BONES:] *= np.cos(luck.uniform(0, 1.2, (count, 1)) * amounts)
    is_side_on = np.abs(poses[:, [SHOULDERS]].real) < _SIDE_ON
    poses[:, LONG_BONES:] *= np.where(is_side_on & (luck.random((count, 1)) < 0.3), -1, 1)
    roll, shear = (_noise(luck, count, 1) * amounts * spread for spread in (0.09, 0.15))
    poses = poses * np.exp(1j * roll)
    stretch = _MOST_STRETCH ** (luck.uniform(-1, 1, (count, 1)) * (2 * amounts).clip(0, 1))
    return np.asarray(poses.real * stretch + 1j * (poses.imag + shear * poses.real), np.complex64)


def with_gaps(poses: Poses, luck: Generator) -> Poses:
    """Some lose a few joints, an arm, the feet or a side."""
    count = len(poses)
    gone = (luck.random((count, len(Joint))) < 0.15) & (luck.random((count, 1)) < 0.25)
    for words, chance in _HIDDEN_TOGETHER.items():
        gone[:, [bool(re.search(words, joint.name)) for joint in Joint]] |= luck.random((count, 1)) < chance
    lost = gone[:, ENDS[:BONES, 0]] | gone[:, ENDS[:BONES, 1]]
    lost[:, TRUNK] = False
    lost[(lost | np.isnan(poses))[:, THIGHS].all(axis=1)] = False
    return np.where(lost, np.nan, poses).astype(np.complex64)


def _rescaled(poses: Poses) -> Poses:
    lengths = np.abs(poses[:, :LONG_BONES])
    usual = ~np.isnan(lengths) @ USUAL_LENGTHS[:LONG_BONES]
    return np.asarray(poses * (usual / np.nansum(lengths, axis=1))[:, None], np.complex64)


def spoiled(poses: Poses, luck: Generator) -> Poses:
    """Each with a limb or more, its trunk or the whole of it turned elsewhere."""
    count = len(poses)

    def sometimes(chance: float, width: int = 1) -> NDArray[np.bool_]:
        return luck.random((count, width)) < chance

    def turn(chance: float, width: int = 1) -> Poses:
        by = luck.choice([-1, 1], (count, width)) * luck.triangular(0.5, 0.7, np.pi, (count, width))
        return np.asarray(np.exp(1j * by * sometimes(chance, width)), np.complex64)

    poses = poses.copy()
    for bones in (ARMS, LEGS):
        poses[:, bones] = np.where(sometimes(0.1), luck.permutation(poses)[:, bones], poses[:, bones])
        poses[:, bones] = np.where(sometimes(0.1), 1j * USUAL_LENGTHS[bones], poses[:, bones])
    for inner, outer, chance in ((UPPER_ARMS, FOREARMS, 0.25), (THIGHS, SHINS, 0.12)):
        whole = turn(chance, 2)
        poses[:, inner] *= whole * turn(chance / 3, 2)
        poses[:, outer] *= whole * turn(chance, 2)
        right = [inner[1], outer[1]]
        poses[:, right] = np.where(sometimes(chance), mirrored(poses)[:, right], poses[:, right])
    poses[:, [TRUNK, SHOULDERS, *ARMS]] *= turn(0.12)
    # What people do most when they do none of the postures.
    standing = np.where(np.arange(BONES) < LONG_BONES, 1j, luck.uniform(-1, 1, (count, 1))) * USUAL_LENGTHS
    standing[:, ARMS] = np.where(sometimes(0.5), poses[:, ARMS], standing[:, ARMS])
    return np.where(sometimes(0.08), standing, poses * turn(0.1)).astype(np.complex64)
