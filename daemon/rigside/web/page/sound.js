// The bell and the other sounds, made here so that there is no file to fetch.

import { redraw } from "./dom.js";

// A struck bell's overtones are not whole multiples. Each is a pitch in Hz, a loudness and a life in seconds.
const BELL = [
  [840, 0.5, 1.8],
  [1690, 0.3, 1.1],
  [2310, 0.2, 0.7],
  [3570, 0.1, 0.4],
];

let audio = null;

export const canSound = () => audio?.state === "running";

// A browser allows sound, and keeps its screen on, only after a tap.
addEventListener("click", () => {
  if (navigator.audioSession) navigator.audioSession.type = "playback"; // or an iPad's silent mode mutes it
  audio ??= Object.assign(new AudioContext(), { onstatechange: redraw });
  audio.resume();
  navigator.wakeLock?.request("screen").catch(() => {});
});

function play(tones, afterS = 0) {
  if (!canSound()) return;
  const fromS = audio.currentTime + afterS;
  for (const [frequency, loudness, lifeS] of tones) {
    const [tone, level] = [new OscillatorNode(audio, { frequency }), new GainNode(audio)];
    level.gain.setValueAtTime(loudness / 2, fromS).exponentialRampToValueAtTime(0.001, fromS + lifeS);
    tone.connect(level).connect(audio.destination);
    tone.start(fromS);
    tone.stop(fromS + lifeS);
  }
}

export function ring(times) {
  for (let stroke = 0; stroke < times; stroke++) play(BELL, 0.28 * stroke);
}

export const chirp = () => play([[1320, 0.6, 0.18]]);

export const buzz = () =>
  play([
    [196, 0.8, 0.35],
    [208, 0.8, 0.35],
  ]);
