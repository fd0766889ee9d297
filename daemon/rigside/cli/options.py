"""Options that several commands share."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rigside.errors import InputError

if TYPE_CHECKING:
    from rigside.overrides import Overrides


class Number(click.FloatRange):
    """click's own range lets `nan` through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"{value!r} is not a number", param, ctx)
        return number


class Numbers(click.ParamType):  # type: ignore[type-arg]
    name = "N,N"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[int, ...]:
        return tuple(click.INT.convert(each, param, ctx) for each in value.split(",") if each)


NUMBERS = Numbers()
EXISTING = click.Path(exists=True, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
SHARE = Number(0, 1)
SECONDS = Number(0, 1e7, min_open=True)

paths = click.argument("paths", nargs=-1, required=True, type=EXISTING)
config = click.option("--config", type=EXISTING_FILE, help="A TOML configuration.")
settings = click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a key of the rig's table."
)
model = click.option("--model", type=EXISTING_FILE, help="Default: the one that `replay` would use.")
out = click.option("--out", type=NEW_FILE, required=True, help="The model file to write.")
url = click.option("--url", help="The daemon's HTTP address. Default: that in --config, else 127.0.0.1:8750.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")


def spare_other_files(outputs: dict[str, tuple[Path | None, str]]) -> None:
    """Each option may replace only a file with its own suffix, so that a slip cannot cost a recording."""
    for option, (path, suffix) in outputs.items():
        if path and path.exists() and path.suffix != suffix:
            raise InputError(f"{option}: {path} exists, and is not a {suffix} file")


def overrides(
    config_path: Path | None, settings: Sequence[str], model: Path | None = None, kind: str | None = None
) -> "Overrides":
    from rigside.config import load
    from rigside.files.batch import Header
    from rigside.loadout import read_judge_model, read_model
    from rigside.overrides import Overrides

    chosen = Overrides(load(config_path) if config_path else None, settings, kind=kind)
    if model and kind == "strike":
        trusted = all(table.trust_pickle for table in chosen.configuration(Header("")).target)
        return replace(chosen, model=read_model(model, trusted))
    return replace(chosen, model=read_judge_model(model, kind)) if model else chosen


@contextmanager
def reading(
    paths: Sequence[Path], labels: Path | None, what: str
) -> Iterator[tuple[list[Path], Callable[[int], None]]]:
    """The files that are to be labelled, and a progress bar's update, which takes bytes read."""
    from rigside.training.matching import labelled_files

    files = labelled_files(paths, labels)
    size = sum(file.stat().st_size for file in files)
    with click.progressbar(length=size, label=f"Finding {what}", file=sys.stderr) as progress:
        yield files, progress.update


def keep_model(out: Path, content: bytes) -> None:
    from rigside_models.saving import save

    if previous := save(out, content):
        click.echo(f"Kept the earlier model as {previous}.")
