"""The daemon on a thread of this process, with a route added that tells who got past its guards."""

import asyncio
import http.client
import json
import socket
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from unittest.mock import patch

import uvloop
from aiohttp import web

from daemons import configure
from helpers import PATIENCE_S
from rigside import service
from rigside.addresses import host_and_port
from rigside.config import load
from rigside.web import static
from rigside.web.server import serve_api

PROBE = "/api/probe"
WITH_TOKEN = 'web = { listen = "127.0.0.1:0", url = "https://Gym.test:443/" }'
PAGE = {
    "index.html": '<!doctype html><title>Coach</title><script type="module" src="/page/a.js"></script><p>Hi',
    "a.js": 'document.querySelector("p").style.color = "red";',
    "a.css": "",
    "a.svg": '<svg xmlns="http://www.w3.org/2000/svg"/>',
    "a.webmanifest": "{}",
}


class Guarded:
    def __init__(self, config):
        self.config, self.reached = config, []
        self.host = self.port = None

    @property
    def token(self):
        return self.config.with_name("data").joinpath("token").read_text().strip()

    @property
    def bearer(self):
        return {"Authorization": f"Bearer {self.token}"}

    def ask(self, path=PROBE, headers=None, method="GET", body=None):
        """The response, with its `body` read."""
        with closing(http.client.HTTPConnection(self.host, self.port, timeout=PATIENCE_S)) as link:
            link.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers or {})
            response = link.getresponse()
            response.body = response.read()
            return response

    def connect(self, sending=b"", source="127.0.0.1"):
        link = socket.create_connection((self.host, self.port), PATIENCE_S, (source, 0))
        link.sendall(sending)
        return link

    async def probe(self, request):
        self.reached.append(request.query.get("by"))
        assert "bug" not in request.query
        if (channel := web.WebSocketResponse()).can_prepare(request):
            await channel.prepare(request)
            await channel.receive()
            return channel
        await request.read()
        response = web.StreamResponse(headers={"Content-Type": "text/javascript"})
        await response.prepare(request)
        await response.write(b"window.secret = 1")
        return response


@contextmanager
def guarded(folder, table=None):
    """`table` replaces [web]. A page of a few lines, in `folder`, stands in for the coach's."""
    daemon, started, stopped = Guarded(configure(folder)), Future(), Future()
    if table:
        daemon.config.write_text(daemon.config.read_text().replace('web.listen = "127.0.0.1:0"', table))
    (folder / "page").mkdir(exist_ok=True)
    for name, text in PAGE.items():
        (folder / "page" / name).write_text(text)

    def with_probe(*arguments):
        return serve_api(*arguments, [web.route("*", path, daemon.probe) for path in (PROBE, "/later")])

    async def run():
        with patch.object(service, "serve_api", with_probe):
            async with service.serve(load(daemon.config)) as addresses:
                started.set_result(addresses.web)
                await asyncio.wrap_future(stopped)

    with patch.object(static, "_FOLDER", folder / "page"), ThreadPoolExecutor() as pool:
        running = pool.submit(uvloop.run, run())
        try:
            wait([started, running], PATIENCE_S, FIRST_COMPLETED)
            daemon.host, daemon.port = host_and_port(started.result(0), "http")
            yield daemon
        finally:
            stopped.set_result(None)
            running.result()
