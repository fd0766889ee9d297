"""`calibrate` on files."""

import json
from itertools import product

import numpy as np
import pytest

from helpers import of_kind, pulses, real, replayed, rigside

OFFSET_G, GAIN = np.array([0.08, -0.05, 0.03]), np.array([1.06, 0.97, 1.0])
UPS = np.array([*np.eye(3), *-np.eye(3), *product((-1, 1), repeat=3)])
POSES = UPS / np.linalg.norm(UPS, axis=1, keepdims=True) / GAIN + OFFSET_G
PUBLISHED = [0.0270, -0.0402, 0.0466, 1.0043, 0.9698, 1.0224]


def fitted(*arguments):
    sensors = json.loads(rigside("calibrate", *arguments, "--json").stdout)["sensors"]
    return [[*fit["offset_g"], *fit["gain"]] for fit in sensors], [fit["bumped"] for fit in sensors]


def test_the_real_poses_give_the_published_fit_even_with_a_tenth_spoiled():
    path = real("accelerometer/calibration-poses.txt")
    assert fitted(path)[0] == [pytest.approx(PUBLISHED, abs=0.004)]
    rows = np.loadtxt(path)
    rows[::10] *= np.random.default_rng(0).uniform(1.15, 2, (18, 1))
    np.savetxt("spoiled.txt", rows)
    [fit], [bumped] = fitted("spoiled.txt")
    assert fit == pytest.approx(PUBLISHED, abs=0.005)
    assert set(bumped) >= set(range(1, 178, 10))


@pytest.mark.parametrize("count", [6, 14])
def test_a_table_of_counts_for_two_sensors(count):
    np.savetxt(
        "poses.csv",
        4000 * np.hstack([POSES, POSES[:, ::-1]])[:count],
        "%.0f",
        ";",
        header="x1;y1;z1;x2;y2;z2",
    )
    first, second = fitted("poses.csv")[0]
    assert first == pytest.approx([*OFFSET_G, *GAIN], abs=0.03)
    assert first[3] / second[5] == pytest.approx(1, abs=0.001)


@pytest.mark.parametrize(
    "rows", [POSES[:3], POSES[:5], POSES[[0, 1, 2] * 20]], ids=["three", "five", "three again and again"]
)
def test_too_few_poses_are_refused(rows, tmp_path):
    np.savetxt("poses.txt", rows)
    assert "poses" in rigside("calibrate", "poses.txt", "--out", "fit.json", fails=True).stderr
    assert not (tmp_path / "fit.json").exists()


def test_a_log_of_turning_and_holding_gives_a_file_that_replay_applies():
    def save(name, readings):
        np.savetxt(name, np.column_stack([np.arange(len(readings)) / 400, readings]), "%.4f", ",")

    rng = np.random.default_rng(0)
    turns = [
        rng.normal(pose, spread, (frames, 3))
        for pose in POSES
        for spread, frames in ((0.3, 230), (0.004, 500))
    ]
    save("turned.csv", np.concatenate(turns))
    assert fitted("turned.csv", "--out", "fit.json")[0] == [pytest.approx([*OFFSET_G, *GAIN], abs=0.002)]
    save("hit.csv", pulses([1.0], seconds=2, sensors=1)[:, 0] / GAIN + OFFSET_G)
    plain, corrected = (
        of_kind("strike", replayed("hit.csv", *more))[0] for more in ([], ["--set", "calibration=fit.json"])
    )
    assert (plain.peak_g, corrected.peak_g) == pytest.approx((8 / 1.06, 8), rel=0.01)
