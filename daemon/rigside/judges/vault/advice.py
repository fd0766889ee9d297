"""Says in plain words how an attempt differed from the athlete's cleared ones."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rigside.judges.vault.features import Measures

MOST_REMEMBERED = 50

_MOST_REMARKS, _NOTABLE = 3, 1.5
_MEDIAN_TO_DEVIATION = 1.48
_TIGHT_M, _OFF_THE_BAR_M = 0.1, 0.15


class _Wording(NamedTuple):
    sentence: str
    less: str
    more: str
    unit: str
    least_spread: float
    """A few like attempts do not make a smaller difference worth a remark."""


_SLOWER, _LOWER, _RIGHT = ("slower", "faster"), ("lower", "higher"), ("right", "left")
_WORDINGS = {
    "takeoff_forward_m_s": _Wording("The take-off was {}", *_SLOWER, "m/s", 0.12),
    "takeoff_up_m_s": _Wording("The jump at take-off was {}", "weaker", "stronger", "m/s", 0.15),
    "ankle_rise_deg": _Wording("The foot swung up {}", "flatter", "steeper", "degrees", 4),
    "tuck_forward_m_s": _Wording("The hips moved forward {} in the tuck", *_SLOWER, "m/s", 0.25),
    "tuck_up_m_s": _Wording("The hips rose {} in the tuck", *_SLOWER, "m/s", 0.25),
    "tuck_knee_deg": _Wording("The knee was {} in the tuck", "more bent", "straighter", "degrees", 8),
    "tuck_up_ratio": _Wording("The tuck came {}", *_LOWER, "% of the climb", 3),
    "apex_forward_m_s": _Wording("The hips moved forward {} at the top", *_SLOWER, "m/s", 0.15),
    "apex_left_m_s": _Wording("The hips drifted more to the {}", *_RIGHT, "m/s to the left", 0.2),
    "apex_past_bar_m": _Wording("The top of the flight came {}", "earlier", "later", "m past the bar", 0.06),
    "apex_over_bar_m": _Wording("The hips peaked {}", *_LOWER, "m over the bar", 0.05),
    "legs_room_m": _Wording("The leg had {} room at the bar", "less", "more", "m", 0.06),
}
ADVISED = tuple(_WORDINGS)


def advise(measures: Measures, cleared: Sequence[Measures], has_failed: bool) -> list[str]:
    remarks = sorted(filter(None, (_remark(name, measures[name], cleared) for name in ADVISED)), reverse=True)
    if not remarks:
        return [
            f"{each} (judged by the bar alone: no cleared attempt is known yet)."
            for each in _by_bar(measures)
        ]
    notable = [words for distance, words in remarks[:_MOST_REMARKS] if distance > _NOTABLE]
    return notable or ([remarks[0][1]] if has_failed else [])


def _remark(name: str, value: float, cleared: Sequence[Measures]) -> tuple[float, str] | None:
    """How many spreads the value lies from the usual one, and the words for that."""
    wording, scale = _WORDINGS[name], 100 if name.endswith("_ratio") else 1
    known = scale * np.array([each[name] for each in cleared if math.isfinite(each.get(name, math.nan))])
    if math.isnan(value) or not len(known):
        return None
    value, usual = scale * value, float(np.median(known))
    spread = max(_MEDIAN_TO_DEVIATION * float(np.median(np.abs(known - usual))), wording.least_spread)
    sentence = wording.sentence.format(wording.more if value > usual else wording.less)
    form = "z.0f" if wording.least_spread > 1 else "z.2f"
    words = f"{sentence} than in cleared attempts: {value:{form}} against {usual:{form}} {wording.unit}."
    return abs(value - usual) / spread, words


def _by_bar(measures: Measures) -> list[str]:
    over_m, past_m, remarks = measures["apex_over_bar_m"], measures["apex_past_bar_m"], []
    if over_m < 2 * _TIGHT_M:
        remarks.append(f"The hips peaked {abs(over_m):.2f} m {'under' if over_m < 0 else 'over'} the bar")
    if abs(past_m) > _OFF_THE_BAR_M:
        where = "short of" if past_m < 0 else "past"
        remarks.append(f"The top of the flight came {abs(past_m):.2f} m {where} the bar")
    if measures["legs_room_m"] < _TIGHT_M:
        remarks.append(f"The leg had less than {_TIGHT_M:.2f} m of room over the bar")
    return remarks
