import io
import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.utils.estimator_checks import parametrize_with_checks

from rigside_models import modelfile
from rigside_models.network import NetworkClassifier
from rigside_models.predictors import pair_decisions
from rigside_models.ridge import KernelRidgeClassifier
from rigside_models.votes import WeightedVoteSVC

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


@parametrize_with_checks(ESTIMATORS)
def test_scikit_learns_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_a_saved_model_answers_as_its_estimator(estimator):
    about, predictors = modelfile.loads(saved(estimator))
    assert about == ABOUT
    assert np.array_equal(
        [predictors["main"].probabilities(each) for each in SAMPLES], estimator.predict_proba(SAMPLES)
    )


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
        ("header", lambda _: np.frombuffer(json.dumps({"format": 2}).encode(), np.uint8), "format is 2"),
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
