"""Builds the shipped model, from simulated athletes in simulated labs."""

import sys
from pathlib import Path

import click
import numpy as np

from rigside.training.vault import fitting
from rigside.training.vault.attempts import from_simulation
from rigside_sim.mocap.cameras import Cameras
from rigside_sim.mocap.vault import Vaulting

FIRST_SEED = 10_000
"""Tests and benchmarks keep below it."""


def in_any_lab(seed: int, attempts: int) -> Vaulting:
    luck = np.random.default_rng([seed, 9])
    x, y, z = luck.uniform([-20, -20, -1], [20, 20, 1]).tolist()
    cameras = Cameras(
        noise_mm=luck.uniform(0.3, 3),
        occlusion=luck.uniform(0, 0.04),
        heading_deg=luck.uniform(0, 360),
        origin=(x, y, z),
        up=str(luck.choice(["y", "z"])),
    )
    rate_hz = float(luck.choice([50, 100, 120, 240, 360, 500], p=[0.1, 0.25, 0.25, 0.3, 0.05, 0.05]))
    return Vaulting(attempts, seed, level=luck.uniform(), rate_hz=rate_hz, cameras=cameras)


@click.command()
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--athletes", type=click.IntRange(10, 500), default=200, show_default=True)
def main(out: Path, athletes: int) -> None:
    with click.progressbar(range(athletes), label="Simulating", file=sys.stderr) as progress:
        attempts = [each for n in progress for _, each in from_simulation(in_any_lab(FIRST_SEED + n, 9))]
    out.write_bytes(fitting.train(attempts, "shipped", fitting.DEFAULT, "simulation", advising=False).content)


if __name__ == "__main__":
    main()
