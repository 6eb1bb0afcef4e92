// The list of experiments, and one experiment.

import { grid, pairView } from "./cells.js";
import { verbatim } from "./content.js";
import { h } from "./dom.js";
import { redraw } from "./live.js";
import { badge, empty, notice, table } from "./parts.js";
import { address } from "./place.js";
import { behaviourTable, conditionTable, dimensionTable, effectPlots, validity } from "./report.js";
import { load, loadChanged } from "./source.js";
import { cost, count, date, dollars, dotted, NONE, tokens } from "./words.js";

/** @import { Study, StudyRow, View } from "./documents.js" */

/** @param {number} cases @param {number} conditions @param {number} trials */
const design = (cases, conditions, trials) =>
  [count(cases, "case"), count(conditions, "condition"), count(trials, "trial")].join(" × ");

/** @param {StudyRow} row */
function studyCells({ id, report, damage, updated }) {
  const doubts = report?.warnings ? badge([count(report.warnings, "warning"), "unsure"]) : "no warnings";
  return [
    h("a", { href: address(["experiments", id]), "data-step": "", "data-key": id }, h("strong", {}, id)),
    report ? design(report.cases, report.conditions, report.trials) : NONE,
    damage ? badge(["damaged", "unsure"]) : report ? doubts : badge(["no report yet", "plain"]),
    cost(report?.usage) || NONE,
    date(updated),
  ];
}

/** @returns {Promise<View>} */
export async function experimentsView() {
  const list = h("div", "card");
  let drawn = "";
  async function refresh() {
    /** @type {StudyRow[]} */
    const rows = await load("experiments");
    const version = JSON.stringify(rows.sort((a, b) => (b.updated ?? 0) - (a.updated ?? 0)));
    if (version === drawn) return false;
    drawn = version;
    const none = empty(
      "No experiments",
      h("p", {}, "An experiment runs cases under several conditions, and says whether the differences are real."),
      verbatim("veri examples\nveri experiment examples/experiments/capitals.toml --using openai/MODEL"),
    );
    const columns = ["experiment", "design", "validity", "cost", "updated"];
    redraw(list, rows.length ? table(columns, rows, studyCells) : none);
  }
  await refresh();
  return {
    title: "Experiments",
    node: h("div", "stack", h("div", "heading", h("h1", {}, "Experiments")), list),
    refresh,
  };
}

/** @param {Study} study */
function studyParts(study) {
  const { id, report, damage, current } = study;
  const about = report && [
    design(report.cases, report.conditions.length, report.trials),
    report.best && `scored from 0 to ${report.best}`,
    dotted([tokens(report.usage), dollars(report.usage)]),
  ];
  const behind = report ? "The cells have gone on since this report." : "There is no report yet.";
  return [
    h(
      "div",
      "heading",
      h("h1", {}, id),
      h(
        "div",
        "about",
        about?.map((it) => (it ? h("span", {}, it) : null)),
      ),
    ),
    damage.map((why) => notice("unsure", "This experiment is damaged.", why)),
    !current && !damage.length && notice("busy", behind, "One is written when `veri experiment` ends."),
    report && [validity(report), conditionTable(report), effectPlots(report)],
    grid(study),
    report && [dimensionTable(report), behaviourTable(report)],
  ];
}

/** @param {string} id @param {boolean} isPair @returns {Promise<View>} */
export async function experimentView(id, isPair) {
  /** @type {Study} */
  let study = await load(`experiments/${id}`);
  if (!study) return { title: id, node: empty("No such experiment", h("p", {}, h("code", {}, id), " is not here.")) };
  const pair = isPair ? await pairView(study) : null;
  const node = h("div", "stack", pair?.node ?? studyParts(study));
  async function refresh() {
    const latest = await loadChanged(`experiments/${id}`, study.stamp);
    if (!latest) return false;
    const cellsOf = (/** @type {Study} */ { cells }) => JSON.stringify(cells.filter((it) => it.case === pair?.title));
    const hasPairChanged = cellsOf(study) !== cellsOf(latest);
    study = latest;
    if (!pair) redraw(node, studyParts(study));
    else if (hasPairChanged) redraw(node, (await pairView(study)).node);
  }
  return { title: pair?.title ?? id, node, refresh };
}
