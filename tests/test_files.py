"""Recordings and captures, through `replay`."""

import json
import os
import socket
import struct
from contextlib import suppress
from pathlib import Path

import dpkt
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import PATIENCE_S, judge, of_kind, packets, pulses, replayed, rigside, verdicts
from rigside.config import DEFAULT_SOURCE, Config
from rigside.errors import InputError
from rigside.files.batch import Arrival, Header, with_ticks
from rigside.files.inputs import open_input
from rigside.files.recording import RecordingWriter, encode_batch
from rigside.files.retention import keep, prune

CAPTURES = Path(__file__).with_name("captures")
SENT = packets(pulses([1.0, 2.0], seconds=3), batch=40, start_s=1.7e9)
LOOPBACK = socket.inet_aton("127.0.0.1")
LINKS = {
    1: lambda ip: bytes(12) + b"\x08\x00" + ip,
    113: lambda ip: bytes(14) + b"\x08\x00" + ip,
    276: lambda ip: b"\x08\x00" + bytes(18) + ip,
    0: lambda ip: b"\x02\x00\x00\x00" + ip,
    101: lambda ip: ip,
}


def fragments(data, port, number):
    udp = bytes(dpkt.udp.UDP(sport=4000, dport=port, ulen=8 + len(data), sum=1, data=data))
    for at in range(0, len(udp), 1480):
        ip = dpkt.ip.IP(src=LOOPBACK, dst=LOOPBACK, p=17, id=number, data=udp[at : at + 1480])
        ip.mf, ip.offset = at + 1480 < len(udp), at // 8
        yield bytes(ip)


def write_capture(path, link=1):
    with path.open("wb") as file:
        writer = (dpkt.pcapng if path.suffix == ".pcapng" else dpkt.pcap).Writer(
            file, snaplen=65535, linktype=link
        )
        for number, (time_s, data) in enumerate(SENT):
            for ip in *fragments(b"a name query", 53, 0), *fragments(data, 7000, number):
                writer.writepkt(LINKS[link](ip), time_s)
    return path


def write_recording(path, skipping=()):
    with path.open("wb") as file:
        writer = RecordingWriter(file, Header("run", config=Config()))
        for number, batch in enumerate(with_ticks(Arrival(DEFAULT_SOURCE, *each) for each in SENT)):
            if number not in skipping:
                writer.add(number, batch.tick_s, encode_batch(batch))
                writer.flush()
        writer.finish()
    return path


def datagrams_in(path):
    with open_input(path) as (_, batches):
        return [arrival.data for batch in batches for arrival in batch.arrivals]


@pytest.fixture(scope="module", params=["a.mcap", "a.pcap", "a.pcapng"])
def sample(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / request.param
    return (write_recording if path.suffix == ".mcap" else write_capture)(path)


@pytest.mark.parametrize(
    "capture", sorted(path for path in CAPTURES.iterdir() if "cap" in path.suffix), ids=lambda path: path.name
)
def test_captures_give_their_expected_events(capture):
    expected = [json.loads(line) for line in capture.with_suffix(".jsonl").read_text().splitlines()]
    actual = [json.loads(line) for line in rigside("replay", capture, "--json").stdout.splitlines()]
    assert len(actual) == len(expected) > 0
    for ours, theirs in zip(actual, expected, strict=True):
        # Another processor may round differently, and a pcap has no run id.
        close = {
            key: pytest.approx(theirs[key], abs=2e-3)
            for key in ("confidence", "probabilities", "tempo_s", "length_m", "duration_s", "stride_length_m")
            if theirs.get(key)
        }
        assert ours == theirs | close | {"run": ours["run"]}


@pytest.mark.parametrize("name", ["a.pcap", "a.pcapng"])
@pytest.mark.parametrize("link", LINKS)
def test_a_capture_with_fragments_and_other_traffic_is_judged(tmp_path, name, link):
    assert verdicts(replayed(write_capture(tmp_path / name, link))) == verdicts(judge(SENT)) != []


@given(st.floats(0, 1))
def test_a_recording_cut_anywhere_gives_its_start(tmp_path_factory, share):
    path = write_recording(tmp_path_factory.getbasetemp() / "cut.mcap")
    os.truncate(path, int(path.stat().st_size * share))
    read = datagrams_in(path)
    assert read == [data for _, data in SENT[: len(read)]]
    assert len(read) >= (share - 0.1) * len(SENT)


@given(st.data())
def test_a_damaged_file_is_read_or_refused_clearly(sample, data):
    content = bytearray(sample.read_bytes())
    for _ in range(3):
        at = data.draw(st.integers(0, 400) | st.integers(0, len(content) - 1))
        content[at] = data.draw(st.integers(0, 255))
    (damaged := sample.with_stem("damaged")).write_bytes(
        content[: data.draw(st.integers(0, 2 * len(content)))]
    )
    with suppress(InputError):
        assert len(datagrams_in(damaged)) <= 2 * len(SENT)


@pytest.mark.parametrize(
    ("offset", "damage"),
    [(40, b"\xff"), (-39, b"\xff"), (-38, b"\x10"), (-34, b"\x01"), (-100, bytes(1500))],
    ids=["content", "short length", "long length", "absurd length", "zeroed block"],
)
def test_damage_in_a_recording_is_an_error_but_the_rest_is_judged(tmp_path, offset, damage):
    content = bytearray(write_recording(path := tmp_path / "a.mcap").read_bytes())
    at = content.index(b"zstd", 2000) + offset
    content[at : at + len(damage)] = damage
    path.write_bytes(content)
    result = rigside("replay", path, fails=True)
    assert result.stdout.count("strike") == 2
    assert "a.mcap is damaged" in result.stderr


def test_batches_that_the_recorder_dropped_are_reported(tmp_path, caplog):
    assert len(of_kind("strike", replayed(write_recording(tmp_path / "a.mcap", skipping={3, 4})))) == 2
    assert "dropped 2 batches" in caplog.text


def test_a_file_of_nothing_but_rejected_packets_says_why(sample):
    assert (
        "rejected: rig id not in the configuration (30)"
        in rigside("replay", sample, "--set", "id=9", fails=True).stderr
    )


def test_a_recording_that_just_ends_invents_no_strike_that_was_never_published(tmp_path):
    path = write_recording(tmp_path / "a.mcap", skipping=range(21, 999))
    assert [each.kind for each in replayed(path)] == ["contact"]


def test_files_of_the_wrong_kind_are_named(tmp_path):
    assert "holds no .mcap" in rigside("replay", tmp_path, fails=True).stderr
    (tmp_path / "notes.txt").write_text("not a capture, though long enough for a header")
    assert (
        "notes.txt is not an MCAP recording" in rigside("replay", tmp_path / "notes.txt", fails=True).stderr
    )


def test_play_sends_each_packet_to_the_address_given(sample):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(PATIENCE_S)
        rigside("sim", "play", sample, "--to", f"udp://127.0.0.1:{udp.getsockname()[1]}", "--speed", 100)
        assert [udp.recv(65535) for _ in SENT] == [data for _, data in SENT]


def test_pruning_takes_the_oldest_and_spares_what_is_labelled_or_foreign(tmp_path):
    raw = [f"20260101T000000Z-abc123-{part:04}" for part in range(1, 8)]
    for age, name in enumerate(["mine", *raw]):
        (tmp_path / f"{name}.mcap").write_bytes(bytes(100))
        os.utime(tmp_path / f"{name}.mcap", (age, age))
    (tmp_path / f"{raw[0]}.labels.csv").write_text("time_s,zone")
    (tmp_path / "all.csv").write_text(f"time_s,zone,file\n1,2,{raw[1]}.mcap", encoding="utf-16")
    keep(tmp_path / f"{raw[2]}.mcap", Path("elsewhere.csv"))
    prune(tmp_path, keep_bytes=250)
    assert {path.stem for path in tmp_path.glob("*.mcap")} == {"mine", *raw[:3], *raw[5:]}


def test_what_precedes_the_damage_in_a_capture_is_judged(tmp_path):
    path = write_capture(tmp_path / "a.pcapng")
    sound = replayed(path)
    packet_with_no_such_time = struct.pack("<8I", 6, 32, 0, 2**32 - 1, 0, 0, 0, 32)
    path.write_bytes(path.read_bytes() + packet_with_no_such_time)
    result = rigside("replay", path, "--json", fails=True)
    assert "is damaged near byte" in result.stderr
    assert json.loads(result.stdout.splitlines()[0])["time_s"] == sound[0].time_s
