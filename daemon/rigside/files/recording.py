"""Recordings: MCAP files of batches. `docs/recordings.md` describes the format."""

import io
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, cast

import msgspec
import zstandard
from mcap.exceptions import InvalidMagic, McapError
from mcap.records import Attachment, Chunk, McapRecord, Message, Metadata
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.writer import MCAP0_MAGIC, IndexType, Writer

from rigside.config import Config
from rigside.errors import InputError
from rigside.files.batch import Batch, Header

FORMAT = 1
MAGIC = MCAP0_MAGIC
_LARGEST_RECORD = 256_000_000
_CONFIG, _MODELS = "config.json", "models/"
_DAMAGE = (McapError, ValueError, struct.error, zstandard.ZstdError, msgspec.MsgspecError, OverflowError)

encode_batch = msgspec.msgpack.Encoder().encode
_decode_batch = msgspec.msgpack.Decoder(Batch).decode


class RecordingWriter:
    def __init__(self, file: BinaryIO, header: Header) -> None:
        self._writer = Writer(file, index_types=IndexType.ALL)
        self._writer.start(profile="rigside")
        if header.config:
            self._writer.add_attachment(0, 0, _CONFIG, "application/json", msgspec.json.encode(header.config))
        for name, content in header.models.items():
            self._writer.add_attachment(0, 0, _MODELS + name, "application/x-npz", content)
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

    def __init__(self, path: Path, file: io.BufferedReader) -> None:
        self._path, self._file = path, file
        self._damage: str | None = None
        self._records = self._read_records()
        self.header = self._read_header()
        self.dropped = 0
        """Batches that the recorder had to drop."""

    def batches(self) -> Iterator[Batch]:
        """A damaged stretch is passed over, and reported once all the rest has been read."""
        expected = None
        for record in self._records:
            for number, batch in self._unpack(record) if isinstance(record, Chunk) else ():
                if expected is not None:
                    self.dropped += (number - expected) % 2**32
                expected = number + 1
                yield batch
        if self._damage:
            raise InputError(f"{self._path} is damaged {self._damage}; the rest of it was read")

    def _unpack(self, chunk: Chunk) -> list[tuple[int, Batch]]:
        try:
            if (
                chunk.uncompressed_size > _LARGEST_RECORD
                or zstandard.frame_content_size(chunk.data) > _LARGEST_RECORD
            ):
                raise ValueError("a chunk is too large")
            messages = [each for each in breakup_chunk(chunk, validate_crc=True) if isinstance(each, Message)]
            return [(message.sequence, _decode_batch(message.data)) for message in messages]
        except _DAMAGE:
            self._damage = f"before byte {self._file.tell()}"
            return []

    def _read_records(self) -> Iterator[McapRecord]:
        try:
            stream = cast(BinaryIO, _WholeReads(self._file))
            yield from StreamReader(stream, emit_chunks=True, record_size_limit=_LARGEST_RECORD).records
        except EOFError:
            pass
        except (InvalidMagic, *_DAMAGE):
            self._damage = f"from byte {self._file.tell()} on"

    def _read_header(self) -> Header:
        attachments: dict[str, bytes] = {}
        for record in self._records:
            if isinstance(record, Attachment):
                attachments[record.name] = record.data
            elif isinstance(record, Metadata) and record.name == "rigside":
                return self._parse_header(record.metadata, attachments)
            elif isinstance(record, Chunk | Message):
                raise InputError(f"{self._path} is an MCAP file, but rigside did not record it")
        return Header(run="")

    def _parse_header(self, facts: dict[str, str], attachments: dict[str, bytes]) -> Header:
        if facts.get("format") != str(FORMAT):
            raise InputError(
                f"{self._path} has format {facts.get('format')}, and this release reads {FORMAT}"
            )
        models = {
            name.removeprefix(_MODELS): data for name, data in attachments.items() if name.startswith(_MODELS)
        }
        try:
            config = (
                msgspec.json.decode(attachments[_CONFIG], type=Config) if _CONFIG in attachments else None
            )
            return Header(facts["run"], int(facts["part"]), facts["simulated"] == "1", config, models)
        except (KeyError, *_DAMAGE) as error:
            raise InputError(f"{self._path} has a damaged header ({error})") from None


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
