"""The `rigside` command. Each command imports its machinery as it runs, so the others start quickly."""

import logging
from typing import Any

import click

from rigside.cli import calibrate, inspecting, learn, live, offline, sim, teach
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


@click.group(
    cls=_Rigside,
    commands=[
        *(live.demo, live.run, live.subscribe, offline.replay, inspecting.inspect),
        *(teach.teach, calibrate.calibrate, learn.train, learn.evaluate, learn.features, sim.sim),
    ],
)
@click.version_option(package_name="rigside")
def main() -> None:
    """Judge each strike on a punch target as it lands."""
    logging.basicConfig(format="%(levelname)s %(message)s")
    logging.getLogger("rigside").setLevel(logging.INFO)
