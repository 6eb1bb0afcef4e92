// All that happened in a run, in order, with each tool's result under its call.

import { admission, callBody, callTitle } from "./calls.js";
import { blob, data, figure, gallery, prose, verbatim } from "./content.js";
import { fill, h } from "./dom.js";
import { badge, fold, later, notice, paged, search, sought } from "./parts.js";
import { address } from "./place.js";
import { cost, count, dotted, duration, STATES, spaced, VERDICTS } from "./words.js";

/** @import { Child } from "./dom.js" */
/** @import { Activity, Happening, Hash, ToolCall, ToolResult } from "./documents.js" */
/** @typedef {Happening & {reply?: ToolResult, images: Hash[]}} Entry */
/** @typedef {[who: string, what: Child] | null} Told */

/** Characters of a folded entry's one line. */
const GLIMPSE = 200;

/** Joins results and pictures to the calls that they answer. @param {Happening[]} events */
function entriesOf(events) {
  const shown = new Set(events.flatMap((event) => (event.type === "shown" ? event.pictures : [])));
  /** @type {Entry[]} */
  const entries = [];
  /** @type {Map<string | null, Entry>} The latest call with each id; under null, the epoch's opening. */
  const open = new Map();
  for (const event of events) {
    const activity = event.type === "agent" ? event.activity : null;
    const call = activity?.kind === "tool_result" ? open.get(activity.id) : undefined;
    if (call && activity?.kind === "tool_result") call.reply = activity;
    else if (event.type === "shown") open.get(event.call)?.images.push(...event.pictures);
    else if (event.type === "pictured" && shown.has(event.picture)) continue;
    else {
      const entry = { ...event, images: [] };
      entries.push(entry);
      if (activity?.kind === "tool_call") open.set(activity.id, entry);
      if (event.type === "epoch_started") open.set(null, entry);
    }
  }
  return entries;
}

/** @param {unknown} value */
function glimpse(value) {
  const parts = value && typeof value === "object" ? Object.values(value) : [value ?? ""];
  const words = parts.map((it) => (typeof it === "string" ? it : JSON.stringify(it)).slice(0, GLIMPSE));
  return h("span", "glimpse", words.sort((a, b) => a.length - b.length).join("  "));
}

/** @param {ToolCall} call @param {ToolResult | undefined} reply @param {string} key */
function toolUse({ name, input }, reply, key) {
  const summary = [h("code", "tool", name), glimpse(input), reply?.is_error && badge(["error", "bad"])];
  const body = () => [data(input), h("h4", {}, "Result"), reply ? verbatim(reply.text) : h("p", "faint", "None.")];
  return fold(key, summary, body);
}

/** @param {Activity} activity @param {Entry} entry @param {string} key @returns {Told} */
function deed(activity, entry, key) {
  switch (activity.kind) {
    case "text":
      return ["agent", prose(activity.text)];
    case "tool_call":
      return ["tool", toolUse(activity, entry.reply, key)];
    case "tool_result":
      return ["tool", verbatim(activity.text)];
    case "error":
    case "notice":
      return ["harness", notice(activity.kind === "error" ? "bad" : "plain", activity.message)];
    case "answer":
      return ["agent", data(activity.value)];
    case "exited": {
      const how = activity.timed_out ? "ran out of time" : `exited with ${activity.code ?? "a signal"}`;
      const stream = (/** @type {"stdout" | "stderr"} */ name) => [
        h("h4", {}, name),
        later(blob(activity[name], name)),
      ];
      return ["agent", fold(key, `The command ${how}`, () => [stream("stdout"), stream("stderr")], true)];
    }
    case "other":
      return ["agent", fold(key, ["Another message", glimpse(activity.raw)], () => data(activity.raw))];
    default:
      return null;
  }
}

/** @param {Entry} entry @param {string} id The run's. @returns {Told} */
function telling(entry, id) {
  const key = `${id}/${entry.seq}`;
  switch (entry.type) {
    case "agent":
      return deed(entry.activity, entry, key);
    case "epoch_started": {
      const instructions = fold(key, "The standing instructions", () => later(blob(entry.instructions, "")));
      const message = h("div", "message", later(blob(entry.message, "", prose)));
      return ["harness", [h("h3", {}, `Epoch ${entry.epoch}`), instructions, message]];
    }
    case "reasoning":
      return entry.text ? ["agent", fold(key, ["Reasoning", glimpse(entry.text)], () => prose(entry.text))] : null;
    case "note":
      return ["harness", prose(entry.text)];
    case "damage":
      return ["harness", notice("unsure", "A part of the conversation is damaged.", entry.text)];
    case "pictured":
      return ["tool", gallery([figure(entry.picture, entry.path, "lazy")])];
    case "model_call": {
      const summary = [`Isolated call: ${callTitle(entry)}`, admission(entry)];
      return ["model", fold(key, summary, () => callBody(entry, key))];
    }
    case "epoch_ended": {
      const { kind, reason } = entry.ending;
      return ["agent", h("span", "faint", kind === "finish" ? "Proposes to finish." : dotted([spaced(kind), reason]))];
    }
    case "verifier_unavailable":
      return ["gate", notice("unsure", "A verifier could not run.", entry.error)];
    case "attempt": {
      const link = h("a", { href: address(["runs", id], { attempt: entry.number }) }, `Attempt ${entry.number}`);
      const findings = entry.findings > 0 && h("span", "faint", count(entry.findings, "finding"));
      return ["gate", h("div", "line", link, badge(VERDICTS[entry.verdict]), findings)];
    }
    case "step": {
      const summary = [
        h("code", "tool", entry.name),
        glimpse(dotted(entry.lines) || entry.data),
        h("small", {}, cost(entry.usage)),
      ];
      return ["step", fold(key, summary, () => data(entry.data, `${key}/`))];
    }
    case "ended":
      return ["harness", h("div", "line", "The run ended", badge(STATES[entry.outcome]), entry.reason)];
    default:
      return null;
  }
}

/** @param {Happening[]} events @param {string} id The run's. */
export function transcriptTab(events, id) {
  const entries = entriesOf(events);
  /** @param {Entry} entry */
  function draw(entry) {
    const told = telling(entry, id);
    const images = gallery(entry.images.map((hash) => figure(hash, "shown to the model", "lazy")));
    const margin = told && h("div", "who", told[0], h("small", {}, duration(entry.at - events[0].at)));
    return told && h("li", `${entry.type} by-${told[0]}`, margin, h("div", "what", told[1], images));
  }
  const body = h("div");
  function show() {
    const matches = sought();
    const list = h("ol", "transcript");
    const shown = entries.filter((entry) => matches(() => JSON.stringify(entry)));
    // A live run is drawn again as it grows, and must not lose the part that the user has scrolled to.
    const more = paged(list, shown, draw, Math.max(600, document.querySelectorAll(".transcript > li").length * 3));
    fill(body, list, more, !list.children.length && h("p", "faint padded", "Nothing matches."));
  }
  show();
  const calls = entries.filter((it) => it.type === "agent" && it.activity.kind === "tool_call").length;
  const title = h("h2", {}, dotted(["The whole run", calls && count(calls, "tool call")]));
  return h("section", "card", h("header", {}, title, h("div", "aside", search("Search the transcript", show))), body);
}
