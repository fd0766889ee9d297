"""What the page is told of each rig. Times in seconds are on the host's monotonic clock."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from rigside.coaching.activity import Activity
from rigside.coaching.drills import Drilling
from rigside.coaching.floor import AnyRig
from rigside.coaching.rounds import Rounds
from rigside.core import Core
from rigside.events import Event, Gait, Posture, Repetition, Strike, Vault
from rigside.judges.gait.model import GaitModel
from rigside.judges.gait.norms import MEASURES
from rigside.judges.mocap.rig import MocapRig
from rigside.judges.posture.rig import CameraRig
from rigside.judges.setup import Setup
from rigside.judges.strike.rig import TargetRig

View = dict[str, Any]


@dataclass
class _Slate:
    """What has happened on a rig since its athlete came on, its round or drill began, or it was taught."""

    athlete: str | None = None
    stint: object = None
    model: object = None
    last: Event | None = None
    zones: Counter[int] = field(default_factory=Counter)
    repetitions: dict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """By person."""


class Board:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._slates: dict[str, _Slate] = defaultdict(_Slate)
        self._postures: dict[str, dict[int, Posture]] = defaultdict(dict)

    @property
    def names(self) -> list[str]:
        """A table of targets stands for its rigs until one is heard."""
        heard = self._core.named
        unheard = (
            table.name for table in self._core.loadout.config.target if not any(map(table.names, heard))
        )
        return [*heard, *unheard]

    def hear(self, event: Event) -> None:
        if isinstance(event, Strike | Vault | Gait | Repetition):
            slate = self._slate(event.rig)
            # A pass that ends because its athlete has left is not the next one's.
            if event.athlete in {None, slate.athlete}:
                slate.last = event
            if isinstance(event, Strike):
                slate.zones[event.zone or 0] += 1
            elif isinstance(event, Repetition):
                slate.repetitions[event.person][event.exercise] += 1
        elif isinstance(event, Posture):
            self._postures[event.rig][event.person] = event
            self._forget_the_gone(event.rig)

    def view(self, name: str) -> View:
        core, review = self._core, self._core.review
        rig = core.named.get(name)
        # Until the first review, a target that has been heard is taken to be well.
        state = review.states.get(name, "ok" if isinstance(rig, TargetRig) else "silent")
        return {
            "state": state,
            "causes": review.causes(name),
            "setup": core.floor.setups.get(name, Setup()),
            "activity": activity_view(core.floor.running.get(name)),
            "last": self._slate(name).last,
            **self._particulars(name, rig),
        }

    def _particulars(self, name: str, rig: AnyRig | None) -> View:
        if isinstance(rig, MocapRig):
            config = self._core.loadout.config
            return _mocap_view(rig) | {"data_dir": config.data_dir, "is_recorded": config.record.enabled}
        if isinstance(rig, CameraRig):
            spotlight, counts = rig.judge.spotlight, self._slate(name).repetitions
            return {
                "kind": "camera",
                "model": rig.model.credit,
                "untaught": self._core.loadout.posture_model_for(rig.table)[1],
                "postures": rig.model.postures,
                "people": {
                    person: {"posture": self._postures[name].get(person), "counts": counts.get(person, {})}
                    for person in rig.judge.present
                },
                "person": spotlight.person,
                "athlete_in_doubt": spotlight.is_in_doubt,
            }
        if rig is None:
            return {"kind": "unheard"}
        zones = rig.zone_names
        return {
            "kind": "target",
            "model": rig.kit.model.credit if rig.kit.model and zones else None,
            "sensors": rig.sensors.count,
            "zones": list(zones.items()),
            "counts": self._slate(name).zones,
        }

    def _slate(self, name: str) -> _Slate:
        floor, rig, slate = self._core.floor, self._core.named.get(name), self._slates[name]
        stint = (name in floor.running and floor.running[name].stint) or slate.stint
        owner = floor.athlete_on(name), stint, rig.kit.model if isinstance(rig, TargetRig) else None
        if owner != (slate.athlete, slate.stint, slate.model):
            self._slates[name] = slate = _Slate(*owner)
        return slate

    def _forget_the_gone(self, name: str) -> None:
        camera = self._core.named[name]
        assert isinstance(camera, CameraRig)
        for by_person in self._postures[name], self._slates[name].repetitions:
            for person in by_person.keys() - camera.judge.present:
                del by_person[person]


def activity_view(activity: Activity | None) -> View | None:
    if activity is None:
        return None
    view: View = {"number": activity.venue.number, "paused": activity.is_paused}
    if isinstance(activity, Rounds):
        view |= {"plan": activity.plan, "phase": activity.phase, "round": activity.round}
        view |= {"left_s": activity.left_s, "ends_s": activity.due_s}  # JSON has null for infinity
    elif isinstance(activity, Drilling):
        prompt, answers = activity.prompt, activity.answers
        view |= {"plan": activity.plan, "taken": activity.taken, "answer": answers[-1] if answers else None}
        view["cue"] = prompt and {
            "number": prompt.number,
            "zones": prompt.zones,
            "armed_s": prompt.armed_s,
            "due_s": prompt.due_s,
        }
    return view


def _mocap_view(rig: MocapRig) -> View:
    found = {kind for kinds in rig.lineup.kinds.values() for kind in kinds}
    judges = [kind for kind in rig.models if kind in found] or list(rig.models)
    table, up, gait = rig.table, rig.up, rig.models.get("gait", (None,))[0]
    bar = None
    if table.bar:
        height_m = up and sum(end["xyz".index(up[-1])] for end in table.bar) / (-2 if "-" in up else 2)
        bar = {"height_m": height_m, "standards_m": table.standards_m}
    norms = None
    if isinstance(gait, GaitModel):
        spreads = dict(zip(MEASURES, (each.spread for each in gait.details.norms.measures), strict=True))
        norms = {"spreads": spreads, "ages_years": gait.details.norms.ages_years}
    return {
        "kind": "mocap",
        "judges": {kind: rig.models[kind][0].credit for kind in judges},
        "subjects": [subject or "" for subject in rig.lineup.kinds],
        "athlete_in_doubt": bool(rig.lineup.kinds) and len(rig.athletes_subjects) != 1,
        "bar": bar,
        "bar_is_marked": bool(rig.lineup.bar),
        "norms": norms,
    }
