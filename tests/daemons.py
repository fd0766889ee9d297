"""The installed command in a process of its own."""

import http.client
import json
import re
from contextlib import closing, contextmanager
from dataclasses import dataclass
from subprocess import Popen

from helpers import PATIENCE_S, of_kind, send, start
from rigside.client import Subscriber


@dataclass
class Daemon:
    process: Popen
    log: str
    zeromq: str
    subscriber: Subscriber

    @property
    def port(self):
        return int(re.search(r"listening on udp://\S+:(\d+)", self.log)[1])

    @property
    def url(self):
        return re.search(r"taking requests on (\S+)", self.log)[1]

    def send(self, datagrams):
        send(datagrams, ("127.0.0.1", self.port))

    def until(self, wanted):
        """The events up to the first that is wanted."""
        received = [self.subscriber.receive(PATIENCE_S)]
        while not wanted(received[-1]):
            assert len(of_kind("heartbeat", received)) < 30
            received.append(self.subscriber.receive(PATIENCE_S))
        return received

    def request(self, method, path, body=None, **headers):
        with closing(
            http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=PATIENCE_S)
        ) as link:
            link.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
            response = link.getresponse()
            return response.status, json.loads(response.read())

    def stop(self):
        self.process.terminate()
        _, log = self.process.communicate(timeout=PATIENCE_S)
        assert self.process.returncode == 0
        assert "Traceback" not in log


def configure(folder, source="udp://127.0.0.1:0", keys="", udp_port=9, kind="target"):
    (folder / "rigside.toml").write_text(f"""
        data_dir = "data"
        record.budget_gb = 0.02
        web.listen = "127.0.0.1:0"
        publish = {{ zeromq = "tcp://127.0.0.1:*", udp = ["127.0.0.1:{udp_port}"] }}
        [[{kind}]]
        name = "dummy"
        source = "{source}"
        {keys}
    """)
    return folder / "rigside.toml"


@contextmanager
def running(config):
    with start("run", "--config", config) as process:
        try:
            log = ""
            while "taking requests" not in log:
                line = process.stderr.readline()
                assert line, log
                log += line
            zeromq = re.search(r"publishing on ([^\s,]+)", log)[1]
            with Subscriber(zeromq) as subscriber:
                subscriber.receive(PATIENCE_S)
                yield Daemon(process, log, zeromq, subscriber)
        finally:
            process.kill()


def is_strike(event):
    return event.kind == "strike"


def read_until(process, text):
    said = ""
    while text not in said:
        line = process.stdout.readline()
        assert line, said + process.stderr.read()
        said += line
    return said


def press(process, key):
    process.stdin.write(f"{key}\n")
    process.stdin.flush()
