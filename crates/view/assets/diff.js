// A unified diff, by file, with line numbers and with the changed part of a line marked.

import { h } from "./dom.js";
import { card, fold, paged } from "./parts.js";
import { count } from "./words.js";

/** @typedef {{kind: "added" | "removed" | "same" | "hunk", text: string, before?: number, after?: number, twin?: string}} Line */
/** @typedef {{name: string, lines: Line[]}} ChangedFile */

/** Files that start unfolded. */
const OPEN_FILES = 20;

/** A name with odd characters is in quotes, and has those in octal. @param {string} written */
function fileName(written) {
  const character = (/** @type {string} */ octal) => String.fromCharCode(Number.parseInt(octal.slice(1), 8));
  const name = written.match(/^"(.*)"\t?$/)?.[1].replace(/\\[0-7]{3}/g, character) ?? written.replace(/\t$/, "");
  return name.replace(/^[ab]\//, "");
}

/** A hunk's header says how long it is, so no line of content can pass for a header. @param {string} patch */
function changedFiles(patch) {
  /** @type {ChangedFile[]} */
  const files = [];
  let [before, after, oldLeft, newLeft, isHeader] = [0, 0, 0, 0, false];
  for (const text of patch.replace(/\n$/, "").split("\n")) {
    const inHunk = oldLeft > 0 || newLeft > 0;
    if (!files.length || (!inHunk && (text.startsWith("diff ") || (text.startsWith("--- ") && !isHeader)))) {
      files.push({ name: fileName(text.match(/^diff --git .* ("?b\/.*)$/)?.[1] ?? ""), lines: [] });
      isHeader = true;
    }
    const file = files[files.length - 1];
    const hunk = text.match(/^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/);
    if (hunk) {
      [before, oldLeft, after, newLeft] = [1, 2, 3, 4].map((group) => Number(hunk[group] ?? 1));
      isHeader = false;
      file.lines.push({ kind: "hunk", text });
    } else if (inHunk && /^[-+ ]/.test(text)) {
      const [isOld, isNew] = [text[0] !== "+", text[0] !== "-"];
      const numbers = { before: isOld ? before++ : undefined, after: isNew ? after++ : undefined };
      file.lines.push({ kind: isOld && isNew ? "same" : isNew ? "added" : "removed", text: text.slice(1), ...numbers });
      [oldLeft, newLeft] = [oldLeft - Number(isOld), newLeft - Number(isNew)];
    } else if (isHeader && /^(---|\+\+\+) /.test(text)) {
      if (!text.endsWith("/dev/null")) file.name = fileName(text.slice(4));
    } else if (!/^(diff|index) /.test(text)) file.lines.push({ kind: "hunk", text });
  }
  return files;
}

/** Where as many lines were added as removed, each is taken for the other's new version. @param {Line[]} lines */
function pairUp(lines) {
  const end = (/** @type {number} */ from, /** @type {string} */ kind) => {
    let at = from;
    while (lines[at]?.kind === kind) at++;
    return at;
  };
  for (let start = 0; start < lines.length; start++) {
    const middle = end(start, "removed");
    if (middle === start) continue;
    const size = middle - start;
    const isEven = end(middle, "added") === middle + size;
    for (let at = start; isEven && at < middle; at++) {
      [lines[at].twin, lines[at + size].twin] = [lines[at + size].text, lines[at].text];
    }
    start = middle;
  }
}

/** Marks the words between what the two versions start and end with. @param {Line} line */
function changedPart({ text, twin }) {
  if (twin === undefined) return text;
  const [ours, theirs] = [text, twin].map((it) => it.match(/\w+|\W/gu) ?? []);
  const shorter = Math.min(ours.length, theirs.length);
  let [head, tail] = [0, 0];
  while (head < shorter && ours[head] === theirs[head]) head++;
  while (head + tail < shorter && ours.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const part = (/** @type {number} */ from, /** @type {number} */ to) => ours.slice(from, to).join("");
  const rest = ours.length - tail;
  return head + tail ? [part(0, head), h("mark", {}, part(head, rest)), part(rest, ours.length)] : text;
}

/** @param {Line[]} lines */
function tally(lines) {
  const of = (/** @type {string} */ kind) => lines.filter((line) => line.kind === kind).length;
  return h("span", "tally", h("span", "good", `+${of("added")}`), " ", h("span", "bad", `−${of("removed")}`));
}

/** @param {Line[]} lines */
function diffLines(lines) {
  pairUp(lines);
  const holder = h("div", "diff");
  const signs = { added: "+", removed: "−", same: "", hunk: "" };
  const draw = (/** @type {Line} */ line) => {
    const margin = [line.before, line.after, signs[line.kind]].map((it) => h("span", "margin", it));
    return h("div", line.kind, margin, h("span", {}, changedPart(line)));
  };
  return [holder, paged(holder, lines, draw, 1000)];
}

/** @param {string} title @param {string} patch @param {string} key */
export function diff(title, patch, key) {
  if (!patch.trim()) return card(title, null, h("p", "faint padded", "Nothing changed."));
  const files = changedFiles(patch);
  const holder = h("div", "files");
  const draw = (/** @type {ChangedFile} */ { name, lines }, /** @type {number} */ index) =>
    fold(`${key}/${name}`, [h("code", {}, name), tally(lines)], () => diffLines(lines), index < OPEN_FILES);
  const total = [count(files.length, "file"), tally(files.flatMap((file) => file.lines))];
  return card(title, total, holder, paged(holder, files, draw));
}
