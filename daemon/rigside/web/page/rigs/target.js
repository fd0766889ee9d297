// A target: the body map, the last strike and its waveform.

import { keyOf } from "../api.js";
import { h, s } from "../dom.js";
import { bodyMap } from "../parts/bodymap.js";
import { chart, isNarrow, line } from "../parts/chart.js";
import { chips, empty, figure } from "../parts/controls.js";
import { MEASURES, counted, number, percent, sum, title, zoneTitle } from "../words.js";

const SPAN_MS = [-80, 499];
const ROOM_FOR_A_NAME = 62;

export const strikeTitle = ({ zone, zone_name, flags }) =>
  zone ? zoneTitle(zone, zone_name) + (flags.includes("unsure") ? "?" : "") : "Strike";

export function targetPanel() {
  let contact = null;
  let waveform = null;

  function look({ counts, last }) {
    return (zone) => ({
      class: [
        zone === last?.zone && "last",
        zone === contact?.zone && contact.flags.includes("unsure") && "unsure",
      ],
      text: counts[zone],
      flash: zone === contact?.zone && keyOf(contact),
    });
  }

  return {
    hear(message) {
      if (message.type === "event" && message.event.kind === "contact") contact = message.event;
      if (message.type === "waveform") waveform = message.waveform;
    },
    /** `instead` takes the place of the last strike. */
    draw(view, instead) {
      const total = sum(view.counts);
      const map = view.zones.length
        ? bodyMap(view.zones, look(view))
        : bodyMap([[null, "target"]], look({ counts: { null: total } }));
      return h(
        "section.target",
        h("div.card.map", map, h("p.total", counted(total, "strike"))),
        instead ??
          h(
            "div.column",
            lastStrike(view.last),
            h(
              "div.card.waveform",
              view.last && waveform
                ? trace(waveform, view.activity ? 150 : 220)
                : empty("The waveform comes with the next strike."),
            ),
          ),
      );
    },
  };
}

function lastStrike(strike) {
  if (!strike) return h("div.card.last", h("p.headline.muted", "No strike yet"));
  const { flags, confidence, direction_deg } = strike;
  const isLowerBound = flags.includes("clipped");
  const measured = Object.entries(MEASURES).filter(([key]) => strike[key] !== null);
  const side =
    Math.round(direction_deg) === 0
      ? "straight in"
      : `${number(Math.abs(direction_deg))}° to the ${direction_deg > 0 ? "right" : "left"}`;
  return h(
    "div.card.last",
    h("p.headline", { class: flags.includes("unsure") && "doubtful" }, strikeTitle(strike)),
    h(
      "div.spread",
      h(
        "p.hint",
        [confidence !== null && `Confidence ${percent(confidence)}`, direction_deg !== null && side]
          .filter(Boolean)
          .join(" · "),
      ),
      chips(strike),
    ),
    h(
      "dl.figures.large",
      measured.map(([key, { name, unit, digits }]) =>
        figure(name, number(strike[key], digits), unit, isLowerBound),
      ),
      figure("Peak", number(strike.peak_g, 1), "g", isLowerBound),
    ),
  );
}

function trace({ times_s, sensors_g, states, window_s }, height) {
  const peaks = sensors_g.map((levels) => Math.max(...levels));
  const highest = Math.max(...peaks, 1);
  const ceiling = highest * (1 + 40 / height); // leaves room for the states
  const size = { width: isNarrow() ? 400 : 740, height };
  return chart(
    { label: "Waveform", ...size, xs: SPAN_MS, ys: [0, ceiling], xUnit: "ms", yUnit: "g" },
    (x, y) => {
      const [top, floor, at] = [y(ceiling), y(0), (timeS) => x(1000 * timeS)];
      const band = ([fromS, state], index) => {
        const [left, right] = [at(fromS), at(states[index + 1]?.[0] ?? times_s.at(-1))];
        return s(
          "g.phase",
          { class: state },
          s("rect", { x: left, y: top - 12, width: right - left, height: 24, rx: 4 }),
          right - left > ROOM_FOR_A_NAME && s("text", { x: (left + right) / 2, y: top }, title(state)),
        );
      };
      const curve = (levels, sensor) =>
        s("path.sensor", {
          class: peaks[sensor] === highest && "loudest",
          d: line(levels.map((level, index) => level !== null && [at(times_s[index]), y(level)])),
        });
      return [
        s("rect.window", { x: at(0), y: top + 16, width: at(window_s) - at(0), height: floor - top - 16 }),
        s(
          "text.note",
          { x: at(window_s) + 8, y: top + 32 },
          `Window closed at ${Math.round(1000 * window_s)} ms`,
        ),
        s("g", states.map(band)),
        s("g", sensors_g.map(curve)),
      ];
    },
  );
}
