"""Commands that run or follow a daemon."""

import logging
import os
from contextlib import suppress
from pathlib import Path

import click

from rigside.cli import options

_HEARTBEAT_OVERDUE_S = 3
log = logging.getLogger(__name__)


@click.command()
@options.config
def run(config: Path | None) -> None:
    """Run the daemon until it is interrupted."""
    from rigside.config import load

    configuration = load(config)

    import uvloop

    from rigside.service import serve, until_signalled

    async def main() -> None:
        async with serve(configuration):
            await until_signalled()

    uvloop.run(main())


@click.command()
@click.argument("url", required=False)
@options.as_json
@click.option("--kind", "kinds", multiple=True, help="Only this kind of event. May be repeated.")
@click.option("--rig", "rigs", multiple=True, help="Only this rig. May be repeated.")
@click.option(
    "--history",
    metavar="URL",
    help="Fetch missed events from the daemon's HTTP address, with the token in RIGSIDE_TOKEN if it has one.",
)
@click.option("--after", type=(str, click.IntRange(0)), metavar="RUN SEQ", help="Resume after this event.")
def subscribe(
    url: str | None,
    as_json: bool,
    kinds: tuple[str, ...],
    rigs: tuple[str, ...],
    history: str | None,
    after: tuple[str, int] | None,
) -> None:
    """Print a daemon's events.

    URL is its ZeroMQ address, tcp://127.0.0.1:5556 by default, or a udp:// address that it publishes to.
    """
    from rigside.addresses import DEFAULT_ZEROMQ
    from rigside.cli.printing import line
    from rigside.client import Missed, Subscriber

    url, quiet = url or DEFAULT_ZEROMQ, False
    with (
        Subscriber(
            url,
            kinds={*kinds, "heartbeat"} if kinds else None,
            rigs=rigs or None,
            history=history,
            token=os.environ.get("RIGSIDE_TOKEN"),
            after=after,
        ) as events,
        suppress(KeyboardInterrupt),
    ):
        while True:
            try:
                event = events.receive(None if quiet else _HEARTBEAT_OVERDUE_S)
            except TimeoutError:
                quiet = True
                log.warning("no heartbeat from %s; is `rigside run` running and publishing there?", url)
                continue
            quiet = False
            if isinstance(event, Missed):
                log.warning(
                    "missed %d events, from seq %d of run %s", event.count, event.first_seq, event.run
                )
            elif not kinds or event.kind in kinds:
                click.echo(line(event, as_json))


@click.command()
@click.option(
    "--seconds", type=options.SECONDS, default=20, show_default=True, help="How long the rigs are used."
)
def demo(seconds: float) -> None:
    """Judge a simulated dummy, vaulter and walker, over real UDP, NatNet and ZeroMQ."""
    log.info("starting; the first start compiles the detector, which takes some seconds")

    import uvloop

    from rigside.cli.demo import show

    uvloop.run(show(seconds))


@click.command()
def forwarder() -> None:
    """Print the script that sends OpenPose's frames from its own machine to a camera's UDP source.

    Save it with `rigside forwarder > forwarder.py`, and run it there as
    `python forwarder.py FOLDER HOST:PORT`.
    """
    click.echo(Path(__file__).parents[1].joinpath("forwarder.py").read_text(), nl=False)
