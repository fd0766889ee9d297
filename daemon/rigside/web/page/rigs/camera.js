// A camera: skeletons, and each person's posture and counts.

import { h, s } from "../dom.js";
import { athleteName } from "../feed.js";
import { line } from "../parts/chart.js";
import { attempt, button, empty, figure } from "../parts/controls.js";
import { setUp } from "../parts/roster.js";
import { EXERCISES, sum, title } from "../words.js";

// In COCO's order of joints.
const LIMBS = [
  [9, 7, 5, 6, 8, 10],
  [15, 13, 11, 12, 14, 16],
  [5, 11],
  [6, 12],
];
const FACE_JOINTS = 5;
const COLOURS = 6;
const [WIDTH, HEIGHT, MARGIN] = [640, 520, 50];
const SHRINKING = 0.002;

/** The least and the most on each axis. */
const extent = (points) =>
  [0, 1].map((axis) => [Math.min, Math.max].map((end) => end(...points.map((point) => point[axis]))));

export function postureTitle(event) {
  if (!event || event.flags.includes("too_few_joints")) return "Not seen well";
  return title(event.posture) + (event.flags.includes("unsure") ? "?" : "");
}

export function cameraPanel(rig) {
  let bodies = [];
  let bounds = null;

  /** The picture's size is not known, so the view takes in wherever people have lately been. */
  function frame(joints) {
    const now = extent(joints);
    bounds = (bounds ?? now).map(([low, high], axis) => {
      const [least, most] = now[axis];
      return [
        Math.min(least, low + SHRINKING * (least - low)),
        Math.max(most, high + SHRINKING * (most - high)),
      ];
    });
  }

  function place([x, y]) {
    const [[left, right], [top, bottom]] = bounds;
    const scale = Math.min(
      (WIDTH - 2 * MARGIN) / (right - left),
      (HEIGHT - 2 * MARGIN) / (bottom - top),
      1e6,
    );
    return [WIDTH / 2 + scale * (x - (left + right) / 2), HEIGHT / 2 + scale * (y - (top + bottom) / 2)].map(
      Math.round,
    );
  }

  function skeleton([person, joints], choose, followed) {
    const points = joints.map((joint) => (joint[2] > 0 ? place(joint) : null));
    const [seen, face] = [points.filter(Boolean), points.slice(0, FACE_JOINTS).filter(Boolean)];
    const mean = (some, axis) => sum(some.map((point) => point[axis])) / some.length;
    if (!seen.length) return null;
    const [[left, right], [top, bottom]] = extent(seen);
    const size = Math.max(right - left, bottom - top);
    return s(
      "g.skeleton",
      {
        class: [`colour${person % COLOURS}`, followed && followed !== Number(person) && "dimmed"],
        onclick: () => attempt(() => choose?.(person)),
      },
      s("rect", { x: left, y: top, width: right - left, height: bottom - top }), // to be tapped
      s("path", {
        d: LIMBS.map((limb) => line(limb.map((joint) => points[joint]))).join(""),
        "stroke-width": Math.max(size / 36, 3),
      }),
      face.length > 0 && s("circle", { cx: mean(face, 0), cy: mean(face, 1), r: size / 18 }),
      s("text", { x: (left + right) / 2, y: Math.min(bottom + 30, HEIGHT - 8) }, person),
    );
  }

  return {
    hear(message) {
      if (message.type !== "skeletons") return;
      bodies = Object.entries(message.bodies);
      const joints = bodies.flatMap(([, each]) => each.filter((joint) => joint[2] > 0));
      if (joints.length) frame(joints);
    },
    /** In a `lesson`, all but the one who is being followed are dimmed. */
    draw(view, instead, lesson) {
      const shown = view.state === "silent" || !bounds ? [] : bodies;
      const choose = view.setup.athlete || lesson ? (person) => setUp(rig, { person: Number(person) }) : null;
      const ids =
        view.state === "silent"
          ? []
          : [...new Set([...Object.keys(view.people), ...shown.map(([person]) => person)])];
      const card = (person) => personCard(person, view, ids.length > 1 && choose);
      return h(
        "section.camera",
        h(
          "div.card",
          s(
            "svg.scene",
            { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Skeletons" },
            shown.map((each) => skeleton(each, choose, lesson?.person)),
          ),
        ),
        instead ??
          h(
            "div.column.people",
            { class: ids.length > 2 && "crowd" },
            ids.length ? ids.map(card) : h("div.card", empty("Nobody is in view.")),
          ),
      );
    },
  };
}

function personCard(person, view, choose) {
  const { posture = null, counts = {} } = view.people[person] ?? {};
  const name = Number(person) === view.person && athleteName(view.setup.athlete);
  const tone =
    !posture || posture.posture === "unknown" ? "muted" : posture.flags.includes("unsure") && "doubtful";
  return h(
    "div.card.person",
    h(
      "div.spread",
      h("h3", h("i", { class: `colour${person % COLOURS}` }, person), name || "Person"),
      choose && !name && button("Is the athlete", () => choose(person)),
    ),
    h("p.headline", { class: tone }, postureTitle(posture), tone === "doubtful" && h("small", " unsure")),
    h(
      "dl.figures.large",
      Object.entries(counts).map(([exercise, count]) => figure(EXERCISES[exercise], count)),
    ),
  );
}
