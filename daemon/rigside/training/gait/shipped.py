"""Builds the shipped gait model from public data."""

from functools import partial
from pathlib import Path

import click

from rigside.judges.gait.model import Details, GaitModel
from rigside.judges.gait.norms import Norms
from rigside.judges.gait.strikes import Timing
from rigside.training.gait import fitting
from rigside.training.gait.people import read_people
from rigside.training.gait.strikes import match, summary
from rigside.training.gait.trials import Tuning, read_trials
from rigside_models.modelfile import About

_TIMING_CREDIT = (
    "Foot-strike timing: trials from mcgillmotionlab/biomechzoo, DART-Lab-LLUI/python-gaitalytics and"
    " IDMDataHub/gaitkit (MIT; the last has figshare 14896881 and 5722711), and from"
    " mitkof6/opensim_automated_pipeline and tsalemink/C3D-parser (Apache-2.0)."
)
_NORMS_CREDIT = "Norms: PhysioNet's Gait Maturation Database (Hausdorff and others, 1999)."


def with_timing(norms: Norms, timing: Timing) -> GaitModel:
    about = About("gait", "candidate", "norms", "", {}, {})
    return GaitModel(fitting.pack(about, Details(timing, norms, "", "")), "a candidate")


def build(folder: Path) -> bytes:
    children, _ = read_people([folder / "gait-tables" / "typical_children.csv"])
    norms, trials = fitting.fit_norms(children), read_trials(folder / "walking")
    tuning = Tuning(trials, partial(with_timing, norms))
    models = tuning.left_out()
    scores = {
        "typical_left_out": fitting.cross_validated(children, None).accuracy,
        "strikes_of_labs_left_out": summary(
            [match(trial.labels(), trial.judged(models[trial.lab])) for trial in trials]
        ),
    }
    details = Details(tuning.best(), norms, _TIMING_CREDIT, _NORMS_CREDIT)
    click.echo(f"{details.timing} {scores}", err=True)
    trained_on = (
        f"{fitting.describe(children)} from PhysioNet, and no atypical gait;"
        f" foot strikes of {len(trials)} trials from {len(models)} labs"
    )
    return fitting.pack(About("gait", "shipped", "norms", trained_on, scores, {}), details)


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
def main(folder: Path, out: Path) -> None:
    """FOLDER holds walking/ and gait-tables/."""
    out.write_bytes(build(folder))


if __name__ == "__main__":
    main()
