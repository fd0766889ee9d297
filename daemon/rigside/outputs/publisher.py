"""Sends each event over ZeroMQ and UDP. Neither blocks: what cannot be sent is dropped, as `seq` shows."""

import logging
import socket
from functools import cache
from typing import Any

import zmq
import zmq.backend

from rigside import events
from rigside.addresses import host_and_port
from rigside.config import Publish
from rigside.errors import InputError
from rigside.net import udp_socket

_QUEUED_PER_SUBSCRIBER = 10_000
_LONGEST_SUBSCRIPTION = 1024
_MORE = int(zmq.SNDMORE)
# Skips a Python wrapper that only serves draft socket types.
_send = zmq.backend.Socket.send
log = logging.getLogger(__name__)


class Publisher:
    def __init__(self, config: Publish) -> None:
        self._receivers = [_receiver(address) for address in config.udp]
        self._unreachable: set[Any] = set()
        self._context = zmq.Context()
        self._zeromq = self._context.socket(zmq.PUB)
        self._zeromq.sndhwm, self._zeromq.maxmsgsize = _QUEUED_PER_SUBSCRIBER, _LONGEST_SUBSCRIPTION
        self._zeromq.ipv6 = "[" in config.zeromq
        try:
            self._zeromq.bind(config.zeromq.replace("//localhost:", "//127.0.0.1:"))
        except zmq.ZMQError as error:
            self.close()
            raise InputError(
                f"`zeromq`: cannot publish on {config.zeromq}: {zmq.strerror(error.errno or 0)}"
            ) from None
        self.url = self._zeromq.getsockopt_string(zmq.LAST_ENDPOINT)

    def publish(self, event: events.Event) -> bytes:
        payload = events.encode(event)
        _send(self._zeromq, _topic(type(event), event.rig), _MORE)
        _send(self._zeromq, payload)
        for udp, address in self._receivers:
            try:
                udp.sendto(payload, address)
            except OSError as error:
                if address not in self._unreachable:
                    self._unreachable.add(address)
                    log.warning("cannot send events to %s port %s: %s", *address[:2], error.strerror)
        return payload

    def close(self) -> None:
        self._context.destroy(linger=1000)
        for udp, _ in self._receivers:
            udp.close()


@cache
def _topic(kind: type[events.Event], rig: str | None) -> bytes:
    return f"{kind.__struct_config__.tag}/{rig or ''}/".encode()


def _receiver(address: str) -> tuple[socket.socket, Any]:
    try:
        udp, resolved = udp_socket(*host_and_port(address))
    except OSError as error:
        raise InputError(f"`udp`: cannot find {address}: {error.strerror}") from None
    udp.setblocking(False)
    return udp, resolved
