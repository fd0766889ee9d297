import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigside.wire.clock import SourceClock
from rigside.wire.sequence import LinkCounts, Sequencer
from rigside.wire.target import Packet


def packet(number, frames=1):
    """Each frame holds its own number."""
    words = b"".join((each % 2**32).to_bytes(6) for each in range(number, number + frames))
    return Packet(1, (1, 1, 400, 1333), number % 2**32, frames, words)


class Stream:
    def __init__(self, *packets):
        self.frames, self.counts = [], LinkCounts()
        self.sequencer = Sequencer(packets[0], self.counts, self.take)
        self.offer(*packets)

    def take(self, words, first):
        assert int.from_bytes(words[:6]) == first % 2**32
        self.frames += range(first, first + len(words) // 6)

    def offer(self, *packets, at_s=0.0):
        return [self.sequencer.offer(each, at_s) for each in packets]


def running():
    return Stream(*map(packet, range(100)))


@given(
    st.sampled_from([0, 2**32 - 1, 2**32 - 30]),
    st.integers(1, 9),
    st.lists(st.booleans(), min_size=20, max_size=20),
)
def test_swaps_copies_and_a_wrap_lose_nothing(first, frames, swapped):
    order = [2 * pair + (half ^ swap) for pair, swap in enumerate(swapped) for half in (0, 1, 1)]
    stream = Stream(*(packet(first + number * frames, frames) for number in order))
    assert stream.frames == list(range(first, first + 40 * frames))
    assert stream.counts == LinkCounts(lost=0, late=20)


@given(st.lists(st.tuples(st.integers(0, 300), st.integers(1, 8)), min_size=1))
def test_in_any_order_frames_only_go_forward(arrivals):
    stream = Stream(*(packet(*each) for each in arrivals))
    stream.sequencer.flush()
    assert stream.frames == sorted(set(stream.frames))
    assert stream.frames[-1] == max(first + frames - 1 for first, frames in arrivals)


def test_a_packet_in_order_never_waits():
    stream = running()
    stream.offer(packet(100))
    assert stream.frames[-1] == 100


def test_a_hole_is_given_up_after_25_ms_and_counted():
    stream = running()
    stream.offer(*map(packet, range(103, 112)))
    assert stream.frames[-1] == 99
    stream.offer(packet(112))
    assert (stream.frames[-1], stream.counts.lost) == (112, 3)


def test_frames_sent_again_in_the_next_packet_fill_a_loss():
    stream = running()
    stream.offer(packet(98, 4), packet(102, 4), packet(104, 4))
    assert stream.frames == list(range(108))


def test_one_packet_from_far_ahead_does_not_derail_the_stream():
    stream = running()
    stream.offer(packet(1500), *map(packet, range(100, 200)))
    stream.sequencer.flush()
    assert (stream.frames, stream.sequencer.newest) == (list(range(200)), 199)


@pytest.mark.parametrize("frames", [1, 4], ids=["end to end", "overlapping"])
def test_a_counter_that_starts_again_is_a_new_stream_but_a_resend_is_not(frames):
    again = packet(0, frames), packet(1, frames)
    assert running().offer(*again, at_s=1.0) == [True, True]
    assert running().offer(*again, at_s=6.0) == [True, False]
    assert Stream(*map(packet, range(3000))).offer(*again, at_s=1.0) == [True, False]


def test_the_clock_recovers_when_the_source_stood_still():
    clock = SourceClock()
    for tick in range(400):
        clock.observe(tick / 20, tick / 20 + (10 if tick > 390 else 0))
    assert clock.host_s(19.9) == pytest.approx(29.9)


@pytest.mark.parametrize("pace", [1.0, 1.0001, 0.95, 0.1])
def test_the_clock_follows_drift_through_200_ms_batches(pace):
    clock, delays = SourceClock(), np.random.default_rng(0).uniform(0, 0.005, 10**4)
    for tick, delay_s in enumerate(delays):
        arrival_s = 500 + tick * 0.2
        clock.observe((arrival_s - 500 - delay_s) / pace, arrival_s + (0.15 if tick % 7 == 0 else 0))
    source_s = (arrival_s - 500) / pace
    assert clock.host_s(source_s) == pytest.approx(arrival_s, abs=0.005)
