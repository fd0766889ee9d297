// Every rig at a glance.

import { h } from "../dom.js";
import { athleteName, feed } from "../feed.js";
import { address, state } from "../parts/controls.js";
import { isRounds, phaseOf, timeLeft } from "../parts/rounds.js";
import { postureTitle } from "../rigs/camera.js";
import { gaitVerdict } from "../rigs/gait.js";
import { strikeTitle } from "../rigs/target.js";
import { outcome } from "../rigs/vault.js";
import { counted, minutes, sentence, sum, title } from "../words.js";

const MANY = 6;

export function hallScreen() {
  return {
    draw() {
      const rigs = [...feed.rigs].sort(([a], [b]) => a.localeCompare(b, undefined, { numeric: true }));
      return h("div.hall", { class: rigs.length > MANY && "many" }, rigs.map(tile));
    },
  };
}

function tile([name, view]) {
  const { words, tone } = headline(view);
  const kind =
    view.kind === "mocap" ? Object.keys(view.judges).join(" and ") : view.kind.replace("unheard", "target");
  return h(
    "a.card.tile",
    { href: address("rig", { name }), "data-key": name },
    h("div.spread", h("h2", name), state(view)),
    h("p.hint", [title(kind), athleteName(view.setup.athlete)].filter(Boolean).join(" · ")),
    h("p.headline", { class: tone }, words),
    h("p.hint", view.causes.length ? sentence(view.causes[0]) : footnote(view)),
  );
}

function headline({ state, last, people = {} }) {
  const present = Object.values(people);
  if (state === "silent") return { words: "Not heard", tone: "muted" };
  if (present.length)
    return { words: present.length > 1 ? `${present.length} people` : postureTitle(present[0].posture) };
  if (last?.kind === "strike")
    return { words: strikeTitle(last), tone: last.flags.includes("unsure") && "doubtful" };
  if (last?.kind === "vault") return outcome(last);
  if (last?.kind === "gait") return gaitVerdict(last);
  return { words: "Waiting", tone: "muted" };
}

function footnote({ activity, counts }) {
  if (isRounds(activity))
    return `${phaseOf(activity)} ${minutes(timeLeft(activity))}, round ${activity.round} of ${activity.plan.rounds}`;
  if (activity) return `Drill, ${activity.taken} of ${activity.plan.cues}`;
  return counts && counted(sum(counts), "strike");
}
