// One run: what it came to, its epochs and attempts, and a tab about one of them.

import { comparable, compareTab } from "./attempts.js";
import { callsTab } from "./calls.js";
import { candidateStrip, readRivals } from "./candidates.js";
import { claimsTab } from "./claims.js";
import { h } from "./dom.js";
import { feedbackTab, verdictTab } from "./evidence.js";
import { filesTab } from "./files.js";
import { clock, redraw } from "./live.js";
import { badge, empty, notice, tag } from "./parts.js";
import { address, choice, place } from "./place.js";
import { setupTab } from "./setup.js";
import { load, loadChanged, loadRun } from "./source.js";
import { transcriptTab } from "./transcript.js";
import { decidingRound } from "./verdict.js";
import {
  capital,
  cost,
  count,
  date,
  dollars,
  dotted,
  isGoingOn,
  STATES,
  spaced,
  stateOf,
  tokens,
  VERDICTS,
} from "./words.js";

/** @import { Child } from "./dom.js" */
/** @import { Head, Round, View } from "./documents.js" */

/** @param {Head} head */
export function damageNotice({ row, damage }) {
  const rest = row.damage && " What comes before the damage is shown.";
  return (row.damage || damage) && notice("unsure", "This run is damaged.", `${row.damage ?? damage}.`, rest);
}

/** @param {Head} head */
function aboutRun({ row, spec }) {
  const runLink = (/** @type {string} */ id, /** @type {number | null} */ attempt) =>
    h("a", { href: address(["runs", id], { attempt }) }, id);
  const about = [
    h("code", {}, row.id),
    row.agent,
    row.created && date(row.created),
    row.created && row.updated && clock(row.created, row.updated, isGoingOn(row)),
    dotted([tokens(row.usage), dollars(row.usage)]),
    spec?.fork && ["forked from ", runLink(spec.fork.run, spec.fork.attempt)],
    spec?.continues && ["continues ", runLink(spec.continues, null)],
  ];
  return about.map((it) => (it ? h("span", {}, it) : null));
}

/** @param {Head} head @param {Round} round @param {Round | undefined} current */
function roundLink({ row, rounds }, round, current) {
  const { number, attempt, ending } = round;
  const isWorking = isGoingOn(row) && !attempt && round === rounds.at(-1);
  /** @type {[string, import("./documents.js").Tone]} */
  const unjudged = isWorking ? [ending ? "checking" : "working", "busy"] : ["no attempt", "plain"];
  const state = attempt ? VERDICTS[attempt.decision.verdict] : unjudged;
  const work = dotted([
    round.tool_calls && count(round.tool_calls, "tool call"),
    cost(round.usage),
    ending && ending.kind !== "finish" && spaced(ending.kind),
    round.crash && `exit code ${round.crash.code}`,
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
  const spent = h("small", {}, clock(round.from, round.to, isWorking), work && ` · ${work}`);
  return h("a", link, h("div", "line", name, badge(state)), spent, h("small", {}, result));
}

/**
 * The tabs that have something to show, each with its count and the part of the run that it depends on.
 * @param {Head} head
 * @param {Round | undefined} round
 * @param {ReturnType<typeof transcriptTab>} transcript
 * @returns {{name: string, size?: number, version: unknown, draw: () => Child | Promise<Child>}[]}
 */
function tabsOf(head, round, transcript) {
  const { id } = head.row;
  const attempt = round?.attempt;
  const events = async () => (await load(`runs/${id}/transcript`)) ?? [];
  const next = head.rounds.find((it) => round && it.number > round.number);
  const settled = [round?.number, round?.snapshot, round?.outages.length, attempt?.number];
  const versions = comparable(head).map((it) => [it.number, Boolean(it.attempt)]);
  const tabs = [
    {
      name: "verdict",
      version: [settled, head.rounds.length, round?.errors, stateOf(head.row), head.row.application, head.exhibits],
      draw: () => verdictTab(head, round),
    },
    attempt && { name: "claims", version: settled, draw: () => claimsTab(head, attempt) },
    attempt && { name: "feedback", version: [settled, !next], draw: () => feedbackTab(attempt, next) },
    round?.snapshot && { name: "files", version: settled, draw: () => filesTab(head, round) },
    versions.length > 1 && { name: "compare", version: versions, draw: () => compareTab(head, round) },
    {
      name: "transcript",
      version: head.stamp,
      draw: () =>
        events()
          .then(transcript.update)
          .then(() => transcript.node),
    },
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

/** @param {string} id */
function noSuchRun(id) {
  const why = h(
    "p",
    {},
    "No one run has the id ",
    h("code", {}, id),
    ". It may have been pruned, or be part of several ids.",
  );
  return { title: id, node: empty("No such run", why, h("a", { href: address([], { q: id }) }, "Search for it")) };
}

/** @param {string} asked An id, or its start or its end. @returns {Promise<View>} */
export async function runView(asked) {
  const first = await loadRun(asked);
  if (!first) return noSuchRun(asked);
  let head = first;
  const { id } = head.row;
  if (id !== asked && place().path[1] === asked) {
    history.replaceState(null, "", address(["runs", id], Object.fromEntries(place().choices)));
  }
  const [title, about, top, body] = [h("div", "heading"), h("div", "about"), h("div", "stack"), h("div", "stack")];
  const transcript = transcriptTab(id);
  /** @type {import("./candidates.js").Rivals} */
  const rivals = new Map();
  let drawn = "";

  async function show() {
    const { row } = head;
    const round = head.rounds.find((it) => `${it.number}` === choice("attempt")) ?? decidingRound(head);
    const tabs = tabsOf(head, round, transcript);
    const tab = tabs.find((it) => it.name === choice("tab")) ?? tabs[0];
    const links = tabs.map((it, index) => {
      const href = address(["runs", id], {
        attempt: choice("attempt"),
        tab: index ? it.name : null,
      });
      const link = { href, "aria-current": it === tab && "page", "data-key": it.name, "data-press": index + 1 };
      return h("a", link, capital(it.name), it.size ? h("small", {}, it.size) : null);
    });
    const version = JSON.stringify([tab.name, tab.version]);
    const content = version === drawn ? body.firstChild : await tab.draw();
    drawn = version;
    // One round that is over has nothing to add to the heading and the verdict.
    const rounds = head.rounds.length > (isGoingOn(row) ? 0 : 1) && head.rounds.map((it) => roundLink(head, it, round));
    redraw(
      title,
      h("h1", { title: row.title }, row.title ?? id),
      row.kind && tag(row.kind),
      badge(STATES[stateOf(row)]),
    );
    redraw(about, aboutRun(head));
    redraw(
      top,
      damageNotice(head),
      candidateStrip(row, rivals),
      rounds && h("nav", { class: "rounds", "aria-label": "Epochs and attempts" }, rounds),
      h("nav", { class: "tabs", "aria-label": "Parts of the run" }, links),
    );
    if (content !== body.firstChild) redraw(body, content);
  }

  async function refresh() {
    const latest = await loadChanged(`runs/${id}`, head.stamp);
    head = latest ?? head;
    if ((await readRivals(head.row, rivals)) || latest) await show();
    return false;
  }

  // The pictures' mode and size go along to another attempt or tab. They may be chosen after its link was made.
  top.addEventListener("click", ({ target }) => {
    const link = target instanceof Element ? target.closest(".round, .tabs a") : null;
    if (!(link instanceof HTMLAnchorElement)) return;
    const { path, choices } = place(link.hash);
    link.href = address(path, { ...Object.fromEntries(choices), mode: choice("mode"), size: choice("size") });
  });

  await readRivals(head.row, rivals);
  await show();
  return { title: head.row.title ?? id, node: h("div", "stack", h("div", {}, title, about), top, body), refresh };
}
