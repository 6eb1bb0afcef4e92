// The list of runs, with its search and its filters.

import { verbatim } from "./content.js";
import { fill, h, keepingFocus } from "./dom.js";
import { badge, empty, paged, search, sought, switcher, tag } from "./parts.js";
import { address, choice, remember } from "./place.js";
import { ABOUT, IS_EXPORT, load } from "./source.js";
import { cost, count, date, duration, NONE, STATES, stateOf, VERDICTS } from "./words.js";

/** @import { Changes, Row, View } from "./documents.js" */

/** Attempts that a row has room for. */
const MOST_PIPS = 8;
const FIRST_STEPS = `veri examples                                  # a folder of tasks to try
veri run shot.png --using claude               # rebuild a screenshot as a page
veri run --prompt "Fix it" --check "pytest -q" --using codex
veri ask "How did sales change?" reports/ --using openai/MODEL`;

/** All that has been read of the list. It outlives the view, so that going back to it costs nothing. */
const LISTED = { version: 0, unread: 0, changes: 0, /** @type {Map<string, Row>} */ rows: new Map() };

async function readList() {
  /** @type {Changes} */
  const { version, rows, gone, unread } = await load("runs", { since: String(LISTED.version) });
  for (const row of rows) LISTED.rows.set(row.id, row);
  for (const id of gone) LISTED.rows.delete(id);
  if (rows.length + gone.length > 0 || unread !== LISTED.unread) LISTED.changes++;
  Object.assign(LISTED, { version, unread });
}

/** An id starts with its time in whole seconds, which also places a run that cannot be read. @param {Row} a @param {Row} b */
function newestFirst(a, b) {
  const [ours, theirs] = [a.id.slice(0, 15), b.id.slice(0, 15)];
  return ours === theirs ? (b.created ?? 0) - (a.created ?? 0) : ours < theirs ? 1 : -1;
}

/** @param {Row} row */
function runRow(row) {
  const verdicts = row.verdicts ?? [];
  const pips = verdicts
    .slice(-MOST_PIPS)
    .map((it) => h("i", { class: `pip ${VERDICTS[it][1]}`, title: VERDICTS[it][0] }));
  const took = row.created && row.updated ? duration(row.updated - row.created) : NONE;
  return h(
    "a",
    { class: "run-row", href: address(["runs", row.id]), "data-step": "", "data-key": row.id },
    h("span", "state", badge(STATES[stateOf(row)]), row.basis === "judged" && h("small", {}, "judged")),
    h("span", "task", h("strong", {}, row.title ?? "Unreadable run"), h("small", {}, row.damage ?? row.gist)),
    h("span", "kind", row.kind && tag(row.kind)),
    h("span", "agent", row.agent || NONE),
    h("span", { class: "pips", role: "img", "aria-label": count(verdicts.length, "attempt") }, pips),
    h("span", "figures", took, h("small", {}, cost(row.usage))),
    h("span", "figures when", date(row.created), h("small", {}, h("code", {}, row.id))),
  );
}

function noRuns() {
  if (IS_EXPORT) return empty("No runs", h("p", {}, "This file has none."));
  const where = `The store${ABOUT.name ? ` of ${ABOUT.name}` : ""} has none. A run appears here as soon as it starts.`;
  const other = ["Is it in another store? Run ", h("code", {}, "veri view"), " in that project, or set "];
  return empty(
    "No runs yet",
    h("p", {}, where),
    verbatim(FIRST_STEPS),
    h("p", {}, other, h("code", {}, "VERI_STORE"), "."),
  );
}

/** @returns {Promise<View>} */
export async function runsView() {
  const [total, filters, list] = [h("span", "faint"), h("div", "filters"), h("div", "card")];
  const field = search("Search titles, findings, agents and ids", () => show());
  const bar = h("div", "toolbar", field, filters);
  let drawn = 0;

  /** One filter, with a count for each value that is there. @param {string} name @param {string[]} values */
  function filter(name, values, face = (/** @type {string} */ value) => value) {
    const counts = new Map([...Map.groupBy(values, (it) => it)].map(([value, all]) => [value, all.length]));
    const current = choice(name) ?? "";
    const offered = [...new Set([...counts.keys(), current])].filter(Boolean).sort();
    /** @type {[string, import("./dom.js").Child][]} */
    const options = offered.map((it) => [it, [face(it), h("small", {}, counts.get(it) ?? 0)]]);
    return switcher(name, [["", `any ${name}`], ...options], current, (value) => {
      remember({ [name]: value });
      show();
    });
  }

  function show(size = 100) {
    const [matches, kind, state] = [sought(), choice("kind"), choice("state")];
    const all = [...LISTED.rows.values()];
    const words = (/** @type {Row} */ it) =>
      [it.id, it.title, it.kind, it.agent, it.gist, STATES[stateOf(it)][0]].join(" ");
    const found = all.filter((row) => matches(() => words(row)));
    const ofKind = found.filter((row) => !kind || row.kind === kind);
    const inState = (/** @type {Row} */ row) => !state || stateOf(row) === state;
    const shown = ofKind.filter(inState).sort(newestFirst);

    const holder = h("div", "run-rows");
    const names = ["state", "task", "kind", "agent", "attempts", "time, cost", "started"];
    const header = h(
      "div",
      { class: "run-row columns", "aria-hidden": "true" },
      ...names.map((it) => h("span", {}, it)),
    );
    const none = all.length ? empty("No run matches", h("a", { href: address([]) }, "Show them all")) : noRuns();
    const kinds = found.filter(inState).flatMap((row) => row.kind ?? []);
    const of = shown.length < all.length ? `${shown.length.toLocaleString("en")} of ` : "";
    drawn = LISTED.changes;
    bar.hidden = !all.length;
    keepingFocus(() => {
      fill(
        total,
        all.length > 0 && of + count(all.length, "run"),
        LISTED.unread > 0 && `, ${LISTED.unread} still to read`,
      );
      fill(
        filters,
        filter("state", ofKind.map(stateOf), (it) => STATES[it]?.[0] ?? it),
        filter("kind", kinds),
      );
      fill(list, shown.length ? [header, holder, paged(holder, shown, runRow, size)] : none);
    });
  }

  async function refresh() {
    await readList();
    if (drawn !== LISTED.changes) show(Math.max(100, list.querySelectorAll("a.run-row").length));
    return LISTED.unread > 0;
  }

  await readList();
  show();
  return {
    title: "Runs",
    node: h("div", "stack", h("div", "heading", h("h1", {}, "Runs"), total), bar, list),
    refresh,
  };
}
