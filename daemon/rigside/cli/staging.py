"""What the simulators share: playing live, or into a file with its labels."""

import csv
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from rigside.cli.options import NEW_FILE, Number
from rigside.errors import InputError

if TYPE_CHECKING:
    from rigside.config import Config
    from rigside_sim.link import Datagram
    from rigside_sim.mocap.scene import Scene
    from rigside_sim.mocap.server import Server

Command = TypeVar("Command", bound=Callable[..., Any])
Part = TypeVar("Part")
_SOURCE = "natnet://127.0.0.1"
_VERSIONS = {
    f"{major}.{minor}": (major, minor)
    for major, minors in ((2, range(5, 11)), (3, range(2)), (4, range(6)))
    for minor in minors
}
log = logging.getLogger(__name__)


def _together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda each, decorate: decorate(each), reversed(decorators), command)


speed = click.option("--speed", type=Number(0.01), default=1.0, help="Times real speed.")
labels = click.option("--labels", type=NEW_FILE, help="Write the labels here.")
natnet_options = _together(
    click.option(
        "--natnet", type=click.Choice(list(_VERSIONS)), metavar="VERSION", default="4.1", help="2.5 to 4.5."
    ),
    click.option("--multicast", is_flag=True, help="Send frames to the group, not to each client."),
    click.option("--no-labelled", is_flag=True, help="Stream marker sets without labelled markers."),
    click.option("--wait", type=Number(0, 1e7), default=5.0, help="Seconds to wait for a NatNet client."),
)
options = _together(
    click.option("--to", metavar="URL", help=f"Serve live here. Without --out, the default is {_SOURCE}."),
    click.option(
        "--out", type=NEW_FILE, help="Write an .mcap recording or a .trc file instead, with labels beside it."
    ),
    labels,
    speed,
    natnet_options,
)


def built(kind: type[Part], how: dict[str, Any], **more: Any) -> Part:
    """A dataclass of the simulator, from the options that have the names of its fields."""
    return kind(**{key: how[key] for key in how.keys() & vars(kind)["__dataclass_fields__"]}, **more)


def perform(
    scene: "Scene", table: dict[str, Any], labels: Sequence[dict[str, Any]], how: dict[str, Any]
) -> None:
    """`table` has the `[[mocap]]` keys for a recording, and `how` the values of `options`."""
    import msgspec

    from rigside.config import Config, Mocap
    from rigside_sim.mocap.tracking import conversation
    from rigside_sim.mocap.trc import write_trc

    out = how["out"]
    live_or_written(how["to"], out)
    if out and out.suffix not in {".mcap", ".trc"}:
        raise InputError(f"--out: the name must end in .mcap or .trc, unlike {out}")
    try:
        mocap = msgspec.convert({"name": table.get("judge") or "mocap", "source": _SOURCE} | table, Mocap)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from None
    columns = list(dict.fromkeys(key for label in labels for key in label)) or ["time_s"]
    rows = ([label.get(column) for column in columns] for label in labels)
    if not out:
        with serving(how) as server:
            prepare(None, how["labels"], columns, rows)
            log.info("sent %d frames", server.stream(scene, how["speed"], how["wait"]))
        return
    prepare(out, how["labels"], columns, rows)
    if out.suffix == ".mcap":
        datagrams = conversation(scene, _VERSIONS[how["natnet"]], not how["no_labelled"], how["multicast"])
        record(out, _SOURCE, datagrams, Config(target=(), mocap=(mocap,)))
    else:
        write_trc(out, scene)
        log.info("wrote %s", out)


@contextmanager
def serving(how: dict[str, Any]) -> Iterator["Server"]:
    from rigside.addresses import natnet_server
    from rigside_sim.mocap.natnet import TooLarge
    from rigside_sim.mocap.server import Server

    url = how["to"] or _SOURCE
    place = natnet_server(url)
    server = Server(
        place.host,
        place.port,
        place.data_port,
        version=_VERSIONS[how["natnet"]],
        multicast=how["multicast"],
        group=place.group,
        labelled=not how["no_labelled"],
    )
    try:
        with server:
            log.info("serving NatNet on %s", server.url)
            yield server
    except OSError as error:
        raise InputError(f"cannot serve on {url}: {error.strerror or error}") from None
    except TooLarge as error:
        raise InputError(f"there are too many markers to stream: {error}") from None


def live_or_written(to: str | None, out: Path | None) -> None:
    if to and out:
        raise click.UsageError("give --to or --out; `rigside sim play` sends a recording")


def prepare(
    out: Path | None, labels: Path | None, columns: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """Make room for the outputs, and write the labels: beside `out`, unless they have a place."""
    from rigside.files.inputs import labels_beside

    labels = labels or (labels_beside(out) if out else None)
    for path in filter(None, (out, labels)):
        if path.exists():
            raise InputError(f"{path} exists already; choose another name or delete it")
        path.parent.mkdir(parents=True, exist_ok=True)
    if labels:
        lines = [columns, *rows]
        with labels.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows(lines)
        log.info("wrote %d labels to %s", len(lines) - 1, labels)


def record(path: Path, source: str, datagrams: "Iterable[Datagram]", config: "Config | None" = None) -> None:
    from rigside.files.batch import Arrival, Header, with_ticks
    from rigside.files.inputs import new_run_id
    from rigside.files.recording import write_recording

    arrivals = (Arrival(source, time_s, data) for time_s, data in datagrams)
    header = Header(new_run_id(), simulated=True, config=config)
    write_recording(path, header, with_ticks(arrivals, time.time()))
    log.info("wrote %s", path)
