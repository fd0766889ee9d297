"""Commands that fit and score models of postures."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rigside.cli import options

if TYPE_CHECKING:
    from rigside.judges.posture.model import PostureModel
    from rigside.training.posture.examples import Examples

_MOST_SAID = 4

_labels = click.option(
    "--labels",
    type=options.EXISTING_FILE,
    help="A CSV of time_s, until_s and posture. Default: NAME.labels.csv beside each recording.",
)


@click.command("posture")
@options.paths
@_labels
@click.option(
    "--method",
    type=click.Choice(["network", "paper"], case_sensitive=False),
    default="network",
    show_default=True,
)
@click.option("--keep", metavar="MODEL|shipped", help="Know this model's other postures too.")
@options.out
@options.config
@options.settings
def train(
    paths: tuple[Path, ...],
    labels: Path | None,
    method: str,
    keep: str | None,
    out: Path,
    config: Path | None,
    settings: tuple[str, ...],
) -> None:
    """Fit a model to tables of postures, or to labelled recordings."""
    from rigside.judges.posture.model import PostureModel
    from rigside.training.posture import fitting
    from rigside.training.posture.inputs import read_inputs

    options.spare_other_files({"--out": (out, ".npz")})
    kept = None if keep is None else _model_to_keep(keep)
    examples, _ = read_inputs(paths, labels, options.overrides(config, settings, kind="posture"))
    click.echo(f"Read {len(examples)} frames, of which {(~examples.judgeable).sum()} have too few joints.")
    content, scores = fitting.train(examples, out.stem, method, kept)
    options.keep_model(out, content)
    click.echo(
        f"Method {method} named {scores['held_out_accuracy']:.2%} of {scores['held_out']} frames"
        f" rightly, held out by {scores['held_out_by']}."
    )
    click.echo(
        f"Wrote {out}, fitted to all of them. It knows {', '.join(PostureModel(content, str(out)).postures)}."
    )


@click.command("posture")
@options.paths
@_labels
@options.model
@click.option("--protocol", type=click.Choice(["paper"]), help="Compare plain, genetic and chaotic starts.")
@click.option("--seeds", type=click.IntRange(1, 100), default=5, show_default=True, help="For --protocol.")
@options.as_json
@options.config
@options.settings
def evaluate(
    paths: tuple[Path, ...],
    labels: Path | None,
    model: Path | None,
    protocol: str | None,
    seeds: int,
    as_json: bool,
    config: Path | None,
    settings: tuple[str, ...],
) -> None:
    """Score a model on tables of postures, or on labelled recordings, frame by frame."""
    from rigside.training.posture.inputs import read_inputs
    from rigside.training.posture.scoring import score

    if protocol and model:
        raise click.UsageError("--protocol fits its own networks, so it takes no --model")
    examples, in_use = read_inputs(paths, labels, options.overrides(config, settings, model, kind="posture"))
    scores = (
        _compared(examples, seeds) if protocol else score(in_use, examples) | {"model": in_use.about.name}
    )
    click.echo(json.dumps(scores) if as_json else "\n".join(_starts(scores) if protocol else _words(scores)))


def _model_to_keep(name: str) -> "PostureModel":
    from rigside.judges.posture.model import PostureModel
    from rigside.loadout import read_judge_model

    model = PostureModel.shipped() if name == "shipped" else read_judge_model(Path(name), "posture")
    assert isinstance(model, PostureModel)
    return model


def _words(scores: dict[str, Any]) -> list[str]:
    sentences = {
        "known": "It named {accuracy:.2%} of {known} frames of its postures rightly. It gave a name to"
        " {known_kept:.2%}; made to choose, it is right about {closed_set_accuracy:.2%}.",
        "unknown": "It gave no name to {unknown_rejected:.2%} of {unknown} frames of postures that it lacks.",
        "no_guess": "{no_guess} frames have too few joints for a guess.",
        "fitted_on": "It was fitted on about {fitted_on:.0%} of its postures' frames, which flatters it.",
    }
    lines = [
        f"Model {scores['model']}.",
        *(text.format_map(scores) for key, text in sentences.items() if scores[key]),
    ]
    for label, said in scores["said"].items():
        lines += [
            f"  {label}: " + ", ".join([f"{name} {count}" for name, count in said.items()][:_MOST_SAID])
        ]
    return lines


def _compared(examples: "Examples", seeds: int) -> dict[str, Any]:
    from rigside.training.posture import comparison, fitting
    from rigside_models.genetic import STARTS

    usable = fitting.checked(examples)
    with click.progressbar(range(seeds), label="Comparing", file=sys.stderr) as turns:
        trials = [[comparison.trial(usable, start, seed) for start in STARTS] for seed in turns]
    starts = {start: comparison.means([each[at] for each in trials]) for at, start in enumerate(STARTS)}
    return {
        "accuracy": starts["chaotic"]["accuracy"],
        "starts": starts,
        "seeds": seeds,
        "held_out_by": usable.folds()[1],
    }


def _starts(scores: dict[str, Any]) -> list[str]:
    row = "{first_error:11.4f} {last_error:11.4f} {epochs:7.1f} {accuracy:8.2%} {closed_set_accuracy:15.2%}"
    return [
        f"Means over {scores['seeds']} seeds, held out by {scores['held_out_by']}:",
        "Start    First error  Last error  Epochs    Right  Made to choose",
        *(f"{start:<8} {row.format_map(means)}" for start, means in scores["starts"].items()),
    ]
