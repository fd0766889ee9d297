"""The command that stands in for a camera and its pose estimator."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rigside.cli import options, staging
from rigside.errors import InputError

if TYPE_CHECKING:
    from rigside.config import Config
    from rigside_sim.pose.practice import Practice

_LAYOUTS = "body25", "body25b", "coco17", "coco17neck", "coco18", "halpe26", "mpi15"
_LABEL_COLUMNS = "time_s", "until_s", "person", "posture", "exercise", "origin"
log = logging.getLogger(__name__)


@click.command("pose")
@click.option(
    "--to", metavar="URL", help="udp://HOST:PORT or folder:PATH. Without --out: udp://127.0.0.1:5560."
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="Write a folder of frames or an .mcap recording instead, with labels beside it.",
)
@staging.labels
@click.option("--seconds", type=options.SECONDS, default=60, help="How long the session lasts.")
@staging.speed
@click.option("--seed", type=click.IntRange(0), default=0, help="Which people, and which faults.")
@click.option("--people", type=click.IntRange(1, 30), default=1)
@click.option("--routine", help="Such as stand:2,squat*5,t:2,half_squat*2,walk:4,push_up*3. It repeats.")
@click.option("--layout", type=click.Choice(_LAYOUTS), default="body25")
@click.option("--rate", "rate_hz", type=options.Number(1, 240), default=30.0, help="In Hz.")
@click.option("--scale", type=click.Choice([0, 3, 4]), default=0, help="OpenPose's --keypoint_scale.")
@click.option("--no-times", is_flag=True, help="Leave time_s out of datagrams. Files never have it.")
@click.option("--webcam", is_flag=True, help="Name the files as a webcam's, and not as a video's.")
@click.option(
    "--azimuth",
    type=options.Number(-360, 360),
    help="0 sees people from the front, 90 from their left. Default: they turn to show each step.",
)
@click.option("--distance", "distance_m", type=options.Number(1.5, 100), help="In m. Default: to see all.")
@click.option("--height", "height_m", type=options.Number(0.1, 10), default=1.2, help="The camera's, in m.")
@click.option("--picture", type=click.IntRange(32, 16384), nargs=2, default=(1280, 720), metavar="W H")
@click.option("--clean", is_flag=True, help="No faults but those given. Otherwise some are on, mildly.")
@click.option("--shuffled/--in-order", default=None, help="The order of people in a frame.")
@click.option("--far-side/--no-far-side", default=None, help="Lose joints that the body hides.")
@click.option("--ghosts", type=options.SHARE, help="Share of the time with a false person.")
@click.option("--fragments", type=options.SHARE, help="Share of the time that a person comes as two.")
@click.option("--swaps", type=options.SHARE, help="Share of the time with left and right swapped.")
@click.option("--missing", type=options.SHARE, help="Share of joints not found.")
@click.option("--dropouts", type=options.SHARE, help="Share of the time that a person is not found.")
@click.option("--noise", type=options.SHARE, help="As a share of the trunk's length.")
@click.option("--grid", "grid_px", type=options.Number(0, 100), help="Round to so many pixels.")
@click.option("--overconfident", type=options.SHARE, help="Share of confidences over 1.")
@click.option("--nans", type=options.SHARE, help="Share of frames with a bare -nan.")
@click.option("--empty", type=options.SHARE, help="Share of frames with nobody.")
@click.option("--bystander", is_flag=True, default=None, help="Somebody keeps walking past.")
@click.option("--half-written", type=options.SHARE, help="Share of files that are finished late.")
@click.option("--restart", "restart_s", type=options.SECONDS, help="Number files from 0 again this often.")
def sim(to: str | None, out: Path | None, labels: Path | None, **how: Any) -> None:
    """People exercising, as OpenPose reports them."""
    from rigside.addresses import folder_of, host_and_port, is_folder
    from rigside.config import DEFAULT_CAMERA
    from rigside.files.inputs import labels_beside
    from rigside_sim import sender

    staging.live_or_written(to, out)
    to, practice = to or DEFAULT_CAMERA, _practice(how)
    datagrams = practice.datagrams(times=not how["no_times"])
    if (how["half_written"] or how["restart_s"]) and not is_folder(to):
        raise click.UsageError("--half-written and --restart need --to folder:PATH")
    if is_folder(to):
        _fill(folder_of(to), practice, labels, how["speed"], how["webcam"])
    elif out and out.suffix != ".mcap":
        if out.suffix[1:].isalpha() and not out.is_dir():
            raise InputError(f"--out: {out} is not a folder, and a recording's name ends in .mcap")
        _fill(out, practice, labels or labels_beside(out.resolve()), math.inf, how["webcam"])
    elif how["webcam"]:
        raise click.UsageError("--webcam names files, so it needs a folder")
    elif out:
        staging.prepare(out, labels, _LABEL_COLUMNS, _labels(practice))
        staging.record(out, DEFAULT_CAMERA, datagrams, _config(practice))
    else:
        address = host_and_port(to, "udp")
        staging.prepare(None, labels, _LABEL_COLUMNS, _labels(practice))
        try:
            log.info("sent %d frames to %s", sender.send(datagrams, *address, how["speed"]), to)
        except OSError as error:
            raise InputError(f"cannot send to {to}: {error.strerror or error}") from None


def _practice(how: dict[str, Any]) -> "Practice":
    from rigside_sim.pose.camera import Camera
    from rigside_sim.pose.faults import Faults
    from rigside_sim.pose.practice import Practice

    given = {key: value for key, value in how.items() if value is not None}
    faults = staging.built(Faults, (vars(Faults.only()) if how["clean"] else {}) | given)
    if max(how["picture"]) > 10 * min(how["picture"]):
        raise InputError("--picture: one side may be 10 times the other at most")
    try:
        return staging.built(Practice, given, faults=faults, camera=staging.built(Camera, given))
    except ValueError as error:
        raise InputError(f"--routine: {error}") from None


def _config(practice: "Practice") -> "Config":
    """What the frames do not say of themselves."""
    from rigside.config import DEFAULT_CAMERA, Camera, Config

    width, height = practice.camera.picture
    aspect = width / height if practice.scale else None
    return Config(target=(), camera=(Camera("mat", DEFAULT_CAMERA, layout=practice.layout, aspect=aspect),))


def _fill(folder: Path, practice: "Practice", labels: Path | None, speed: float, webcam: bool) -> None:
    from rigside_sim.pose.folder import file_name, write_folder

    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} exists, and is not a folder")
    if taken := next(folder.glob(file_name("[0-9]" * 12, webcam)), None):
        raise InputError(f"{folder} holds frames already, such as {taken.name}; choose another or empty it")
    staging.prepare(None, labels, _LABEL_COLUMNS, _labels(practice))
    log.info("wrote %d frames to %s", write_folder(practice, folder, speed, webcam), folder)


def _labels(practice: "Practice") -> Iterator[tuple[object, ...]]:
    from rigside_sim.pose.moves import TruePosture

    for each in practice.truth():
        if isinstance(each, TruePosture):
            yield f"{each.from_s:.3f}", f"{each.until_s:.3f}", each.person + 1, each.name, "", "simulation"
        elif each.full:
            times_s = f"{each.began_s:.3f}", f"{each.ended_s:.3f}"
            yield *times_s, each.person + 1, "", each.exercise, "simulation"
