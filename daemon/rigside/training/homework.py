"""Trains on a lesson's folder. The daemon runs this in a process of its own, and reads what it prints."""

import os
import sys
from collections import Counter
from pathlib import Path

import msgspec
import numpy as np

from rigside.coaching import notebook
from rigside.coaching.lesson import FEWEST_PER_ZONE, Lesson, Outcome, Shortfall, Taught
from rigside.coaching.posture_lesson import PostureLesson, PostureOutcome
from rigside.errors import InputError
from rigside.judges.posture.model import PostureModel
from rigside.judges.strike.model import ZoneModel
from rigside.overrides import Overrides
from rigside.training import fitting, report
from rigside.training.examples import Examples, from_files
from rigside.training.posture import fitting as posture_fitting
from rigside.training.posture.scoring import score
from rigside.training.posture.tables import read_examples
from rigside.training.wiring import wiring_notice
from rigside_models.saving import write_whole

_ENOUGH = 0.9


def train_zones(folder: Path, rig: str) -> Outcome | Shortfall:
    lesson, examples = notebook.read(folder, Lesson), from_files([folder], None, Overrides())
    if missing := _missing(lesson, examples):
        return Shortfall(missing)
    trained = fitting.train(examples, rig, fitting.DEFAULT_METHOD)
    # Loading it compiles its parts, so that the daemon finds them in the cache.
    model = ZoneModel(trained.content, "the new model")
    write_whole(folder / notebook.MODEL, model.content)
    report.write_for_training(folder / "report.html", examples, model, trained)
    return Outcome(
        str(folder / notebook.MODEL),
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


def train_postures(folder: Path, rig: str) -> PostureOutcome:
    lesson, examples = notebook.read(folder, PostureLesson), read_examples([folder / notebook.TABLE])
    in_use = PostureModel((folder / notebook.MODEL_IN_USE).read_bytes(), "the model in use")
    trained = posture_fitting.train(examples, rig, keeping=None if lesson.only else in_use)
    model = PostureModel(trained.content, "the new model")
    write_whole(folder / notebook.MODEL, model.content)
    _, held_out = examples.split(0)
    before = score(in_use, held_out)
    kept = [posture for posture in model.postures if posture not in lesson.postures]
    return PostureOutcome(
        str(folder / notebook.MODEL),
        str(folder / notebook.TABLE),
        holds=len(lesson.holds),
        accuracy=round(trained.scores["held_out_accuracy"], 4),
        accuracy_before=round((before["accuracy"] or 0) * before["known"] / len(held_out), 4),
        kept=kept,
        displaced={old: new for old in kept if (new := _taken_for(model, old)) in lesson.postures},
    )


def _taken_for(model: PostureModel, posture: str) -> str:
    """What it calls most of that posture's own templates."""
    return model.postures[np.bincount(model.opinions(model.templates[posture]).nearest).argmax()]


if __name__ == "__main__":
    os.nice(10)
    train = {"zone": train_zones, "posture": train_postures}[sys.argv[1]]
    try:
        sys.stdout.buffer.write(msgspec.json.encode(train(Path(sys.argv[2]), sys.argv[3])))
    except (InputError, OSError) as error:
        sys.exit(str(error))
