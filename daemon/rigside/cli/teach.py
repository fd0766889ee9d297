"""`rigside teach`: the terminal's side of a lesson, which the daemon holds."""

import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rigside.cli import options
from rigside.errors import InputError, NeedsConsent

if TYPE_CHECKING:
    from rigside.cli.remote import Remote

_STEPS = {"u": "undo", "undo": "undo", "t": "train", "train": "train", "q": "pause", "quit": "pause"}


@click.command()
@click.argument("rig")
@click.option("--zones", help="Your own zones' names, with commas between. Default: the rig's present ones.")
@click.option("--strikes", type=click.IntRange(3, 1000), help="For each zone. Default: 20.")
@click.option("--fresh", is_flag=True, help="Begin again, rather than resume an unfinished lesson.")
@click.option("--install", type=options.EXISTING_FILE, help="Hold no lesson, but give the rig this model.")
@click.option("--force", is_flag=True, help="Install the model even if it seems worse, or another rig's.")
@options.url
@options.config
def teach(
    rig: str,
    zones: str | None,
    strikes: int | None,
    fresh: bool,
    install: Path | None,
    force: bool,
    url: str | None,
    config: Path | None,
) -> None:
    """Teach the running daemon the zones of RIG, by hitting each when asked."""
    from rigside.cli.remote import Remote

    daemon = Remote(url, config)
    try:
        if install:
            _say_installed(
                daemon.call("PUT", rig, "model", body=install.read_bytes(), query=f"force={force}")
            )
            return
        names = zones and [name.strip() for name in zones.split(",") if name.strip()]
        status = daemon.call("PUT", rig, "lesson", body={"zones": names, "per_zone": strikes, "fresh": fresh})
        _conclude(daemon, _follow(daemon, status), force)
    except NeedsConsent as objection:
        raise InputError(f"not installed: {objection}. Add --force to install it all the same") from None


def _follow(daemon: "Remote", status: dict[str, Any]) -> dict[str, Any]:
    """Show the lesson until it is paused or trained."""
    rig, shown, revision = status["rig"], None, 0
    if done := sum(status["counts"]):
        _say(f"Resuming the lesson of {rig}, which has {done} strikes.")
    _say("Vary the force and the angle. Type u to undo a strike, t to train now or q to pause, then Enter.")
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
            if shown != (shown := (status["phase"], status["zone"])):
                _say(_prompt(status), bold=True)
            status = daemon.call("GET", rig, "lesson", query=f"after={revision}")
    except (KeyboardInterrupt, BrokenPipeError):
        paused: dict[str, Any] = daemon.call("POST", rig, "lesson", "pause")
        return paused


def _prompt(status: dict[str, Any]) -> str:
    if status["phase"] == "training":
        return f"Training on {sum(status['counts'])} strikes..."
    zone = status["zone"]
    left = status["per_zone"] - status["counts"][zone - 1]
    # The athlete is looking at the target, not at the screen.
    click.echo("\a" if sys.stdout.isatty() else "", nl=False)
    return f"Hit {status['zones'][zone - 1]} {left} times (zone {zone} of {len(status['zones'])})."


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
    rig, outcome = status["rig"], status["outcome"]
    if status["phase"] == "training":
        _say(f"Training goes on in the daemon, and the lesson is kept in {status['folder']}.")
        return
    if status["phase"] == "paused":
        if status["zone"] is None:
            raise InputError(f"no model was installed; the lesson is kept in {status['folder']}")
        _say(f"Paused with {sum(status['counts'])} strikes. Run `rigside teach {rig}` to go on.")
        return
    share = outcome["accuracy_before"]
    before = f"The model in use placed {share:.1%}." if share else "The model in use placed none."
    if outcome["wiring"]:
        _say(outcome["wiring"], bold=True)
    _say(
        f"The new model placed {outcome['accuracy']:.1%} of {outcome['strikes']} strikes in the right zone,"
        f" each without having trained on it. {before}"
    )
    _say(f"The recording, its labels and {Path(outcome['report']).name} are in {status['folder']}.")
    if status["objection"]:
        if not force:
            raise InputError(
                f"not installed: {status['objection']}. `rigside teach {rig} --strikes"
                f" {min(2 * status['per_zone'], 1000)}` adds strikes, and --force installs it as it is"
            )
        status = daemon.call("POST", rig, "lesson", "install")
    _say_installed(status["installed"])


def _say_installed(installed: dict[str, Any]) -> None:
    _say(f"Installed as {installed['path']}; the daemon is using it.", bold=True)
    if installed["previous"]:
        _say(f"The one before it is kept as {installed['previous']}.")


def _say(text: str, bold: bool = False) -> None:
    click.secho(text, bold=bold or None)
