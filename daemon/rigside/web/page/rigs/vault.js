// A runway: the hips' path against the bar, the verdict and advice, labels, and where the bar is.

import { Refusal, call, keyOf, path } from "../api.js";
import { h, s } from "../dom.js";
import { athleteName } from "../feed.js";
import { chart, isNarrow, line } from "../parts/chart.js";
import { ask, button, chips, empty, field, figure, numberField } from "../parts/controls.js";
import { setUp } from "../parts/roster.js";
import { number, percent, signed } from "../words.js";

const BAR_STEP_M = 0.05;
const HEIGHTS = [0.5, 7, "any"];
const STANDARDS = { type: "number", inputmode: "decimal", min: -50, max: 150, step: 1 };
const SHOWN_ATTEMPTS = 8;
const EARLIER_PATHS = 3;

/** Whether each vault was made, by its key, as the coach last said. */
export const labelsOf = (events) =>
  new Map(
    events
      .filter(({ kind }) => kind === "label")
      .map((each) => [`${each.vault_run}/${each.vault_seq}`, each.cleared]),
  );

export function outcome({ observed, verdict, flags }) {
  const isUnsure = !observed && flags.includes("unsure");
  const words = { cleared: "Cleared", failed: "Failed" }[observed ?? verdict] ?? "No verdict";
  const tone = isUnsure ? "doubtful" : ({ cleared: "good", failed: "bad" }[observed ?? verdict] ?? "muted");
  return { words: isUnsure ? `${words}?` : words, tone };
}

export function vaultPanel(rig) {
  let chosen = null;
  return {
    kinds: ["vault", "label"],
    hear({ type, event }) {
      if (type === "event" && event.kind === "vault") chosen = null;
    },
    draw(view, _, events) {
      const [vaults, labels] = [events.filter(({ kind }) => kind === "vault"), labelsOf(events)];
      const vault = vaults.find((each) => keyOf(each) === chosen) ?? vaults.at(-1);
      const earlier = vaults
        .slice(0, vaults.indexOf(vault))
        .filter(({ athlete, subject }) => athlete === vault.athlete && subject === vault.subject);
      const attempt = (each) => {
        const label = labels.get(keyOf(each)) ?? null;
        const { words, tone } =
          label === null ? outcome(each) : { words: label ? "Made" : "Missed", tone: label ? "good" : "bad" };
        const attributes = { "aria-pressed": String(each === vault) };
        return button(
          [
            h("b", { class: tone }, words),
            h("small", athleteName(each.athlete) ?? each.subject),
            number(each.bar_height_m, 2),
          ],
          () => (chosen = keyOf(each)),
          attributes,
        );
      };
      return h(
        "section.runway",
        barControls(rig, view),
        vault
          ? vaultReport(vault, labels.get(keyOf(vault)), earlier.slice(-EARLIER_PATHS))
          : h("div.card", empty("No attempt yet.")),
        h("div.attempts", vaults.slice(-SHOWN_ATTEMPTS).reverse().map(attempt)),
      );
    },
  };
}

export function vaultReport(vault, label, earlier = [], afterLabelling) {
  const { words, tone } = outcome(vault);
  const basis = vault.observed
    ? "as the bar showed"
    : vault.probability !== null && `${percent(vault.probability)} likely to be cleared`;
  const mark = (text, cleared, classes) => {
    const work = async () => {
      await call("PUT", path`vaults/${vault.run}/${vault.seq}/label`, {
        cleared: label === cleared ? null : cleared,
      });
      await afterLabelling?.();
    };
    return button(text, work, { class: classes, "aria-pressed": String(label === cleared) });
  };
  return h(
    "div.vault",
    h("div.card.flight", flight(vault, earlier)),
    h(
      "div.card.verdict",
      h("p.headline", { class: tone }, words),
      h(
        "div.spread",
        h("p.hint", [athleteName(vault.athlete) ?? vault.subject, basis].filter(Boolean).join(" · ")),
        chips(vault),
      ),
      h(
        "dl.figures",
        figure("Hips over the bar", signed(vault.clearance_m, 2), "m"),
        figure("Peak", number(vault.peak_height_m, 2), "m"),
        figure("Take-off", number(vault.takeoff_speed_m_s, 1), "m/s"),
        figure("Angle", number(vault.takeoff_angle_deg), "degrees"),
      ),
      h(
        "ul.advice",
        vault.advice.map((text) => h("li", text)),
      ),
      h("div.pairs.marks", mark("Made", true, "made"), mark("Missed", false, "missed")),
    ),
  );
}

function flight(vault, earlier) {
  const [seen, barM] = [vault.path_m.filter(Boolean), vault.bar_height_m];
  if (!seen.length) return empty("The path was not seen.");
  const [pasts, heights] = [
    [0, ...seen.map(([past]) => past)],
    [barM, ...seen.map(([, height]) => height)],
  ];
  const size = isNarrow() ? { width: 400, height: 360 } : { width: 540, height: 440 };
  // A metre is as long one way as the other, so that the curve is true.
  const [left, aspect] = [Math.min(...pasts) - 0.2, (size.width - 66) / (size.height - 48)];
  const top = Math.max(Math.max(...heights) + 0.5, (Math.max(...pasts) + 0.9 - left) / aspect);
  const alike = earlier.filter((each) => (each.bar_height_m === null) === (barM === null));
  return chart(
    {
      label: "The hips' path",
      ...size,
      xs: [left, left + top * aspect],
      ys: [0, top],
      xUnit: "m",
      yUnit: "m",
    },
    (x, y) => {
      const curve = (each) => line(each.path_m.map((point) => point && [x(point[0]), y(point[1])]));
      return [
        s(
          "g",
          alike.map((each) => s("path.earlier", { d: curve(each) })),
        ),
        barM !== null &&
          s(
            "g.bar",
            s("line", { x1: x(0), x2: x(0), y1: y(0), y2: y(barM) }),
            s("circle", { cx: x(0), cy: y(barM), r: 7 }),
            s("text", { x: x(0) - 12, y: y(0.4) }, `Bar ${number(barM, 2)} m`),
          ),
        s("path.hips", { class: outcome(vault).tone, d: curve(vault) }),
      ];
    },
  );
}

function barControls(rig, { bar, bar_is_marked, setup }) {
  if (!bar) {
    return h(
      "p.notice.degraded",
      { hidden: bar_is_marked },
      "No bar is known. Put markers on it, or have its place entered as “bar” in the configuration.",
    );
  }
  const heightM = setup.bar_height_m ?? bar.height_m;
  const measuredM = setup.measured_standards_m ?? bar.standards_m;
  const standardsM = setup.standards_m ?? measuredM;
  const raise = (label, byM) =>
    button(label, () => setUp(rig, { bar_height_m: +(heightM + byM).toFixed(3) }), {
      class: "repeatable",
      disabled: heightM === null,
    });
  const setBar = button("Set bar", () => askForBar(rig, heightM, standardsM, measuredM));
  if (bar_is_marked) {
    return h(
      "div.spread",
      h(
        "p.hint",
        `The bar's markers show where it is. If they are not seen, it is taken to be at ${number(heightM, 2)} m.`,
      ),
      setBar,
    );
  }
  return h(
    "div.card.standards",
    h(
      "dl.figures",
      figure("Bar", number(heightM, 2), "m"),
      figure("Standards", number(centimetres(standardsM)), "cm"),
    ),
    h("div.actions", raise("−5 cm", -BAR_STEP_M), raise("+5 cm", BAR_STEP_M), setBar),
  );
}

const centimetres = (metres) => (metres === null ? null : Math.round(100 * metres));

function askForBar(rig, heightM, standardsM, measuredM) {
  const metres = (cm) => (cm === null ? null : cm / 100);
  const fields = () => [
    h(
      "div.pairs",
      numberField("Height, m", "height", heightM?.toFixed(2), HEIGHTS),
      field(
        "Standards, cm",
        { ...STANDARDS, name: "standards", value: centimetres(standardsM) },
        "Past the back of the box.",
      ),
    ),
    field(
      "Standards when the rig was set up, cm",
      { ...STANDARDS, name: "measured", value: centimetres(measuredM) },
      "Where they stood when the bar's place was measured. Needed once, to move them.",
    ),
  ];
  const work = ({ height, standards, measured }) => {
    if (standards !== null && measured === null)
      throw new Refusal("Say where the standards stood when the rig was set up.");
    return setUp(rig, {
      bar_height_m: height,
      standards_m: metres(standards),
      measured_standards_m: metres(measured),
    });
  };
  ask("The bar", fields, { verb: "Save", work });
}
