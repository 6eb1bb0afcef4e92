// How figures and states are written.

/** @import { Attempt, Row, Tone, Usage, Verdict } from "./documents.js" */

export const NONE = "–";

/** @param {number} number @param {string} noun */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} name */
export const spaced = (name) => name.replaceAll("_", " ");

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {(string | number | false | null | undefined)[]} parts */
export const dotted = (parts) => parts.filter(Boolean).join(" · ");

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.round(milliseconds / 1000);
  if (milliseconds < 9950) return `${(milliseconds / 1000).toFixed(1)} s`;
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

const DATES = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {number | null | undefined} time */
export const date = (time) => (time ? DATES.format(time) : NONE);

/** @param {Usage | null | undefined} usage */
export function dollars(usage) {
  const cost = usage?.cost_usd;
  return cost == null ? "" : `$${cost.toFixed(cost < 0.1 ? 4 : 2)}`;
}

/** @param {Usage | null | undefined} usage */
export function tokens(usage) {
  const all = usage ? usage.input_tokens + usage.output_tokens : 0;
  return all ? `${COMPACT.format(all)} tokens` : "";
}

/** Tokens stand in for a cost that nobody knows. @param {Usage | null | undefined} usage */
export const cost = (usage) => dollars(usage) || tokens(usage);

/** @type {Record<Verdict, [string, Tone]>} */
export const VERDICTS = {
  accept: ["accepted", "good"],
  reject: ["rejected", "bad"],
  unknown: ["unknown", "unsure"],
};

/** @type {Record<string, [string, Tone]>} */
export const STATES = {
  running: ["running", "busy"],
  queued: ["queued", "busy"],
  accepted: ["accepted", "good"],
  exhausted: ["rejected", "bad"],
  budget_spent: ["budget spent", "bad"],
  gave_up: ["gave up", "bad"],
  review: ["needs review", "unsure"],
  unknown: ["unknown", "unsure"],
  infrastructure_failure: ["infrastructure failure", "unsure"],
  stale: ["stale", "unsure"],
  damaged: ["damaged", "unsure"],
  ungated: ["ungated", "plain"],
  cancelled: ["cancelled", "plain"],
};

/** A key of STATES. A damaged run has no verdict that could be trusted. @param {Row} row */
export function stateOf(row) {
  if (row.damage) return "damaged";
  return row.outcome === "unknown" && row.needs_review ? "review" : (row.outcome ?? row.status ?? "damaged");
}

/** @param {Row} row */
export const isGoingOn = (row) => ["running", "queued"].includes(stateOf(row));

/** @type {Record<string, [string, Tone]>} */
export const STANDINGS = {
  fails: ["fails", "bad"],
  stale: ["stale", "unsure"],
  unchecked: ["unchecked", "unsure"],
  holds: ["holds", "good"],
  advisory: ["advisory", "plain"],
  outside: ["not in the bank", "plain"],
};

/** The grounds of a verdict, as a sentence. @param {Attempt} attempt */
export function grounds({ decision }) {
  const clauses = decision.reasons.map(({ reason, claims = 0 }) => {
    const number = typeof claims === "number" ? claims : claims.length;
    const [some, one] = [count(number, "required claim"), number === 1];
    if (reason === "all_hold") return one ? "the one required claim holds" : `all ${some} hold`;
    if (reason === "failed") return `${some} ${one ? "fails" : "fail"}`;
    if (reason === "stale") return `${some} ${one ? "has" : "have"} evidence only about another snapshot`;
    if (reason === "unchecked") return `${some} ${one ? "has" : "have"} no admitted evidence`;
    return reason === "nothing_to_check" ? "the bank has no required claim" : spaced(reason);
  });
  return `${capital(clauses.join(", and "))}.`;
}
