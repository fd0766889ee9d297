// One rig, live: its state and athlete, the rounds or drill on it, and its own panels.

import { events, keyOf } from "../api.js";
import { h } from "../dom.js";
import { athleteName, feed } from "../feed.js";
import { address, attempt, button, empty, state, toast } from "../parts/controls.js";
import { askForDrill, drillPanel } from "../parts/drill.js";
import { background, report, reportTitle } from "../parts/reports.js";
import { chooseAthlete, setUp } from "../parts/roster.js";
import { askForRounds, isRounds, timer } from "../parts/rounds.js";
import { cameraPanel } from "../rigs/camera.js";
import { gaitPanel } from "../rigs/gait.js";
import { targetPanel } from "../rigs/target.js";
import { vaultPanel } from "../rigs/vault.js";
import { sentence } from "../words.js";

const REPORTS = ["round", "drill"];
const MOST_RECENT = 80;
const RECENT_S = 3 * 3600;
const REPORT_STAYS_S = 300;
const AFTER_THE_BELL_S = 5;

export function rigScreen({ name }) {
  const panels = {
    target: targetPanel(),
    camera: cameraPanel(name),
    vault: vaultPanel(name),
    gait: gaitPanel(),
  };
  const drill = drillPanel(name);
  /** The latest events, for each group of kinds that is shown. */
  const recent = new Map([REPORTS, panels.vault.kinds, panels.gait.kinds].map((kinds) => [kinds, []]));
  let shown = { key: null };
  let roster = null;
  let busyIn = null;

  /** What came before this page was opened, or while its connection was lost. */
  async function catchUp(kinds) {
    const known = new Set(recent.get(kinds));
    const since = new Date(1000 * (feed.unixS - RECENT_S)).toISOString();
    const stored = await events({ kind: kinds.join(), rig: name, since, latest: true, limit: MOST_RECENT });
    const keys = new Set(stored.map(keyOf));
    recent.set(kinds, [
      ...stored,
      ...recent.get(kinds).filter((each) => !known.has(each) && !keys.has(keyOf(each))),
    ]);
  }

  function lastReport(view) {
    const event = recent.get(REPORTS).at(-1);
    if (!event || !isFresh(event, view)) return null;
    if (shown.key !== keyOf(event)) {
      const opened = (shown = { key: keyOf(event) });
      attempt(async () => (opened.more = await background(event)));
    }
    const heading = [reportTitle(event), athleteName(event.athlete)].filter(Boolean).join(" · ");
    return h(
      "div.card.first",
      h(
        "div.spread",
        h("h2", heading),
        button("Close", () => sessionStorage.setItem("closed", shown.key)),
      ),
      report(event, shown.more),
    );
  }

  /** A rig whose markers would do for a vault and for a walk shows what it is being used for. */
  function inUse(view) {
    const used = Object.entries(view?.judges ?? {}).filter(([kind]) => recent.get(panels[kind].kinds).length);
    return used.length ? { ...view, judges: Object.fromEntries(used) } : view;
  }

  function body(view) {
    if (view.kind === "unheard")
      return h("div.card", empty("Switch the target on. It appears here as soon as it is heard."));
    if (view.activity && !isRounds(view.activity)) return drill.draw(view);
    const own =
      view.kind === "mocap" ? Object.keys(view.judges).map((kind) => panels[kind]) : [panels[view.kind]];
    return own.map((panel) => panel.draw(view, lastReport(view), recent.get(panel.kinds)));
  }

  return {
    rig: name,
    hear(message) {
      const { type, event } = message;
      // A deleted athlete's events must leave the screen too.
      if (
        type === "open" ||
        (type === "beat" && (roster ?? message.athletes) !== (roster = message.athletes))
      ) {
        attempt(() => Promise.all([...recent.keys()].map(catchUp)));
      }
      if (type === "beat") {
        if (busyIn && busyIn !== feed.run)
          toast("The daemon has started again, which ended the round or drill.");
        busyIn = feed.rigs.get(name)?.activity && feed.run;
        if (!feed.rigs.has(name)) followFirstHeard(name);
      }
      if ((event ?? message).rig !== name) return;
      for (const [kinds, kept] of recent) {
        const isNew = kinds.includes(event?.kind) && !kept.some((each) => keyOf(each) === keyOf(event));
        if (isNew) recent.set(kinds, [...kept, event].slice(-MOST_RECENT));
      }
      [drill, ...Object.values(panels)].forEach((panel) => panel.hear?.(message));
    },
    draw() {
      const view = inUse(feed.rigs.get(name));
      if (!view) return h("div.card", empty("No rig of that name is heard."));
      return [
        toolbar(name, view),
        h(
          "div.notices",
          view.causes.map((cause) => h("p.notice", { class: view.state }, sentence(cause))),
          whoNotice(name, view),
          !view.activity && modelNotice(name, view),
        ),
        h("div", { hidden: !isRounds(view.activity) }, isRounds(view.activity) && timer(name, view.activity)),
        h("div.column", body(view)),
      ];
    },
  };
}

/** A report stays through the rest, or until it is closed, the athlete goes on or another comes. */
function isFresh(report, { activity, setup, last }) {
  const isOfNobody = report.athlete && !feed.athletes.has(report.athlete);
  if (report.run !== feed.run || sessionStorage.getItem("closed") === keyOf(report) || isOfNobody)
    return false;
  if (activity) return activity.phase !== "work" && report.bout === activity.number;
  const ageS = (at) => (at - Date.parse(report.at)) / 1000;
  const hasGoneOn = last && ageS(Date.parse(last.at)) > AFTER_THE_BELL_S;
  return !hasGoneOn && ageS(1000 * feed.unixS) < REPORT_STAYS_S && report.athlete === (setup.athlete ?? null);
}

/** A table of targets gives way to its rig, which has the board's id after its name. */
function followFirstHeard(table) {
  const name = [...feed.rigs.keys()].find((each) => each.replace(/-\d+$/, "") === table);
  if (name) location.replace(address("rig", { name }));
}

function toolbar(name, view) {
  const { kind, setup, activity } = view;
  const [isTarget, isIdle] = [kind === "target", !activity && (kind === "target" || kind === "camera")];
  return h(
    "div.toolbar",
    h("h1", name),
    state(view),
    h("span.hint", { hidden: !activity }, modelDoubt(view)?.split(",")[0]),
    kind !== "unheard" &&
      h(
        "div.actions",
        button(athleteName(setup.athlete) ?? "Choose athlete", () => chooseAthlete(name, view), {
          class: ["athlete", setup.athlete && "chosen"],
        }),
        isIdle && button("Rounds", () => askForRounds(name)),
        isIdle && isTarget && view.zones.length > 0 && button("Drill", () => askForDrill(name, view.zones)),
        isIdle && view.sensors !== 1 && h("a.button", { href: address("teach", { name }) }, "Teach"),
      ),
  );
}

function whoNotice(name, { kind, setup, subjects = [], athlete_in_doubt }) {
  if (!setup.athlete || !(athlete_in_doubt || subjects.length > 1)) return null;
  const athlete = athleteName(setup.athlete);
  if (kind === "camera")
    return h("p.notice.degraded", `Several people are in view. Tap the one who is ${athlete}.`);
  const choice = (subject) =>
    button(subject || "No prefix", () => setUp(name, { subject }), {
      "aria-pressed": String(subject === setup.subject),
    });
  return h(
    "p.notice",
    { class: athlete_in_doubt && "degraded" },
    `Which markers does ${athlete} wear?`,
    subjects.map(choice),
  );
}

function modelNotice(name, view) {
  const doubt = modelDoubt(view);
  return doubt && h("p.notice", `${doubt}.`, h("a", { href: address("teach", { name }) }, "Teach it"));
}

function modelDoubt({ kind, model, judges = {}, untaught, last, sensors }) {
  if (sensors === 1) return null; // a bag has no zones
  if ([model, ...Object.values(judges)].some((each) => each?.trained_on === "simulation")) {
    return "This model has only seen simulation, so it may be wrong on a real rig";
  }
  if (kind === "target" && !model) return "No model fits this target, so its strikes have no zone";
  const isStranger =
    untaught || (kind === "target" && last?.flags.includes("untaught") && last.model.name === model.name);
  return isStranger ? "This model has never seen this rig" : null;
}
