from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from rigside_sim.link import Link
from rigside_sim.target.blows import Workout
from rigside_sim.target.chips import ChipSettings
from rigside_sim.target.firmware import Target


def frames(target, stretches):
    return np.concatenate(list(islice(target.frames(), stretches)))


def test_the_seed_chooses_the_dummy_and_the_session_the_blows():
    target = Target(3, seed=1)
    assert list(target.datagrams()) == list(target.datagrams())
    rest, same_dummy, other_dummy = (
        frames(each, 1)[:100].mean(axis=0)
        for each in (target, replace(target, session=1), replace(target, seed=2))
    )
    assert np.abs(rest - same_dummy).max() < 50 < np.abs(rest - other_dummy).max()
    assert next(target.truth()).time_s != next(replace(target, session=1).truth()).time_s


@pytest.mark.parametrize(
    ("chips", "counts_per_g", "step"),
    [
        (ChipSettings(100, 2, "low-power"), 16000, 256),
        (ChipSettings(400, 8), 4000, 64),
        (ChipSettings(1344, 16, "high-resolution"), 1333, 16),
    ],
)
def test_the_chips_read_as_the_datasheet_says(chips, counts_per_g, step):
    words = frames(Target(3, chips=chips), 1)
    assert len(words) == pytest.approx(chips.rate_hz, abs=1)
    assert np.gcd.reduce(words.ravel()) == step
    assert np.linalg.norm(words[:50].mean(axis=0), axis=1).mean() == pytest.approx(counts_per_g, rel=0.05)


def test_blows_span_the_stated_forces_and_times():
    blows = list(Target(200, workout=Workout(combinations=1)).blows())
    forces, durations, apart = (
        [each.force_n for each in blows],
        [each.duration_s for each in blows],
        np.diff([each.time_s for each in blows]),
    )
    assert 300 <= min(forces) < 330 < 3700 < max(forces) <= 4000
    assert 0.010 <= min(durations) < max(durations) <= 0.035
    assert apart.min() >= 0.15
    assert (apart <= 0.3).mean() > 0.6
    assert {each.zone for each in blows} == set(range(1, 10))


def test_the_loudest_sensor_is_often_not_the_nearest():
    right = []
    for seed in range(100, 120):
        g = frames(target := Target(20, seed), 21) / 1333
        for truth in target.truth():
            at = int(truth.time_s * 400)
            right.append(
                np.linalg.norm(g[at : at + 48] - g[at - 1], axis=2).max(axis=0).argmax() + 1 == truth.zone
            )
    assert 0.55 < np.mean(right) < 0.75


def test_each_link_fault_comes_at_its_rate():
    sent = [(number / 400, number.to_bytes(8)) for number in range(20_000)]

    def carried(**faults):
        return [data for _, data in Link(**faults).carry(sent, np.random.default_rng(0))]

    assert carried() == [data for _, data in sent]
    assert len(carried(loss=0.1)) == pytest.approx(18_000, rel=0.02)
    assert len(carried(duplicates=0.1)) == pytest.approx(22_000, rel=0.02)
    assert len(carried(corruption=0.1)) == pytest.approx(22_000, rel=0.02)
    assert carried(swaps=0.1) != sorted(carried(swaps=0.1)) == carried()
    assert 20 <= np.diff([int.from_bytes(data) for data in carried(bursts_per_min=10)]).max() <= 320
