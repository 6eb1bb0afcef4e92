// The runs of one `--best-of`, shown together.

import { h } from "./dom.js";
import { badge } from "./parts.js";
import { address } from "./place.js";
import { IS_EXPORT, load } from "./source.js";
import { cost, count, dotted, STATES, stateOf } from "./words.js";

/** @import { Head, Row } from "./documents.js" */
/** @typedef {Map<string, Head | null>} Rivals The other candidates by id; null for one that is not there. */

/** Such as "candidate 2 of 3, chosen". @param {Row} row */
export function candidateLabel({ candidate }) {
  if (!candidate) return "";
  const { number, runs, choice } = candidate;
  return `candidate ${number} of ${runs.length}${choice?.number === number ? ", chosen" : ""}`;
}

/** Reads those that may have changed, and says whether one has. @param {Row} row @param {Rivals} rivals */
export async function readRivals({ id, candidate }, rivals) {
  const read = async (/** @type {string} */ other) => {
    const known = rivals.get(other);
    if (other === id || known === null || known?.row.outcome) return false;
    const latest = await load(`runs/${other}`, known ? { known: known.stamp } : {});
    if (known && latest?.stamp === known.stamp) return false;
    rivals.set(other, latest);
    return true;
  };
  return (await Promise.all((candidate?.runs ?? []).map(read))).includes(true);
}

/** @param {Row} own @param {Rivals} rivals */
export function candidateStrip(own, rivals) {
  if (!own.candidate) return null;
  const { runs } = own.candidate;
  const rows = runs.map((id) => (id === own.id ? own : rivals.get(id)?.row));
  const chosen = rows.find((row) => row?.candidate?.choice)?.candidate?.choice;
  const links = rows.map((row, index) => {
    const name = h("strong", {}, `${index + 1}${chosen?.number === index + 1 ? ", chosen" : ""}`);
    if (!row) return h("span", "candidate", name, h("small", {}, IS_EXPORT ? "not in this file" : "deleted"));
    const link = { class: "candidate", href: address(["runs", row.id]), "aria-current": row === own && "page" };
    const about = dotted([row.agent, count(row.verdicts?.length ?? 0, "attempt"), cost(row.usage)]);
    return h("a", { ...link, "data-key": row.id }, name, badge(STATES[stateOf(row)]), h("small", {}, about));
  });
  const result = chosen ? `number ${chosen.number} was chosen, since ${chosen.why}` : "none has been chosen";
  return h(
    "nav",
    { class: "candidates", "aria-label": "Candidates" },
    h("p", {}, `Best of ${runs.length}: ${result}.`),
    links,
  );
}
