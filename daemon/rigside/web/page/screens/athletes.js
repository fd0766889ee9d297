// The athletes: add, change and delete.

import { call, path } from "../api.js";
import { h, redraw } from "../dom.js";
import { feed, loadAthletes } from "../feed.js";
import { address, ask, button, empty } from "../parts/controls.js";
import { editAthlete, matching, searchField } from "../parts/roster.js";

const MS_A_YEAR = 365.25 * 86_400_000;

export function athletesScreen() {
  let typed = "";
  const search = (text) => {
    typed = text;
    redraw();
  };
  return {
    draw: () => [
      h(
        "div.toolbar",
        h("h1", "Athletes"),
        h(
          "div.actions",
          searchField(search),
          button("New athlete", () => editAthlete(null), { class: "primary" }),
        ),
      ),
      h(
        "div.card",
        feed.athletes.size
          ? h("ul.roster", matching(typed).map(row))
          : empty(
              feed.historyFault
                ? "The athletes cannot be read."
                : "Nobody yet. Add an athlete to keep their history.",
            ),
      ),
    ],
  };
}

function row([id, { name, born }]) {
  const age = born && `${Math.floor((1000 * feed.unixS - Date.parse(born)) / MS_A_YEAR)} years`;
  const rigs = [...feed.rigs].filter(([, view]) => view.setup.athlete === id).map(([rig]) => `on ${rig}`);
  return h(
    "li.spread",
    { "data-key": id },
    h("div", h("h2", name), h("p.hint", [age, ...rigs].filter(Boolean).join(" · "))),
    h(
      "div.actions",
      h("a.button", { href: address("history", { athlete: id }) }, "History"),
      button("Edit", () => editAthlete(id)),
      button("Delete", () => askToDelete(id, name)),
    ),
  );
}

function askToDelete(id, name) {
  const work = async () => {
    await call("DELETE", path`athletes/${id}`);
    await loadAthletes();
  };
  const warning = () =>
    h(
      "p",
      "This removes the name and the whole history, and cannot be undone. Recordings stay, and know only an id.",
    );
  ask(`Delete ${name}?`, warning, { verb: "Delete for good", work, isRisky: true });
}
