"""Serves the page and the API."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import chain

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from rigside.config import DEFAULT_WEB, Web
from rigside.driver import Driver
from rigside.errors import InputError, NeedsConsent, NotFound
from rigside.history.store import Unavailable, UnknownRun
from rigside.web import static
from rigside.web.access import Access
from rigside.web.api import Api, reply
from rigside.web.connections import BoundedServer, Connections
from rigside.web.reach import local_url
from rigside_models.modelfile import LARGEST_BYTES

_STATUSES: dict[type, int] = {NotFound: 404, UnknownRun: 404, NeedsConsent: 409, Unavailable: 503}
log = logging.getLogger(__name__)


@asynccontextmanager
async def serve_api(driver: Driver, *routes: Iterable[web.RouteDef]) -> AsyncIterator[str | None]:
    """Gives the URL for this machine, or None if the default address was taken and no other was asked for.

    `routes` are served beside the page and the rigs' own, behind the same guards.
    """
    config = driver.core.loadout.config
    if (bound := _bind(config.web)) is None:
        yield None
        return
    async with AsyncExitStack() as stack:
        address, connections = stack.enter_context(bound).getsockname()[:2], Connections()
        access, api = Access(config, address, connections), Api(driver)
        stack.push_async_callback(api.close)
        stack.callback(asyncio.create_task(access.follow_token()).cancel)
        application = web.Application(
            middlewares=[connections.hang_up_on_strangers, _plain_errors, access.guard],
            client_max_size=LARGEST_BYTES,
        )
        application.add_routes(chain(static.routes(), access.routes(), api.routes(), *routes))
        application.on_response_prepare.append(static.confine)
        inner = await _set_up(stack, web.AppRunner(application))
        assert inner.server
        runner = web.ServerRunner(BoundedServer(inner.server, connections), shutdown_timeout=0.1)
        await web.SockSite(await _set_up(stack, runner), bound).start()
        url = local_url(*address)
        pairing = " (`rigside pair` shows its token, and the tablet's link)" if config.web.needs_token else ""
        log.info("the coach's page is at %s%s", url, pairing)
        yield url


async def _set_up(stack: AsyncExitStack, runner: web.BaseRunner) -> web.BaseRunner:
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    return runner


def _bind(table: Web) -> socket.socket | None:
    host, port = table.address
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except (OSError, ValueError) as error:
        cause = os.strerror(number) if (number := getattr(error, "errno", 0) or 0) > 0 else error
        problem = f"cannot take requests on {table.listen or DEFAULT_WEB}: {cause}"
        if table.listen or table.url:
            raise InputError(f"`listen`: {problem}") from None
        log.warning("%s; there is no page, `teach` or `calibrate` until [web] sets `listen`", problem)
        return None


@web.middleware
async def _plain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Exception as error:
        # A response that has begun can only be broken off, which tells the client that it is not whole.
        if request.writer.output_size or not (response := _explained(error)):
            raise
        return response


def _explained(error: Exception) -> web.Response | None:
    match error:
        case web.HTTPException():
            response = reply({"error": error.text}, error.status)
            if error.status == 401:
                response.headers["WWW-Authenticate"] = "Bearer"
            return response
        case InputError() | msgspec.DecodeError() | UnicodeDecodeError() | RecursionError():
            return reply({"error": str(error)}, _STATUSES.get(type(error), 400))
        case OSError():
            return reply({"error": f"{error.filename}: {error.strerror}"}, 500)
    return None
