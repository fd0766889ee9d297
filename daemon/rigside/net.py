"""UDP sockets for the addresses in a configuration."""

import socket
from typing import Any


def udp_socket(host: str, port: int) -> tuple[socket.socket, Any]:
    """A socket of the host's family, IPv4 or IPv6, and the address to bind it or send to."""
    family, kind, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
    return socket.socket(family, kind), address
