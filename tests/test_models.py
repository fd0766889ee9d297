import io
import json
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.datasets import make_classification
from sklearn.utils.estimator_checks import parametrize_with_checks

from rigside_models import modelfile
from rigside_models.network import NetworkClassifier
from rigside_models.pooling import fit_weights, held_out_chances
from rigside_models.ridge import KernelRidgeClassifier, KernelRidgeRegressor
from rigside_models.votes import WeightedVoteSVC
from rigside_models.votes_predictor import pair_decisions

ESTIMATORS = [NetworkClassifier(hidden=(16,)), KernelRidgeClassifier(), WeightedVoteSVC()]
SAMPLES, CLASSES = make_classification(150, 12, n_informative=8, n_classes=3, random_state=0)
SAMPLES = SAMPLES.astype(np.float32)
ABOUT = modelfile.About("strike", "name", "method", "simulation", {}, {})


def saved(estimator):
    return modelfile.dumps(ABOUT, {"main": (estimator.fit(SAMPLES, CLASSES).predictor_, SAMPLES[:5])})


def altered(content, name, change):
    arrays, buffer = dict(np.load(io.BytesIO(content))), io.BytesIO()
    np.savez(buffer, **arrays | {name: change(arrays[name])})
    return buffer.getvalue()


@pytest.fixture(scope="module")
def content():
    return saved(WeightedVoteSVC())


@parametrize_with_checks([*ESTIMATORS, KernelRidgeRegressor()])
def test_scikit_learns_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_a_saved_model_answers_as_its_estimator(estimator):
    about, predictors = modelfile.loads(saved(estimator))
    assert about == ABOUT
    assert np.array_equal(
        [predictors["main"].probabilities(each) for each in SAMPLES], estimator.predict_proba(SAMPLES)
    )


def test_ridge_leaves_each_sample_out_as_fitting_again_would():
    targets = SAMPLES[:, 0] * SAMPLES[:, 1]
    ridge = KernelRidgeRegressor(alphas=(0.05,)).fit(SAMPLES, targets)
    fitted = ridge.predictor_
    points, centred = fitted.support.T.astype(float), targets - targets.mean()
    kernel = np.exp(-fitted.gamma * ((points[:, None] - points) ** 2).sum(axis=2))
    dual = np.linalg.solve(kernel[1:, 1:] + 0.05 * np.eye(len(points) - 1), centred[1:])
    assert ridge.left_out_[0] == pytest.approx(kernel[0, 1:] @ dual + targets.mean(), abs=1e-2)


def test_ridge_smooths_noisy_targets_more():
    noise = np.random.default_rng(0).normal(0, 2, len(SAMPLES))
    for targets, alpha in (SAMPLES[:, 0], 0.003), (SAMPLES[:, 0] + noise, 1):
        tuned, fixed = (KernelRidgeRegressor(alphas=each) for each in ((0.003, 1), (alpha,)))
        assert np.array_equal(*(each.fit(SAMPLES, targets).predict(SAMPLES) for each in (tuned, fixed)))


def test_past_its_limit_ridge_keeps_a_rare_class_and_still_scores_every_sample():
    classes = np.array([0] * 147 + [1] * 3)
    ridge = KernelRidgeClassifier(most=20).fit(SAMPLES + 9 * classes[:, None], classes)
    assert ridge.predictor_.lengths["s"] == 20
    assert np.array_equal(ridge.left_out_.argmax(axis=1), classes)


def test_a_pool_calibrates_a_good_classifier_and_ignores_a_misleading_one():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 2, (3000, 4))
    classes = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    both = np.array([scores / 5, -np.eye(4)[classes]])
    assert fit_weights(both, classes) == pytest.approx([5, 0], rel=0.1)
    assert held_out_chances(both, classes) == pytest.approx(softmax(scores, axis=1), abs=0.05)


def test_a_pool_of_guessers_gets_no_credit_for_its_luck():
    classes, guesses = np.arange(200) % 2, np.random.default_rng(0).normal(size=(100, 200, 2))
    flattered = np.tensordot(fit_weights(guesses, classes), guesses, 1)
    assert np.mean(flattered.argmax(axis=1) == classes) > 0.62
    assert np.mean(held_out_chances(guesses, classes).argmax(axis=1) == classes) < 0.58


def test_pair_decisions_are_libsvms():
    votes = WeightedVoteSVC().fit(SAMPLES, CLASSES)
    arrays = list(votes.predictor_.arrays().values())[:6]
    theirs = votes.svc_.decision_function((SAMPLES - arrays[0]) / arrays[1])
    assert np.allclose([pair_decisions(each, *arrays) for each in SAMPLES], theirs, atol=1e-3)


def test_the_votes_follow_their_formula():
    samples, zones = np.abs(SAMPLES), CLASSES + 1
    votes = WeightedVoteSVC(part_width=4, neighbours=3).fit(samples[1:], zones[1:])
    predictor, sample = votes.predictor_, samples[0]

    distances = []
    for zone in 1, 2, 3:
        own, examples = (
            sample[4 * zone - 4 : 4 * zone],
            samples[1:][zones[1:] == zone, 4 * zone - 4 : 4 * zone],
        )
        distances.append(
            np.sort(np.linalg.norm(examples * own[3] / examples[:, 3:] - own, axis=1))[:3].mean()
        )
    decisions = votes.svc_.decision_function([(sample - predictor.mean) / predictor.scale])[0]
    sums = np.zeros(3)
    for (i, j), decision, (slope, offset) in zip(
        [(0, 1), (0, 2), (1, 2)], decisions, predictor.sigmoids, strict=True
    ):
        chance = 1 / (1 + np.exp(-slope * decision - offset))
        ours, theirs = chance * distances[j] ** 0.25, (1 - chance) * distances[i] ** 0.25
        sums[[i, j]] += np.array([ours, theirs]) / (ours + theirs)
    expected = np.exp(3 * sums)
    assert predictor.probabilities(sample) == pytest.approx(expected / expected.sum(), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "change", "named"),
    [
        ("main.dual", lambda array: -array, "self-test"),
        ("main.dual", lambda array: array[:, 1:], "damaged"),
        ("main.mean", lambda array: array * np.nan, "damaged"),
        ("main.parts", lambda array: array + 99, "do not fit"),
        ("main.mean", lambda array: array.astype(object), "pickle"),
        ("header", lambda _: np.frombuffer(json.dumps({"format": 3}).encode(), np.uint8), "format is 3"),
    ],
)
def test_an_unsound_model_is_refused(content, name, change, named):
    with pytest.raises(ValueError, match=named):
        modelfile.loads(altered(content, name, change))


@given(st.data())
def test_a_damaged_file_is_refused_or_unharmed(content, data):
    at = data.draw(st.integers(0, len(content) - 1))
    for damaged in (
        content[:at],
        content[:at] + data.draw(st.binary(min_size=1, max_size=1)) + content[at + 1 :],
    ):
        with suppress(ValueError):
            assert modelfile.loads(damaged)[0] == ABOUT


def test_every_shipped_model_opens_without_the_daemon():
    script = """
from importlib.resources import files
from rigside_models import modelfile
shipped = (files("rigside_models") / "pretrained").iterdir()
print(len([modelfile.loads(each.read_bytes()) for each in shipped]))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "6\n"
