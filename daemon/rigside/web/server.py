"""Serves the API on loopback, to this machine's own programs and to no website."""

import logging
import os
import re
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from rigside.addresses import host_and_port, is_loopback
from rigside.config import DEFAULT_WEB
from rigside.driver import Driver
from rigside.errors import InputError, NeedsConsent
from rigside.history.store import History
from rigside.web.api import Api, reply
from rigside.web.history_api import HistoryApi
from rigside_models.modelfile import LARGEST_BYTES

log = logging.getLogger(__name__)


@asynccontextmanager
async def serve_api(driver: Driver, history: History) -> AsyncIterator[str | None]:
    """Gives the URL, or None if the default address was taken and no other was asked for."""
    bound = _bind(driver.core.loadout.config.web.listen)
    if bound is None:
        yield None
        return
    api = Api(driver)
    application = web.Application(middlewares=[_own_only, _plain_errors], client_max_size=LARGEST_BYTES)
    application.add_routes(api.routes())
    application.add_routes(HistoryApi(history).routes())
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        site = web.SockSite(runner, bound)
        await site.start()
        yield site.name
    finally:
        await runner.cleanup()
        await api.close()


def _bind(listen: str | None) -> socket.socket | None:
    host, port = host_and_port(listen or DEFAULT_WEB)
    if not is_loopback(host):
        raise InputError(
            f"`listen`: the HTTP API has no password, so it stays on loopback; use {DEFAULT_WEB}"
        )
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        problem = f"cannot take requests on {listen or DEFAULT_WEB}: {os.strerror(error.errno or 0)}"
        if listen:
            raise InputError(f"`listen`: {problem}") from None
        log.warning("%s; `teach` and `calibrate` cannot reach this daemon until [web] sets `listen`", problem)
        return None


@web.middleware
async def _own_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A browser names the site that asks in Origin, and the one that it thinks it is calling in Host."""
    host = request.headers.get("Host", "")
    if (
        not is_loopback(re.sub(r":\d+$", "", host).strip("[]").lower())
        or request.headers.get("Origin", f"http://{host}") != f"http://{host}"
        or request.headers.get("Sec-Fetch-Site", "none") not in {"none", "same-origin"}
    ):
        return reply({"error": "this API answers no other website"}, 403)
    return await handler(request)


@web.middleware
async def _plain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPException as error:
        return reply({"error": error.text}, error.status)
    except NeedsConsent as error:
        return reply({"error": str(error)}, 409)
    except (InputError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        return reply({"error": str(error)}, 400)
    except OSError as error:
        return reply({"error": f"{error.filename}: {error.strerror}"}, 500)
