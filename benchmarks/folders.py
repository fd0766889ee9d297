"""From the closing of a frame's file to its delivery: the daemon's watcher, watchfiles and the forwarder.

Each runs in a process of its own and passes the frame on over loopback, which is included in its delay.
"""

import json
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

OLD_FILES, FRAMES, RATE_HZ, IDLE_S = 100_000, 300, 30, 10
FRAME = json.dumps({"version": 1.3, "people": [{"pose_keypoints_2d": [123.456] * 75}]}).encode()


async def by_notices(folder, send):
    from rigside.sources.folder import follow

    await follow(f"folder:{folder}", lambda _source, _at_s, data: send(data), lambda _: None, delete=False)


async def by_watchfiles(folder, send):
    from watchfiles import awatch

    from rigside.wire.openpose import named

    async for changes in awatch(folder, step=2, debounce=5, recursive=False):
        for path in sorted({Path(name) for _, name in changes}):
            send(named(path.name, path.read_bytes()))


def serve(way, folder, port):
    import uvloop

    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        watch = {"watcher": by_notices, "watchfiles": by_watchfiles}[way]
        uvloop.run(watch(folder, lambda data: udp.sendto(data, ("127.0.0.1", int(port)))))


def cpu_s(child):
    threads = Path(f"/proc/{child.pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def delays_ms(folder, udp):
    began_s = time.perf_counter()
    for number in range(FRAMES):
        time.sleep(max(0, began_s + number / RATE_HZ - time.perf_counter()))
        name = f"{number:012}_keypoints.json"
        with (folder / name).open("wb") as file:
            file.write(FRAME)
            closed_s = time.perf_counter()
        while name.encode() not in udp.recv(65536):
            pass
        yield 1000 * (time.perf_counter() - closed_s)


def measure(way, folder):
    from rigside import forwarder

    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(30)
        port = str(udp.getsockname()[1])
        script = [forwarder.__file__, folder, f"127.0.0.1:{port}"]
        command = [sys.executable, *(script if way == "forwarder" else [__file__, way, folder, port])]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as child:
            try:
                time.sleep(4)
                started_s = cpu_s(child)
                time.sleep(IDLE_S)
                rested_s = cpu_s(child)
                delays = sorted(delays_ms(folder, udp))
                idle, busy = (rested_s - started_s) / IDLE_S, (cpu_s(child) - rested_s) * RATE_HZ / FRAMES
            finally:
                child.terminate()
    return (
        f"median {delays[FRAMES // 2]:.2f} ms, 99 % {delays[FRAMES * 99 // 100 - 1]:.1f} ms,"
        f" worst {delays[-1]:.1f} ms; CPU {idle:.2%} idle, {busy:.2%} at {RATE_HZ} Hz"
    )


def main(counts):
    for count in counts:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for number in range(count):
                (folder / f"old_{number:012}_keypoints.json").touch()
            for way in "watcher", "watchfiles", "forwarder":
                print(f"{way}, {count} old files: {measure(way, folder)}", flush=True)
                for path in folder.glob("0*"):
                    path.unlink()


if __name__ == "__main__":
    if len(sys.argv) == 4:
        serve(*sys.argv[1:])
    else:
        main([int(each) for each in sys.argv[1:]] or [0, OLD_FILES])
