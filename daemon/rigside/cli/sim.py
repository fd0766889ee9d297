"""Commands that stand in for a rig."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rigside.cli import options, staging
from rigside.errors import InputError

if TYPE_CHECKING:
    from rigside_sim.link import Datagram
    from rigside_sim.target.faults import Fault
    from rigside_sim.target.firmware import Target

_LABEL_COLUMNS = "time_s", "zone", "force_n", "direction_deg", "rig", "boot", "origin"
log = logging.getLogger(__name__)


@click.group(context_settings={"show_default": True})
def sim() -> None:
    """Simulate a rig."""


@sim.command()
@click.option("--to", metavar="URL", help="Send live. Without --out, the default is udp://127.0.0.1:5555.")
@click.option(
    "--out", type=options.NEW_FILE, help="Write an .mcap recording or a log instead, with labels beside it."
)
@staging.labels
@click.option("--seconds", type=options.SECONDS, default=60, help="How long the session lasts.")
@staging.speed
@click.option("--seed", type=click.IntRange(0), default=0, help="Which dummy.")
@click.option("--session", type=click.IntRange(0), default=0, help="Which blows, on that dummy.")
@click.option("--rigs", type=click.IntRange(1, 1000), default=1, help="Dummies, with the next seeds and ids.")
@click.option("--id", "rig", type=click.IntRange(0, 64_536), default=1, help="The first rig id.")
@click.option("--rate", "rate_hz", type=click.Choice([100, 200, 400, 1344]), default=400, help="In Hz.")
@click.option("--range", "range_g", type=click.Choice([2, 4, 8, 16]), default=16, help="In g.")
@click.option("--mode", type=click.Choice(["low-power", "normal", "high-resolution"]), default="normal")
@click.option("--pause", type=options.Number(0.25, 1e6), default=1.0, help="Mean seconds between actions.")
@click.option("--combinations", type=options.SHARE, default=0.2, help="Share of actions.")
@click.option("--shoves", type=options.SHARE, default=0.1, help="Share of actions.")
@click.option("--scatter", type=options.Number(0, 50), default=4.0, help="Of the aim, in cm.")
@click.option("--evenly", is_flag=True, help="Cover each zone evenly instead of aiming.")
@click.option("--zones", type=options.NUMBERS, default="", help="Aim only at these, such as 1,4,5.")
@click.option(
    "--format",
    "dialect",
    type=click.Choice(["packet", "numbers", "labels", "json", "struct"]),
    default="packet",
    help="What the board sends.",
)
@click.option("--wiring", type=options.NUMBERS, default="", help="The sensors that it sends, in its order.")
@click.option(
    "--fault",
    "faults",
    multiple=True,
    metavar="KIND:SENSOR[:FROM_S[:UNTIL_S]]",
    help="KIND is dead, frozen, glitching, scaled or loose. May be repeated.",
)
@click.option("--batch", type=click.IntRange(1, 1000), default=1, help="Frames per packet.")
@click.option(
    "--counter", type=click.IntRange(0, 2**32 - 1), default=0, help="The first; it wraps at 4294967296."
)
@click.option(
    "--reboot", "reboots", type=options.SECONDS, multiple=True, help="At this second. May be repeated."
)
@click.option("--loss", type=options.SHARE, default=0.0, help="Share of packets lost.")
@click.option("--duplicates", type=options.SHARE, default=0.0, help="Share sent twice.")
@click.option("--swaps", type=options.SHARE, default=0.0, help="Share overtaken by the next.")
@click.option("--corruption", type=options.SHARE, default=0.0, help="Share with a damaged copy.")
@click.option(
    "--bursts", "bursts_per_min", type=options.Number(0, 600), default=0.0, help="Outages a minute."
)
@click.option(
    "--clump", "clump_ms", type=options.Number(0, 1e4), default=0.0, help="Deliver every so many ms."
)
@click.option(
    "--drift", "drift_ppm", type=options.Number(-2e5, 2e5), default=0.0, help="Clock error, in ppm."
)
def target(
    to: str | None, out: Path | None, labels: Path | None, speed: float, rigs: int, **how: Any
) -> None:
    """A nine-sensor punch dummy being hit."""
    from rigside.addresses import is_serial
    from rigside.config import DEFAULT_SOURCE
    from rigside_sim.sender import together

    staging.live_or_written(to, out)
    ours = how["dialect"] == "packet"
    if out and out.suffix != ".mcap" and ours:
        raise InputError(f"--out: a recording's name ends in .mcap, unlike {out}; a log needs --format")
    if rigs > 1 and not ours:
        raise click.UsageError("text and structs have no rig ids, so --format takes one rig")
    targets = [_target(index, how) for index in range(rigs)]
    staging.prepare(out, labels, _LABEL_COLUMNS, _labels(targets))
    datagrams = together(each.datagrams() for each in targets)
    if out and out.suffix == ".mcap":
        staging.record(out, DEFAULT_SOURCE, datagrams)
    elif out:
        _save_log(out, datagrams)
    else:
        _send(_framed(datagrams) if ours and is_serial(to or "") else datagrams, to or DEFAULT_SOURCE, speed)


@sim.command()
@click.argument("path", metavar="FILE", type=options.EXISTING)
@click.option(
    "--to",
    metavar="URL",
    required=True,
    help="Such as udp://127.0.0.1:5555, or natnet://127.0.0.1 to serve there. Nothing goes elsewhere.",
)
@staging.speed
@click.option("--up", type=click.Choice(["x", "y", "z"]), help="The up axis to tell NatNet clients.")
@click.option("--rig", help="Which target or camera. Default: every target, or else the first camera.")
@staging.natnet_options
def play(path: Path, up: str | None, rig: str | None, **how: Any) -> None:
    """Send a recording or capture again, or stream a marker file."""
    from rigside.addresses import is_natnet
    from rigside.files.inputs import holds_markers
    from rigside.files.resending import recorded, served
    from rigside.files.takes import read_take
    from rigside_sim.mocap.opening import opening_of
    from rigside_sim.mocap.scene import Scene

    to, pace = how["to"], (how["speed"], how["wait"])
    if not is_natnet(to):
        _send(recorded(path, to, rig), to, how["speed"])
    elif holds_markers(path):
        take = read_take(path)
        scene = Scene(take.rate_hz, take.names, take.positions, up)
        with staging.serving(how) as server:
            log.info("sent %d frames", server.stream(scene, *pace, take.times_s.tolist()))
    else:
        opening = opening_of(served(path), up)
        with staging.serving(how) as server:
            if not opening.info:
                log.warning("%s lacks the handshake, so it is announced as --natnet %s", path, how["natnet"])
            log.info("sent %d frames", server.resend(opening, served(path), *pace))


def _target(index: int, how: dict[str, Any]) -> "Target":
    from rigside_sim.link import Link
    from rigside_sim.target.blows import Workout
    from rigside_sim.target.chips import ChipSettings
    from rigside_sim.target.firmware import Target

    scatter_cm = None if how["evenly"] else how["scatter"]
    try:
        return Target(
            how["seconds"],
            how["seed"] + index,
            how["session"],
            how["rig"] + index,
            ChipSettings(how["rate_hz"], how["range_g"], how["mode"]),
            Workout(how["combinations"], how["shoves"], how["pause"], scatter_cm, how["zones"]),
            Link(**{fault: how[fault] for fault in Link.__dataclass_fields__}),
            frames_per_packet=how["batch"],
            first_counter=how["counter"],
            reboots_s=how["reboots"],
            faults=tuple(map(_fault, how["faults"])),
            wiring=how["wiring"],
            dialect=None if how["dialect"] == "packet" else how["dialect"],
        )
    except ValueError as error:
        raise InputError(str(error)) from None


def _fault(text: str) -> "Fault":
    from rigside_sim.target.faults import Fault

    if not re.fullmatch(r"\w+:\d+(:\d+\.?\d*){0,2}", text):
        raise ValueError(f"--fault {text}: expected KIND:SENSOR, such as dead:3, or dead:3:10 from second 10")
    kind, sensor, *times_s = text.split(":")
    return Fault(kind, int(sensor), *map(float, times_s))


def _labels(targets: "list[Target]") -> Iterator[tuple[object, ...]]:
    return (
        (
            f"{each.time_s:.4f}",
            each.zone,
            f"{each.force_n:.0f}",
            f"{each.direction_deg:.1f}",
            "" if target.dialect else each.rig,
            each.boot,
            "simulation",
        )
        for target in targets
        for each in target.truth()
    )


def _save_log(path: Path, datagrams: "Iterable[Datagram]") -> None:
    with path.open("wb") as file:
        file.writelines(data for _, data in datagrams)
    log.info("wrote %s", path)


def _framed(datagrams: "Iterable[Datagram]") -> "Iterator[Datagram]":
    from rigside_sim.target.dialects import framed

    return ((time_s, framed(data)) for time_s, data in datagrams)


def _send(datagrams: "Iterable[Datagram]", url: str, speed: float) -> None:
    from rigside.addresses import host_and_port, is_serial, serial_port
    from rigside_sim import sender

    try:
        if is_serial(url):
            port = serial_port(url)
            sent = sender.write(datagrams, port.device, port.baud, speed)
        else:
            sent = sender.send(datagrams, *host_and_port(url, "udp"), speed)
    except OSError as error:
        raise InputError(f"cannot send to {url}: {error.strerror or error}") from None
    log.info("sent %d packets to %s", sent, url)
