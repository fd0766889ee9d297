// The page's side of a lesson, which the daemon holds just as it does for `rigside teach`.

import { Refusal, call, path } from "../api.js";
import { h, redraw } from "../dom.js";
import { feed } from "../feed.js";
import { bodyMap } from "../parts/bodymap.js";
import { address, attempt, button, empty, figure } from "../parts/controls.js";
import { vaultAdvice, wishes } from "../parts/wishes.js";
import { cameraPanel } from "../rigs/camera.js";
import { chirp, ring } from "../sound.js";
import { percent, sentence, sum, title } from "../words.js";

const LOOK_EVERY_MS = 300;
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
  let [status, isAfresh, isOwn] = [null, false, false];
  let [asked, answered] = [0, 0];

  /** Each request about a lesson gives its status. */
  async function request(method, where, body) {
    const turn = ++asked;
    const next = await call(method, where, body);
    if (turn < answered && method === "GET") return;
    const [before, now] = [status, next].map(
      (each) => each && { due: each.zone ?? each.posture, done: sum(each.counts) },
    );
    if (before && now.due !== before.due) ring(1);
    else if (before && now.done > before.done) chirp();
    [status, answered] = [next, turn];
    isOwn &&= status.phase === "collecting";
    redraw();
  }

  // It asks often rather than waits for news, since the daemon pauses a lesson whose waiting client has gone.
  const look = () => request("GET", `${lesson}?polling=${isOwn}`).catch(unlessRefused);
  const looking = setInterval(
    () => status && feed.state === "open" && !document.hidden && look(),
    LOOK_EVERY_MS,
  );

  /** With nobody reading the prompts, whatever the rig senses would be given the wrong names. */
  function leave() {
    if (isOwn) call("POST", `${lesson}/pause`, undefined, { keepalive: true }).catch(unlessRefused);
    isOwn = false;
  }
  const leaveIfHidden = () => document.hidden && leave();
  document.addEventListener("visibilitychange", leaveIfHidden);

  const begin = (wish) =>
    attempt(async () => {
      await request("PUT", lesson, wish);
      [isAfresh, isOwn] = [false, true];
      look();
    });
  const step = (label, which) =>
    button(label, () => request("POST", `${lesson}/${which}`), { class: which === "undo" && "repeatable" });
  const afresh = (label) => button(label, () => (isAfresh = true));

  function stage() {
    const { phase, objection } = status;
    const more =
      "zones" in status
        ? { per_zone: Math.min(2 * status.per_zone, 1000) }
        : { per_posture: Math.min(2 * status.per_posture, 20) };
    const actions = {
      collecting: [step("Pause", "pause"), step("Undo", "undo"), step("Train now", "train")],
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
      prompt(feed.state === "open" ? status : { phase: "paused" }),
      h(
        "div.fields",
        status.outcome && result(status.outcome),
        objection && h("p.notice.degraded", sentence(objection)),
      ),
      h("ul.notes", !status.outcome && status.notes.slice(-SHOWN_NOTES).map(([, text]) => h("li", text))),
      h("div.actions", actions[phase]),
    );
  }

  function body(view) {
    if (view.kind === "mocap") return vaultAdvice(name, view);
    if (!status || isAfresh) return wishes(view, status, begin);
    if (view.kind === "camera") return camera.draw(view, stage(), status);
    const progress = (zone) => ({
      class: zone === status.zone && status.phase === "collecting" && "asked",
      text: status.counts[zone - 1],
    });
    return h(
      "section.drill",
      h(
        "div.card.map",
        bodyMap(
          status.zones.map((each, index) => [index + 1, each]),
          progress,
        ),
      ),
      stage(),
    );
  }

  return {
    rig: name,
    hear(message) {
      camera.hear(message);
      // A target that has just been heard may have a lesson left from an earlier run.
      const isNews = status
        ? message.event?.kind === "strike"
        : message.type === "rig" && message.name === name;
      if (message.type === "open" || isNews) look();
    },
    close() {
      leave();
      clearInterval(looking);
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
    h("progress", { max: wanted * names.length, value: sum(counts.map((count) => Math.min(count, wanted))) }),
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
