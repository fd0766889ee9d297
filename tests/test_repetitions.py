import math
from collections import Counter

import numpy as np
import pytest

from counting import (
    CHANGES,
    GYM,
    OTHER_MOTIONS,
    SEQUENCES,
    acted,
    clips,
    count,
    filmed,
    halved,
    timed,
    timed_sequence,
)
from rigside.judges.posture.repetitions import Tally
from rigside_sim.pose.camera import Camera
from rigside_sim.pose.practice import Practice

MIXED = (
    "stand:1,squat*2,half_squat*2,march:2,push_up*2,half_push_up*2,sit_up*2,half_sit_up*2,squat*1,stand:99"
)


def gym(name):
    return clips("gym_yolo_coco17")[name]


def named(found):
    return [(each.counted.exercise, each.counted.count) for each in found]


def practised(routine, seconds, **keys):
    practice = Practice(seconds, routine=f"{routine},stand:99", layout="coco17", **keys)
    return practice, count(filmed(practice))


@pytest.mark.parametrize("name", GYM)
def test_real_clips_give_the_model_labelled_repetitions(name):
    exercise, turns = GYM[name]
    found = count(timed(gym(name)))
    assert named(found) == [(exercise, number + 1) for number in range(len(turns))]
    period_s = np.diff(turns).mean() / 30
    for (time_s, _, counted), turn in zip(found, turns, strict=True):
        assert counted.began_s < turn / 30 < time_s < turn / 30 + period_s / 2
        assert counted.tempo_s == pytest.approx(period_s, rel=0.2)
        assert 0.95 < counted.depth < 1.35


@pytest.mark.parametrize("change", CHANGES)
def test_real_clips_count_alike_however_they_are_seen(change):
    for name, (exercise, turns) in GYM.items():
        found = count(CHANGES[change](gym(name), np.random.default_rng(1)))
        assert Counter(each.counted.exercise for each in found) == {exercise: len(turns)}


@pytest.mark.parametrize("name", GYM)
def test_real_clips_cut_to_half_depth_never_count(name):
    assert not count(timed(np.concatenate([halved(name)] * 5)))


@pytest.mark.parametrize("name", SEQUENCES)
def test_real_walking_marching_and_balancing_do_not_count(name):
    assert not count(timed_sequence(name))


def test_real_falls_in_an_elevator_do_not_count():
    assert not [each for clip in clips("elevator_coco18").values() for each in count(timed(clip))]


@pytest.mark.parametrize(
    "keys",
    [
        {"azimuth": 90},
        {"azimuth": -45, "rate_hz": 8},
        {"azimuth": 125, "scale": 3},
        {"azimuth": -70, "camera": Camera(4, 2.8)},
        {"azimuth": 60, "camera": Camera(3.5, 0.2), "rate_hz": 60},
    ],
    ids=str,
)
def test_each_exercise_has_its_own_count_of_full_repetitions(keys):
    practice, found = practised(MIXED, 42, seed=1, **keys)
    assert named(found) == [
        *((each, number) for each in ("squat", "push_up", "sit_up") for number in (1, 2)),
        ("squat", 3),
    ]
    for truth, each in zip((each for each in practice.repetitions if each.full), found, strict=True):
        assert truth.turned_s < each.time_s < truth.ended_s + 0.1
        assert each.counted.began_s == pytest.approx(truth.began_s, abs=0.35)
        assert each.counted.depth == pytest.approx(truth.depth, abs=0.25)


@pytest.mark.parametrize("azimuth", [0, 180])
def test_a_squat_seen_end_on_has_a_depth_but_no_angle(azimuth):
    _, [(_, _, counted)] = practised("stand:1,squat*1@1", 5, azimuth=azimuth)
    assert counted.depth == pytest.approx(1, abs=0.2)
    assert counted.depth_deg is None


def test_a_squat_from_the_side_has_the_bend_of_the_knee():
    _, found = practised("stand:1,squat*1@0.85,squat*1@1.1", 8, azimuth=90)
    assert [each.counted.depth_deg for each in found] == pytest.approx([103, 132], abs=10)


@pytest.mark.parametrize("exercise", ["squat", "push_up", "sit_up"])
@pytest.mark.parametrize(("out_s", "held_s", "back_s"), [(0.5, 0.01, 0.5), (4, 0.01, 1), (1, 3, 2)])
def test_lowering_and_rising_are_timed_apart_from_pauses(exercise, out_s, held_s, back_s):
    def keys(figure):
        rest, turn = (getattr(figure, exercise)(depth) for depth in (0, 1))
        return [(0.1, rest), (3, rest), (out_s, turn), (held_s, turn), (back_s, rest)]

    [(_, _, counted)] = count(acted(keys, 2, 80))
    strokes_s = [back_s, out_s] if exercise == "sit_up" else [out_s, back_s]
    assert [counted.lowering_s, counted.rising_s] == pytest.approx(strokes_s, rel=0.25)
    assert counted.tempo_s == pytest.approx(out_s + held_s + back_s, rel=0.2)


@pytest.mark.parametrize("exercise", ["squat", "push_up", "sit_up"])
def test_bobbing_at_the_turn_is_one_repetition(exercise):
    def keys(figure):
        return [(0.7, getattr(figure, exercise)(depth)) for depth in (0, 0, 1, 0.65, 1, 0.65, 1, 0)]

    assert named(count(acted(keys, 3, 70))) == [(exercise, 1)]


def test_squats_count_after_walking_away():
    def keys(figure):
        squat = [(1, figure.squat(1), -3), (1, figure.stand(), -3)]
        return [(0.1, figure.stand(), 1), (1, figure.stand(), 1), (3, figure.stand(), -3), *2 * squat]

    assert named(count(acted(keys, 4, 0))) == [("squat", 1), ("squat", 2)]


@pytest.mark.parametrize("motion", OTHER_MOTIONS)
def test_other_motions_do_not_count(motion):
    assert not [each for azimuth in (30, 90, 150) for each in count(acted(OTHER_MOTIONS[motion], 5, azimuth))]


def test_a_long_set_is_counted_in_full():
    clip = gym("squat")[57:170]
    assert named(count(timed(np.concatenate([clip] * 25))))[-1] == ("squat", 50)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_wild_motion_gives_plain_numbers_or_nothing(scale):
    rng, tally, time_s, found = np.random.default_rng(0), Tally(), 0.0, []
    for name in rng.choice(list(GYM), 40):
        clip = gym(name) * (scale, scale, 1)
        clip[:, rng.integers(17, size=2)] = clip[:, rng.integers(17, size=2)]
        clip[rng.random(clip.shape[:2]) < rng.random() / 2] = 0
        clip[rng.random(len(clip)) < 0.02, :, :2] *= rng.choice([0, -1, 100])
        for body in clip.astype(np.float32):
            time_s += rng.exponential(0.04)
            found.append(tally.feed(time_s, body))
    numbers = [value for each in found if each for value in each[2:] if value is not None]
    assert numbers
    assert all(type(value) is float and math.isfinite(value) and value >= 0 for value in numbers)


@pytest.mark.parametrize(("bend_deg", "counted"), [(75, 0), (90, 3)])
def test_a_right_angle_at_the_knee_is_deep_enough_where_it_is_seen(bend_deg, counted):
    leans = np.exp(1j * np.radians(bend_deg / 2) * (1 - np.cos(np.linspace(0, 6 * np.pi, 180))) / 2)
    ankle = np.full(len(leans), 600 + 600j)
    knee = ankle - 90j * leans
    hip = knee - 90j / leans
    shoulder = hip - 120j * leans**0.5
    joints = np.stack([shoulder, shoulder + 60, shoulder + 110, hip, knee, ankle], axis=1).repeat(2, axis=1)
    clip = np.pad(np.dstack([joints.real, joints.imag, np.ones(joints.shape)]), [(0, 0), (5, 0), (0, 0)])
    assert len(count(timed(np.pad(clip, [(15, 15), (0, 0), (0, 0)], "edge")))) == counted
