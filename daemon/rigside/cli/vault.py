"""Commands that simulate pole vaults, and fit and score models of them."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rigside.cli import options, staging

if TYPE_CHECKING:
    from rigside.overrides import Overrides
    from rigside.training.vault.attempts import Attempts

_labels = click.option(
    "--labels",
    type=options.EXISTING_FILE,
    help="A CSV of time_s and cleared. Default: NAME.labels.csv beside each file, or else what the bar did.",
)


@click.command("vault")
@staging.options
@click.option("--attempts", type=click.IntRange(1, 500), default=10, help="About 6 s each.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Which athlete.")
@click.option("--session", type=click.IntRange(0), default=0, help="Which attempts, by that athlete.")
@click.option("--level", type=options.SHARE, help="From a beginner, 0, to the elite, 1. Default: by seed.")
@click.option(
    "--bar-height", "bar_height_m", type=options.Number(1.5, 7), help="In metres. Default: to suit."
)
@click.option("--bar-markers/--no-bar-markers", default=True, help="Without them the bar is never moved.")
@click.option("--both-legs", is_flag=True, help="Mark the right knee and ankle too.")
@click.option("--drills", type=options.SHARE, default=0.25, help="Chance of one after each attempt.")
@click.option("--rate", "rate_hz", type=options.Number(50, 500), default=240.0, help="In Hz.")
@click.option("--noise", "noise_mm", type=options.Number(0, 20), default=1.0, help="In mm.")
@click.option("--occlusion", type=options.Number(0, 0.5), default=0.01, help="Share of the time.")
@click.option(
    "--heading", "heading_deg", type=options.Number(-360, 360), default=0.0, help="Of the runway, in degrees."
)
@click.option("--up", type=click.Choice(["y", "z"]), default="y")
def sim(**how: Any) -> None:
    """A pole vaulter among motion-capture cameras."""
    from rigside_sim.mocap.cameras import Cameras
    from rigside_sim.mocap.vault import Vaulting

    vaulting = staging.built(Vaulting, how, cameras=staging.built(Cameras, how))
    if bar := vaulting.table.get("bar"):
        click.echo(f"bar = {bar}", err=True)
    staging.perform(vaulting.scene(), vaulting.table, vaulting.labels(), how)


@click.command("vault")
@options.paths
@_labels
@click.option(
    "--method",
    type=click.Choice(["gates", "svm", "elm", "relm", "de-relm", "paper"], case_sensitive=False),
    default="gates",
    show_default=True,
    help="`paper` is de-relm.",
)
@options.out
@options.config
@options.settings
def train(
    paths: tuple[Path, ...],
    labels: Path | None,
    method: str,
    out: Path,
    config: Path | None,
    settings: tuple[str, ...],
) -> None:
    """Fit a model to labelled attempts."""
    from rigside.training.vault import fitting

    options.spare_other_files({"--out": (out, ".npz")})
    attempts = _attempts(paths, labels, options.overrides(config, settings, kind="vault"))
    click.echo(_matching(attempts))
    method = "de-relm" if method == "paper" else method
    trained = fitting.train(attempts.judged, out.stem, method, attempts.trained_on)
    options.keep_model(out, trained.content)
    click.echo(
        f"Method {method} judged {trained.accuracy:.1%} of {len(attempts.judged)} held-out attempts rightly."
    )
    click.echo(_as_judged(attempts)[1])
    click.echo(f"Wrote {out}, fitted to all of them.")


@click.command("vault")
@options.paths
@_labels
@options.model
@click.option("--protocol", type=click.Choice(["paper"]), help="Compare the methods on ten splits of 3 to 1.")
@options.as_json
@options.config
@options.settings
def evaluate(
    paths: tuple[Path, ...],
    labels: Path | None,
    model: Path | None,
    protocol: str | None,
    as_json: bool,
    config: Path | None,
    settings: tuple[str, ...],
) -> None:
    """Score a model's verdicts on labelled attempts."""
    if protocol and model:
        raise click.UsageError("--protocol fits its own classifiers, so it takes no --model")
    attempts = _attempts(paths, labels, options.overrides(config, settings, model, kind="vault"))
    scores, words = _compared(attempts) if protocol else _as_judged(attempts)
    click.echo(json.dumps(scores | attempts.counts()) if as_json else f"{_matching(attempts)}\n{words}")


def _attempts(paths: tuple[Path, ...], labels: Path | None, overrides: "Overrides") -> "Attempts":
    from rigside.training.vault.attempts import Attempts

    with options.reading(paths, labels, "attempts") as (files, progress):
        return Attempts.from_files(files, labels, overrides, progress)


def _matching(attempts: "Attempts") -> str:
    return (
        "Found the attempt for {found} of {labels} labels, and {unjudged} of those have no verdict;"
        " {unlabelled} more attempts have no label."
    ).format_map(attempts.counts())


def _as_judged(attempts: "Attempts") -> tuple[dict[str, Any], str]:
    pairs = [(each.cleared, each.vault.verdict == "cleared") for each in attempts.judged]
    confusion = [[pairs.count((truth, given)) for given in (True, False)] for truth in (True, False)]
    (cleared, called_failed), (called_cleared, failed) = confusion
    accuracy = (cleared + failed) / len(pairs)
    models = sorted({each.vault.model.name or "" for each in attempts.judged})
    unsure = sum("unsure" in each.vault.flags for each in attempts.judged)
    return {"accuracy": accuracy, "confusion": confusion, "unsure": unsure, "models": models}, (
        f"Model {', '.join(models)} judged {accuracy:.1%} rightly: {cleared} of {cleared + called_failed}"
        f" clearances and {failed} of {failed + called_cleared} failures."
    )


def _compared(attempts: "Attempts") -> tuple[dict[str, Any], str]:
    from statistics import fmean

    from rigside.training.vault import fitting

    splits = fitting.paper_splits(attempts.judged)
    with click.progressbar(fitting.METHODS, label="Comparing", file=sys.stderr) as turns:
        methods = {method: fmean(fitting.held_out(attempts.judged, method, splits)) for method in turns}
    heading = f"Fitted to {len(splits[0][0])} and tested on {len(splits[0][1])}, {len(splits)} times:"
    lines = (f"{method:<8} {accuracy:.1%}" for method, accuracy in methods.items())
    return {"accuracy": methods["de-relm"], "methods": methods}, "\n".join([heading, *lines])
