"""What a rig's setup does to its judgments, live and in a recording."""

from functools import cache

import numpy as np
import pytest
from msgspec.structs import replace

from filming import frames_of
from helpers import of_kind, packets, pulses, replayed, rigside
from rigside.coaching.commands import NewLabel, NewSetup, RoundsPlan, Start
from rigside.config import DEFAULT_CAMERA, DEFAULT_NATNET, Camera, Config, Mocap
from rigside.errors import InputError
from rigside.events import Label
from rigside.files.batch import Arrival, Header, with_ticks
from rigside.files.recording import write_recording
from rigside.judges.posture.spotlight import Spotlight
from rigside.judges.setup import Setup
from rigside.loadout import Loadout
from rigside.overrides import Overrides
from rigside.training.vault.attempts import Attempts
from rigside_sim.mocap.scene import Scene
from rigside_sim.mocap.tracking import conversation
from rigside_sim.mocap.vault import Vaulting
from rigside_sim.mocap.walk import Walk

VAULTING = Vaulting(3, seed=5, rate_hz=100, drills=0, bar_markers=False)
RUNWAY = Mocap("runway", DEFAULT_NATNET, "vault", bar=tuple(map(tuple, VAULTING.table["bar"])))


def recorded(path, table, datagrams, commands, setups=None):
    """`commands` are by their times."""
    config = Config(**{"target": (), type(table).__name__.lower(): (table,)})
    header = Header.of("run", Loadout.load(config, taught=False))
    for rig, setup in (setups or {}).items():
        header = header.after(NewSetup(rig, setup))
    batches = list(with_ticks(Arrival(table.source, *each) for each in datagrams))
    for at_s, command in commands.items():
        next(batch for batch in batches if batch.tick_s >= at_s).change = command
    write_recording(path, header, batches)
    return path


@cache
def vaulting():
    return list(conversation(VAULTING.scene()))


def vaults(tmp_path, commands, *options):
    return of_kind("vault", replayed(recorded(tmp_path / "a.mcap", RUNWAY, vaulting(), commands), *options))


def test_the_bar_is_where_the_coach_has_set_it(tmp_path):
    plain = vaults(tmp_path, {})
    height_m = plain[0].bar_height_m + 0.3
    moved = {
        plain[0].time_s + 4: NewSetup(
            "runway", Setup(bar_height_m=height_m, standards_m=0.6, measured_standards_m=0.4)
        )
    }
    first, second, _ = vaults(tmp_path, moved)
    assert first == plain[0]
    assert second.bar_height_m == pytest.approx(height_m, abs=1e-3)
    for margin, by_m in ("apex_over_bar_m", -0.3), ("apex_past_bar_m", -0.2):
        assert second.margins[margin] - plain[1].margins[margin] == pytest.approx(by_m, abs=2e-3)
    top = max(filter(None, second.path_m), key=lambda place: place[1])
    assert top == pytest.approx((second.margins["apex_past_bar_m"], second.peak_height_m), abs=0.08)
    as_given = vaults(tmp_path, moved, "--set", f"bar={VAULTING.table['bar']}")
    assert as_given[1].clearance_m == plain[1].clearance_m
    assert vaults(tmp_path, moved, "--set", "name=pit")[1].clearance_m == second.clearance_m


def test_an_attempt_keeps_the_bar_that_it_began_with(tmp_path):
    first, _, _ = vaults(tmp_path, {})
    raised = {first.decided_s - 0.3: NewSetup("runway", Setup("next", bar_height_m=6))}
    assert [(each.athlete, each.bar_height_m) for each in vaults(tmp_path, raised)[:2]] == [
        (None, first.bar_height_m),
        ("next", 6),
    ]


def test_advice_and_training_follow_the_athlete_and_the_coachs_label(tmp_path):
    low = Setup("first", bar_height_m=2.5)
    first, second, _ = vaults(tmp_path, {0: NewSetup("runway", low)})
    assert (first.verdict, first.athlete) == ("cleared", "first")

    def advice_on_second(command):
        commands = {0: NewSetup("runway", low), first.decided_s + 0.2: command}
        commands[first.decided_s + 0.4] = NewSetup(
            "runway", replace(getattr(command, "setup", low), bar_height_m=6)
        )
        return vaults(tmp_path, commands)[1].advice[0]

    label = Label(
        rig="runway", athlete="first", vault_run="run", vault_seq=1, time_s=first.time_s, cleared=True
    )
    assert "than in cleared attempts" in advice_on_second(NewLabel("runway", label))
    assert "no cleared attempt is known" in advice_on_second(NewSetup("runway", replace(low, athlete="next")))
    assert "no cleared attempt is known" in advice_on_second(
        NewLabel("runway", replace(label, cleared=False))
    )
    [attempt] = Attempts.from_files([tmp_path / "a.mcap"], None, Overrides(kind="vault")).judged
    assert (attempt.vault.time_s, attempt.cleared, attempt.athlete) == (first.time_s, False, "first")
    assert "missed" in rigside("replay", tmp_path / "a.mcap").stdout
    assert second.athlete == "first"
    advice_on_second(NewLabel("runway", replace(label, vault_run="another")))
    with pytest.raises(InputError, match="no labels"):
        Attempts.from_files([tmp_path / "a.mcap"], None, Overrides(kind="vault"))


def passes(tmp_path, scene, table, *options, commands=None, **setup):
    path = recorded(tmp_path / "a.mcap", table, conversation(scene), commands or {}, {"lab": Setup(**setup)})
    return of_kind("gait", replayed(path, *options))


def test_gait_takes_the_age_of_the_athlete_and_never_of_the_one_before(tmp_path):
    scene, table = (
        Walk(8, treadmill=True, rate_hz=100).scene(),
        Mocap("lab", DEFAULT_NATNET, "gait", age_years=40),
    )
    assert [each.verdict for each in passes(tmp_path, scene, table, athlete="child", age_years=9)] == [
        "typical"
    ]
    assert "no_age" in passes(tmp_path, scene, table, athlete="ageless")[0].flags
    assert (
        "age_outside_norms"
        in passes(tmp_path, scene, table, "--set", "age_years=50", athlete="child", age_years=9)[0].flags
    )
    first, second = passes(
        tmp_path, scene, table, commands={5: NewSetup("lab", Setup())}, athlete="child", age_years=9
    )
    assert (first.athlete, first.verdict) == ("child", "typical")
    assert (second.athlete, second.verdict) == (None, None)


def test_of_two_marker_sets_none_is_the_athlete_until_the_coach_says_which(tmp_path):
    one, other = (Walk(5, treadmill=True, rate_hz=100, subject=name).scene() for name in "AB")
    both = Scene(
        100, one.names + other.names, np.concatenate([one.positions, other.positions + 2], axis=1), one.up
    )
    table = Mocap("lab", DEFAULT_NATNET, "gait")
    for subject, athletes in (None, {"A": None, "B": None}), ("B", {"A": None, "B": "child"}):
        judged = passes(tmp_path, both, table, athlete="child", age_years=9, subject=subject)
        assert {each.subject: each.athlete for each in judged} == athletes
        assert all(("no_age" in each.flags) == (each.athlete is None) for each in judged)


def test_a_cameras_round_counts_the_athletes_repetitions(tmp_path):
    start = {0.2: Start("mat", RoundsPlan(rounds=1, work_s=14, countdown_s=0), 0)}
    frames = frames_of("stand:1,squat*3,stand:20", 16)
    published = replayed(
        recorded(tmp_path / "a.mcap", Camera("mat", DEFAULT_CAMERA), frames, start, {"mat": Setup("one")})
    )
    [report] = of_kind("round", published)
    assert (report.athlete, report.repetitions, report.strikes, report.outage_s) == (
        "one",
        {"squat": 3},
        None,
        0,
    )
    assert {each.athlete for each in of_kind("repetition", published) + of_kind("posture", published)} == {
        "one"
    }


def test_what_a_camera_saw_before_the_athlete_was_named_does_not_count_against_them(tmp_path):
    commands = {
        0.2: Start("mat", RoundsPlan(rounds=1, work_s=14, countdown_s=0), 0),
        6: NewSetup("mat", Setup("one")),
    }
    path = recorded(
        tmp_path / "a.mcap", Camera("mat", DEFAULT_CAMERA), frames_of("stand:1,squat*9", 16), commands
    )
    assert of_kind("round", replayed(path))[0].outage_s == pytest.approx(5.8, abs=0.1)


def test_a_target_keeps_its_athlete_under_another_name(tmp_path):
    path = recorded(
        tmp_path / "a.mcap",
        Config().target[0],
        packets(pulses([1], seconds=2)),
        {},
        {"dummy-1": Setup("one")},
    )
    for setting, rig in ("id=1", "dummy"), ("name=bob", "bob-1"):
        [strike] = of_kind("strike", replayed(path, "--set", setting))
        assert (strike.rig, strike.athlete) == (rig, "one")


def test_a_bystander_is_never_taken_for_the_athlete():
    spotlight, found = Spotlight("one"), []
    views = [([1, 2], {1, 2}), ([1], {1}), ([1, 3], {1, 3}), ([3], {1, 3}), ([3], {3}), ([3, 4], {3, 4})]
    for seen, present in views:
        spotlight.follow(seen, present)
        found.append((spotlight.person, spotlight.is_in_doubt))
    assert found == [(None, True), (1, False), (1, False), (1, False), (None, True), (4, False)]
    assert [spotlight.athlete_for(person) for person in (3, 4)] == [None, "one"]
