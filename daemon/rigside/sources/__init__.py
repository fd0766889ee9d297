"""Where packets come from."""

import logging
from collections.abc import Callable

Receive = Callable[[str, float, bytes], None]
"""Takes the source, the time of arrival and the data."""

log = logging.getLogger(__name__)


def guarded(receive: Receive) -> Receive:
    """uvloop would close the socket on an exception, and one rig's bug would stop them all."""
    quiet_until_s = 0.0

    def receive_or_log(source: str, now_s: float, data: bytes) -> None:
        nonlocal quiet_until_s
        try:
            receive(source, now_s, data)
        except Exception:
            if now_s > quiet_until_s:
                quiet_until_s = now_s + 60
                log.exception("a packet on %s could not be judged", source)

    return receive_or_log
