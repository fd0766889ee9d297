"""Turns the detector's stages into `contact` and `strike` events, for one power-on of one target."""

from collections import deque
from collections.abc import Callable
from datetime import datetime

from rigside.events import Contact, ModelCredit, Strike, ZoneJudgment
from rigside.judges.strike import detector
from rigside.judges.strike.features import Window, measure
from rigside.judges.strike.kit import Kit
from rigside.judges.strike.model import ZoneModel
from rigside.judges.strike.onset_check import is_true_event
from rigside.judges.strike.scope import Scope
from rigside.judges.strike.sensors import Sensors
from rigside.wire.target import Packet

UNSURE_BELOW = 0.6
_NO_MODEL = ModelCredit()
_NEAR_GAP_S = 0.015
_DEAF_S = 0.07  # after a gap, until the detector has enough to look back on
_HIDING_GAP_S = 0.02  # from this length, a gap now and then hides a blow


class StrikeJudge:
    def __init__(
        self,
        rig: str,
        first: Packet,
        kit: Kit,
        *,
        emit: Callable[[ZoneJudgment], None],
        time_of: Callable[[float], float],
        newest_frame: Callable[[], int] | None,
        to_utc: Callable[[float], datetime | None],
        collect: Callable[[Strike, Window, Window, ZoneModel | None], None] | None = None,
    ) -> None:
        """`time_of` takes a frame's number. Without `newest_frame`, frames arrive as they are needed."""
        self._rig, self._time_of = rig, time_of
        self._boot, sensors, rate_hz, counts_per_g = first.stream
        self._rate_hz, self.frame_bytes = float(rate_hz), 3 * sensors * first.word_bytes
        self._emit, self._to_utc, self._collect = emit, to_utc, collect
        self._newest_frame = newest_frame or self._newest_taken
        self._state, self._ring, self._trace = detector.new_detector(
            sensors, rate_hz, counts_per_g, first.word_bytes
        )
        self.sensors = Sensors(self._state, self._ring, counts_per_g)
        self._advance = detector.compiled_advance()
        self._stages = {
            detector.CONTACT: self._touch,
            detector.EARLY: self._prepare,
            detector.CLOSED: self._close,
        }
        self._origin: int | None = None
        self._next = self._gap_end = 0
        self.alert_from_s = 0.0
        """Since when no gap could have hidden a blow."""
        self._cut_short = self._vetoed = self._uncollected = False
        self._model: ZoneModel | None = None
        self._taught = False
        self.clipped: deque[bool] = deque(maxlen=20)
        """Whether each of the latest strikes was."""
        self.equip(kit)

    def equip(self, kit: Kit) -> None:
        """A strike in progress keeps the model that it began with."""
        self._next_model = (
            kit.model if kit.model and kit.model.details.sensors == self.sensors.count else None
        )
        self._checks_onsets = kit.checks_onsets
        if kit.calibration:
            self.sensors.calibrate(kit.calibration)

    def feed(self, words: bytes, first: int) -> None:
        """Take the frames from number `first` on. Any that were skipped are a gap."""
        if self._uncollected:
            self._hand_over()
        if self._origin is None:
            self._origin = self._next = first
            self.alert_from_s = self._time_of(first) + _DEAF_S
        if first != self._next:
            self._gap_end = first
            if first - self._next >= _HIDING_GAP_S * self._rate_hz:
                self.alert_from_s = self._time_of(first) + _DEAF_S
        self._next = first + len(words) // self.frame_bytes
        while stage := self._advance(self._state, self._ring, self._trace, words, first - self._origin):
            self._stages[stage]()
            # If no frames follow, this waits for the next packet, so as not to hold up the strike's sending.
            if self._uncollected and len(words) != self.frame_bytes:
                self._hand_over()

    def cut_short(self) -> None:
        """Judge the strike in progress, if there is one, on the frames that it has."""
        if self._origin is not None:
            detector.cut_short(self._state)
            self._cut_short = True
            self.feed(b"", self._next)
            self._cut_short = False

    def scope(self) -> Scope:
        """On the strike that is being collected."""
        return Scope(self._state, self._ring, self._trace)

    def _newest_taken(self) -> int:
        return int(self._state["taken"].item() - 1 + self._origin)

    def _window(self, *, even_usable: bool = False) -> Window:
        samples, present, onset = detector.cut_window(self._state, self._ring, self._trace)
        window = Window(samples, present, onset, self._rate_hz, self._ring[-1].copy())
        return self.sensors.without_failed(window, even_usable=even_usable) if self._troubled else window

    def _touch(self) -> None:
        if self._model is not self._next_model:
            self._model, self._taught = self._next_model, False
        self._troubled = self.sensors.troubled
        self._first_look = self._window()
        self._onset = self._state["onset"].item() + self._origin
        time_s = round(self._time_of(self._onset) * 1e4) / 1e4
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
        if not self._taught and self._model and self._model.details.mounts:
            self._taught = self._model.knows(self.sensors.gravity())
        self._place(self._contact, "contact", self._first_look)
        self._publish(self._contact)

    def _prepare(self) -> None:
        """Do the work while the window's tail comes in, so that the deciding packet finds it done."""
        self._troubled = self.sensors.troubled
        window, contact = self._window(), self._contact
        self._vetoed = self._checks_onsets and not is_true_event(window)
        if self._vetoed:
            return
        # A glitch within the blow, or a loose sensor's rattle, would be its peak.
        trusted = self._window(even_usable=True) if self._troubled else window
        peak_g, delta_v_m_s, reading_g = measure(trusted.samples, window.onset, window.rate_hz)
        self.clipped.append(self.sensors.is_at_rail(trusted, reading_g))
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
        # Both depend on how each sensor lies, and on all of them working.
        if self._model and self._taught and not (self._troubled or self._cut_short):
            force_n, direction_deg = self._model.strength(window)
            self._strike.force_n = force_n and float(f"{force_n:.3g}")
            self._strike.direction_deg = direction_deg and round(direction_deg, 1)
        if not (self._model and self._model.needs_whole_window):
            self._strike.probabilities = self._place(self._strike, "strike", window)

    def _close(self) -> None:
        if self._vetoed:
            return
        if self._model and self._model.needs_whole_window:
            self._strike.probabilities = self._place(self._strike, "strike", self._window())
        self._publish(self._strike)
        self._uncollected = True

    def _hand_over(self) -> None:
        self._uncollected = False
        if self._collect:
            self._collect(self._strike, self._first_look, self._window(), self._model)

    def _place(self, judgment: ZoneJudgment, stage: str, window: Window) -> list[float] | None:
        if not self._taught:
            judgment.flags.append("untaught")
        if self._model is None:
            return None
        zone, probabilities = self._model.place(stage, window)
        if zone:
            judgment.zone, judgment.zone_name = zone, self._model.details.zone_names[zone - 1]
        if zone and probabilities:
            judgment.confidence = probabilities[zone - 1]
            if judgment.confidence < UNSURE_BELOW:
                judgment.flags.append("unsure")
        return probabilities

    def _publish(self, judgment: ZoneJudgment) -> None:
        if self._cut_short:
            judgment.flags += ["gap", "cut_short"]
        elif self._gap_end > self._onset - _NEAR_GAP_S * self._rate_hz:
            judgment.flags.append("gap")
        if self._troubled:
            judgment.flags.append("sensor_fault")
        judgment.decided_s = self._time_of(self._newest_frame())
        self._emit(judgment)
