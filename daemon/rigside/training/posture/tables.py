"""Reads tables of postures: a row for each frame, with its label and the x and y of each joint."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rigside.errors import InputError
from rigside.judges.posture.features import poses_of
from rigside.judges.posture.model import LONGEST_NAME, posture_name, spelling
from rigside.names import plain_name
from rigside.skeleton import JOINT_NAMES, Joint
from rigside.training.matching import origins
from rigside.training.posture.examples import Examples
from rigside.training.table import Row, read_table

_LARGEST_COORDINATE = 1e9


def read_examples(paths: Sequence[Path], aspect: float = 1.0) -> Examples:
    """`aspect` is the picture's width over its height, where each axis was scaled by itself."""
    return spelt_alike(
        Examples.joined([_examples(path, read_table(path, ("label",)), aspect) for path in paths])
    )


def spelt_alike(examples: Examples) -> Examples:
    """Labels that differ only in case or separators get the spelling with the most words."""
    names = {spelling(name): name for name in sorted(examples.postures, key=len)}
    labels = np.array([names[spelling(label)] for label in examples.labels], str)
    return Examples(examples.poses, labels, examples.subjects, examples.clips, examples.trained_on)


def label_of(row: Row, column: str) -> str:
    name = posture_name(row.cells[column])
    if not 0 < len(name) <= LONGEST_NAME:
        raise row.error(f"{column} is {row.cells[column][:80]!r}; give 1 to {LONGEST_NAME} letters or digits")
    return name


def _examples(path: Path, rows: list[Row], aspect: float) -> Examples:
    if not (rows := [row for row in rows if row.text("label")]):
        raise InputError(f"{path} has a header but no labelled rows")
    columns = _joint_columns(path, list(rows[0].decimal_marks))
    rows.sort(key=lambda row: (_clip(row), _frame(row)))
    bodies = np.zeros((len(rows), len(Joint), 3), np.float32)
    for body, row in zip(bodies, rows, strict=True):
        for joint, (across, down, trust) in columns.items():
            x, y, confidence = row.number(across), row.number(down), row.number(trust)
            if x is None or y is None or (not (x or y) if confidence is None else confidence <= 0):
                continue
            if max(abs(x), abs(y)) > _LARGEST_COORDINATE:
                raise row.error(f"{JOINT_NAMES[joint]} is at {x:g}, {y:g}, which is in no picture")
            body[joint] = x * aspect, y, 1
    clips = [*map(_clip, rows)]
    numbers = {clip: number for number, clip in enumerate(dict.fromkeys(clips))}
    return Examples(
        poses_of(bodies),
        np.array([label_of(row, "label") for row in rows]),
        np.array(["" if subject == "unknown" else subject[:LONGEST_NAME] for subject, _ in clips]),
        np.array([f"{path}:{numbers[clip]}" for clip in clips]),
        origins(row.is_simulated for row in rows),
    )


def _clip(row: Row) -> tuple[str, str]:
    return plain_name(row.text("subject") or ""), plain_name(row.text("clip") or "")


def _frame(row: Row) -> int:
    """Without a clip, frame numbers may start again anywhere, so the rows keep their order."""
    return (row.text("clip") and row.whole_number("frame")) or 0


def _joint_columns(path: Path, header: list[str]) -> dict[Joint, list[str]]:
    """Of the joints below the head, as `LShoulder_x` or `left_shoulder_x`, and so on."""
    spelt = {spelling(column): column for column in header}
    columns = {}
    for joint in list(Joint)[Joint.LEFT_SHOULDER :]:
        stems = [spelling(name) for name in (JOINT_NAMES[joint], joint.name)]
        x, y, confidence = (
            next((spelt[stem + end] for stem in stems for end in ends if stem + end in spelt), None)
            for ends in (["x"], ["y"], ["c", "confidence", "conf", "score"])
        )
        if not (x and y):
            raise InputError(f"{path}: it has no column {JOINT_NAMES[joint]}_{'y' if x else 'x'}")
        columns[joint] = [x, y, confidence or f"{stems[0]}_c"]
    return columns
