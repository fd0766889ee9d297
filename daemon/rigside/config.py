"""The TOML configuration. `docs/configuration.md` describes each key."""

import math
import os
import re
import struct
import tomllib
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
import platformdirs
from msgspec import Meta, field

from rigside.addresses import (
    DEFAULT_ZEROMQ,
    folder_of,
    host_and_port,
    is_folder,
    is_loopback,
    is_serial,
    natnet_server,
    serial_port,
)
from rigside.errors import InputError, plainly
from rigside.roles import Role
from rigside.skeleton import layout_named

DEFAULT_SOURCE = "udp://127.0.0.1:5555"
DEFAULT_NATNET = "natnet://127.0.0.1"
DEFAULT_CAMERA = "udp://127.0.0.1:5560"
DEFAULT_WEB = "127.0.0.1:8750"
MOST_SENSORS = 32
LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 10, 8000
_LARGEST_FILE = 1_000_000
_ORIGIN = r"https?://([A-Za-z0-9._-]{1,253}|\[[0-9A-Fa-f:]{2,39}\])(:[0-9]{1,5})?/?"
_LONGEST_STRUCT = 1024
_SHORTEST_BAR_M, _LONGEST_BAR_M = 0.3, 20

Column = str | Annotated[int, Meta(ge=1)]
"""A column's name, or its place from 1."""
Standards = Annotated[float, Meta(ge=-0.5, le=1.5)]
"""How far the uprights stand past the back of the box."""
MocapJudge = Literal["vault", "gait"]
TimeUnit = Literal["s", "ms", "us", "ns", "frames"]


def _check_name(name: str) -> None:
    """It is also a file name and a part of a topic."""
    if not (re.fullmatch(r"\w[^/\\]{0,63}", name) and name.isprintable()):
        raise ValueError(
            f"`name`: {name!r} must start with a letter or digit, and have no slash and 64 characters at most"
        )


def _check(key: str, parse: Callable[[str], object], address: str) -> None:
    try:
        parse(address)
    except (InputError, ValueError) as error:
        raise ValueError(f"`{key}`: {error}") from None


class Table(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    pass


def _check_motive(url: str) -> None:
    host = natnet_server(url).host
    with suppress(ValueError):
        if (address := ip_address(host)).version == 6 or address.is_multicast or address.is_unspecified:
            raise InputError(f"give the IPv4 address of the machine that runs Motive, not {host}")


class Publish(Table, frozen=True):
    zeromq: str = DEFAULT_ZEROMQ
    udp: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for address in self.udp:
            _check("udp", host_and_port, address)


class Record(Table, frozen=True):
    enabled: bool = True
    budget_gb: Annotated[float, Meta(ge=0.001, le=1e6)] = 10.0


class Web(Table, frozen=True, omit_defaults=True):
    listen: str | None = None
    """Without it, `DEFAULT_WEB` if that is free."""
    url: str | None = None
    """Where tablets find the page, if that is a reverse proxy or a name."""

    def __post_init__(self) -> None:
        if self.listen is not None:
            _check("listen", host_and_port, self.listen)
        if self.url is not None and not re.fullmatch(_ORIGIN, self.url):
            raise ValueError("`url`: give http://HOST or https://HOST, with a port if need be, and no path")

    @property
    def address(self) -> tuple[str, int]:
        return host_and_port(self.listen or DEFAULT_WEB)

    @property
    def origin(self) -> str | None:
        """`url` as a browser writes it."""
        url = self.url and self.url.lower().rstrip("/")
        return url and url.removesuffix(":443" if url.startswith("https:") else ":80")

    @property
    def needs_token(self) -> bool:
        return bool(self.url) or not is_loopback(self.address[0])


class Target(Table, frozen=True, omit_defaults=True):
    name: str
    source: str
    id: Annotated[int, Meta(ge=0, le=65535)] | None = None
    model: str | None = None
    trust_pickle: bool = False
    calibration: str | None = None
    onset_check: bool = False
    format: Literal["packet", "text", "struct"] | None = None
    struct: str | None = None
    sync: Annotated[str, Meta(pattern=r"^([0-9A-Fa-f]{2} ?){1,8}$")] | None = None
    sensors: Annotated[int, Meta(ge=1, le=MOST_SENSORS)] | None = None
    axis_columns: tuple[Column, ...] = ()
    sensor_column: Column | None = None
    time_column: Column | bool | None = None
    time_unit: TimeUnit | None = None
    rate_hz: Annotated[float, Meta(ge=LOWEST_RATE_HZ, le=HIGHEST_RATE_HZ)] | None = None
    counts_per_g: Annotated[float, Meta(ge=0.01, le=1e7)] | None = None
    zero_counts: Annotated[float, Meta(ge=-1e8, le=1e8)] = 0.0

    def __post_init__(self) -> None:
        _check_name(self.name)
        parse = serial_port if is_serial(self.source) else partial(host_and_port, scheme="udp")
        _check("source", parse, self.source)
        if len(self.axis_columns) % 3 or len(self.axis_columns) > 3 * MOST_SENSORS:
            raise ValueError(f"`axis_columns`: give x, y and z for each of up to {MOST_SENSORS} sensors")
        if self.format == "struct" or self.struct or self.sync:
            self._check_struct()

    def _check_struct(self) -> None:
        if not self.struct or self.format not in {None, "struct"}:
            raise ValueError('`struct`: format = "struct" needs one, such as "<I3h", and no other takes one')
        # Without a byte order, Python would pad the fields as this machine's compiler does.
        if not re.fullmatch(r"[<>](?:\s*\d{0,4}[xbBhHiIlLqQefd])+\s*", self.struct):
            raise ValueError(
                f"`struct`: {self.struct!r} must be < or > and then numbers in Python's struct notation"
            )
        if not 3 <= struct.calcsize(self.struct) <= _LONGEST_STRUCT:
            raise ValueError(f"`struct`: a record may be 3 to {_LONGEST_STRUCT} bytes")

    @property
    def takes_packets(self) -> bool:
        return self.format != "text" and not self.struct

    @property
    def judges(self) -> list[str]:
        return ["strike"]

    def rig_name(self, rig_id: int | None) -> str:
        return f"{self.name}-{rig_id}" if self.id is None and rig_id is not None else self.name

    def names(self, rig: str) -> bool:
        """Whether a rig of this name would belong to this table."""
        return bool(re.fullmatch(re.escape(self.name) + (r"(-[0-9]{1,5})?" if self.id is None else ""), rig))


class Mocap(Table, frozen=True, omit_defaults=True):
    name: str
    source: str
    judge: MocapJudge | None = None
    """Without it, each judge whose markers are there."""
    model: str | None = None
    up: Literal["x", "y", "z", "-x", "-y", "-z"] | None = None
    subject: str | None = None
    markers: dict[str, str] = {}
    bar: tuple[tuple[float, float, float], tuple[float, float, float]] | None = None
    standards_m: Standards | None = None
    """When `bar` was measured."""
    age_years: Annotated[float, Meta(gt=0, le=120)] | None = None
    leg_length_m: Annotated[float, Meta(ge=0.2, le=1.4)] | None = None

    def __post_init__(self) -> None:
        _check_name(self.name)
        _check("source", _check_motive, self.source)
        roles = [role.name.lower() for role in Role]
        if unknown := [key for key in self.markers if key not in roles]:
            raise ValueError(f"`markers`: unknown key {unknown[0]!r}; the keys are {', '.join(roles)}")
        if len(set(self.markers.values())) < len(self.markers):
            raise ValueError("`markers`: one marker is given for two keys")
        if self.bar and not _SHORTEST_BAR_M <= math.dist(*self.bar) <= _LONGEST_BAR_M:
            raise ValueError(f"`bar`: its ends must be {_SHORTEST_BAR_M} to {_LONGEST_BAR_M} metres apart")

    @property
    def judges(self) -> list[str]:
        return [self.judge] if self.judge else list(get_args(MocapJudge))

    def names(self, rig: str) -> bool:
        return rig == self.name


class Camera(Table, frozen=True, omit_defaults=True):
    name: str
    source: str
    model: str | None = None
    layout: str | None = None
    rate_hz: Annotated[float, Meta(ge=0.1, le=1000)] | None = None
    aspect: Annotated[float, Meta(ge=0.1, le=10)] | None = None
    """The picture's width over its height, where each axis was scaled by itself."""
    area: tuple[float, float, float, float] | None = None
    """Left, top, right and bottom. People outside it are passed over."""
    smallest: Annotated[float, Meta(ge=0, le=1e6)] = 0.0
    """So are people who measure less than this."""
    delete_frames: bool = False

    def __post_init__(self) -> None:
        _check_name(self.name)
        parse = folder_of if is_folder(self.source) else partial(host_and_port, scheme="udp")
        _check("source", parse, self.source)
        if self.layout is not None:
            _check("layout", layout_named, self.layout)
        if self.area and not (self.area[0] < self.area[2] and self.area[1] < self.area[3]):
            raise ValueError("`area`: give left, top, right and bottom, with y growing downwards")

    @property
    def judges(self) -> list[str]:
        return ["posture"]

    def names(self, rig: str) -> bool:
        return rig == self.name


RigTable = Target | Mocap | Camera
TABLE_KINDS: dict[str, type[RigTable]] = {"target": Target, "mocap": Mocap, "camera": Camera}


class Config(Table, frozen=True):
    data_dir: str = field(default_factory=lambda: platformdirs.user_state_dir("rigside"))
    publish: Publish = Publish()
    record: Record = Record()
    web: Web = Web()
    target: tuple[Target, ...] = (Target("dummy", DEFAULT_SOURCE),)
    mocap: tuple[Mocap, ...] = ()
    camera: tuple[Camera, ...] = ()

    def __post_init__(self) -> None:
        names = Counter(table.name for table in self.tables)
        places = Counter((target.source, target.id) for target in self.target)
        sources = Counter(table.source for table in self.tables)
        open_ended = [target for target in self.target if target.id is None and target.takes_packets]
        for table in self.tables:
            others = (other for other in open_ended if other is not table)
            if names[table.name] > 1 or any(other.names(table.name) for other in others):
                raise ValueError(f"`name`: more than one table would give a rig the name {table.name!r}")
        for target in self.target:
            if not target.takes_packets and sources[target.source] > 1:
                raise ValueError(f"`source`: text and structs have no ids, so {target.name} needs its own")
            if places[target.source, target.id] > 1:
                raise ValueError(f"`id`: each [[target]] on {target.source} needs an id of its own")
        for camera in self.camera:
            if sources[camera.source] > 1:
                raise ValueError(f"`source`: frames have no ids, so {camera.name} needs its own")

    @property
    def tables(self) -> tuple[RigTable, ...]:
        return *self.target, *self.mocap, *self.camera

    def with_each(self, changes: Callable[[RigTable], dict[str, Any]]) -> "Config":
        """With the keys that this gives for each table."""
        replace = msgspec.structs.replace
        tables = {
            kind: tuple(replace(each, **changes(each)) for each in getattr(self, kind))
            for kind in TABLE_KINDS
        }
        return replace(self, **tables)

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(table.source for table in self.tables))

    def table_of(self, rig: str) -> RigTable | None:
        return next((table for table in self.tables if table.names(rig)), None)

    def table_for_rows(self, source: str) -> Target | None:
        """The table that takes this source's text or structs, if one does."""
        tables = [table for table in self.target if table.source == source]
        return tables[0] if len(tables) == 1 and tables[0].format != "packet" else None


def load(path: Path | None) -> Config:
    """Read a file, whose relative paths start at its own folder. With None, give the defaults."""
    if path is None:
        return Config()
    if path.stat().st_size > _LARGEST_FILE:
        raise InputError(f"{path}: a configuration may be 1 MB at most")
    try:
        keys = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        config = msgspec.convert({"target": []} | keys if keys.keys() & TABLE_KINDS else keys, Config)
        return _anchored(config, path.absolute().parent)
    except UnicodeDecodeError:
        raise InputError(f"{path}: TOML must be saved as UTF-8") from None
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{path}: {plainly(error)}") from None


def _anchored(config: Config, home: Path) -> Config:
    def anchored(name: str | Path) -> str:
        return str(home / os.path.expanduser(name))  # noqa: PTH111 - Path raises on an unknown user

    def paths(table: RigTable) -> dict[str, Any]:
        files = {
            key: anchored(name) for key in ("model", "calibration") if (name := getattr(table, key, None))
        }
        return files | (
            {"source": f"folder:{anchored(folder_of(table.source))}"} if is_folder(table.source) else {}
        )

    return msgspec.structs.replace(config.with_each(paths), data_dir=anchored(config.data_dir))
