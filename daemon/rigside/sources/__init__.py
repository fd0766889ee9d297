"""Where packets come from."""

import logging
from collections.abc import Callable
from time import monotonic

Receive = Callable[[str, float, bytes], None]
"""Takes the source, the time of arrival and the data."""

log = logging.getLogger(__name__)


class Inlet:
    """Stamps one source's data with its arrival."""

    def __init__(self, source: str, receive: Receive) -> None:
        self._source, self._receive = source, receive
        self._quiet_until_s = 0.0

    def datagram_received(self, data: bytes, addr: object = None) -> None:
        try:
            self._receive(self._source, monotonic(), data)
        except Exception:
            # uvloop would close the socket, and one rig's bug would stop them all.
            if monotonic() > self._quiet_until_s:
                self._quiet_until_s = monotonic() + 60
                log.exception("a packet on %s could not be judged", self._source)
