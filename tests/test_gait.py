from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import of_kind, real
from rigside import events
from rigside.config import DEFAULT_NATNET, Mocap
from rigside.errors import InputError
from rigside.judges.gait.judge import GaitJudge
from rigside.judges.gait.model import GaitModel
from rigside.judges.mocap.judge import Post
from rigside.judges.mocap.motion import Motion
from rigside.roles import Role
from rigside.training.gait.strikes import FootStrike, match, summary
from rigside.training.gait.trials import read_trial, read_trials
from rigside.training.judged import of_scene
from rigside_sim.mocap.cameras import Cameras
from rigside_sim.mocap.walk import Walk

EXACT = Cameras(0, 0, 0)


def judged(scene, **keys):
    return of_scene(scene, "gait", **keys)


def mean(passes, field):
    return np.average([getattr(each, field) for each in passes], weights=[each.strides for each in passes])


def without(scene, *markers):
    kept = [index for index, name in enumerate(scene.names) if not name.endswith(markers)]
    names = tuple(scene.names[index] for index in kept)
    return replace(scene, names=names, positions=scene.positions[:, kept])


def true_errors(walk, published):
    """In time and in length, for each true stride that was published."""
    return np.array(
        [
            (stride.time_s - true.time_s, stride.length_m / true.length_m - 1)
            for true in walk.strides()
            for stride in of_kind("stride", published)
            if stride.side == true.side and abs(stride.time_s - true.time_s) < 0.1
        ]
    )


def fed(times_s, points, batch):
    published = []
    judge = GaitJudge(
        Post(
            Mocap("lab", DEFAULT_NATNET, age_years=9), None, GaitModel.shipped(), True, None, published.append
        )
    )
    for at in range(0, len(times_s), batch):
        frames = slice(at, at + batch)
        judge.feed(Motion(times_s[frames], points[frames], np.zeros(len(times_s), bool)[frames]))
    judge.settle()
    return published


def by_role(scene):
    points = np.full((len(scene.positions), len(Role), 3), np.nan)
    names = [f"Walker:{side}{part}" for part in ("ASI", "KNE", "ANK", "HEE", "TOE") for side in "LR"]
    points[:, : len(names)] = scene.positions[:, [scene.names.index(name) for name in names]]
    return np.arange(len(points)) / scene.rate_hz, points


@pytest.mark.parametrize("cameras", [EXACT, Cameras(1, 0.02, 0.001, 130, (3, -2, 1), "y")])
def test_real_trials_of_ten_labs(cameras):
    matchings, astray = [], set()
    for trial in read_trials(real("walking")):
        published = trial.filmed(cameras).judged()
        matchings.append(match(trial.labels(), published))
        passes, expected = of_kind("gait", published), trial.expected
        assert len(passes) == 1 + (trial.name == "fukuchi2")
        assert all(bool(each.belt_speed_m_s) == expected["treadmill"] for each in passes)
        assert passes[0].leg_length_m == pytest.approx(expected["leg_length_m_asis_knee_ankle"], rel=0.03)
        for field in "stride_length_m", "cadence_steps_min":
            assert mean(passes, field) == pytest.approx(expected[field], rel=0.045)
            if mean(passes, field) != pytest.approx(expected[field], rel=0.02):
                astray.add(trial.name)
    scores = summary(matchings)
    assert scores["accuracy"] >= 0.98
    assert scores["unlabelled"] <= 3  # real steps after a lab's last label
    assert scores["mean_error_ms"] < (13.5 if cameras is EXACT else 15)
    # Each of these has two strides, and a label that is set while the foot still moves at over 1 m/s.
    assert cameras is not EXACT or astray == {"rbwh", "sydney2"}


@pytest.mark.parametrize(("margin_s", "strides"), [(0.06, 1), (-0.06, 0)])
@pytest.mark.parametrize("end", [0, 1])
def test_a_strike_near_either_end_is_found_and_one_beyond_it_is_not_invented(end, margin_s, strides):
    scene = read_trial(real("walking/cp01")).scene
    whole = of_kind("stride", judged(scene))[1]
    first_s = whole.time_s - (margin_s if end == 0 else 0.2)
    last_s = whole.time_s + whole.duration_s + (margin_s if end == 1 else 0.2)
    published = judged(replace(scene, positions=scene.positions[round(first_s * 100) : round(last_s * 100)]))
    expected = [pytest.approx(whole.duration_s, abs=0.01)] * strides
    assert [each.duration_s for each in of_kind("stride", published)] == expected
    assert [(each.strides, "few_strides" in each.flags) for each in of_kind("gait", published)] == [
        (1, True)
    ] * strides


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"age_years": 3, "rate_hz": 50},
        {"landing_deg": -20, "asymmetry": 0.2},
        {"stride": 0.25, "age_years": 70, "landing_deg": 0},
        {"treadmill": True, "cameras": Cameras(heading_deg=200, up="y")},
        {"treadmill": True, "stride": 0.5, "cadence": 0.6},
        {"rate_hz": 500, "cameras": Cameras(2, 0.05, 0.002, 77)},
    ],
)
def test_simulated_strides_are_found_and_measured(how):
    walk = Walk(25, **how)
    published = judged(walk.scene())
    errors = true_errors(walk, published)
    assert len(walk.strides()) - 1 <= len(errors) <= len(of_kind("stride", published)) <= len(errors) + 1
    assert (np.abs(errors).mean(axis=0) < (0.012, 0.01)).all()
    for each in of_kind("gait", published):
        assert (each.belt_speed_m_s or 0) == pytest.approx(walk.belt_m_s, rel=0.01)
        assert each.leg_length_m == pytest.approx(walk.leg_m, rel=0.01)


def test_a_pass_ends_out_of_view_and_at_a_stop_and_strides_come_promptly():
    published = judged(Walk(26).scene())
    passes, strides = of_kind("gait", published), of_kind("stride", published)
    assert len(passes) == 3
    assert passes[0].decided_s < 6
    assert sum(each.strides for each in passes) == len(strides)
    assert max(each.decided_s - each.time_s - each.duration_s for each in strides) < 0.45


def test_a_turn_ends_a_pass():
    walk = Walk(8, view_m=100, cameras=EXACT)
    positions = (scene := walk.scene()).positions.copy()
    # Bend the walkway by a right angle, 4 m along it.
    along, aside = positions[..., 0], positions[..., 1]
    angle = (along - 4).clip(0, np.pi / 4) * 2
    level = (
        np.minimum(along, 4)
        + 0.5j
        + np.exp(1j * angle) * (1j * (aside - 0.5) + (along - 4 - np.pi / 4).clip(0))
    )
    positions[..., 0], positions[..., 1] = level.real, level.imag
    passes = of_kind("gait", judged(replace(scene, positions=positions)))
    assert len(passes) == 2
    assert [each.stride_length_m for each in passes] == pytest.approx([2 * walk.step_m] * 2, rel=0.04)


def test_a_long_walk_reports_regularly():
    passes = of_kind("gait", judged(Walk(50, treadmill=True, rate_hz=60).scene()))
    assert ["ongoing" in each.flags for each in passes] == [True, True, True, False]
    assert np.diff([each.decided_s for each in passes[:3]]) == pytest.approx(11, abs=1)


@pytest.mark.parametrize(
    ("lacking", "flags"),
    [
        (("TOE",), set()),
        (("TOE", "HEE"), {"no_heel"}),
        (("KNE", "PSI"), set()),
        (("ASI", "PSI"), {"no_leg_length"}),
    ],
)
def test_fewer_markers_serve(lacking, flags):
    walk = Walk(10, treadmill=True)
    [whole], [found] = (
        of_kind("gait", judged(scene, age_years=9))
        for scene in (walk.scene(), without(walk.scene(), *lacking))
    )
    assert set(found.flags) - {"gap"} == flags
    assert found.stride_length_m == pytest.approx(whole.stride_length_m, rel=0.01)
    assert found.leg_length_m == (None if "ASI" in lacking else pytest.approx(walk.leg_m, rel=0.05))


@pytest.mark.parametrize("seconds", [0.1, 0.4, 1.0, 3.0])
def test_a_blackout_joins_no_two_strides(seconds):
    walk = Walk(10, treadmill=True)
    scene = walk.scene()
    from_s = walk.labels()[8]["time_s"] - 0.06
    scene.positions[round(from_s * 120) : round((from_s + seconds) * 120)] = np.nan
    strides = of_kind("stride", judged(scene))
    assert len(strides) > 6
    assert [each.duration_s for each in strides] == pytest.approx([2 * walk.step_s] * len(strides), rel=0.1)
    assert (
        (len(strides) == len(walk.strides()))
        == any("gap" in each.flags for each in strides)
        == (seconds < 0.2)
    )


def bounding(clock, period_s, share_aloft, length_m, phase=0.0):
    """A foot's [frame, axis] travel, as it leaves the ground once a period."""
    cycles, within = np.divmod(clock / period_s + phase, 1)
    aloft = (within / share_aloft).clip(max=1)
    forward = (cycles - phase + (1 - np.cos(np.pi * aloft)) / 2) * length_m
    return np.column_stack([forward, 0 * clock, 0.15 * np.sin(np.pi * aloft)])[:, None]


@pytest.mark.parametrize(
    ("period_s", "share_aloft", "length_m", "phase"),
    [(1, 0.4, 0, 0.5), (1, 0.4, 0.8, 0), (0.75, 0.62, 1.9, 0.5), (0.5, 0.78, 4.2, 0.5), (1, 0.4, -1, 0.5)],
    ids=["marching", "jumps", "jog", "sprint", "backwards"],
)
def test_what_is_no_walk_gives_nothing(period_s, share_aloft, length_m, phase):
    clock, points = by_role(Walk(8, cameras=EXACT).scene())
    points[:] = points[0] + np.random.default_rng(0).normal(0, 0.001, points.shape)
    assert fed(clock, points, 6) == []
    walking = points.copy()
    for side in 0, 1:
        points[:, side::2] += bounding(clock, period_s, share_aloft, length_m, side * phase)
        walking[:, side::2] += bounding(clock, 1, 0.4, 1.2, side / 2)
    assert fed(clock, points, 6) == []
    assert len(of_kind("stride", fed(clock, walking, 6))) > 10


@pytest.mark.parametrize("steps_a_turn", [6, 10, 16])
def test_turning_on_the_spot_gives_nothing(steps_a_turn):
    clock, points = by_role(Walk(12, age_years=30, cameras=EXACT).scene())
    level = points[0, :, 0] - 0.08 + 1j * points[0, :, 1]
    points[:] = points[0]
    for side in 0, 1:
        angle, _, rise = bounding(clock, 1, 0.35, 4 * np.pi / steps_a_turn, side / 2).T[:, 0, :, None]
        turned = level[side::2] * np.exp(1j * angle)
        points[:, side::2] = np.stack([turned.real, turned.imag, points[:, side::2, 2] + rise / 4], axis=2)
    assert fed(clock, points, 6) == []


def test_batching_changes_nothing():
    times_s, points = by_role(Walk(16).scene())
    times_s[900:] += 7
    assert fed(times_s, points, 1) == fed(times_s, points, 7) == fed(times_s, points, 5000) != []


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.sampled_from([0, 0.003, 0.03, 1, 1e6]), st.floats(0, 1), st.floats(0.05, 30))
def test_no_motion_makes_it_raise_or_publish_what_is_no_number(seed, noise_m, hidden, slowness):
    rng = np.random.default_rng(seed)
    times_s, points = by_role(Walk(4, treadmill=True, rate_hz=60).scene())
    points += rng.normal(0, noise_m, points.shape).cumsum(axis=0) / 5
    points[rng.random(points.shape[:2]) < hidden] = np.nan
    kept = rng.random(len(times_s)) < 0.9
    for event in fed(times_s[kept] * slowness, points[kept], 5):
        assert events.decode(events.encode(event)) == event


@pytest.mark.parametrize(
    ("how", "keys", "verdict", "flag"),
    [
        ({"age_years": 4}, {"age_years": 4}, "typical", None),
        ({"age_years": 12}, {"age_years": 12}, "typical", None),
        ({"stride": 0.6}, {"age_years": 9}, "atypical", None),
        ({"cadence": 0.65}, {"age_years": 9}, "atypical", None),
        ({}, {}, None, "no_age"),
        ({}, {"age_years": 30}, None, "age_outside_norms"),
        ({}, {"age_years": 2.5}, None, "age_outside_norms"),
        ({}, {"age_years": 9, "leg_length_m": 1.3}, None, "leg_outside_norms"),
    ],
)
def test_verdicts(how, keys, verdict, flag):
    [found] = of_kind("gait", judged(Walk(8, treadmill=True, **how).scene(), **keys))
    assert (found.verdict, set(found.flags) - {"gap"}) == (verdict, {flag} - {None})
    assert found.stride_length_m
    assert "PhysioNet" in found.model.trained_on
    assert (found.z_scores is None) == (found.normalised is None) == (verdict is None)
    if verdict:
        assert (min(found.z_scores.values()) < -3) == (verdict == "atypical")


def test_a_label_is_matched_once_and_only_on_its_side():
    credit = events.ModelCredit()
    strides = [
        events.Stride(time_s=time_s, flags=[], model=credit, side="left", length_m=1.0, duration_s=1.0)
        for time_s in (1.0, 2.0)
    ]
    labels = [FootStrike(1.0, "right"), FootStrike(1.98, "left"), FootStrike(2.02, "left")]
    assert match(labels, strides) == ({labels[1]: pytest.approx(0.02)}, 2, 2)


@pytest.mark.parametrize(("name", "pace"), [("gaitalytics2", 1.02), ("child01", 1), ("fmc", 1), ("rch", 1)])
def test_markers_that_stop_dead_in_mid_swing_make_no_stride(name, pace):
    scene = read_trial(real(f"walking/{name}")).scene
    held = np.concatenate([scene.positions, scene.positions[-1:].repeat(100, axis=0)])
    [whole], [ours] = (
        of_kind("gait", judged(each))
        for each in (scene, replace(scene, rate_hz=scene.rate_hz * pace, positions=held))
    )
    assert (ours.strides, ours.stride_length_m) == (whole.strides, pytest.approx(whole.stride_length_m, 0.01))


def test_heels_that_swap_labels_give_no_wrong_length():
    walk = Walk(12, treadmill=True, cameras=EXACT)
    scene, strike = walk.scene(), round(walk.strides()[6].time_s * walk.rate_hz)
    heels = [scene.names.index(f"Walker:{side}HEE") for side in "LR"]
    scene.positions[strike - 9 : strike + 9, heels] = scene.positions[strike - 9 : strike + 9, heels[::-1]]
    errors = true_errors(walk, judged(scene))
    assert len(errors) >= len(walk.strides()) - 3
    assert np.abs(errors[:, 1]).max() < 0.05


def test_knees_show_which_way_is_up_and_feet_alone_do_not():
    scene = replace(Walk(5, cameras=Cameras(up="y")).scene(), up=None)
    legs = without(scene, "ASI", "PSI", "SACR")
    assert len(judged(legs)) == len(judged(scene)) > 0
    with pytest.raises(InputError, match="set `up`"):
        judged(without(legs, "KNE"))
