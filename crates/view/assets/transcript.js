// All that happened in a run, in order, with each tool's result under its call.

import { admission, callBody, callTitle } from "./calls.js";
import { blob, data, figure, gallery, prose, verbatim } from "./content.js";
import { fill, h, keepingFocus } from "./dom.js";
import { reconcile } from "./live.js";
import { badge, complaint, fold, later, moreButton, notice } from "./parts.js";
import { address } from "./place.js";
import { passage, search, sought, soughtWords, valuesIn } from "./search.js";
import { loadBlob } from "./source.js";
import { cost, count, dotted, duration, STATES, spaced, VERDICTS } from "./words.js";

/** @import { Child } from "./dom.js" */
/** @import { Activity, Happening, Hash, ToolCall, ToolResult } from "./documents.js" */
/** @typedef {Happening & {reply?: ToolResult, images: Hash[]}} Entry */
/** @typedef {[who: string, what: Child] | null} Told */

/** Characters of a folded entry's one line. */
const GLIMPSE = 200;
/** Entries that are drawn at a time. */
const ENTRIES_A_PAGE = 600;
/** Blobs that a search asks for at once. A browser fails requests when thousands are open. */
const BLOBS_AT_ONCE = 50;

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
  const words = valuesIn(value).map((it) => it.slice(0, GLIMPSE));
  return h("span", "glimpse", words.sort((a, b) => a.length - b.length).join("  "));
}

/** Such as "subject e1 · frame 0". @param {unknown} value */
function labelled(value) {
  if (!value || typeof value !== "object" || Array.isArray(value)) return value;
  const members = Object.entries(value).map(([name, it]) => [spaced(name), valuesIn(it).join(", ")]);
  return dotted(members.map(([name, text]) => text && `${name} ${text}`));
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
    case "merged": {
      const verdict = h("div", "line", "The change, merged with your later edits", badge(VERDICTS[entry.verdict]));
      return ["gate", [verdict, entry.findings.map((it) => prose(it.message))]];
    }
    case "step": {
      const summary = [
        h("code", "tool", entry.name),
        glimpse(dotted(entry.lines) || labelled(entry.data)),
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

/** The text of a blob as it reads on the screen. @param {Hash} hash */
async function textOfBlob(hash) {
  const content = await loadBlob(hash);
  if (content.kind !== "text") return "";
  try {
    return valuesIn(JSON.parse(content.text)).join("\n");
  } catch {
    return content.text;
  }
}

/** It grows in place, so that a live run disturbs neither a selection nor an open fold. @param {string} id The run's. */
export function transcriptTab(id) {
  const [title, list, footer] = [h("h2"), h("ol", "transcript"), h("div")];
  /** @type {Map<string, {node: HTMLElement, label: string, found: HTMLElement} | null>} */
  const items = new Map();
  /** @type {Map<Hash, string>} */
  const texts = new Map();
  /** @type {Entry[]} */
  let entries = [];
  let [start, size, shows] = [0, ENTRIES_A_PAGE, 0];

  /** @param {Entry} entry */
  function draw(entry) {
    const told = telling(entry, id);
    if (!told) return null;
    const images = gallery(entry.images.map((hash) => figure(hash, "shown to the model", "lazy")));
    const [found, who] = [h("div", "found"), h("div", "who", told[0], h("small", {}, duration(entry.at - start)))];
    const what = h("div", "what", told[1], images, found);
    return { node: h("li", `${entry.type} by-${told[0]}`, who, what), label: what.textContent, found };
  }
  /** @param {Entry} entry */
  function itemOf(entry) {
    const key = [entry.seq, Boolean(entry.reply), entry.images.length].join();
    if (!items.has(key)) items.set(key, draw(entry));
    return items.get(key);
  }
  /** @param {Entry} entry */
  const textOf = (entry) =>
    [
      ...entry.blobs.map((it) => texts.get(it)),
      ...valuesIn({ ...entry, at: null, seq: null }),
      itemOf(entry)?.label,
    ].join("\n");

  /** Prompts, feedback and output are blobs, which only a search needs all of. */
  async function readTexts() {
    const unread = [...new Set(entries.flatMap((it) => it.blobs))].filter((hash) => !texts.has(hash));
    while (unread.length) {
      await Promise.all(unread.splice(0, BLOBS_AT_ONCE).map(async (hash) => texts.set(hash, await textOfBlob(hash))));
    }
  }

  async function show() {
    const [number, isSearch] = [++shows, soughtWords().length > 0];
    list.ariaBusy = "true";
    const fault = isSearch && (await readTexts().then(() => null, complaint));
    if (number !== shows) return;
    const matches = sought();
    const matching = entries.filter((entry) => matches(() => textOf(entry)));
    const nodes = matching.slice(0, size).flatMap((entry) => {
      const item = itemOf(entry);
      if (item) fill(item.found, isSearch && passage(textOf(entry)));
      return item?.node ?? [];
    });
    keepingFocus(() => reconcile(list, nodes));
    list.ariaBusy = null;
    const more = moreButton(matching.length - size, () => {
      size += ENTRIES_A_PAGE;
      show();
    });
    fill(
      footer,
      fault && notice("unsure", "Not all of it could be searched.", fault),
      more || (!nodes.length && h("p", "faint padded", isSearch ? "Nothing matches." : "Nothing has happened.")),
    );
  }

  /** @param {Happening[]} events */
  function update(events) {
    [entries, start] = [entriesOf(events), events[0]?.at];
    const calls = entries.filter((it) => it.type === "agent" && it.activity.kind === "tool_call").length;
    fill(title, dotted(["The whole run", calls && count(calls, "tool call")]));
    return show();
  }
  const header = h("header", {}, title, h("div", "aside", search("Search the transcript", show)));
  return { node: h("section", "card", header, list, footer), update };
}
