"""Trains on a lesson's folder. The daemon runs this in a process of its own, and reads what it prints."""

import os
import sys
from pathlib import Path

import msgspec
import numpy as np

from rigside.coaching import notebook
from rigside.coaching.lesson import Outcome
from rigside.errors import InputError
from rigside.judges.strike.model import ZoneModel
from rigside.replay import Overrides
from rigside.training import fitting, report
from rigside.training.examples import from_files
from rigside.training.wiring import wiring_notice
from rigside_models.saving import write_whole


def train_on(folder: Path, rig: str) -> Outcome:
    lesson, examples = notebook.read(folder), from_files([folder], None, Overrides())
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


if __name__ == "__main__":
    os.nice(10)
    try:
        sys.stdout.buffer.write(msgspec.json.encode(train_on(Path(sys.argv[1]), sys.argv[2])))
    except (InputError, OSError) as error:
        sys.exit(str(error))
