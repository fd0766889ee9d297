"""Follows a folder of frames. A thread does all that touches the disk, which may hang."""

import asyncio
import errno
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from rigside.addresses import folder_of
from rigside.sources import Inlet, Receive

_RETRY_S = 0.25
_FRAMES_A_TURN = 8  # of the event loop, so that a flood leaves the other rigs theirs
_ADVICE = {
    errno.ENOENT: "it does not exist yet",
    errno.ENOTDIR: "it is not a folder",
    errno.EMFILE: "too many watchers or open files; raise fs.inotify.max_user_instances with sysctl",
    errno.ENOSPC: "too many folders are watched; raise fs.inotify.max_user_watches with sysctl",
}


async def follow(
    source: str, receive: Receive, report: Callable[[str | None], None], *, delete: bool
) -> None:
    """Until cancelled. `report` is told again and again why frames cannot come, or None if they can."""
    folder, inlet = folder_of(source), Inlet(source, receive)
    loop, stopped, room = asyncio.get_running_loop(), threading.Event(), threading.Semaphore(_FRAMES_A_TURN)

    def hand_over(work: Callable[[], None]) -> None:
        room.acquire()
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(carry_out, work)

    def carry_out(work: Callable[[], None]) -> None:
        room.release()
        if not stopped.is_set():
            work()

    def deliver(frame: bytes) -> None:
        hand_over(partial(inlet.datagram_received, frame))

    def tell(trouble: str | None) -> None:
        hand_over(partial(report, trouble))

    # Not the loop's executor, whose threads are waited for at the exit.
    threading.Thread(target=_watch, args=(folder, deliver, tell, delete, stopped), daemon=True).start()
    try:
        await loop.create_future()
    finally:
        stopped.set()
        room.release(_FRAMES_A_TURN)


def _watch(
    folder: Path,
    deliver: Callable[[bytes], None],
    report: Callable[[str | None], None],
    delete: bool,
    stopped: threading.Event,
) -> None:
    try:
        from rigside.sources.watcher import Watcher
    except ImportError:
        while not stopped.wait(_RETRY_S):
            report(f"cannot watch {folder}: that needs Linux and inotify-simple; use `rigside forwarder`")
        return
    watcher = Watcher(folder, deliver, report, delete)
    while not stopped.is_set():
        try:
            watcher.watch(stopped)
        except OSError as error:
            report(f"cannot watch {folder}: {_ADVICE.get(error.errno or 0, error.strerror)}")
            stopped.wait(_RETRY_S)
