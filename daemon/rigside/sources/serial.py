"""Reads a serial port, and opens it again for as long as it is missing."""

import asyncio
import errno
import os
import string
import termios
from collections.abc import Callable
from contextlib import suppress

import serial

from rigside.addresses import SerialPort, serial_port
from rigside.sources import Inlet, Receive

_RETRY_S = 0.25
_START_EVERY_S = 1.0
# Banners and prompts are words. Each second of even a slow stream has this many other bytes.
_WORDS, _STREAMING_BYTES = (string.ascii_letters + string.punctuation + string.whitespace).encode(), 60
_READ_BYTES = 65_536
_ADVICE = {
    errno.ENOENT: "it is not plugged in, or has another name; see /dev/serial/by-id",
    errno.EACCES: "permission denied; add this user to the group that owns it, usually dialout",
    errno.EBUSY: "another program has it open",
    errno.EWOULDBLOCK: "another program has it open",
}


async def follow(source: str, receive: Receive, report: Callable[[str | None], None]) -> None:
    """Until cancelled. `report` is told why the port cannot be opened, and None once it is open."""
    port, inlet = serial_port(source), Inlet(source, receive)
    while True:
        try:
            # Opening and closing can each block for seconds.
            line = await asyncio.to_thread(_open, port)
        except (OSError, termios.error, ValueError) as error:
            report(f"cannot open {port.device}: {_ADVICE.get(error.args[0]) or _plainly(error)}")
        else:
            try:
                report(None)
                await _read(line.fileno(), port, inlet.datagram_received)
            finally:
                await asyncio.to_thread(line.close)
        await asyncio.sleep(_RETRY_S)


def _open(port: SerialPort) -> serial.Serial:
    line = serial.Serial(baudrate=port.baud, exclusive=True)
    line.port, line.dtr, line.rts = port.device, port.dtr, port.rts
    line.open()
    return line


def _plainly(error: Exception) -> str:
    return os.strerror(error.args[0]) if isinstance(error.args[0], int) else str(error)


async def _read(descriptor: int, port: SerialPort, receive: Callable[[bytes], None]) -> None:
    """Until the line breaks, which `receive` is told by getting no data."""
    loop, broken, heard_bytes = asyncio.get_running_loop(), asyncio.Event(), 0

    def on_readable() -> None:
        nonlocal heard_bytes
        try:
            data = os.read(descriptor, _READ_BYTES)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            loop.remove_reader(descriptor)
            broken.set()
        if heard_bytes < _STREAMING_BYTES:
            heard_bytes += len(data.translate(None, _WORDS))
        receive(data)

    loop.add_reader(descriptor, on_readable)
    try:
        while not broken.is_set():
            # Opening the port resets many boards, which then miss the first request.
            if port.start and heard_bytes < _STREAMING_BYTES:
                with suppress(OSError):
                    os.write(descriptor, port.start.encode("latin-1", "replace"))
            heard_bytes = 0
            with suppress(TimeoutError):
                await asyncio.wait_for(broken.wait(), _START_EVERY_S)
    finally:
        loop.remove_reader(descriptor)
