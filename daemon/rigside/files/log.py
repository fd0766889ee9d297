"""What a board printed or sent, as it was saved from a terminal or a script."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import BinaryIO, NoReturn

from rigside.config import Target
from rigside.errors import InputError, Unsettled
from rigside.files.batch import Arrival, Batch
from rigside.wire.intake import Intake
from rigside.wire.target import Packet

_CHUNK_BYTES = 65_536
_NOTHING_WITHIN_BYTES = 20_000_000


class Log:
    def __init__(self, path: Path, file: BinaryIO, table: Target) -> None:
        self._path, self._file, self.table = path, file, table
        self._decoded: list[tuple[Packet, float | None]] = []
        self._utc_offset_s: float | None = None
        self.intake = Intake(table, self._keep, serial=True, live=False)

    def to_utc(self, time_s: float) -> datetime | None:
        """Known only where a column holds Unix times or dates."""
        return (
            None if self._utc_offset_s is None else datetime.fromtimestamp(time_s + self._utc_offset_s, UTC)
        )

    def __iter__(self) -> Iterator[Batch]:
        began_s, now_s = time.time(), 0.0
        for packet, utc_offset_s in self._packets():
            self._utc_offset_s = utc_offset_s
            now_s += packet.frames / packet.stream[2]
            yield Batch(0, began_s, [Arrival(self.table.source, now_s, packet)], now_s)
        if not now_s:
            self._give_up()
        yield Batch(0, began_s, [], now_s, last=True)

    def _packets(self) -> Iterator[tuple[Packet, float | None]]:
        unread_bytes = 0
        for chunk in iter(partial(self._file.read, _CHUNK_BYTES), b""):
            self.intake.receive(0.0, chunk)
            unread_bytes = 0 if self._decoded else unread_bytes + len(chunk)
            if unread_bytes > _NOTHING_WITHIN_BYTES or (unread_bytes and self._is_unsettled):
                self._give_up()
            yield from self._decoded
            self._decoded.clear()
        self.intake.finish()
        yield from self._decoded

    def _keep(self, packet: Packet, _: float) -> None:
        plan = self.intake.rows and self.intake.rows.plan
        self._decoded.append((packet, plan.timing.utc_offset_s if plan else None))

    @property
    def _is_unsettled(self) -> bool:
        """Its first rows, and they are many, need a key."""
        rows = self.intake.rows
        return bool(rows and rows.trouble and rows.trouble.key != "format" and not rows.plan and rows.gave_up)

    def _give_up(self) -> NoReturn:
        trouble = self.intake.rows and self.intake.rows.trouble
        if trouble and trouble.key != "format":
            raise Unsettled(f"{self._path}: {trouble}", trouble.key, trouble.guess) from trouble
        raise InputError(
            f"{self._path} is not an MCAP recording, a pcap or pcapng capture, or a log of readings: it needs"
            " like rows of three numbers or more. For packed records, set `struct`"
        )
