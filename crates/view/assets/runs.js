// The list of runs, with its search and its filters.

import { candidateLabel } from "./candidates.js";
import { verbatim } from "./content.js";
import { fill, h, keepingFocus } from "./dom.js";
import { clock, forgetHeld, redraw } from "./live.js";
import { badge, empty, paged, switcher, tag } from "./parts.js";
import { address, addressWith, choice, remember } from "./place.js";
import { passage, search, sought, soughtWords } from "./search.js";
import { ABOUT, IS_EXPORT, load } from "./source.js";
import { cost, count, date, dotted, isGoingOn, NONE, STATES, stateOf, VERDICTS } from "./words.js";

/** @import { Changes, Row, View } from "./documents.js" */

/** Attempts that a row has room for. */
const MOST_PIPS = 8;
const FIRST_STEPS = `veri examples                                  # a folder of tasks to try
veri run shot.png --using claude               # rebuild a screenshot as a page
veri run --prompt "Fix it" --check "pytest -q" --using codex
veri ask "How did sales change?" reports/ --using openai/MODEL`;

/** All that has been read of the list. It outlives the view, so that going back to it costs nothing. */
const LISTED = { version: 0, unread: 0, changes: 0, /** @type {Map<string, Row>} */ rows: new Map() };

/** The passages of each run that have a word of `query`, as of a version of the list. An export has every passage. */
const FOUND = { query: "", version: 0, /** @type {Map<string, string>} */ passages: new Map() };

const currentQuery = () => (IS_EXPORT ? "" : soughtWords().join(" "));

async function readChanges() {
  const q = currentQuery();
  const searched = q === FOUND.query ? FOUND.version : 0;
  /** @type {Changes} */
  const changes = await load("runs", { since: String(LISTED.version), q, searched: String(searched) });
  const { version, rows, gone, unread, found } = changes;
  if (!searched) FOUND.passages.clear();
  for (const row of rows) {
    LISTED.rows.set(row.id, row);
    FOUND.passages.delete(row.id);
  }
  for (const id of gone) LISTED.rows.delete(id);
  for (const [id, text] of Object.entries(found)) FOUND.passages.set(id, text);
  if (rows.length + gone.length > 0 || unread !== LISTED.unread || !searched) LISTED.changes++;
  Object.assign(LISTED, { version, unread });
  Object.assign(FOUND, { query: q, version });
}

/** Typing and polling both read, and each read must start from what the last one left. */
const readList = (() => {
  /** @type {{last: Promise<void>, next: Promise<void> | null}} */
  const reads = { last: Promise.resolve(), next: null };
  return () => {
    const start = () => {
      reads.next = null;
      return readChanges();
    };
    reads.next ??= reads.last.then(start, start);
    reads.last = reads.next;
    return reads.last;
  };
})();

/** The first candidate places them all. @param {Row} row */
const leaderOf = (row) => (row.candidate && LISTED.rows.get(row.candidate.runs[0])) || row;

/** An id starts with its time in whole seconds, which also places a run that cannot be read. @param {Row} one @param {Row} other */
function newestFirst(one, other) {
  const [a, b] = [leaderOf(one), leaderOf(other)];
  if (a === b) return (one.candidate?.number ?? 0) - (other.candidate?.number ?? 0);
  const isSameSecond = a.id.slice(0, 15) === b.id.slice(0, 15);
  return (isSameSecond && (b.created ?? 0) - (a.created ?? 0)) || (a.id < b.id ? 1 : -1);
}

/** What the state's one word leaves out. @param {Row} row */
const qualifier = ({ crash, basis, application, outcome }) =>
  dotted([
    crash && "agent failed",
    basis === "judged" && "judged",
    application === "pending" && "not applied",
    application === "undone" && "taken back",
    application === "applied" && outcome !== "accepted" && "applied",
  ]);

/** @param {Row} row */
function searchedText(row) {
  const words = [row.id, row.title, row.kind, row.agent, STATES[stateOf(row)][0], qualifier(row), candidateLabel(row)];
  return [...words, row.gist, FOUND.passages.get(row.id)].join("\n");
}

/** @param {Row} row */
function runRow(row) {
  const verdicts = row.verdicts ?? [];
  const pips = verdicts
    .slice(-MOST_PIPS)
    .map((it) => h("i", { class: `pip ${VERDICTS[it][1]}`, title: VERDICTS[it][0] }));
  const took = row.created && row.updated ? clock(row.created, row.updated, isGoingOn(row)) : NONE;
  const gist = row.damage ?? passage(`${row.gist ?? ""}\n${FOUND.passages.get(row.id) ?? ""}`) ?? row.gist;
  const title = h("strong", {}, row.title ?? "Unreadable run");
  return h(
    "a",
    {
      class: row.candidate ? "run-row grouped" : "run-row",
      href: address(["runs", row.id]),
      "data-step": "",
      "data-key": row.id,
    },
    h("span", "state", badge(STATES[stateOf(row)]), h("small", {}, qualifier(row))),
    h("span", "task", h("span", "title", title, row.candidate && tag(candidateLabel(row))), h("small", {}, gist)),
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
  const field = search("Search tasks, findings, agents and ids", () => {
    show();
    // The next poll reports a viewer that does not answer.
    if (!IS_EXPORT) refresh().catch(() => {});
  });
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

  function show(isPoll = false) {
    const [matches, kind, state] = [sought(), choice("kind"), choice("state")];
    const all = [...LISTED.rows.values()];
    const found = all.filter((row) => matches(() => searchedText(row)));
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
    const isSearching = LISTED.unread > 0 || FOUND.query !== currentQuery();
    const noMatch = isSearching
      ? empty("Searching…")
      : empty("No run matches", h("a", { href: address([]) }, "Show them all"));
    const none = all.length ? noMatch : noRuns();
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
      const rows = shown.length ? [header, holder, paged(holder, shown, runRow, 100, addressWith({}))] : none;
      forgetHeld(list);
      (isPoll ? redraw : fill)(list, rows);
    });
  }

  async function refresh() {
    await readList();
    if (drawn !== LISTED.changes) show(true);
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
