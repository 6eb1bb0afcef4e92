// What a task has to show, in forms that belong to no task.

import { comparison } from "./comparison.js";
import { verbatim } from "./content.js";
import { diff } from "./diff.js";
import { h } from "./dom.js";
import { flow } from "./flow.js";
import { card, notice, table } from "./parts.js";
import { claimLink, claimOf, highlighted, sourceCards, sourced } from "./sources.js";
import { timeline } from "./timeline.js";
import { capital, count } from "./words.js";

/** @import { Attempt, Claim, Exhibit } from "./documents.js" */
/** @typedef {{key: string, attempt?: Attempt, claims?: Claim[], pick?: import("./comparison.js").Pick}} Setting */

/** Exhibits come by title. They are shown from the most telling form to the least. */
const FORMS = ["damaged", "flow", "comparison", "timeline", "diff", "table", "text", "unknown"];

/** Leaves out empty columns. @param {{columns: string[], rows: string[][]}} exhibit @param {Set<string>} linked The claims that have a source. */
function plainTable({ columns, rows }, linked) {
  const used = columns.flatMap((_, index) => (!rows.length || rows.some((row) => row[index]) ? [index] : []));
  /** @param {string} text @param {number} index */
  function cell(text, index) {
    if (index === 0 && linked.has(text)) return claimLink(text);
    return columns[index] === "note" && text ? h("strong", "caveat", text) : text;
  }
  const headings = used.map((index) => columns[index]);
  return table(headings, rows, (row) => used.map((index) => cell(row[index], index)), "wraps");
}

/** @param {[string, Exhibit]} titled @param {Setting} setting @param {Set<string>} linked */
function exhibit([name, it], { key, attempt, pick = () => {} }, linked) {
  const title = capital(name);
  if (it.kind === "comparison" && attempt) return comparison(name, attempt, [it.expected, it.actual], pick);
  if (it.kind === "flow" && attempt) return flow(name, it.steps, attempt, `${key}/${name}`, pick);
  if (it.kind === "timeline") return timeline(name, it.stages, it.tracks);
  if (it.kind === "diff") return diff(name, it, `${key}/${name}`);
  if (it.kind === "table") return card(title, count(it.rows.length, "row"), plainTable(it, linked));
  if (it.kind === "text") return card(title, null, verbatim(highlighted(it.text, it.spans ?? [])));
  const why = it.kind === "damaged" ? it.why : "A later version of veri made it.";
  return notice("unsure", `“${name}” cannot be shown.`, why);
}

/** @param {[string, Exhibit][]} all @param {Setting} setting */
export function exhibits(all, setting) {
  const ordered = all.toSorted(([, a], [, b]) => FORMS.indexOf(a.kind) - FORMS.indexOf(b.kind));
  const { claims = [] } = setting;
  const linked = sourced(all, claims);
  const own = ordered.filter((it) => !claimOf(it, claims));
  return [own.map((it) => exhibit(it, setting, linked)), sourceCards(all, claims)];
}
