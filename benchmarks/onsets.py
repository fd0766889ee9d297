"""The detector's errors without and with the onset check, on dummies that served for no fitting or tuning."""

import re
import sys
import timeit
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from rigside.judges.strike.onset_check import doubtful_trend, is_true_event
from rigside.training.examples import detected
from rigside.training.shipped_onset import LookAlikes, onsets
from rigside_sim.link import Link
from rigside_sim.target.blows import Workout
from rigside_sim.target.chips import ChipSettings
from rigside_sim.target.firmware import Target

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from helpers import REAL, packets

FIRST_SEED, DUMMIES = 30_000, 200
SETTINGS = [ChipSettings(400), ChipSettings(200), ChipSettings(400, range_g=2), ChipSettings(1344)]
SCENES = {
    "singles": {},
    "combinations": {"workout": Workout(combinations=1)},
    "shoves": {"workout": Workout(shoves=1)},
    "outages": {
        "workout": Workout(combinations=0.3, shoves=0.3),
        "link": Link(bursts_per_min=10),
        "frames_per_packet": 10,
    },
    "look-alikes": {"seconds": 15, "workout": LookAlikes(combinations=0.3, shoves=0.3)},
}
COLUMNS = "strikes", "doubted", "missed", "false", "then missed", "then false"


def session(seed, chips, scene):
    target = Target(**{"seconds": 30, "seed": seed, "chips": chips, "frames_per_packet": 200} | SCENES[scene])
    accepted, strikes = onsets(target), len(list(target.truth()))
    counts = [strikes, sum(doubtful_trend(window) is not None for window, _ in accepted)]
    for kept in accepted, [(window, struck) for window, struck in accepted if is_true_event(window)]:
        right = sum(struck for _, struck in kept)
        counts += strikes - right, len(kept) - right
    return counts


def speed_bag(hits, rate_hz):
    text = (REAL / f"accelerometer/speed-bag-{hits}-hits.txt").read_text()
    rows = np.array(re.findall(r"^(\d+),(-?\d+),(-?\d+),(-?\d+)$", text, re.MULTILINE), int)
    if rate_hz:
        times_ms = np.maximum.accumulate(rows[:, 0])  # one timestamp is cut
        rows = rows[times_ms.searchsorted(np.arange(times_ms[0], times_ms[-1], 1000 / rate_hz))]
    sent = packets(rows[:, None, 1:] / 512, rate_hz=rate_hz or 500, counts_per_g=512, batch=10)
    windows = [each.seen.whole for each in detected(sent)]
    doubted = sum(doubtful_trend(window) is not None for window in windows)
    return f"{len(windows)} counted, {doubted} doubted, then {sum(map(is_true_event, windows))}"


def show(name, cells):
    print(f"{name:30}", *(f"{cell:>11}" for cell in cells), flush=True)


if __name__ == "__main__":
    show("", COLUMNS)
    for number, chips in enumerate(SETTINGS):
        seeds = range(FIRST_SEED + number * DUMMIES, FIRST_SEED + (number + 1) * DUMMIES)
        for scene in SCENES:
            counts = Parallel(n_jobs=-1)(delayed(session)(seed, chips, scene) for seed in seeds)
            show(f"{chips.rate_hz} Hz ±{chips.range_g} g, {scene}", np.sum(counts, axis=0))
    if REAL.exists():
        for hits in 77, 93:
            for rate_hz in None, 500, 400:
                print(f"Speed bag, {hits} hits, at {rate_hz or 'its own'} Hz: {speed_bag(hits, rate_hz)}")
    windows = [window for window, _ in onsets(Target(60, FIRST_SEED, workout=LookAlikes()))]
    seconds = min(timeit.repeat(lambda: list(map(is_true_event, windows)), number=10))
    print(f"One check: {seconds / 10 / len(windows) * 1e6:.0f} µs")
