// Why an attempt got its verdict: the findings, beside what the task has to show.

import { boxedPicture, centre, closeUps, markFinding } from "./comparison.js";
import { figure, gallery, prose, verbatim } from "./content.js";
import { every, fill, h } from "./dom.js";
import { exhibits } from "./exhibits.js";
import { filesTab } from "./files.js";
import { card, empty, fold, notice, paged, tag } from "./parts.js";
import { choice, remember } from "./place.js";
import { load } from "./source.js";
import { claimLink, sourced } from "./sources.js";
import { decidingRound, reviewCard, verdictPanel } from "./verdict.js";
import { capital, count, spaced } from "./words.js";

/** @import { Attempt, Examined, Finding, Head, Round } from "./documents.js" */

/** @param {Head} head @param {Attempt} attempt @returns {Promise<Examined>} */
export const loadAttempt = async (head, { number }) =>
  (await load(`runs/${head.row.id}/attempts/${number}`)) ?? { claims: [], exhibits: [], damage: "It has gone." };

/** What the run came to, in its task's words. @param {Head} head @param {Set<string>} linked The claims that have a source. */
function accountCard({ account, rounds, row }, linked) {
  const [first, ...rest] = account.join("\n").split("\n");
  // With no rounds, the first line is the panel's headline.
  const title = (rounds.length > 0 || row.status !== "done") && first && h("h2", {}, first);
  const text = rest.join("\n").replace(/^\n+|\n+$/g, "");
  // A line such as "  a = 1,200" cites the claim `a`.
  const parts = text.split(/(?<=^ +)(\S+)(?= = )/m).map((it, at) => (at % 2 && linked.has(it) ? claimLink(it) : it));
  const hasColumns = /\S {3}/.test(text) && !linked.size;
  return (
    (title || text) && h("div", "account", title, text && (hasColumns ? verbatim(text) : h("div", "prose", parts)))
  );
}

/** @param {Finding} finding @param {number} number @param {import("./comparison.js").Pick} pick @param {boolean} namesVerifier */
function findingItem({ kind, message, selector, verifier }, number, pick, namesVerifier) {
  const [first, ...rest] = message.split("\n");
  const button = h(
    "button",
    { type: "button", "data-step": "", "data-key": `finding/${number}` },
    h("span", "number", number),
    tag(spaced(kind)),
    namesVerifier && h("small", {}, verifier),
    selector && !message.includes(selector) && h("code", {}, selector),
  );
  const onclick = () => getSelection()?.type !== "Range" && pick(number);
  const more = rest.join("\n").replace(/^\n+/, "");
  const words = [prose(first), more.trim() && verbatim(more)];
  return h("li", { "data-finding": number, onclick }, button, words, h("div", "close-ups"));
}

/** @param {Head} head @param {Attempt} attempt @param {Examined} examined @param {boolean} isAlone Whether the address is about this run. */
function examination(head, attempt, examined, isAlone) {
  const { findings } = attempt.decision;
  const key = `${head.row.id}/${attempt.number}`;
  const pairs = examined.exhibits.flatMap(([, it]) => (it.kind === "comparison" ? [[it.expected, it.actual]] : []));
  const steps = examined.exhibits.flatMap(([, it]) => (it.kind === "flow" ? it.steps : []));
  const compared = [...pairs.flat(), ...steps.flatMap((it) => it.after ?? [])];
  const others = Object.keys(attempt.pictures).filter((name) => !compared.includes(name));
  /** The pictures in which a finding has its boxes. @param {number} number */
  function picturesOf(number) {
    const own = Object.keys(findings[number - 1]?.boxes ?? {});
    return pairs.find((pair) => pair.some((name) => own.includes(name))) ?? (steps.length ? own : []);
  }
  const hasPictures = Object.keys(attempt.pictures).length > 0;
  const root = h("div", `examination${hasPictures && findings.length ? " beside" : ""}`);

  /** @param {number} number */
  function select(number) {
    root.dataset.picked = String(number);
    markFinding(root, number);
    for (const slot of every(".close-ups", root)) {
      fill(slot, slot.matches(".picked > *") && closeUps(attempt, picturesOf(number), number));
    }
  }
  /** @param {number} number */
  function pick(number) {
    select(number);
    if (isAlone) remember({ finding: number });
    every(".box.picked", root).forEach(centre);
    // Only where the findings stay in sight may the window move to the box.
    const stays = getComputedStyle(root.children[0]).position === "sticky";
    if (stays) root.querySelector(".box.picked")?.scrollIntoView({ block: "nearest" });
    root.querySelector("li.picked")?.scrollIntoView({ block: "nearest" });
  }

  const list = h("ol", "findings");
  const hasSeveral = (attempt.verifiers?.length ?? 0) > 1;
  const more = paged(list, findings, (finding, index) => findingItem(finding, index + 1, pick, hasSeveral));
  const pictures = () => others.map((name) => card(capital(name), null, boxedPicture(attempt, name, pick)));
  fill(
    root,
    findings.length > 0 && card(count(findings.length, "finding"), null, list, more),
    h(
      "div",
      "stack",
      examined.damage && notice("unsure", "The evidence is damaged.", examined.damage),
      compared.length === 0 && pictures(),
      exhibits(examined.exhibits, { key, attempt, claims: examined.claims, pick }),
      compared.length > 0 && others.length > 0 && fold(`${key}/more`, count(others.length, "more picture"), pictures),
    ),
  );
  if (hasPictures) select(Number((isAlone && choice("finding")) || 1));
  return root;
}

/** @param {Head} head @param {Round | undefined} round */
export async function verdictTab(head, round, isAlone = true) {
  const attempt = round?.attempt;
  const examined = attempt && (await loadAttempt(head, attempt));
  const claims = examined?.claims ?? [];
  const account = round === decidingRound(head) && accountCard(head, sourced(examined?.exhibits ?? [], claims));
  const [panel, whole] = [verdictPanel(head, round, claims), exhibits(head.exhibits, { key: head.row.id })];
  if (attempt && examined)
    return [panel, reviewCard(attempt), account, examination(head, attempt, examined, isAlone), whole];
  if (head.exhibits.length) return [panel, whole, account];

  const given = gallery(Object.entries(head.given).map(([name, hash]) => figure(hash, name)));
  const files = round?.snapshot && (await filesTab(head, round));
  return [panel, account, files, given && card("Given to the agent", null, h("div", "padded", given))];
}

/** @param {Attempt} attempt @param {Round | undefined} next */
export function feedbackTab({ feedback, decision }, next) {
  if (feedback === null) {
    const why =
      decision.verdict === "reject" ? "The agent was not told of these findings." : "Only a rejection has it.";
    return empty("No feedback", h("p", {}, why));
  }
  return card(
    "Feedback",
    next ? "exactly as it was sent" : "no epoch has followed, so it was not sent",
    verbatim(feedback),
  );
}
