// Timed rounds: starting them, the clock and the bell.

import { call, path } from "../api.js";
import { daemonNow } from "../clock.js";
import { h, redraw } from "../dom.js";
import { feed, listen } from "../feed.js";
import { canSound, ring } from "../sound.js";
import { minutes } from "../words.js";
import { ask, button, numberField, remembered } from "./controls.js";

const PHASES = { countdown: "Get ready", work: "Work", rest: "Rest", over: "Done" };

export const isRounds = (activity) => activity?.plan.type === "rounds";

export function askForRounds(rig) {
  const { values, remember } = remembered("rounds", { rounds: 3, work_s: 180, rest_s: 60, countdown_s: 5 });
  const fields = () =>
    h(
      "div.pairs",
      numberField("Rounds", "rounds", values.rounds, [1, 100, 1]),
      numberField("Countdown, seconds", "countdown_s", values.countdown_s, [0, 60, 1]),
      numberField("Work, seconds", "work_s", values.work_s, [1, 3600, 1]),
      numberField("Rest, seconds", "rest_s", values.rest_s, [0, 3600, 1]),
    );
  const work = async (plan) => {
    await call("POST", path`rigs/${rig}/rounds`, plan);
    remember(plan);
  };
  ask("Timed rounds", fields, { verb: "Start", work });
}

export function timeLeft({ ends_s, left_s }) {
  const nowS = daemonNow();
  return ends_s === null || nowS === null ? left_s : Math.min(ends_s - nowS, left_s);
}

export const phaseOf = (activity) => (activity.paused ? "Paused" : PHASES[activity.phase]);

export function steering(rig, { paused }) {
  const steer = (step) => () => call("POST", path`rigs/${rig}/${step}`);
  return h(
    "div.actions",
    paused ? button("Resume", steer("resume"), { class: "primary" }) : button("Pause", steer("pause")),
    button("Stop", steer("stop")),
  );
}

export function timer(rig, activity) {
  const { phase, round, plan, paused } = activity;
  return h(
    "section.timer",
    { class: paused ? "paused" : phase },
    h(
      "div",
      h("strong", phaseOf(activity)),
      h("span", `${phase === "rest" ? "Next is round" : "Round"} ${round} of ${plan.rounds}`),
      h("small", { hidden: canSound() }, "Tap anywhere to hear the bell"),
    ),
    h("time", { role: "timer" }, minutes(timeLeft(activity))),
    steering(rig, activity),
  );
}

let followed = null;
let working;

/** The round that is being fought, or null. It goes by the clock, so a slow link cannot hold up the bell. */
function roundAt({ activity }, nowS) {
  if (!isRounds(activity)) return null;
  const hasEnded = activity.ends_s !== null && nowS >= activity.ends_s;
  const { number, round, phase, plan } = activity;
  if ((phase === "work") !== hasEnded) return `${number}/${round}`;
  return hasEnded && !plan.rest_s && round < plan.rounds ? `${number}/${round + 1}` : null;
}

function listenForBell() {
  const [view, nowS, before] = [feed.rigs.get(followed), daemonNow(), working];
  if (!view || nowS === null) return;
  working = roundAt(view, nowS);
  if (before !== undefined && before !== working) ring(working ? 1 : 3);
}

/** The bell of the rig that was last opened goes on ringing on the other screens. */
export function followBell(rig) {
  if (rig !== followed) [followed, working] = [rig, undefined];
}

listen(listenForBell); // a hidden page's timers sleep
setInterval(() => {
  listenForBell();
  if ([...feed.rigs.values()].some((view) => view.activity)) redraw();
}, 100);
