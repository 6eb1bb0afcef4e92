// A unified diff, by file, with line numbers and with the changed part of a line marked.

import { h, visible } from "./dom.js";
import { badge, card, fold, paged } from "./parts.js";
import { count } from "./words.js";

/** @typedef {{kind: "added" | "removed" | "same" | "hunk", text: string, before?: number, after?: number, twin?: string, isUnrun?: boolean}} Line */
/** @typedef {{name: string, lines: Line[]}} ChangedFile */

/** Files that start unfolded. */
const OPEN_FILES = 20;
/** Added lines among which a removed line's new version is looked for. */
const LOOK_AHEAD = 20;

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

/** The lengths of what two lists start with and, after that, end with. @param {ArrayLike<string>} ours @param {ArrayLike<string>} theirs */
function commonEnds(ours, theirs) {
  const shorter = Math.min(ours.length, theirs.length);
  let [head, tail] = [0, 0];
  while (head < shorter && ours[head] === theirs[head]) head++;
  while (head + tail < shorter && ours[ours.length - 1 - tail] === theirs[theirs.length - 1 - tail]) tail++;
  return [head, tail];
}

/** Whether most of two lines is the same, indentation aside. @param {Line} one @param {Line} other */
function areAlike(one, other) {
  const [ours, theirs] = [one.text.trim(), other.text.trim()];
  const [head, tail] = commonEnds(ours, theirs);
  return head + tail > Math.max(ours.length, theirs.length) / 2;
}

/** Gives a removed line its new version: by place if as many were added, or else the next that is alike. @param {Line[]} lines */
function pairUp(lines) {
  const end = (/** @type {number} */ from, /** @type {string} */ kind) => {
    let at = from;
    while (lines[at]?.kind === kind) at++;
    return at;
  };
  for (let start = 0; start < lines.length; start++) {
    const middle = end(start, "removed");
    if (middle === start) continue;
    const added = lines.slice(middle, end(middle, "added"));
    const isEven = added.length === middle - start;
    let next = 0;
    for (const old of lines.slice(start, middle)) {
      const ahead = isEven ? 0 : added.slice(next, next + LOOK_AHEAD).findIndex((it) => areAlike(old, it));
      if (ahead < 0) continue;
      const fresh = added[next + ahead];
      [old.twin, fresh.twin] = [fresh.text, old.text];
      next += ahead + 1;
    }
    start = middle;
  }
}

/** Marks the words between what the two versions start and end with. @param {Line} line */
function changedPart({ text, twin }) {
  if (twin === undefined) return text;
  // A carriage return at the end is shown only where the other version has none.
  const endsDiffer = text.endsWith("\r") !== twin.endsWith("\r");
  const shown = (/** @type {string} */ it) => visible(endsDiffer ? `${it} ` : it);
  const [ours, theirs] = [text, twin].map((it) => shown(it).match(/\w+|\W/gu) ?? []);
  const [head, tail] = commonEnds(ours, theirs);
  const part = (/** @type {number} */ from, /** @type {number} */ to) => ours.slice(from, to).join("");
  const rest = ours.length - tail;
  return head + tail ? [part(0, head), h("mark", {}, part(head, rest)), part(rest, ours.length)] : shown(text);
}

/** @param {Line[]} lines */
function tally(lines) {
  const of = (/** @type {string} */ kind) => lines.filter((line) => line.kind === kind).length;
  return h("span", "tally", h("span", "good", `+${of("added")}`), " ", h("span", "bad", `−${of("removed")}`));
}

const SIGNS = { added: "+", removed: "−", same: "", hunk: "" };

/** @param {Line[]} lines */
function unrunBadge(lines) {
  const number = lines.filter((line) => line.isUnrun).length;
  return number > 0 && badge([`${count(number, "line")} that no test ran`, "unsure"]);
}

/** @param {Line[]} lines */
function diffLines(lines) {
  pairUp(lines);
  const holder = h("div", "diff");
  const draw = (/** @type {Line} */ line) => {
    const margin = [line.before, line.after, SIGNS[line.kind]].map((it) => h("span", "margin", it));
    const look = line.isUnrun ? { class: `${line.kind} unrun`, title: "No test ran this line." } : line.kind;
    return h("div", look, margin, h("span", {}, changedPart(line)));
  };
  return [holder, paged(holder, lines, draw, 1000)];
}

/** @param {string} title @param {ChangedFile[]} files @param {string} key */
function diffCard(title, files, key) {
  if (!files.length) return card(title, null, h("p", "faint padded", "Nothing changed."));
  const holder = h("div", "files");
  function draw(/** @type {ChangedFile} */ { name, lines }, /** @type {number} */ index) {
    const summary = [h("code", {}, name), unrunBadge(lines), tally(lines)];
    return fold(`${key}/${name}`, summary, () => diffLines(lines), index < OPEN_FILES);
  }
  const total = [count(files.length, "file"), tally(files.flatMap((file) => file.lines))];
  return card(title, total, holder, paged(holder, files, draw));
}

/** @param {string} title @param {{patch: string, unrun?: Record<string, number[]>}} exhibit @param {string} key */
export function diff(title, { patch, unrun = {} }, key) {
  const files = patch.trim() ? changedFiles(patch) : [];
  const byFile = new Map(Object.entries(unrun));
  for (const { name, lines } of files) {
    const numbers = new Set(byFile.get(name));
    for (const line of lines) line.isUnrun = line.kind === "added" && numbers.has(line.after ?? 0);
  }
  return diffCard(title, files, key);
}

/** @param {string} title @param {[name: string, hunks: string][]} files @param {string} key */
export function diffOfFiles(title, files, key) {
  const parsed = files.map(([name, hunks]) => ({ name, lines: changedFiles(hunks)[0].lines }));
  return diffCard(title, parsed, key);
}

/** Two short texts, with what lies between their common start and their common end marked. @param {string[]} texts */
export function oldBesideNew(...texts) {
  const [before, after] = texts.map((text) => (text ? text.split("\n") : []));
  const [head, tail] = commonEnds(before, after);
  /** @param {string} caption @param {"added" | "removed"} change @param {string[]} own @param {string[]} other */
  function side(caption, change, own, other) {
    const lines = own.map((text, at) => {
      const twin = own.length === other.length ? other[at] : undefined;
      const kind = at < head || at >= own.length - tail || text === twin ? "same" : change;
      const words = kind === "same" ? text : changedPart({ kind, text, twin });
      return h("div", kind, h("span", "margin", SIGNS[kind]), h("span", {}, words));
    });
    return h(
      "figure",
      {},
      h("figcaption", {}, caption),
      lines.length ? h("div", "diff", lines) : h("p", "faint", "Nothing."),
    );
  }
  return h("div", "pair versions", side("Before", "removed", before, after), side("After", "added", after, before));
}
