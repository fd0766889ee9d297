// Cued drills: choosing one, and the screen that the athlete watches.

import { Refusal, call, keyOf, path } from "../api.js";
import { daemonNow, isTimed } from "../clock.js";
import { h, redraw } from "../dom.js";
import { feed, send } from "../feed.js";
import { buzz, chirp } from "../sound.js";
import { number, zoneTitle } from "../words.js";
import { bodyMap } from "./bodymap.js";
import { ask, button, numberField, remembered } from "./controls.js";
import { steering } from "./rounds.js";

export const SCORES = {
  right: "Right",
  wrong_zone: "Wrong zone",
  wrong_order: "Wrong order",
  incomplete: "Incomplete",
  missed: "No strike",
  false_start: "False start",
  unsure: "Unsure",
  outage: "Outage",
};
const UNSCORED = ["unsure", "outage"];
const LONGEST_COMBINATION = 8;
const ANSWER_STAYS_S = 0.3;

export const toneOf = (score) => (score === "right" ? "good" : UNSCORED.includes(score) ? "muted" : "bad");

export const spelled = (zones, names) => zones.map((zone) => zoneTitle(zone, names.get(zone))).join(" › ");

export function askForDrill(rig, zones) {
  const names = new Map(zones);
  const usual = {
    singles: [...names.keys()],
    combinations: [],
    isSingle: true,
    cues: 10,
    limit_s: 2,
    shortest_wait_s: 1,
    longest_wait_s: 3,
  };
  const { values, remember } = remembered(`drill ${JSON.stringify(zones)}`, usual);
  let { singles, combinations, isSingle } = values;
  let draft = [];

  const fields = ({ update }) => {
    const then = (change) => (zone) => {
      change(zone);
      update();
    };
    const toggle = (zone) =>
      (singles = singles.includes(zone) ? singles.filter((each) => each !== zone) : [...singles, zone]);
    const extend = (zone) => (draft = [...draft, zone].slice(0, LONGEST_COMBINATION));
    const tab = (label, wanted) =>
      button(
        label,
        then(() => (isSingle = wanted)),
        { "aria-pressed": String(isSingle === wanted) },
      );
    const listed = (each) =>
      h(
        "li",
        spelled(each, names),
        button(
          "Remove",
          then(() =>
            each === draft ? (draft = []) : (combinations = combinations.filter((other) => other !== each)),
          ),
        ),
      );
    const keep = then(() => ([combinations, draft] = [[...combinations, draft], []]));
    return [
      h("div.tabs", tab("Single zones", true), tab("Combinations", false)),
      h(
        "div.choice",
        isSingle
          ? bodyMap(zones, (zone) => ({ class: singles.includes(zone) && "asked" }), then(toggle))
          : bodyMap(zones, inOrder(draft), then(extend)),
        h(
          "div.fields",
          h(
            "p.hint",
            isSingle
              ? "Tap the zones to call. Each cue is one of them."
              : "Tap the zones in order. Each cue is one of your combinations.",
          ),
          h(
            "ul.combinations",
            !isSingle && [...combinations, draft].filter((each) => each.length).map(listed),
          ),
          button("Add another", keep, { hidden: isSingle || !draft.length }),
          h(
            "div.pairs",
            numberField("Cues", "cues", values.cues, [1, 500, 1]),
            numberField("Seconds to answer", "limit_s", values.limit_s, [0.5, 10, 0.1]),
            numberField("Shortest wait, s", "shortest_wait_s", values.shortest_wait_s, [0.5, 30, 0.1]),
            numberField("Longest wait, s", "longest_wait_s", values.longest_wait_s, [0.5, 30, 0.1]),
          ),
        ),
      ),
    ];
  };
  const work = async (plan) => {
    const sequences = [...combinations, draft].filter((each) => each.length);
    const asked = isSingle ? singles.map((zone) => [zone]) : sequences;
    if (!asked.length) throw new Refusal("Tap a zone first.");
    await call("POST", path`rigs/${rig}/drill`, {
      ...plan,
      combinations: asked,
      on_page: true,
      countdown_s: 3,
    });
    remember({ ...plan, singles, combinations: sequences, isSingle });
  };
  ask("Cued drill", fields, { verb: "Start", work });
}

/** For a body map: these zones lit, and numbered if there are several. */
const inOrder = (zones) => (zone) => ({
  class: zones.includes(zone) && "asked",
  text: zones.length > 1 && zones.flatMap((each, index) => (each === zone ? [index + 1] : [])).join(","),
});

/** The daemon says ahead when the next cue is due, so the network's delay plays no part in a reaction. */
export function drillPanel(rig) {
  let reported = null;

  function report(drill, cue) {
    if (reported === (reported = `${drill}/${cue.number}/${cue.due_s}`)) return;
    // What is drawn now is on the screen when the next frame begins.
    requestAnimationFrame(() =>
      send({ type: "shown", rig, drill, cue: cue.number, shown_s: daemonNow() ?? 0, is_timed: isTimed() }),
    );
  }

  function message(view, nowS, isCalled, names) {
    const { paused, cue, answer } = view.activity;
    if (paused) return h("p.call.muted", "Paused");
    if (isCalled)
      return h(
        "ol.call.cue",
        { class: cue.zones.length > 2 && "long" },
        cue.zones.map((zone) => h("li", zoneTitle(zone, names.get(zone)))),
      );
    if (!cue) return h("p.call.muted", "Waiting for the rig");
    if (nowS > cue.armed_s + ANSWER_STAYS_S) return h("p.call.muted", "Wait…");
    return answer
      ? h("p.call", { class: toneOf(answer.score) }, SCORES[answer.score])
      : h("p.call", "Get ready");
  }

  return {
    hear({ type, event }) {
      if (type === "event" && event.kind === "answer" && !UNSCORED.includes(event.score))
        (event.score === "right" ? chirp : buzz)();
    },
    draw(view) {
      const { activity } = view;
      const { cue, answer, plan } = activity;
      const [nowS, names] = [daemonNow(), new Map(view.zones)];
      const isCalled = Boolean(cue) && feed.state === "open" && nowS !== null && nowS >= cue.due_s;
      if (isCalled && !document.querySelector("dialog[open]")) report(activity.number, cue);
      else if (cue && !isCalled) redraw();
      return h(
        "section.drill",
        h("div.card.map", bodyMap(view.zones, inOrder(isCalled ? cue.zones : []))),
        h(
          "div.card.stage",
          h(
            "div.spread",
            h("h2", `Cue ${Math.min(activity.taken + 1, plan.cues)} of ${plan.cues}`),
            steering(rig, activity),
          ),
          message(view, nowS, isCalled, names),
          h(
            "p.previous",
            { "data-key": answer && keyOf(answer) },
            answer && [
              h(
                "span",
                { class: toneOf(answer.score) },
                h("small", "Last: "),
                SCORES[answer.score],
                UNSCORED.includes(answer.score) && ", not counted",
              ),
              answer.reaction_s !== null && h("b", `${number(answer.reaction_s, 2)} s`),
            ],
          ),
          h("progress", { max: plan.cues, value: activity.taken }),
        ),
      );
    },
  };
}
