"""Fills a folder as OpenPose's `--write_json` does."""

import math
import random
from collections.abc import Iterator
from pathlib import Path

from rigside_sim.link import Datagram
from rigside_sim.pose.practice import Practice
from rigside_sim.sender import on_time

VIDEO = "practice"


def file_name(number: int | str, webcam: bool = False) -> str:
    return f"{'' if webcam else VIDEO + '_'}{number:0>12}_keypoints.json"


def write_folder(practice: Practice, folder: Path, speed: float = math.inf, webcam: bool = False) -> int:
    """Return how many frames there were. A file that is there already raises FileExistsError."""
    folder.mkdir(parents=True, exist_ok=True)
    on_time(_writing(practice, folder, webcam), len, speed)
    return practice.frame_count


def _writing(practice: Practice, folder: Path, webcam: bool) -> Iterator[Datagram]:
    """Before each thing that it does, it yields the time to wait for."""
    faults, luck = practice.faults, random.Random(practice.seed)
    names = math.ceil(faults.restart_s * practice.rate_hz) if faults.restart_s else practice.frame_count
    for index, (time_s, data) in enumerate(practice.datagrams(times=False)):
        yield time_s, b""
        with (folder / file_name(index % names, webcam)).open("xb" if index < names else "wb") as file:
            if luck.random() < faults.half_written:
                yield time_s + 0.3 / practice.rate_hz, b""
                data = data[file.write(data[: luck.randrange(1, len(data))]) :]
                file.flush()
                yield time_s + 0.8 / practice.rate_hz, b""
            file.write(data)
