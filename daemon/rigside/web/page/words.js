// Figures and names as a coach reads them.

export const NOTHING = "–";

export const number = (value, digits = 0) =>
  value === null || value === undefined ? NOTHING : value.toFixed(digits);

export const percent = (share) => (share === null ? NOTHING : `${Math.round(100 * share)}%`);

export function signed(value, digits = 0) {
  if (value === null) return NOTHING;
  const size = Math.abs(value).toFixed(digits);
  return Number(size) === 0 ? `±${size}` : `${value < 0 ? "−" : "+"}${size}`;
}

/** One that is negative is a gain. */
export const fade = (share) => (share < 0 ? "None" : percent(share));

export const change = (share) => (share === null ? NOTHING : `${signed(100 * share)}%`);

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1).replaceAll("`", "");

export const title = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

export const zoneTitle = (zone, name) => (name ? title(name) : zone ? `Zone ${zone}` : "No zone");

/** Of a list of numbers, or of an object's values. */
export const sum = (numbers) => Object.values(numbers).reduce((total, each) => total + each, 0);

export const counted = (count, thing) => `${count} ${thing}${count === 1 ? "" : "s"}`;

export function minutes(seconds) {
  const whole = Math.max(Math.ceil(seconds - 0.001), 0);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const moment = (iso) => MOMENT.format(new Date(iso));

export const MEASURES = {
  force_n: { name: "Force", unit: "N", digits: 0 },
  delta_v_m_s: { name: "Speed change", unit: "m/s", digits: 2 },
};

export const EXERCISES = { squat: "Squats", push_up: "Push-ups", sit_up: "Sit-ups" };

export const STATES = { ok: "Ready", degraded: "Needs attention", silent: "No signal" };

const DOUBTS = {
  unsure: "Unsure",
  clipped: "Beyond the sensors' range",
  gap: "Gaps in the data",
  cut_short: "The signal stopped early",
  sensor_fault: "A sensor has failed",
  outage: "With an outage",
  stopped: "Stopped early",
  unverified: "Markers unverified",
  no_bar: "No bar is known",
  bar_elsewhere: "The bar was not in its way",
  never_crossed: "Never reached the bar",
  crossing_unseen: "Crossing not seen",
  legs_unseen: "Legs not seen",
  takeoff_estimated: "Take-off estimated",
  takeoff_unseen: "Take-off not seen",
  apex_unseen: "Top not seen",
  no_heel: "Heel not seen",
  few_strides: "Few strides",
  no_age: "Age not known",
  age_outside_norms: "No norm for this age",
  no_leg_length: "Leg length not known",
  leg_outside_norms: "No norm for this leg length",
  ongoing: "Still walking",
};

/** The notice about the model says `untaught`, and what a bar was seen to do is never unsure. */
export const doubts = ({ flags, observed }) =>
  flags
    .filter((flag) => flag !== "untaught" && !(flag === "unsure" && observed))
    .map((flag) => DOUBTS[flag] ?? title(flag));
