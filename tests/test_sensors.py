"""Failed sensors are named, invent nothing, and leave the rest judging."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from helpers import SHIPPED, health, judge, of_kind, packets, pulses, strikes, with_table
from rigside.judges.strike.calibration import Calibration, SensorFit
from rigside.training.shipped_onset import LookAlikes
from rigside_sim.target.blows import Workout
from rigside_sim.target.chips import ChipSettings
from rigside_sim.target.faults import Fault
from rigside_sim.target.firmware import Target

WORDS = {"dead": "dead", "frozen": "frozen", "glitching": "glitching", "scaled": "wrongly scaled"}


def session(seed, seconds=20, **how):
    return Target(seconds, seed, **{"workout": Workout(0.2, 0.1), "frames_per_packet": 20} | how)


def sensor_events(published):
    return [each for each in of_kind("health", published) if each.sensor]


@pytest.mark.parametrize("rate_hz", [200, 400])
@pytest.mark.parametrize("from_s", [0, 6.3])
@pytest.mark.parametrize("kind", WORDS)
def test_a_failed_sensor_is_named_and_the_rest_keep_judging(kind, from_s, rate_hz):
    right = []
    for seed in range(100, 104):
        target = session(seed, chips=ChipSettings(rate_hz), faults=(Fault(kind, seed % 9 + 1, from_s),))
        published, truths = judge(target.datagrams()), list(target.truth())
        [event] = sensor_events(published)
        assert (event.state, event.sensor) == ("degraded", seed % 9 + 1)
        assert WORDS[kind] in event.cause
        for strike in of_kind("strike", published):
            truth = min(truths, key=lambda truth: abs(truth.time_s - strike.time_s))
            assert strike.time_s == pytest.approx(truth.time_s, abs=0.05)
            if strike.seq > event.seq or strike.time_s < from_s - 0.2:
                assert ("sensor_fault" in strike.flags) == (strike.seq > event.seq)
            right.append(strike.zone == truth.zone)
        assert len(of_kind("strike", published)) >= len(truths) - 1
    assert np.mean(right) > 0.7


@pytest.mark.parametrize(
    "chips",
    [
        ChipSettings(400),
        ChipSettings(100),
        ChipSettings(1344),
        ChipSettings(200, 2, "high-resolution"),
        ChipSettings(400, 16, "low-power"),
    ],
    ids=str,
)
def test_a_healthy_rig_names_no_sensor(chips):
    for seed in range(100, 106):
        workout = Workout(0.3, 0.2, pause_s=[0.5, 8][seed % 2])
        assert sensor_events(judge(session(seed, chips=chips, workout=workout).datagrams())) == []


def test_each_of_two_faults_is_reported_and_so_is_its_end():
    target = session(100, faults=(Fault("dead", 2, 3, 9), Fault("dead", 5, 6, 14)))
    published = judge(target.datagrams())
    assert [
        (each.sensor, each.state, "dead" in (each.cause or "")) for each in of_kind("health", published)
    ] == [
        (2, "degraded", True),
        (5, "degraded", True),
        (2, "degraded", False),
        (5, "ok", False),
    ]
    judged = of_kind("strike", published)
    assert len(judged) == len(list(target.truth()))
    assert "sensor_fault" not in judged[-1].flags


@pytest.mark.parametrize("sensors", [1, 9])
@pytest.mark.parametrize(
    ("frames", "change"),
    [
        (1, lambda g: 2 * g),
        (2, lambda g: 2 * g),
        (6, lambda g: 0 * g),
        (400, lambda g: 0 * g),
        (400, lambda g: 3 * g),
    ],
    ids=["doubles once", "doubles twice", "drops out", "dies", "changes range"],
)
def test_a_jump_of_every_sensor_is_no_strike(sensors, frames, change):
    readings = pulses([3.5], seconds=4, sensors=sensors)
    readings[300 : 300 + frames] = change(readings[300 : 300 + frames])
    assert [round(each.time_s, 1) for each in strikes(packets(readings))] == [3.5]


@pytest.mark.parametrize(
    ("sensors", "rate_hz", "duration_s"), [(2, 100, 0.012), (4, 50, 0.025), (1, 400, 0.008)]
)
def test_a_short_blow_on_a_pad_is_no_glitch(sensors, rate_hz, duration_s):
    times_s = 1 + 0.5013 * np.arange(20)
    readings = pulses(times_s, seconds=12, sensors=sensors, rate_hz=rate_hz, duration_s=duration_s)
    published = judge(packets(readings, rate_hz=rate_hz, batch=5))
    assert (len(of_kind("strike", published)), health(published)) == (20, [])


def spoil_bursts(words, rng):
    for first in range(2150, len(words), 420):
        words[first : first + 4] = rng.integers(-20_000, 20_000, (4, 3))


def spoil_all(words, rng):
    words[2150:] += rng.normal(0, 1333, words[2150:].shape)


def stick_axis(words, rng):
    words[2150:, 1] = words[2150, 1]


@pytest.mark.parametrize(
    ("spoil", "word"), [(spoil_bursts, "glitching"), (spoil_all, "noise"), (stick_axis, "axis")]
)
def test_other_ways_to_fail(spoil, word):
    target = session(100, workout=Workout())
    words = np.concatenate(list(islice(target.frames(), 19))).astype(float)
    spoil(words[:, 3], np.random.default_rng(0))
    published = judge(packets(words / 1333, batch=20))
    assert {each.sensor for each in sensor_events(published)} == {4}
    assert word in sensor_events(published)[-1].cause
    true_s = np.array([truth.time_s for truth in target.truth()])
    assert all(np.abs(true_s - each.time_s).min() < 0.05 for each in of_kind("strike", published))


def test_a_bus_that_hangs_is_reported_and_does_not_change_the_scale():
    readings = pulses([5.5], seconds=6)
    readings[600:1600] = 32767 / 1333
    published = judge(packets(readings, batch=20))
    assert [each.peak_g for each in of_kind("strike", published)] == [pytest.approx(8, rel=0.02)]
    assert {each.sensor for each in sensor_events(published) if "dead" in (each.cause or "")} == set(
        range(1, 10)
    )


def test_a_stream_that_is_spliced_in_mid_sway_names_no_sensor():
    clips = [
        np.concatenate(list(islice(Target(1.7, 77, take, workout=Workout(pause_s=9)).frames(), 2)))[330:700]
        for take in range(20)
    ]
    assert sensor_events(judge(packets(np.concatenate(clips) / 1333, batch=10))) == []


def test_a_noisy_sensor_that_freezes_at_rest_is_named():
    readings = pulses([], seconds=5, sensors=1)
    readings[800:] = readings[800]
    [event] = sensor_events(judge(packets(readings, batch=10)))
    assert "frozen" in event.cause


def test_a_blow_that_clips_at_once_is_still_a_strike():
    readings = pulses([1.0], seconds=2, sensors=1, peak_g=60, duration_s=0.035)
    assert len(strikes(packets(readings, counts_per_g=16000))) == 1


def test_a_wrong_stated_scale_is_corrected_by_gravity_and_reported():
    published = judge(packets(pulses([2.0], seconds=4) * 1333 / 2048, counts_per_g=2048))
    assert [each.peak_g for each in of_kind("strike", published)] == [pytest.approx(8, rel=0.02)]
    [(_, state, cause)] = health(published)
    assert state == "degraded"
    assert "about 1300 counts per g, not 2048" in cause


def test_a_loose_mount_is_named_and_flagged():
    named = 0
    for seed in range(100, 104):
        target = session(seed, 60, workout=Workout(pause_s=0.55), faults=(Fault("loose", 4, 30),))
        published = judge(target.datagrams())
        if events := sensor_events(published):
            named += 1
            assert {each.sensor for each in events} == {4}
            assert "loose" in events[-1].cause
            assert events[0].at.timestamp() > 30
            assert "sensor_fault" in of_kind("strike", published)[-1].flags
    assert named >= 3


def test_a_calibration_corrects_the_readings_but_not_where_they_clip():
    fit = SensorFit((0.1, 0.0, -0.05), (0.9, 1.0, 1.0))
    loadout = SHIPPED.with_calibration("dummy-1", Calibration(counts_per_g=8000, sensors=(fit,)))
    readings = (
        pulses([1.0], seconds=2, sensors=1, peak_g=3)
        + pulses([1.5], seconds=2, sensors=1, peak_g=9)
        - [0, 0, 1]
    )
    soft, hard = strikes(packets(readings / fit.gain + fit.offset_g, counts_per_g=8000), loadout)
    assert soft.peak_g == pytest.approx(3, rel=0.02)
    assert ["clipped" in each.flags for each in (soft, hard)] == [False, True]


def test_a_calibration_of_another_rig_is_reported():
    loadout = SHIPPED.with_calibration("dummy-1", Calibration(counts_per_g=1, sensors=(None,)))
    [(_, _, cause)] = health(judge(packets(pulses([], seconds=2), batch=10), loadout))
    assert "9 sensors and its calibration 1" in cause


def test_the_onset_check_is_off_unless_asked_for_and_then_drops_shoves():
    shoved = session(100, 30, workout=LookAlikes(shoves=1, pause_s=0.3))
    plain, checked = (
        sum(len(strikes(replace(shoved, seed=seed).datagrams(), loadout)) for seed in range(100, 108))
        for loadout in (SHIPPED, with_table(onset_check=True))
    )
    assert checked < plain / 2
