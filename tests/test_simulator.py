from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from rigside_sim.link import Link
from rigside_sim.target.blows import Workout
from rigside_sim.target.chips import ChipSettings
from rigside_sim.target.faults import KINDS, LOOSE_WAYS, Fault, LooseMount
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


def sound_and_faulty(fault, seed=0, stretches=4):
    """The faulty sensor's words without the fault and with it."""
    target = Target(stretches, seed)
    both = frames(target, stretches), frames(replace(target, faults=(fault,)), stretches)
    return [words[:, fault.sensor - 1].astype(float) for words in both]


@pytest.mark.parametrize("kind", KINDS)
def test_a_fault_touches_only_its_sensor_and_its_time(kind):
    target = Target(5, seed=3)
    changed = frames(target, 5) != frames(replace(target, faults=(Fault(kind, 4, 1.0, 3.0),)), 5)
    when, sensors, _ = changed.nonzero()
    assert set(sensors) == {3}
    assert 400 <= when.min() <= when.max() <= 1204


def test_a_dead_chip_reads_no_bits_or_all():
    read = {tuple(np.unique(sound_and_faulty(Fault("dead", 1), seed, 1)[1])) for seed in range(8)}
    assert read == {(0,), (-1,)}


def test_a_frozen_chip_keeps_one_sample():
    sound, frozen = sound_and_faulty(Fault("frozen", 2, from_s=0.5))
    assert (frozen[200:] == sound[200]).all()


def test_a_glitching_chip_misreads_a_few_frames_a_second():
    sound, glitching = sound_and_faulty(Fault("glitching", 9), stretches=10)
    wrong = (sound != glitching).any(axis=1)
    assert 10 < wrong.sum() < 80
    assert 0.2 < (glitching == 2 * sound).all(axis=1)[wrong].mean() < 0.8


def test_a_scaled_chip_misreads_gravity_and_clips_at_the_word():
    scales = set()
    for seed in range(12):
        sound, scaled = sound_and_faulty(Fault("scaled", 5), seed, 2)
        scales.add(round(np.linalg.norm(scaled[:300]) / np.linalg.norm(sound[:300]), 1))
        assert (sound * scaled >= 0).all()
    assert len(scales) > 3
    assert scales <= {0.3, 0.5, 0.6, 0.7, 1.5, 2, 3, 12}


def test_a_loose_mount_changes_the_strikes_but_not_gravity():
    fault, seeds = Fault("loose", 6), range(12)
    assert {LooseMount(fault, seed).way for seed in seeds} == set(LOOSE_WAYS)
    for seed in seeds:
        sound, loose = sound_and_faulty(fault, seed)
        rests = sound[:300].mean(axis=0), loose[:300].mean(axis=0)
        assert np.linalg.norm(rests[1]) == pytest.approx(np.linalg.norm(rests[0]), rel=0.05)
        sound, loose = sound - rests[0], loose - rests[1]
        assert np.linalg.norm(loose - sound) > 0.2 * np.linalg.norm(sound)


def test_the_wiring_chooses_and_orders_the_sensors():
    target = Target(2, faults=(Fault("dead", 7),))
    wired = replace(target, wiring=(7, 2, 5))
    assert np.array_equal(frames(wired, 2), frames(target, 2)[:, [6, 1, 4]])
    assert next(wired.datagrams())[1][16:-4] == frames(wired, 1)[0].tobytes()


def test_a_drill_aims_only_at_its_zones():
    drill = Target(30, workout=Workout(scatter_cm=None, zones=(2, 9)))
    assert {truth.zone for truth in drill.truth()} == {2, 9}


@pytest.mark.parametrize(
    ("build", "named"),
    [
        (lambda: Fault("melted", 1), "fault 'melted'"),
        (lambda: Fault("dead", 0), "sensor 0"),
        (lambda: Target(1, wiring=(1, 10)), "sensor 10"),
        (lambda: Workout(zones=(12,)), "sensor 12"),
    ],
)
def test_a_wrong_kind_or_sensor_is_named(build, named):
    with pytest.raises(ValueError, match=named):
        build()
