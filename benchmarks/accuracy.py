"""Detection and zones on simulated dummies whose seeds were used for no training or tuning."""

import numpy as np
from joblib import Parallel, delayed

from rigside.config import Config
from rigside.loadout import Loadout
from rigside.training.examples import from_simulation
from rigside_sim.link import Link
from rigside_sim.target.blows import Workout
from rigside_sim.target.chips import ChipSettings
from rigside_sim.target.firmware import Target

SEEDS = range(20_000, 20_100)
SETTINGS = [ChipSettings(rate, range_g) for range_g in (16, 2) for rate in (400, 200)]
SETTINGS += [ChipSettings(1344), ChipSettings(100)]
SCENES = {
    "single": {"seconds": 60},
    "even": {"workout": Workout(scatter_cm=None)},
    "combination": {"workout": Workout(combinations=1)},
    "trouble": {
        "seconds": 60,
        "workout": Workout(combinations=0.3, shoves=0.3),
        "link": Link(bursts_per_min=10),
        "reboots_s": (20, 40),
        "frames_per_packet": 4,
    },
    "shoves": {"workout": Workout(shoves=1)},
    "loss": {"seconds": 15, "link": Link(loss=0.05), "frames_per_packet": 1},
}


def loudest(window):
    pushes = window.samples - window.samples[int(window.onset) - 1]
    return np.linalg.norm(pushes.reshape(len(pushes), -1, 3), axis=2).max(axis=0).argmax() + 1


def session(seed, chips, scene):
    target = Target(**{"seconds": 30, "seed": seed, "chips": chips, "frames_per_packet": 100} | SCENES[scene])
    examples = from_simulation(target, Loadout.load(Config(), taught=False))
    pairs = list(zip(examples.seen, examples.labels, strict=True))
    return {
        "found": [True] * len(pairs) + [False] * examples.missed,
        "false": [examples.unlabelled],
        "shoves": [blow.zone is None for blow in target.blows()],
        "zone": [seen.strike.zone == label.zone for seen, label in pairs],
        "sure": [
            seen.strike.zone == label.zone for seen, label in pairs if "unsure" not in seen.strike.flags
        ],
        "loudest": [loudest(seen.whole) == label.zone for seen, label in pairs],
        # The contact's window ends with the frame that decided it.
        "contact": [
            seen.strike.time_s
            + (len(seen.contact.samples) - 1 - seen.contact.onset) / chips.rate_hz
            - label.time_s
            for seen, label in pairs
        ],
    }


def untaught(chips):
    totals = {}
    for scene in SCENES:
        results = Parallel(n_jobs=-1)(delayed(session)(seed, chips, scene) for seed in SEEDS)
        totals[scene] = {key: np.concatenate([each[key] for each in results]) for key in results[0]}
    single, trouble, shoves = totals["single"], totals["trouble"], totals["shoves"]
    return {
        "": f"{chips.rate_hz} Hz ±{chips.range_g} g",
        "Single strikes": len(single["found"]),
        "Single strikes found": f"{single['found'].mean():.2%}",
        "In combinations": f"{totals['combination']['found'].mean():.2%}",
        "At 5 % loss": f"{totals['loss']['found'].mean():.2%}",
        "False per 500, in trouble": f"{500 * trouble['false'].sum() / trouble['found'].sum():.2f}",
        "Shoves taken for strikes": f"{shoves['false'].sum() / shoves['shoves'].sum():.2%}",
        "Zone": f"{single['zone'].mean():.1%}",
        "Zone, the loudest sensor": f"{single['loudest'].mean():.1%}",
        "Not unsure": f"{len(single['sure']) / len(single['zone']):.1%}",
        "Zone, when not unsure": f"{single['sure'].mean():.1%}",
        "Zone, in combinations": f"{totals['combination']['zone'].mean():.1%}",
        "Zone, at 5 % loss": f"{totals['loss']['zone'].mean():.1%}",
        "Zone, landing evenly": f"{totals['even']['zone'].mean():.1%}",
        "The loudest, landing evenly": f"{totals['even']['loudest'].mean():.1%}",
        "Contact, median": f"{np.median(single['contact']) * 1000:.0f} ms",
    }


def show(columns):
    for row in columns[0]:
        print(f"{row:30}", *(f"{column[row]:>14}" for column in columns))


if __name__ == "__main__":
    show([untaught(chips) for chips in SETTINGS])
