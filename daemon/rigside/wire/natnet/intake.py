"""All that one NatNet server sends, as frames of named markers."""

from collections.abc import Callable
from math import dist, inf

from rigside.addresses import NatNetServer
from rigside.errors import BadPacket
from rigside.wire.markers import MarkerFrame, Points
from rigside.wire.natnet import messages
from rigside.wire.natnet.frames import MODELS_CHANGED, Frame
from rigside.wire.natnet.naming import Naming
from rigside.wire.natnet.session import SILENCE_S, Session
from rigside.wire.rows import Tally

LATE_S = 0.5
"""A frame that is further behind than this is on another clock."""
_MOVED_M = 0.05
_LONGEST_WAIT_S, _MOST_WAITING = 0.5, 2000
_SWITCHED_OFF_AFTER_S = 2.0
_LATEST_TIME_S = 1e11

Deliver = Callable[[MarkerFrame, int, float], None]
"""Takes the frame, its number and the time of its arrival."""


class NatNetIntake:
    def __init__(self, server: NatNetServer, deliver: Deliver) -> None:
        self.session, self.tally, self.frame = Session(server), Tally(), Frame()
        self.rejected: tuple[float, str] | None = None
        """When something last was, and why."""
        self._deliver = deliver
        self._naming: Naming | None = None
        self._waiting: list[tuple[float, bytes, int]] = []
        self._has_labelled = False
        self._unlabelled_motion_since_s = inf
        self._stamp: tuple[int, float] | None = None
        """The latest frame's number and time."""
        self._has_no_clock, self._coarse_offset_s = False, inf
        self._unseen: dict[str, Points] = {}

    def receive(self, now_s: float, data: bytes) -> None:
        self.tally.messages += 1
        try:
            kind, end = messages.envelope(data)
            if kind == messages.FRAME:
                self._receive_frame(now_s, data, end)
            else:
                self._receive_other(now_s, kind, data[:end])
        except BadPacket as reason:
            self.tally.rejected[str(reason)] += 1
            self.rejected = now_s, str(reason)

    def tick(self, now_s: float) -> None:
        if self._waiting and now_s - self._waiting[0][0] > _LONGEST_WAIT_S:
            self.finish()

    def finish(self) -> None:
        """Wait no longer for definitions."""
        waiting, self._waiting = self._waiting, []
        for arrival_s, data, end in waiting:
            self.frame.read(data, end)
            self._pass_on(self._current_naming(), arrival_s)

    def moving_unseen(self) -> set[str]:
        """The sets that have moved since this was last asked, with no marker measured then or now."""
        earlier = self._unseen
        self._unseen = self._naming.unseen(self.frame) if self._naming and self._has_labelled else {}
        return {name for name, at in self._unseen.items() if dist(at, earlier.get(name, at)) > _MOVED_M}

    def _receive_other(self, now_s: float, kind: int, data: bytes) -> None:
        session = self.session
        info, definitions = session.info, session.definitions
        session.hear(now_s, kind, data)
        if session.info and session.info != info:
            self.frame.layout = session.info.version
        if session.definitions != definitions:
            self._naming = None
        if kind == messages.DEFINITIONS:
            self.finish()

    def _receive_frame(self, now_s: float, data: bytes, end: int) -> None:
        frame, session, earlier = self.frame, self.session, self._naming
        frame.read(data, end)
        if not abs(frame.time_s) < _LATEST_TIME_S:
            raise BadPacket("NatNet frame with no usable time")
        naming = self._current_naming()
        # Old names must not be put to changed sets, so such frames wait briefly for new definitions.
        is_doubtful = (
            frame.flags & MODELS_CHANGED
            or (now_s - session.frame_s > SILENCE_S and now_s - session.defined_s > SILENCE_S)
            or (self._stamp and not -LATE_S <= frame.time_s - self._stamp[1] <= SILENCE_S)
            or (not naming.is_complete and earlier and earlier.shape != naming.shape)
        )
        session.frame_s = now_s
        if self._stamp and frame.number != self._stamp[0]:
            self._has_no_clock = frame.time_s == self._stamp[1]
        self._stamp = frame.number, frame.time_s
        if is_doubtful:
            session.doubt()
        elif not self._waiting:
            self._pass_on(naming, now_s)
            return
        self._waiting.append((now_s, data, end))
        if len(self._waiting) >= _MOST_WAITING:
            self.finish()

    def _current_naming(self) -> Naming:
        if not self._naming or self._naming.shape != self.frame.shape:
            self._naming = Naming(self.frame, self.session.definitions)
            self.session.is_undefined = not self._naming.is_complete
        return self._naming

    def _pass_on(self, naming: Naming, arrival_s: float) -> None:
        frame = self.frame
        positions, any_labelled = naming.verified(frame)
        if any_labelled:
            self._has_labelled, self._unlabelled_motion_since_s = True, inf
        else:
            # Either every marker is hidden, or the list is switched off. Only then do the sets move on.
            trusted, has_moved = naming.unverified(frame)
            since_s = self._unlabelled_motion_since_s
            self._unlabelled_motion_since_s = min(since_s, frame.time_s) if has_moved else inf
            self._has_labelled &= frame.time_s - since_s < _SWITCHED_OFF_AFTER_S
            positions = positions if self._has_labelled else trusted
        named = MarkerFrame(self._time_s(frame), naming.names, positions, not self._has_labelled)
        self._deliver(named, frame.number, arrival_s)

    def _time_s(self, frame: Frame) -> float:
        """Before 2.7 a time has 32 bits, which after some hours cannot tell one frame from the next."""
        if not (self._has_no_clock or frame.layout < 207) or not self.session.rate_hz:
            return frame.time_s
        counted_s = frame.number / self.session.rate_hz
        if frame.layout >= 207:
            return counted_s
        if abs(counted_s + self._coarse_offset_s - frame.time_s) > SILENCE_S:
            self._coarse_offset_s = frame.time_s - counted_s
        return counted_s + self._coarse_offset_s
