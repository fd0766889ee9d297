"""Commands that fit and score models of strikes."""

import json
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rigside.cli import options
from rigside.errors import InputError

if TYPE_CHECKING:
    from rigside.overrides import Overrides
    from rigside.training.examples import Examples
    from rigside.training.scoring import Scores

_kind = click.argument("kind", type=click.Choice(["strike"]))
_labels = click.option(
    "--labels",
    type=options.EXISTING_FILE,
    help="A CSV of time_s and zone. Default: NAME.labels.csv beside each file.",
)
_no_report = click.option("--no-report", is_flag=True, help="Write no report, and so compare no methods.")


@click.command("strike")
@options.paths
@_labels
@click.option("--method", type=click.Choice(["blend", "energy", "paper"]), default="blend", show_default=True)
@options.out
@click.option("--report", type=options.NEW_FILE, help="Default: NAME.report.html beside the model.")
@_no_report
@options.config
@options.settings
def train(
    paths: tuple[Path, ...],
    labels: Path | None,
    method: str,
    out: Path,
    report: Path | None,
    no_report: bool,
    config: Path | None,
    settings: tuple[str, ...],
) -> None:
    """Fit a model to labelled recordings or logs."""
    from rigside.judges.strike.model import ZoneModel
    from rigside.training import fitting
    from rigside.training.report import write_for_training
    from rigside.training.scoring import Scores
    from rigside.training.wiring import wiring_notice

    options.spare_other_files({"--out": (out, ".npz"), "--report": (report, ".html")})
    examples = _examples(paths, labels, options.overrides(config, settings, kind="strike"))
    click.echo(_matching(examples))
    click.echo(f"Fitting method {method}", err=True)
    trained = fitting.train(examples, out.stem, method)
    model, scores = ZoneModel(trained.content, "the new model"), Scores.held_out(method, examples, trained)
    options.keep_model(out, model.content)
    if notice := wiring_notice(examples):
        click.echo(notice)
    click.echo(
        f"Method {method} placed {scores.accuracy:.1%} of {len(examples.seen)} held-out strikes in the right"
        f" zone.{_strength(scores)}"
    )
    if all("untaught" in each.strike.flags for each in examples.seen):
        with suppress(InputError):
            before = Scores.as_judged(examples)
            click.echo(f"Model {before.name} placed {before.accuracy:.1%} of them.")
    click.echo(f"Wrote {out}, fitted to all of them.")
    if not no_report:
        write_for_training(report := report or out.with_suffix(".report.html"), examples, model, trained)
        click.echo(f"Wrote {report}.")


@click.command("strike")
@options.paths
@_labels
@options.model
@click.option(
    "--protocol", type=click.Choice(["paper"]), help="Compare the paper's classifiers, leaving one out."
)
@click.option("--report", type=options.NEW_FILE, help="Default, without --json: NAME.evaluation.html here.")
@_no_report
@options.as_json
@options.config
@options.settings
def evaluate(
    paths: tuple[Path, ...],
    labels: Path | None,
    model: Path | None,
    protocol: str | None,
    report: Path | None,
    no_report: bool,
    as_json: bool,
    config: Path | None,
    settings: tuple[str, ...],
) -> None:
    """Score a model on labelled recordings or logs."""
    from rigside.training.scoring import Scores, summary

    if protocol and (model or report):
        raise click.UsageError("--protocol fits its own classifiers, so it takes no --model or --report")
    options.spare_other_files({"--report": (report, ".html")})
    examples = _examples(paths, labels, options.overrides(config, settings, model, "strike"))
    if protocol:
        _compare_as_the_paper(examples, as_json)
        return
    scores = Scores.as_judged(examples)
    click.echo(json.dumps(summary(examples, scores)) if as_json else _table(examples, scores))
    if not no_report and (report or not as_json):
        from rigside.training.report import write_for_evaluation

        path = report or Path(f"{paths[0].resolve().stem}.evaluation.html")
        try:
            write_for_evaluation(path, examples, scores)
            click.echo(f"Wrote {path}.", err=as_json)
        except OSError as error:
            if report:
                raise
            click.echo(f"Cannot write {path} here ({error.strerror}); give --report.", err=True)


@click.command()
@_kind
@options.paths
@_labels
@click.option(
    "--method",
    type=click.Choice(["blend", "paper"]),
    default="blend",
    show_default=True,
    help="Whose features.",
)
@click.option("--out", type=options.NEW_FILE, required=True, help="The CSV file to write.")
@options.config
@options.settings
def features(
    kind: str,
    paths: tuple[Path, ...],
    labels: Path | None,
    method: str,
    out: Path,
    config: Path | None,
    settings: tuple[str, ...],
) -> None:
    """Export each labelled strike's features, to fit a classifier of your own."""
    from rigside.training.export import write_features

    if out.exists():
        raise InputError(f"{out} exists already; choose another name or delete it")
    examples = _examples(paths, labels, options.overrides(config, settings, kind="strike"))
    click.echo(_matching(examples))
    click.echo(f"Wrote {out}, with {write_features(out, examples, method)} features for each.")


def _examples(paths: tuple[Path, ...], labels: Path | None, overrides: "Overrides") -> "Examples":
    from rigside.training.examples import from_files

    with options.reading(paths, labels, "strikes") as (files, progress):
        return from_files(files, labels, overrides, progress)


def _compare_as_the_paper(examples: "Examples", as_json: bool) -> None:
    from rigside.training.scoring import leave_one_out

    right: Counter[str] = Counter()
    with click.progressbar(
        leave_one_out(examples), len(examples.seen), "Leaving one out", file=sys.stderr
    ) as turns:
        for turn in turns:
            right.update({name: int(is_right) for name, is_right in turn.items()})
    methods = {name: count / len(examples.seen) for name, count in right.items()}
    result = {"accuracy": methods["weighted_rescaled"], "found": len(examples.seen), "methods": methods}
    text = "\n".join(f"{name:<18} {accuracy:.1%}" for name, accuracy in methods.items())
    click.echo(json.dumps(result) if as_json else text)


def _matching(examples: "Examples") -> str:
    found = len(examples.seen)
    return (
        f"Found the strike for {found} of {found + examples.missed} labels; {examples.unlabelled} more"
        " strikes have no label."
    )


def _strength(scores: "Scores") -> str:
    errors = [] if scores.force_error is None else [f"force {scores.force_error:.1%}"]
    if scores.direction_error_deg is not None:
        errors.append(f"direction {scores.direction_error_deg:.1f} degrees")
    return f" Median error: {', '.join(errors)}." if errors else ""


def _table(examples: "Examples", scores: "Scores") -> str:
    zones = range(1, len(scores.confusion) + 1)
    unsure = sum("unsure" in each.strike.flags for each in examples.seen)
    return "\n".join(
        [
            _matching(examples),
            f"Model {scores.name}: {scores.accuracy:.1%} of those in the right zone, {unsure} unsure."
            + _strength(scores),
            "",
            "label \\ judged" + "".join(f"{zone:6}" for zone in zones),
            *(
                f"{zone:14}" + "".join(f"{count or '.':>6}" for count in row)
                for zone, row in zip(zones, scores.confusion.tolist(), strict=True)
            ),
        ]
    )
