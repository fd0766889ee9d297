"""The paper's filter and state machine as an ezmsg graph, one frame a message. Prints µs of CPU a frame."""

import time
from collections import deque

import ezmsg.core as ez
import numpy as np

from rigside_sim.target.firmware import Target

FRAMES, WARM_UP = 20_000, 1000
GAUSSIAN = np.array([1, 4, 6, 4, 1]) / 16
STABLE, STRIKE, RECOVERY = range(3)


class Source(ez.Unit):
    OUTPUT = ez.OutputStream(np.ndarray)

    @ez.publisher(OUTPUT)
    async def frames(self):
        stretches = Target(60).frames()
        for frame in np.concatenate([next(stretches) for _ in range(FRAMES // 400 + 1)]) / 1333:
            yield self.OUTPUT, frame


class Filter(ez.Unit):
    INPUT, OUTPUT = ez.InputStream(np.ndarray), ez.OutputStream(np.ndarray)

    async def initialize(self):
        self.recent, self.before, self.up = deque(maxlen=5), 0, None

    @ez.subscriber(INPUT)
    @ez.publisher(OUTPUT)
    async def smooth(self, frame):
        if self.up is None:
            self.up = frame / np.linalg.norm(frame, axis=1, keepdims=True)
            self.recent.extend([frame] * 4)
        self.recent.append(frame)
        smooth = np.tensordot(GAUSSIAN, self.recent, 1)
        step, self.before = smooth - self.before, smooth
        level = step - (step * self.up).sum(axis=1, keepdims=True) * self.up
        yield self.OUTPUT, np.linalg.norm(level, axis=1)


class Machine(ez.Unit):
    INPUT = ez.InputStream(np.ndarray)

    async def initialize(self):
        self.states, self.before, self.count = np.zeros(9, int), np.zeros(9), 0

    @ez.subscriber(INPUT)
    async def step(self, lengths):
        moves = np.choose(self.states, [lengths > 0.1, lengths < self.before, lengths < 0.03])
        self.states, self.before = (self.states + moves) % 3, lengths
        self.count += 1
        if self.count == WARM_UP:
            self.started_s = time.process_time()
        if self.count == FRAMES:
            print((time.process_time() - self.started_s) / (FRAMES - WARM_UP) * 1e6, flush=True)
            raise ez.NormalTermination


if __name__ == "__main__":
    source, smoothing, machine = Source(), Filter(), Machine()
    connections = (source.OUTPUT, smoothing.INPUT), (smoothing.OUTPUT, machine.INPUT)
    ez.run(
        SOURCE=source, FILTER=smoothing, MACHINE=machine, connections=connections, force_single_process=True
    )
