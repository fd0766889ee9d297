"""What a model learns from one rig: zones, force and direction."""

import io
import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from rigside.errors import InputError
from rigside.judges.strike.features import Window
from rigside.judges.strike.model import DUMMY_ZONES, SHIPPED, ZoneModel
from rigside.judges.strike.rig import Seen
from rigside.training.examples import from_simulation
from rigside.training.fitting import DEFAULT_METHOD, METHODS, train, tuned_votes
from rigside.training.labels import Label
from rigside_sim.target.blows import Workout
from rigside_sim.target.firmware import Target


def session(seconds, seed=5001, number=0):
    return from_simulation(Target(seconds, seed, number, workout=Workout(pause_s=0.4), frames_per_packet=100))


@pytest.fixture(scope="module")
def many():
    return session(360)


@pytest.fixture(scope="module")
def few(many):
    return first(many, 90)


@pytest.fixture(scope="module")
def later():
    return session(160, number=1)


@pytest.fixture(scope="module")
def trained(many):
    return train(many, "many", DEFAULT_METHOD)


@pytest.fixture(scope="module")
def model(trained):
    return ZoneModel(trained.content, "many")


def first(examples, strikes):
    return replace(examples, seen=examples.seen[:strikes], labels=examples.labels[:strikes])


def relabelled(examples, change):
    return replace(
        examples, labels=[replace(each, **change(at, each)) for at, each in enumerate(examples.labels)]
    )


def wired(examples, order):
    """As if each place in a frame held the sensor that `order` names."""
    channels = (3 * np.array(order)[:, None] + np.arange(3)).ravel()

    def moved(window):
        return window._replace(
            samples=window.samples.take(channels, axis=1), gravity=window.gravity[channels]
        )

    seen = [each._replace(contact=moved(each.contact), whole=moved(each.whole)) for each in examples.seen]
    return replace(examples, seen=seen)


def bag(strikes, *, sensors, zones, rate_hz, luck):
    """A rigid bag that is struck from all round. Each zone moves the sensors in its own proportions."""
    rng, shares = np.random.default_rng(luck), np.random.default_rng(0).uniform(0.5, 1.5, (zones, sensors, 2))
    gravity = np.tile(np.float32([0, 0, 1]), sensors)
    seen, labels = [], []
    for index in range(strikes):
        zone, force_n, angle = index % zones, rng.uniform(300, 2000), rng.uniform(-np.pi, np.pi)
        onset = round(0.03 * rate_hz) + rng.random()
        times_s = (np.arange(round(0.16 * rate_hz)) - onset) / rate_hz
        pulse = force_n / 200 * np.sin(np.pi * (times_s / 0.06).clip(0, 1))
        way = shares[zone][:, [0, 0, 1]] * [np.sin(angle), np.cos(angle), 0] + [0, 0, zone / zones]
        samples = np.outer(pulse, way) + gravity + rng.normal(0, 0.01, (len(pulse), len(gravity)))
        window = Window(samples.astype(np.float32), np.ones(len(pulse), bool), onset, float(rate_hz), gravity)
        seen.append(window)
        labels.append(Label("", index, zone + 1, force_n=force_n, direction_deg=np.degrees(angle)))
    return seen, labels


def taught(examples, method=DEFAULT_METHOD):
    return ZoneModel(train(examples, method, method).content, method)


def probabilities(model, examples, stage="strike"):
    return np.array([model.place(stage, window)[1] for window in examples.windows(stage)])


def accuracy(model, examples, stage="strike"):
    return np.mean(probabilities(model, examples, stage).argmax(axis=1) + 1 == examples.zones)


def strength_errors(model, examples):
    """Each force's excess as a share of the truth, and each direction's error in degrees."""
    force_n, direction_deg = np.array([model.strength(window) for window in examples.windows("strike")]).T
    turn = direction_deg - [label.direction_deg for label in examples.labels]
    return force_n / [label.force_n for label in examples.labels] - 1, np.abs((turn + 180) % 360 - 180)


def test_it_makes_under_half_of_libsvms_errors(many, model, later):
    features = many.features("strike", "paper")
    votes = tuned_votes(features, many.zones).fit(features, many.zones)
    libsvm = [votes.predict_variants(row)["libsvm"] for row in later.features("strike", "paper")]
    assert 1 - accuracy(model, later) < 0.5 * np.mean(libsvm != later.zones)
    assert accuracy(model, later, "contact") > 0.92


def test_ten_strikes_a_zone_are_enough(few, later):
    assert accuracy(taught(few), later) > max(0.92, accuracy(taught(few, "energy"), later))


def test_force_and_direction_are_close(model, later):
    excess, turn = strength_errors(model, later)
    assert np.median(np.abs(excess)) < 0.05
    assert np.median(turn) < 3


def test_a_clipped_strikes_force_errs_low(model, later):
    excess = strength_errors(model, later)[0][["clipped" in each.strike.flags for each in later.seen]]
    assert len(excess) > 20
    assert np.mean(excess < 0) > 0.65
    assert np.mean(excess < 0.1) > 0.95


def test_held_out_scores_and_confidence_foretell_a_later_session(many, trained, model, later):
    scores, (excess, turn) = model.about.scores, strength_errors(model, later)
    assert scores["strikes"] == scores["held_out"] == len(many.seen)
    right = trained.held_out.argmax(axis=1) + 1 == many.zones
    assert right.mean() == pytest.approx(scores["held_out_accuracy"], abs=1e-4)
    assert right.mean() == pytest.approx(accuracy(model, later), abs=0.02)
    assert right.mean() == pytest.approx(probabilities(model, later).max(axis=1).mean(), abs=0.02)
    assert scores["held_out_force_error"] == pytest.approx(np.median(np.abs(excess)), abs=0.015)
    assert scores["held_out_direction_error_deg"] == pytest.approx(np.median(turn), rel=0.25)


@pytest.mark.parametrize("method", METHODS)
def test_labels_that_mean_nothing_score_no_better_than_chance(few, method):
    shuffled = np.random.default_rng(0).permutation(few.zones)
    held_out = train(relabelled(few, lambda at, _: {"zone": int(shuffled[at])}), "noise", method).held_out
    assert held_out.sum(axis=1) == pytest.approx(1)
    assert np.mean(held_out.argmax(axis=1) + 1 == shuffled) < 0.25
    assert held_out.max(axis=1).mean() < 0.3


def test_another_wiring_order_turns_the_shipped_network_off(few, later):
    order = [4, 8, 6, 0, 7, 1, 2, 5, 3]
    model = taught(wired(few, order))
    assert (
        sum(each.weight for each in model.details.pools["strike"] if each.predictors == ["strike-shipped"])
        < 0.1
    )
    assert accuracy(model, wired(later, order)) > 0.88


def test_on_another_rig_it_is_as_good_as_the_shipped_model(model):
    other = session(40, seed=5002)
    assert not model.knows(other.seen[0].whole.gravity)
    assert accuracy(model, other) == accuracy(ZoneModel(SHIPPED.read_bytes(), "shipped"), other) > 0.8


def test_one_model_can_learn_two_rigs(few, later):
    other = session(38, seed=5002)
    renamed = [each._replace(strike=msgspec.structs.replace(each.strike, rig="other")) for each in other.seen]
    model = taught(replace(few, seen=few.seen + renamed, labels=few.labels + other.labels))
    assert min(accuracy(model, later), accuracy(model, session(40, 5002, 1))) > 0.88


def test_a_sensor_that_stands_in_for_another_costs_little(model, later):
    assert accuracy(model, wired(later, [0, 1, 2, 3, 4, 5, 6, 7, 3])) > 0.8


def test_only_the_labels_that_have_a_force_or_direction_teach_it(few):
    some = relabelled(
        few,
        lambda at, each: (
            {"force_n": each.force_n if at % 2 else None} | ({"direction_deg": None} if at > 5 else {})
        ),
    )
    trained = train(some, "some", DEFAULT_METHOD)
    model = ZoneModel(trained.content, "some")
    force_n, direction_deg = model.strength(few.seen[0].whole)
    assert (force_n, direction_deg) == (pytest.approx(few.labels[0].force_n, rel=0.4), None)
    assert np.isfinite(trained.held_out_force_n).tolist() == [False, True] * 45
    assert np.isnan(trained.held_out_direction_deg).all()
    assert "held_out_direction_error_deg" not in model.about.scores


def test_zones_keep_the_users_numbers_and_names(few, model):
    own = relabelled(few, lambda _, each: {"zone": 2, "zone_name": "high"} if each.zone < 4 else {"zone": 4})
    trained = train(own, "own", DEFAULT_METHOD)
    assert ZoneModel(trained.content, "own").details.zone_names == [None, "high", None, None]
    assert np.mean(trained.held_out.argmax(axis=1) + 1 == own.zones) > 0.95
    assert model.details.zone_names == list(DUMMY_ZONES)


@pytest.mark.parametrize(
    ("sensors", "zones", "rate_hz"), [(1, 2, 37), (2, 4, 8000), (4, 6, 100), (32, 32, 400)]
)
def test_a_bag_of_any_size_and_rate_is_learnt_all_the_way_round(few, sensors, zones, rate_hz):
    def examples(luck):
        windows, labels = bag(320, sensors=sensors, zones=zones, rate_hz=rate_hz, luck=luck)
        strike = msgspec.structs.replace(few.seen[0].strike, flags=[])
        return replace(few, seen=[Seen(strike, 1, window, window) for window in windows], labels=labels)

    model, later = taught(examples(1)), examples(2)
    excess, turn = strength_errors(model, later)
    assert accuracy(model, later) > 0.95
    assert np.median(np.abs(excess)) < 0.05
    assert np.median(turn) < 3
    assert turn.max() < 45


def test_the_shipped_model_gives_no_strength(few):
    assert ZoneModel(SHIPPED.read_bytes(), "shipped").strength(few.seen[0].whole) == (None, None)


@pytest.mark.parametrize("key", ["features", "predictors"])
def test_a_model_that_names_an_unknown_part_is_refused(trained, key):
    arrays, buffer = dict(np.load(io.BytesIO(trained.content))), io.BytesIO()
    header = json.loads(arrays["header"].tobytes())
    expert = header["about"]["details"]["pools_elsewhere"]["strike"][0]
    expert[key] = "novel" if key == "features" else ["novel"]
    np.savez(buffer, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    with pytest.raises(InputError, match="needs 'novel'"):
        ZoneModel(buffer.getvalue(), "altered")
