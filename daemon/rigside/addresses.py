"""The addresses and URLs that a configuration or a command gives."""

import re
from ipaddress import IPv4Address, ip_address
from pathlib import Path
from typing import Annotated
from urllib.parse import parse_qsl, unquote, urlsplit

import msgspec
from msgspec import Meta

from rigside.errors import InputError, plainly

DEFAULT_ZEROMQ = "tcp://127.0.0.1:5556"
_NATNET_PORT = 1510


def host_and_port(address: str, scheme: str = "") -> tuple[str, int]:
    """Split `scheme://host:port`, or `host:port` where no scheme is asked for."""
    try:
        url = urlsplit(address if scheme else f"//{address}")
        if url.scheme == scheme and url.hostname and url.port is not None and not url.path.strip("/"):
            return url.hostname.encode("idna").decode(), url.port
    except ValueError:
        pass
    raise InputError(f"{address!r} is not of the form {scheme and scheme + '://'}HOST:PORT")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_serial(source: str) -> bool:
    return source.startswith("serial:")


def is_natnet(source: str) -> bool:
    return source.startswith("natnet:")


def is_folder(source: str) -> bool:
    return source.startswith("folder:")


def folder_of(source: str) -> Path:
    if not (path := source.removeprefix("folder:")) or "\0" in path:
        raise InputError(f"{source!r} is not of the form folder:PATH")
    return Path(path)


class SerialPort(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    device: str
    baud: Annotated[int, Meta(ge=50, le=50_000_000)] = 115_200
    dtr: bool = True
    rts: bool = True
    start: Annotated[str, Meta(max_length=256)] = ""
    """Each character is one byte."""


def serial_port(url: str) -> SerialPort:
    device, _, query = url.removeprefix("serial://").partition("?")
    if not device.startswith("/") or "\0" in unquote(device):
        raise InputError(f"{url!r} is not of the form serial:///dev/ttyACM0?baud=115200")
    options = dict(parse_qsl(query.replace("+", "%2B"), keep_blank_values=True, encoding="latin-1"))
    try:
        return msgspec.convert(options | {"device": unquote(device)}, SerialPort, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{url}: {plainly(error)}") from None


class NatNetServer(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    host: str
    port: int
    """For commands."""
    # These two are used only if the server does not state its own.
    data_port: Annotated[int, Meta(ge=0, le=65535)] = 1511
    group: str = "239.255.42.99"

    def __post_init__(self) -> None:
        if not IPv4Address(self.group).is_multicast:
            raise ValueError(f"`group`: {self.group} is not a multicast address")


def natnet_server(url: str) -> NatNetServer:
    address, _, query = url.partition("?")
    has_port = re.search(r":\d+/?$", address)
    try:
        host, port = host_and_port(address if has_port else f"{address.rstrip('/')}:{_NATNET_PORT}", "natnet")
    except InputError:
        raise InputError(f"{url!r} is not of the form natnet://HOST or natnet://HOST:COMMAND_PORT") from None
    try:
        options = dict(parse_qsl(query, keep_blank_values=True))
        return msgspec.convert(options | {"host": host, "port": port}, NatNetServer, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{url}: {plainly(error)}") from None
