"""The daemon: sockets, a timer and a recorder around the core."""

import asyncio
import gc
import logging
import signal
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from rigside.config import Config
from rigside.core import Core
from rigside.events import Event, Health, Heartbeat
from rigside.files.batch import TICK_S, Arrival, Batch, Header
from rigside.files.inputs import new_run_id
from rigside.loadout import Loadout
from rigside.outputs.publisher import Publisher
from rigside.outputs.recorder import Recorder
from rigside.sources import udp
from rigside.warmup import warm_up

_HELD_UP_S = 0.2
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Addresses:
    """As bound, which differs from the configuration where that gave port 0."""

    zeromq: str
    sources: list[tuple[str, int]]


@asynccontextmanager
async def serve(config: Config) -> AsyncIterator[Addresses]:
    """Judge, publish and record for as long as the context lasts."""
    loadout, run = Loadout.load(config), new_run_id()
    warm_up(loadout)
    # Keeps the collector from walking the libraries' objects in the middle of a strike.
    gc.freeze()
    with ExitStack() as stack:
        publisher = Publisher(config.publish)
        stack.callback(publisher.close)
        sockets = {source: stack.enter_context(udp.bind(source)) for source in config.sources}
        addresses = Addresses(publisher.url, [each.getsockname()[:2] for each in sockets.values()])
        recorder = _recorder(loadout, run)
        if recorder:
            stack.callback(recorder.close)
        driver = _Driver(loadout, run, publisher, recorder)
        stack.callback(driver.stop)
        for (source, bound), address in zip(sockets.items(), addresses.sources, strict=True):
            stack.callback((await udp.listen(source, bound, driver.receive)).close)
            log.info("listening on udp://%s:%d", *address)
        log.info(
            "publishing on %s", ", ".join([publisher.url, *(f"udp://{each}" for each in config.publish.udp)])
        )
        yield addresses


async def until_signalled() -> None:
    signalled = asyncio.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        asyncio.get_running_loop().add_signal_handler(number, signalled.set)
    await signalled.wait()


def _recorder(loadout: Loadout, run: str) -> Recorder | None:
    config = loadout.config
    if not config.record.enabled:
        log.info("recording is off")
        return None
    folder = Path(config.data_dir, "recordings")
    header = Header(
        run, config=config, models={name: model.content for name, model in loadout.models.items()}
    )
    recorder = Recorder(folder, header, round(config.record.budget_gb * 1e9))
    log.info(
        "recording in %s; beyond %g GB (`budget_gb` in [record]) the oldest unlabelled files are deleted",
        folder,
        config.record.budget_gb,
    )
    return recorder


class _Driver:
    """Gives the core its inputs, and the recorder the same ones in the same order."""

    def __init__(self, loadout: Loadout, run: str, publisher: Publisher, recorder: Recorder | None) -> None:
        self._publisher, self._recorder = publisher, recorder
        self._core = Core(loadout, run, self._publish)
        self._core.utc_offset_s = time.time() - time.monotonic()
        self._arrivals: list[Arrival] = []
        self._seq = 0
        self._heard: set[str] = set()
        self._schedule()

    def receive(self, source: str, now_s: float, data: bytes) -> None:
        self._arrivals.append(Arrival(source, now_s, data))
        self._core.receive(source, now_s, data)

    def stop(self) -> None:
        self._timer.cancel()
        self._tick(last=True)

    def _schedule(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(TICK_S, self._on_timer, time.monotonic() + TICK_S)

    def _on_timer(self, due_s: float) -> None:
        self._schedule()
        # If this process was held up, packets are waiting unread, and the rigs would be taken for stalled.
        if time.monotonic() - due_s < _HELD_UP_S:
            self._tick()

    def _tick(self, last: bool = False) -> None:
        batch = Batch(self._seq, self._core.utc_offset_s, self._arrivals, time.monotonic(), last)
        self._arrivals = []
        if self._recorder:
            self._recorder.add(batch)
        self._core.tick(batch.tick_s, last)
        self._seq, self._core.utc_offset_s = self._core.seq, time.time() - time.monotonic()

    def _publish(self, event: Event) -> None:
        self._publisher.publish(event)
        if isinstance(event, Health):
            level = logging.INFO if event.state == "ok" else logging.WARNING
            log.log(level, "%s is %s%s", event.rig, event.state, f": {event.cause}" if event.cause else "")
        elif isinstance(event, Heartbeat):
            for rig, state in event.rigs.items():
                if state != "silent" and rig not in self._heard:
                    self._heard.add(rig)
                    log.info("hearing %s", rig)
