// One run: what it came to, its epochs and attempts, and a tab about one of them.

import { callsTab } from "./calls.js";
import { claimsTab } from "./claims.js";
import { prose } from "./content.js";
import { fill, h, keepingFocus } from "./dom.js";
import { evidenceTab, feedbackTab } from "./evidence.js";
import { filesTab } from "./files.js";
import { badge, empty, notice, tag } from "./parts.js";
import { address, choice } from "./place.js";
import { setupTab } from "./setup.js";
import { load, loadChanged } from "./source.js";
import { transcriptTab } from "./transcript.js";
import {
  capital,
  cost,
  count,
  date,
  dollars,
  dotted,
  duration,
  STATES,
  spaced,
  stateOf,
  tokens,
  VERDICTS,
} from "./words.js";

/** @import { Child } from "./dom.js" */
/** @import { Head, Round, View } from "./documents.js" */

/** The last round with an attempt, or else the last. @param {Head} head */
export const lastRound = ({ rounds }) => rounds.findLast((round) => round.attempt) ?? rounds.at(-1);

/** @param {Head} head */
export function damageNotice({ row, damage }) {
  const rest = row.damage && " What comes before the damage is shown.";
  return (row.damage || damage) && notice("unsure", "This run is damaged.", `${row.damage ?? damage}.`, rest);
}

/** What the run came to, in its task's words. @param {Head} head */
export function accountOf({ account, reason }) {
  const said = [...account, reason].filter(Boolean).join("\n");
  const hasColumns = account.slice(1).some((line) => /\S {3}/.test(line));
  if (hasColumns)
    return h("div", "account", prose(account[0]), h("pre", {}, [...account.slice(1), reason].join("\n").trim()));
  return said && h("div", account.length ? "account" : "account brief", prose(said));
}

/** @param {Head} head */
function heading(head) {
  const { row, spec } = head;
  const runLink = (/** @type {string} */ id, /** @type {number | null} */ attempt) =>
    h("a", { href: address(["runs", id], { attempt }) }, id);
  const about = [
    h("code", {}, row.id),
    row.agent,
    row.created && date(row.created),
    row.created && row.updated && duration(row.updated - row.created),
    dotted([tokens(row.usage), dollars(row.usage)]),
    spec?.fork && ["forked from ", runLink(spec.fork.run, spec.fork.attempt)],
    spec?.continues && ["continues ", runLink(spec.continues, null)],
  ];
  const isStale = stateOf(row) === "stale";
  return [
    h(
      "div",
      "heading",
      h("h1", {}, row.title ?? row.id),
      row.kind && tag(row.kind),
      badge(STATES[stateOf(row)]),
      h("div", "about", ...about.map((it) => (it ? h("span", {}, it) : null))),
    ),
    damageNotice(head),
    isStale &&
      notice("unsure", "Its process has gone.", h("code", {}, `veri jobs resume ${row.id}`), " carries it on."),
    accountOf(head),
  ];
}

/** @param {Head} head @param {Round} round @param {Round | undefined} current */
function roundLink({ row }, round, current) {
  const { number, attempt, ending } = round;
  const isWorking = row.status === "running" && !attempt;
  /** @type {[string, import("./documents.js").Tone]} */
  const unjudged = isWorking ? [ending ? "checking" : "working", "busy"] : ["no attempt", "plain"];
  const state = attempt ? VERDICTS[attempt.decision.verdict] : unjudged;
  const work = dotted([
    duration(round.to - round.from),
    round.tool_calls && count(round.tool_calls, "tool call"),
    cost(round.usage),
    ending && ending.kind !== "finish" && spaced(ending.kind),
  ]);
  const result =
    attempt &&
    dotted([
      attempt.decision.basis,
      attempt.decision.findings.length && count(attempt.decision.findings.length, "finding"),
      attempt.new_claims.length && count(attempt.new_claims.length, "new claim"),
      cost(round.gate_usage) && `judges ${cost(round.gate_usage)}`,
    ]);
  const offset = current ? number - current.number : 0;
  const link = {
    class: `round ${state[1]}`,
    href: address(["runs", row.id], { attempt: number, tab: choice("tab") }),
    "aria-current": round === current && "step",
    "data-key": `round/${number}`,
    "data-press": (offset === 1 && "]") || (offset === -1 && "["),
  };
  const name = h("strong", {}, `${round.message ? "Epoch" : "Attempt"} ${number}`);
  return h("a", link, h("div", "line", name, badge(state)), h("small", {}, work), h("small", {}, result));
}

/**
 * The tabs that have something to show, each with its count and the part of the run that it depends on.
 * @param {Head} head
 * @param {Round | undefined} round
 * @returns {{name: string, size?: number, version: unknown, draw: () => Child | Promise<Child>}[]}
 */
function tabsOf(head, round) {
  const { id } = head.row;
  const attempt = round?.attempt;
  const events = async () => (await load(`runs/${id}/transcript`)) ?? [];
  const next = head.rounds.find((it) => round && it.number > round.number);
  const settled = [round?.number, round?.snapshot, round?.outages.length, attempt?.number];
  const tabs = [
    {
      name: "evidence",
      size: attempt?.decision.findings.length,
      version: [settled, head.exhibits],
      draw: () => evidenceTab(head, round),
    },
    attempt && { name: "claims", version: settled, draw: () => claimsTab(head, attempt) },
    attempt && { name: "feedback", version: [settled, !next], draw: () => feedbackTab(attempt, next) },
    round?.snapshot && { name: "files", version: settled, draw: () => filesTab(head, round) },
    { name: "transcript", version: head.stamp, draw: async () => transcriptTab(await events(), id) },
    head.calls > 0 && {
      name: "calls",
      size: head.calls,
      version: head.calls,
      draw: async () => callsTab(await events(), id),
    },
    { name: "setup", version: [head.started, head.output], draw: () => setupTab(head) },
  ];
  return tabs.flatMap((tab) => (tab ? [tab] : []));
}

/** @param {string} id @returns {Promise<View>} */
export async function runView(id) {
  /** @type {Head} */
  let head = await load(`runs/${id}`);
  if (!head) {
    return {
      title: id,
      node: empty("No such run", h("p", {}, h("code", {}, id), " is not here. It may have been pruned.")),
    };
  }
  const [top, body] = [h("div", "stack"), h("div", "stack")];
  let drawn = "";

  async function show() {
    const round = head.rounds.find((it) => `${it.number}` === choice("attempt")) ?? lastRound(head);
    const tabs = tabsOf(head, round);
    const tab = tabs.find((it) => it.name === choice("tab")) ?? tabs[0];
    const links = tabs.map((it, index) => {
      const href = address(["runs", id], { attempt: choice("attempt"), tab: index ? it.name : null });
      const link = { href, "aria-current": it === tab && "page", "data-key": it.name, "data-press": index + 1 };
      return h("a", link, capital(it.name), it.size ? h("small", {}, it.size) : null);
    });
    const rounds = head.rounds.map((it) => roundLink(head, it, round));
    const version = JSON.stringify([tab.name, tab.version]);
    const content = version === drawn ? null : [await tab.draw()];
    drawn = version;
    keepingFocus(() => {
      fill(
        top,
        heading(head),
        rounds.length > 0 && h("nav", { class: "rounds", "aria-label": "Epochs and attempts" }, rounds),
        h("nav", { class: "tabs", "aria-label": "Parts of the run" }, links),
      );
      if (content) fill(body, content);
    });
  }

  async function refresh() {
    const latest = await loadChanged(`runs/${id}`, head.stamp);
    if (!latest) return false;
    head = latest;
    await show();
  }

  await show();
  return { title: head.row.title ?? id, node: h("div", "stack", top, body), refresh };
}
