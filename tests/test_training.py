"""`train` and `evaluate`, as a researcher runs them."""

import csv
import json
from dataclasses import replace

import joblib
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from helpers import of_kind, replayed, rigside
from rigside.config import Config
from rigside.files.inputs import open_input
from rigside.files.recording import write_recording
from rigside.judges.strike.model import DUMMY_ZONES, ZoneModel
from rigside.loadout import Loadout, read_model
from rigside.settings import parse_settings, with_keys
from rigside.training import shipped


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    for name, seed, session, seconds in ("taught", 100, 0, 120), ("later", 100, 1, 90), ("other", 101, 0, 30):
        how = ["--seed", seed, "--session", session, "--seconds", seconds, "--pause", 0.5, "--batch", 20]
        rigside("sim", "target", "--out", folder / f"{name}.mcap", *how)
    rigside("train", "strike", folder / "taught.mcap", "--out", folder / "default.npz")
    return folder


def evaluated(*arguments):
    return json.loads(rigside("evaluate", "strike", *arguments, "--json").stdout)


def test_the_default_beats_the_paper_on_a_later_recording(folder):
    rigside(
        "train",
        "strike",
        folder / "taught.mcap",
        "--method",
        "paper",
        "--out",
        folder / "paper.npz",
        "--no-report",
    )
    default, paper = (
        evaluated(folder / "later.mcap", "--model", folder / name) for name in ("default.npz", "paper.npz")
    )
    assert default["accuracy"] > paper["accuracy"] > 0.65
    assert default["accuracy"] > 0.88
    assert sum(map(sum, default["confusion"])) == default["found"] >= 0.97 * default["labels"]


def test_a_model_is_untaught_on_any_rig_but_its_own(folder):
    own, other = (
        of_kind("strike", replayed(folder / name, "--set", f"model={folder / 'default.npz'}"))
        for name in ("later.mcap", "other.mcap")
    )
    assert not any("untaught" in each.flags for each in own)
    assert all("untaught" in each.flags for each in other)
    assert (own[0].model.name, own[0].model.trained_on) == ("default", "simulation")


def test_the_model_kept_for_a_rig_is_used_unasked(folder, tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "dummy-1.npz").write_bytes((folder / "default.npz").read_bytes())
    (tmp_path / "rigside.toml").write_text('data_dir = "."')
    assert evaluated(folder / "later.mcap", "--config", tmp_path / "rigside.toml")["models"] == ["default"]
    assert evaluated(folder / "later.mcap")["models"] == ["shipped"]


def test_a_recorded_model_follows_its_rig_through_a_renaming(folder):
    model = read_model(folder / "default.npz")
    recorded = Loadout(Config(), {"dummy-1": model})
    for setting, rig in ("id=1", "dummy"), ("name=bob", "bob-1"):
        changed = recorded.changed_to(with_keys(Config(), parse_settings([setting])))
        assert changed.kit(changed.config.target[0], rig).model is model


def test_a_folder_of_two_rigs_teaches_both_and_the_old_model_is_kept(folder, tmp_path):
    (out := tmp_path / "all.npz").write_bytes(b"earlier")
    assert "Model shipped placed" in rigside("train", "strike", folder, "--out", out, "--no-report").stdout
    assert len(read_model(out).details.mounts) == 2
    assert (tmp_path / "all.npz.previous").read_bytes() == b"earlier"


def test_the_papers_protocol_compares_its_three_classifiers(folder):
    result = evaluated(folder / "other.mcap", "--protocol", "paper")
    assert list(result["methods"]) == ["libsvm", "weighted", "weighted_rescaled"]
    assert all(0.3 < accuracy < 1 for accuracy in result["methods"].values())


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda rows: ["9000,1"], "no label is within"),
        (lambda rows: [row for row in rows if row.split(",")[1] == "4"], "two zones"),
        (lambda rows: rows[:12], "each zone needs 3"),
    ],
)
def test_labels_that_cannot_teach_say_why(folder, tmp_path, change, named):
    header, *rows = (folder / "other.labels.csv").read_text().splitlines()
    (tmp_path / "few.csv").write_text("\n".join([header, *change(rows)]))
    command = [
        "train",
        "strike",
        folder / "other.mcap",
        "--labels",
        tmp_path / "few.csv",
        "--out",
        tmp_path / "x.npz",
    ]
    assert named in rigside(*command, fails=True).stderr
    assert not (tmp_path / "x.npz").exists()


def test_a_file_that_is_no_model_is_named(folder):
    result = rigside(
        "evaluate", "strike", folder / "other.mcap", "--model", folder / "other.mcap", fails=True
    )
    assert "other.mcap is not a usable model" in result.stderr


def test_the_shipped_model_can_be_built_again():
    about = ZoneModel(shipped.build(dummies=12), "the rebuilt model").about
    assert (about.name, about.trained_on) == ("shipped", "simulation")
    assert about.scores["held_out_strike_accuracy"] > 0.3


def test_force_and_direction_are_given_only_on_the_rig_that_taught_them(folder):
    result = evaluated(folder / "later.mcap", "--model", folder / "default.npz")
    assert result["force_error"] < 0.1
    assert result["direction_error_deg"] < 3
    elsewhere = of_kind("strike", replayed(folder / "other.mcap", "--set", f"model={folder / 'default.npz'}"))
    assert {(each.force_n, each.direction_deg) for each in elsewhere} == {(None, None)}


def test_both_commands_write_one_report(folder, tmp_path):
    rigside("evaluate", "strike", folder / "other.mcap")
    for path in folder / "default.report.html", tmp_path / "other.evaluation.html":
        page = path.read_text()
        assert all(part in page for part in ("Confusion matrix", "per zone", "<circle", "solar_plexus"))
        assert all(f"<th>{method}<" in page for method in ("blend", "energy", "paper", "shipped"))
        assert "another order" not in page


def test_a_log_with_ones_own_zone_names_trains(tmp_path):
    for name, session in ("monday", 0), ("tuesday", 1):
        how = ["--seed", 100, "--session", session, "--seconds", 20, "--zones", "1,9", "--scatter", 1]
        rigside("sim", "target", "--out", f"{name}.txt", "--format", "numbers", "--wiring", "1,6,9", *how)
        rows = list(csv.DictReader((tmp_path / f"{name}.labels.csv").read_text().splitlines()))
        # Tuesday's begin with the other zone, and are spelt otherwise.
        names = [{"1": "Top pad", "9": "Low"}, {"1": "top_pad", "9": "LOW"}][session]
        rows.sort(key=lambda row: row["zone"], reverse=bool(session))
        lines = [f"{row['time_s']};{names[row['zone']]}" for row in rows]
        (tmp_path / f"{name}.labels.csv").write_text("\n".join(["time_s;zone", *lines]))
    rigside("train", "strike", "monday.txt", "--set", "time_unit=ms", "--out", "pads.npz")
    assert read_model(tmp_path / "pads.npz").details.zone_names == ["Top pad", "Low"]
    assert evaluated("tuesday.txt", "--set", "time_unit=ms", "--model", "pads.npz")["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("classifier", "method", "column"),
    [(LogisticRegression(), "blend", "zone"), (RidgeClassifier(), "paper", "zone_name")],
)
def test_any_classifier_fitted_to_the_feature_table_serves_if_trusted(folder, classifier, method, column):
    rigside("features", "strike", folder / "taught.mcap", "--method", method, "--out", "table.csv")
    table = np.genfromtxt("table.csv", None, delimiter=",", names=True)
    features = np.column_stack([table[name] for name in table.dtype.names if name.startswith("f_")])
    fitted = make_pipeline(StandardScaler(), classifier).fit(features, table[column])
    joblib.dump(fitted, "mine.joblib")

    assert (
        "trust_pickle"
        in rigside("replay", folder / "taught.mcap", "--set", "model=mine.joblib", fails=True).stderr
    )
    judged = of_kind(
        "strike", replayed(folder / "taught.mcap", "--set=model=mine.joblib", "--set=trust_pickle=true")
    )
    by_time = {each.time_s: getattr(each, column) for each in judged}
    assert [by_time[time_s] for time_s in table["time_s"]] == fitted.predict(features).tolist()
    assert (judged[0].confidence is None) == (method == "paper")
    assert judged[0].zone_name in (DUMMY_ZONES if column == "zone_name" else [None])
    assert (
        "strike"
        in rigside(
            "replay", folder / "other.mcap", "--set=model=mine.joblib", "--set=trust_pickle=true"
        ).stdout
    )


class _Touches:
    def __reduce__(self):
        return open, ("touched", "w")


def test_a_recording_cannot_trust_its_own_pickle(folder, tmp_path):
    joblib.dump(_Touches(), "theirs.joblib")
    config = with_keys(Config(), {"model": str(tmp_path / "theirs.joblib"), "trust_pickle": True})
    for models in {}, {"dummy": (tmp_path / "theirs.joblib").read_bytes()}:
        with open_input(folder / "other.mcap") as (header, batches):
            write_recording(tmp_path / "theirs.mcap", replace(header, config=config, models=models), batches)
        assert "trust_pickle" in rigside("replay", "theirs.mcap", fails=True).stderr
    assert not (tmp_path / "touched").exists()
