import numpy as np
import pytest

from helpers import real
from rigside.errors import InputError
from rigside.training.poses import fit_poses

PUBLISHED = [0.0270, -0.0402, 0.0466, 1.0043, 0.9698, 1.0224]
OFFSET_G, GAIN = np.array([0.06, -0.11, 0.03]), np.array([1.04, 0.95, 1.01])
FACES = np.vstack([np.eye(3), -np.eye(3)])
TILTS = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1], [1, 1, -1], [-1, 1, 1]])
DOZEN = np.vstack([FACES, TILTS])
CIRCLE = np.column_stack([np.cos(np.arange(60)), np.sin(np.arange(60))])
SPOILERS = {
    "small bumps": lambda rows, luck: rows + luck.normal(0, 0.05, rows.shape),
    "large bumps": lambda rows, luck: rows + luck.normal(0, 0.5, rows.shape),
    "huge spikes": lambda rows, luck: luck.normal(0, 1e6, rows.shape),
    "zeros": lambda rows, luck: 0,
    "no numbers": lambda rows, luck: luck.choice([np.nan, np.inf], rows.shape),
    "one direction": lambda rows, luck: rows + np.array([0, 0, 0.2]),
    "all outwards": lambda rows, luck: 1.1 * rows,
    "stuck": lambda rows, luck: [2, 2, 2],
}


def read(directions, *, bumps=(), gain=GAIN, noise_g=0.002):
    """What the sensor reads in these poses. Each bump is a pose's number and the g that it felt."""
    felt = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    for pose, felt_g in bumps:
        felt[pose] *= felt_g
    return (felt + np.random.default_rng(0).normal(0, noise_g, felt.shape)) / gain + OFFSET_G


def correction(fit):
    return [*fit.offset_g, *fit.gain]


@pytest.fixture(scope="module")
def real_poses():
    return np.loadtxt(real("accelerometer/calibration-poses.txt"))


def test_real_poses_give_the_published_fit(real_poses):
    fit = fit_poses(real_poses)
    assert correction(fit) == pytest.approx(PUBLISHED, abs=0.004)
    assert 0.002 < fit.error_g < 0.008


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("spoiler", SPOILERS)
def test_spoiling_a_tenth_of_the_real_poses_changes_little(real_poses, spoiler, seed):
    luck, poses = np.random.default_rng(seed), real_poses.copy()
    spoiled = luck.choice(len(poses), 18, replace=False)
    poses[spoiled] = SPOILERS[spoiler](poses[spoiled], luck)
    assert correction(fit_poses(poses)) == pytest.approx(PUBLISHED, abs=0.005)


@pytest.mark.parametrize("scale", [0.65, 1, 1.5])
def test_six_faces_are_enough(scale):
    fit = fit_poses(read(FACES, gain=scale * GAIN))
    assert correction(fit) == pytest.approx([*OFFSET_G, *scale * GAIN], abs=0.008)
    assert fit.weights.tolist() == [1] * 6


def test_many_repeats_of_one_face_do_not_drown_the_others():
    fit = fit_poses(read(FACES.repeat([300, 1, 1, 1, 1, 1], axis=0)))
    assert correction(fit) == pytest.approx([*OFFSET_G, *GAIN], abs=0.008)


@pytest.mark.parametrize("pose", range(12))
def test_one_bumped_pose_in_a_dozen_gets_no_weight(pose):
    fit = fit_poses(read(DOZEN, bumps=[(pose, [1.15, 0.7, 4][pose % 3])]))
    assert np.flatnonzero(fit.weights == 0).tolist() == [pose]
    assert correction(fit) == pytest.approx([*OFFSET_G, *GAIN], abs=0.008)
    assert fit.error_g < 0.004


@pytest.mark.parametrize(
    ("poses", "named"),
    [
        pytest.param([], "six poses or more", id="none"),
        pytest.param(read(FACES[:5]), "six poses or more", id="five"),
        pytest.param(np.ones((9, 2)), "x, y and z", id="two axes"),
        pytest.param(np.zeros((9, 3)), "too alike", id="a dead sensor"),
        pytest.param(read(FACES[:1].repeat(500, axis=0), noise_g=0.02), "too alike", id="one face"),
        pytest.param(read(FACES[:3].repeat(500, axis=0), noise_g=0.02), "too alike", id="three faces"),
        pytest.param(read(FACES[:5].repeat(500, axis=0), noise_g=0.02), "too alike", id="five faces"),
        pytest.param(read(CIRCLE @ np.eye(3)[:2]), "too alike", id="a plane"),
        pytest.param(read(CIRCLE @ [[1, -1, 0], [1, 1, -2]]), "too alike", id="a slanted plane"),
        pytest.param(read(np.column_stack([CIRCLE, np.ones(60)])), "too alike", id="a cone"),
        pytest.param(read(np.vstack([TILTS, -TILTS])), "too alike", id="corners"),
        pytest.param(read(FACES[[*range(5)] * 3 + [5]], bumps=[(15, 9)]), "too alike", id="a lost face"),
        pytest.param(read(DOZEN[:7], bumps=[(2, 1.2)]), "which was bumped", id="one of seven"),
        pytest.param(read(np.tile(FACES, (2, 1)), bumps=[(2, 1.2)]), "which was bumped", id="one of a pair"),
        pytest.param(9.81 * read(DOZEN), "in g", id="metres per second squared"),
        pytest.param(read(DOZEN.repeat(5, axis=0), noise_g=0.2), "at rest", id="shaken"),
    ],
)
def test_poses_that_settle_nothing_are_refused(poses, named):
    with pytest.raises(InputError, match=named):
        fit_poses(poses)
