"""Links, power-ons, many rigs and health, through the core."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from helpers import SHIPPED, health, judge, of_kind, packets, pulses, strikes, verdicts
from rigside.config import DEFAULT_SOURCE, Config
from rigside.config import Target as Table
from rigside.core import MOST_RIGS_PER_SOURCE
from rigside_sim.link import Link
from rigside_sim.sender import together
from rigside_sim.target.blows import Workout
from rigside_sim.target.chips import ChipSettings
from rigside_sim.target.firmware import Target

SESSION = Target(8, seed=100, workout=Workout(combinations=0.5))
JUNK_LATER = [(10.0, b"junk")]


def with_tables(*tables):
    return replace(SHIPPED, config=Config(target=tables))


@pytest.mark.parametrize(
    "fault",
    [
        {"frames_per_packet": 7},
        {"frames_per_packet": 400},
        {"link": Link(duplicates=0.3)},
        {"link": Link(swaps=1)},
        {"link": Link(corruption=0.3)},
        {"link": Link(clump_ms=200, drift_ppm=20_000)},
        {"link": Link(duplicates=0.2, swaps=0.2, corruption=0.2, clump_ms=200), "frames_per_packet": 20},
    ],
    ids=str,
)
def test_a_link_that_loses_nothing_changes_no_judgment(fault):
    clean = verdicts(judge(SESSION.datagrams()))
    assert len(clean) > 10
    assert verdicts(judge(replace(SESSION, **fault).datagrams())) == clean


def test_a_wrap_in_mid_strike_changes_only_the_times():
    first_counter = 2**32 - round(next(SESSION.truth()).time_s * 400) - 5
    expected = verdicts(judge(SESSION.datagrams()))
    for each in expected:
        each["time_s"] = pytest.approx(each["time_s"] + first_counter / 400, abs=2e-4)
    assert verdicts(judge(replace(SESSION, first_counter=first_counter).datagrams())) == expected


def test_a_reboot_forgets_the_stream_before_it():
    before = packets(pulses([1.0], seconds=2)[:, :, ::-1], boot=7, counter=5000)
    after = packets(pulses([1.0], seconds=2), boot=8, start_s=2.0)
    both = judge([*before, *after[:5], (2.02, before[-1][1]), *after[10:]])
    alone = judge([*after[:5], *after[10:]])
    assert [(each.boot, round(each.time_s, 1)) for each in of_kind("strike", both)] == [(7, 13.5), (8, 1.0)]
    assert verdicts(both, without=["seq"])[2:] == verdicts(alone, without=["seq"])


def test_nothing_is_differenced_across_a_gap():
    frames = pulses([], seconds=2)
    frames[400:, :, 0] += 3 * np.exp(-np.arange(400) / 40)[:, None]
    sent = packets(frames)
    assert verdicts(judge(sent)) != []
    assert verdicts(judge(sent[:400] + sent[401:])) == []


def test_only_the_strike_that_touches_a_gap_is_flagged():
    sent = packets(pulses([1.0, 2.0, 3.0], seconds=4))
    del sent[835]
    assert ["gap" in each.flags for each in strikes(sent)] == [False, True, False]


@pytest.mark.parametrize("frames_heard", [4, 12, 30, 45])
def test_a_stream_that_stops_in_mid_window_is_judged_within_a_second(frames_heard):
    published = judge(packets(pulses([1.0], seconds=2))[: 400 + frames_heard] + JUNK_LATER)
    [strike] = of_kind("strike", published)
    assert {"gap", "cut_short"} <= set(strike.flags)
    assert strike.decided_s == (399 + frames_heard) / 400
    assert strike.at < datetime.fromtimestamp(2, UTC)


def test_a_stream_that_stalls_in_mid_window_and_goes_on_is_judged_once():
    sent = packets(pulses([1.0], seconds=2))
    assert len(strikes(sent[:410] + [(time_s + 1, data) for time_s, data in sent[410:]])) == 1


@pytest.mark.parametrize(
    ("counts_per_g", "rail_g", "peak_g", "clipped"),
    [
        (16000, 99, 8, True),
        (1333, 99, 8, False),
        (1333, 16, 20, True),
        (1333, 99, 20, False),
        (1333, 99, 30, True),
        (512, 4, 8, True),
        (1000, 16, 20, True),
    ],
)
def test_clipping_is_flagged_wherever_the_chip_ends(counts_per_g, rail_g, peak_g, clipped):
    [strike] = strikes(
        packets(pulses([1.0], seconds=2, peak_g=peak_g).clip(-rail_g, rail_g), counts_per_g=counts_per_g)
    )
    assert ("clipped" in strike.flags) == clipped


def test_a_rig_that_clips_often_is_told_the_range_and_a_sound_one_nothing():
    session = Target(15, seed=100, frames_per_packet=10)
    assert health(judge(session.datagrams())) == []
    [(rig, state, cause)] = health(judge(replace(session, chips=ChipSettings(range_g=2)).datagrams()))
    assert (rig, state) == ("dummy-1", "degraded")
    assert "±2 g; set the range to ±16 g" in cause


@pytest.mark.parametrize("sensors", [1, 4, 32])
def test_another_number_of_sensors_gets_strikes_without_a_zone(sensors):
    judged = strikes(packets(pulses([1.0, 1.15, 1.3], seconds=2, sensors=sensors)))
    assert [(each.zone, each.confidence, each.probabilities, each.model.name) for each in judged] == [
        (None,) * 4
    ] * 3


def test_the_shipped_model_says_what_it_is():
    strike = strikes(SESSION.datagrams())[0]
    assert "untaught" in strike.flags
    assert strike.model.trained_on == "simulation"
    assert strike.confidence == max(strike.probabilities) == strike.probabilities[strike.zone - 1]


def test_rigs_on_one_port_do_not_affect_each_other():
    targets = [replace(SESSION, seed=100 + rig, rig=rig) for rig in (1, 2, 3)]
    mixed = judge(together(each.datagrams() for each in targets))
    for target in targets:
        own = [each for each in mixed if each.rig == f"dummy-{target.rig}"]
        assert verdicts(own) == verdicts(judge(target.datagrams())) != []


def test_a_table_with_an_id_takes_only_that_rig():
    sent = list(together(packets(pulses([1.0], seconds=3), rig=rig) for rig in (1, 2)))
    published = judge(sent, with_tables(Table("bob", DEFAULT_SOURCE, id=2)))
    assert [each.rig for each in of_kind("strike", published)] == ["bob"]
    assert list(of_kind("heartbeat", published)[-1].rejected_for) == ["rig id not in the configuration"]


def test_rigs_beyond_the_limit_are_rejected():
    sent = [packets(np.zeros((1, 1, 3)), rig=rig)[0] for rig in range(MOST_RIGS_PER_SOURCE + 3)]
    heartbeat = of_kind("heartbeat", judge(sent))[-1]
    assert (len(heartbeat.rigs), heartbeat.rejected) == (MOST_RIGS_PER_SOURCE, 3)


def test_two_boards_with_one_id_are_reported_and_not_mixed():
    boards = [packets(pulses([time_s], seconds=3), boot=boot) for boot, time_s in ((1, 1.0), (2, 2.0))]
    published = judge(together(boards))
    assert [(each.boot, round(each.time_s)) for each in of_kind("strike", published)] == [(2, 2)]
    assert "two boards" in health(published)[0][2]


@pytest.mark.parametrize(
    ("counter", "cause"),
    [
        (lambda number: 0, "does not advance"),
        (lambda number: number, "not packets"),
        (lambda number: 10 * number, "missing"),
    ],
    ids=["stuck", "counts packets", "counts milliseconds"],
)
def test_a_counter_that_counts_the_wrong_thing_is_reported(counter, cause):
    frames = pulses([], seconds=0.01)
    sent = [
        packets(frames, batch=4, counter=counter(number), start_s=number / 100)[0] for number in range(800)
    ]
    [(_, state, given)] = health(judge(sent))
    assert state == "degraded"
    assert cause in given


def test_a_rig_whose_packets_go_bad_is_not_said_to_have_just_stopped():
    sent = packets(pulses([], seconds=6), batch=4)
    [(_, state, cause)] = health(judge(sent[:100] + [(time_s, data[:-1]) for time_s, data in sent[100:]]))
    assert state == "silent"
    assert "wrong CRC" in cause


def test_seq_rises_by_one_and_heartbeats_repeat_it_with_the_counters():
    sent = packets(pulses([0.5, 1.5], seconds=3))
    published = judge([*sent[:100], (0.25, b"junk"), sent[99], *sent[103:]])
    last = 0
    for event in published:
        assert event.seq == last + (event.kind != "heartbeat")
        last = event.seq
    heartbeat = of_kind("heartbeat", published)[-1]
    assert (heartbeat.rigs, heartbeat.rejected, heartbeat.lost, heartbeat.late) == (
        {"dummy-1": "ok"},
        1,
        3,
        1,
    )


def test_a_rig_that_falls_silent_and_returns_is_reported():
    sent = packets(pulses([], seconds=9))
    assert [state for _, state, _ in health(judge(sent[:400] + sent[2400:]))] == ["silent", "ok"]


def test_a_source_of_junk_says_why_it_is_silent():
    [(rig, state, cause)] = health(judge([(0.0, b"12,13,1024\n" * 3), *JUNK_LATER]))
    assert (rig, state) == ("dummy", "silent")
    assert "not a target packet" in cause


def test_occurred_at_is_the_blow_and_not_its_delivery():
    late = replace(SESSION, seconds=30, link=Link(clump_ms=200, drift_ppm=10_000))
    for strike in strikes(late.datagrams())[-10:]:
        assert strike.occurred_at.timestamp() == pytest.approx(strike.time_s * 1.01, abs=0.01)
