"""The examples in whatever a command was given: tables, recordings and folders of frames."""

from collections.abc import Sequence
from pathlib import Path

from rigside.config import DEFAULT_CAMERA
from rigside.errors import InputError
from rigside.files.batch import header_for
from rigside.files.frames import holds_frames
from rigside.files.inputs import RECORDING_SUFFIXES
from rigside.judges.posture.model import PostureModel
from rigside.overrides import Overrides
from rigside.training.posture.examples import Examples
from rigside.training.posture.recorded import read_recorded
from rigside.training.posture.tables import read_examples, spelt_alike

_TABLES = ".csv", ".tsv", ".csv.gz", ".tsv.gz"


def read_inputs(
    paths: Sequence[Path], labels: Path | None, overrides: Overrides
) -> tuple[Examples, PostureModel]:
    """With the model that would judge them."""
    found = {path: _tables_in(path) for path in paths}
    tables = list({table.resolve(): table for each in found.values() for table in each}.values())
    parts = []
    if others := [path for path in paths if not found[path]]:
        parts.append(read_recorded(others, labels, overrides))
    elif labels:
        raise InputError("--labels is for recordings and frames; a table has a `label` column of its own")
    for table in tables:
        loadout = overrides.for_file(table, "camera").loadout(table, header_for("", [], [DEFAULT_CAMERA]))
        [camera] = loadout.config.camera
        parts.append((read_examples([table], camera.aspect or 1), loadout.posture_model_for(camera)[0]))
    return spelt_alike(Examples.joined([examples for examples, _ in parts])), parts[0][1]


def _tables_in(path: Path) -> list[Path]:
    """Tables that lie among recordings or frames are their labels or notes."""
    if not path.is_dir():
        return [] if _is_filmed(path) else [path]
    if any(map(_is_filmed, path.rglob("*"))):
        return []
    return sorted(each for each in path.rglob("*") if each.is_file() and each.name.lower().endswith(_TABLES))


def _is_filmed(path: Path) -> bool:
    return path.suffix.lower() in RECORDING_SUFFIXES or holds_frames(path)
