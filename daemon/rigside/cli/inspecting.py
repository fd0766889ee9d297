"""`rigside inspect`. Its report is all comments but for the tables, so the whole of it is a configuration."""

import json
import math
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rigside.addresses import is_folder
from rigside.cli import options
from rigside.errors import InputError

if TYPE_CHECKING:
    from rigside.findings import Findings, SensorFindings
    from rigside.judges.strike.detector import Samples
    from rigside.marker_findings import MarkerFindings
    from rigside.pose_findings import PoseFindings
    from rigside.wire.markers import MarkerFrame
    from rigside.wire.openpose import RawFrame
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
    """Say what a file or a stream holds, check it, and print a table that reads it.

    URL is udp://HOST:PORT to listen on, serial:///dev/ttyACM0?baud=115200, natnet://HOST of Motive,
    or folder:PATH that OpenPose is writing to.
    """
    import msgspec

    from rigside.findings import findings
    from rigside.inspection import Printers, inspect_file, inspect_stream

    overrides = options.overrides(config, settings)
    printers = Printers(_print_frames, _print_markers, _print_poses) if frames else Printers()
    if "://" in where or is_folder(where):
        inspection = inspect_stream(where, seconds, overrides, printers)
    elif Path(where).is_char_device():
        raise InputError(f"for a serial port, give serial://{where}?baud=115200 with the board's baud rate")
    else:
        inspection = inspect_file(Path(where), overrides, printers)
    if as_json and not frames:
        click.echo(msgspec.json.encode([*findings(inspection), *inspection.mocap, *inspection.cameras]))
    elif not frames:
        reports = [_report(each, inspection.from_log) for each in findings(inspection)]
        reports += [
            *map(_marker_report, inspection.mocap),
            *(_pose_report(each, where) for each in inspection.cameras),
        ]
        click.echo("\n\n".join(map("\n".join, reports)))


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


def _print_markers(frame: "MarkerFrame", strays: dict[str, list[float]]) -> None:
    import msgspec

    points = dict(zip(frame.names, frame.positions.tolist(), strict=True)) | strays
    markers = {
        name: None if math.isnan(point[0]) else [round(value, 7) for value in point]
        for name, point in points.items()
    }
    flags = ["unverified"] if frame.unverified else []
    click.echo(msgspec.json.encode({"time_s": round(frame.time_s, 7), "markers": markers, "flags": flags}))


def _print_poses(frame: "RawFrame", layout: str | None, time_s: float | None) -> None:
    import msgspec

    from rigside.skeleton import LAYOUTS, layout_named

    names = LAYOUTS[layout_named(layout)] if layout else range(frame.points.shape[1])
    people = (
        {
            name: joint if joint[2] > 0 and math.isfinite(sum(joint)) else None
            for name, joint in zip(names, person, strict=True)
        }
        for person in frame.points.tolist()
    )
    listed = [next(people) if has_joints else {} for has_joints in frame.listed]
    click.echo(
        msgspec.json.encode(
            {"time_s": time_s, "file": frame.file or None, "layout": layout, "people": listed}
        )
    )


def _pose_report(found: "PoseFindings", where: str) -> Iterator[str]:
    yield from _comment(", ".join(found.layouts) or "unknown", "layout   ")
    unknown = "unknown, so repetitions have no tempo; set `rate_hz` to the video's"
    yield from _comment(f"{found.rate_hz:g} Hz" if found.rate_hz else unknown, "rate     ")
    if found.needs_aspect:
        advice = "set `aspect` to the picture's width over its height, or to 1 for --keypoint_scale 5 or 6"
        yield from _comment(f"not pixels; {advice}", "scale    ")
    judgments = "".join(f"; {kind}: {count}" for kind, count in found.judgments.items())
    yield from _comment(f"{found.frames}{judgments}", "frames   ")
    listed = ", ".join(f"{people} in {frames}" for people, frames in found.people_in_frames.items())
    yield from _comment(f"{listed} of the frames; {found.followed} followed", "people   ")
    if found.missing_joints is not None:
        yield from _comment(f"{found.missing_joints:.1%} missing", "joints   ")
    yield from _comment(f"{found.lost_frames} frames; {found.late_frames} out of order", "loss     ")
    yield from _comment(_skipped(found.rejected, found.messages, "frames"), "skipped  ")
    if found.fault:
        yield from _comment(found.fault, "fault    ")
    is_live = found.table["source"] == where
    yield from _table(
        "camera", found.table, None if is_live else "where the frames come, such as folder:PATH"
    )


def _marker_report(found: "MarkerFindings") -> Iterator[str]:
    yield from _comment(f"{found.format}; lengths in {found.units}", "layout   ")
    yield from _comment(f"{found.rate_hz:g} Hz" if found.rate_hz else "unknown", "rate     ")
    yield from _comment(found.up or "unknown, as nobody walks or runs in it", "up       ")
    judgments = "".join(f"; {kind}: {count}" for kind, count in found.judgments.items())
    yield from _comment(f"{found.frames}{judgments}", "frames   ")
    if found.messages is not None:
        yield from _comment(f"{found.lost_frames} frames", "loss     ")
        yield from _comment(_skipped(found.rejected, found.messages, "packets"), "skipped  ")
    if found.unverified_frames:
        doubt = "have no labelled markers to show which positions were measured; switch them on in Motive"
        yield from _comment(f"{found.unverified_frames} frames {doubt}", "doubt    ")
    if found.fault:
        yield from _comment(found.fault, "fault    ")
    yield "#"
    yield "#  seen  used as      marker"
    for name, share in found.markers.items():
        yield from _comment(name, f"{share:5.0%}  {found.roles.get(name, ''):<13}")
    yield from _table("mocap", found.table, "Motive's address" if found.messages is None else None)


def _table(kind: str, keys: dict[str, Any], source_advice: str | None) -> Iterator[str]:
    yield ""
    yield f"[[{kind}]]"
    for key, value in keys.items():
        remark = f"  # change this to {source_advice}" if key == "source" and source_advice else ""
        for dotted, part in _dotted(key, value):
            yield f"{dotted} = {json.dumps(part, ensure_ascii=False)}{remark}"


def _dotted(key: str, value: Any) -> list[tuple[str, Any]]:
    return (
        [(f"{key}.{name}", part) for name, part in value.items()]
        if isinstance(value, dict)
        else [(key, value)]
    )


def _skipped(rejected: dict[str, int], messages: int, what: str) -> str:
    reasons = "".join(f"; {reason}: {count}" for reason, count in rejected.items())
    return f"{sum(rejected.values())} of {messages} {what}{reasons}"


def _report(found: "Findings", from_log: bool) -> Iterator[str]:
    for title, text in _facts(found):
        yield from _comment(text, f"{title:<9}")
    yield "#"
    yield "# sensor  gravity      noise   greatest  clipped  state"
    for sensor in found.sensors:
        yield from _comment(sensor.fault or "ok", _figures(sensor))
    yield from _table("target", found.table, "where the board is heard" if from_log else None)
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
    yield "skipped", _skipped(found.rejected, found.messages, "packets or lines")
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
