"""`rigside export`."""

import sys
import tempfile
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from rigside.cli import options
from rigside.errors import InputError
from rigside.names import listed

if TYPE_CHECKING:
    from rigside.coaching.athletes import Athlete

_FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl"}


@click.command()
@options.config
@click.option(
    "--format",
    "chosen",
    type=click.Choice(["csv", "jsonl"], case_sensitive=False),
    help="Default: by the suffix of --out, else csv.",
)
@click.option("--out", type=options.NEW_FILE, help="The file to write. Default: standard output.")
@click.option("--kind", "kinds", multiple=True, help="Only this kind of event. May be repeated.")
@click.option("--rig", help="Only this rig.")
@click.option("--athlete", help="Only this athlete, by name or id.")
@click.option("--since", help="Such as 2026-03-14, '2026-03-14 18:30', yesterday or 2h. In local time.")
@click.option("--until", help="Likewise. A day with no time is included whole.")
def export(
    config: Path | None, chosen: str | None, out: Path | None, kinds: tuple[str, ...], **filters: str | None
) -> None:
    """Write the history as CSV or JSON Lines, whether or not the daemon is running."""
    from rigside.config import load
    from rigside.history import database, queries
    from rigside.history.export import layout
    from rigside.history.selection import from_words

    given = [(key, text) for key, text in filters.items() if text is not None]
    selection = from_words([*(("kind", kind) for kind in kinds), *given])
    path = database.path_in(load(config).data_dir)
    with database.reading(path) as history:
        athletes = queries.athletes(history)
    if selection.athlete is not None:
        selection.athlete = _athlete_id(selection.athlete, athletes)
    table, count = layout(_format(chosen, out), selection.kind), 0
    with _writing(out) as file:
        file.write(table.header)
        for page in queries.pages(path, selection):
            file.writelines(table.pieces(page, athletes))
            count += page.count(b"\n")
    if out or not count:
        click.echo(f"Wrote {count} event{'s' * (count != 1)}{f' to {out}' if out else ''}.", err=True)


def _format(chosen: str | None, out: Path | None) -> str:
    if not out:
        return chosen or "csv"
    implied = _FORMATS.get(out.suffix.lower())
    if chosen and implied and chosen != implied:
        raise InputError(f"--format is {chosen}, but --out ends in {out.suffix}")
    if not (name := chosen or implied):
        raise InputError(f"--out: {out} ends in neither .csv nor .jsonl, so give --format")
    options.spare_other_files({"--out": (out, out.suffix if implied else f".{name}")})
    return name


def _athlete_id(typed: str, athletes: Mapping[str, "Athlete"]) -> str:
    if typed in athletes:
        return typed
    found = [each for each, athlete in athletes.items() if _loosely(athlete.name) == _loosely(typed)]
    if len(found) > 1:
        raise InputError(f"--athlete: {len(found)} are called {typed!r}; give one of the ids {listed(found)}")
    if not found:
        names = listed([repr(athlete.name) for athlete in athletes.values()]) or "none"
        raise InputError(f"--athlete: nobody is called {typed!r}; the athletes are: {names}")
    return found[0]


def _loosely(name: str) -> list[str]:
    return unicodedata.normalize("NFKC", name).casefold().split()


@contextmanager
def _writing(out: Path | None) -> Iterator[BinaryIO]:
    """A file is put in place only once it is whole."""
    if not out:
        yield sys.stdout.buffer
        return
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        partial = Path(folder, out.name)
        partial.touch(0o600)  # it holds names
        with partial.open("wb") as file:
            yield file
        partial.replace(out)
