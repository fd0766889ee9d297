"""Events as lines on the terminal."""

from rigside import events
from rigside.events import (
    Answer,
    Bell,
    Cue,
    Drill,
    Event,
    Gait,
    Health,
    Heartbeat,
    Label,
    MarkerJudgment,
    PoseJudgment,
    Posture,
    Repetition,
    Round,
    Stride,
    Strike,
    Vault,
    ZoneJudgment,
)


def line(event: Event, as_json: bool = False) -> str:
    if as_json:
        return events.encode(event).decode()
    text = f"{event.kind:<9} {event.rig or '':<10} {_details(event)}".rstrip()
    return "".join(character if character.isprintable() else "?" for character in text)


def _details(event: Event) -> str:
    match event:
        case ZoneJudgment():
            confidence = "" if event.confidence is None else f"{event.confidence:.0%}"
            zone = f"{event.zone} {event.zone_name or '':<12} {confidence:>4}" if event.zone else "no zone"
            when = f"boot {event.boot:<5} {event.time_s:9.3f} s"
            return f"{when}  {zone}  {_strength(event):<22} {_flags(event.flags)}"
        case MarkerJudgment():
            parts = [*_measures(event), _flags(event.flags)]
            advice = event.advice[:1] if isinstance(event, Vault) else []
            return f"{event.subject or '':<10} {event.time_s:9.3f} s  " + "  ".join(
                filter(None, parts + advice)
            )
        case PoseJudgment():
            parts = [*_measures(event), _flags(event.flags)]
            return f"{f'person {event.person}':<10} {event.time_s:9.3f} s  " + "  ".join(filter(None, parts))
        case Label():
            said = {True: "made", False: "missed", None: "taken back"}[event.cleared]
            return f"{'':<10} {event.time_s:9.3f} s  {said}"
        case Bell():
            return f"round {event.round} of {event.rounds}: {event.phase}"
        case Round() | Cue() | Answer() | Drill():
            return "  ".join(filter(None, _results(event)))
        case Health():
            return f"{event.state}: {event.cause}" if event.cause else event.state
        case Heartbeat():
            rigs = ", ".join(f"{name} {state}" for name, state in event.rigs.items())
            return f"{rigs}; {event.packets} packets, {event.rejected} rejected, {event.lost} lost"
    return ""


def _flags(flags: list[str]) -> str:
    return f"[{' '.join(flags)}]" if flags else ""


def _known(form: str, value: object) -> str:
    return "" if value is None else form.format(value)


def _measures(event: MarkerJudgment | PoseJudgment) -> list[str]:
    match event:
        case Vault():
            return [
                event.observed or event.verdict or "no verdict",
                _known("take-off {:.1f} m/s", event.takeoff_speed_m_s),
                _known("at {:.0f}°", event.takeoff_angle_deg),
                _known("peak {:.2f} m", event.peak_height_m),
                _known("clearance {:+.2f} m", event.clearance_m),
            ]
        case Stride():
            return [f"{event.side:<5}", _known("{:.2f} m", event.length_m), f"in {event.duration_s:.2f} s"]
        case Gait():
            return [
                f"{event.strides} stride{'s' * (event.strides != 1)}",
                _known("of {:.2f} m", event.stride_length_m),
                f"{event.cadence_steps_min:.0f} steps/min",
                _known("{:.2f} m/s", event.speed_m_s),
                event.verdict or "",
            ]
        case Posture():
            return [event.posture, _known("{:.0%}", event.confidence), event.file or ""]
        case Repetition():
            return [
                f"{event.exercise} {event.count}",
                _known("depth {:.2f}", event.depth),
                _known("in {:.1f} s", event.tempo_s),
            ]
    return []


def _results(event: Round | Cue | Answer | Drill) -> list[str]:
    match event:
        case Round():
            return [
                f"round {event.round} of {event.rounds}: {event.duration_s:.0f} s",
                _known("{:.0f} a minute", event.rate_per_min),
                _known("fade {:.0%}", event.fade),
                _flags(event.flags),
            ]
        case Cue():
            return [name or f"zone {zone}" for zone, name in zip(event.zones, event.zone_names, strict=True)]
        case Answer():
            return [event.score, _known("in {:.3f} s", event.reaction_s)]
    return [
        _known("{:.0%} right", event.accuracy),
        _known("median reaction {:.3f} s", event.median_reaction_s),
        _flags(event.flags),
    ]


def _strength(event: ZoneJudgment) -> str:
    if not isinstance(event, Strike):
        return ""
    at_least = ">=" if "clipped" in event.flags else ""
    peak, change = f"{at_least}{event.peak_g:.1f}", f"{at_least}{event.delta_v_m_s:.2f}"
    force = "" if event.force_n is None else f" {f'{at_least}{event.force_n:.0f}':>6} N"
    direction = "" if event.direction_deg is None else f" {event.direction_deg:+4.0f}°"
    return f"{peak:>6} g {change:>7} m/s{force}{direction}"
