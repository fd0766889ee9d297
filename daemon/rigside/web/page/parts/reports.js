// The reports on a round and on a drill.

import { call, events, path } from "../api.js";
import { h } from "../dom.js";
import {
  EXERCISES,
  MEASURES,
  NOTHING,
  change,
  fade,
  minutes,
  moment,
  number,
  percent,
  sum,
  zoneTitle,
} from "../words.js";
import { chips, figure, table } from "./controls.js";
import { SCORES, spelled, toneOf } from "./drill.js";

const MOST_ANSWERS = 2000;

/** What a report needs besides its event: a round's comparison with last time, or a drill's answers. */
export async function background(event) {
  if (event.kind === "round") return call("GET", path`rounds/${event.run}/${event.seq}/comparison`);
  const { rig, run, seq, drill } = event;
  const given = sum(event.scores);
  const earlier = given
    ? await events({ kind: "cue,answer", rig, run, before: seq, latest: true, limit: MOST_ANSWERS })
    : [];
  return earlier.filter((each) => each.run === run && each.drill === drill);
}

export const reportTitle = (event) =>
  event.kind === "round" ? `Round ${event.round} of ${event.rounds}` : "Drill";

/** `more` is undefined until the background has come. */
export const report = (event, more) =>
  event.kind === "round" ? roundReport(event, more) : drillReport(event, more ?? []);

export function strength(figures, which, measure) {
  if (!figures) return NOTHING;
  const { digits, unit } = MEASURES[measure];
  return `${figures.at_least.includes(which) ? "at least " : ""}${number(figures[which], digits)} ${unit}`;
}

const trend = (share) =>
  h("span", { class: share > 0.005 ? "good" : share < -0.005 && "bad" }, change(share));

function roundReport(round, comparison) {
  const { measure, strength: overall } = round;
  const ofStrength = (label, which) =>
    figure(
      label,
      number(overall?.[which], MEASURES[measure]?.digits),
      MEASURES[measure]?.unit,
      overall?.at_least.includes(which),
    );
  const rate = [
    figure("Rate", number(round.rate_per_min), "a minute"),
    figure("Fade in rate", fade(round.rate_fade)),
  ];
  const figures = round.repetitions
    ? [Object.entries(round.repetitions).map(([exercise, count]) => figure(EXERCISES[exercise], count)), rate]
    : [
        figure("Strikes", round.strikes),
        rate,
        ofStrength("Best", "best"),
        ofStrength("Median", "median"),
        figure("Fade in strength", fade(round.fade)),
      ];
  const zoneRow = (zone, index) => ({
    cells: [
      zoneTitle(zone.zone, zone.zone_name),
      [zone.strikes, zone.unsure > 0 && h("small", ` ${zone.unsure} unsure`)],
      strength(zone[measure], "best", measure),
      strength(zone[measure], "median", measure),
      trend(comparison?.zone_changes[index] ?? null),
    ],
  });
  return h(
    "div.report",
    h("dl.figures", figures),
    round.repetitions &&
      !round.athlete &&
      h("p.hint", "With no athlete chosen, everybody in view is counted."),
    lastTime(round, comparison),
    round.outages_s.length > 0 && h("p.hint", outages(round)),
    round.zones.length > 0 &&
      table(["Zone", "Strikes", "Best", "Median", "On last time"], round.zones.map(zoneRow)),
    h(
      "div.spread",
      h(
        "p.hint",
        measure && `Strength is ${MEASURES[measure].name.toLowerCase()}, compared within each zone.`,
      ),
      chips(round),
    ),
  );
}

function outages({ outage_s, outages_s }) {
  const spans = outages_s.slice(0, 3).map(([from, to]) => `${minutes(Math.floor(from))} to ${minutes(to)}`);
  return `Nothing could be judged for ${number(outage_s, 1)} s (${spans.join(", ")}${outages_s.length > 3 ? " and more" : ""}). That time is left out.`;
}

function lastTime(round, comparison) {
  if (!round.athlete) return h("p.hint", "Choose an athlete before a round, to compare it with last time.");
  if (!comparison)
    return h("p.hint", comparison === null && "There is no earlier round on this rig to compare with.");
  const { earlier, rate_change, strength_change } = comparison;
  return h(
    "p.comparison",
    h("span", "Rate ", trend(rate_change)),
    !round.repetitions && h("span", "Strength ", trend(strength_change)),
    h("small", `on round ${earlier.round} (${minutes(earlier.duration_s)}) of ${moment(earlier.began_at)}`),
  );
}

function drillReport(drill, steps) {
  const cues = steps.filter(({ kind }) => kind === "cue");
  const names = new Map(
    cues.flatMap(({ zones, zone_names }) => zones.map((zone, index) => [zone, zone_names[index]])),
  );
  const row = ({ zones, score, reaction_s }) => ({
    cells: [
      spelled(zones, names),
      h("span", { class: toneOf(score) }, SCORES[score]),
      reaction_s === null ? NOTHING : `${number(reaction_s, 2)} s`,
    ],
  });
  const answers = steps.filter(({ kind }) => kind === "answer");
  return h(
    "div.report",
    h(
      "dl.figures",
      figure("Right", percent(drill.accuracy)),
      figure("Median reaction", number(drill.median_reaction_s, 2), "s"),
      figure("Best reaction", number(drill.best_reaction_s, 2), "s"),
      figure("False starts", drill.scores.false_start ?? 0),
    ),
    answers.length > 0 && table(["Cue", "Answer", "Reaction"], answers.map(row)),
    h(
      "div.spread",
      h("p.hint", "An outage, or a zone that the model is unsure of, is not counted."),
      chips(drill),
    ),
  );
}
