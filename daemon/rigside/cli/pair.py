"""`rigside pair`."""

import io
from pathlib import Path

import click

from rigside.cli import options
from rigside.errors import InputError


@click.command()
@options.config
@click.option("--new", is_flag=True, help="Replace the token. Every tablet must then be paired again.")
def pair(config: Path | None, new: bool) -> None:
    """Show the link and the QR code that open the coach's page on a tablet."""
    from rigside.config import load
    from rigside.web import reach
    from rigside.web.tokens import TokenFile

    configuration = load(config)
    web, file = configuration.web, TokenFile(configuration.data_dir)
    host, port = web.address
    if not web.needs_token:
        raise InputError(
            f"the daemon listens on loopback only, so no tablet can reach it; in its configuration, set "
            f'`listen = "0.0.0.0:{port or 8750}"` under [web], restart it, and give that file as --config'
        )
    if new:
        file.replace()
        click.echo("The old token no longer admits anyone.")
    if not (port or web.url):
        raise InputError("`listen`: port 0 changes with each start, so give the tablet a fixed one")
    url, *others = reach.tablet_urls(web.origin, host, port)
    token = file.read_or_make()

    drawing = io.StringIO()
    reach.qr_code(reach.link(url, token)).terminal(drawing, compact=True)
    for line in drawing.getvalue().splitlines():
        click.secho(line, fg="bright_white", bg="black")  # the right way round in a light terminal too
    click.echo(f"Scan this with the tablet, or open {reach.link(url, token)}")
    click.echo(f"Or open {url} and type {token}")
    if others:
        click.echo(f"On this machine's other networks, open {' or '.join(others)}")
    click.echo(f"The token is kept in {file.path}")
