"""Models taught on one session of a simulated dummy and scored on a later one, beside tuned LibSVM.

The dummies are the first of their seeds on which LibSVM scores what it did on the paper's rig, give or take.
No training or tuning used those seeds. Times are of the processor, on one core.
"""

import time
import timeit
from dataclasses import replace
from functools import partial
from itertools import count, islice

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from accuracy import show
from rigside.judges.strike.model import SHIPPED, ZoneModel
from rigside.training.examples import from_simulation
from rigside.training.fitting import DEFAULT_METHOD, train, tuned_votes
from rigside_sim.target.blows import Workout
from rigside_sim.target.chips import ChipSettings
from rigside_sim.target.firmware import Target

FIRST_SEED, DUMMIES = 21_000, 12
LIBSVM_BETWEEN = 0.88, 0.95


def dummies(rate_hz):
    """For each, about 900 strikes to teach with and 600 later ones."""
    for seed in count(FIRST_SEED):
        how = {"chips": ChipSettings(rate_hz), "workout": Workout(pause_s=0.6), "frames_per_packet": 100}
        yield from_simulation(Target(541, seed, **how)), from_simulation(Target(360, seed, session=1, **how))


def first_of_each_zone(examples, strikes):
    kept = np.sort(
        np.concatenate([np.flatnonzero(examples.zones == zone)[:strikes] for zone in range(1, 10)])
    )
    return replace(
        examples, seen=[examples.seen[at] for at in kept], labels=[examples.labels[at] for at in kept]
    )


def libsvm_accuracy(examples, later):
    features = examples.features("strike", "paper")
    votes = tuned_votes(features, examples.zones).fit(features, examples.zones)
    given = [votes.predict_variants(row)["libsvm"] for row in later.features("strike", "paper")]
    return np.mean(given == later.zones)


def taught(examples, method=DEFAULT_METHOD):
    return ZoneModel(train(examples, method, method).content, method)


def probabilities(model, later):
    return np.array([model.place("strike", each.whole)[1] for each in later.seen])


def accuracy(model, later):
    return np.mean(probabilities(model, later).argmax(axis=1) + 1 == later.zones)


def figures(examples, later):
    """Shares are in per cent."""
    model = taught(examples)
    force_n, direction_deg = np.array([model.strength(each.whole) for each in later.seen]).T
    excess = force_n / [label.force_n for label in later.labels] - 1
    turn = direction_deg - [label.direction_deg for label in later.labels]
    clipped = np.array(["clipped" in each.strike.flags for each in later.seen])
    return {
        "Zone": 100 * accuracy(model, later),
        "  its own held-out score": 100 * model.about.scores["held_out_accuracy"],
        "  its mean confidence": 100 * probabilities(model, later).max(axis=1).mean(),
        "  LibSVM": 100 * libsvm_accuracy(examples, later),
        "  energy": 100 * accuracy(taught(examples, "energy"), later),
        "  paper": 100 * accuracy(taught(examples, "paper"), later),
        "  shipped": 100 * accuracy(ZoneModel(SHIPPED.read_bytes(), "shipped"), later),
        "Force, median error": 100 * np.median(np.abs(excess)),
        "  unless clipped": 100 * np.median(np.abs(excess[~clipped])),
        "Strikes clipped": 100 * clipped.mean(),
        "  overstated": 100 * np.mean(excess[clipped] > 0) if clipped.any() else np.nan,
        "  by over a tenth": 100 * np.mean(excess[clipped] > 0.1) if clipped.any() else np.nan,
        "Direction, median degrees": np.median(np.abs((turn + 180) % 360 - 180)),
    } | timings(model, examples, later)


def timings(model, examples, later):
    def seconds(work):
        return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=3))

    def each_us(predict, stage="strike"):
        windows = later.windows(stage)
        return 1e6 * seconds(lambda: [*map(predict, windows)]) / len(windows)

    features = examples.features("strike", "paper")
    standard = StandardScaler().fit_transform(features) / np.sqrt(features.shape[1])
    search = GridSearchCV(SVC(), {"C": [30, 300, 3000], "gamma": [0.02, 0.1, 0.5]})
    return {
        "Training, ms": 1e3 * seconds(lambda: train(examples, "timed", DEFAULT_METHOD)),
        "  a 3 by 3 search of SVC": 1e3 * seconds(lambda: search.fit(standard, examples.zones)),
        "Zone at contact, µs": each_us(partial(model.place, "contact"), "contact"),
        "Zone of a strike, µs": each_us(partial(model.place, "strike")),
        "Force and direction, µs": each_us(model.strength),
    }


def columns(title, sessions, wanted=DUMMIES):
    """The means over the dummies, from 100 strikes a zone and from 10."""
    low, high = LIBSVM_BETWEEN
    chosen = list(islice((pair for pair in sessions if low <= libsvm_accuracy(*pair) <= high), wanted))
    for strikes in 100, 10:
        rows = [figures(first_of_each_zone(examples, strikes), later) for examples, later in chosen]
        means = {name: f"{np.nanmean([row[name] for row in rows]):.1f}" for name in rows[0]}
        zones = np.array([[row["Zone"], row["  LibSVM"]] for row in rows])
        yield {
            "": title,
            "Strikes a zone": strikes,
            **means,
            "Zone, the worst dummy": f"{zones[:, 0].min():.1f}",
            "Errors over LibSVM's": f"{np.divide(*(100 - zones).sum(axis=0)):.2f}",
            "  the worst dummy": f"{np.divide(*(100 - zones).T).max():.2f}",
        }


if __name__ == "__main__":
    show([column for rate_hz in (400, 200) for column in columns(f"{rate_hz} Hz", dummies(rate_hz))])
