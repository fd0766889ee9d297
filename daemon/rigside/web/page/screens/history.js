// What has been stored, by athlete, rig and kind, and its export.

import { call, events, keyOf, query } from "../api.js";
import { h } from "../dom.js";
import { athleteName, feed } from "../feed.js";
import { address, ask, attempt, button, empty, table } from "../parts/controls.js";
import { background, report, reportTitle, strength } from "../parts/reports.js";
import { gaitVerdict } from "../rigs/gait.js";
import { strikeTitle } from "../rigs/target.js";
import { labelsOf, outcome, vaultReport } from "../rigs/vault.js";
import { EXERCISES, NOTHING, doubts, fade, minutes, moment, number, percent, signed } from "../words.js";

const PAGE = 50;

const toned = ({ words, tone }) => h("span", { class: tone }, words);
const amount = (value, digits, unit, flags = []) =>
  value === null
    ? NOTHING
    : `${flags.includes("clipped") ? "at least " : ""}${number(value, digits)} ${unit}`;

// Each kind's tab, and what its columns hold.
const KINDS = {
  round: [
    "Rounds",
    {
      Round: (each) => `${each.round} of ${each.rounds}, ${minutes(each.duration_s)}`,
      "A minute": (each) => number(each.rate_per_min),
      Best: (each) => strength(each.strength, "best", each.measure),
      Median: (each) => strength(each.strength, "median", each.measure),
      Fade: (each) => fade(each.fade),
    },
  ],
  drill: [
    "Drills",
    {
      Right: (each) => percent(each.accuracy),
      "Median reaction": (each) => amount(each.median_reaction_s, 2, "s"),
      "False starts": (each) => each.scores.false_start ?? 0,
    },
  ],
  strike: [
    "Strikes",
    {
      Zone: strikeTitle,
      Force: (each) => amount(each.force_n, 0, "N", each.flags),
      "Speed change": (each) => amount(each.delta_v_m_s, 2, "m/s", each.flags),
      Peak: (each) => amount(each.peak_g, 1, "g", each.flags),
    },
  ],
  vault: [
    "Vaults",
    {
      Bar: (each) => amount(each.bar_height_m, 2, "m"),
      Verdict: (each) => toned(outcome(each)),
      Label: (each, labels) => ({ true: "Made", false: "Missed" })[labels.get(keyOf(each))] ?? NOTHING,
      "Hips over, m": (each) => signed(each.clearance_m, 2),
    },
  ],
  gait: [
    "Walks",
    {
      Verdict: (each) => toned(gaitVerdict(each)),
      Stride: (each) => amount(each.stride_length_m, 2, "m"),
      Cadence: (each) => number(each.cadence_steps_min),
      Speed: (each) => amount(each.speed_m_s, 2, "m/s"),
    },
  ],
  repetition: [
    "Repetitions",
    {
      Exercise: (each) => EXERCISES[each.exercise],
      Depth: (each) => amount(each.depth_deg, 0, "degrees"),
      Tempo: (each) => amount(each.tempo_s, 1, "s"),
    },
  ],
};

export function historyScreen({ athlete, rig, kind, from, to }) {
  kind = Object.hasOwn(KINDS, kind) ? kind : "round";
  const filters = { athlete, rig, kind, from, to };
  const selection = { athlete, rig, since: startOf(from, 0), until: startOf(to, 1) };
  let [rows, labels, hasMore, rigs] = [null, new Map(), false, []];

  async function loadLabels() {
    const oldest = rows.at(-1);
    if (kind === "vault" && oldest)
      labels = labelsOf(await events({ athlete, rig, kind: "label", run: oldest.run, after: oldest.seq }));
  }

  async function load(newer) {
    const oldest = newer.at(-1);
    const page = await events({
      ...selection,
      kind,
      run: oldest?.run,
      before: oldest?.seq,
      latest: true,
      limit: PAGE,
    });
    [rows, hasMore] = [[...newer, ...page.reverse()], page.length === PAGE];
    await loadLabels();
  }

  async function open(event) {
    const heading = [
      kind === "vault" ? "Vault" : reportTitle(event),
      athleteName(event.athlete),
      moment(event.at),
    ]
      .filter(Boolean)
      .join(" · ");
    if (kind === "vault") {
      ask(heading, ({ update }) =>
        vaultReport(event, labels.get(keyOf(event)), [], () => loadLabels().then(update)),
      );
    } else {
      const more = await background(event);
      ask(heading, () => report(event, more));
    }
  }

  function listing() {
    const columns = KINDS[kind][1];
    const hasReports = ["round", "drill", "vault"].includes(kind);
    const row = (event) => ({
      onclick: hasReports ? () => attempt(() => open(event)) : null,
      cells: [
        hasReports ? h("button.link", moment(event.at)) : moment(event.at),
        athleteName(event.athlete) ?? NOTHING,
        event.rig,
        ...Object.values(columns).map((column) => column(event, labels)),
        h("small", doubts(event).join(", ")),
      ],
    });
    if (!rows.length) return empty("Nothing is stored for this choice.");
    return [
      table(["When", "Athlete", "Rig", ...Object.keys(columns), "Notes"], rows.map(row)),
      hasMore && button("Older", () => load(rows)),
    ];
  }

  const choose =
    (key) =>
    ({ target }) =>
      location.assign(address("history", { ...filters, [key]: target.value }));
  const select = (key, label, anything, options) =>
    h(
      "label.field",
      h("span", label),
      h(
        "select",
        { onchange: choose(key), "data-key": options.length },
        [["", anything], ...options].map(([value, text]) =>
          h("option", { value, selected: value === filters[key] }, text),
        ),
      ),
    );
  const day = (key, label) =>
    h(
      "label.field",
      h("span", label),
      h("input", {
        type: "date",
        value: filters[key],
        onchange: (event) => isDay(event.target.value) && choose(key)(event),
      }),
    );

  return {
    hear: ({ type }) =>
      type === "open" &&
      attempt(() => Promise.all([load([]), call("GET", "events/rigs").then((names) => (rigs = names))])),
    draw: () => [
      h(
        "div.toolbar",
        h("h1", "History"),
        h(
          "div.actions",
          button("Export", () => askToExport(selection, kind)),
        ),
      ),
      h(
        "div.filters",
        select(
          "athlete",
          "Athlete",
          "Everybody",
          [...feed.athletes].map(([id, { name }]) => [id, name]),
        ),
        select(
          "rig",
          "Rig",
          "Every rig",
          [...new Set([...rigs, rig].filter(Boolean))].map((name) => [name, name]),
        ),
        day("from", "From"),
        day("to", "To"),
      ),
      h(
        "div.tabs",
        Object.entries(KINDS).map(([each, [label]]) =>
          h(
            "a.button",
            { href: address("history", { ...filters, kind: each }), "aria-current": each === kind && "true" },
            label,
          ),
        ),
      ),
      h("div.card.listing", { "aria-busy": String(!rows) }, rows && listing()),
    ],
  };
}

/** Not while its year is being typed. */
const isDay = (text) => !text.startsWith("0");

/** In the tablet's own time zone. */
function startOf(day, daysLater) {
  const start = new Date(`${day}T00:00`);
  start.setDate(start.getDate() + daysLater);
  return day && start.toJSON();
}

function askToExport(selection, kind) {
  const link = (label, keys) =>
    h("a.button", { href: `/api/export?${query({ ...selection, ...keys })}`, download: true }, label);
  const choices = (name, keys) => [
    h("h3", name),
    h("div.pairs", link("CSV", { ...keys, format: "csv" }), link("JSON Lines", { ...keys, format: "jsonl" })),
  ];
  ask("Export", () => [
    h("p.hint", "For the athlete, rig and days that are chosen."),
    choices(KINDS[kind][0], { kind }),
    choices("Every event", {}),
  ]);
}
