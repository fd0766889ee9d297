"""Commands for the gait judge."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rigside.cli import options, staging
from rigside.errors import InputError

if TYPE_CHECKING:
    from rigside.overrides import Overrides
    from rigside.training.gait.people import People

_MOST_POSITIONS = 20_000_000
_typical = click.option(
    "--typical",
    multiple=True,
    metavar="GROUP",
    help="A group that is typical. May be repeated. Default: control, typical, healthy and the like.",
)


@click.command("gait")
@staging.options
@click.option("--seconds", type=options.SECONDS, default=60, help="How long the session lasts.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Which steps, and which noise.")
@click.option("--age", "age_years", type=options.Number(1, 100), default=9.0, help="In years.")
@click.option("--leg-length", "leg_length_m", type=options.Number(0.3, 1.2), help="In m. Default: by age.")
@click.option("--treadmill", is_flag=True, help="Walk on a belt, and not up and down.")
@click.option("--stride", type=options.Number(0.1, 1.25), default=1.0, help="Share of the usual length.")
@click.option("--cadence", type=options.Number(0.4, 1.4), default=1.0, help="Share of the usual cadence.")
@click.option("--asymmetry", type=options.Number(-0.25, 0.25), default=0.0, help="Longer left steps.")
@click.option(
    "--landing", "landing_deg", type=options.Number(-30, 30), default=18.0, help="Toes up, in degrees."
)
@click.option("--view", "view_m", type=options.Number(2, 100), default=4.0, help="Metres of walkway seen.")
@click.option("--full-body", is_flag=True, help="50 markers, and not 12.")
@click.option("--rate", "rate_hz", type=options.Number(50, 500), default=120.0, help="In Hz.")
@click.option("--noise", "noise_mm", type=options.Number(0, 20), default=0.5, help="In mm.")
@click.option("--occlusion", type=options.SHARE, default=0.02, help="Share of the time hidden.")
@click.option("--glitches", type=options.SHARE, default=0.0005, help="Share of positions far off.")
@click.option("--heading", "heading_deg", type=options.Number(-360, 360), default=0.0, help="In degrees.")
@click.option("--up", type=click.Choice(["y", "z"]), default="y")
def sim(**how: Any) -> None:
    """A person walking, seen by motion-capture cameras."""
    from rigside_sim.mocap.cameras import Cameras
    from rigside_sim.mocap.walk import Walk

    walk = staging.built(Walk, how, cameras=staging.built(Cameras, how))
    if walk.seconds > (most_s := _MOST_POSITIONS // (walk.rate_hz * (50 if walk.full_body else 12))):
        raise InputError(f"--seconds: {most_s:.0f} at most, at this rate and with these markers")
    staging.perform(walk.scene(), walk.table, walk.labels(), how)


@click.command("gait")
@click.argument("paths", nargs=-1, required=True, type=options.EXISTING_FILE)
@click.option(
    "--method", type=click.Choice(["fcm-svm", "paper", "svc"]), default="fcm-svm", show_default=True
)
@click.option("--clusters", type=click.IntRange(1, 20), default=2, show_default=True)
@click.option(
    "--combine",
    type=click.Choice(["blend", "nearest"]),
    default="blend",
    show_default=True,
    help="Weigh the clusters' SVMs by membership, or ask the nearest.",
)
@_typical
@options.out
@options.config
@options.settings
def train(
    paths: tuple[Path, ...],
    method: str,
    clusters: int,
    combine: str,
    typical: tuple[str, ...],
    out: Path,
    **_: object,
) -> None:
    """Fit a model to tables of people, with their groups, ages, stride lengths and cadences.

    A table has no rig, so --config and --set change nothing.
    """
    from rigside.training.gait import fitting

    options.spare_other_files({"--out": (out, ".npz")})
    people = _people(paths, typical, as_json=False)
    model = fitting.train(people, out.stem, method, fitting.classifier(method, clusters, combine))
    options.keep_model(out, model.content)
    click.echo(_table("On people left out", model.about.scores))
    click.echo(f"Wrote {out}, fitted to all of them.")


@click.command("gait")
@options.paths
@click.option(
    "--labels",
    type=options.EXISTING_FILE,
    help="A CSV of time_s and side, to score foot strikes. Default: NAME.labels.csv beside each file.",
)
@options.model
@click.option("--protocol", type=click.Choice(["paper"]), help="Compare the paper's classifiers on a table.")
@_typical
@options.as_json
@options.config
@options.settings
def evaluate(
    paths: tuple[Path, ...],
    labels: Path | None,
    model: Path | None,
    protocol: str | None,
    typical: tuple[str, ...],
    as_json: bool,
    config: Path | None,
    settings: tuple[str, ...],
) -> None:
    """Score a model's verdicts on tables of people, or its foot strikes on labelled motion."""
    from rigside.files.inputs import labels_beside

    if protocol and (model or labels):
        raise click.UsageError("--protocol fits its own classifiers to a table: give no --model or --labels")
    overrides = options.overrides(config, settings, model, kind="gait")
    is_motion = any(path.suffix.lower() in {".c3d", ".mcap", ".trc"} for path in paths)
    if protocol:
        result, text = _compare_as_the_paper(_people(paths, typical, as_json))
    elif labels or is_motion or all(labels_beside(path).exists() for path in paths):
        result, text = _score_strikes(paths, labels, overrides)
    else:
        result, text = _score_verdicts(_people(paths, typical, as_json), paths[0], overrides)
    click.echo(json.dumps(result) if as_json else text)


def _people(paths: tuple[Path, ...], typical: tuple[str, ...], as_json: bool) -> "People":
    from rigside.training.gait.fitting import describe
    from rigside.training.gait.people import read_people

    people, incomplete = read_people(paths, typical)
    left_out = f" Left out {incomplete} with a missing cell." if incomplete else ""
    click.echo(f"Read {describe(people)}.{left_out}", err=as_json)
    return people


def _compare_as_the_paper(people: "People") -> tuple[dict[str, Any], str]:
    from rigside.training.gait import fitting

    fitting.check(people, needs_atypical=True)
    methods = {name: scores._asdict() for name, scores in fitting.as_the_paper(people).items()}
    result = {**methods["fcm-svm rbf blend"], "people": len(people.atypical), "methods": methods}
    return result, _table("On people left out", methods)


def _score_verdicts(people: "People", path: Path, overrides: "Overrides") -> tuple[dict[str, Any], str]:
    from rigside.config import DEFAULT_NATNET
    from rigside.files.batch import header_for
    from rigside.judges.gait.model import GaitModel
    from rigside.training.gait import fitting

    loadout = overrides.for_file(path, "mocap").loadout(path, header_for("", [DEFAULT_NATNET]))
    model, _ = loadout.judge_models_for(loadout.config.mocap[0])["gait"]
    assert isinstance(model, GaitModel)
    scores, covered = fitting.evaluate(people, model)
    result = {**scores._asdict(), "people": covered, "outside_norms": len(people.atypical) - covered}
    return result, _table(f"On the {covered} that it covers", {f"model {model.about.name}": result})


def _score_strikes(
    paths: tuple[Path, ...], labels: Path | None, overrides: "Overrides"
) -> tuple[dict[str, Any], str]:
    from rigside.files.inputs import labels_beside
    from rigside.training.gait.strikes import match, read_labels, summary
    from rigside.training.judged import of_files

    if labels and len(paths) > 1:
        raise click.UsageError("--labels is for one file; put NAME.labels.csv beside each of several")
    matchings = []
    for path in paths:
        if not (own := labels or labels_beside(path)).exists():
            raise InputError(f"{path} has no labels: give --labels, or put {own.name} beside it")
        matchings.append(match(read_labels(own), (each.event for each in of_files([path], overrides))))
    result = summary(matchings)
    error = f", with a mean error of {result['mean_error_ms']} ms" if result["found"] else ""
    return result, (
        f"Found {result['found']} of {result['labels']} foot strikes{error}; {result['unlabelled']} more"
        " have no label."
    )


def _table(title: str, methods: dict[str, Any]) -> str:
    rows = (
        f"{name:<30}{scores['accuracy']:>10.1%}{scores['balanced_accuracy']:>10.1%}"
        for name, scores in methods.items()
    )
    return "\n".join([f"{title:<30}{'accuracy':>10}{'balanced':>10}", *rows])
