"""The daemon: sources, outputs and the HTTP API around the core."""

import asyncio
import gc
import logging
import signal
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rigside.coaching.desk import Desk
from rigside.config import Config
from rigside.driver import Driver
from rigside.files.batch import Header
from rigside.files.inputs import new_run_id
from rigside.history.store import History
from rigside.loadout import Loadout
from rigside.outputs.publisher import Publisher
from rigside.outputs.recorder import Recorder
from rigside.sources.listening import listen
from rigside.warmup import warm_up
from rigside.web.coaching_api import CoachingApi
from rigside.web.history_api import HistoryApi
from rigside.web.live import Live
from rigside.web.server import serve_api

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Addresses:
    """As bound, which differs from the configuration where that gave port 0."""

    zeromq: str
    sources: list[str]
    web: str | None


@asynccontextmanager
async def serve(config: Config) -> AsyncIterator[Addresses]:
    """Judge, publish and record for as long as the context lasts."""
    loadout, run = Loadout.load(config), new_run_id()
    warm_up(loadout)
    # Keeps the collector from walking the libraries' objects in the middle of a strike.
    gc.freeze()
    async with AsyncExitStack() as stack:
        publisher = Publisher(config.publish)
        stack.callback(publisher.close)
        driver = Driver(loadout, run, publisher)
        history = History(config.data_dir, run)
        stack.callback(history.close)  # after the driver has stopped, which emits the last events
        driver.outputs.append(history.add)
        stack.callback(driver.stop)
        desk = await Desk.open(driver, history)
        stack.push_async_callback(desk.close)
        sessions = {source: studio.intake.session for source, studio in driver.core.studios.items()}
        tidied = {table.source for table in config.camera if table.delete_frames}
        sources = [
            await stack.enter_async_context(
                listen(
                    source,
                    driver.receive,
                    partial(driver.report, source),
                    sessions.get(source),
                    source in tidied,
                )
            )
            for source in config.sources
        ]
        apis = HistoryApi(history), CoachingApi(driver, desk, history), Live(driver, desk, history)
        web = await stack.enter_async_context(serve_api(driver, *(api.routes() for api in apis)))
        driver.start(_recorder(loadout, run))
        desk.start()
        for source in sources:
            log.info("listening on %s", source)
        log.info(
            "publishing on %s", ", ".join([publisher.url, *(f"udp://{each}" for each in config.publish.udp)])
        )
        if web:
            log.info("taking requests on %s", web)
        yield Addresses(publisher.url, sources, web)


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
    recorder = Recorder(folder, Header.of(run, loadout), round(config.record.budget_gb * 1e9))
    log.info(
        "recording in %s; beyond %g GB (`budget_gb` in [record]) the oldest unlabelled files are deleted",
        folder,
        config.record.budget_gb,
    )
    return recorder
