// Chooses the screen by the address, and draws it under the header.

import { closeDialogs, drawWith, h, morph, redraw } from "./dom.js";
import { connect, feed, listen, watch } from "./feed.js";
import { followBell } from "./parts/rounds.js";
import { athletesScreen } from "./screens/athletes.js";
import { hallScreen } from "./screens/hall.js";
import { historyScreen } from "./screens/history.js";
import { rigScreen } from "./screens/rig.js";
import { lock, tabletScreen, unlock } from "./screens/tablet.js";
import { teachScreen } from "./screens/teach.js";

// A screen has `draw()`, and may have a `rig` to watch, `hear(message)` and `close()`.
const SCREENS = new Map([
  ["rigs", hallScreen],
  ["rig", rigScreen],
  ["teach", teachScreen],
  ["athletes", athletesScreen],
  ["history", historyScreen],
  ["tablet", tabletScreen],
]);
const TABS = { rigs: "Rigs", athletes: "Athletes", history: "History", tablet: "Tablet" };

let screen = null;
let tab = null;

async function navigate() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    history.replaceState(null, "", "/");
    await unlock(token);
  }
  const [name, ...rest] = location.hash.slice(1).split("?");
  screen?.close?.();
  closeDialogs();
  screen = (SCREENS.get(name) ?? hallScreen)(Object.fromEntries(new URLSearchParams(rest.join("?"))));
  tab = Object.hasOwn(TABS, name) ? name : "rigs";
  watch(screen.rig ?? null);
  if (screen.rig) followBell(screen.rig);
  if (feed.state === "open") screen.hear?.({ type: "open" });
  scrollTo(0, 0);
  redraw();
}

function page() {
  if (feed.state === "locked") return h("div", lock());
  const isLost = feed.state === "lost";
  return h(
    "div",
    h(
      "header",
      h("a.brand", { href: "#rigs", "aria-label": "rigside" }, h("i.logo"), h("span", "rigside")),
      h(
        "nav",
        Object.entries(TABS).map(([name, label]) =>
          h("a", { href: `#${name}`, "aria-current": name === tab && "page" }, label),
        ),
      ),
    ),
    h("p.lost", { role: "alert", hidden: !isLost }, "Connection lost. Trying again…"),
    h(
      "p.fault",
      { role: "alert", hidden: !feed.historyFault },
      feed.historyFault && `Nothing is being saved: ${feed.historyFault}`,
    ),
    h("main", { inert: isLost, "data-key": location.hash }, feed.state !== "opening" && screen?.draw()),
  );
}

drawWith(() => morph(document.getElementById("app"), page()));
listen((message) => screen?.hear?.(message));
addEventListener("hashchange", navigate);
addEventListener("resize", redraw);
navigate().then(connect);
