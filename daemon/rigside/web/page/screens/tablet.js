// Getting the page onto another tablet, and giving the token on that one.

import { call } from "../api.js";
import { h } from "../dom.js";
import { connect } from "../feed.js";
import { attempt, field, submitting } from "../parts/controls.js";

let problem = null;

export async function unlock(token) {
  problem = null;
  await attempt(
    () => call("POST", "session", { token }),
    (text) => (problem = text),
  );
  if (!problem) connect();
}

export const lock = () =>
  h(
    "form.card.lock",
    { onsubmit: submitting(({ token }) => unlock(token)) },
    h("i.logo"),
    h("h1", "Enter the token"),
    h(
      "p.hint",
      "Another tablet shows it under Tablet. So does ",
      h("code", "rigside pair"),
      " on the daemon's machine.",
    ),
    field("Token", {
      name: "token",
      required: true,
      autocomplete: "off",
      autocapitalize: "characters",
      spellcheck: "false",
    }),
    h("p.problem", { role: "alert", hidden: !problem }, problem),
    h("button.primary", "Open"),
  );

export function tabletScreen() {
  let pairing = null;
  const invitation = ({ url, token, qr }) => [
    h("img", { src: qr, alt: "QR code of the link" }),
    h(
      "div.fields",
      h("h2", "Point the tablet's camera at the code"),
      h("p", "Or open ", h("code", url.split("#")[0]), " and type this token:"),
      h("p.token", token),
      h("p.hint", "Whoever has it can see and change everything here."),
    ),
  ];
  const advice = () =>
    h(
      "div.fields",
      h("h2", "Only this computer can open the page"),
      h("p", "To let tablets in, add this to the configuration and start the daemon again:"),
      h("pre", '[web]\nlisten = "0.0.0.0:8750"'),
      h("p", h("code", "rigside pair"), " then shows a code for the tablet's camera."),
    );
  return {
    hear: ({ type }) => type === "open" && attempt(async () => (pairing = await call("GET", "pairing"))),
    draw: () => [
      h("div.toolbar", h("h1", "Add a tablet")),
      pairing && h("div.card.pairing", pairing.url ? invitation(pairing) : advice()),
    ],
  };
}
