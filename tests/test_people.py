from collections import Counter
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from filming import sequence
from rigside.config import DEFAULT_CAMERA, Camera
from rigside.judges.posture.people import MOST_TRACKS, People
from rigside.judges.posture.tracks import OPPOSITE
from rigside.skeleton import Joint

FACE, ARMS, LEGS, SHINS, ALL = (list(range(*ends)) for ends in [(5,), (5, 11), (11, 17), (13, 17), (17,)])


def figure(nose, *lefts):
    """From the front, in trunk lengths, on the floor at 0."""
    places = [nose, *((side * x, y) for x, y in lefts for side in (1, -1))]
    return np.array([(x, -y, 0.8) for x, y in places])


def upright(neck, *legs):
    above = [(0.07, 0.45), (0.16, 0.4), (0.33, 0), (0.42, -0.55), (0.45, -1.05), (0.2, -1)]
    return figure((0, neck + 0.38), *((x, neck + y) for x, y in above), *legs)


STANDING = upright(2.55, (0.24, 0.77), (0.27, 0))
SQUATTING = upright(1.65, (0.75, 0.7), (0.4, 0))
LYING = np.c_[STANDING[:, 1] + 1.5, STANDING[:, 0] * 0.3 - 0.15, STANDING[:, 2]]


def at(x=0.0, y=0.0, size=1.0, pose=STANDING):
    """In pixels, at 100 to a trunk."""
    return pose * (100 * size, 100 * size, 1) + (600 + 100 * x, 500 + 100 * y, 0)


def without(joints, body):
    return body * ~np.isin(ALL, joints)[:, None]


def swapped(joints, body):
    return body[np.where(np.isin(ALL, joints), OPPOSITE, ALL)]


def followed(frames, rate_hz=30, **keys):
    people, rng = People(Camera("mat", DEFAULT_CAMERA, **keys)), np.random.default_rng(0)
    shuffled = (rng.permutation(np.array(frame, np.float32).reshape(-1, 17, 3)) for frame in frames)
    return [people.follow(number / rate_hz, bodies) for number, bodies in enumerate(shuffled)]


def ids(frames):
    return {person for frame in frames for person in frame.ids}


def who(tracked, body):
    return tracked.ids[np.abs(tracked.bodies - body).sum(axis=(1, 2)).argmin()]


def error(tracked, body):
    return np.abs(tracked.bodies[0] - body)[:, :2].max()


@cache
@pytest.mark.parametrize("step", [1, 2, 3, 6, -1, -2, -3, -6])
def test_ten_real_people_keep_their_ids_while_the_camera_moves(step):
    frames = followed(sequence("multi_person_body25")[::step], 30 / abs(step))
    assert ids(frames) == set(range(1, 11))
    # They never change places, so the order of their necks says who they are.
    orders = Counter(
        tuple(np.array(each.ids)[each.bodies[:, ARMS[:2], 0].sum(axis=1).argsort()])
        for each in frames
        if len(each.ids) == 10 and each.bodies[:, ARMS[:2], 2].all()
    )
    assert len(orders) == 1
    assert orders.total() > 0.9 * len(frames)


@pytest.mark.parametrize("step", [1, 3, -6])
@pytest.mark.parametrize(
    ("name", "count"), [("walk_body25", 1), ("balance_halpe26", 1), ("balance_bystander_body25b", 2)]
)
def test_real_people_keep_one_id_each(name, count, step):
    frames = followed(sequence(name)[::step], 30 / abs(step))
    assert len(ids(frames)) == count
    assert sum(len(each.ids) for each in frames) > 0.8 * count * len(frames)


def test_a_real_walkers_legs_cross_once_a_step_and_no_more():
    def crossings(bodies):
        ankles = bodies[:, Joint.LEFT_ANKLE :]
        apart = np.diff(ankles[ankles[..., 2].all(axis=1), :, 0]).ravel()
        return np.count_nonzero(np.diff(np.sign(apart[np.abs(apart) > 20])))

    frames = sequence("walk_body25")[:140]  # a step takes 15 frames
    assert crossings(np.concatenate(frames)) > 15
    assert crossings(np.concatenate([each.bodies for each in followed(frames)])) == 9


@pytest.mark.parametrize(("rate_hz", "first"), [(5, 2), (30, 5), (120, 17)])
def test_a_newcomer_takes_three_frames_and_a_seventh_of_a_second(rate_hz, first):
    assert [each.ids for each in followed([[at()]] * (first + 1), rate_hz)] == [[]] * first + [[1]]


@pytest.mark.parametrize("hidden", [LEGS, FACE, FACE + LEGS, ALL[2::2]])
def test_a_person_seen_in_part_is_a_person(hidden):
    assert followed([[without(hidden, at())]] * 6)[-1].ids == [1]


@pytest.mark.parametrize(
    "ghost",
    [
        [[at(4)]] * 4 + [[]] * 56,
        [[at(4)], []] * 30,
        ([[at(4)]] * 3 + [[]] * 3) * 10,
        [[without(FACE + ALL[9:], at(4))]] * 60,
        [[at(4) * (1, 1, 0.2)]] * 60,
        [[at(4) + np.isin(ALL, SHINS)[:, None] * (np.c_[ALL] - 11) * (0, 150, 0)]] * 60,
        [[np.c_[np.random.default_rng(0).uniform(0, 300, (17, 2)), np.ones(17)]]] * 60,
    ],
    ids=["brief", "flickering", "blinking", "few joints", "faint", "on stilts", "scattered"],
)
def test_a_ghost_uses_up_no_id(ghost):
    frames = followed(ghost + [[at()]] * 6)
    assert not ids(frames[:-1])
    assert frames[-1].ids == [1]


@pytest.mark.parametrize(
    "pieces",
    [
        [without(LEGS, at()), without(FACE + ARMS, at())],
        [without(SHINS, at()), without(FACE + ARMS, at())],
        [at(), at(0.04) * (1, 1, 0.6)],
    ],
)
def test_fragments_and_duplicates_make_one_whole_person(pieces):
    frames = followed([pieces] * 20)
    assert ids(frames) == {1}
    assert error(frames[-1], at()) < 5


def test_two_people_in_line_are_not_taken_for_duplicates():
    frames = followed([[at(), at(abs(x), -0.1, 0.95)] for x in np.arange(-1, 1, 0.02)])
    assert all(len(each.ids) == 2 for each in frames[5:])
    assert who(frames[-1], at()) == who(frames[5], at())


@pytest.mark.parametrize("rate_hz", [10, 30])
@pytest.mark.parametrize("size", [0.7, 1])
@pytest.mark.parametrize("passer_hides", [False, True])
def test_a_passer_by_and_the_athlete_keep_their_ids_though_one_is_hidden(rate_hz, size, passer_hides):
    places = np.arange(-3, 3, 1.2 / rate_hz)
    pairs = [[at(), at(x, size - 1, size)] for x in places]
    seen = [[pair[passer_hides]] if abs(x) < 0.9 else pair for x, pair in zip(places, pairs, strict=True)]
    frames = followed(seen, rate_hz)
    assert ids(frames) == {1, 2}
    assert who(frames[-1], at()) == who(frames[6], at())


@pytest.mark.parametrize("bystander", [at(1), at(0, -0.8, 0.65), at(0.3, 0.5, 1.5), at(-5)])
@pytest.mark.parametrize("pose", [STANDING, SQUATTING])
def test_a_bystander_seen_instead_of_the_athlete_is_somebody_else(bystander, pose):
    athlete = at(pose=pose)
    frames = followed([[athlete]] * 10 + [[bystander]] * 55 + [[athlete], [bystander]] * 5)
    assert ids(frames[10:65]) == {2}
    assert [each.ids for each in frames[65:]] == [[1], [2]] * 5


def test_an_id_outlasts_two_seconds_and_is_never_given_again():
    frames = followed([[at()]] * 10 + [[]] * 60 + [[at(pose=SQUATTING)]] + [[]] * 90 + [[at()]] * 6)
    assert (frames[70].ids, frames[-1].ids) == ([1], [2])
    assert [each.gone for each in frames if each.gone] == [[1]]


def test_forgetting_names_the_confirmed_and_keeps_counting():
    people, bodies = People(Camera("mat", DEFAULT_CAMERA)), np.float32([at(), at(3)])
    for time_s, count in [(0, 1), (1, 1), (2, 2)]:
        people.follow(time_s, bodies[:count])
    assert people.forget() == [1]
    assert [people.follow(time_s, bodies[:1]).ids for time_s in range(3)] == [[], [], [2]]


@pytest.mark.parametrize("rate_hz", [10, 30])
def test_one_who_jumps_and_runs_at_the_camera_keeps_the_id(rate_hz):
    times_s = np.arange(0, 2, 1 / rate_hz)
    run = [[at(each, -abs(np.sin(5 * each)), 5 / (5 - 2 * each))] for each in times_s]
    assert ids(followed(run, rate_hz)) == {1}


@pytest.mark.parametrize("keys", [{"area": (400, 0, 800, 720)}, {"smallest": 250}])
def test_people_outside_the_area_or_too_small_are_passed_over(keys):
    frames = followed([[at(pose=SQUATTING), at(3, size=0.6)]] * 9, **keys)
    assert ids(frames) == {1}
    assert error(frames[-1], at(pose=SQUATTING)) < 0.01


@pytest.mark.parametrize("unit", [(1, 1, 1), (1 / 1280, 1 / 720, 1)])
@pytest.mark.parametrize("pose", [SQUATTING, LYING])
def test_a_sudden_new_pose_keeps_the_id_and_is_through_in_two_frames(pose, unit):
    frames = followed([[at() * unit]] * 10 + [[at(pose=pose) * unit]] * 2)
    assert frames[-2].ids == frames[-1].ids == [1]
    assert error(frames[-1], at(pose=pose) * unit) < 7 * unit[1]


@pytest.mark.parametrize("joints", [ARMS, LEGS, SHINS, ALL])
def test_a_brief_swap_is_repaired_and_a_lasting_one_wins(joints):
    other = swapped(joints, at())
    frames = followed([[at()]] * 10 + [[other]] * 6 + [[at()]] * 10 + [[other]] * 15)
    assert max(error(each, at()) for each in frames[5:26]) < 0.01
    assert error(frames[-1], other) < 0.01
    ankles = Joint.LEFT_ANKLE, Joint.RIGHT_ANKLE
    assert min(np.ptp(each.bodies[0, ankles, 0]) for each in frames[5:]) > 50


def test_a_joint_that_leaps_is_believed_only_if_it_stays():
    leapt = at()
    leapt[Joint.LEFT_WRIST, 0] += 100
    frames = followed([[at()]] * 10 + [[leapt]] + [[at()]] * 3 + [[leapt]] * 2)
    assert max(error(each, at()) for each in frames[5:-1]) < 0.01
    assert error(frames[-1], leapt) < 0.01


def test_a_missing_joint_moves_with_its_neighbour_and_fades():
    wrist, elbow = Joint.LEFT_WRIST, Joint.LEFT_ELBOW
    walk = [[without([wrist] * (frame >= 10), at(frame / 20))] for frame in range(20)]
    bodies = np.concatenate([each.bodies for each in followed(walk)[9:]])
    assert np.allclose((bodies[:9, wrist] - bodies[:9, elbow])[:, :2], (3, 50), atol=0.01)
    assert (np.diff(bodies[:10, wrist, 2]) < 0).all()
    assert not bodies[9:, wrist].any()


@pytest.mark.parametrize(("rate_hz", "lag_s"), [(5, 0), (15, 0.025), (30, 0.025), (120, 0.025)])
def test_smoothing_lags_by_time_and_not_by_frames(rate_hz, lag_s):
    frames = followed([[at(frame / rate_hz)] for frame in range(rate_hz + 1)], rate_hz)
    assert error(frames[-1], at(1 - lag_s)) < 0.01


def test_smoothing_calms_jitter():
    noise = np.random.default_rng(0).normal(0, (2, 2, 0), (200, 1, 17, 3))
    bodies = np.concatenate([each.bodies for each in followed(at() + noise)])
    assert (bodies - at())[..., :2].std() < 0.65 * 2


@st.composite
def crowds(draw):
    """Up to 100 bodies: from likely ones to scattered joints, in any unit."""
    rng = np.random.default_rng(draw(st.integers(0, 3)))
    count = draw(st.sampled_from([0, 1, 3, 100]))
    places = rng.uniform(-1, 1, (count, 1, 3)) * draw(st.sampled_from([0, 3, 300]))
    places = places + STANDING + rng.normal(0, draw(st.sampled_from([0, 0.1, 3])), (count, 17, 3))
    places *= draw(st.sampled_from([1, 1, 1, 0, 1e-40, 1e6, 1e35]))
    places[..., 2] = 0.8
    return np.float32(places * (rng.random((count, 17, 1)) >= draw(st.sampled_from([0, 0.3, 0.9]))))


ANY_BODIES = arrays(np.float32, (2, 17, 3), elements=st.floats(-1, 1, width=32)).map(
    lambda bodies: bodies * (bodies[..., 2:] > 0)
)
STEPS_S = st.sampled_from([1e-9, 1 / 120, 1 / 30, 0.2, 1.9, 1e6])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(crowds() | ANY_BODIES, STEPS_S, st.integers(1, 6)), max_size=8))
def test_any_frames_give_finite_bodies_and_sound_ids_in_bounded_memory(spells):
    people, time_s, present, newest = People(Camera("mat", DEFAULT_CAMERA)), 0.0, set(), 0
    for bodies, step_s, repeats in spells:
        for _ in range(repeats):
            tracked = people.follow(time_s := time_s + step_s, bodies)
            assert tracked.bodies.shape == (len(set(tracked.ids)), 17, 3)
            assert np.isfinite(tracked.bodies).all()
            assert not tracked.bodies[tracked.bodies[..., 2] <= 0].any()
            assert set(tracked.gone) <= present
            present -= set(tracked.gone)
            new = sorted(set(tracked.ids) - present)
            assert new == list(range(newest + 1, newest + 1 + len(new)))
            present, newest = present | set(new), newest + len(new)
            assert len(present) <= MOST_TRACKS
    assert set(people.forget()) == present


def test_a_hundred_strangers_in_each_frame_do_not_unseat_the_athlete():
    places = np.random.default_rng(0).uniform(10, 5000, (60, 99, 2))
    frames = followed([[at()]] * 6 + [[at(), *(at(*place) for place in frame)] for frame in places])
    assert all(each.ids == [1] for each in frames[5:])
