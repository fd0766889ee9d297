"""Timed rounds through the core, and the figures of their reports."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from rigside.coaching.commands import DrillPlan, NewSetup, RoundsPlan, Start, Steer
from rigside.coaching.scoring import Tally, compare, last_time
from rigside.events import ModelCredit, Round, Strength, Strike
from rigside.judges.setup import Setup
from rigside_sim.link import Link
from sparring import Gym


def boxing(*link, hits_s=(), **plan):
    """The times are from the first bell."""
    gym = Gym(*link)
    gym.obey(Start, RoundsPlan(countdown_s=1, **plan), 0)
    gym.began_s = gym.now_s + 1
    for at_s in hits_s:
        gym.dummy.hit(4, gym.began_s + at_s)
    return gym


def bells(gym):
    return [
        (each.phase, each.round, round(each.at.timestamp() - gym.began_s, 1)) for each in gym.of_kind("bell")
    ]


def test_a_blow_belongs_to_the_round_in_which_it_landed_however_late_it_is_heard_of():
    gym = boxing(Link(clump_ms=200), hits_s=[-0.06, 1, 1.95, 2.5, 3.06, 5.06], rounds=2, work_s=2, rest_s=1)
    gym.until(lambda: not gym.activity)
    assert bells(gym) == [
        ("countdown", 1, -1),
        ("work", 1, 0),
        ("rest", 2, 2),
        ("work", 2, 3),
        ("over", 2, 5),
    ]
    assert [(each.strikes, each.rate_per_min, each.outage_s) for each in gym.of_kind("round")] == [
        (2, 60, 0),
        (1, 30, 0),
    ]


def test_the_clock_stands_still_in_a_pause_and_rounds_may_follow_without_a_rest():
    gym = boxing(hits_s=[0.5, 2, 3.5, 4.5], rounds=2, work_s=2, rest_s=0)
    for step in "pause", "resume":
        gym.wait(2)
        gym.obey(Steer, step)
        gym.obey(Steer, step)
    gym.until(lambda: not gym.activity)
    assert bells(gym)[2:] == [("paused", 1, 1), ("work", 1, 3), ("work", 2, 4), ("over", 2, 6)]
    assert [(each.strikes, each.duration_s) for each in gym.of_kind("round")] == [(2, 2), (1, 2)]


@pytest.mark.parametrize("outage", [(2.1, 3.1), (4.1, 60)])
def test_an_outage_is_marked_and_lowers_no_figure(outage):
    gym = boxing(hits_s=[0.3 + 0.5 * each for each in range(12)], rounds=1, work_s=6)
    gym.dummy.outage = tuple(gym.began_s + each for each in outage)
    gym.until(lambda: not gym.activity)
    [report] = gym.of_kind("round")
    assert "outage" in report.flags
    assert report.outages_s == [pytest.approx((outage[0], min(outage[1], 6)), abs=0.1)]
    assert report.rate_per_min == pytest.approx(120, abs=4)
    assert report.rate_fade in {None, 0}


@pytest.mark.parametrize(("from_s", "for_s"), [(-0.3, 0.8), (1, 5.5)])
def test_a_daemon_that_is_held_up_over_a_bell_loses_no_strike(from_s, for_s):
    gym = boxing(hits_s=[0.1 + 0.5 * each for each in range(12)], rounds=1, work_s=6)
    gym.wait(1 + from_s)
    gym.hold_up(for_s)
    gym.until(lambda: not gym.activity)
    assert [(each.strikes, each.rate_per_min) for each in gym.of_kind("round")] == [(12, 120)]


def test_a_link_that_is_a_little_slower_for_a_while_is_no_outage():
    gym = boxing(hits_s=[0.3 + 0.5 * each for each in range(24)], rounds=1, work_s=12)
    gym.late_s = lambda sent_s: 0.04 * (2 < sent_s - gym.began_s < 8 or sent_s - gym.began_s > 11)
    gym.until(lambda: not gym.activity)
    assert [(each.rate_per_min, each.outage_s) for each in gym.of_kind("round")] == [(120, 0)]


def test_a_backlog_that_drains_slowly_does_not_raise_the_rate():
    gym = boxing(hits_s=[0.3 + 0.5 * each for each in range(32)], rounds=1, work_s=16)
    stall_s = gym.began_s + 4
    gym.late_s = lambda sent_s: max(5 - (sent_s - stall_s) * 2 / 3, 0) * (sent_s > stall_s)
    gym.until(lambda: not gym.activity)
    [report] = gym.of_kind("round")
    assert (report.strikes, report.rate_per_min) == (32, pytest.approx(120, abs=8))


def test_a_stop_reports_what_there_is_and_athletes_may_change_in_the_rest():
    gym = boxing(Link(clump_ms=200), hits_s=[0.5, 3.5, 4], rounds=3, work_s=2, rest_s=1)
    gym.wait(2)
    gym.obey(NewSetup, Setup("named late"))
    gym.wait(1.05)
    gym.obey(NewSetup, Setup("next"))
    gym.wait(2.6)
    gym.obey(Steer, "stop")
    first, second = gym.of_kind("round")
    assert (first.athlete, first.strikes, "stopped" in first.flags) == ("named late", 1, False)
    assert (second.athlete, second.strikes, second.outage_s, second.flags[0]) == ("next", 2, 0, "stopped")
    assert [each.athlete for each in gym.of_kind("strike")] == [None, "next", "next"]
    assert (bells(gym)[-1][0], gym.activity) == ("over", None)


COMMANDS = [
    (Start, RoundsPlan(rounds=2, work_s=1, rest_s=0.3, countdown_s=0), 0),
    (Start, DrillPlan(combinations=[[4]], cues=2, longest_wait_s=1, limit_s=0.5, countdown_s=0), 0),
    *((Steer, step) for step in ("pause", "resume", "stop")),
    *((NewSetup, Setup(athlete)) for athlete in (None, "one", "other")),
]


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.sampled_from(COMMANDS), st.floats(0, 1.5), st.floats(0, 1)), min_size=4, max_size=10
    )
)
def test_whatever_the_coach_does_each_start_is_ended_once_and_no_strike_counts_twice(steps):
    gym, started = Gym(Link(clump_ms=200)), 0
    for (kind, *arguments), wait_s, outage_s in steps:
        started += kind is Start
        gym.obey(kind, *arguments, *[started] * (kind is Start))
        gym.dummy.hit(4, gym.now_s + 0.4)
        gym.dummy.outage = gym.now_s + 0.5, gym.now_s + outage_s
        gym.wait(wait_s)
    gym.core.finish()
    ended = [each.drill for each in gym.of_kind("drill")] + [
        each.bout for each in gym.of_kind("bell") if each.phase == "over"
    ]
    assert sorted(ended) == list(range(1, started + 1))
    reports = gym.of_kind("round")
    assert sum(each.strikes for each in reports) <= len(gym.of_kind("strike"))
    assert all(0 <= each.outage_s <= each.duration_s <= 1 for each in reports)


def strike(zone, delta_v_m_s, *flags, force_n=None):
    return Strike(
        rig="dummy",
        time_s=0,
        decided_s=0,
        occurred_at=None,
        boot=1,
        model=ModelCredit(),
        peak_g=1,
        zone=zone,
        zone_name=None,
        confidence=1,
        probabilities=None,
        flags=list(flags),
        delta_v_m_s=delta_v_m_s,
        force_n=force_n,
    )


def report(*thirds, bout=1, number=1, flags=()):
    """Of a minute, with these strikes in each third of it."""
    tally = Tally(60, [], [(20 * third + 1, each) for third, some in enumerate(thirds) for each in some])
    return Round(
        rig="dummy",
        bout=bout,
        round=number,
        rounds=3,
        began_at=datetime.now(UTC),
        duration_s=60,
        outage_s=0,
        outages_s=[],
        flags=list(flags),
        rate_per_min=tally.rate_per_min(),
        rate_fade=tally.rate_fade(),
        **tally.of_strikes(),
    )


def test_moving_to_a_stiffer_zone_is_no_fade_and_no_loss_on_last_time():
    head, body = [strike(1, 4)], [strike(9, 1)]
    assert report(head * 9 + body * 2, [], head * 2 + body * 9).fade == 0
    assert compare(report(head + body * 9), report(head * 9 + body)).strength_change == 0
    assert report(head * 9, [], body * 9).fade is None
    assert compare(report(head), report(body)).strength_change is None


def test_fade_and_change_are_shares_of_what_came_before():
    fresh, tired = [strike(1, 4), strike(9, 1)], [strike(1, 3), strike(9, 0.75)]
    faded = report(fresh * 4, fresh, tired * 2)
    assert (faded.fade, faded.rate_fade, faded.rate_per_min, faded.measure) == (0.25, 0.5, 14, "delta_v_m_s")
    comparison = compare(report(tired * 3), report(fresh * 2))
    assert (comparison.rate_change, comparison.strength_change) == (0.5, -0.25)
    assert comparison.zone_changes == [-0.25, -0.25]


def test_force_is_used_if_taught_and_compared_only_with_force():
    taught, untaught = report([strike(1, 2, force_n=900)] * 2 + [strike(1, 9)]), report([strike(1, 1)])
    assert (taught.measure, taught.strength) == ("force_n", Strength(900, 900, []))
    assert compare(taught, taught).measure == "force_n"
    assert (compare(taught, untaught).measure, compare(taught, untaught).strength_change) == (
        "delta_v_m_s",
        1,
    )


def test_clipped_strikes_give_lower_bounds_and_unsure_ones_no_zone_strength():
    once = report([strike(1, 1), strike(1, 2), strike(1, 5, "clipped"), strike(1, 9, "unsure")])
    mostly = report([strike(1, 1), strike(1, 4, "clipped"), strike(1, 5, "clipped")])
    assert (once.zones[0].strikes, once.zones[0].unsure) == (4, 1)
    assert once.zones[0].delta_v_m_s == Strength(5, 2, ["best"])
    assert mostly.strength == Strength(5, 4, ["best", "median"])
    assert compare(once, mostly).zone_changes == [None]


def test_last_time_is_the_same_round_of_the_bout_before():
    def fought(bout, number, *flags):
        return report([strike(1, 1)], bout=bout, number=number, flags=flags)

    before = [fought(1, 2), fought(2, 1), fought(2, 2), fought(2, 3), fought(3, 1, "stopped"), fought(4, 1)]
    assert last_time(fought(4, 2), before) is before[2]
    assert last_time(fought(4, 9), before) is before[3]
    assert last_time(fought(4, 2), before[-1:]) is before[-1]
    assert last_time(replace(fought(4, 1), run="later"), before) is before[-1]
    assert last_time(fought(4, 2), [report()]) is None
