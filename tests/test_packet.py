import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from rigside.errors import BadPacket
from rigside.wire.target import decode
from rigside_sim.target.firmware import encode_packet

FRAMES = arrays("<i2", st.tuples(st.integers(1, 5), st.integers(1, 32), st.just(3)))
U16 = st.integers(0, 65535)


def sealed(body):
    return body + struct.pack("<I", zlib.crc32(body))


def packet(version=1, sensors=1, rate_hz=400, counts_per_g=1333, samples=bytes(6)):
    return sealed(b"RS" + struct.pack("<BBHHIHH", version, sensors, 1, 1, 0, rate_hz, counts_per_g) + samples)


def test_fields_lie_where_the_format_says():
    decoded = decode(sealed(bytes.fromhex("5253 01 01 0201 0403 08070605 9001 3505 0100 feff 0080")))
    assert (decoded.rig, decoded.stream, decoded.counter) == (0x102, (0x304, 1, 400, 1333), 0x05060708)
    assert struct.unpack("<3h", decoded.words) == (1, -2, -32768)


@given(FRAMES, U16, U16, st.integers(0, 2**32 - 1))
def test_what_the_simulator_encodes_is_decoded(frames, rig, boot, counter):
    decoded = decode(
        encode_packet(frames, rig=rig, boot=boot, counter=counter, rate_hz=200, counts_per_g=512)
    )
    assert (decoded.rig, decoded.counter, decoded.frames) == (rig, counter, len(frames))
    assert decoded.stream == (boot, frames.shape[1], 200, 512)
    assert np.array_equal(np.frombuffer(decoded.words, "<i2"), frames.ravel())


@given(FRAMES, st.data())
def test_any_flipped_bit_or_cut_is_refused(frames, data):
    whole = encode_packet(frames, rig=1, boot=1, counter=0, rate_hz=400, counts_per_g=1333)
    at, bit = data.draw(st.integers(0, len(whole) - 1)), data.draw(st.integers(0, 7))
    for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 1 << bit]) + whole[at + 1 :]:
        with pytest.raises(BadPacket):
            decode(damaged)


@given(st.binary(max_size=80))
def test_junk_with_a_good_crc_is_refused_or_whole(junk):
    with suppress(BadPacket):
        decoded = decode(sealed(b"RS\x01" + junk))
        assert len(decoded.words) == decoded.frames * decoded.stream[1] * 6 > 0


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "too short"),
        (b"Accelerometer found, starting", "not a target packet"),
        (packet(version=2), "unknown version"),
        (packet(sensors=0), "sensors"),
        (packet(sensors=33, samples=bytes(198)), "sensors"),
        (packet(samples=b""), "not whole frames"),
        (packet(samples=bytes(8)), "not whole frames"),
        (packet(rate_hz=0), "rate"),
        (packet(rate_hz=65535), "rate"),
        (packet(counts_per_g=0), "counts per g"),
    ],
)
def test_a_refusal_names_its_reason(data, reason):
    with pytest.raises(BadPacket, match=reason):
        decode(data)
