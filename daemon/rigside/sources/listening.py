"""Opens any source by its URL."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing

from rigside.config import is_serial
from rigside.sources import Receive, serial, udp


@asynccontextmanager
async def listen(source: str, receive: Receive, report: Callable[[str | None], None]) -> AsyncIterator[str]:
    """Gives the URL as bound. A serial port may be missing for a while, and `report` is told why."""
    if is_serial(source):
        following = asyncio.create_task(serial.follow(source, receive, report))
        try:
            yield source
        finally:
            following.cancel()
            await asyncio.wait([following])
    else:
        with udp.bind(source) as bound, closing(await udp.listen(source, bound, receive)):
            host, port = bound.getsockname()[:2]
            yield f"udp://[{host}]:{port}" if ":" in host else f"udp://{host}:{port}"
