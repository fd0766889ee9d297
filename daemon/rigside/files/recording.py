"""Recordings: MCAP files of batches. `docs/recordings.md` describes the format."""

import mmap
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, cast

import msgspec
import zstandard
from mcap.exceptions import McapError
from mcap.records import Attachment, Chunk, DataEnd, McapRecord, Message, Metadata
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.writer import MCAP0_MAGIC, IndexType, Writer

from rigside.config import Config
from rigside.errors import InputError
from rigside.files.batch import Batch, Header
from rigside.judges.setup import Setup
from rigside.judges.strike.calibration import Calibration

FORMAT = 5
_READABLE = "1", "2", "3", "4", "5"  # each only added to the one before
MAGIC = MCAP0_MAGIC
_LARGEST_RECORD = 256_000_000
_ZSTD_FIELD, _ZSTD_FIELD_AT = b"\x04\x00\x00\x00zstd", 37  # in a chunk record
_CONFIG, _CALIBRATIONS, _TROUBLES, _MODELS = "config.json", "calibrations.json", "troubles.json", "models/"
_GREETINGS, _SETUPS = "greetings.json", "setups.json"
_DAMAGE = (McapError, ValueError, struct.error, zstandard.ZstdError, msgspec.MsgspecError, OverflowError)

encode_batch = msgspec.msgpack.Encoder().encode
_decode_batch = msgspec.msgpack.Decoder(Batch).decode


class RecordingWriter:
    def __init__(self, file: BinaryIO, header: Header) -> None:
        self._writer = Writer(file, index_types=IndexType.ALL)
        self._writer.start(profile="rigside")
        for name, part in (
            (_CONFIG, header.config),
            (_CALIBRATIONS, header.calibrations),
            (_TROUBLES, header.troubles),
            (_GREETINGS, header.greetings),
            (_SETUPS, header.setups),
        ):
            if part:
                self._writer.add_attachment(0, 0, name, "application/json", msgspec.json.encode(part))
        for name, content in header.models.items():
            self._writer.add_attachment(0, 0, _MODELS + name, "application/octet-stream", content)
        # Last, so that a reader which has met it has the whole header.
        facts = {"format": FORMAT, "run": header.run, "part": header.part, "simulated": int(header.simulated)}
        self._writer.add_metadata("rigside", {key: str(value) for key, value in facts.items()})
        self._channel = self._writer.register_channel("batches", "msgpack", schema_id=0)

    def add(self, number: int, utc_s: float, encoded_batch: bytes) -> None:
        """Batches are numbered through the run, so a number that is skipped marks a drop."""
        time_ns = round(utc_s * 1e9)
        self._writer.add_message(self._channel, time_ns, encoded_batch, time_ns, number % 2**32)

    def flush(self) -> None:
        self._writer.flush()

    def finish(self) -> None:
        self._writer.finish()


def write_recording(path: Path, header: Header, batches: Iterable[Batch]) -> None:
    with path.open("wb") as file:
        writer = RecordingWriter(file, header)
        for number, batch in enumerate(batches, 1):
            writer.add(number, batch.tick_s + batch.utc_offset_s, encode_batch(batch))
        writer.finish()


class RecordingReader:
    """Reads as far as the file goes: one cut short by a kill is no error."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file = path, file
        self._damaged_at: int | None = None
        self._records = self._read_records()
        self.header = self._read_header()
        self.dropped = 0
        """Batches that the recorder had to drop."""

    def batches(self) -> Iterator[Batch]:
        """A damaged stretch is passed over, and reported once all the rest has been read."""
        expected = None
        for record in self._records:
            for number, batch in self._unpack(record) if isinstance(record, Chunk) else ():
                if expected is None or number >= expected:
                    self.dropped += 0 if expected is None else number - expected
                    expected = number + 1
                    yield batch
        if self._damaged_at is not None:
            raise InputError(f"{self._path} is damaged near byte {self._damaged_at}; the rest of it was read")

    def _unpack(self, chunk: Chunk) -> list[tuple[int, Batch]]:
        try:
            if max(chunk.uncompressed_size, zstandard.frame_content_size(chunk.data)) > _LARGEST_RECORD:
                raise ValueError("a chunk is too large")
            messages = [each for each in breakup_chunk(chunk, validate_crc=True) if isinstance(each, Message)]
            return [(message.sequence, _decode_batch(message.data)) for message in messages]
        except _DAMAGE:
            self._damaged_at = self._file.tell()
            return []

    def _read_records(self) -> Iterator[McapRecord]:
        """Where the framing breaks, go on from the next chunk. A file that merely ends has none."""
        stream, start = cast(BinaryIO, _WholeReads(self._file)), 0
        while True:
            good_from = good_to = self._file.seek(start)
            try:
                reader = StreamReader(stream, start > 0, emit_chunks=True, record_size_limit=_LARGEST_RECORD)
                for record in reader.records:
                    if isinstance(record, DataEnd):
                        break  # only the index follows
                    good_from, good_to = good_to, self._file.tell()
                    yield record
                return
            except (EOFError, *_DAMAGE) as error:
                ended = isinstance(error, EOFError)
            if not good_to:
                return
            with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                if not ended or content[-len(MAGIC) :] == MAGIC or _next_chunk(content, good_to) > 0:
                    self._damaged_at = good_to
                if (start := _next_chunk(content, good_from)) < 0:
                    return

    def _read_header(self) -> Header:
        attachments: dict[str, bytes] = {}
        for record in self._records:
            if isinstance(record, Attachment):
                attachments[record.name] = record.data
            elif isinstance(record, Metadata) and record.name == "rigside":
                return self._parse_header(record.metadata, attachments)
            elif isinstance(record, Chunk | Message):
                if self._damaged_at is not None:
                    raise InputError(f"{self._path} has a damaged header")
                raise InputError(f"{self._path} is an MCAP file, but rigside did not record it")
        return Header(run="")

    def _parse_header(self, facts: dict[str, str], attachments: dict[str, bytes]) -> Header:
        if facts.get("format") not in _READABLE:
            raise InputError(
                f"{self._path} has format {facts.get('format')}, and this release reads up to {FORMAT}"
            )
        models = {
            name.removeprefix(_MODELS): data for name, data in attachments.items() if name.startswith(_MODELS)
        }
        try:
            return Header(
                facts["run"],
                int(facts["part"]),
                facts["simulated"] == "1",
                msgspec.json.decode(attachments.get(_CONFIG, b"null"), type=Config | None),
                models,
                msgspec.json.decode(attachments.get(_CALIBRATIONS, b"{}"), type=dict[str, Calibration]),
                msgspec.json.decode(attachments.get(_TROUBLES, b"{}"), type=dict[str, str | None]),
                msgspec.json.decode(attachments.get(_GREETINGS, b"{}"), type=dict[str, list[bytes]]),
                msgspec.json.decode(attachments.get(_SETUPS, b"{}"), type=dict[str, Setup]),
            )
        except (KeyError, *_DAMAGE) as error:
            raise InputError(f"{self._path} has a damaged header ({error})") from None


def _next_chunk(content: mmap.mmap, after: int) -> int:
    """Where the first chunk that starts after this byte does, or a negative number."""
    return content.find(_ZSTD_FIELD, after + 1 + _ZSTD_FIELD_AT) - _ZSTD_FIELD_AT


class _WholeReads:
    """The MCAP library takes a short read for a whole one, which would pass off a cut record as damage."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _LARGEST_RECORD:
            raise ValueError("a field is too large")
        if len(data := self._file.read(size)) < size:
            raise EOFError
        return data
