// A walkway: each stride against the norm, and the verdict on the last pass.

import { h, s } from "../dom.js";
import { chart, isNarrow } from "../parts/chart.js";
import { chips, empty, figure } from "../parts/controls.js";
import { counted, number, title } from "../words.js";

const SHOWN_STRIDES = 30;
const MEASURES = {
  stride_length_m: { name: "Stride length, m", of: ({ length_m }) => length_m },
  cadence_steps_min: { name: "Cadence, steps a minute", of: ({ duration_s }) => 120 / duration_s },
};

export const gaitVerdict = ({ verdict }) => ({
  words: title(verdict ?? "no verdict"),
  tone: { typical: "good", atypical: "doubtful" }[verdict] ?? "muted",
});

export function gaitPanel() {
  return {
    kinds: ["stride", "gait"],
    draw({ setup, norms, athlete_in_doubt }, _, events) {
      const athletes = events.filter(
        ({ kind, athlete }) =>
          this.kinds.includes(kind) && athlete === (athlete_in_doubt ? null : (setup.athlete ?? null)),
      );
      const own = athletes.filter(({ subject }) => subject === athletes.at(-1).subject);
      const strides = own.filter(({ kind }) => kind === "stride").slice(-SHOWN_STRIDES);
      const pass = own.filter(({ kind }) => kind === "gait").at(-1);
      if (!own.length) return h("div.card", empty("No stride yet."));
      const plot = ([key, { name, of }]) =>
        h("div.card", h("h3", name), dots(name, strides, of, normOf(pass, key, norms.spreads[key])));
      return h(
        "section.walkway",
        h("div.column", Object.entries(MEASURES).map(plot)),
        summary(pass, strides.at(-1), norms),
      );
    },
  };
}

/** Where 95 of 100 typical people of this age and size have their mean. */
function normOf(pass, key, spread) {
  if (!pass?.z_scores) return null;
  const typical = pass[key] - pass.z_scores[key] * spread;
  return [typical - 1.96 * spread, typical + 1.96 * spread];
}

function dots(label, strides, valueOf, norm) {
  const values = [...strides.map(valueOf).filter(Boolean), ...(norm ?? [])];
  if (!values.length) return empty("Not measured.");
  const size = { width: isNarrow() ? 400 : 640, height: 230 };
  const ys = [0.93 * Math.min(...values), 1.07 * Math.max(...values)];
  return chart({ label, ...size, xs: [0, SHOWN_STRIDES], ys }, (x, y) => {
    const dot = (stride, index) =>
      valueOf(stride) !== null &&
      s("circle.stride", { class: stride.side, cx: x(index + 0.5), cy: y(valueOf(stride)), r: 7 });
    return [
      s(
        "g.norm",
        norm &&
          s("rect", {
            x: x(0),
            width: x(SHOWN_STRIDES) - x(0),
            y: y(norm[1]),
            height: y(norm[0]) - y(norm[1]),
            rx: 6,
          }),
      ),
      s("g", strides.map(dot)),
    ];
  });
}

function summary(pass, stride, norms) {
  const legend = h(
    "ul.legend",
    h("li.left", "Left"),
    h("li.right", "Right"),
    pass?.z_scores && h("li.typical", "Typical for this age and size"),
  );
  if (!pass) {
    return h(
      "div.card.verdict",
      h("p.headline.muted", "Walking"),
      h("p.hint", "The norm and the verdict come at the end of the pass."),
      h("dl.figures", figure("Last stride", number(stride.length_m, 2), "m")),
      legend,
    );
  }
  const { words, tone } = gaitVerdict(pass);
  return h(
    "div.card.verdict",
    h("p.headline", { class: tone }, words),
    h(
      "div.spread",
      h(
        "p.hint",
        [pass.subject, `last pass, ${counted(pass.strides, "stride")}`].filter(Boolean).join(" · "),
      ),
      chips(pass),
    ),
    h(
      "dl.figures",
      figure("Stride", number(pass.stride_length_m, 2), "m"),
      figure("Cadence", number(pass.cadence_steps_min), "a minute"),
      figure("Speed", number(pass.speed_m_s, 2), "m/s"),
    ),
    pass.flags.includes("no_age") &&
      h("p.hint", "Choose an athlete who has a date of birth, to judge the next pass against the norm."),
    pass.flags.includes("age_outside_norms") &&
      h("p.hint", `This rig's norms cover ages ${norms.ages_years.map((age) => number(age)).join(" to ")}.`),
    legend,
  );
}
