// Buttons, fields, dialogs and the other small things that every screen is made of.

import { Refusal, query } from "../api.js";
import { h, morph, redraw } from "../dom.js";
import { feed } from "../feed.js";
import { NOTHING, STATES, doubts, sentence } from "../words.js";

const TOAST_MS = 7000;
const DOUBLE_TAP = { ms: 400, pixels: 30 };

let lastTap = null;

// The second tap of a double one would land on whatever the first has put there, such as Resume or Undo.
function passOverSecondTap(tap) {
  if (!tap.detail || tap.target.closest(".repeatable, .zone, input, label")) return;
  const [before, { timeStamp, clientX, clientY }] = [lastTap, tap];
  const isSecond =
    before &&
    timeStamp - before.timeStamp < DOUBLE_TAP.ms &&
    Math.hypot(clientX - before.clientX, clientY - before.clientY) < DOUBLE_TAP.pixels;
  if (isSecond) {
    tap.preventDefault();
    tap.stopPropagation();
  } else lastTap = { timeStamp, clientX, clientY };
}
addEventListener("click", passOverSecondTap, { capture: true });

export const address = (screen, keys) => `#${screen}?${query(keys)}`;

/** Does it, and tells the coach if the daemon refuses. */
export async function attempt(work, complain = toast) {
  try {
    await work();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    complain(sentence(error.message));
  }
  redraw();
}

export function toast(text) {
  document.querySelector(".toast")?.remove();
  const note = document.body.appendChild(h("p.toast", { role: "alert" }, text));
  setTimeout(() => note.remove(), TOAST_MS);
}

export const button = (label, work, attributes = {}) =>
  h("button", { type: "button", onclick: () => attempt(work), ...attributes }, label);

export const field = (label, attributes, hint) =>
  h("label.field", h("span", label), h("input", attributes), hint && h("small", hint));

export const numberField = (label, name, value, [min, max, step], hint) =>
  field(label, { type: "number", inputmode: "decimal", required: true, name, value, min, max, step }, hint);

/** Its named fields, with numbers as numbers and null for what is empty. */
function valuesOf(form) {
  const valueOf = ({ type, value, checked }) =>
    type === "checkbox" ? checked : value === "" ? null : type === "number" ? Number(value) : value;
  return Object.fromEntries(
    [...form.elements].filter(({ name }) => name).map((each) => [each.name, valueOf(each)]),
  );
}

export const submitting = (work) => (event) => {
  event.preventDefault();
  work(valuesOf(event.target));
};

/**
 * A dialog. `content({update, act})` is drawn again by `update()`; `act(work)` closes it once the work has
 * been done, or else shows why not. With `verb` and `work(values)` it has a button that does so.
 */
export function ask(heading, content, { verb, work, isRisky } = {}) {
  const dialog = document.body.appendChild(h("dialog", { "aria-label": heading }));
  let [problem, isBusy] = [null, false];
  const act = async (deed) => {
    if (isBusy) return;
    [problem, isBusy] = [null, true];
    update();
    // A request that was sent now might take effect long after the coach has given up on it.
    if (feed.state === "lost") problem = "The connection is lost.";
    else await attempt(deed, (text) => (problem = text));
    isBusy = false;
    problem ? update() : dialog.close();
  };
  const form = () =>
    h(
      "form",
      { onsubmit: submitting((values) => work && act(() => work(values))) },
      h("h2", heading),
      h("div.fields", content({ update, act })),
      h("p.problem", { role: "alert", hidden: !problem }, problem),
      h(
        "div.actions",
        button(verb ? "Cancel" : "Close", () => dialog.close()),
        verb && h("button", { class: isRisky ? "risky" : "primary", disabled: isBusy }, verb),
      ),
    );
  const update = () => morph(dialog, h("div", form()));
  dialog.onclose = () => dialog.remove();
  update();
  dialog.showModal();
  return update;
}

/** What was last asked for on this tablet. */
export function remembered(key, usual) {
  return {
    values: { ...usual, ...JSON.parse(localStorage.getItem(key)) },
    remember: (values) => localStorage.setItem(key, JSON.stringify(values)),
  };
}

export const figure = (label, value, unit, isLowerBound) =>
  h(
    "div.figure",
    h("dt", label, isLowerBound && h("span.doubtful", " at least")),
    h(
      "dd",
      isLowerBound && h("b.doubtful", { "aria-hidden": "true" }, "≥"),
      h("b", value),
      value !== NOTHING && unit && h("small", ` ${unit}`),
    ),
  );

export const chips = (event) =>
  h(
    "ul.chips",
    doubts(event).map((text) => h("li", text)),
  );

export const state = (view) => h("span.state", { class: view.state }, STATES[view.state]);

export const empty = (text) => h("p.empty", text);

/** Each row has its `cells`, and may have an `onclick`. On a phone each cell may be headed by itself. */
export function table(headings, rows) {
  const row = ({ cells, onclick = null }) =>
    h(
      "tr",
      { class: onclick && "opens", onclick },
      cells.map((cell, index) => h("td", { "data-heading": headings[index] }, cell)),
    );
  return h(
    "div.scroller",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          headings.map((text) => h("th", text)),
        ),
      ),
      h("tbody", rows.map(row)),
    ),
  );
}
