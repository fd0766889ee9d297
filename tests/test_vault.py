from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import real
from rigside import events
from rigside.config import DEFAULT_NATNET, Mocap
from rigside.files.takes import read_take
from rigside.judges.mocap.judge import Post
from rigside.judges.mocap.motion import Motion
from rigside.judges.vault import takeoff
from rigside.judges.vault.judge import VaultJudge
from rigside.judges.vault.model import VaultModel
from rigside.judges.vault.tracks import NEEDED, Tracks
from rigside.roles import Role
from rigside.training.judged import of_scene
from rigside.training.vault.shipped import in_any_lab
from rigside_sim.mocap.cameras import Cameras
from rigside_sim.mocap.scene import Scene
from rigside_sim.mocap.vault import Vaulting
from rigside_sim.mocap.vault_athlete import DRILLS, Athlete
from rigside_sim.mocap.vault_body import markers_at

MODEL = VaultModel.shipped()
ONE = Vaulting(1, seed=2, level=0.7, rate_hz=120, cameras=Cameras(occlusion=0, glitches=0), drills=0)
(TRUTH,), POSITIONS = ONE.truth(), ONE.scene().positions
TIMES_S = np.arange(len(POSITIONS)) / ONE.rate_hz
APEX = np.nanargmax(POSITIONS[:, :2, 2].sum(axis=1))
APEX_S, APEX_X_M = TIMES_S[APEX], POSITIONS[APEX, :2, 0].mean()
HIPS, LEG, ANKLE, BAR = slice(0, 2), slice(2, 4), slice(3, 4), slice(4, 6)


def judged(positions=POSITIONS, frames=slice(None), bar=None, unverified_s=-1.0):
    """Straight through the judge, with the markers of `ONE`."""
    points = np.full((len(positions), len(Role), 3), np.nan)
    points[:, [*NEEDED, Role.BAR_LEFT, Role.BAR_RIGHT][: positions.shape[1]]] = positions
    times_s, vaults = np.arange(len(points)) / ONE.rate_hz, []
    motion = Motion(times_s[frames], points[frames], np.abs(times_s[frames] - unverified_s) < 0.01)
    judge = VaultJudge(Post(Mocap("runway", DEFAULT_NATNET), None, MODEL, True, bar, vaults.append))
    for at in range(0, len(motion.times_s), 12):
        judge.feed(Motion._make(part[at : at + 12] for part in motion))
    judge.settle()
    return vaults


def during(from_s, until_s):
    return (from_s <= TIMES_S) & (until_s > TIMES_S)


def changed(markers, from_s, until_s, by=np.nan):
    positions = POSITIONS.copy()
    positions[during(from_s, until_s), markers] += by
    return positions


def bar_at(height_m, x_m=APEX_X_M, y_m=0.0):
    return np.array([[x_m, y_m - 2.2, height_m], [x_m, y_m + 2.2, height_m]])


def assert_measured(vault, truth=TRUTH):
    assert vault.time_s == pytest.approx(truth.time_s, abs=0.02)
    assert vault.peak_height_m == pytest.approx(truth.peak_height_m, abs=0.02)
    assert vault.clearance_m == pytest.approx(truth.clearance_m, abs=0.02)
    assert vault.takeoff_speed_m_s == pytest.approx(truth.takeoff_speed_m_s, abs=0.4)
    assert vault.takeoff_angle_deg == pytest.approx(truth.takeoff_angle_deg, abs=4)


@pytest.mark.parametrize("seed", range(8))
def test_each_attempt_is_measured_in_any_lab(seed):
    vaulting = replace(in_any_lab(seed, 4), drills=0.7, both_legs=seed % 2)
    for vault, truth in zip(of_scene(vaulting.scene(), "vault"), vaulting.truth(), strict=True):
        assert_measured(vault, truth)
        assert vault.bar_height_m == pytest.approx(truth.bar_height_m, abs=0.01)
        assert vault.observed == ("failed" if truth.failure else "cleared")
        assert vault.decided_s < truth.time_s + 4
        assert len(vault.features) == 16
        assert None not in vault.features.values()
        assert events.decode(events.encode(vault)) == vault


def test_the_features_do_not_depend_on_the_lab():
    moved = replace(
        ONE, cameras=Cameras(0, 0, 0, heading_deg=130, origin=(9, -4, -2), up="y"), bar_markers=False
    )
    here, there = (
        of_scene(each.scene(), "vault", **each.table)[0]
        for each in (replace(moved, cameras=Cameras(0, 0, 0)), moved)
    )
    assert there.features == pytest.approx(here.features, abs=0.002)
    assert there.peak_height_m == pytest.approx(here.peak_height_m - 2)
    assert there.decided_s < APEX_S + 1.3


@pytest.mark.parametrize("drill", DRILLS)
def test_a_drill_is_no_attempt(drill):
    for seed, level in enumerate([0.1, 0.5, 1]):
        poses = Athlete.draw(seed, level).drill(drill, np.random.default_rng(seed))
        positions = markers_at(poses, np.arange(poses.times_s[0], 4, 1 / ONE.rate_hz))[:, :4]
        assert judged(positions) == judged(positions, bar=bar_at(2.8 + 3 * level)) == []


@pytest.mark.parametrize("trial", ["child01", "gaitalytics1", "pd1"])
def test_real_walking_is_no_attempt(trial):
    take = read_take(real(f"walking/{trial}/markers.trc"))
    assert of_scene(Scene(take.rate_hz, take.names, take.positions, None), "vault") == []


def test_an_attempt_that_stalls_and_comes_back_has_failed():
    athlete = replace(ONE.athlete, depth_m=-1.6, scatter=0)
    poses = athlete.vault(np.random.default_rng(0))
    (vault,) = judged(markers_at(poses, TIMES_S - TRUTH.time_s)[:, :4], bar=bar_at(4.0))
    assert vault.features["apex_forward_m_s"] < 0
    assert (vault.verdict, vault.clearance_m, "never_crossed" in vault.flags) == ("failed", None, True)


@pytest.mark.parametrize(
    "height_m",
    [
        lambda since_s: 2.5 * since_s.clip(0),
        lambda since_s: 12 * since_s.clip(0) ** 2,
        lambda since_s: 15 * since_s**2,
        lambda since_s: 2 * abs(since_s),
    ],
    ids=["flat then sharp", "flat then gentle", "trough", "vee"],
)
def test_the_take_off_is_found_however_the_ankle_leaves(height_m):
    positions, near = POSITIONS.copy(), during(TRUTH.time_s - 0.11, TRUTH.time_s + 0.15)
    positions[near, 3, 2] = 0.08 + height_m(TIMES_S[near] - TRUTH.time_s)
    (vault,) = judged(positions)
    assert vault.time_s == pytest.approx(TRUTH.time_s, abs=0.01)
    assert "takeoff_estimated" not in vault.flags


@pytest.mark.parametrize("both_legs", [False, True])
def test_a_right_footed_take_off(both_legs):
    vaulting = replace(ONE, seed=1, both_legs=both_legs)
    assert not vaulting.athlete.body.left_footed
    (vault,) = of_scene(vaulting.scene(), "vault")
    assert_measured(vault, *vaulting.truth())
    assert ("takeoff_estimated" in vault.flags) != both_legs


@pytest.mark.parametrize("height_m", [1.8, 3, TRUTH.peak_height_m - 0.3, TRUTH.peak_height_m + 0.01, 6.3])
def test_the_verdict_at_any_height(height_m):
    (vault,) = judged(POSITIONS[:, :4], bar=bar_at(height_m))
    assert vault.clearance_m == pytest.approx(TRUTH.peak_height_m - height_m, abs=0.01)
    assert vault.verdict == ("cleared" if height_m < TRUTH.peak_height_m else "failed")
    assert vault.observed is None


@pytest.mark.parametrize(
    ("bar", "flag"),
    [
        (None, "no_bar"),
        (bar_at(4, x_m=20), "bar_elsewhere"),
        (bar_at(4, y_m=8), "bar_elsewhere"),
        (bar_at(4)[:, [1, 0, 2]], "bar_elsewhere"),
    ],
)
def test_without_a_bar_there_are_measurements_but_no_verdict(bar, flag):
    (vault,) = judged(POSITIONS[:, :4], bar=bar)
    assert vault.peak_height_m == pytest.approx(TRUTH.peak_height_m, abs=0.01)
    assert vault.flags == [flag, "untaught"]
    assert {vault.verdict, vault.probability, vault.clearance_m, *vault.margins.values()} == {None}
    assert sum(value is None for value in vault.features.values()) == 2


@pytest.mark.parametrize(
    ("positions", "observed"),
    [
        (POSITIONS, "cleared"),
        (changed(BAR, APEX_S, APEX_S + 0.2, [0, 0, 0.08]), "cleared"),
        (changed(BAR, 0, TRUTH.time_s - 0.5, [0, 0, -0.5]), "cleared"),
        (changed(BAR, 0, APEX_S), "cleared"),
        (changed(BAR, APEX_S - 0.5, APEX_S + 1), "cleared"),
        (changed(BAR, APEX_S, 99), None),
        (changed(BAR, APEX_S + 1.5, 99, [0, 0, -3]), "failed"),
        (changed(BAR, 0, 99, [0, 0, 1]), "failed"),
    ],
    ids=[
        "still",
        "bumped",
        "raised",
        "hidden before",
        "hidden a while",
        "hidden after",
        "late fall",
        "gone under",
    ],
)
def test_what_the_bar_did(positions, observed):
    (vault,) = judged(positions)
    assert vault.observed == observed
    assert vault.bar_height_m > TRUTH.bar_height_m - 0.01


@pytest.mark.parametrize(
    ("positions", "frames", "flag"),
    [
        (changed(HIPS, APEX_S - 0.1, APEX_S + 0.1), slice(None), "gap"),
        (changed(slice(0, 1), 0.5, 2), slice(None), "gap"),
        (changed(slice(0, 1), APEX_S - 0.02, APEX_S + 0.02, 0.3), slice(None), "gap"),
        (changed(ANKLE, TRUTH.time_s - 0.06, TRUTH.time_s + 0.06), slice(None), "takeoff_estimated"),
        (changed(LEG, TRUTH.time_s + 0.2, 99), slice(None), "legs_unseen"),
        (POSITIONS, np.arange(len(TIMES_S)) % 7 > 0, "gap"),
        (POSITIONS, during(TRUTH.time_s - 0.25, APEX_S + 0.1), "cut_short"),
        (np.concatenate([POSITIONS] * 4), np.r_[: APEX + 20, -30:0], "cut_short"),
    ],
    ids=["hips", "one hip", "glitch", "ankle", "leg", "lost frames", "short file", "break"],
)
def test_trouble_is_flagged_and_the_measurements_hold(positions, frames, flag):
    (vault,) = judged(positions, frames)
    assert_measured(vault)
    assert flag in vault.flags
    assert vault.verdict == "cleared"


def test_what_was_hidden_is_null():
    (vault,) = judged(changed(HIPS, APEX_S - 0.4, APEX_S + 0.4))
    assert {vault.peak_height_m, vault.clearance_m, vault.verdict, vault.observed} == {None}
    assert {"apex_unseen", "crossing_unseen"} <= set(vault.flags)
    (vault,) = judged(changed(slice(0, 4), TRUTH.time_s - 0.2, TRUTH.time_s + 0.3))
    assert (vault.takeoff_speed_m_s, vault.verdict, "takeoff_unseen" in vault.flags) == (
        None,
        "cleared",
        True,
    )


def test_only_an_attempts_own_frames_make_it_unverified():
    assert judged(unverified_s=APEX_S)[0].flags == ["unverified", "untaught"]
    assert judged(unverified_s=0.2)[0].flags == ["untaught"]


def test_advice_compares_with_cleared_attempts_once_there_are_some():
    low = changed(BAR, 0, 99, [0, 0, 0.5])
    first, _, last = judged(np.concatenate([low, POSITIONS, low]))
    assert "under the bar (judged by the bar alone" in first.advice[0]
    assert any(each.startswith("The hips peaked lower than in cleared attempts: -0.") for each in last.advice)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(
            st.slices(6), st.floats(0, 4), st.floats(0, 2), st.sampled_from([np.nan, 0.3, -2, 1e6, [0, 0, 1]])
        ),
        max_size=4,
    ),
    st.slices(len(POSITIONS)).filter(lambda frames: (frames.step or 1) > 0),
)
def test_no_motion_upsets_the_judge(troubles, frames):
    positions = POSITIONS.copy()
    for markers, from_s, seconds, by in troubles:
        positions[during(from_s, from_s + seconds), markers] += by
    for vault in judged(positions, frames, bar_at(4)):
        assert events.decode(events.encode(vault)) == vault


def test_a_glitch_on_the_bar_is_no_fall():
    (vault,) = judged(changed(slice(4, 5), APEX_S, APEX_S + 0.04, [0, 0, -0.5]))
    assert vault.observed == "cleared"


@pytest.mark.parametrize("from_s", [TRUTH.time_s - 0.6, APEX_S - 0.1], ids=["run-up", "apex"])
def test_a_hip_that_is_mislabelled_for_a_while_is_not_believed(from_s):
    (vault,) = judged(changed(slice(0, 1), from_s, from_s + 0.2, [0, 0, 0.5]))
    assert_measured(vault)


def test_one_hip_shows_the_apex():
    (vault,) = judged(changed(slice(0, 1), APEX_S - 0.3, APEX_S + 0.3))
    assert vault.peak_height_m == pytest.approx(TRUTH.peak_height_m, abs=0.02)


def test_a_crossing_settles_the_verdict_though_the_apex_is_unseen():
    (vault,) = judged(POSITIONS[: APEX - 3, :4], bar=bar_at(2.5, APEX_X_M - 0.3))
    assert (vault.verdict, vault.peak_height_m) == ("cleared", None)


def thrown(up_m_s, heel_s):
    """A run along x, a push that ends at 1 s, and a plain parabola with the leg held forward and up."""
    since_s = np.arange(-1, 2.2, 1 / ONE.rate_hz)
    pushed_s, flown_s = (since_s + 0.12).clip(0, 0.12), since_s.clip(0)
    heights = 1 + up_m_s * (pushed_s**2 / 0.24 + flown_s) - 4.9 * flown_s**2
    hips = np.column_stack([7 * since_s - 4 * flown_s - 2.5, 0 * since_s, heights])
    angle = np.interp(since_s, [0.15, 0.6], [0, 2.6])
    leg = np.column_stack([np.sin(angle), 0 * angle, -np.cos(angle)])
    ankle = hips + 0.9 * leg
    ankle[:, 2] = np.where(since_s < 0, 0.1 + up_m_s * 0.06 * (1 + since_s / heel_s).clip(0), ankle[:, 2])
    return np.stack([hips + np.array([0, 0.1, 0]), hips - np.array([0, 0.1, 0]), hips + 0.45 * leg, ankle], 1)


def test_the_take_off_is_the_end_of_the_push_though_the_heel_lifts_first():
    (vault,) = judged(thrown(8, heel_s=0.06), bar=bar_at(4.3, 0))
    assert (vault.time_s, vault.verdict) == (pytest.approx(1, abs=0.02), "cleared")


@pytest.mark.parametrize("up", [None, "z"])
def test_a_level_leg_at_the_box_is_not_taken_for_upright(up):
    positions = POSITIONS[round((TRUTH.time_s - 0.5) * ONE.rate_hz) :, :4]
    scene = Scene(ONE.rate_hz, ONE.scene().names[:4], positions, up)
    (vault,) = of_scene(scene, "vault")
    assert vault.peak_height_m == pytest.approx(TRUTH.peak_height_m, abs=0.02)


def test_a_take_off_in_the_last_frames_is_rough():
    times_s = np.arange(100) / 100
    points = np.full((100, len(Role), 3), np.nan)
    points[:, :2] = np.outer(300 * (times_s - 0.95).clip(0) ** 2, [0, 0, 1])[:, None]
    tracks = Tracks.of(Motion(times_s, points, np.zeros(100, bool)))
    assert takeoff.find(tracks, len(tracks.times_s) - 1) == (pytest.approx(0.95, abs=0.03), None)
