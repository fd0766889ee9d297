"""Who may ask: never another website, and beyond loopback only whoever holds the token."""

import asyncio
import logging
import re
from urllib.parse import urlsplit

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from rigside.addresses import is_loopback
from rigside.config import Config
from rigside.errors import InputError
from rigside.web import reach, static
from rigside.web.api import reply
from rigside.web.connections import Connections
from rigside.web.tokens import TokenFile, matches

_LOOK_EVERY_S = 1.0
_COOKIE_LIFE_S = 400 * 86_400  # the most that browsers allow
_LARGEST_SESSION = 1000
_FOREIGN = "this API answers no other website"
log = logging.getLogger(__name__)


class _Session(msgspec.Struct):
    token: str


class Access:
    def __init__(self, config: Config, bound: tuple[str, int], connections: Connections) -> None:
        self._url, self._bound, self._connections = config.web.origin, bound, connections
        self._file = TokenFile(config.data_dir) if config.web.needs_token else None
        self._token = self._file.read_or_make() if self._file else None
        """Also None while the file cannot be read, and nobody is admitted then."""

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/api/session", self._open_session), web.get("/api/pairing", self._get_pairing)]

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Every route is guarded but for the two that are named here."""
        if request.match_info.handler is not static.page_file:
            self._refuse_other_sites(request)
            if request.match_info.handler != self._open_session:
                if self._file:
                    self._demand_token(request)
                self._connections.admit(request.transport)
        return await handler(request)

    async def follow_token(self) -> None:
        """Shuts out a token that has been replaced, also where it opened a WebSocket or a download."""
        while self._file:
            await asyncio.sleep(_LOOK_EVERY_S)
            try:
                token, news = await asyncio.to_thread(self._file.read_or_make), "the token has been replaced"
            except (OSError, InputError) as error:
                token, news = None, f"nobody is admitted: {error}"
            if token != self._token:
                self._token = token
                self._connections.cut_admitted()
                log.log(logging.INFO if token else logging.WARNING, "%s", news)

    def _refuse_other_sites(self, request: web.Request) -> None:
        headers = request.headers
        host, own = headers.get("Host", "").lower(), self._own_origins(request)
        if (
            any(origin not in own for origin in headers.getall("Origin", []))
            or headers.get("Sec-Fetch-Site", "none") not in {"none", "same-origin"}
            # A site can point its own name at this machine. It still has no cookie, where one is needed.
            or not (self._file or is_loopback(re.sub(r":\d+$", "", host).strip("[]")))
        ):
            raise web.HTTPForbidden(text=_FOREIGN)
        if not self._file and ("Forwarded" in headers or "X-Forwarded-For" in headers):
            raise web.HTTPForbidden(text="behind a proxy, set `url` in [web], which turns the token on")

    def _demand_token(self, request: web.Request) -> None:
        headers = request.headers
        scheme, _, bearer = headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self._accepts(bearer):
            return
        # A site on another port can add a cookie of the same name, so each is tried.
        cookies = re.findall(rf"\b{_cookie_name(request)}=([^;]*)", headers.get("Cookie", ""))
        if not any(map(self._accepts, cookies)):
            raise web.HTTPUnauthorized(text="this needs the token that `rigside pair` shows")
        # That site's images and links carry the cookie too, and over plain HTTP they say nothing else.
        referred = headers.get("Referer", "").startswith(tuple(f"{o}/" for o in self._own_origins(request)))
        if not (referred or "Origin" in headers or "Sec-Fetch-Site" in headers):
            raise web.HTTPForbidden(text=_FOREIGN)

    def _own_origins(self, request: web.Request) -> list[str]:
        host = request.headers.get("Host", "").lower()
        if not self._url:
            return [f"http://{host}"]
        return [self._url] if host == urlsplit(self._url).netloc else [self._url, f"http://{host}"]

    def _accepts(self, typed: str) -> bool:
        return self._token is not None and matches(typed, self._token)

    async def _open_session(self, request: web.Request) -> web.Response:
        body = await request.clone(client_max_size=_LARGEST_SESSION).read()
        typed, response = msgspec.json.decode(body, type=_Session).token, reply({})
        if self._file:
            if not self._accepts(typed):
                raise web.HTTPUnauthorized(text="that is not the token that `rigside pair` shows")
            response.set_cookie(
                _cookie_name(request),
                str(self._token),
                max_age=_COOKIE_LIFE_S,
                path="/api/",
                httponly=True,
                samesite="Strict",
                secure=request.headers.get("Origin", "").startswith("https:"),
            )
        return response

    async def _get_pairing(self, request: web.Request) -> web.Response:
        if not (token := self._token):
            return reply({"url": None, "token": None, "qr": None})
        urls = reach.tablet_urls(self._url, *self._bound)
        # An address that has brought one tablet here is the best for the next.
        link = reach.link(next((url for url in urls if url in self._own_origins(request)), urls[0]), token)
        code = await asyncio.to_thread(reach.qr_code, link)
        return reply({"url": link, "token": token, "qr": code.svg_data_uri(scale=8, light="white")})


def _cookie_name(request: web.Request) -> str:
    """A browser keeps cookies by host alone, so the port tells two daemons apart."""
    port = re.search(r":([0-9]{1,5})$", request.headers.get("Host", ""))
    return f"rigside-{port[1]}" if port else "rigside"
