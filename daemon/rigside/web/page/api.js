// The daemon's HTTP API.

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** path`rigs/${name}/setup`: whatever is put in stays one part of the address. */
export const path = (texts, ...parts) => String.raw({ raw: texts }, ...parts.map(encodeURIComponent));

/** Without the keys that have no value. */
export const query = (keys) => new URLSearchParams(Object.entries(keys).filter(([, value]) => value));

export async function call(method, where, body, options) {
  let response, answer;
  try {
    response = await fetch(`/api/${where}`, { method, body: body && JSON.stringify(body), ...options });
    answer = await response.json();
  } catch {
    throw new Refusal("The daemon does not answer.", 0);
  }
  if (!response.ok) throw new Refusal(answer.error, response.status);
  return answer;
}

export const events = (selection) => call("GET", `events?${query(selection)}`);

export const keyOf = (event) => `${event.run}/${event.seq}`;
