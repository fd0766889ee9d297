"""The likely cause when a server sends no frames, or frames with no names."""

from rigside.wire.natnet.frames import Frame
from rigside.wire.natnet.session import Session

_ANSWERS_WITHIN_S = 3.0


def why_no_frames(session: Session, now_s: float, rejected_for: str | None) -> str:
    server, info = session.server, session.info
    if rejected_for:
        return f"what {server.host} sends is rejected: {rejected_for}"
    if not info or now_s - session.answered_s > _ANSWERS_WITHIN_S:
        return (
            f"Motive does not answer at {server.host}:{server.port}; check that it runs with streaming"
            " enabled, that its Local Interface is that address, and the firewall"
        )
    causes = "streaming is off or playback is paused, or else"
    if group := session.group:
        return (
            f"connected to {info.application}, but no frames: {causes} multicast to {group[0]}:{group[1]}"
            " does not reach this machine. Open that port, or set Motive's Transmission Type to Unicast"
        )
    return (
        f"connected to {info.application}, but no frames: {causes} a firewall drops the unicast UDP that"
        f" comes from its port {info.data_port or server.data_port}"
    )


def why_no_names(session: Session, frame: Frame) -> str | None:
    if session.is_undefined:
        return "no definitions have come that fit these frames (a capture needs a client to have connected)"
    if not frame.set_count:
        return "Motive streams no marker sets; enable the asset, and Asset Markers in its streaming settings"
    return None
