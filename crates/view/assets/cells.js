// An experiment's cells: the grid of cases and conditions, and two cells side by side.

import { verbatim } from "./content.js";
import { fill, h } from "./dom.js";
import { verdictTab } from "./evidence.js";
import { badge, card, empty, facts, notice, switcher, table } from "./parts.js";
import { address, addressWith, choice, remember } from "./place.js";
import { scale } from "./report.js";
import { damageNotice } from "./run.js";
import { search, sought } from "./search.js";
import { load } from "./source.js";
import { decidingRound } from "./verdict.js";
import { cost, count, dotted, STATES, spaced, stateOf } from "./words.js";

/** @import { Cell, Exchange, Head, Study, View } from "./documents.js" */

/** The baseline comes first. @param {Study} study */
function conditionsOf({ report, cells }) {
  const reported = report ? [report.baseline, ...report.conditions.map((it) => it.condition)] : [];
  return [...new Set([...reported, ...cells.map((cell) => cell.condition)])];
}

/** Names a cell among those of its case. @param {Cell} cell */
const cellName = (cell) => `${cell.condition}, trial ${cell.trial}`;

/** @param {Study} study @param {string} name The case's. @param {import("./place.js").Choices} sides */
const pairAddress = (study, name, sides = {}) =>
  address(["experiments", study.id, "compare"], { case: name, ...sides });

/** @param {Study} study @param {Cell} cell @param {"left" | "right"} side Where a comparison puts it. */
function scoreChip(study, cell, side) {
  const { score, run } = cell;
  const [low, high] = score?.bounds ?? [0, 0];
  const isScored = score && !score.unavailable;
  const tone = !isScored ? "unsure" : score.passed === undefined ? "busy" : score.passed ? "good" : "bad";
  const text = isScored ? `${low < high ? "≥" : ""}${Number(low.toFixed(2))}` : score ? "n/a" : "…";
  const verdict = score?.passed === undefined ? null : score.passed ? "passed" : "failed";
  const link = {
    class: `chip ${tone}`,
    style: `--share:${isScored ? low / (study.report?.best ?? Math.max(1, high)) : 0}`,
    href: run ? address(["runs", run]) : pairAddress(study, cell.case, { [side]: cellName(cell) }),
    title: dotted([cellName(cell), verdict, score ? score.unavailable : "not scored yet"]),
  };
  return h("a", link, text);
}

/** @param {Cell[]} cells */
const differ = (cells) => new Set(cells.map((it) => (it.score?.unavailable ? "" : `${it.score?.bounds}`))).size > 1;

/** @param {Study} study */
export function grid(study) {
  const conditions = conditionsOf(study);
  const cases = [...Map.groupBy(study.cells, (cell) => cell.case)];
  const { compare } = new Intl.Collator("en", { numeric: true });
  if (!study.report) cases.sort(([a], [b]) => compare(a, b));
  /** @param {[string, Cell[]]} row */
  function cells([name, all]) {
    const trials = (/** @type {string} */ condition) => all.filter((cell) => cell.condition === condition);
    return [
      name,
      ...conditions.map((it, index) =>
        h("div", "chips", ...trials(it).map((cell) => scoreChip(study, cell, index ? "right" : "left"))),
      ),
      h("a", { href: pairAddress(study, name), "data-step": "", "data-key": `case/${name}` }, "Compare"),
    ];
  }
  const body = h("div");
  function show() {
    const [matches, only] = [sought(), choice("only")];
    const shown = cases.filter(([name, all]) => matches(() => name) && (!only || differ(all)));
    const columns = ["case", ...conditions.map((it) => h("code", {}, it)), ""];
    fill(
      body,
      shown.length ? table(columns, shown, cells, "grid", addressWith({})) : h("p", "faint padded", "No case matches."),
    );
  }
  show();
  /** @type {[string, import("./dom.js").Child][]} */
  const options = [
    ["", ["all", h("small", {}, cases.length)]],
    ["differing", ["scores differ", h("small", {}, cases.filter(([, all]) => differ(all)).length)]],
  ];
  const filter = switcher("Cases", options, choice("only") ?? "", (only) => {
    remember({ only });
    show();
  });
  const key = "One score for each trial: green passed, red failed, n/a is unavailable, and ≥ lacks a part.";
  return card("Cases", [search("Search the cases", show), filter], body, h("p", "footnote", key));
}

/** @param {Study} study @param {Cell} cell */
async function cellContent(study, { run, exchange }) {
  if (exchange) {
    /** @type {Exchange | undefined} */
    const said = (await load(`experiments/${study.id}/exchanges/${exchange[0]}`))?.[exchange[1]];
    const parts = /** @type {const} */ (["system", "prompt", "reply", "target", "explanation"]);
    return card(
      "The exchange",
      null,
      h("div", "padded", facts(parts.map((it) => [it, said?.[it] && verbatim(said[it])]))),
    );
  }
  /** @type {Head | null} */
  const head = run ? await load(`runs/${run}`) : null;
  if (!head) return empty("No run", h("p", {}, run ? "It is no longer in the store." : "This cell has none."));
  const { row } = head;
  const link = h("a", { href: address(["runs", row.id]) }, h("code", {}, row.id));
  const spent = dotted([count(head.rounds.length, "epoch"), cost(row.usage)]);
  return [
    h("div", "line", badge(STATES[stateOf(row)]), link, h("span", "faint", spent)),
    damageNotice(head),
    await verdictTab(head, decidingRound(head), false),
  ];
}

/** @param {Study} study @param {Cell[]} all The case's. @param {"left" | "right"} side @param {Cell} cell */
async function cellSide(study, all, side, cell) {
  const { number, range } = scale(study.report);
  const options = all.map((it) => h("option", { value: cellName(it), selected: it === cell }, cellName(it)));
  const picker = h("select", { "aria-label": `The cell on the ${side}`, "data-key": side }, options);
  picker.addEventListener("change", () => location.assign(addressWith({ [side]: picker.value })));
  const { bounds, passed, unavailable, dimensions = [], warnings = [] } = cell.score ?? {};
  const total = !bounds ? "not scored" : bounds[0] < bounds[1] ? range(bounds) : number(bounds[0]);
  const verdict = passed !== undefined && badge(passed ? ["passed", "good"] : ["failed", "bad"]);
  return h(
    "div",
    "stack side",
    h("div", "line", picker, h("strong", "total", total), verdict),
    dimensions.length > 0 && h("p", "faint", dotted(dimensions.map((it) => `${spaced(it.name)} ${number(it.value)}`))),
    unavailable && notice("unsure", "The score is unavailable.", unavailable),
    warnings.map((it) => notice("unsure", it)),
    await cellContent(study, cell),
  );
}

/** @param {Study} study @returns {Promise<View>} */
export async function pairView(study) {
  const cases = Map.groupBy(study.cells, (cell) => cell.case);
  const names = [...cases.keys()];
  const name = choice("case") ?? names[0];
  const order = conditionsOf(study);
  const all = cases
    .get(name)
    ?.sort((a, b) => order.indexOf(a.condition) - order.indexOf(b.condition) || a.trial - b.trial);
  const back = h("a", { href: address(["experiments", study.id]) }, study.id);
  if (!all) return { title: study.id, node: empty("No such case", h("p", {}, "It is not in ", back, ".")) };

  const chosen = (/** @type {string} */ side) => all.find((cell) => cellName(cell) === choice(side));
  /** Never the cell itself; if there is one, of the same trial. @param {Cell} cell @param {Cell[]} order */
  const partner = (cell, order) =>
    order.find((it) => it !== cell && it.trial === cell.trial) ?? order.find((it) => it !== cell);
  const asked = chosen("right");
  const left = chosen("left") ?? (asked && partner(asked, all)) ?? all[0];
  const right = asked && asked !== left ? asked : partner(left, all.toReversed());
  const sides = await Promise.all([cellSide(study, all, "left", left), right && cellSide(study, all, "right", right)]);
  const neighbour = (/** @type {number} */ step, /** @type {string} */ key, /** @type {string} */ text) => {
    const other = names[names.indexOf(name) + step];
    return other && h("a", { href: addressWith({ case: other }), "data-press": key, "data-key": key }, text);
  };
  const about = [["in ", back], neighbour(-1, "[", "previous case"), neighbour(1, "]", "next case")];
  const top = h("div", "heading", h("h1", {}, name), h("div", "about", ...about.map((it) => it && h("span", {}, it))));
  return { title: name, node: h("div", "stack", top, h("div", "sides", sides)) };
}
