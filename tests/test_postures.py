import gzip
import json
from itertools import cycle

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from helpers import real, rigside
from posing import coarse, from_the_left, held, in_a_mirror, lesson, said, strangers, without
from rigside.errors import InputError
from rigside.judges.posture.features import poses_of
from rigside.judges.posture.model import NO_GUESS, PostureModel, posture_name
from rigside.skeleton import JOINT_NAMES, LAYOUTS
from rigside.training.posture import fitting, methods, shipped
from rigside.training.posture.examples import BETWEEN_FOLDS, Examples
from rigside.training.posture.tables import read_examples
from rigside_models import modelfile
from rigside_models.bells import Bells
from rigside_models.forest import Forest
from rigside_models.genetic import GeneticNetworkClassifier, evolve

SHIPPED = PostureModel.shipped()


@pytest.fixture(autouse=True)
def _fewer_samples(monkeypatch):
    monkeypatch.setattr(methods, "_SAMPLES_EACH", 1500)
    monkeypatch.setattr(methods, "_FEWEST_SAMPLES", 5000)


def table(path, layout="coco17", axes="xyc", **bodies):
    names = LAYOUTS[layout]
    lines = [",".join(["subject,clip,frame,label", *(f"{name}_{axis}" for name in names for axis in axes)])]
    for label, frames in bodies.items():
        for frame, body in enumerate(frames):
            joints = dict(zip(JOINT_NAMES, body.tolist(), strict=True))
            cells = (repr(value) for name in names for value in joints.get(name, [0, 0, 0])[: len(axes)])
            lines.append(",".join([f"unknown,{label},{frame},{label}", *cells]))
    text = "\n".join(lines).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def evaluated(*arguments):
    return json.loads(rigside("evaluate", "posture", *arguments, "--json").stdout)


@pytest.mark.parametrize("posture", SHIPPED.postures)
def test_the_shipped_model_knows_strangers_even_coarse_or_in_a_mirror(posture):
    bodies = strangers(posture)
    twin = "_".join({"left": "right", "right": "left"}.get(word, word) for word in posture.split("_"))
    assert (said(SHIPPED, bodies) == posture).mean() >= 0.9
    assert (said(SHIPPED, in_a_mirror(bodies)) == twin).mean() >= 0.9
    assert (said(SHIPPED, coarse(bodies, 25, 0.6)) == posture).mean() >= 0.7


def test_real_people_before_another_camera_stand():
    for name, places in ("motion_coco18", [0]), ("multi_person_body25", [0, *range(4, 10)]):
        names = said(SHIPPED, coarse(from_the_left(name, places), 25, 0.6))
        assert (names[names != "no guess"] == "stand").mean() > 0.9


def test_position_scale_and_the_face_do_not_matter():
    bodies = strangers("squat")
    moved = without(bodies, "NOSE", "EYE", "EAR") * np.float32([1e-3, 1e-3, 1]) - np.float32([1, 1, 0])
    assert np.allclose(SHIPPED.judge(moved), SHIPPED.judge(bodies), atol=0.01)


def test_too_few_joints_give_no_guess_and_a_strange_pose_is_unknown():
    standing = held("stand", azimuth=90)
    assert set(said(SHIPPED, without(standing, "RIGHT"))) == {"stand"}
    for parts in ("KNEE", "ANKLE"), ("SHOULDER",), ("HIP",), ("ANKLE", "ELBOW"):
        assert set(said(SHIPPED, without(standing, *parts))) == {"no guess"}
    for bodies in standing * np.float32([1, -1, 1]), strangers("star"), strangers("lying"):
        assert set(said(SHIPPED, bodies)) == {"unknown"}


@settings(deadline=None)
@given(
    arrays(
        np.float32,
        st.tuples(st.integers(0, 3), st.just(17), st.just(3)),
        elements={"allow_nan": False, "allow_infinity": False},
    )
)
def test_any_bodies_get_an_answer(bodies):
    guesses, confidences = SHIPPED.judge(bodies)
    assert len(guesses) == len(bodies)
    assert ((guesses >= NO_GUESS) & (guesses < len(SHIPPED.postures))).all()
    assert ((confidences >= 0) & (confidences <= 1)).all()


def test_names():
    labels = "PushUp_Low", "push-up low", "Yoga_Warrior2_left", "TPose", "Übung 2"
    assert [*map(posture_name, labels)] == [
        "push_up_low",
        "push_up_low",
        "yoga_warrior2_left",
        "t_pose",
        "übung_2",
    ]


def test_lessons_add_up_and_a_later_mirror_image_stays_apart():
    tree = held("star")
    tree[:, [8, 10]] = held("stand")[:, [8, 10]]  # only the left arm is raised
    first = fitting.fit(lesson(lunge=held("lunge", azimuth=70), east=tree), keeping=SHIPPED)
    assert set(said(first, in_a_mirror(tree))) == {"east"}
    second = fitting.fit(lesson(west=in_a_mirror(tree)), keeping=first)
    assert second.postures == [*SHIPPED.postures, "east", "lunge", "west"]
    assert second.details.templates["stand"] == SHIPPED.details.templates["stand"]
    expected = {"east": tree, "west": in_a_mirror(tree), "lunge": strangers("lunge", (50, 90, 290))}
    for posture, bodies in (expected | {"stand": strangers("stand")}).items():
        assert (said(second, bodies) == posture).mean() >= 0.9


def test_a_lone_sided_posture_is_neither_its_mirror_image_nor_standing():
    model = fitting.fit(lesson(tree_left=held("yoga_tree_left")))
    assert (said(model, strangers("yoga_tree_left")) == "tree_left").mean() >= 0.9
    assert {*said(model, held("yoga_tree_right")), *said(model, held("stand"))} == {"unknown"}


def test_folds_never_part_neighbours():
    poses, labels = poses_of(held("t", frames=120)), np.array(["a", "b"]).repeat(60)
    nobody, pairs = np.full(120, ""), np.tile(np.array(["x", "y"]).repeat(30), 2)
    for subjects, clips, way in (pairs, labels, "subject"), (nobody, pairs, "clip"):
        folds, by = Examples(poses, labels, subjects, clips).folds()
        assert (by, folds.tolist()) == (way, ([0] * 30 + [1] * 30) * 2)
    folds, by = Examples(poses, labels, nobody, labels).folds()
    assert (by, folds[:16].tolist()) == (
        "time block",
        [BETWEEN_FOLDS] * 2 + [0] * 8 + [BETWEEN_FOLDS] * 4 + [1] * 2,
    )


def test_every_layout_reads_alike_packed_or_not(tmp_path):
    bodies = without(held("t", frames=3), "LEFT_WRIST")
    for layout, axes, suffix in zip(LAYOUTS, cycle(["xyc", "xy"]), cycle([".csv", ".csv", ".csv.gz"])):
        examples = read_examples([table(tmp_path / f"t{suffix}", layout, axes, PushUp=bodies, PUSHUP=bodies)])
        assert examples.postures == ["push_up"]
        assert np.array_equal(examples.poses[::2], poses_of(bodies), equal_nan=True)


@settings(deadline=None, max_examples=40)
@given(
    at=st.integers(0, 2000),
    junk=st.binary(max_size=6) | st.sampled_from([b"1e99", b",", b"\n"]),
    packed=st.booleans(),
)
def test_a_damaged_table_is_read_or_refused(tmp_path_factory, at, junk, packed):
    path = table(tmp_path_factory.mktemp("t") / ("t.gz" if packed else "t.csv"), t=np.ones((9, 17, 3)))
    content = path.read_bytes()
    path.write_bytes(content[: at % len(content)] + junk + content[at % len(content) + 1 :])
    try:
        outcome = len(read_examples([path])) <= 10
    except InputError as error:
        outcome = str(path) in str(error)
    assert outcome


@pytest.mark.parametrize("method", ["network", "paper"])
def test_train_and_evaluate(tmp_path, method):
    taught = table(tmp_path / "taught.csv.gz", SideLunge=held("lunge"), Stand=held("stand"))
    model = tmp_path / "mine.npz"
    assert "by time block" in rigside("train", "posture", taught, "--method", method, "--out", model).stdout
    assert PostureModel(model.read_bytes(), "").about.scores["held_out_accuracy"] == 1
    legless = without(held("stand", 2, frames=10), "KNEE")
    other = {"side lunge": held("lunge", 2), "STAND": legless, "star": held("star", 2)}
    scores = evaluated(table(tmp_path / "other.csv", **other), "--model", model)
    expected = {"accuracy": 0.75, "known": 40, "no_guess": 10, "unknown_rejected": 1, "fitted_on": 0}
    assert {key: scores[key] for key in expected} == expected
    assert "fitted on about 100%" in rigside("evaluate", "posture", taught, "--set", f"model={model}").stdout


def test_the_papers_comparison(tmp_path):
    scores = evaluated(
        table(tmp_path / "t.csv", t=held("t"), squat=held("squat")), "--protocol", "paper", "--seeds", 1
    )
    assert scores["starts"]["chaotic"]["first_error"] < scores["starts"]["plain"]["first_error"]
    assert scores["accuracy"] > 0.9


def test_what_cannot_be_taught(tmp_path):
    bodies = held("t")
    for rows, more, named in [
        ({"Unknown": bodies}, [], "'unknown' cannot be taught"),
        ({"t": without(bodies, "KNEE")}, [], "t has 0"),
        ({"t": bodies}, ["--method", "paper"], "2 to 25 postures"),
        ({"t": bodies}, ["--keep", tmp_path / "none.npz"], "none.npz"),
        ({"t": bodies}, ["--labels", tmp_path / "t.csv"], "--labels is for recordings"),
        ({}, [], "no labelled rows"),
    ]:
        path = table(tmp_path / "t.csv", **rows)
        assert (
            named in rigside("train", "posture", path, *more, "--out", tmp_path / "m.npz", fails=True).stderr
        )


def test_recordings_and_frames_with_labels(tmp_path):
    how = "--routine", "t:3;star:3", "--people", 2, "--seconds", 2
    rigside("sim", "pose", *how, "--out", tmp_path / "take.mcap")
    scores = evaluated(tmp_path)
    assert (scores["accuracy"], scores["unknown_rejected"]) == (1, 1)
    frames, labels = tmp_path / "frames", tmp_path / "mine.csv"
    frames.mkdir()
    for number, body in enumerate(np.concatenate([held("t"), held("stand")])):
        (frames / f"{number:012}_keypoints.json").write_text(
            json.dumps({"people": [{"pose_keypoints_2d": body.ravel().tolist()}]})
        )
    labels.write_text("time_s,until_s,posture\n1,2.9,T\n4,5.9,Stand\n")
    scores = evaluated(frames, "--labels", labels, "--set", "rate_hz=10")
    assert scores["said"] == {"stand": {"stand": 20}, "t": {"t": 20}}
    labels.write_text("time_s,until_s,posture,person\n1,2,t,7\n")
    assert "no camera shows" in rigside("evaluate", "posture", frames, "--labels", labels, fails=True).stderr


def test_the_shipped_model_credits_its_table_and_rejects_the_rest_of_it():
    scores = evaluated(real(shipped.TABLE))
    assert (scores["fitted_on"], SHIPPED.about.trained_on) == (1, shipped.CREDIT)
    assert min(scores["accuracy"], scores["unknown_rejected"]) > 0.98


def test_a_model_whose_parts_do_not_fit_is_refused():
    about, predictors = modelfile.loads(SHIPPED.content)
    network = {
        "posture": (predictors["posture"], np.ones((1, predictors["posture"].lengths["f"]), np.float32))
    }
    stand = about.details["templates"]["stand"]
    for change in {"templates": {"stand": stand}}, {"templates": {"unknown": stand}}, {"inputs": "angles"}:
        with pytest.raises(InputError, match="not a usable model"):
            PostureModel(
                modelfile.dumps(msgspec.structs.replace(about, details=about.details | change), network), ""
            )


@parametrize_with_checks([GeneticNetworkClassifier(hidden=3, epochs=5, start="genetic")])
def test_scikit_learns_conventions(estimator, check):
    check(estimator)


def test_evolution_beats_chance_and_chaos_helps_on_a_bowl():
    def bowl(genes):
        return np.square(genes - 0.2).mean()

    genetic, chaotic = (
        bowl(evolve(bowl, 100, np.random.default_rng(0), chaotic=each)) for each in (False, True)
    )
    assert chaotic < genetic < min(map(bowl, np.random.default_rng(0).uniform(-1, 1, (300, 100))))


def test_the_forest_and_the_bells_agree_with_their_definitions():
    samples, classes = make_classification(
        200, 6, n_informative=4, n_redundant=0, n_classes=3, random_state=0
    )
    samples = samples.astype(np.float32)
    fitted = ExtraTreesClassifier(5, random_state=0).fit(samples[:100], classes[:100])
    forest = Forest.of(fitted)
    assert np.allclose([*map(forest.answers, samples)], fitted.predict_proba(samples))
    with pytest.raises(ValueError, match="do not fit"):
        Forest(forest.roots, forest.nodes * [1, 0], forest.thresholds, forest.sizes)
    assert np.mean([*map(Bells.around([samples], 0, 0).answers, samples)]) == pytest.approx(1, abs=1e-4)
