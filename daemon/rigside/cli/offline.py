"""Commands that read what a rig sent."""

from pathlib import Path

import click

from rigside.cli import options


@click.command()
@options.paths
@options.as_json
@options.config
@options.settings
def replay(paths: tuple[Path, ...], as_json: bool, config: Path | None, settings: tuple[str, ...]) -> None:
    """Judge recordings, captures, logs, marker files, OpenPose's frames or folders, and print the events.

    A recording is judged with the configuration and models stored in it, unless options say otherwise.
    Nothing is published.
    """
    from rigside.cli.printing import line
    from rigside.events import Event, Heartbeat
    from rigside.replay import Replay

    def show(event: Event) -> None:
        if not isinstance(event, Heartbeat):
            click.echo(line(event, as_json))

    Replay(options.overrides(config, settings), show).play(paths)
