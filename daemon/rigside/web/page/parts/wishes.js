// What comes before a lesson: the form that asks what to teach.

import { h } from "../dom.js";
import { address, field, numberField, submitting } from "./controls.js";

/** `last` is the status of the lesson before, if there was one. */
export function wishes(view, last, begin) {
  const split = (text) =>
    text
      ?.split(",")
      .map((each) => each.trim())
      .filter(Boolean);
  const isCamera = view.kind === "camera";
  const submit = ({ names, ...rest }) =>
    begin({ ...rest, fresh: true, [isCamera ? "postures" : "zones"]: split(names) });
  const fields = isCamera
    ? [
        h(
          "p",
          "Stand wholly in view, and nearest to the camera unless you tap your skeleton. The page calls each posture, and you hold it for a few seconds.",
        ),
        field(
          "Postures, with commas between",
          { name: "names", value: last?.postures.join(", "), required: true, autocapitalize: "none" },
          `It already knows: ${view.postures.join(", ")}.`,
        ),
        h(
          "div.pairs",
          numberField("Holds of each", "per_posture", last?.per_posture ?? 3, [2, 20, 1]),
          numberField("Seconds to get into each", "countdown_s", 8, [0, 60, 1]),
        ),
        field("Forget the other postures", { type: "checkbox", name: "only" }),
      ]
    : [
        h("p", "The page calls each zone in turn. Hit it again and again, and vary the force and the angle."),
        field("Zones, with commas between", {
          name: "names",
          value: (last?.zones ?? view.zones.map(([zone, each]) => each ?? `zone_${zone}`)).join(", "),
          autocapitalize: "none",
        }),
        numberField("Strikes on each", "per_zone", last?.per_zone ?? 20, [3, 1000, 1]),
      ];
  return h("form.card.fields.wishes", { onsubmit: submitting(submit) }, fields, h("button.primary", "Begin"));
}

export function vaultAdvice(name, { data_dir, is_recorded }) {
  if (!is_recorded)
    return h(
      "p.card.wishes",
      "A runway learns from labelled recordings, and recording is turned off in the configuration.",
    );
  const history = h("a", { href: address("history", { rig: name, kind: "vault" }) }, "history");
  const quoted = (path) => `'${path.replaceAll("'", "'\\''")}'`;
  return h(
    "div.card.fields.wishes",
    h(
      "p",
      "A runway learns from your labels. Tap Made or Missed after each attempt, or later in the ",
      history,
      ".",
    ),
    h(
      "p",
      "With some of each, whoever looks after the daemon trains a model on its recordings, and starts it again:",
    ),
    h(
      "pre",
      `rigside train vault ${quoted(`${data_dir}/recordings`)} --out ${quoted(`${data_dir}/models/${name}.npz`)}`,
    ),
  );
}
