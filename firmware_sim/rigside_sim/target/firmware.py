"""The board: it counts frames, packs or prints them, and may lose power."""

import struct
import zlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, takewhile

import numpy as np
from numpy.typing import NDArray

from rigside_sim.link import Datagram, Link
from rigside_sim.target.blows import LAYOUT, Blow, Workout, check_sensors
from rigside_sim.target.chips import COUNTS_PER_G, MODES, Chips, ChipSettings
from rigside_sim.target.dialects import BANNER, DIALECTS
from rigside_sim.target.dummy import STEPS_PER_S, Dummy, ends_s
from rigside_sim.target.faults import Fault, FaultyChip, LooseMount

REBOOT_S = 0.5
_TAIL_S = 0.5
_BLOWS, _NOISE, _LINK, _BOOT, _FAULTS = range(2, 7)  # the dummy and the chips draw from streams 0 and 1


def encode_packet(
    frames: NDArray[np.int16], *, rig: int, boot: int, counter: int, rate_hz: int, counts_per_g: int
) -> bytes:
    header = struct.pack(
        "<2sBBHHIHH", b"RS", 1, frames.shape[1], rig, boot, counter % 2**32, rate_hz, counts_per_g
    )
    body = header + frames.tobytes()
    return body + struct.pack("<I", zlib.crc32(body))


@dataclass(frozen=True)
class Truth:
    """A strike as its label has it."""

    time_s: float
    zone: int
    force_n: float
    direction_deg: float
    rig: int
    boot: int


@dataclass(frozen=True)
class _PowerOn:
    boot: int
    frames: range
    first_counter: int


@dataclass(frozen=True)
class Target:
    """One session on one dummy. The same fields always give the same packets."""

    seconds: float
    seed: int = 0
    """Chooses the dummy."""
    session: int = 0
    """Chooses the blows, the noise and the link's luck."""
    rig: int = 1
    chips: ChipSettings = field(default_factory=ChipSettings)
    workout: Workout = field(default_factory=Workout)
    link: Link = field(default_factory=Link)
    frames_per_packet: int = 1
    first_counter: int = 0
    reboots_s: tuple[float, ...] = ()
    faults: tuple[Fault, ...] = ()
    wiring: tuple[int, ...] = ()
    """The sensors that the board sends, from 1, in its order. Empty means all. Zones keep their numbers."""
    dialect: str | None = None
    """One of `DIALECTS`, for a board that sends that in place of packets."""

    def __post_init__(self) -> None:
        check_sensors(self.wiring)

    def blows(self) -> Iterator[Blow]:
        endless = self.workout.blows(Dummy(self.seed).sensors, self._rng(_BLOWS))
        return takewhile(lambda blow: blow.time_s + _TAIL_S <= self.seconds, endless)

    def truth(self) -> Iterator[Truth]:
        """The strikes that land while the board is on, timed by its counter."""
        rate, power_ons = self.chips.rate_hz, self._power_ons()
        for blow in self.blows():
            for on in power_ons:
                if blow.zone and int(blow.time_s * rate) in on.frames:
                    time_s = blow.time_s + (on.first_counter - on.frames.start) / rate
                    yield Truth(time_s, blow.zone, blow.force_n, blow.direction_deg, self.rig, on.boot)

    def frames(self) -> Iterator[NDArray[np.int16]]:
        """The chips' readings without end, about a second at a time."""
        dummy, chips, noise = Dummy(self.seed), Chips(self.seed, len(LAYOUT), self.chips), self._rng(_NOISE)
        mounts = [LooseMount(fault, self.seed) for fault in self.faults if fault.kind == "loose"]
        faulty_chips = [
            FaultyChip(fault, self.seed, self.chips.rate_hz, MODES[self.chips.mode][0])
            for fault in self.faults
            if fault.kind != "loose"
        ]
        blows, luck = self.blows(), self._rng(_FAULTS)
        upcoming, acting = next(blows, None), deque[Blow]()
        # Unequal stretches keep many rigs in one process from all computing at the same moment.
        steps = STEPS_PER_S + self.seed * 397 % 1000
        for first in count(0, steps):
            while upcoming and upcoming.time_s < (first + steps) / STEPS_PER_S:
                acting.append(upcoming)
                upcoming = next(blows, None)
            while acting and ends_s(acting[0]) < first / STEPS_PER_S:
                acting.popleft()
            felt = dummy.advance(acting, steps)
            for mount in mounts:
                mount.spoil(felt, luck)
            frames = chips.read(felt, noise)
            for chip in faulty_chips:
                chip.spoil(frames, luck)
            yield frames[:, np.subtract(self.wiring, 1)] if self.wiring else frames

    def datagrams(self) -> Iterator[Datagram]:
        """The packets as they come out of the link."""
        return self.link.carry(self._packets(), self._rng(_LINK))

    def _packets(self) -> Iterator[Datagram]:
        rate = self.chips.rate_hz
        stretches = self.frames()
        ready, first_ready = next(stretches), 0
        for on in self._power_ons():
            if self.dialect:
                yield on.frames.start / rate, BANNER
            for start in on.frames[:: self.frames_per_packet]:
                stop = min(start + self.frames_per_packet, on.frames.stop)
                while first_ready + len(ready) < stop:
                    spent = min(start - first_ready, len(ready))
                    ready, first_ready = np.concatenate([ready[spent:], next(stretches)]), first_ready + spent
                frames = ready[start - first_ready : stop - first_ready]
                yield (
                    (stop - 1) / rate,
                    self._encode(frames, on.boot, on.first_counter + start - on.frames.start),
                )

    def _encode(self, frames: NDArray[np.int16], boot: int, counter: int) -> bytes:
        rate, counts_per_g = self.chips.rate_hz, round(COUNTS_PER_G[self.chips.range_g])
        if self.dialect:
            encode = DIALECTS[self.dialect]
            return b"".join(
                encode(number / rate, words, counts_per_g) for number, words in enumerate(frames, counter)
            )
        return encode_packet(
            frames, rig=self.rig, boot=boot, counter=counter, rate_hz=rate, counts_per_g=counts_per_g
        )

    def _power_ons(self) -> list[_PowerOn]:
        rate, cuts = self.chips.rate_hz, sorted(cut for cut in self.reboots_s if cut < self.seconds)
        spans = zip([0, *(cut + REBOOT_S for cut in cuts)], [*cuts, self.seconds], strict=True)
        # Text and structs carry no boot id, so their reader counts power-ons from 1.
        boot = 1 if self.dialect else int(self._rng(_BOOT).integers(2**16))
        return [
            _PowerOn(
                (boot + n) % 2**16, range(round(on * rate), round(off * rate)), 0 if n else self.first_counter
            )
            for n, (on, off) in enumerate(spans)
        ]

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, purpose, self.session])
