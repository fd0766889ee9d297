"""Writes a scene as a TRC file."""

from pathlib import Path

from rigside_sim.mocap.scene import Scene


def write_trc(path: Path, scene: Scene) -> None:
    """In millimetres. A hidden marker's cells are empty."""
    frames, markers, rate = len(scene.positions), len(scene.names), f"{scene.rate_hz:.10g}"
    header = [
        f"PathFileType\t4\t(X/Y/Z)\t{path.name}",
        "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\tOrigDataRate\tOrigDataStartFrame\tOrigNumFrames",
        f"{rate}\t{rate}\t{frames}\t{markers}\tmm\t{rate}\t1\t{frames}",
        "Frame#\tTime" + "".join(f"\t{name}\t\t" for name in scene.names),
        "\t" + "".join(f"\tX{number}\tY{number}\tZ{number}" for number in range(1, markers + 1)),
        "",
    ]
    row = "%d\t%.6f" + "\t%.3f" * 3 * markers + "\n"
    with path.open("w", encoding="utf-8", errors="replace") as file:
        file.write("\n".join(header) + "\n")
        for index, points in enumerate(scene.positions):
            file.write((row % (index + 1, index / scene.rate_hz, *(points * 1000).flat)).replace("nan", ""))
