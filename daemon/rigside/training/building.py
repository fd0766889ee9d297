"""The command that builds a shipped model from simulated dummies."""

from collections.abc import Callable
from pathlib import Path

import click


def run(build: Callable[[int], bytes], dummies: int, fewest: int = 2) -> None:
    @click.command()
    @click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
    @click.option("--dummies", type=click.IntRange(fewest), default=dummies, show_default=True)
    def main(out: Path, dummies: int) -> None:
        out.write_bytes(build(dummies))

    main()
