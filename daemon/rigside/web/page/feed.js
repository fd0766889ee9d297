// The live connection, which mends itself, and all that it has told.

import { call } from "./api.js";
import { forgetPings, notePong } from "./clock.js";
import { closeDialogs, redraw } from "./dom.js";

const QUIET_MS = 3000;
const RETRY_MS = 700;
const PING_MS = 230; // out of step with the beacons that Wi-Fi delivers by

export const feed = {
  /** "opening", "open", "lost", or "locked" until the token is given. */
  state: "opening",
  rigs: new Map(),
  athletes: new Map(),
  /** These are as the daemon's last heartbeat had them. */
  run: null,
  historyFault: null,
  unixS: 0,
};

const listeners = new Set();
let socket = null;
let alarm = null;
let watched = null;
let roster = null;

/** Each message, and `{type: "open"}` whenever all should be fetched afresh. Returns how to stop. */
export function listen(listener) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function send(message) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}

export function watch(rig) {
  watched = rig;
  send({ type: "watch", rig });
}

export function connect() {
  hangUp();
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/live`);
  socket.onopen = () => {
    forgetPings();
    ping();
  };
  socket.onmessage = ({ data }) => {
    expectNews();
    take(JSON.parse(data));
  };
  socket.onclose = lose;
  expectNews();
}

export async function loadAthletes() {
  const named = Object.entries(await call("GET", "athletes"));
  feed.athletes = new Map(named.sort(([, a], [, b]) => a.name.localeCompare(b.name)));
  redraw();
}

export const athleteName = (id) => (id ? (feed.athletes.get(id)?.name ?? "Unknown athlete") : null);

const ping = () => send({ type: "ping", sent: performance.now() });
setInterval(() => document.hidden || ping(), PING_MS);

function take(message) {
  if (message.type === "pong") return notePong(message.sent, message.now_s);
  if (message.type === "rig") feed.rigs.set(message.name, message.view);
  if (message.type === "beat") beat(message);
  tell(message);
}

function tell(message) {
  listeners.forEach((listener) => listener(message));
  redraw();
}

function beat({ run, rigs, athletes, unix_s, history_fault }) {
  ping(); // a hidden page's timers sleep, and the daemon drops a page that says nothing
  [feed.run, feed.unixS] = [run, unix_s];
  feed.rigs = new Map(rigs.map((name) => [name, feed.rigs.get(name)]));
  if (roster !== (roster = `${run}/${athletes}`)) loadAthletes().catch(() => (roster = null));
  const hasMended = feed.historyFault && !history_fault;
  feed.historyFault = history_fault;
  if (feed.state !== "open" || hasMended) {
    feed.state = "open";
    watch(watched);
    tell({ type: "open" });
  }
}

/** A link that has died says nothing, and may not close for minutes. */
function expectNews() {
  clearTimeout(alarm);
  alarm = setTimeout(lose, QUIET_MS);
}

function hangUp() {
  clearTimeout(alarm);
  if (!socket) return;
  socket.onopen = socket.onmessage = socket.onclose = null;
  socket.close();
  socket = null;
}

async function lose() {
  hangUp();
  if (feed.state === "open") feed.state = "lost";
  redraw();
  // A WebSocket does not say why it was refused.
  const options = { signal: AbortSignal.timeout(QUIET_MS) };
  const status = await call("GET", "athletes", undefined, options).catch((refusal) => refusal.status);
  if (socket) return;
  feed.state = status === 401 ? "locked" : "lost";
  if (feed.state === "lost") alarm = setTimeout(connect, RETRY_MS);
  else closeDialogs();
  redraw();
}
