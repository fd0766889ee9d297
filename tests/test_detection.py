"""The detector against the simulator's truth, on dummies that nothing was tuned on, and on real punches."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import SHIPPED, judge, of_kind, packets, pulses, real, strikes
from rigside.training.examples import from_simulation
from rigside_sim.link import Link
from rigside_sim.target.blows import Workout
from rigside_sim.target.chips import ChipSettings
from rigside_sim.target.firmware import Target


def sessions(dummies=12, **how):
    return [
        from_simulation(Target(30, seed, **{"frames_per_packet": 50} | how), SHIPPED)
        for seed in range(100, 100 + dummies)
    ]


def found(results):
    return sum(len(each.seen) for each in results) / sum(len(each.seen) + each.missed for each in results)


def false(results):
    return sum(each.unlabelled for each in results)


@pytest.mark.parametrize(
    ("chips", "zone_accuracy"),
    [
        (ChipSettings(400), 0.87),
        (ChipSettings(200), 0.85),
        (ChipSettings(100), 0.7),
        (ChipSettings(1344), 0.87),
        (ChipSettings(400, range_g=2), 0.7),
        (ChipSettings(400, mode="low-power"), 0.85),
        (ChipSettings(400, mode="high-resolution"), 0.85),
    ],
    ids=str,
)
def test_single_strikes_are_found_and_placed(chips, zone_accuracy):
    results = sessions(chips=chips)
    assert found(results) >= 0.99
    assert false(results) == 0
    right = [
        seen.strike.zone == label.zone
        for each in results
        for seen, label in zip(each.seen, each.labels, strict=True)
    ]
    assert np.mean(right) >= zone_accuracy


@pytest.mark.parametrize(("rate_hz", "least"), [(400, 0.98), (200, 0.96)])
def test_combinations_are_found(rate_hz, least):
    results = sessions(chips=ChipSettings(rate_hz), workout=Workout(combinations=1))
    assert found(results) >= least
    assert false(results) == 0


def test_shoves_are_not_strikes():
    assert false(sessions(workout=Workout(shoves=1))) <= 1


def test_five_percent_loss_costs_few_strikes():
    results = sessions(6, link=Link(loss=0.05), frames_per_packet=1)
    assert found(results) >= 0.97
    assert false(results) == 0


def test_outages_and_reboots_invent_nothing():
    assert (
        false(sessions(link=Link(bursts_per_min=30), reboots_s=(7.3, 15.1, 22.0), frames_per_packet=4)) == 0
    )


def test_contact_comes_within_40_ms_and_shares_its_strikes_time():
    target = Target(20, seed=100)
    published = judge(target.datagrams())
    contacts, closed = of_kind("contact", published), of_kind("strike", published)
    began_s = np.array([truth.time_s for truth in target.truth()])
    assert (
        [each.time_s for each in contacts]
        == [each.time_s for each in closed]
        == pytest.approx(began_s, abs=0.01)
    )
    assert np.median([each.decided_s for each in contacts] - began_s) < 0.04
    assert all(0.12 <= each.decided_s - each.time_s <= 0.15 for each in closed)


@pytest.mark.parametrize("seed", range(100, 106))
def test_a_rig_that_starts_while_swinging_settles(seed):
    target = Target(8, seed, workout=Workout(pause_s=1.5))
    first, *later = target.truth()
    judged = strikes(each for each in target.datagrams() if each[0] > first.time_s + 0.06)
    assert [each.time_s for each in judged] == pytest.approx([truth.time_s for truth in later], abs=0.01)


def test_a_resting_dummy_is_never_struck():
    idle = Target(300, seed=100, workout=Workout(pause_s=1e6), frames_per_packet=400)
    for mode in "normal", "low-power":
        assert len(strikes(replace(idle, chips=ChipSettings(mode=mode)).datagrams())) == 1  # the opening blow


@pytest.mark.parametrize("rate_hz", [200, 400, 1344])
def test_a_known_pulse_is_measured(rate_hz):
    [strike] = strikes(packets(pulses([1.0], seconds=2, rate_hz=rate_hz), rate_hz=rate_hz))
    assert strike.time_s == pytest.approx(1.0, abs=0.004)
    assert strike.peak_g == pytest.approx(8.0, rel=0.02)
    assert strike.delta_v_m_s == pytest.approx(8.0 * 9.81 * 0.02 * 2 / np.pi, rel=0.06)
    assert (strike.force_n, strike.direction_deg) == (None, None)


@pytest.mark.parametrize("hits", [77, 93])
@pytest.mark.parametrize("rate_hz", [None, 500, 400], ids=["row by row", "500 Hz", "400 Hz"])
def test_real_speed_bag_hits_count_within_3_percent(hits, rate_hz):
    text = real(f"accelerometer/speed-bag-{hits}-hits.txt").read_text()
    rows = np.array(re.findall(r"^(\d+),(-?\d+),(-?\d+),(-?\d+)$", text, re.MULTILINE), int)
    if rate_hz:
        times_ms = np.maximum.accumulate(rows[:, 0])  # one timestamp is cut
        rows = rows[times_ms.searchsorted(np.arange(times_ms[0], times_ms[-1], 1000 / rate_hz))]
    counted = strikes(packets(rows[:, None, 1:] / 512, rate_hz=rate_hz or 500, counts_per_g=512, batch=10))
    assert len(counted) == pytest.approx(hits, rel=0.03)


@settings(max_examples=150)
@given(
    st.integers(0, 2**32),
    st.sampled_from([10, 37, 100, 400, 650, 8000]),
    st.sampled_from([1, 9, 32]),
    st.sampled_from([1, 83, 16000]),
)
def test_wild_frames_give_sane_events(seed, rate_hz, sensors, counts_per_g):
    rng = np.random.default_rng(seed)
    loudness = rng.choice([0, 0, 0.01, 1, 100], 40).repeat(max(2, rate_hz // 25))
    frames = rng.normal(size=(len(loudness), sensors, 3)) * loudness[:, None, None]
    sent = packets(frames, rate_hz=rate_hz, counts_per_g=counts_per_g, batch=int(rng.integers(1, 12)))
    for strike in strikes(each for each in sent[: rng.integers(len(sent))] if rng.random() > 0.1):
        assert 0 <= strike.time_s <= strike.decided_s
        assert np.isfinite([strike.peak_g, strike.delta_v_m_s]).all()
        assert strike.zone is None or sum(strike.probabilities) == pytest.approx(1, abs=0.01)
