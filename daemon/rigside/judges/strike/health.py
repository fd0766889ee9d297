"""Says what state a target is in, once a second, from what its link, sensors and strikes show."""

from collections import deque
from dataclasses import replace

from rigside.judges.report import SILENT_AFTER_S, Report
from rigside.judges.strike.judge import StrikeJudge
from rigside.wire.sequence import LinkCounts, Sequencer

_REMEMBERED_S = 5
_RIVAL_PACKETS = 20
_HEAVY_LOSS = 0.25


class HealthWatch:
    """For one power-on. Each fault takes more to raise than to keep, so that the state does not flicker."""

    def __init__(self, judge: StrikeJudge, sequencer: Sequencer, counts: LinkCounts) -> None:
        self._judge, self._sequencer, self._counts = judge, sequencer, counts
        self._earlier = deque([(replace(counts), sequencer.next)], maxlen=_REMEMBERED_S)
        self._clipping = self._losing = False

    def report(self, now_s: float, heard_s: float, pace: float, mismatch: str | None) -> Report:
        """`pace` is host seconds per second of the target's clock."""
        counts, frame = self._earlier[0]
        self._earlier.append((replace(self._counts), self._sequencer.next))
        if self._sequencer.has_stalled(now_s) and now_s - self._sequencer.advanced_s > SILENT_AFTER_S:
            if now_s - heard_s > SILENT_AFTER_S:
                return Report("silent", {None: "its packets have stopped"})
            return Report("degraded", {None: "its packets arrive, but their frame counter does not advance"})
        cause = (
            self._link_fault(self._counts - counts, self._sequencer.next - frame, pace)
            or mismatch
            or self._judge.sensors.scale_fault()
            or self._range_fault()
        )
        causes: dict[int | None, str] = {None: cause} if cause else {}
        causes |= {
            sensor: f"sensor {sensor} {fault}" for sensor, fault in self._judge.sensors.faults().items()
        }
        return Report("degraded" if causes else "ok", causes)

    def _link_fault(self, recent: LinkCounts, frames: int, pace: float) -> str | None:
        if recent.rival > _RIVAL_PACKETS:
            return "two boards send this rig id and only one is judged; give each its own"
        if recent.overlapping and pace > 1.5:
            return "its counter runs slower than its frames; it must count frames, not packets"
        # Several holes, since a single outage is not a state.
        share = recent.lost_frames / max(frames, 1)
        self._losing = recent.holes >= 10 and share > _HEAVY_LOSS / (1 + self._losing)
        if self._losing:
            return "many of its frames are missing; check the network, and that its counter counts frames"
        return None

    def _range_fault(self) -> str | None:
        self._clipping = sum(self._judge.clipped) >= (1 if self._clipping else 5)
        if self._clipping and self._judge.sensors.range_g < 15:
            return f"strikes often clip at ±{self._judge.sensors.range_g:.0f} g; set the range to ±16 g"
        return None
