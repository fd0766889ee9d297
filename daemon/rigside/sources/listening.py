"""Opens any source by its URL."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, closing
from functools import partial

from rigside.addresses import is_folder, is_serial
from rigside.sources import Receive, folder, natnet, serial, udp
from rigside.wire.natnet.session import Session


@asynccontextmanager
async def listen(
    source: str,
    receive: Receive,
    report: Callable[[str | None], None],
    session: Session | None = None,
    delete_frames: bool = False,
) -> AsyncIterator[str]:
    """Gives the URL as bound. A port, server or folder may be missing for a while, and `report` is told why.

    A NatNet server needs the `session` that `receive` keeps up to date.
    """
    follow: Callable[..., Coroutine[None, None, None]] | None = None
    if session:
        follow = partial(natnet.follow, session=session)
    elif is_serial(source):
        follow = serial.follow
    elif is_folder(source):
        follow = partial(folder.follow, delete=delete_frames)
    if follow:
        following = asyncio.create_task(follow(source, receive, report))
        try:
            yield source
        finally:
            following.cancel()
            await asyncio.wait([following])
    else:
        with udp.bind(source) as bound, closing(await udp.listen(source, bound, receive)):
            host, port = bound.getsockname()[:2]
            yield f"udp://[{host}]:{port}" if ":" in host else f"udp://{host}:{port}"
