"""`rigside inspect`. Its report is all comments but for the tables, so the whole of it is a configuration."""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rigside.cli import options
from rigside.errors import InputError

if TYPE_CHECKING:
    from rigside.findings import Findings, SensorFindings
    from rigside.judges.strike.detector import Samples
    from rigside.wire.target import Packet

_TUNED_FROM_HZ = 200


@click.command()
@click.argument("where", metavar="PATH|URL")
@click.option(
    "--seconds", type=options.Number(0.1, 600), default=3, show_default=True, help="How long to listen."
)
@click.option("--frames", is_flag=True, help="Print each decoded frame as a JSON line instead.")
@options.as_json
@options.config
@options.settings
def inspect(
    where: str, seconds: float, frames: bool, as_json: bool, config: Path | None, settings: tuple[str, ...]
) -> None:
    """Say what a file or a stream holds, check its sensors, and print a table that reads it.

    URL is udp://HOST:PORT to listen on, or serial:///dev/ttyACM0?baud=115200.
    """
    import msgspec

    from rigside.findings import findings
    from rigside.inspection import inspect_file, inspect_stream

    overrides, on_frames = options.overrides(config, settings), _print_frames if frames else None
    if "://" in where:
        inspection = inspect_stream(where, seconds, overrides, on_frames)
    elif Path(where).is_char_device():
        raise InputError(f"for a serial port, give serial://{where}?baud=115200 with the board's baud rate")
    else:
        inspection = inspect_file(Path(where), overrides, on_frames)
    if as_json and not frames:
        click.echo(msgspec.json.encode(findings(inspection)))
    elif not frames:
        click.echo(
            "\n\n".join("\n".join(_report(each, inspection.from_log)) for each in findings(inspection))
        )


def _print_frames(rig: str, packet: "Packet", readings: "Samples", timed: bool) -> None:
    import msgspec

    frames = zip(packet.times_s or (), readings.astype(float).round(5).tolist(), strict=True)
    lines = [
        {
            "rig": rig,
            "boot": packet.stream[0],
            "time_s": round(time_s, 6) if timed else None,
            "sensors_g": sensors,
        }
        for time_s, sensors in frames
    ]
    click.echo(msgspec.json.Encoder().encode_lines(lines), nl=False)


def _report(found: "Findings", from_log: bool) -> Iterator[str]:
    for title, text in _facts(found):
        yield from _comment(text, f"{title:<9}")
    yield "#"
    yield "# sensor  gravity      noise   greatest  clipped  state"
    for sensor in found.sensors:
        yield from _comment(sensor.fault or "ok", _figures(sensor))
    yield ""
    yield "[[target]]"
    for key, value in found.table.items():
        remark = "  # change this to where the board is heard" if key == "source" and from_log else ""
        yield f"{key} = {json.dumps(value, ensure_ascii=False)}{remark}"
    for key, why in found.unsettled.items():
        yield from _comment(why, f"Still to set, {key}: ")


def _facts(found: "Findings") -> Iterator[tuple[str, str]]:
    count, first, last = len(found.sensors), found.sensors[0].columns, found.sensors[-1].columns
    layout = f"{found.format}, {count} sensor{'s' * (count > 1)}"
    if first and last:
        axes = ", ".join(first) + (f" and so on to {last[-1]}" if count > 1 else "")
        layout += f" in columns {axes}; " + (f"time in column {found.clock}" if found.clock else "no time")
    yield "layout", layout
    yield "rate", _rate(found)
    yield "scale", f"{found.counts_per_g:g} counts per g; gravity reads {found.gravity_counts:g}"
    boots = f", over {found.power_ons} power-ons" if found.power_ons > 1 else ""
    yield (
        "frames",
        f"{found.frames}{boots}" + ("" if found.strikes is None else f", with {found.strikes} strikes"),
    )
    if found.lost_frames is None:
        yield "loss", "unknown, as its frames have no time or number"
    else:
        yield (
            "loss",
            f"{found.lost_frames} frames ({found.lost_frames / (found.frames + found.lost_frames):.1%})",
        )
    reasons = "".join(f"; {reason}: {count}" for reason, count in found.rejected.items())
    yield "skipped", f"{sum(found.rejected.values())} of {found.messages} packets or lines{reasons}"
    if found.fault:
        yield "fault", found.fault


def _rate(found: "Findings") -> str:
    if found.rate_hz is None:
        return f"unknown until `{next(iter(found.unsettled))}` is set"
    own = found.clock or not found.sensors[0].columns
    rates = [f"{found.rate_hz:g} Hz by its own clock" if own else f"{found.rate_hz:g} Hz"]
    if found.arriving_hz:
        rates.append(f"arriving at {found.arriving_hz:g} Hz")
    slow = f". Blows need {_TUNED_FROM_HZ} Hz or more" if found.rate_hz < 0.9 * _TUNED_FROM_HZ else ""
    return ", ".join(rates) + slow


def _figures(sensor: "SensorFindings") -> str:
    noise = "never still" if sensor.noise_mg is None else f"{sensor.noise_mg:.1f} mg"
    return (
        f"{sensor.sensor:6}{sensor.gravity_g:7.2f} g{noise:>12}{sensor.greatest_g:8.1f} g{sensor.clipped:9}  "
    )


def _comment(text: str, lead: str) -> Iterator[str]:
    plain = "".join(character if character.isprintable() else "?" for character in text)
    indent = " " * min(len(lead), 50)
    for line in textwrap.wrap(
        plain, 108, initial_indent=lead, subsequent_indent=indent, break_long_words=False
    ):
        yield f"# {line}"
