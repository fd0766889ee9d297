"""Once a second: the state of each rig and of each table that has none, and an event for each change."""

from collections.abc import Callable, Iterator, Mapping

from rigside.addresses import folder_of, host_and_port, is_folder, is_loopback, is_serial
from rigside.config import Config, Target
from rigside.events import Event, Health, RigState
from rigside.judges.posture.rig import CameraRig
from rigside.judges.report import Report
from rigside.judges.strike.rig import TargetRig
from rigside.studio import Studio
from rigside.wire.intake import Intake

_FIRST_PACKET_WITHIN_S = 3.0
_RIVAL_FRAMES = 30
_WELL = Report("ok", {})


class Review:
    def __init__(
        self,
        config: Config,
        intakes: dict[str, Intake],
        studios: dict[str, Studio],
        cameras: dict[str, CameraRig],
        emit: Callable[[Event], None],
        *,
        listening: bool,
    ) -> None:
        self._config, self._intakes, self._emit, self._listening = config, intakes, emit, listening
        self._studios, self._cameras = studios, cameras
        self._started_s: float | None = None
        self._astray: dict[str, int] = {}
        self.reports: dict[str, Report] = {}
        self.states: dict[str, RigState] = {}
        self.troubles: dict[str, str | None] = {}
        """Why a source cannot be opened."""

    def look(self, now_s: float, rigs: Mapping[str, Mapping[int | None, TargetRig]]) -> None:
        if self._started_s is None:
            self._started_s = now_s
        is_overdue = self._listening and now_s - self._started_s >= _FIRST_PACKET_WITHIN_S
        reports = {
            rig.name: self._report_on(rig, source, now_s) for source in rigs for rig in rigs[source].values()
        }
        self.states = {name: report.state for name, report in reports.items()}
        for table in self._config.target:
            if any(map(table.names, reports)) if table.id is None else table.name in reports:
                reports.setdefault(table.name, _WELL)
                continue
            self.states[table.name] = "silent"
            rows = self._intakes[table.source].rows
            if is_overdue and not (rows and rows.is_surveying):
                reports[table.name] = Report(
                    "silent", {None: self._why_unheard(table, bool(rigs[table.source]))}
                )
        for name, report, frames in self._reports_on_others(now_s):
            self.states[name] = report.state
            reports |= {name: report} if frames or is_overdue else {}
        for name, report in reports.items():
            if report != (before := self.reports.get(name, _WELL)):
                self.reports[name] = report
                self._announce(name, before, report)

    def causes(self, rig: str) -> list[str]:
        return list(self.reports.get(rig, _WELL).causes.values())

    def _reports_on_others(self, now_s: float) -> Iterator[tuple[str, Report, int]]:
        """On each rig that is not a target, with the frames that it has had."""
        for source, studio in self._studios.items():
            for name, report in studio.reports(now_s, self.troubles.get(source)).items():
                yield name, report, studio.frames
        for source, camera in self._cameras.items():
            unheard = f"frames have stopped on {source}" if camera.frames else nothing_heard(source, "camera")
            yield camera.name, camera.report(now_s, self.troubles.get(source) or unheard), camera.frames

    def _announce(self, rig: str, before: Report, now: Report) -> None:
        if now.state != "silent":
            for sensor in sorted(filter(None, before.causes.keys() - now.causes.keys())):
                cause = None if now.state == "ok" else f"sensor {sensor} works again"
                self._emit(Health(rig=rig, state=now.state, sensor=sensor, cause=cause))
        # When the rig's own trouble ends, the events say what is left.
        afresh = None in before.causes and None not in now.causes
        if afresh and not now.causes:
            self._emit(Health(rig=rig, state="ok"))
        for part, cause in now.causes.items():
            if afresh or before.causes.get(part) != cause:
                self._emit(Health(rig=rig, state=now.state, sensor=part, cause=cause))

    def _report_on(self, rig: TargetRig, source: str, now_s: float) -> Report:
        report, intake = rig.report(now_s), self._intakes[source]
        astray, self._astray[source] = self._astray.get(source, 0), intake.rows.astray if intake.rows else 0
        if report.state != "silent":
            if self._astray[source] - astray < _RIVAL_FRAMES:
                return report
            return Report(
                "degraded", report.causes | {None: f"two boards seem to send to {source}; give each its own"}
            )
        if intake.rows and intake.rows.is_surveying:
            return self.reports.get(rig.name, report)
        cause = report.causes[None]
        if trouble := self.troubles.get(source):
            cause = f"{cause}: {trouble}"
        elif intake.rejected_s is not None and intake.rejected_s > rig.heard_s + 1:
            cause = f"{cause}, or are among those rejected on {source}: {self._why_rejected(source)}"
        return Report("silent", {None: cause})

    def _why_unheard(self, table: Target, others_are_heard: bool) -> str:
        source = table.source
        if trouble := self.troubles.get(source):
            return trouble
        if self._intakes[source].tally.rejected:
            advice = "; check `baud`" if is_serial(source) and not self._unsettled(source) else ""
            return f"nothing usable on {source}; packets are rejected: {self._why_rejected(source)}{advice}"
        if others_are_heard:
            return f"other rigs are heard on {source}, but not id {table.id}; check `id` in its [[target]]"
        return nothing_heard(source)

    def _why_rejected(self, source: str) -> str:
        return self._unsettled(source) or self._intakes[source].tally.rejected.most_common(1)[0][0]

    def _unsettled(self, source: str) -> str | None:
        """By its key alone: the figures in the whole message would change, and each change is an event."""
        rows = self._intakes[source].rows
        if not (rows and rows.trouble):
            return None
        if rows.trouble.key == "format":
            return "not a target packet, nor rows of readings"
        return f"they cannot be read; set or check `{rows.trouble.key}`. `rigside inspect` says more"


def nothing_heard(source: str, kind: str = "target") -> str:
    if is_folder(source):
        return f"no new frame in {folder_of(source)}; check --write_json. A share needs the forwarder"
    if is_serial(source):
        return f"nothing heard on {source}; check `baud`, and whether the board waits for `start`"
    host, port = host_and_port(source, "udp")
    if is_loopback(host):
        return (
            f"nothing heard on {source}, which only this machine can reach;"
            f' for a rig on the network set source = "udp://0.0.0.0:{port}" in its [[{kind}]]'
        )
    sender = "the board" if kind == "target" else "the forwarder"
    return f"nothing heard on {source}; check the firewall, {sender} and `source` in its [[{kind}]]"
