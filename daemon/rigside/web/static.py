"""The page's own files, and the headers that confine whatever a browser is sent."""

import re
from functools import cache
from pathlib import Path
from zlib import crc32

from aiohttp import web

_FOLDER = Path(__file__).with_name("page")
_TYPES = {
    "css": "text/css; charset=utf-8",
    "html": "text/html; charset=utf-8",
    "js": "text/javascript; charset=utf-8",
    "png": "image/png",
    "svg": "image/svg+xml",
    "webmanifest": "application/manifest+json",
}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; manifest-src 'self'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'; connect-src 'self'"
)
_HEADERS = {
    "Cross-Origin-Resource-Policy": "same-origin",
    # No other site is told. Over plain HTTP, only its Referer shows that a GET comes from the page itself.
    "Referrer-Policy": "same-origin",
    "Server": "rigside",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def routes() -> list[web.RouteDef]:
    name = rf"(?:[A-Za-z0-9_-]+/)*[A-Za-z0-9_-]+\.(?:{'|'.join(_TYPES)})"
    return [web.get(path, page_file) for path in ("/", rf"/page/{{stamp:(?:@\d+/)?}}{{name:{name}}}")]


async def page_file(request: web.Request) -> web.StreamResponse:
    """The index names the other files under a stamp of their content, so a browser can keep them for good."""
    path = _FOLDER / request.match_info.get("name", "index.html")
    headers = {"Content-Type": _TYPES[path.suffix.removeprefix(".")], "Cache-Control": "no-cache"}
    if path.name == "index.html":
        return web.Response(text=_stamped_index(_FOLDER), headers=headers)
    if request.match_info["stamp"]:
        headers["Cache-Control"] = "max-age=31536000, immutable"
    return web.FileResponse(path, headers=headers)


@cache
def _stamped_index(folder: Path) -> str:
    stamp = crc32(b"".join(path.read_bytes() for path in sorted(folder.rglob("*.*"))))
    return (folder / "index.html").read_text("utf-8").replace('"/page/', f'"/page/@{stamp}/')


async def confine(request: web.Request, response: web.StreamResponse) -> None:
    # Before Safari 15.4, 'self' does not cover a WebSocket. A policy cannot name an IPv6 address.
    host = request.headers.get("Host", "")
    sockets = f" ws://{host} wss://{host}" if re.fullmatch(r"[A-Za-z0-9.-]+(:[0-9]+)?", host) else ""
    response.headers.update(_HEADERS | {"Content-Security-Policy": _POLICY + sockets})
    response.headers.setdefault("Cache-Control", "no-store")
