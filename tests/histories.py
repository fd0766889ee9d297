"""Events to store, and a history served in this process."""

from contextlib import asynccontextmanager, closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import msgspec

from helpers import SHIPPED
from rigside import events
from rigside.config import Web
from rigside.driver import Driver
from rigside.history.store import History
from rigside.web.history_api import HistoryApi
from rigside.web.server import serve_api

NOON = datetime(2026, 3, 14, 12, tzinfo=UTC)


def cue(seq, run="a", **fields):
    usual = {"rig": "bob", "at": NOON + timedelta(seconds=seq), "zones": [1], "zone_names": ["head"]}
    return events.Cue(run=run, seq=seq, drill=1, cue=seq, **usual | fields)


def add(history, published):
    """Gives their JSON."""
    payloads = [events.encode(each) for each in published]
    for event, payload in zip(published, payloads, strict=True):
        history.add(event, payload)
    return payloads


def store(folder, published, run="a"):
    """As a daemon's run that has ended."""
    with closing(History(folder, run)) as history:
        return add(history, published)


@asynccontextmanager
async def served(history, **web):
    """Gives the URL."""
    web = Web(**{"listen": "127.0.0.1:0"} | web)
    config = msgspec.structs.replace(SHIPPED.config, web=web, data_dir=str(history.path.parent))
    async with serve_api(
        Driver(replace(SHIPPED, config=config), "", None), HistoryApi(history).routes()
    ) as url:
        yield url
