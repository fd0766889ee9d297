"""What is measured of a flight. Whatever could not be is NaN."""

import numpy as np

from rigside.judges.vault.bar import Bar
from rigside.judges.vault.flight import Flight
from rigside.judges.vault.tracks import STEP_S, is_seen
from rigside.wire.markers import Points

FEATURES = (
    *("takeoff_forward_m_s", "takeoff_left_m_s", "takeoff_up_m_s", "ankle_rise_deg"),
    *("tuck_forward_m_s", "tuck_left_m_s", "tuck_up_m_s", "tuck_knee_deg"),
    *("tuck_forward_ratio", "tuck_left_ratio", "tuck_up_ratio"),
    *("apex_forward_m_s", "apex_left_m_s", "apex_up_m_s", "apex_past_bar_ratio", "apex_over_bar_ratio"),
)
"""The paper's sixteen. Positions are from the hips at take-off, and a ratio is over the apex's position."""
MARGINS = (
    *("hips_room_m", "legs_room_m", "hips_over_bar_m", "rising_room_m", "falling_room_m"),
    *("apex_past_bar_m", "apex_over_bar_m"),
)
"""How the body passed the bar."""

Measures = dict[str, float]

SURE_M = 0.29  # 30 cm, less what noise may take off it

_LEAST_REACH_M = 0.3
_LEGS_FOLLOWED_S = 0.5
_UNKNOWN = np.full(3, np.nan)


def measure(flight: Flight, bar: Bar | None) -> Measures:
    tracks, axes, apex = flight.tracks, flight.axes, flight.apex
    at_apex, apex_m_s = (apex.position, apex.velocity) if apex else (_UNKNOWN, _UNKNOWN)
    forward_m, _, up_m = axes @ (at_apex - flight.origin) if flight.takeoff.shown_by else _UNKNOWN
    # The apex is all but straight ahead, so distances to the side are over the distance forward too.
    reach = np.maximum([forward_m, forward_m, up_m], _LEAST_REACH_M)
    at_tuck, tuck_m_s, knee_deg = _UNKNOWN, _UNKNOWN, np.nan
    if (tuck := _tuck(flight)) is not None:
        at_tuck, tuck_m_s = tracks.hips[tuck], tracks.velocity(tracks.times_s[tuck])
        knee_deg = _angle_deg(
            tracks.left_hip[tuck] - tracks.knee[tuck], tracks.ankle[tuck] - tracks.knee[tuck]
        )
    from_bar = bar.seen_from(at_apex) if bar else _UNKNOWN[:2]
    features = (
        *(*axes @ flight.launch_m_s, _ankle_rise_deg(flight)),
        *(*axes @ tuck_m_s, knee_deg, *axes @ (at_tuck - flight.origin) / reach),
        *(*axes @ apex_m_s, *from_bar / reach[1:]),
    )
    margins = (*_rooms_m(flight, bar), *from_bar) if bar else [np.nan] * len(MARGINS)
    return dict(zip(FEATURES + MARGINS, map(float, (*features, *margins)), strict=True))


def clearance_m(flight: Flight, bar: Bar) -> float:
    """Minus infinity if the hips never cross the bar's plane."""
    clearance_m = bar.clearance_m(flight.path)
    return clearance_m if flight.apex or clearance_m > -np.inf else np.nan


def elevation_deg(vector: Points) -> float:
    return 90 - _angle_deg(vector, np.array([0, 0, 1]))


def _angle_deg(one: Points, other: Points) -> float:
    return float(np.degrees(np.arctan2(np.linalg.norm(np.cross(one, other)), one @ other)))


def _ankle_rise_deg(flight: Flight) -> float:
    """To the ankle's next high point. A trailing leg's first few centimetres do not make one."""
    ankle = flight.tracks.ankle[flight.start : flight.followed]
    heights = ankle[:, 2]
    dropped = (heights < np.fmax.accumulate(heights) - 0.03) & (heights > heights[0] + 0.2)
    if not (flight.takeoff.shown_by and dropped.any()):
        return np.nan
    high = int(np.nanargmax(heights[: dropped.argmax()]))
    return elevation_deg(ankle[high] - ankle[0]) if is_seen(ankle[high - 1 : high + 2]).all() else np.nan


def _tuck(flight: Flight) -> int | None:
    """The ankle nearest to its hip in mid-climb. To the hips' midpoint, the turn would pass for a tuck."""
    first = flight.start + (flight.top - flight.start) // 5
    climb = slice(first, flight.top - (flight.top - flight.start) // 5)
    apart = np.linalg.norm(flight.tracks.ankle[climb] - flight.tracks.left_hip[climb], axis=1)
    if np.isnan(apart).sum() >= 0.3 * len(apart):
        return None
    # The middle of the trough, as noise would place its lowest point anywhere in a flat one.
    nearest = np.flatnonzero(apart < np.nanmin(apart) + 0.01)
    return first + int(nearest[len(nearest) // 2])


def _rooms_m(flight: Flight, bar: Bar) -> list[float]:
    if not flight.apex:
        # The crossing alone can still settle a clear case.
        over_m = clearance_m(flight, bar)
        return [np.nan, np.nan, over_m if over_m <= 0 or over_m >= SURE_M else np.nan, np.nan, np.nan]
    tracks, path = flight.tracks, flight.path
    steps = slice(flight.start, flight.top + round(_LEGS_FOLLOWED_S / STEP_S))
    hip, knee, ankle = tracks.hips[steps], tracks.knee[steps], tracks.ankle[steps]
    # A leg still short of the bar when the view ends may yet go over.
    view_ends = [] if flight.followed >= steps.stop else [_UNKNOWN]
    leg = (hip + knee) / 2, knee, (knee + ankle) / 2, ankle
    legs_m = np.min([bar.room_m(np.vstack([part, *view_ends])) for part in leg])
    past, over = bar.seen_from(path[is_seen(path)]).T
    above = past[over >= min(over.max(), 0)]
    over_m = max(clearance_m(flight, bar), min(over.max(), 0) - 1)
    return [bar.room_m(path), float(legs_m), over_m, -above[0], above[-1]]
