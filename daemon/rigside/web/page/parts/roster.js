// The dialogs for choosing, adding and changing an athlete.

import { call, path } from "../api.js";
import { h } from "../dom.js";
import { feed, loadAthletes } from "../feed.js";
import { ask, field } from "./controls.js";

const MANY = 12;

export const setUp = (rig, changes) => call("PATCH", path`rigs/${rig}/setup`, changes);

/** Whatever the case and the accents. */
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").trim().toLowerCase();

export const matching = (typed) =>
  [...feed.athletes].filter(([, { name }]) => plain(name).includes(plain(typed)));

export const searchField = (search) =>
  h("input", {
    type: "search",
    placeholder: "Find",
    "aria-label": "Find",
    hidden: feed.athletes.size <= MANY,
    oninput: ({ target }) => search(target.value),
  });

/** With no id, a new one. `then(id)` follows the saving. */
export function editAthlete(id, then) {
  const { name, born, leg_length_m } = feed.athletes.get(id) ?? {};
  const fields = () => [
    field("Name", { name: "name", value: name, required: true, maxlength: 80, autocomplete: "off" }),
    h(
      "div.pairs",
      field("Born", { name: "born", type: "date", value: born }, "Gait is judged by age."),
      field(
        "Leg length, m",
        { name: "leg_length_m", type: "number", value: leg_length_m, min: 0.2, max: 1.4, step: "any" },
        "Unless markers measure it.",
      ),
    ),
  ];
  const work = async (athlete) => {
    const saved = await (id ? call("PUT", path`athletes/${id}`, athlete) : call("POST", "athletes", athlete));
    await loadAthletes();
    await then?.(saved.id);
  };
  ask(id ? "Edit athlete" : "New athlete", fields, { verb: "Save", work });
}

export function chooseAthlete(rig, { setup, activity }) {
  let typed = "";
  const choose = (athlete) => setUp(rig, { athlete });
  ask(`Who is on ${rig}?`, ({ update, act }) => {
    const option = (label, work, attributes) =>
      h("button", { type: "button", onclick: () => act(work), ...attributes }, label);
    const search = (text) => {
      typed = text;
      update();
    };
    return [
      h(
        "p.hint",
        { hidden: !(activity && setup.athlete) },
        "Changing the athlete ends a round or drill that is in progress.",
      ),
      searchField(search),
      h(
        "div.options",
        { tabindex: -1, autofocus: true }, // or the search field would raise a keyboard over them
        typed && !matching(typed).length && h("p.hint", "Nobody has that name."),
        matching(typed).map(([id, { name }]) =>
          option(name, () => choose(id), { "aria-pressed": String(id === setup.athlete) }),
        ),
      ),
      h(
        "div.pairs",
        option("Nobody", () => choose(null)),
        option("New athlete", () => editAthlete(null, choose), { class: "primary" }),
      ),
    ];
  });
}
