import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import of_kind, real, replayed, rigside
from rigside.errors import InputError
from rigside.judges.gait.model import GaitModel
from rigside.training.gait import fitting
from rigside.training.gait.people import read_people
from rigside_sim.mocap.walk import Walk

HEADER = "group,age_years,height_m,cadence_steps_min,stride_length_m"


def table(path, groups=("Healthy", "shuffling"), seed=0):
    """Adults, of whom the second group takes short steps."""
    rng, lines = np.random.default_rng(seed), [HEADER]
    for index in range(40):
        walk = Walk(leg_length_m=rng.uniform(0.8, 1), stride=rng.normal(0.6 if index % 2 else 1, 0.04))
        cadence = rng.normal(60 / walk.step_s, 4)
        lines.append(
            f"{groups[index % 2]},{20 + index},{walk.leg_m / 0.52:.2f},{cadence:.1f},{2 * walk.step_m:.2f}"
        )
    path.write_text("\n".join(lines))
    return path


@pytest.fixture(autouse=True)
def few_repeats(monkeypatch):
    monkeypatch.setattr(fitting, "_MOST_REPEATS", 1)


def test_the_shipped_norms_call_left_out_children_typical():
    children, _ = read_people([real("gait-tables/typical_children.csv")])
    assert fitting.cross_validated(children, None).accuracy >= 0.9
    shipped, fitted = GaitModel.shipped().details.norms, fitting.fit_norms(children)
    assert np.allclose(fitting.normalised(children, shipped), fitting.normalised(children, fitted))


def test_normalising_takes_out_age_and_leg_length():
    children, _ = read_people([real("gait-tables/typical_children.csv")])
    normalised = fitting.normalised(children, fitting.fit_norms(children))
    for size in children.ages_years, children.legs_m:
        assert np.abs(np.corrcoef(size, children.values.T)[0, 1:]).min() > 0.7
        assert np.abs(np.corrcoef(size, normalised.T)[0, 1:]).max() < 0.01


def test_the_papers_protocol_on_real_adults():
    result = rigside("evaluate", "gait", real("gait-tables/adults.csv"), "--protocol", "paper", "--json")
    scores = json.loads(result.stdout)
    assert (scores["people"], len(scores["methods"])) == (61, 8)
    assert "Left out 3" in result.stderr
    assert min(scores["balanced_accuracy"], scores["methods"]["plain svc"]["balanced_accuracy"]) > 0.6


@pytest.mark.parametrize("method", ["fcm-svm", "paper", "svc"])
def test_a_trained_model_judges_new_people(tmp_path, method):
    model = tmp_path / "clinic.npz"
    said = rigside("train", "gait", table(tmp_path / "a.csv"), "--method", method, "--out", model).output
    assert "plain svc" in said
    result = rigside("evaluate", "gait", table(tmp_path / "b.csv", seed=1), "--model", model, "--json")
    assert json.loads(result.stdout)["accuracy"] > 0.95


def test_a_trained_model_judges_recordings_within_its_ages(tmp_path):
    model = tmp_path / "clinic.npz"
    rigside("train", "gait", table(tmp_path / "a.csv", ("A", "B")), "--typical", "a", "--out", model)
    for age, stride, verdict in (40, 1, "typical"), (40, 0.6, "atypical"), (9, 1, None):
        walk = tmp_path / f"{verdict}.mcap"
        rigside("sim", "gait", "--seconds", 4, "--age", age, "--stride", stride, "--out", walk)
        [found] = of_kind("gait", replayed(walk, "--set", f"model={model}"))
        assert (found.verdict, found.model.name) == (verdict, "clinic")


def test_a_table_of_typical_people_gives_norms_alone(tmp_path):
    path, model = table(tmp_path / "a.csv"), tmp_path / "norms.npz"
    typical = tmp_path / "typical.csv"
    typical.write_text("\n".join(line for line in path.read_text().splitlines() if "shuffling" not in line))
    rigside("train", "gait", typical, "--out", model)
    assert json.loads(rigside("evaluate", "gait", path, "--model", model, "--json").stdout)["accuracy"] > 0.9


@pytest.mark.parametrize("name", ["walk.trc", "walk.mcap"])
def test_foot_strikes_are_scored_against_the_simulators_labels(tmp_path, name):
    rigside("sim", "gait", "--seconds", 6, "--treadmill", "--out", tmp_path / name)
    scores = json.loads(rigside("evaluate", "gait", tmp_path / name, "--json").stdout)
    assert scores["found"] >= scores["labels"] - 1 >= 10
    assert scores["mean_error_ms"] < 10


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEADER}\nA,30,1.8,110,1.4\nB,30,1.8,100,1.1", "--typical; the groups are a, b"),
        (f"{HEADER}\ncontrol,30,180,110,1.4", "line 2: height_m is 180"),
        (f"{HEADER}\ncontrol,30,1.8,110,", "no row has all of"),
        (f"{HEADER}\ncontrol,30,1.8,110,1.4", "8 typical people or more"),
        (HEADER + "\ncontrol,30,1.8,110,1.4" * 9 + "\npark,70,1.8,100,1", "5 people in other groups"),
        (HEADER, "no row has all of"),
        ("group,stride\ncontrol,1", "age_years and cadence_steps_min"),
    ],
)
def test_a_table_that_cannot_serve_says_why(tmp_path, text, message):
    (path := tmp_path / "a.csv").write_text(text)
    assert message in rigside("train", "gait", path, "--out", tmp_path / "a.npz", fails=True).output


def test_the_shipped_model_is_not_scored_on_adults(tmp_path):
    assert "age from 3 to 14" in rigside("evaluate", "gait", table(tmp_path / "a.csv"), fails=True).output


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(
            *map(st.sampled_from, (["30", "31", ""], ["1.8", "1.7", ""], ["110", "90"], ["1.4", "1", "NA"]))
        ),
        min_size=20,
        max_size=30,
    )
)
def test_any_table_gives_a_sound_model_or_a_message(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("table") / "a.csv"
    lines = [",".join(["park" if index % 3 == 0 else "control", *row]) for index, row in enumerate(rows)]
    path.write_text("\n".join([HEADER, *lines]))
    try:
        people, incomplete = read_people([path])
        model = fitting.train(people, "any", "fcm-svm", fitting.classifier("fcm-svm"))
    except InputError as error:
        assert "the new model" not in str(error)  # noqa: PT017 - either outcome will do
    else:
        assert fitting.evaluate(people, model)[1] == len(rows) - incomplete
