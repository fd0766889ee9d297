"""`rigside calibrate`."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rigside.cli import options
from rigside.errors import InputError

if TYPE_CHECKING:
    from rigside.cli.remote import Remote
    from rigside.training.poses import PoseFit
    from rigside.training.still import StillPoses

_ENOUGH_TO_CHECK = 9


@click.command()
@click.argument("path", required=False, type=options.EXISTING)
@click.option(
    "--rig", help="The running daemon's rig that gets the result. Live, the default is its only one."
)
@click.option("--out", type=options.NEW_FILE, help="Write the result here, for the key `calibration`.")
@click.option(
    "--sensor", "sensors", type=click.IntRange(1, 32), multiple=True, help="Only this one. May be repeated."
)
@click.option(
    "--poses", type=click.IntRange(6, 50), default=12, show_default=True, help="How many to ask for, live."
)
@options.as_json
@options.url
@options.config
@options.settings
def calibrate(
    path: Path | None,
    rig: str | None,
    out: Path | None,
    sensors: tuple[int, ...],
    poses: int,
    as_json: bool,
    url: str | None,
    config: Path | None,
    settings: tuple[str, ...],
) -> None:
    """Fit each sensor's offset and gain to still poses.

    PATH is a table with a pose in each row, or a log or recording of the sensors being turned and held.
    Without it, the poses are taken live from the running daemon, which then applies the result.
    """
    from rigside.cli.remote import Remote
    from rigside_models.saving import save

    options.spare_other_files({"--out": (out, ".json")})
    daemon = Remote(url, config)
    if path:
        found, counts_per_g = _from_file(path, config, settings)
    else:
        rig = rig or _only_rig(daemon)
        found, counts_per_g = _from_rig(daemon, rig, sensors, poses)
    calibration, fits = found.fit(_wanted(sensors, len(found.poses)), counts_per_g)
    rows = [_row(sensor, fit) for sensor, fit in fits.items()]
    click.echo(json.dumps({"sensors": rows}) if as_json else "\n".join(map(_line, rows)))
    if any(row["poses"] < _ENOUGH_TO_CHECK for row in rows):
        click.echo(f"With fewer than {_ENOUGH_TO_CHECK} poses, a bumped one may go unnoticed.", err=True)
    if out:
        previous = save(out, calibration.dumps())
        click.echo(
            f"Wrote {out}{f', and kept the earlier one as {previous}' if previous else ''}.", err=as_json
        )
    if rig:
        installed = daemon.call("PUT", rig, "calibration", body=calibration.dumps())
        click.echo(f"Installed as {installed['path']}; the daemon is using it.", err=as_json)
    elif not out:
        click.echo(
            "Nothing was saved: --rig gives it to the running daemon, and --out writes a file.", err=True
        )


def _wanted(sensors: tuple[int, ...], count: int) -> list[int]:
    if sensors and max(sensors) > count:
        raise InputError(f"--sensor {max(sensors)}: there are only {count}")
    return sorted(set(sensors or range(1, count + 1)))


def _from_file(path: Path, config: Path | None, settings: tuple[str, ...]) -> "tuple[StillPoses, float]":
    import numpy as np

    from rigside.inspection import inspect_file
    from rigside.training.still import StillPoses

    inspection = inspect_file(path, options.overrides(config, settings))
    if not inspection.rigs:
        raise InputError(f"{path} holds motion capture, and no accelerometer")
    if len(inspection.rigs) > 1:
        raise InputError(f"{path} holds several rigs; choose one with --set id=N")
    [heard], untimed = inspection.rigs, inspection.unsettled and inspection.unsettled.key == "rate_hz"
    *_, rate_hz, counts_per_g = heard.rig.stream
    return StillPoses.of_frames(np.concatenate(heard.kept), None if untimed else rate_hz), counts_per_g


def _only_rig(daemon: "Remote") -> str:
    names: list[str] = [name for name, rig in daemon.call("GET").items() if "postures" not in rig]
    if len(names) != 1:
        raise InputError(
            f"choose with --rig among: {', '.join(names)}" if names else "the daemon has no target"
        )
    return names[0]


def _from_rig(daemon: "Remote", rig: str, sensors: tuple[int, ...], poses: int) -> "tuple[StillPoses, float]":
    from rigside.training.still import STRETCH_S, StillPoses

    reading = daemon.call("GET", rig, "reading")
    found = StillPoses(len(reading["mean_g"]))
    wanted, fewest = _wanted(sensors, len(found.poses)), 0
    click.echo(
        f"Hold {rig} still in {poses} poses, a second each: on each of its six sides, then tilted between"
        " them. Ctrl-C fits the poses so far.",
        err=True,
    )
    with suppress(KeyboardInterrupt):
        while fewest < poses:
            time.sleep(STRETCH_S)
            before, reading = reading, daemon.call("GET", rig, "reading")
            if reading["frame"] != before["frame"] and found.add(reading["mean_g"], reading["spread_g"]):
                counts = [len(found.poses[sensor - 1]) for sensor in wanted]
                fewest = min(counts)
                each = "" if fewest == max(counts) else f" (by sensor: {', '.join(map(str, counts))})"
                click.echo(f"Pose {fewest} of {poses}{each}.", err=True)
    return found, reading["counts_per_g"]


def _row(sensor: int, fit: "PoseFit") -> dict[str, Any]:
    return {
        "sensor": sensor,
        "offset_g": fit.offset_g.round(5).tolist(),
        "gain": fit.gain.round(5).tolist(),
        "poses": len(fit.weights),
        "bumped": ((fit.weights == 0).nonzero()[0] + 1).tolist(),
        "error_g": round(fit.error_g, 5),
    }


def _line(row: dict[str, Any]) -> str:
    offset, gain = (" ".join(f"{each:7.4f}" for each in row[key]) for key in ("offset_g", "gain"))
    return (
        f"sensor {row['sensor']}: offset {offset} g, gain {gain}; {row['poses']} poses,"
        f" {len(row['bumped'])} bumped and given no weight, error {1000 * row['error_g']:.1f} mg"
    )
