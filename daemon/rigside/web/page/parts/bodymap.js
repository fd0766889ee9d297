// A target's zones: on the dummy, as the striker sees it, or as tiles if they have other names.

import { h, s } from "../dom.js";
import { zoneTitle } from "../words.js";

const HEAD = "M150 6C184 6 206 32 206 70C206 112 182 148 150 148C118 148 94 112 94 70C94 32 116 6 150 6Z";
const TORSO =
  "M122 154H178C190 170 232 172 256 186C276 198 276 226 264 254C248 292 232 322 230 392Q230 414 208 414" +
  "H92Q70 414 70 392C68 322 52 292 36 254C24 226 24 198 44 186C68 172 110 170 122 154Z";
// Each one's corners, which the outline trims, and where its number goes.
const DUMMY = new Map([
  ["head", ["0,0 300,0 300,80 0,80", 150, 48]],
  ["jaw_left", ["0,80 150,80 150,151 0,151", 127, 108]],
  ["jaw_right", ["150,80 300,80 300,151 150,151", 173, 108]],
  ["chest_left", ["0,151 150,151 150,244 112,268 0,268", 94, 220]],
  ["chest_right", ["150,151 300,151 300,268 188,268 150,244", 206, 220]],
  ["solar_plexus", ["150,244 188,268 182,326 118,326 112,268", 150, 291]],
  ["ribs_left", ["0,268 112,268 118,326 96,372 0,372", 86, 304]],
  ["ribs_right", ["300,268 188,268 182,326 204,372 300,372", 214, 304]],
  ["abdomen", ["118,326 182,326 204,372 300,372 300,420 0,420 0,372 96,372", 150, 374]],
]);

/**
 * `zones` are [number, name] pairs. `look(zone)` gives any of a zone's `class`, the `text` on it, and a
 * `flash`, which lights it whenever it changes. With `pick`, zones can be tapped.
 */
export function bodyMap(zones, look, pick) {
  const cells = zones.map(([zone, name]) => {
    const { class: classes, text, flash } = look(zone);
    const attributes = { class: [classes].flat(), "data-zone": zone, onclick: pick && (() => pick(zone)) };
    return { name, label: zoneTitle(zone, name), text, flash, attributes };
  });
  return zones.every(([, name]) => DUMMY.has(name)) ? dummy(cells, pick) : tiles(cells, pick);
}

function dummy(cells, isTappable) {
  const region = ({ name, label, text, flash, attributes }) => {
    const [points, x, y] = DUMMY.get(name);
    return s(
      "g.zone",
      { ...attributes, role: isTappable ? "button" : "img", "aria-label": label },
      s("polygon", { points }),
      s("polygon", { points, class: flash ? "flash" : "dark", "data-key": flash }),
      s("text", { x, y }, text),
    );
  };
  return s(
    "svg.dummy",
    { viewBox: "16 0 268 420" },
    s("clipPath", { id: "outline" }, s("path", { d: HEAD + TORSO })),
    s("path.silhouette", { d: HEAD + TORSO }),
    s("g", { "clip-path": "url(#outline)" }, cells.map(region)),
  );
}

function tiles(cells, isTappable) {
  const tile = ({ label, text, flash, attributes }) =>
    h(
      isTappable ? "button.zone" : "div.zone",
      { ...attributes, type: isTappable && "button" },
      h("i", { class: flash && "flash", "data-key": flash }),
      h("b", text),
      h("span", label),
    );
  return h("div.tiles", cells.map(tile));
}
