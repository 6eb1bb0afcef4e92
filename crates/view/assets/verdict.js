// The panel that a run opens on: its verdict, why, each verifier's result and the proof; and what a person should review.

import { changeOffer, shellCommand } from "./change.js";
import { blob, prose, shortHash, verbatim } from "./content.js";
import { oldBesideNew } from "./diff.js";
import { h } from "./dom.js";
import { badge, card, facts, fold, later, tag } from "./parts.js";
import { address } from "./place.js";
import { capital, count, dotted, grounds, isGoingOn, STATES, spaced, stateOf, VERDICTS } from "./words.js";

/** @import { Child } from "./dom.js" */
/** @import { Attempt, Claim, Head, Round, Tone, VerifierResult } from "./documents.js" */

/** By the run's state, where its one word says too little. @type {Record<string, string>} */
const HEADLINES = {
  review: "Unknown: this needs your review",
  unknown: "Unknown: there is too little evidence",
  gave_up: "Not accepted: the agent gave up",
  budget_spent: "Not accepted: the budget is spent",
  infrastructure_failure: "Infrastructure failure: there is no verdict",
  ungated: "Nothing was checked: the gate was off",
  stale: "Stale: its process has gone",
};
/** The states that an attempt's verdict accounts for. Any other has its cause in the run's reason. */
const DECIDED = ["accepted", "exhausted", "review", "unknown"];
const BASES = new Map([
  ["measured", "Measured: no model's opinion took part."],
  ["judged", "Judged: a model's opinion took part."],
]);
/** @type {Record<string, [string, Tone]>} */
const RULINGS = { accept: ["accepts", "good"], reject: ["rejects", "bad"], unknown: ["cannot tell", "unsure"] };
/** Items of a list in the panel that show before the rest are folded. */
const MOST_LISTED = 4;
/** Lines from the end of what a failed command wrote. */
const LAST_WORDS = 6;

/** The round that the run's state rests on or, while the run goes on, the last that has a verdict. @param {Head} head */
export function decidingRound({ row, rounds, delivered }) {
  const judged = isGoingOn(row) || row.damage ? rounds.findLast((round) => round.attempt) : undefined;
  return rounds.find((round) => round.number === delivered) ?? judged ?? rounds.at(-1);
}

/** @param {Head} head @param {Round | undefined} round @param {boolean} isFinal @returns {[string, Tone]} */
function headline({ row, account, rounds }, round, isFinal) {
  const state = stateOf(row);
  const [word, tone] = STATES[state];
  if (isFinal) {
    if (row.application === "pending") return ["Accepted, but not applied", "unsure"];
    // A task with no attempts, such as a sequence, has no verdict as a whole.
    if (!rounds.length && row.status === "done" && account.length)
      return [account[0], tone === "good" ? "plain" : tone];
    if (state === "exhausted" && round?.crash) return ["Rejected, after the agent's command failed", tone];
    return [HEADLINES[state] ?? capital(word), tone];
  }
  if (round?.attempt) {
    const [verdict, itsTone] = VERDICTS[round.attempt.decision.verdict];
    return [`Attempt ${round.number}: ${verdict}`, itsTone];
  }
  if (!isGoingOn(row) || round !== rounds.at(-1)) return ["There is no verdict here", "plain"];
  if (round?.ending || row.kind === "check") return ["The verifiers are checking", "busy"];
  return [round ? "The agent is working" : capital(word), "busy"];
}

/** @param {Attempt} attempt */
function causeOf(attempt) {
  const { decision, review = [], doubts = [] } = attempt;
  const open = review.length ? review.map((it) => it.message) : doubts;
  const all = { accept: [], reject: decision.findings.map((it) => it.message), unknown: open }[decision.verdict];
  if (decision.verdict === "accept" && attempt.verifiers?.length) {
    const isProven = Object.values(attempt.proof ?? {}).flat().length > 0;
    return prose(`Every verifier accepts it${isProven ? ", and what failed before now passes" : ""}.`);
  }
  if (!all.length) return prose(grounds(attempt));
  return [prose(all[0].split("\n")[0]), all.length > 1 && h("small", {}, `${all.length - 1} more below`)];
}

/** The lines of the run's reason that nothing else in the panel says. @param {Head} head @param {Attempt} [attempt] */
function endRemarks({ row, reason, apply }, attempt) {
  const said = [...(attempt?.review ?? []).map((it) => it.message), ...(attempt?.doubts ?? [])];
  const saidLines = new Set(said.flatMap((it) => it.split("\n")));
  const isSaid = (/** @type {string} */ line) =>
    saidLines.has(line) || (apply && line.includes(`veri jobs apply ${row.id}`));
  return (reason ?? "")
    .split("\n")
    .filter((line) => !isSaid(line))
    .join("\n");
}

/** @param {string} key @param {Child[]} items */
function shortList(key, items) {
  if (items.length <= MOST_LISTED + 1) return items.length > 0 && items;
  const rest = items.slice(MOST_LISTED);
  return [items.slice(0, MOST_LISTED), fold(key, `${rest.length} more`, () => rest)];
}

/** @param {VerifierResult} result @param {Claim[]} claims */
function verifierResult({ name, verdict, basis, waits_for }, claims) {
  const own = claims.filter((it) => it.standing !== "advisory" && it.evidence.some((one) => one.verifier.id === name));
  const holding = own.filter((it) => it.standing === "holds").length;
  const tally = own.length > 0 && `${holding} of ${count(own.length, "claim")} ${own.length === 1 ? "holds" : "hold"}`;
  const state = waits_for ? badge(["not run", "plain"]) : badge(RULINGS[verdict]);
  const detail = waits_for ? `waits for ${waits_for}` : dotted([basis, tally]);
  return h("li", {}, h("strong", {}, name), state, h("small", {}, detail));
}

/** @param {Head} head @param {Attempt} attempt @param {string} key */
function proofOf(head, { proof = {}, verifiers, decision }, key) {
  const shown = Object.entries(proof).flatMap(([verifier, names]) =>
    names.map((name) =>
      h("div", "proof", h("code", {}, name), h("small", {}, ` failed before, and passes now (${verifier})`)),
    ),
  );
  // A rejection stops before proof is looked for, and the first release looked for none.
  const wasSought = head.changes_project && verifiers && decision.verdict !== "reject";
  return shortList(key, shown) || (wasSought && h("span", "faint", "Nothing was shown to fail before and pass now."));
}

/** @param {Round} round */
function agentTrouble({ crash, errors }) {
  if (!crash) return errors.length > 0 && prose(errors[errors.length - 1]);
  const end = (/** @type {string} */ text) => verbatim(text.trimEnd().split("\n").slice(-LAST_WORDS).join("\n"));
  return [`Its command exited with code ${crash.code}. The end of its stderr:`, later(blob(crash.stderr, "", end))];
}

/** @param {Head} head @param {Round | undefined} round */
function restOfRun(head, round) {
  const { row, rounds } = head;
  const last = isGoingOn(row) ? rounds.at(-1) : decidingRound(head);
  if (!last || last === round) return null;
  const link = h("a", { href: address(["runs", row.id], { attempt: last.number }) }, `attempt ${last.number}`);
  return h("div", "line", badge(STATES[stateOf(row)]), h("span", {}, "See ", link, "."));
}

/** @param {Head} head @param {Round | undefined} round @param {Claim[]} claims */
export function verdictPanel(head, round, claims) {
  const { row } = head;
  const [state, attempt] = [stateOf(row), round?.attempt ?? undefined];
  const key = `${row.id}/${round?.number}`;
  const isFinal = !isGoingOn(row) && !row.damage && round === decidingRound(head);
  const [title, tone] = headline(head, round, isFinal);
  const remarks = isFinal ? endRemarks(head, attempt) : "";
  const isOfAttempt = attempt && (!isFinal || DECIDED.includes(state) || !remarks);
  const verifiers = (attempt?.verifiers ?? []).map((it) => verifierResult(it, claims));
  const outages = [...new Set(round?.outages)].filter((why) => !remarks.includes(why));
  const isResumable = isFinal && (state === "stale" || state === "infrastructure_failure") && row.kind !== "check";
  const rows = facts([
    ["Agent", round && agentTrouble(round)],
    ["Verifiers", verifiers.length > 0 && h("ul", "verifiers", verifiers)],
    ["Could not run", outages.length > 0 && outages.map(prose)],
    ["Proof", attempt && proofOf(head, attempt, `${key}/proof`)],
    ["Notes", shortList(`${key}/notes`, (attempt?.notes ?? []).map(prose))],
    ["At its end", isOfAttempt && remarks && prose(remarks)],
    ["Change", isFinal && changeOffer(head)],
    ["To carry on", isResumable && shellCommand(["veri", "jobs", "resume", row.id])],
    ["The run", restOfRun(head, round)],
  ]);
  const basis = attempt && [BASES.get(attempt.decision.basis), h("span", "snapshot", shortHash(attempt.snapshot))];
  const why = isOfAttempt ? causeOf(attempt) : remarks && prose(remarks);
  return h(
    "section",
    `verdict ${tone}`,
    h("header", {}, h("h2", {}, title), basis && h("small", "basis", basis), why && h("div", "why", why)),
    rows.children.length > 0 && rows,
  );
}

/** What the harness could not tell. The panel's one line says all there is of a single plain doubt. @param {Attempt} attempt */
export function reviewCard({ decision, review = [], doubts = [] }) {
  if (decision.verdict !== "unknown") return null;
  /** @type {import("./documents.js").Review[]} */
  const all = review.length ? review : doubts.map((message) => ({ message }));
  const isInPanel = all.length === 1 && !all[0].message.includes("\n");
  const hasTexts = (/** @type {(typeof all)[number]} */ it) => it.old !== undefined || it.new !== undefined;
  if (!all.length || (isInPanel && !hasTexts(all[0]))) return null;
  const items = all.map((it) =>
    h(
      "li",
      {},
      it.kind && h("div", "line", tag(spaced(it.kind)), it.path && h("code", {}, it.path), h("small", {}, it.verifier)),
      !isInPanel && prose(it.message),
      hasTexts(it) && oldBesideNew(it.old ?? "", it.new ?? ""),
    ),
  );
  return card("To review", all.length > 1 && count(all.length, "item"), h("ol", "reviews", items));
}
