// The page's side of a lesson, which the daemon holds just as it does for `rigside teach`.

import { Refusal, call, path } from "../api.js";
import { h, redraw } from "../dom.js";
import { feed } from "../feed.js";
import { bodyMap } from "../parts/bodymap.js";
import {
  address,
  attempt,
  button,
  empty,
  field,
  figure,
  numberField,
  submitting,
} from "../parts/controls.js";
import { cameraPanel } from "../rigs/camera.js";
import { chirp, ring } from "../sound.js";
import { percent, sentence, title } from "../words.js";

const BUSY = ["collecting", "training"];
const SHOWN_NOTES = 3;
const OBSTACLES = {
  nobody: "Nobody is in view",
  athlete: "Come back into view",
  joints: "Get wholly into view",
  change: "Change your posture",
  stillness: "Keep still",
};

export function teachScreen({ name }) {
  const lesson = path`rigs/${name}/lesson`;
  const camera = cameraPanel(name);
  let [status, notes, following, isAfresh] = [null, [], null, false];

  function take(next) {
    const [before, now] = [status, next].map(
      (each) =>
        each && { due: each.zone ?? each.posture, done: each.counts.reduce((sum, count) => sum + count) },
    );
    if (before && now.due !== before.due) ring(1);
    else if (before && now.done > before.done) chirp();
    notes = [...new Map([...notes, ...next.notes])].slice(-SHOWN_NOTES);
    status = next;
    redraw();
  }

  /** Takes the status that a request gives, and follows the lesson for as long as it is busy. */
  async function follow(method, where, body) {
    const first = await call(method, where, body);
    following?.abort();
    const { signal } = (following = new AbortController());
    if (method === "PUT") [notes, isAfresh] = [[], false];
    take(first);
    (async () => {
      while (BUSY.includes(status.phase))
        take(await call("GET", `${lesson}?after=${status.revision}`, undefined, { signal }));
    })().catch(unlessRefused); // it is taken up again with the connection
  }

  /** With nobody reading the prompts, whatever the rig senses would be given the wrong names. */
  function leave() {
    if (status?.phase === "collecting")
      call("POST", `${lesson}/pause`, undefined, { keepalive: true }).catch(unlessRefused);
  }
  const leaveIfHidden = () => document.hidden && leave();
  document.addEventListener("visibilitychange", leaveIfHidden);

  const begin = (wish) => attempt(() => follow("PUT", lesson, wish));
  const step = (label, which, attributes) =>
    button(label, () => follow("POST", `${lesson}/${which}`), attributes);
  const afresh = (label) => button(label, () => (isAfresh = true));

  function stage() {
    const { phase, objection } = status;
    const more =
      "zones" in status
        ? { per_zone: Math.min(2 * status.per_zone, 1000) }
        : { per_posture: Math.min(2 * status.per_posture, 20) };
    const actions = {
      collecting: [step("Undo", "undo"), step("Pause", "pause"), step("Train now", "train")],
      paused: [
        button("Resume", () => begin({}), { class: "primary" }),
        step("Undo", "undo"),
        step("Train now", "train"),
        afresh("Start again"),
      ],
      trained: [
        button("Collect more", () => begin(more), { class: "primary" }),
        step("Use it anyway", "install"),
        afresh("Start again"),
      ],
      installed: [
        h("a.button.primary", { href: address("rig", { name }) }, "Back to the rig"),
        afresh("New lesson"),
      ],
    };
    return h(
      "div.card.stage",
      prompt(status),
      h(
        "div.fields",
        status.outcome && result(status.outcome),
        objection && h("p.notice.degraded", sentence(objection)),
      ),
      h("ul.notes", !status.outcome && notes.map(([, text]) => h("li", text))),
      h("div.actions", actions[phase]),
    );
  }

  function body(view) {
    if (view.kind === "mocap") return vaultAdvice(name);
    if (!status || isAfresh) return wishes(view, begin);
    if (view.kind === "camera") return camera.draw(view, stage());
    const look = (zone) => ({
      class: zone === status.zone && status.phase === "collecting" && "asked",
      text: status.counts[zone - 1],
    });
    return h(
      "section.drill",
      h(
        "div.card.map",
        bodyMap(
          status.zones.map((each, index) => [index + 1, each]),
          look,
        ),
      ),
      stage(),
    );
  }

  return {
    rig: name,
    hear(message) {
      camera.hear(message);
      if (message.type !== "open") return;
      follow("GET", lesson).catch((error) => {
        unlessRefused(error);
        status = null;
      });
    },
    close() {
      leave();
      following?.abort();
      document.removeEventListener("visibilitychange", leaveIfHidden);
    },
    draw() {
      const view = feed.rigs.get(name);
      return [
        h(
          "div.toolbar",
          h("h1", `Teach ${name}`),
          h("div.actions", h("a.button", { href: address("rig", { name }) }, "Back")),
        ),
        h(
          "div.notices",
          view?.causes.map((cause) => h("p.notice", { class: view.state }, sentence(cause))),
        ),
        view && view.kind !== "unheard" ? body(view) : h("div.card", empty("No rig of that name is heard.")),
      ];
    },
  };
}

function unlessRefused(error) {
  if (!(error instanceof Refusal)) throw error;
}

function wishes(view, begin) {
  const split = (text) =>
    text
      ?.split(",")
      .map((each) => each.trim())
      .filter(Boolean);
  const isCamera = view.kind === "camera";
  const submit = ({ names, ...rest }) => begin({ ...rest, [isCamera ? "postures" : "zones"]: split(names) });
  const fields = isCamera
    ? [
        h(
          "p",
          "Stand nearest to the camera, wholly in view. The page calls each posture, and you hold it for a few seconds.",
        ),
        field(
          "Postures, with commas between",
          { name: "names", required: true, autocapitalize: "none" },
          `It already knows: ${view.postures.join(", ")}.`,
        ),
        h(
          "div.pairs",
          numberField("Holds of each", "per_posture", 3, [2, 20, 1]),
          numberField("Seconds to get into each", "countdown_s", 8, [0, 60, 1]),
        ),
        field("Forget the other postures", { type: "checkbox", name: "only" }),
      ]
    : [
        h("p", "The page calls each zone in turn. Hit it again and again, and vary the force and the angle."),
        field("Zones, with commas between", {
          name: "names",
          value: view.zones.map(([zone, each]) => each ?? `zone_${zone}`).join(", "),
          autocapitalize: "none",
        }),
        numberField("Strikes on each", "per_zone", 20, [3, 1000, 1]),
      ];
  const fresh = field("Begin afresh, even if an unfinished lesson has these names", {
    type: "checkbox",
    name: "fresh",
  });
  return h(
    "form.card.fields.wishes",
    { onsubmit: submitting(submit) },
    fields,
    fresh,
    h("button.primary", "Begin"),
  );
}

function prompt(status) {
  const { phase, counts } = status;
  const settled = { paused: "Paused", training: "Training…", trained: "Not in use yet", installed: "Taught" }[
    phase
  ];
  if (settled)
    return h("div.prompt", h("p.call", { class: phase === "installed" ? "good" : "muted" }, settled));
  const [names, due, wanted] =
    "zones" in status
      ? [status.zones, status.zone, status.per_zone]
      : [status.postures, status.posture, status.per_posture];
  const steps = {
    countdown: `Get into it: ${status.left_s}`,
    holding: `Hold it: ${status.left_s}`,
    waiting: OBSTACLES[status.waiting_for],
  };
  return h(
    "div.prompt",
    h("p.call.cue", title(names[due - 1])),
    h(
      "p.previous",
      h("span", status.stage ? steps[status.stage] : "Hit it"),
      h("b", `${counts[due - 1]} of ${wanted}`),
    ),
    h("progress", {
      max: wanted * names.length,
      value: counts.reduce((sum, count) => sum + Math.min(count, wanted), 0),
    }),
  );
}

function result({ accuracy, accuracy_before, wiring, displaced = {} }) {
  const warnings = [
    wiring,
    ...Object.entries(displaced).map(
      ([old, taught]) => `${title(old)} will now mostly be taken for ${taught}.`,
    ),
  ];
  return [
    h(
      "dl.figures",
      figure("Right, on examples it had not trained on", percent(accuracy)),
      figure("The model before", percent(accuracy_before)),
    ),
    warnings.filter(Boolean).map((text) => h("p.notice.degraded", text)),
  ];
}

const vaultAdvice = (name) =>
  h(
    "div.card.fields.wishes",
    h(
      "p",
      "A runway learns from your labels. Tap Made or Missed after each attempt, or later in the ",
      h("a", { href: address("history", { rig: name, kind: "vault" }) }, "history"),
      ".",
    ),
    h(
      "p",
      "With some of each, whoever looks after the daemon trains a model on its recordings, and names it as this rig's model:",
    ),
    h("pre", "rigside train vault DATA_DIR/recordings --out vault.npz"),
  );
