import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import make_classification
from sklearn.linear_model import Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from rigside_models.elm import ElmClassifier, EvolvedElmClassifier, RegularisedElmClassifier

SAMPLES, CLASSES = make_classification(500, 16, n_informative=4, class_sep=1.5, random_state=0)
TAUGHT = SAMPLES[:150], CLASSES[:150]


@parametrize_with_checks(
    [ElmClassifier(), RegularisedElmClassifier(), EvolvedElmClassifier(candidates=5, generations=2)]
)
def test_scikit_learns_conventions(estimator, check):
    check(estimator)


def test_the_output_weights_are_a_ridge_fit_to_sigmoids():
    machine = EvolvedElmClassifier(candidates=10, generations=10).fit(*TAUGHT)
    net, targets = machine.predictor_, 2 * TAUGHT[1] - 1
    units = expit(2 * ((TAUGHT[0] - net.mean) / net.scale @ net.hidden.T + net.hidden_bias))
    outputs = Ridge(machine.alpha_, fit_intercept=False).fit(units, targets).predict(units)
    assert np.array_equal(machine.predict(TAUGHT[0]), outputs > 0)
    assert machine.error_ == pytest.approx(np.sqrt(np.mean((outputs - targets) ** 2)), abs=1e-3)
    assert np.abs(2 * net.hidden).max() <= 1


def test_evolution_beats_random_hidden_weights():
    short, long = (
        EvolvedElmClassifier(hidden=3, candidates=30, generations=each).fit(*TAUGHT) for each in (0, 200)
    )
    assert long.error_ < 0.9 * short.error_
    new = SAMPLES[150:], CLASSES[150:]
    assert long.score(*new) > RegularisedElmClassifier(hidden=3).fit(*TAUGHT).score(*new) + 0.05


def test_each_trial_is_made_of_three_other_candidates():
    machine = EvolvedElmClassifier(candidates=4, mutation=0.5, crossover=1)
    for seed in range(10):
        trials = machine._trials(np.eye(4, dtype=np.float32), np.random.default_rng(seed))
        assert np.array_equal(np.sort(trials), [[-0.5, 0, 0.5, 1]] * 4)
        assert not trials.diagonal().any()


@pytest.mark.parametrize("estimator", [ElmClassifier(hidden=0), EvolvedElmClassifier(candidates=3)])
def test_impossible_settings_are_refused(estimator):
    with pytest.raises(ValueError, match="at least"):
        estimator.fit(*TAUGHT)
