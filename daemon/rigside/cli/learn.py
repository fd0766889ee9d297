"""Commands that fit and score models."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import click

from rigside.cli import options
from rigside.errors import InputError

_kind = click.argument("kind", type=click.Choice(["strike"]))
_labels = click.option(
    "--labels",
    type=options.EXISTING_FILE,
    help="A CSV of time_s and zone. Default: NAME.labels.csv beside each file.",
)


@click.command()
@_kind
@options.paths
@_labels
@click.option("--method", type=click.Choice(["blend", "energy", "paper"]), default="blend", show_default=True)
@click.option("--out", type=options.NEW_FILE, required=True, help="The model file to write.")
@options.config
@options.settings
def train(
    kind: str,
    paths: tuple[Path, ...],
    labels: Path | None,
    method: str,
    out: Path,
    config: Path | None,
    settings: tuple[str, ...],
) -> None:
    """Fit a zone model to labelled recordings."""
    from rigside.judges.strike.model import ZoneModel
    from rigside.training import fitting, scoring
    from rigside.training.examples import from_files
    from rigside_models.modelfile import save

    if out.exists() and out.suffix != ".npz":
        raise InputError(f"--out: {out} exists and is not a model's .npz")
    examples = from_files(paths, labels, options.overrides(config, settings))
    click.echo(_matching(len(examples.seen) + examples.missed, len(examples.seen), examples.unlabelled))
    model = ZoneModel(fitting.train(examples, out.stem, method).content, "the new model")
    if previous := save(out, model.content):
        click.echo(f"Kept the earlier model as {previous}.")
    scores = model.about.scores
    click.echo(
        f"Method {model.about.method} placed {scores['held_out_accuracy']:.1%} of"
        f" {scores['held_out']} held-out strikes in the right zone."
    )
    # Few strikes can teach less than the shipped model knows already.
    if all(each.strike.zone and "untaught" in each.strike.flags for each in examples.seen):
        before = scoring.score(examples)
        click.echo(f"Model {', '.join(before['models'])} placed {before['accuracy']:.1%} of them all.")
    click.echo(f"Wrote {out}, fitted to all {scores['strikes']}.")


@click.command()
@_kind
@options.paths
@_labels
@click.option("--model", type=options.EXISTING_FILE, help="Default: the one that `replay` would use.")
@click.option(
    "--protocol", type=click.Choice(["paper"]), help="Compare the paper's classifiers, leaving one out."
)
@options.as_json
@options.config
@options.settings
def evaluate(
    kind: str,
    paths: tuple[Path, ...],
    labels: Path | None,
    model: Path | None,
    protocol: str | None,
    as_json: bool,
    config: Path | None,
    settings: tuple[str, ...],
) -> None:
    """Score a model on labelled recordings."""
    from rigside.training import scoring
    from rigside.training.examples import from_files

    if model and protocol:
        raise click.UsageError("--protocol fits its own classifiers, so it takes no --model")
    examples = from_files(paths, labels, options.overrides(config, settings, model))
    if protocol:
        right: Counter[str] = Counter()
        with click.progressbar(
            scoring.leave_one_out(examples), len(examples.seen), "Leaving one out", file=sys.stderr
        ) as turns:
            for turn in turns:
                right.update({name: int(is_right) for name, is_right in turn.items()})
        methods = {name: count / len(examples.seen) for name, count in right.items()}
        result = {"accuracy": methods["weighted_rescaled"], "found": len(examples.seen), "methods": methods}
        text = "\n".join(f"{name:<18} {accuracy:.1%}" for name, accuracy in methods.items())
    else:
        result = scoring.score(examples)
        text = _report(result)
    click.echo(json.dumps(result) if as_json else text)


def _matching(labels: int, found: int, unlabelled: int) -> str:
    return f"Found the strike for {found} of {labels} labels; {unlabelled} more strikes have no label."


def _report(result: dict[str, Any]) -> str:
    zones = range(1, len(result["confusion"]) + 1)
    return "\n".join(
        [
            _matching(result["labels"], result["found"], result["unlabelled"]),
            f"Model {', '.join(result['models'])}: {result['accuracy']:.1%} of those in the right zone,"
            f" {result['unsure']} unsure.",
            "",
            "label \\ judged" + "".join(f"{zone:6}" for zone in zones),
            *(
                f"{zone:14}" + "".join(f"{count or '.':>6}" for count in row)
                for zone, row in zip(zones, result["confusion"], strict=True)
            ),
        ]
    )
