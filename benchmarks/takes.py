"""Each marker-file reader on a small and a large file, beside the usual ways to read it."""

import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from timeit import repeat

import c3d
import ezc3d
import numpy as np

from rigside.files.takes import read_take
from rigside_sim.mocap.scene import Scene
from rigside_sim.mocap.trc import write_trc

RATE_HZ, FRAMES = 120, (300, 30_000)
NAMES = tuple(f"Ann:M{number}" for number in range(50))


def write_c3d(path, scene):
    file = ezc3d.c3d()
    for key, value in (("RATE", [RATE_HZ]), ("LABELS", NAMES), ("UNITS", ["mm"])):
        file["parameters"]["POINT"][key]["value"] = value
    file["data"]["points"] = scene.positions.T * 1000
    file.write(str(path))


def write_csv(path, scene):
    cells = 3 * len(NAMES)
    header = [
        f"Format Version,1.23,Export Frame Rate,{RATE_HZ},Length Units,Meters",
        ",Type" + ",Marker" * cells,
        ",Name" + "".join(f",{name}" * 3 for name in NAMES),
        "," + ",Position" * cells,
        "Frame,Time (Seconds)" + ",X,Y,Z" * len(NAMES),
    ]
    row = "%d" + ",%.6f" * (cells + 1)
    rows = (row % (frame, frame / RATE_HZ, *points.flat) for frame, points in enumerate(scene.positions))
    path.write_text("\n".join([*header, *rows, ""]).replace("nan", ""))


def with_c3d(path):
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        return np.array([points for _, points, _ in c3d.Reader(file).read_frames()])


def text_peers(separator, gaps):
    """`loadtxt` cannot read an empty cell."""
    if gaps:
        peers = {"genfromtxt": partial(np.genfromtxt, delimiter=separator, skip_header=5)}
    else:
        peers = {"loadtxt": partial(np.loadtxt, delimiter=separator, skiprows=5)}
    if find_spec("pandas"):
        import pandas

        peers["pandas"] = partial(pandas.read_csv, sep=separator, skiprows=5, header=None)
    return peers


FORMATS = {
    "c3d": (write_c3d, lambda gaps: {"ezc3d": lambda path: ezc3d.c3d(str(path)), "c3d": with_c3d}),
    "trc": (write_trc, partial(text_peers, "\t")),
    "csv": (write_csv, partial(text_peers, ",")),
}


def least_ms(read, path):
    return 1000 * min(repeat(partial(read, path), timer=time.process_time, number=1, repeat=3))


def peak_mb(path):
    tracemalloc.start()
    read_take(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main(folder):
    rng = np.random.default_rng(0)
    for suffix, (write, peers) in FORMATS.items():
        for frames, gaps in ((frames, gaps) for frames in FRAMES for gaps in (0, 0.05)):
            positions = rng.uniform(-3, 3, (frames, len(NAMES), 3))
            positions[rng.random(positions.shape[:2]) < gaps] = np.nan
            write(path := folder / f"take.{suffix}", Scene(RATE_HZ, NAMES, positions))
            np.testing.assert_allclose(read_take(path).positions, positions, atol=1e-6)
            readers = {"rigside": read_take} | peers(gaps)
            times = ", ".join(f"{name} {least_ms(read, path):.1f} ms" for name, read in readers.items())
            size = f"{frames} frames, {gaps:.0%} gaps, {path.stat().st_size / 1e6:.1f} MB"
            print(f"{suffix}, {size}: {times}; rigside's peak {peak_mb(path):.1f} MB", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
