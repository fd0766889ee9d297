// Axes for the drawings.

import { s } from "../dom.js";

const MARGIN = { left: 52, right: 14, top: 14, bottom: 34 };

/** On a phone a drawing has fewer units across, so that its lettering stays large. */
export const isNarrow = () => innerWidth < 700;

function ticks([from, to], most) {
  const rough = (to - from) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(from / step);
  return Array.from(
    { length: Math.floor(to / step) - first + 1 },
    (_, index) => +((first + index) * step).toPrecision(6),
  );
}

/** `content(x, y)` is given the two scales. With no `xUnit` that axis has no ticks. */
export function chart({ label, width, height, xs, ys, xUnit, yUnit }, content) {
  const [right, bottom] = [width - MARGIN.right, height - (xUnit ? MARGIN.bottom : MARGIN.top)];
  const scale =
    ([from, to], start, end) =>
    (value) =>
      +(start + ((value - from) / (to - from)) * (end - start)).toFixed(1);
  const [x, y] = [scale(xs, MARGIN.left, right), scale(ys, bottom, MARGIN.top)];
  return s(
    "svg.chart",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    s(
      "g.axes",
      ticks(ys, height / 55).map((value) => [
        s("line", { x1: MARGIN.left, x2: right, y1: y(value), y2: y(value) }),
        s("text.y", { x: MARGIN.left - 8, y: y(value) }, yUnit ? `${value} ${yUnit}` : value),
      ]),
      xUnit &&
        ticks(xs, width / 95).map((value) =>
          s("text.x", { x: x(value), y: height - 8 }, `${value} ${xUnit}`),
        ),
    ),
    content(x, y),
  );
}

/** Of [x, y] pairs. A null breaks the line: what was not measured is not drawn. */
export const line = (points) =>
  points.map((point, index) => (point ? `${points[index - 1] ? "L" : "M"}${point}` : "")).join("");
