import json
from functools import partial

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import replayed, rigside
from rigside.errors import InputError
from rigside.judges.vault.model import VaultModel
from rigside.training.judged import of_scene
from rigside.training.vault import fitting
from rigside.training.vault.attempts import from_simulation, read_labels
from rigside.training.vault.gates import fit_gates
from rigside_models.elm import EvolvedElmClassifier
from rigside_sim.mocap.vault import Vaulting


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    path = tmp_path_factory.mktemp("vault") / "ada.trc"
    rigside("sim", "vault", "--out", path, "--attempts", 24, "--rate", 50, "--drills", 0)
    return path


@pytest.fixture(scope="module")
def attempts():
    sessions = (Vaulting(10, seed, rate_hz=60, drills=0) for seed in range(6))
    return [attempt for each in sessions for _, attempt in from_simulation(each)]


@pytest.fixture(autouse=True)
def quick_methods(monkeypatch):
    monkeypatch.setitem(fitting._MACHINES, "de-relm", partial(EvolvedElmClassifier, generations=3))
    monkeypatch.setattr(fitting, "_SVM_GRID", {"C": [10], "gamma": [0.01]})
    monkeypatch.setattr(fitting, "_PAPER_SPLITS", 2)
    monkeypatch.setattr(fitting, "_FOLDS", 2)


def test_the_shipped_model_on_new_athletes(attempts):
    assert 0.6 < np.mean([each.cleared for each in attempts]) < 0.85
    assert np.mean(fitting.right(VaultModel.shipped().classifier, attempts)) >= 0.88


def test_gates_are_found_on_the_margins_that_matter():
    luck = np.random.default_rng(0)
    margins = luck.uniform(0, 0.5, (300, 4))
    gates = fit_gates(margins, (margins[:, 0] > 0.1) & (margins[:, 2] < 0.4) & (luck.random(300) > 0.04))
    assert np.sign(gates.slopes).tolist() == [1, 0, -1, 0]
    assert gates.thresholds[[0, 2]] == pytest.approx([0.1, 0.4], abs=0.015)
    assert gates.ceiling == pytest.approx(0.96, abs=0.03)


def test_geometry_outranks_whatever_was_learnt(attempts):
    perverse = fitting.fit([each._replace(cleared=not each.cleared) for each in attempts], fitting.DEFAULT)
    for each in attempts:
        assert perverse.chance(each.measures | {"hips_over_bar_m": 0.3}) > 0.5
        assert perverse.chance(each.measures | {"hips_over_bar_m": 0.0}) < 0.5


@pytest.mark.parametrize("method", fitting.METHODS)
def test_a_model_judges_live_as_it_was_fitted(attempts, method):
    model = VaultModel(fitting.train(attempts, "club", method, "simulation").content, "")
    (vault, *_) = of_scene(Vaulting(10, 0, rate_hz=60, drills=0).scene(), "vault", model)
    assert vault.probability == pytest.approx(
        fitting.fit(attempts, method).chance(attempts[0].measures), abs=1e-3
    )
    assert "untaught" not in vault.flags
    assert len(model.cleared_by("ADA")) == sum(each.cleared for each in attempts[:10])
    assert model.cleared_by("Nobody") == []


def test_training_by_labels_or_by_the_bar_and_then_evaluating(take, tmp_path):
    bare = tmp_path / "bare.trc"
    bare.write_bytes(take.read_bytes())
    for path in take, bare:
        assert (
            "of 24 held-out attempts" in rigside("train", "vault", path, "--out", tmp_path / "ada.npz").stdout
        )
    assert not any(
        "bar alone" in words
        for each in replayed(bare, "--set", f"model={tmp_path}/ada.npz", "--set", "judge=vault")
        for words in each.advice
    )
    scores = json.loads(rigside("evaluate", "vault", take, "--model", tmp_path / "ada.npz", "--json").stdout)
    assert (scores["found"], scores["models"], scores["scored_on"]) == (24, ["ada"], "simulation")
    assert scores["accuracy"] == np.trace(scores["confusion"]) / 24 > 0.8


def test_the_papers_protocol(take):
    scores = json.loads(rigside("evaluate", "vault", take, "--protocol", "paper", "--json").stdout)
    assert list(scores["methods"]) == ["svm", "elm", "relm", "de-relm", "gates"]
    assert scores["accuracy"] == scores["methods"]["de-relm"]


def test_what_is_missing_is_named(tmp_path):
    path, labels = tmp_path / "two.trc", tmp_path / "two.labels.csv"
    bar = rigside("sim", "vault", "--out", path, "--attempts", 2, "--no-bar-markers").stderr.splitlines()[0]

    def refusal(*more):
        return rigside("train", "vault", path, "--out", tmp_path / "m.npz", *more, fails=True).stderr

    assert "no bar is known" in refusal()
    assert "does not stand across" in refusal("--set", "bar=[[50, 4, -2], [50, 4, 2]]")
    assert "4 cleared and 4 failed attempts at least" in refusal("--set", bar.replace(" ", ""))
    labels.write_text("time_s,cleared\n99,yes\n")
    assert "no label is within 3 s" in refusal()
    labels.unlink()
    assert "there are no labels" in refusal()


def test_labels_as_people_write_them(tmp_path):
    words = "Yes no TRUE false 1 0 1,0 -1 O x - cleared Failed".split()  # noqa: SIM905
    (path := tmp_path / "sheet.csv").write_text(
        "Time (s);Cleared\n" + "".join(f"1,5;{each}\n" for each in words)
    )
    assert [(each.time_s, each.cleared) for each in read_labels(path)] == [(1.5, True), (1.5, False)] * 6
    path.write_text("time_s,cleared\n1,4.20\n")
    with pytest.raises(InputError, match=r"line 2: cleared is '4.20'"):
        read_labels(path)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.text('0123456789.,;-xo \n"', max_size=20))
def test_any_labels_are_read_or_refused(tmp_path_factory, rows):
    (path := tmp_path_factory.getbasetemp() / "any.csv").write_text(f"time_s,cleared\n{rows}")
    try:
        labels = read_labels(path)
    except InputError:
        return
    assert labels
    msgspec.convert([(each.time_s, each.cleared) for each in labels], list[tuple[float, bool]])
