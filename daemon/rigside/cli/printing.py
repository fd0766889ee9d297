"""Events as lines on the terminal."""

from rigside import events
from rigside.events import Event, Health, Heartbeat, Strike, ZoneJudgment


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
            flags = f"[{' '.join(event.flags)}]" if event.flags else ""
            return f"boot {event.boot:<5} {event.time_s:9.3f} s  {zone}  {_strength(event):<22} {flags}"
        case Health():
            return f"{event.state}: {event.cause}" if event.cause else event.state
        case Heartbeat():
            rigs = ", ".join(f"{name} {state}" for name, state in event.rigs.items())
            return f"{rigs}; {event.packets} packets, {event.rejected} rejected, {event.lost} lost"
    return ""


def _strength(event: ZoneJudgment) -> str:
    if not isinstance(event, Strike):
        return ""
    at_least = ">=" if "clipped" in event.flags else ""
    peak, change = f"{at_least}{event.peak_g:.1f}", f"{at_least}{event.delta_v_m_s:.2f}"
    force = "" if event.force_n is None else f" {f'{at_least}{event.force_n:.0f}':>6} N"
    direction = "" if event.direction_deg is None else f" {event.direction_deg:+4.0f}°"
    return f"{peak:>6} g {change:>7} m/s{force}{direction}"
