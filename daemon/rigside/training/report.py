"""One HTML file, which needs nothing else, on how well a model and each method do."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click
import jinja2

from rigside.errors import InputError
from rigside.judges.strike.model import ZoneModel
from rigside.training import fitting
from rigside.training.examples import Examples
from rigside.training.scoring import Scores
from rigside.training.wiring import wiring_notice
from rigside_models.saving import write_whole

_MOST_COMPARED = 3000
_HELD_OUT = "fitted to the other strikes"


def write_for_training(path: Path, examples: Examples, model: ZoneModel, trained: fitting.Trained) -> None:
    rows = [(Scores.held_out(model.about.method, examples, trained), _HELD_OUT)]
    rows += _methods(examples, but=model.about.method)
    # It may have other zones, or sensors.
    with suppress(InputError):
        rows.append((Scores.as_judged(examples), "the model that was in use"))
    _write(path, f"Training of {model.about.name}", examples, rows)


def write_for_evaluation(path: Path, examples: Examples, scores: Scores) -> None:
    _write(
        path, f"Evaluation of {scores.name}", examples, [(scores, "the model as given"), *_methods(examples)]
    )


def _methods(examples: Examples, but: str | None = None) -> Iterator[tuple[Scores, str]]:
    others = [method for method in fitting.METHODS if method != but and len(examples.seen) <= _MOST_COMPARED]
    with click.progressbar(others, label="Comparing methods", file=sys.stderr) as methods:
        for method in methods:
            # A method may need more strikes, or a sensor for each zone.
            with suppress(InputError):
                yield Scores.held_out(method, examples, fitting.train(examples, method, method)), _HELD_OUT


def _write(path: Path, title: str, examples: Examples, rows: list[tuple[Scores, str]]) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or "", ""), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters["percent"] = lambda share: "\N{EN DASH}" if share is None else f"{100 * share:.1f} %"
    page = templates.get_template("report.html").render(
        title=title, examples=examples, rows=rows, scores=rows[0][0], wiring=wiring_notice(examples)
    )
    write_whole(path, page.encode(errors="replace"))
