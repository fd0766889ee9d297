"""Calls a running daemon's HTTP API."""

import http.client
import os
import socket
import ssl
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from rigside.addresses import host_and_port, is_loopback
from rigside.config import load
from rigside.errors import InputError, NeedsConsent
from rigside.web.reach import local_url
from rigside.web.tokens import TokenFile, bare

_PATIENCE_S = 120


class Remote:
    def __init__(self, url: str | None, config: Path | None) -> None:
        self._config = load(config)
        self._given_token = os.environ.get("RIGSIDE_TOKEN", "") if url else ""
        url = url or local_url(*self._config.web.address)
        secure = url.startswith("https://")
        self._kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        self._address = url.removeprefix("https://" if secure else "http://").rstrip("/")
        portless = secure and ":" not in self._address
        self._host, self._port = host_and_port(f"{self._address}:443" if portless else self._address)

    def call(self, method: str, *path: str, body: Any = None, query: str = "") -> Any:
        """`path` is what follows /api/rigs. A body that is not bytes is sent as JSON."""
        target = "/".join(["/api/rigs", *(quote(part, safe="") for part in path)]) + (query and f"?{query}")
        connection = self._kind(self._host, self._port, timeout=_PATIENCE_S)
        try:
            connection.connect()
            token = bare(self._given_token or self._own_token(connection.sock))
            connection.request(
                method,
                target,
                body if isinstance(body, bytes | None) else msgspec.json.encode(body),
                {"Authorization": f"Bearer {token}"} if token else {},
            )
            response = connection.getresponse()
            answer = msgspec.json.decode(response.read())
        except ssl.SSLError as error:
            raise InputError(f"{self._address}: {error.strerror}") from None
        except (OSError, http.client.HTTPException, msgspec.DecodeError):
            raise InputError(
                f"no daemon answers on {self._address}; start `rigside run`, or give its --config or --url"
            ) from None
        finally:
            connection.close()
        if response.status == 401:
            raise InputError(
                f"the daemon on {self._address} needs its token; give its --config as the user who runs it, "
                "or give --url and set RIGSIDE_TOKEN to what `rigside pair` shows"
            )
        if response.status != 200:
            raise (NeedsConsent if response.status == 409 else InputError)(answer["error"])
        return answer

    def _own_token(self, link: socket.socket) -> str:
        """Only for this machine, and for the daemon's port, since another may be a tunnel to elsewhere."""
        host, port = link.getpeername()[:2]
        if (is_loopback(host) or host == link.getsockname()[0]) and self._config.web.address[1] in {port, 0}:
            with suppress(OSError, InputError):  # a daemon on loopback needs none
                return TokenFile(self._config.data_dir).read()
        return ""
