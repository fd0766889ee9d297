"""What a network does to datagrams."""

import math
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

Datagram = tuple[float, bytes]
"""Seconds from the start, and the payload."""


@dataclass(frozen=True)
class Link:
    """Loss, duplicates, swaps and corruption are each a chance per datagram."""

    loss: float = 0.0
    duplicates: float = 0.0
    swaps: float = 0.0
    corruption: float = 0.0
    """A damaged copy comes before the datagram. With `loss` it stands for damage in place."""
    bursts_per_min: float = 0.0
    """Outages of 50 to 400 ms."""
    clump_ms: float = 0.0
    """Datagrams are held and delivered together, as by power-saving Wi-Fi."""
    drift_ppm: float = 0.0
    """How much slower than true time the sender's clock runs."""

    def carry(self, datagrams: Iterable[Datagram], rng: np.random.Generator) -> Iterator[Datagram]:
        luck = random.Random(int(rng.integers(2**63)))
        overtaken: bytes | None = None
        time_s = 0.0
        for sent_s, payload in self._survivors(datagrams, luck):
            time_s = sent_s * (1 + self.drift_ppm / 1e6)
            if self.clump_ms:
                time_s = math.ceil(time_s * 1000 / self.clump_ms) * self.clump_ms / 1000
            if overtaken is None and luck.random() < self.swaps:
                overtaken = payload
                continue
            if luck.random() < self.corruption:
                yield time_s, _damaged(payload, luck)
            yield time_s, payload
            if overtaken is not None:
                yield time_s, overtaken
                overtaken = None
            if luck.random() < self.duplicates:
                yield time_s, payload
        if overtaken is not None:
            yield time_s, overtaken

    def _survivors(self, datagrams: Iterable[Datagram], luck: random.Random) -> Iterator[Datagram]:
        down_s = up_s = 0.0 if self.bursts_per_min else math.inf
        for time_s, payload in datagrams:
            while time_s >= up_s:
                down_s = up_s + luck.expovariate(self.bursts_per_min / 60)
                up_s = down_s + luck.uniform(0.05, 0.4)
            if time_s < down_s and luck.random() >= self.loss:
                yield time_s, payload


def _damaged(payload: bytes, luck: random.Random) -> bytes:
    at = luck.randrange(len(payload))
    if luck.random() < 0.25:
        return payload[:at]
    return payload[:at] + bytes([payload[at] ^ 1 << luck.randrange(8)]) + payload[at + 1 :]
