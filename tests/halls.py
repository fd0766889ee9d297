"""A daemon with one rig of each kind, and simulators to use them."""

import re
import socket
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from daemons import Daemon, running
from helpers import PATIENCE_S, send
from rigside_sim.mocap.server import Server
from rigside_sim.mocap.vault import Vaulting
from rigside_sim.mocap.walk import Walk

VAULTING = Vaulting(2, seed=5, rate_hz=100, drills=0, bar_markers=False)
WALK = Walk(8, treadmill=True, rate_hz=100)
NINE_YEARS_AGO = str(datetime.now(UTC).date() - timedelta(9 * 365.25))
_SPEED = 8


@dataclass
class Hall:
    daemon: Daemon
    servers: dict[str, Server]
    folder: Path

    def ask(self, method, path, body=None):
        status, answer = self.daemon.request(method, f"/api/{path}", body)
        assert status == 200, answer
        return answer

    def refusal(self, method, path, body=None):
        status, answer = self.daemon.request(method, f"/api/{path}", body)
        return f"{status} {answer['error']}"

    def add_athlete(self, name, *rigs, **more):
        athlete = self.ask("POST", "athletes", {"name": name} | more)["id"]
        for rig in rigs:
            self.ask("PATCH", f"rigs/{rig}/setup", {"athlete": athlete})
        return athlete

    def next(self, kind):
        return self.daemon.until(lambda event: event.kind == kind)[-1]

    def skip_events(self):
        with suppress(TimeoutError):
            while True:
                self.daemon.subscriber.receive(0)

    def vault(self):
        assert self.servers["runway"].stream(VAULTING.scene(), _SPEED, PATIENCE_S)
        return [self.next("vault") for _ in range(VAULTING.attempts)]

    def walk(self):
        assert self.servers["walkway"].stream(WALK.scene(), _SPEED, PATIENCE_S)
        return self.next("gait")

    def film(self, datagrams):
        send(datagrams, ("127.0.0.1", int(re.findall(r"listening on udp://\S+:(\d+)", self.daemon.log)[1])))


def free_port(kind):
    with socket.socket(socket.AF_INET, kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def hall(folder, web='listen = "127.0.0.1:0"'):
    with ExitStack() as stack:
        servers = {name: stack.enter_context(Server(port=0, data_port=0)) for name in ("runway", "walkway")}
        (folder / "rigside.toml").write_text(f"""
            data_dir = "data"
            publish.zeromq = "tcp://127.0.0.1:*"
            web = {{ {web} }}
            target = [{{ name = "dummy", source = "udp://127.0.0.1:0" }}]
            camera = [{{ name = "mat", source = "udp://localhost:0" }}]
            [[mocap]]
            name = "runway"
            source = "{servers["runway"].url}"
            judge = "vault"
            bar = {VAULTING.table["bar"]}
            [[mocap]]
            name = "walkway"
            source = "{servers["walkway"].url}"
            judge = "gait"
        """)
        yield Hall(stack.enter_context(running(folder / "rigside.toml")), servers, folder)
