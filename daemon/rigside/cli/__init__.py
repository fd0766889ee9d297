"""The `rigside` command. Each command imports its machinery as it runs, so the others start quickly."""

import logging
from typing import Any

import click

from rigside.cli import (
    calibrate,
    export,
    gait,
    inspecting,
    live,
    offline,
    pair,
    pose_sim,
    posture,
    sim,
    strike,
    teach,
    vault,
)
from rigside.errors import InputError


class _Rigside(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly on this one
        except OSError as error:
            raise click.ClickException(
                ": ".join(map(str, filter(None, (error.filename, error.strerror or error))))
            ) from None


@click.group(commands=[strike.train, vault.train, gait.train, posture.train])
def train() -> None:
    """Fit a model to labelled data."""


@click.group(commands=[strike.evaluate, vault.evaluate, gait.evaluate, posture.evaluate])
def evaluate() -> None:
    """Score a model on labelled data."""


sim.sim.add_command(vault.sim)
sim.sim.add_command(gait.sim)
sim.sim.add_command(pose_sim.sim)


@click.group(
    cls=_Rigside,
    commands=[
        *(
            live.demo,
            live.run,
            live.subscribe,
            live.forwarder,
            offline.replay,
            export.export,
            inspecting.inspect,
        ),
        *(pair.pair, teach.teach, calibrate.calibrate, train, evaluate, strike.features, sim.sim),
    ],
)
@click.version_option(package_name="rigside")
def main() -> None:
    """Judge each strike, vault, walk and posture as it happens."""
    logging.basicConfig(format="%(levelname)s %(message)s")
    logging.getLogger("rigside").setLevel(logging.INFO)
