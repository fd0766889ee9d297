import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.transform import Rotation
from sklearn.datasets import make_moons
from sklearn.utils.estimator_checks import parametrize_with_checks

import nist
from helpers import real
from rigside_models import modelfile
from rigside_models.haar import haar_peaks
from rigside_models.levenberg import hampel_weights, solve
from rigside_models.small_network import Lesson, SmallNetworkClassifier, SmallNetworkRegressor


def valley(point):
    return np.array([10 * (point[1] - point[0] ** 2), 1 - point[0]])


def test_it_reaches_as_many_certified_values_as_scipy():
    starts = list(nist.starts(real("nist-strd")))
    reached = {
        name: sum(nist.reaches(solver, *problem) for _, *problem in starts)
        for name, solver in nist.SOLVERS.items()
    }
    assert len(starts) == 54
    assert reached["rigside"] >= max(reached["SciPy"], 51)


def test_it_says_how_the_search_ended():
    whole, cut = solve(valley, [-1.2, 1]), solve(valley, [-1.2, 1], most_steps=3)
    early = solve(valley, [-1.2, 1], goal=0.1)
    assert whole.converged
    assert whole.parameters == pytest.approx([1, 1])
    assert (cut.converged, cut.steps) == (False, 3)
    assert early.steps < whole.steps
    assert np.square(early.residuals).sum() <= 0.1


def test_a_step_out_of_the_domain_is_not_taken():
    assert solve(lambda point: np.log(point) + 5, [3]).parameters == pytest.approx([np.exp(-5)])


def test_parameters_that_cannot_be_told_apart_still_fit():
    solution = solve(lambda point: 1e10 * (point.sum() - np.array([1.0, 2, 3])), [0, 0])
    assert solution.parameters.sum() == pytest.approx(2)


@pytest.mark.parametrize(
    ("residuals", "start", "named"),
    [
        (valley, [np.nan, 1], "finite numbers"),
        (valley, [], "finite numbers"),
        (valley, [1, 2, 3], "2 residuals are too few"),
        (np.log, [-1], "residuals at the start"),
    ],
)
def test_bad_input_is_refused(residuals, start, named):
    with pytest.raises(ValueError, match=named):
        solve(residuals, start)


def test_the_weights_are_hampels():
    weights = hampel_weights(np.array([1.0] * 6 + [-2, 3, -5.8, 8, 99]), noise=1e-9)
    assert weights[6:] == pytest.approx([1, 2 / 3, 2 * (8 - 5.8) / (8 - 3.6) / 5.8, 0, 0])
    assert hampel_weights(np.array([0, 0, 0, 0.01]), noise=0.01).tolist() == [1] * 4


def test_the_solver_and_the_wavelet_load_no_scikit_learn():
    code = "import sys, rigside_models.levenberg, rigside_models.haar; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_haar_peaks_of_known_signals():
    impulse, steady = np.zeros((64, 3)), np.ones((64, 3)) * [0, 3, 4]
    impulse[37] = 3, 0, -4
    expected = [5 * np.sqrt(0.5) ** np.array([1, 2, 3, 4, 5, 5]), [0, 0, 0, 0, 0, 5 * np.sqrt(32)]]
    assert haar_peaks([impulse, steady]) == pytest.approx(np.array(expected))
    with pytest.raises(ValueError, match="multiple of 32"):
        haar_peaks(steady[:48])


@parametrize_with_checks([SmallNetworkClassifier(3, epochs=15), SmallNetworkRegressor(3, epochs=15)])
def test_scikit_learns_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("through_softmax", [False, True])
def test_the_slopes_are_those_of_the_errors(through_softmax):
    luck = np.random.default_rng(0)
    lesson = Lesson(luck.normal(size=(7, 2)), luck.random((7, 3)), 4, through_softmax)
    weights = luck.normal(size=len(lesson.first_weights(0)))
    assert lesson.slopes(weights) == pytest.approx(approx_fprime(weights, lesson.errors), abs=1e-6)


def test_a_saved_network_answers_as_its_estimator():
    samples, classes = make_moons(300, noise=0.1, random_state=0)
    samples = samples.astype(np.float32)
    network = SmallNetworkClassifier().fit(samples[:200], classes[:200])
    about = modelfile.About("strike", "name", "method", "simulation", {}, {})
    _, loaded = modelfile.loads(modelfile.dumps(about, {"main": (network.predictor_, samples[:5])}))
    assert network.score(samples[200:], classes[200:]) > 0.97
    assert np.array_equal(
        [loaded["main"].probabilities(each) for each in samples], network.predict_proba(samples)
    )


def pixels(camera):
    """Where a satellite sees 36 points, given corrections to its angles, their rates and focus."""
    across, along = np.mgrid[-2500:2501:1000, -2500:2501:1000].reshape(2, -1)
    turns = Rotation.from_euler("xyz", 1e-4 * (camera[:3] + np.outer(along / 3000, camera[3:6])))
    rays = turns.apply(np.column_stack([across, 0 * along, np.full(36, 83_000)]))
    return 83_000 * (1 + 1e-4 * camera[6]) * rays[:, :2] / rays[:, 2:] + np.outer(along, [0, 1])


@pytest.mark.parametrize("noise_px", [0, 0.1])
def test_a_blunder_among_control_points_gets_no_weight(noise_px):
    truth = pixels(np.array([0.6, -0.4, 2, 0.2, -0.1, 0.5, 3]))
    marked = truth + np.random.default_rng(0).normal(0, noise_px, truth.shape)
    marked[0] += 5, 0
    plain, robust = (
        solve(lambda camera: pixels(camera) - marked, np.zeros(7), reweight=reweight)
        for reweight in (False, True)
    )
    assert np.flatnonzero(robust.weights == 0).tolist() == [0]
    assert np.abs(pixels(robust.parameters) - truth).max() < noise_px + 1e-6
    assert np.abs(pixels(plain.parameters) - truth).max() > 0.5
