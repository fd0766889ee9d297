import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from rigside_models import modelfile
from rigside_models.fuzzy import FuzzyClusterSVC, fuzzy_c_means
from rigside_models.fuzzy_predictor import memberships


def opposite_rules(seed):
    """Two groups, with the classes the other way round in each: no one line parts them."""
    samples, group = make_blobs(300, centers=[(-6, 0, -6), (6, 0, 6)], random_state=seed)
    return samples, (samples[:, 1] > 0) ^ group


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("combine", ["blend", "nearest"])
def test_it_keeps_scikit_learns_conventions(combine):
    check_estimator(FuzzyClusterSVC(combine=combine))


def test_fuzzy_c_means_finds_the_centres():
    centres = [(-5, 0), (0, 6), (5, 0)]
    found = fuzzy_c_means(make_blobs(600, centers=centres, random_state=0)[0], 3, 2.0, seed=0)
    assert np.allclose(sorted(found.tolist()), centres, atol=0.25)


def test_memberships_go_by_the_inverse_square_of_distance():
    shares = memberships(np.array([[1.0], [0.0]]), np.array([[0.0], [3.0]]), fuzziness=2)
    assert np.allclose(shares, [[0.8, 0.2], [1, 0]])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [({"sigma": 2}, {"gamma": 1 / 8}), ({"degree": 2}, {"kernel": "poly", "degree": 2, "coef0": 1})],
)
def test_with_one_cluster_it_is_an_svc(ours, theirs):
    samples, labels = opposite_rules(0)
    standard = StandardScaler().fit_transform(samples)
    expected = SVC(C=1, **theirs).fit(standard, labels).decision_function(standard)
    chances = FuzzyClusterSVC(1, C=1, **ours).fit(samples, labels).predict_proba(samples)
    assert np.allclose(np.log(chances[:, 1] / chances[:, 0]) / 2, expected, atol=0.02)


@pytest.mark.parametrize("combine", ["blend", "nearest"])
def test_each_cluster_has_its_own_rule(combine):
    def score(clusters):
        estimator = FuzzyClusterSVC(clusters, combine, degree=1)
        return estimator.fit(*opposite_rules(0)).score(*opposite_rules(1))

    assert score(2) > 0.95
    assert score(1) < 0.75


def test_blending_is_in_doubt_between_clusters_that_disagree():
    blend, nearest = (
        FuzzyClusterSVC(2, combine).fit([[-5], [-4], [4], [5]], [0, 0, 1, 1]).predict_proba([[0.2]])[0, 1]
        for combine in ("blend", "nearest")
    )
    assert 0.5 < blend < 0.6 < nearest


def test_it_answers_the_same_after_saving():
    samples, labels = opposite_rules(0)
    estimator, samples = FuzzyClusterSVC(3).fit(samples, labels), samples.astype(np.float32)
    about = modelfile.About("gait", "test", "fcm-svm", "blobs", {}, {})
    _, loaded = modelfile.loads(modelfile.dumps(about, {"it": (estimator.predictor_, samples[:3])}))
    assert np.array_equal([loaded["it"].answers(each) for each in samples], estimator.predict_proba(samples))


@pytest.mark.parametrize("settings", [{"combine": "vote"}, {"clusters": 0}, {"fuzziness": 1}, {"sigma": 0}])
def test_it_refuses_senseless_settings(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        FuzzyClusterSVC(**settings).fit(*opposite_rules(0))
