"""Turns the detector's stages into `contact` and `strike` events, for one power-on of one target."""

from collections import deque
from collections.abc import Callable
from datetime import datetime

from rigside.events import Contact, Event, ModelCredit, Strike, ZoneJudgment
from rigside.judges.strike import detector
from rigside.judges.strike.features import Window, measure
from rigside.judges.strike.model import ZoneModel

UNSURE_BELOW = 0.6
_NO_MODEL = ModelCredit()
_NEAR_GAP_S = 0.015
_WORD = 32768


class StrikeJudge:
    def __init__(
        self,
        rig: str,
        stream: tuple[int, int, int, int],
        model: ZoneModel | None,
        *,
        emit: Callable[[Event], None],
        newest_frame: Callable[[], int],
        to_utc: Callable[[float], datetime],
        collect: Callable[[Strike, Window, Window], None] | None = None,
    ) -> None:
        self._rig = rig
        self._boot, sensors, rate_hz, self._counts_per_g = stream
        self._rate_hz, self._frame_bytes = float(rate_hz), 6 * sensors
        self._model = model if model and model.details.sensors == sensors else None
        self._emit, self._newest_frame, self._to_utc, self._collect = emit, newest_frame, to_utc, collect
        self._state, self._ring, self._trace = detector.new_detector(sensors, rate_hz, self._counts_per_g)
        self._advance = detector.compiled_advance()
        self._stages = {
            detector.CONTACT: self._touch,
            detector.EARLY: self._prepare,
            detector.CLOSED: self._close,
        }
        self._origin: int | None = None
        self._next = self._gap_end = 0
        self._cut_short = False
        self._rails = _rails(self._counts_per_g)
        self._taught = False
        self.clipped: deque[bool] = deque(maxlen=20)
        """Whether each of the latest strikes was."""

    @property
    def range_g(self) -> float:
        """Where the readings end, as far as they have shown it."""
        return self._rails[0] / self._counts_per_g

    def feed(self, words: bytes, first: int) -> None:
        """Take the frames from number `first` on. Any that were skipped are a gap."""
        if self._origin is None:
            self._origin = self._next = first
        if first != self._next:
            self._gap_end = first
        self._next = first + len(words) // self._frame_bytes
        while stage := self._advance(self._state, self._ring, self._trace, words, first - self._origin):
            self._stages[stage]()

    def cut_short(self) -> None:
        """Judge the strike in progress, if there is one, on the frames that it has."""
        if self._origin is not None:
            detector.cut_short(self._state)
            self._cut_short = True
            self.feed(b"", self._next)
            self._cut_short = False

    def _window(self) -> Window:
        samples, present, onset = detector.cut_window(self._state, self._ring, self._trace)
        return Window(samples, present, onset, self._rate_hz, self._ring[-1].copy())

    def _touch(self) -> None:
        self._first_look = self._window()
        self._onset = self._state["onset"].item() + self._origin
        time_s = round(self._onset / self._rate_hz * 1e4) / 1e4
        self._contact = Contact(
            rig=self._rig,
            boot=self._boot,
            time_s=time_s,
            decided_s=time_s,
            occurred_at=self._to_utc(time_s),
            flags=[],
            model=self._model.credit if self._model else _NO_MODEL,
            zone=None,
            zone_name=None,
            confidence=None,
        )
        # Sway can blur gravity for a while, so one match settles it.
        self._taught = self._taught or bool(self._model and self._model.knows(self._first_look.gravity))
        self._place(self._contact, "contact", self._first_look)
        self._publish(self._contact)

    def _prepare(self) -> None:
        """Do the work while the window's tail comes in, so that the deciding packet finds it done."""
        window, contact = self._window(), self._contact
        peak_g, delta_v_m_s, reading_g = measure(window.samples, window.onset, window.rate_hz)
        self.clipped.append(self._is_at_rail(reading_g * self._counts_per_g))
        self._strike = Strike(
            rig=self._rig,
            boot=self._boot,
            time_s=contact.time_s,
            decided_s=contact.decided_s,
            occurred_at=contact.occurred_at,
            flags=["clipped"] if self.clipped[-1] else [],
            model=contact.model,
            zone=None,
            zone_name=None,
            confidence=None,
            probabilities=None,
            peak_g=round(peak_g, 2),
            delta_v_m_s=round(delta_v_m_s, 3),
        )
        if not (self._model and self._model.needs_whole_window):
            self._strike.probabilities = self._place(self._strike, "strike", window)

    def _close(self) -> None:
        if self._model and self._model.needs_whole_window:
            self._strike.probabilities = self._place(self._strike, "strike", self._window())
        self._publish(self._strike)
        if self._collect:
            self._collect(self._strike, self._first_look, self._window())

    def _place(self, judgment: ZoneJudgment, stage: str, window: Window) -> list[float] | None:
        if not self._taught:
            judgment.flags.append("untaught")
        if self._model is None:
            return None
        probabilities = self._model.probabilities(stage, window)
        judgment.confidence = max(probabilities)
        index = probabilities.index(judgment.confidence)
        judgment.zone, judgment.zone_name = index + 1, self._model.details.zone_names[index]
        if judgment.confidence < UNSURE_BELOW:
            judgment.flags.append("unsure")
        return probabilities

    def _publish(self, judgment: ZoneJudgment) -> None:
        if self._cut_short:
            judgment.flags += ["gap", "cut_short"]
        elif self._gap_end > self._onset - _NEAR_GAP_S * self._rate_hz:
            judgment.flags.append("gap")
        judgment.decided_s = self._newest_frame() / self._rate_hz
        self._emit(judgment)

    def _is_at_rail(self, reading: float) -> bool:
        while len(self._rails) > 1 and reading > 1.005 * self._rails[0]:
            del self._rails[0]
        return reading >= 0.975 * self._rails[0]


def _rails(counts_per_g: int) -> list[float]:
    """Where the readings may end, lowest first. A reading beyond one rules it out."""
    if counts_per_g > 1100:
        # Whole 16-bit words. At ±16 g a word holds 24.6 g, but the chip promises nothing past 16.
        return sorted({min(16 * counts_per_g, _WORD), _WORD})
    return [2**bits for bits in range(7, 16) if 2**bits >= 1.9 * counts_per_g]
