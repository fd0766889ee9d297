"""Starts the daemon or a peer in a process of its own, and sends it packets on time."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import zmq

PEERS = Path(__file__).with_name("peers.py")
CORES = sorted(os.sched_getaffinity(0))


@dataclass
class Running:
    process: psutil.Process
    address: tuple[str, int]
    subscriber: zmq.Socket
    web: str

    def cpu_s(self):
        """Over all its threads, to the nanosecond."""
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def free_port(kind):
    with socket.socket(socket.AF_INET, kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(name, table=None):
    """`rigside` with its defaults, recording included, or one of `peers.py`. It gets one core to itself.

    `table` is a line of TOML, in place of the one target.
    """
    port, zeromq = free_port(socket.SOCK_DGRAM), f"tcp://127.0.0.1:{free_port(socket.SOCK_STREAM)}"
    web = f"127.0.0.1:{free_port(socket.SOCK_STREAM)}"
    with (
        tempfile.TemporaryDirectory() as folder,
        zmq.Context() as context,
        context.socket(zmq.SUB) as subscriber,
    ):
        config = Path(folder, "rigside.toml")
        table = table or f'target = [{{ name = "dummy", source = "udp://127.0.0.1:{port}" }}]'
        config.write_text(f"""
            data_dir = "."
            web.listen = "{web}"
            publish.zeromq = "{zeromq}"
            {table}
        """)
        daemon = [Path(sys.executable).with_name("rigside"), "run", "--config", config]
        command = daemon if name == "rigside" else [sys.executable, PEERS, name, str(port), zeromq]
        os.sched_setaffinity(0, CORES[-1:])
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as child:
            try:
                os.sched_setaffinity(0, CORES[:-1] or CORES)
                subscriber.rcvtimeo, subscriber.rcvhwm = 120_000, 0
                subscriber.subscribe(b"")
                subscriber.connect(zeromq)
                subscriber.recv_multipart()  # a heartbeat
                yield Running(psutil.Process(child.pid), ("127.0.0.1", port), subscriber, web)
            finally:
                child.terminate()


def on_time(datagrams):
    """Yield each payload at its moment. It spins, as a sleep is too coarse."""
    origin = time.perf_counter() - datagrams[0][0]
    for time_s, data in datagrams:
        while time.perf_counter() < origin + time_s:
            pass
        yield data
