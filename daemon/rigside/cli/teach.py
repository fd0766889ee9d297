"""`rigside teach`: the terminal's side of a lesson, which the daemon holds."""

import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rigside.cli import options
from rigside.cli.prompts import words_for
from rigside.errors import InputError, NeedsConsent

if TYPE_CHECKING:
    from rigside.cli.remote import Remote

_STEPS = {"u": "undo", "undo": "undo", "t": "train", "train": "train", "q": "pause", "quit": "pause"}


@click.command()
@click.argument("rig")
@click.option("--zones", help="For a target: its zones' names, with commas between. Default: as now.")
@click.option("--strikes", type=click.IntRange(3, 1000), help="For each zone. Default: 20.")
@click.option("--postures", help="For a camera: the postures' names, with commas between.")
@click.option("--holds", type=click.IntRange(2, 20), help="Of each posture. Default: 3.")
@click.option("--seconds", type=click.FloatRange(1, 10), help="Of each hold. Default: 3.")
@click.option("--countdown", type=click.FloatRange(0, 60), help="Seconds to get into a posture. Default: 8.")
@click.option("--only/--keep", default=None, help="Drop the camera's other postures. Default: keep them.")
@click.option("--fresh", is_flag=True, help="Begin again, rather than resume an unfinished lesson.")
@click.option("--install", type=options.EXISTING_FILE, help="Hold no lesson, but give the rig this model.")
@click.option("--force", is_flag=True, help="Install the model even if it seems worse, or another rig's.")
@options.url
@options.config
def teach(
    rig: str,
    zones: str | None,
    strikes: int | None,
    postures: str | None,
    holds: int | None,
    seconds: float | None,
    countdown: float | None,
    only: bool | None,
    fresh: bool,
    install: Path | None,
    force: bool,
    url: str | None,
    config: Path | None,
) -> None:
    """Teach the running daemon a target's zones or a camera's postures, by doing each when asked."""
    from rigside.cli.remote import Remote

    daemon = Remote(url, config)
    try:
        if install:
            _say_installed(
                daemon.call("PUT", rig, "model", body=install.read_bytes(), query=f"force={force}")
            )
            return
        wish = {
            "zones": _names(zones),
            "per_zone": strikes,
            "postures": _names(postures),
            "per_posture": holds,
        }
        more = {"hold_s": seconds, "countdown_s": countdown, "only": only, "fresh": fresh}
        given = {key: value for key, value in (wish | more).items() if value is not None}
        status = daemon.call("PUT", rig, "lesson", body=given)
        _conclude(daemon, _follow(daemon, status), force)
    except NeedsConsent as objection:
        raise InputError(f"not installed: {objection}. Add --force to install it all the same") from None


def _names(listed: str | None) -> list[str] | None:
    return [name.strip() for name in listed.split(",") if name.strip()] if listed else None


def _follow(daemon: "Remote", status: dict[str, Any]) -> dict[str, Any]:
    """Show the lesson until it is paused or trained."""
    rig, words, shown, revision = status["rig"], words_for(status), None, 0
    if done := sum(status["counts"]):
        _say(f"Resuming the lesson of {rig}, which has {done} {words.PIECE}s.")
    _say(f"{words.ADVICE} Type u to undo a {words.PIECE}, t to train now or q to pause, then Enter.")
    threading.Thread(target=_obey_keys, args=(daemon, rig), daemon=True).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        while True:
            for number, note in status["notes"]:
                if number > revision:
                    _say(f"  {note}")
            revision = status["revision"]
            if status["phase"] not in {"collecting", "training"}:
                return status
            if shown != (shown := (status["phase"], words.step(status))):
                _prompt(status)
            status = daemon.call("GET", rig, "lesson", query=f"after={revision}")
    except (KeyboardInterrupt, BrokenPipeError):
        paused: dict[str, Any] = daemon.call("POST", rig, "lesson", "pause")
        return paused


def _prompt(status: dict[str, Any]) -> None:
    words = words_for(status)
    if status["phase"] == "training":
        _say(f"Training on {sum(status['counts'])} {words.PIECE}s...", bold=True)
    elif prompt := words.prompt(status):
        # The athlete is not looking at the screen.
        click.echo("\a" if sys.stdout.isatty() else "", nl=False)
        _say(prompt, bold=True)


def _obey_keys(daemon: "Remote", rig: str) -> None:
    # Unbuffered, as a daemon thread must hold no lock of stdin's when the program ends.
    with suppress(OSError, ValueError), open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keys:
        for line in keys:
            if step := _STEPS.get(line.decode(errors="replace").strip().lower()):
                try:
                    daemon.call("POST", rig, "lesson", step)
                except InputError as error:
                    _say(f"  Cannot {step}: {error}.")


def _conclude(daemon: "Remote", status: dict[str, Any], force: bool) -> None:
    rig, words = status["rig"], words_for(status)
    if status["phase"] == "training":
        _say(f"Training goes on in the daemon, and the lesson is kept in {status['folder']}.")
        return
    if status["phase"] == "paused":
        if status[words.TOPIC] is None:
            raise InputError(f"no model was installed; the lesson is kept in {status['folder']}")
        _say(f"Paused with {sum(status['counts'])} {words.PIECE}s. Run `rigside teach {rig}` to go on.")
        return
    for warning in words.warnings(status["outcome"]):
        _say(warning, bold=True)
    _say(words.summary(status))
    if status["objection"]:
        if not force:
            raise InputError(
                f"not installed: {status['objection']}. `rigside teach {rig} {words.more(status)}`"
                f" adds {words.PIECE}s, and --force installs it as it is"
            )
        status = daemon.call("POST", rig, "lesson", "install")
    _say_installed(status["installed"])


def _say_installed(installed: dict[str, Any]) -> None:
    _say(f"Installed as {installed['path']}; the daemon is using it.", bold=True)
    if installed["previous"]:
        _say(f"The one before it is kept as {installed['previous']}.")


def _say(text: str, bold: bool = False) -> None:
    click.secho(text, bold=bold or None)
