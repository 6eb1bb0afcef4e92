// Two attempts of one run compared: their findings, their files and their pictures.

import { comparison } from "./comparison.js";
import { prose } from "./content.js";
import { diffOfFiles } from "./diff.js";
import { h } from "./dom.js";
import { loadAttempt } from "./evidence.js";
import { badge, card, fold, notice, table } from "./parts.js";
import { addressWith, choice } from "./place.js";
import { load } from "./source.js";
import { capital, count, VERDICTS } from "./words.js";

/** @import { Compared, Hash, Head, Round, Tone } from "./documents.js" */

/** @param {Head} head */
export const comparable = ({ rounds }) => rounds.filter((round) => round.attempt || round.snapshot);

/** The two that the address names, the earlier first; or else `current` and its neighbour. @param {Round[]} all @param {Round | undefined} current */
function chosenPair(all, current) {
  const named = (/** @type {string} */ name) => all.find((it) => `${it.number}` === choice(name));
  const one = named("attempt") ?? all.find((it) => it === current) ?? all[all.length - 1];
  const neighbour = all[all.indexOf(one) - 1] ?? all[1];
  const other = named("with") ?? neighbour;
  return [one, other === one ? neighbour : other].sort((a, b) => a.number - b.number);
}

/** @param {Round[]} all @param {Round[]} pair @param {number} side */
function attemptPicker(all, pair, side) {
  const { attempt } = pair[side];
  const option = (/** @type {Round} */ it) =>
    h(
      "option",
      { value: it.number, selected: it === pair[side], disabled: it === pair[1 - side] },
      `Attempt ${it.number}`,
    );
  const name = side ? "The later attempt" : "The earlier attempt";
  const picker = h("select", { "aria-label": name, "data-key": name }, all.map(option));
  picker.addEventListener("change", () => {
    const [early, late] = [Number(picker.value), pair[1 - side].number].sort((a, b) => a - b);
    location.assign(addressWith({ attempt: late, with: early }));
  });
  return h("div", "line", picker, badge(attempt ? VERDICTS[attempt.decision.verdict] : ["not checked", "plain"]));
}

/** @param {Round[]} pair */
function findingChanges([{ attempt: early }, { attempt: late }]) {
  if (!early || !late) return null;
  const [before, after] = [early, late].map((it) => it.decision.findings.map(({ message }) => message.split("\n")[0]));
  /** @param {string[]} messages @param {[string, Tone]} state */
  const rows = (messages, state) => messages.map((message) => ({ state, message }));
  const [had, has] = [new Set(before), new Set(after)];
  const all = [
    ...rows(
      after.filter((it) => !had.has(it)),
      ["new", "bad"],
    ),
    ...rows(
      after.filter((it) => had.has(it)),
      ["still there", "unsure"],
    ),
    ...rows(
      before.filter((it) => !has.has(it)),
      ["gone", "good"],
    ),
  ];
  const cells = (/** @type {(typeof all)[number]} */ it) => [badge(it.state), prose(it.message)];
  return all.length > 0 && card("Findings", null, table(["since", "finding"], all, cells, "changes"));
}

/** @param {Round[]} pair @param {[string, Hash, Hash]} differing */
function pictureChange(pair, [title, ...hashes]) {
  const [early, late] = pair.map((it) => `attempt ${it.number}`);
  const pictured = { pictures: { [early]: hashes[0], [late]: hashes[1] }, decision: { findings: [] } };
  return comparison(title, pictured, [early, late], () => {});
}

/** Pictures of the work itself come first. Those drawn from them are folded. @param {Head} head @param {Round[]} pair */
async function pictureChanges(head, pair) {
  const [early, late] = pair.map((it) => it.attempt);
  if (!early || !late) return null;
  const names = Object.keys(late.pictures).filter((name) => Object.hasOwn(early.pictures, name));
  const differing = names.filter((name) => early.pictures[name] !== late.pictures[name]);
  if (!differing.length) return names.length > 0 && notice("plain", "Their pictures are the same.");
  const ofWork = (await loadAttempt(head, late)).exhibits.flatMap(([, it]) =>
    it.kind === "comparison" ? [it.actual] : it.kind === "flow" ? it.steps.map((step) => step.after) : [],
  );
  const { first = [], rest = [] } = Object.groupBy(differing, (it) => (ofWork.includes(it) ? "first" : "rest"));
  const draw = (/** @type {string} */ name) =>
    pictureChange(pair, [capital(name), early.pictures[name], late.pictures[name]]);
  if (!first.length) return rest.map(draw);
  return [
    first.map(draw),
    rest.length > 0 && fold(`${head.row.id}/compare`, count(rest.length, "more picture"), () => rest.map(draw)),
  ];
}

/** @param {Head} head @param {Round[]} pair */
async function fileChanges(head, pair) {
  if (pair.some((it) => !it.snapshot)) return null;
  const key = `runs/${head.row.id}/files/${pair[0].number}/${pair[1].number}`;
  /** @type {Compared | null} */
  const compared = await load(key);
  if (!compared)
    return notice("plain", "An export compares files only with a neighbour, the first attempt or the last.");
  if (compared.damage) return notice("unsure", "A snapshot is damaged.", compared.damage);
  return [
    diffOfFiles("Files", compared.files, key),
    compared.more > 0 && h("p", "faint", `${count(compared.more, "more file")} not shown.`),
    compared.pictures.map((it) => pictureChange(pair, it)),
  ];
}

/** @param {Head} head @param {Round | undefined} current */
export async function compareTab(head, current) {
  const all = comparable(head);
  const pair = chosenPair(all, current);
  const pickers = h("div", "line", attemptPicker(all, pair, 0), h("span", "faint", "→"), attemptPicker(all, pair, 1));
  return [pickers, findingChanges(pair), await Promise.all([pictureChanges(head, pair), fileChanges(head, pair)])];
}
