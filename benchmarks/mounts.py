"""The mount watch on simulated dummies whose seeds were used for no training or tuning."""

import time
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import chain

import numpy as np
from joblib import Parallel, delayed

from rigside.judges.strike.mounts import COMPLAINTS, MountWatch, responses
from rigside.training.examples import from_simulation
from rigside.training.shipped_mounts import on_separate_pads
from rigside_sim.target.blows import Workout
from rigside_sim.target.chips import ChipSettings
from rigside_sim.target.faults import LOOSE_WAYS, Fault, LooseMount
from rigside_sim.target.firmware import Target

SEEDS = range(22_000, 22_030)
BRISK = Workout(pause_s=0.55)
FIVE_SENSORS = (1, 4, 5, 7, 8)
LOOSE_FROM_S, MENDED_S = 6, 34
# The strikes kept from teaching, and what else differs.
LOOSE_SCENES = {
    "30 earlier": (30, {}),
    "20 earlier": (20, {}),
    "200 earlier": (200, {}),
    "200 Hz": (30, {"chips": ChipSettings(200)}),
    "±2 g": (30, {"chips": ChipSettings(400, 2)}),
    "combinations": (30, {"workout": Workout(combinations=1)}),
    "five sensors": (30, {"wiring": FIVE_SENSORS}),
    "a drill": (30, {"workout": replace(BRISK, zones=(6,))}),
}


def target(seed, seconds, **how):
    return Target(seconds, seed, **{"workout": BRISK, "frames_per_packet": 100} | how)


def strikes(seed, seconds, **how):
    return from_simulation(target(seed, seconds, **how)).windows("strike")


def sound_scenes(seed):
    """The name of each, the strikes kept from teaching, and those that are then watched."""
    rng = np.random.default_rng(seed)
    session = target(seed, 550)
    examples = from_simulation(session)
    mixed, taught = examples.windows("strike"), strikes(seed, 18, session=1)
    yield "a long session", [], mixed

    drills = [
        strikes(seed, 56, session=1 + zone, workout=replace(BRISK, zones=(zone,), scatter_cm=2))
        for zone in range(1, 10)
    ]
    for drill in drills:
        yield "a drill after mixed work", taught, drill
        yield "mixed work after a drill", drill[:30], mixed[:60]
    for block in (10, 100):
        yield f"zones in blocks of {block}", [], [*chain(*(each[:block] for each in drills)), *mixed[:60]]

    blows = {blow.time_s: blow for blow in session.blows()}
    for trait, name in (("force_n", "harder or softer"), ("duration_s", "quicker or slower")):
        ranks = np.argsort([getattr(blows[label.time_s], trait) for label in examples.labels])
        low, high = ([mixed[index] for index in sorted(part)] for part in (ranks[:150], ranks[-150:]))
        yield name, low[:30], high
        yield name, high[:30], low

    yield "combinations", taught, strikes(seed, 100, workout=Workout(combinations=1))
    for name, chips in (("±2 g", ChipSettings(400, 2)), ("200 Hz", ChipSettings(200))):
        yield name, [], (windows := strikes(seed, 110, chips=chips))
        yield "another range or rate", taught, windows
    yield "five sensors", [], strikes(seed, 110, wiring=FIVE_SENSORS)

    crosstalk = 10 ** rng.uniform(-2.5, -0.7)
    pads = [on_separate_pads(*each, crosstalk, rng) for each in zip(mixed, examples.zones, strict=True)]
    yield "separate pads", [], pads[:200]
    yield "separate pads", [], [pads[index] for index in np.argsort(examples.zones[:400], kind="stable")]


def verdicts(taught, windows):
    """What the watch says after each strike."""
    sensors = windows[0].samples.shape[1] // 3
    watch = MountWatch(sensors, np.array([responses(each) for each in taught]) if taught else None)
    said = []
    for window in windows:
        watch.observe(window)
        said.append(dict(watch.loose))
    return said


def sound(seed):
    totals = defaultdict(Counter)
    for name, taught, windows in sound_scenes(seed):
        totals[name].update(runs=1, strikes=len(windows), alarms=int(any(verdicts(taught, windows))))
    return totals


def loose_scenes(seed):
    """The name of each, its loose sensor as wired, the way, the taught strikes and the watched ones."""
    for name, (kept, how) in LOOSE_SCENES.items():
        taught = strikes(seed, 2 + 0.6 * kept, session=1, **how | {"workout": BRISK})[:kept]
        wiring = how.get("wiring", range(1, 10))
        for sensor in np.random.default_rng(seed).permutation(len(wiring))[:3]:
            fault = Fault("loose", wiring[sensor], LOOSE_FROM_S, MENDED_S)
            seen = from_simulation(target(seed, 52, faults=(fault,), **how)).seen
            yield name, sensor + 1, LooseMount(fault, seed).way, taught, seen


def outcome(sensor, way, times_s, said):
    while_loose = [each for each, at in zip(said, times_s, strict=True) if LOOSE_FROM_S <= at < MENDED_S]
    named = [(count, each[sensor]) for count, each in enumerate(while_loose, 1) if sensor in each]
    return {
        "way": way,
        "after": named[0][0] if named else np.inf,
        "words": bool(named) and named[0][1] == COMPLAINTS[LOOSE_WAYS.index(way)],
        "wrong": any(set(each) - {sensor} for each in said),
        "stuck": bool(said[-1]),
    }


def loose(seed):
    outcomes = defaultdict(list)
    for name, sensor, way, taught, seen in loose_scenes(seed):
        said = verdicts(taught, [each.whole for each in seen])
        outcomes[name].append(outcome(sensor, way, [each.strike.time_s for each in seen], said))
    return outcomes


def show_sound(dummies):
    for name in dummies[0]:
        total = sum((each[name] for each in dummies), Counter())
        print(f"{name:26} {total['alarms']} alarms in {total['runs']} runs of {total['strikes']} strikes")


def show_loose(dummies):
    for name in dummies[0]:
        rows = [row for each in dummies for row in each[name]]
        way, after, words, wrong, stuck = (np.array([row[key] for row in rows]) for key in rows[0])
        noticed = np.isfinite(after)
        print(
            f"{name:13} {len(rows)} faults, noticed {noticed.mean():.0%}",
            f"({', '.join(f'{each} {noticed[way == each].mean():.0%}' for each in LOOSE_WAYS)}),",
            f"within 25 strikes {(after <= 25).mean():.0%}, median {np.median(after[noticed]):.0f};",
            f"right words {words[noticed].mean():.0%}, wrong sensor {wrong.sum()}, not cleared {stuck.sum()}",
        )


def show_cost():
    windows, watch, spent = strikes(SEEDS[0], 700), MountWatch(9), []
    for window in windows:
        start = time.thread_time()
        watch.observe(window)
        spent.append(1e6 * (time.thread_time() - start))
    full = spent[300:]
    print(
        f"With a full memory: {np.mean(full):.0f} µs a strike, 99 % within {np.quantile(full, 0.99):.0f} µs"
    )


if __name__ == "__main__":
    show_sound(Parallel(n_jobs=-1)(delayed(sound)(seed) for seed in SEEDS))
    show_loose(Parallel(n_jobs=-1)(delayed(loose)(seed) for seed in SEEDS))
    show_cost()
