// An experiment's report. Every figure is the report's own: none is worked out here.

import { h, svg } from "./dom.js";
import { badge, card, notice, table, tag } from "./parts.js";
import { cost, NONE, spaced } from "./words.js";

/** @import { Condition, Range, Report, Test } from "./documents.js" */

const STOPS = new Map([
  ["cost_limit", "It stopped at the cost limit. A higher --max-cost carries it on."],
  ["unknown_cost", "It stopped because a reply had no cost, so the limit cannot be kept."],
  ["interrupted", "It was interrupted. The same command carries it on."],
]);
/** An effect is coloured below this corrected p, which matches the 95% of the intervals. */
const SIGNIFICANT = 0.05;

/** Writes scores as the terminal does. @param {Report | null} report */
export function scale(report) {
  const digits = (report?.best ?? 1) > 1 ? 2 : 3;
  const number = (/** @type {number | null} */ value) => value?.toFixed(digits).replace("-", "−") ?? NONE;
  return {
    number,
    signed: (/** @type {number | null} */ value) => (value !== null && value > 0 ? "+" : "") + number(value),
    range: (/** @type {number[] | null} */ ends) => ends?.map(number).join(" to ") ?? NONE,
  };
}

/** @param {number | null} p */
const pValue = (p) => (p === null ? NONE : p < 0.001 ? "<0.001" : p.toFixed(3));

/** @param {number} value @param {Range} axis */
const along = (value, [low, high]) => `${4 + (92 * (value - low)) / (high - low || 1)}%`;

/** @param {Range} axis @param {number[]} ticks @param {(value: number) => string} write */
const axisLabels = (axis, ticks, write) =>
  svg("svg", { class: "plot axis" }, ...ticks.map((it) => svg("text", { x: along(it, axis), y: 12 }, write(it))));

/**
 * A value with its interval, and behind them its bounds.
 * @param {Range} axis
 * @param {number[]} ticks
 * @param {{value: number | null, interval: number[] | null, bounds?: Range | null, tone: string, label: string}} figures
 */
function plot(axis, ticks, { value, interval, bounds, tone, label }) {
  const stretch = (/** @type {string} */ kind, /** @type {number[]} */ [from, to]) =>
    svg("line", { class: kind, x1: along(from, axis), x2: along(to, axis), y1: "50%", y2: "50%" });
  const rule = (/** @type {number} */ at) =>
    svg("line", { class: at === 0 ? "zero" : "tick", x1: along(at, axis), x2: along(at, axis), y1: 0, y2: "100%" });
  return svg(
    "svg",
    { class: `plot ${tone}`, role: "img", "aria-label": label },
    ticks.map(rule),
    bounds && bounds[0] < bounds[1] && stretch("bounds", bounds),
    interval && stretch("interval", interval),
    value !== null && svg("circle", { cx: along(value, axis), cy: "50%", r: 4.5 }),
  );
}

/** @param {Report} report */
export function validity({ warnings, stopped, regressions = [], conditions }) {
  const named = (/** @type {string | null} */ name) => name && conditions.length > 1 && [h("code", {}, name), ": "];
  const doubts = [
    ...(stopped ? [STOPS.get(stopped) ?? spaced(stopped)] : []),
    ...warnings.map((it) => [named(it.condition), it.message]),
  ];
  const listed = (/** @type {import("./dom.js").Child[]} */ all) => h("ul", {}, ...all.map((it) => h("li", {}, it)));
  return [
    doubts.length > 0 && notice("unsure", "Validity: read this before the scores.", listed(doubts)),
    regressions.length > 0 && notice("bad", "Regressions", listed(regressions)),
  ];
}

/** @param {Report} report */
export function conditionTable(report) {
  const { number, range } = scale(report);
  const best = report.best ?? Math.max(1, ...report.conditions.map((it) => it.bounds?.[1] ?? 0));
  /** @type {Range} */
  const axis = [0, best];
  const ticks = [0, best / 2, best];
  /** @param {Condition} it */
  function cells(it) {
    const interval = it.interval?.map((end) => Math.min(best, Math.max(0, end))) ?? null;
    const label = `mean ${number(it.mean)}, interval ${range(interval)}`;
    const isOpen = it.unavailable + it.partial > 0;
    const isBaseline = it.condition === report.baseline && report.conditions.length > 1;
    return [
      h(
        "div",
        "line",
        h("code", {}, it.condition),
        isBaseline && tag("baseline"),
        it.valid === false && badge(["invalid", "unsure"]),
      ),
      plot(axis, ticks, { value: it.mean, interval, bounds: isOpen ? it.bounds : null, tone: "busy", label }),
      h("strong", {}, number(it.mean)),
      range(interval),
      isOpen ? range(it.bounds) : NONE,
      it.scored,
      it.unavailable ? badge([String(it.unavailable), "unsure"]) : 0,
      cost(it.usage) || NONE,
    ];
  }
  const columns = [
    "condition",
    axisLabels(axis, ticks, String),
    "mean",
    "95% interval",
    "bounds",
    "scored",
    "unavailable",
    "cost",
  ];
  const key =
    "The line is the 95% interval. The band is what the unavailable and partial scores could make of the mean.";
  const long = Object.entries(report.abbreviations ?? {}).map(([short, value]) =>
    h("p", "footnote", `${short} is `, h("code", {}, JSON.stringify(value))),
  );
  const figures = table(columns, report.conditions, cells, "figures plotted");
  return card("Conditions", null, figures, long, h("p", "footnote", key));
}

/** @param {Report} report */
export function effectPlots(report) {
  const { signed } = scale(report);
  const range = (/** @type {Range | null} */ ends) => ends?.map(signed).join(" to ") ?? NONE;
  /** @typedef {Test & {name: string, bounds?: Range | null}} Effect */
  const paired = (/** @type {import("./documents.js").Contrast[]} */ all) =>
    all.map((it) => ({ ...it.paired, name: it.condition, difference: it.difference, bounds: it.bounds }));
  /** @type {[string, Effect[]][]} */
  const groups = [
    [`Against the baseline, ${report.baseline}`, paired(report.comparisons)],
    ["Main effects and interactions", report.effects.map((it) => ({ ...it, name: it.effect }))],
    ["Against baseline.lock", paired(report.pinned?.comparisons ?? [])],
  ];
  const ends = groups.flatMap(([, all]) =>
    all.flatMap((it) => [it.difference ?? 0, ...(it.interval ?? []), ...(it.bounds ?? [])]),
  );
  const reach = Number((Math.max(0, ...ends.map(Math.abs)) * 1.06 || 1).toPrecision(2));
  /** @type {Range} */
  const axis = [-reach, reach];
  const ticks = [-reach, 0, reach];
  /** @param {Effect} it */
  function cells({ name, difference, interval, bounds, p, p_holm }) {
    const tone = difference && (p_holm ?? 1) < SIGNIFICANT ? (difference > 0 ? "good" : "bad") : "plain";
    const label = `${signed(difference)}, interval ${range(interval)}`;
    const drawn = plot(axis, ticks, { value: difference, interval, bounds, tone, label });
    return [
      h("code", {}, name),
      drawn,
      h("strong", {}, signed(difference)),
      range(interval),
      pValue(p),
      pValue(p_holm),
    ];
  }
  const labels = () => axisLabels(axis, ticks, (it) => `${it > 0 ? "+" : ""}${it}`.replace("-", "−"));
  return groups.map(([title, all]) => {
    const reasons = [...new Set(all.flatMap((it) => it.reason ?? []))].map(
      (it) => ` No test where ${NONE} stands; ${it}.`,
    );
    const columns = ["", labels(), "difference", "95% interval", "p", "Holm's p"];
    const key = h(
      "p",
      "footnote",
      `The interval and the test pair the cases that are scored on both sides. Coloured where Holm's p is below ${SIGNIFICANT}.`,
      reasons,
    );
    return all.length > 0 && card(title, null, table(columns, all, cells, "figures plotted"), key);
  });
}

/** @param {Report} report */
export function dimensionTable(report) {
  const names = report.conditions[0]?.dimensions ?? [];
  const { number } = scale(report);
  const cells = (/** @type {Condition} */ { condition, dimensions }) => [
    h("code", {}, condition),
    ...dimensions.map(({ mean, unavailable, scored, n }) =>
      mean === null ? h("span", "faint", "unavailable") : number(mean) + (unavailable ? ` (${scored} of ${n})` : ""),
    ),
  ];
  const columns = ["condition", ...names.map((it) => spaced(it.name) + (it.gated ? "" : " †"))];
  const key = "† No gate enforces this. A gain in a dimension that a gate enforces is partly by construction.";
  const note = names.some((it) => !it.gated) && h("p", "footnote", key);
  return names.length > 0 && card("Dimensions", null, table(columns, report.conditions, cells, "figures"), note);
}

/** Each is a name, a count, and the count that it is a part of. */
const BEHAVIOURS = [
  ["runs accepted", "accepted", "runs"],
  ["runs that called invoke_model", "runs_with_calls", "runs"],
  ["calls admitted", "admitted", "calls"],
  ["checks that an edit followed", "checks_followed_by_edit", "checks"],
  ["finishes on stale evidence", "finishes_on_stale_evidence", "finishes"],
  ["finishes with no check of its own", "finishes_unchecked", "finishes"],
  ["accepted, but failed by the evaluator", "accepted_but_failed", "compared"],
  ["rejected, but passed by the evaluator", "rejected_but_passed", "compared"],
];

/** @param {Report} report */
export function behaviourTable({ conditions }) {
  const rows = BEHAVIOURS.filter(([, , whole]) => conditions.some((it) => it.behaviour?.[whole]));
  const cells = (/** @type {string[]} */ [name, part, whole]) => [
    name,
    ...conditions.map(({ behaviour }) => {
      // None accepted may only mean that the gate was off, so the terminal leaves it out too.
      const applies = behaviour?.[whole] && (part !== "accepted" || behaviour.accepted);
      return applies ? `${behaviour[part]} of ${behaviour[whole]}` : NONE;
    }),
  ];
  const columns = ["", ...conditions.map((it) => h("code", {}, it.condition))];
  return rows.length > 0 && card("Verification behaviour", null, table(columns, rows, cells, "figures"));
}
