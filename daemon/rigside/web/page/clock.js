// The daemon's monotonic clock, as this page can know it.
//
// A ping left before the daemon read its clock, and the answer came after. So each one bounds the offset from
// both sides, and the best bound of each side may come from a different ping: Wi-Fi that holds packets back
// in one direction spoils nothing.

const MOST_PINGS = 120;
const TIMED_WITHIN_S = 0.02;

let pings = [];
let offset = null;
let doubt = Infinity;

export function forgetPings() {
  pings = [];
  offset = null;
}

export function notePong(sentMs, daemonS) {
  pings.push({ least: daemonS - performance.now() / 1000, most: daemonS - sentMs / 1000 });
  pings = pings.slice(-MOST_PINGS);
  let [least, most] = [-Infinity, Infinity];
  // Those that contradict the newest are from before a sleep.
  for (const ping of [...pings].reverse()) {
    if (ping.least > most || ping.most < least) break;
    [least, most] = [Math.max(least, ping.least), Math.min(most, ping.most)];
  }
  [offset, doubt] = [(least + most) / 2, (most - least) / 2];
}

/** Null until the first answer. */
export const daemonNow = () => (offset === null ? null : performance.now() / 1000 + offset);

export const isTimed = () => doubt <= TIMED_WITHIN_S;
