"""The TOML configuration. `docs/configuration.md` describes each key."""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec
import platformdirs
from msgspec import Meta, field

from rigside.errors import InputError

DEFAULT_SOURCE = "udp://127.0.0.1:5555"
DEFAULT_ZEROMQ = "tcp://127.0.0.1:5556"
_LARGEST_FILE = 1_000_000


def host_and_port(address: str, scheme: str = "") -> tuple[str, int]:
    """Split `scheme://host:port`, or `host:port` where no scheme is asked for."""
    try:
        url = urlsplit(address if scheme else f"//{address}")
        if url.scheme == scheme and url.hostname and url.port is not None and not url.path.strip("/"):
            return url.hostname.encode("idna").decode(), url.port
    except ValueError:
        pass
    raise InputError(f"{address!r} is not of the form {scheme and scheme + '://'}HOST:PORT")


def _check_address(key: str, address: str, scheme: str = "") -> None:
    try:
        host_and_port(address, scheme)
    except InputError as error:
        raise ValueError(f"`{key}`: {error}") from None


class Table(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    pass


class Publish(Table, frozen=True):
    zeromq: str = DEFAULT_ZEROMQ
    udp: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for address in self.udp:
            _check_address("udp", address)


class Record(Table, frozen=True):
    enabled: bool = True
    budget_gb: Annotated[float, Meta(ge=0.001, le=1e6)] = 10.0


class Web(Table, frozen=True):
    listen: str = "127.0.0.1:8750"

    def __post_init__(self) -> None:
        _check_address("listen", self.listen)


class Target(Table, frozen=True):
    name: str
    source: str
    id: Annotated[int, Meta(ge=0, le=65535)] | None = None
    model: str | None = None

    def __post_init__(self) -> None:
        # A name is also a file name and a part of a topic.
        if not (re.fullmatch(r"\w[^/\\]{0,63}", self.name) and self.name.isprintable()):
            raise ValueError(
                f"`name`: {self.name!r} must start with a letter or digit, and have no slash and 64"
                " characters at most"
            )
        _check_address("source", self.source, "udp")

    def rig_name(self, rig_id: int) -> str:
        return f"{self.name}-{rig_id}" if self.id is None else self.name

    def names(self, rig: str) -> bool:
        """Whether a rig of this name would belong to this table."""
        return bool(re.fullmatch(re.escape(self.name) + (r"-[0-9]{1,5}" if self.id is None else ""), rig))


class Config(Table, frozen=True):
    data_dir: str = field(default_factory=lambda: platformdirs.user_state_dir("rigside"))
    publish: Publish = Publish()
    record: Record = Record()
    web: Web = Web()
    target: tuple[Target, ...] = (Target("dummy", DEFAULT_SOURCE),)

    def __post_init__(self) -> None:
        names = Counter(target.name for target in self.target)
        places = Counter((target.source, target.id) for target in self.target)
        open_ended = [target for target in self.target if target.id is None]
        for target in self.target:
            if names[target.name] > 1 or any(other.names(target.name) for other in open_ended):
                raise ValueError(
                    f"`name`: more than one [[target]] would give a rig the name {target.name!r}"
                )
            if places[target.source, target.id] > 1:
                raise ValueError(f"`id`: each [[target]] on {target.source} needs an id of its own")

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(target.source for target in self.target))


def load(path: Path | None) -> Config:
    """Read a file, whose relative paths start at its own folder. With None, give the defaults."""
    if path is None:
        return Config()
    if path.stat().st_size > _LARGEST_FILE:
        raise InputError(f"{path}: a configuration may be 1 MB at most")
    try:
        config = msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), Config)
    except UnicodeDecodeError:
        raise InputError(f"{path}: TOML must be saved as UTF-8") from None
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{path}: {_plainly(error)}") from None

    def anchored(name: str) -> str:
        return str(path.absolute().parent / os.path.expanduser(name))  # noqa: PTH111 - Path raises on an unknown user

    replace = msgspec.structs.replace
    targets = tuple(
        replace(target, model=target.model and anchored(target.model)) for target in config.target
    )
    return replace(config, data_dir=anchored(config.data_dir), target=targets)


def with_settings(config: Config, settings: Iterable[str]) -> Config:
    """Apply each KEY=VALUE to every rig's table."""
    changes = parse_settings(settings)
    tables = [msgspec.to_builtins(target) | changes for target in config.target]
    try:
        return msgspec.convert(msgspec.to_builtins(config) | {"target": tables}, Config)
    except msgspec.ValidationError as error:
        raise InputError(f"--set: {_plainly(error)}") from None


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    return dict(map(_setting, settings))


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"--set {text}: expected KEY=VALUE")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def _plainly(error: Exception) -> str:
    message = str(error).replace("Object contains unknown field", "unknown key").replace("`$.", "`")
    return message.replace("Object missing required field", "missing key")
