// What a task has to show, in forms that belong to no task.

import { comparison } from "./comparison.js";
import { verbatim } from "./content.js";
import { diff } from "./diff.js";
import { h } from "./dom.js";
import { flow } from "./flow.js";
import { badge, card, notice, table } from "./parts.js";
import { timeline } from "./timeline.js";
import { capital, count, STANDINGS } from "./words.js";

/** @import { Attempt, Claim, Exhibit, Span } from "./documents.js" */
/** @typedef {{key: string, attempt?: Attempt, claims?: Claim[], pick?: import("./comparison.js").Pick}} Setting */

/** Exhibits come by title. They are shown from the most telling form to the least. */
const FORMS = ["damaged", "flow", "comparison", "timeline", "diff", "table", "text", "unknown"];

/** Spans count UTF-8 bytes, and may lie within each other. @param {string} text @param {Span[]} spans */
function highlighted(text, spans) {
  const bytes = new TextEncoder().encode(text);
  const cuts = [...new Set([0, bytes.length, ...spans.flatMap((it) => [it.start, it.end])])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, index) => {
    const start = cuts[index];
    const over = spans.filter((it) => it.start <= start && end <= it.end);
    const part = new TextDecoder().decode(bytes.subarray(start, end));
    const look = { class: over.length === spans.length ? "core" : null, title: over.map((it) => it.label).join(", ") };
    return over.length ? h("mark", look, part) : part;
  });
}

/** A title that starts with a claim's id and a colon is about that claim. @param {string} title @param {Claim[]} claims */
const claimOf = (title, claims) => claims.find((claim) => title.startsWith(`${claim.id}: `));

/** @param {[string, Exhibit]} titled @param {Setting} setting */
function exhibit([name, it], { key, attempt, claims = [], pick = () => {} }) {
  const claim = claimOf(name, claims);
  const title = claim ? [h("code", {}, claim.id), name.slice(claim.id.length)] : capital(name);
  if (it.kind === "comparison" && attempt) return comparison(name, attempt, [it.expected, it.actual], pick);
  if (it.kind === "flow" && attempt) return flow(name, it.steps, attempt, `${key}/${name}`, pick);
  if (it.kind === "timeline") return timeline(name, it.stages, it.tracks);
  if (it.kind === "diff") return diff(name, it.patch, `${key}/${name}`);
  if (it.kind === "table") {
    const rows = table(it.columns, it.rows, (row) => row, "wraps");
    return card(title, count(it.rows.length, "row"), rows);
  }
  if (it.kind === "text") {
    const statement = claim && h("p", "statement", claim.statement);
    const text = verbatim(highlighted(it.text, it.spans ?? []));
    return card(title, claim && badge(STANDINGS[claim.standing]), statement, text);
  }
  const why = it.kind === "damaged" ? it.why : "A later version of veri made it.";
  return notice("unsure", `“${name}” cannot be shown.`, why);
}

/** @param {[string, Exhibit][]} all @param {Setting} setting */
export function exhibits(all, setting) {
  const ordered = all.toSorted(([, a], [, b]) => FORMS.indexOf(a.kind) - FORMS.indexOf(b.kind));
  const isSource = (/** @type {[string, Exhibit]} */ [title]) => claimOf(title, setting.claims ?? []);
  const sources = ordered.filter(isSource).map((it) => exhibit(it, setting));
  return [
    ordered.filter((it) => !isSource(it)).map((it) => exhibit(it, setting)),
    sources.length > 0 && h("div", "sources", sources),
  ];
}
