"""Builds the shipped model, from the poses of the Pose Classification Kit."""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from numpy.random import Generator

from rigside.judges.posture.features import (
    FOREARMS,
    SHINS,
    SHOULDERS,
    THIGHS,
    UPPER_ARMS,
    USUAL_LENGTHS,
    Poses,
)
from rigside.training.posture import fitting
from rigside.training.posture.examples import Examples
from rigside.training.posture.methods import network
from rigside.training.posture.tables import read_examples

TABLE = "postures/pck_body25.csv.gz"
CREDIT = "the Pose Classification Kit (Arthur Findelair, MIT licence)"
POSTURES = ("stand", "squat", "seated", "plank", "push_up_low", "t")
_LEEWAYS = {"stand": 3.0, "squat": 1.0, "seated": -1.0}
"""People stand far more often than they do anything like it, and almost any heap looks seated."""
_MOST_LIFT_DEG = {"stand": 40, "seated": 40, "squat": 100}
"""The postures that leave the arms free, and how far the elbows may rise."""


def build(table: Examples, seed: int = 0) -> bytes:
    table, luck = table[table.judgeable], np.random.default_rng(seed)
    is_wanted = np.isin(table.labels, POSTURES) | np.char.startswith(table.labels, "yoga_")
    parts = [table[is_wanted]]
    for posture, most_lift_deg in _MOST_LIFT_DEG.items():
        own = table[np.flatnonzero(table.labels == posture).repeat(2 if posture == "stand" else 1)]
        poses = _with_free_arms(own.poses, most_lift_deg, luck)
        parts.append(replace(own, poses=_in_any_stance(poses, luck) if posture == "stand" else poses))
    syllabus = fitting.syllabus_of(Examples.joined(parts))
    leeways = dict.fromkeys(syllabus.poses, 0.0) | _LEEWAYS
    syllabus = replace(syllabus, leeways=leeways, others=table.poses[~is_wanted])
    return fitting.build(syllabus, network, "shipped", CREDIT, checksums=parts[0].checksums(), seed=seed)


def _outwards(poses: Poses) -> Poses:
    """For the left limb and the right, the exponent that turns it from hanging by a radian."""
    return np.asarray(np.where(poses[:, [SHOULDERS]].real > 0, 1j, -1j) * [1, -1], np.complex64)


def _with_free_arms(poses: Poses, most_lift_deg: float, luck: Generator) -> Poses:
    """Folded, clasped, on the hips, in the pockets or holding something, of which the table has few."""
    poses, shape = poses.copy(), (len(poses), 2)
    lifts, bends = luck.triangular(-25, 8, most_lift_deg, shape), luck.triangular(-220, -20, 60, shape)
    is_even = luck.random(len(poses)) < 0.5
    for bones, degrees, shortest in ((UPPER_ARMS, lifts, 0.8), (FOREARMS, bends, 0.35)):
        degrees[is_even, 1] = degrees[is_even, 0]
        lengths = USUAL_LENGTHS[bones] * luck.uniform(shortest, 1.1, shape)
        poses[:, bones] = 1j * lengths * np.exp(_outwards(poses) * np.radians(degrees))
    return poses


def _in_any_stance(poses: Poses, luck: Generator) -> Poses:
    apart = luck.triangular(-0.05, 0, 0.3, (len(poses), 1)) + luck.normal(0, 0.07, (len(poses), 2))
    poses, turns = poses.copy(), np.exp(_outwards(poses) * apart)
    turns *= luck.triangular(0.7, 1, 1.05, (len(poses), 1))  # as from a camera high on a wall
    poses[:, THIGHS] *= turns
    poses[:, SHINS] *= turns
    return poses


@click.command()
@click.argument("real", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
def main(real: Path, out: Path) -> None:
    out.write_bytes(build(read_examples([real / TABLE])))


if __name__ == "__main__":
    main()
