"""Trains on a lesson's folder. The daemon runs this in a process of its own, and reads what it prints."""

import os
import sys
from collections import Counter
from pathlib import Path

import msgspec
import numpy as np

from rigside.coaching import notebook
from rigside.coaching.lesson import FEWEST_PER_ZONE, Lesson, Outcome, Shortfall, Taught
from rigside.errors import InputError
from rigside.judges.strike.model import ZoneModel
from rigside.overrides import Overrides
from rigside.training import fitting, report
from rigside.training.examples import Examples, from_files
from rigside.training.wiring import wiring_notice
from rigside_models.saving import write_whole

_ENOUGH = 0.9


def train_on(folder: Path, rig: str) -> Outcome | Shortfall:
    lesson, examples = notebook.read(folder), from_files([folder], None, Overrides())
    if missing := _missing(lesson, examples):
        return Shortfall(missing)
    trained = fitting.train(examples, rig, fitting.DEFAULT_METHOD)
    # Loading it compiles its parts, so that the daemon finds them in the cache.
    model = ZoneModel(trained.content, "the new model")
    write_whole(folder / "model.npz", model.content)
    report.write_for_training(folder / "report.html", examples, model, trained)
    return Outcome(
        str(folder / "model.npz"),
        str(folder / "report.html"),
        strikes=len(examples.seen),
        accuracy=model.about.scores["held_out_accuracy"],
        accuracy_before=round(float(np.mean([strike.judged_right for strike in lesson.strikes])), 4),
        wiring=wiring_notice(examples),
    )


def _missing(lesson: Lesson, examples: Examples) -> list[Taught]:
    """The strikes that a kill or a full disk has lost, if some zone lacks more than it can spare."""
    found = {(Path(label.file or "").name, label.boot, label.time_s) for label in examples.labels}
    missing = [each for each in lesson.strikes if (each.take, each.boot, each.time_s) not in found]
    lost = Counter(each.zone for each in missing)
    left = ((count - lost[zone], count) for zone, count in enumerate(lesson.counts, 1))
    return missing if any(kept < max(FEWEST_PER_ZONE, _ENOUGH * count) for kept, count in left) else []


if __name__ == "__main__":
    os.nice(10)
    try:
        sys.stdout.buffer.write(msgspec.json.encode(train_on(Path(sys.argv[1]), sys.argv[2])))
    except (InputError, OSError) as error:
        sys.exit(str(error))
