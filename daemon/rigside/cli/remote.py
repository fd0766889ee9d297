"""Calls a running daemon's HTTP API."""

import http.client
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from rigside.addresses import host_and_port
from rigside.config import DEFAULT_WEB, load
from rigside.errors import InputError, NeedsConsent

_PATIENCE_S = 120


class Remote:
    def __init__(self, url: str | None, config: Path | None) -> None:
        address = url or load(config).web.listen or DEFAULT_WEB
        self._address = address.removeprefix("http://").rstrip("/")
        self._host, self._port = host_and_port(self._address)

    def call(self, method: str, *path: str, body: Any = None, query: str = "") -> Any:
        """`path` is what follows /api/rigs. A body that is not bytes is sent as JSON."""
        target = "/".join(["/api/rigs", *(quote(part, safe="") for part in path)]) + (query and f"?{query}")
        connection = http.client.HTTPConnection(self._host, self._port, timeout=_PATIENCE_S)
        try:
            connection.request(
                method, target, body if isinstance(body, bytes | None) else msgspec.json.encode(body)
            )
            response = connection.getresponse()
            answer = msgspec.json.decode(response.read())
        except (OSError, http.client.HTTPException, msgspec.DecodeError):
            raise InputError(
                f"no daemon answers on {self._address}; start `rigside run`, or give its --config or --url"
            ) from None
        finally:
            connection.close()
        if response.status != 200:
            raise (NeedsConsent if response.status == 409 else InputError)(answer["error"])
        return answer
