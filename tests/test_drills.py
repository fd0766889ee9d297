"""Cued drills through the core, against an athlete whose true times are known."""

import pytest

from rigside.coaching.commands import DrillPlan, NewSetup, Shown, Start, Steer
from rigside.coaching.drills import _score
from rigside.events import ModelCredit, Strike
from rigside.judges.setup import Setup
from rigside_sim.link import Link
from sparring import Gym

HEAD, CHEST, ABDOMEN = 1, 4, 9


def drilling(zones, *link, cues=20, on_page=False, **how):
    gym = Gym(*link, **how)
    waits = {"shortest_wait_s": 0.6, "longest_wait_s": 1, "limit_s": 1}
    gym.obey(Start, DrillPlan(combinations=[zones], cues=cues, countdown_s=0, on_page=on_page, **waits), 7)
    return gym


def next_cue(gym):
    gym.until(lambda: gym.activity.prompt)
    return gym.activity.prompt


def answer(gym, *blows, outage=None):
    """Each blow is a zone and its time, and the outage two times, all from the cue."""
    due_s, given = next_cue(gym).due_s, len(gym.of_kind("answer"))
    for zone, after_s in blows:
        gym.dummy.hit(zone, due_s + after_s)
    if outage:
        gym.dummy.outage = due_s + outage[0], due_s + outage[1]
    gym.until(lambda: len(gym.of_kind("answer")) > given)
    return gym.of_kind("answer")[-1]


@pytest.mark.parametrize(
    ("link", "frames"),
    [
        (Link(), 40),
        (Link(clump_ms=200, drift_ppm=20_000), 4),
        (Link(clump_ms=200, drift_ppm=-500, loss=0.02), 1),
        (Link(clump_ms=200, drift_ppm=500), 20),  # each packet just misses its batch
    ],
)
def test_reaction_is_right_to_30_ms_however_packets_are_delivered(link, frames):
    gym, true_s = (
        drilling([HEAD], link, cues=6, frames_per_packet=frames),
        [0.21, 0.48, 0.33, 0.75, 0.27, 0.39],
    )
    assert [answer(gym, (HEAD, each)).reaction_s for each in true_s] == pytest.approx(true_s, abs=0.03)
    [drill] = gym.of_kind("drill")
    assert (drill.accuracy, drill.scores, drill.flags) == (1, {"right": 6}, [])
    assert (drill.best_reaction_s, drill.median_reaction_s) == pytest.approx((0.21, 0.36), abs=0.03)
    assert [cue.zone_names for cue in gym.of_kind("cue")] == [["head"]] * 6
    assert not gym.activity


def test_a_combination_is_scored_for_zone_order_and_false_starts():
    gym = drilling([HEAD, ABDOMEN], Link(clump_ms=200), cues=8)
    cases = [
        ("right", [(HEAD, 0.3), (ABDOMEN, 0.6), (CHEST, 0.9)]),  # the last is follow-through
        ("right", [(HEAD, 0.3), (ABDOMEN, 1.6)]),
        ("wrong_order", [(ABDOMEN, 0.3), (HEAD, 0.6)]),
        ("wrong_zone", [(HEAD, 0.3), (CHEST, 0.6)]),
        ("incomplete", [(HEAD, 0.3)]),
        ("missed", []),
        # This one is only heard of after the cue has gone out.
        ("false_start", [(HEAD, -0.05), (HEAD, 0.3), (ABDOMEN, 0.6)]),
        ("false_start", [(HEAD, 0.05), (ABDOMEN, 0.4)]),
    ]
    answers = [answer(gym, *blows) for _, blows in cases]
    assert [each.score for each in answers] == [score for score, _ in cases]
    assert [each.reaction_s is None for each in answers] == [False] * 5 + [True] * 3
    assert answers[2].struck == [ABDOMEN, HEAD]
    assert gym.of_kind("drill")[0].accuracy == 0.25


def test_an_outage_is_marked_made_up_for_and_never_counted():
    gym = drilling([HEAD], cues=2)
    assert answer(gym, (HEAD, 0.3), outage=(0.2, 0.5)).score == "outage"
    assert answer(gym, (HEAD, 0.3), outage=(-0.3, 8)).score == "outage"
    gym.wait(3)
    assert len(gym.of_kind("cue")) == 2, "no cue is given while the rig is silent"
    # An earlier blow may have been lost, so this one's time says nothing.
    after_a_gap = answer(gym, (HEAD, 0.7), outage=(0.1, 0.4))
    assert (after_a_gap.score, after_a_gap.reaction_s) == ("right", None)
    assert answer(gym, (HEAD, 0.3)).score == "right"
    [drill] = gym.of_kind("drill")
    assert (drill.accuracy, drill.scores, drill.flags) == (1, {"right": 2, "outage": 2}, ["outage"])
    assert drill.median_reaction_s == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("lost_s", [0.08, 0.3])
def test_a_board_whose_clock_stands_still_gives_no_false_start_and_no_wrong_time(lost_s):
    gym = drilling([HEAD])
    from_s = next_cue(gym).due_s - 0.4
    gym.late_s = lambda sent_s: lost_s * (sent_s > from_s)
    answers = [answer(gym, (HEAD, 0.35 - lost_s)) for _ in range(4)]
    assert {each.score for each in answers} <= {"right", "outage"}
    assert all(each.reaction_s in (None, pytest.approx(0.35, abs=0.03)) for each in answers)
    assert answers[-1].reaction_s


def test_a_reboot_is_an_outage():
    gym = drilling([HEAD])
    gym.wait(next_cue(gym).due_s + 0.1 - gym.now_s)
    gym.dummy.boot += 1
    assert answer(gym).score == "outage"
    assert answer(gym, (HEAD, 0.3)).reaction_s == pytest.approx(0.3, abs=0.03)


def test_a_cue_for_the_page_counts_from_when_it_was_shown_and_not_at_all_if_it_was_not():
    gym = drilling([HEAD], on_page=True)
    assert answer(gym).score == answer(gym, (CHEST, -0.2)).score == "outage"
    cue = next_cue(gym)
    for number, late_s in (cue.number - 1, 0), (cue.number, 5), (cue.number, 0.2), (cue.number, 0):
        gym.obey(Shown, 1, number, cue.due_s + late_s)
    assert answer(gym, (HEAD, 0.5)).reaction_s == pytest.approx(0.3, abs=0.03)
    cue = next_cue(gym)
    gym.obey(Shown, 1, cue.number, cue.due_s, False)
    untimed = answer(gym, (HEAD, 0.5))
    assert (untimed.score, untimed.reaction_s) == ("right", None)


def test_a_pause_drops_the_cue_and_another_athlete_ends_the_drill():
    gym = drilling([HEAD])
    gym.obey(NewSetup, Setup("first"))
    next_cue(gym)
    gym.obey(Steer, "pause")
    gym.wait(3)
    assert not gym.of_kind("cue")
    gym.obey(Steer, "resume")
    answer(gym, (HEAD, 0.3))
    gym.obey(NewSetup, Setup("second"))
    [drill] = gym.of_kind("drill")
    assert (drill.athlete, drill.flags, drill.scores) == ("first", ["stopped"], {"right": 1})


def test_a_drill_on_a_dead_rig_ends_by_itself():
    gym = drilling([HEAD])
    for second in range(2, 310):
        gym.core.tick(second)
    [drill] = gym.of_kind("drill")
    assert (drill.accuracy, drill.flags) == (None, ["stopped", "outage"])


@pytest.mark.parametrize(
    ("flags", "chance", "score"),
    [
        ([], 0.3, "wrong_zone"),
        (["unsure"], 0.3, "unsure"),
        (["unsure"], 0.01, "wrong_zone"),
        (["sensor_fault"], 0, "unsure"),
    ],
)
def test_a_zone_that_the_model_doubts_is_not_held_against_the_athlete(flags, chance, score):
    times = {"time_s": 0, "decided_s": 0, "occurred_at": None, "boot": 1}
    zone = {"zone": 2, "zone_name": None, "confidence": 0.5, "probabilities": [chance, 0.5]}
    strike = Strike(rig="", flags=flags, model=ModelCredit(), peak_g=1, delta_v_m_s=1, **times, **zone)
    assert _score([1], [strike]) == score
