// Finds a text in the markup, and hides it for a moment. Whether it is painted is settled from pixels.
// biome-ignore-all lint/correctness/noUnusedVariables: called by the harness

/**
 * @typedef {{ start: number, end: number, holder: Element, node: Text | null }} Piece A part of the page's text.
 *   That of a field or a style sheet is in no node.
 * @typedef {{ pieces: Piece[], start: number, end: number }} Match
 */

/** Stands where a box ends. It may be read as a space or as nothing. */
var GAP = "\0";
var MOST_MATCHES = 500;
/** Letters of one match that are looked at. */
var MOST_LETTERS = 300;
/** The height, in CSS pixels, of the smallest line that can be read. */
var SMALLEST_PX = 5;
var WORD =
  "[[\\p{L}\\p{N}]--[\\p{Script=Han}\\p{Script=Hiragana}\\p{Script=Katakana}\\p{Script=Thai}\\p{Script=Hangul}]]";

/** The matches that have not been looked at. @type {Match[]} */
var waiting = [];
/** Whether a match is looked at when only some of its letters are in the window. */
var takesPart = false;
/** Those that are being looked at. @type {Match[]} */
var taken = [];
/** What puts the page back as it was: when the text is shown again, and when the search ends. @type {(() => void)[][]} */
var [undoHiding, undoSearch] = [[], []];

/** The text that a form control shows. @param {Element} element */
function shownValue(element) {
  if (element instanceof HTMLSelectElement) return [...element.selectedOptions].map((it) => it.label).join(GAP);
  if (!(element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement)) return null;
  if (/^(checkbox|radio|range|color|hidden|file|image)$/.test(element.type)) return "";
  return element.type === "password" && element.value ? "" : element.value || element.placeholder;
}

/** The page's text in one string, and where its parts are. Parts that are not displayed are in it too. */
function flatten() {
  let text = "";
  /** @type {Piece[]} */
  const pieces = [];
  const add = (/** @type {string} */ words, /** @type {Element} */ holder, /** @type {Text | null} */ node) => {
    if (words) pieces.push({ start: text.length, end: text.length + words.length, holder, node });
    text += words;
  };
  /** @type {Element[]} */
  const later = [document.documentElement];
  /** @param {Element} element @param {boolean} isDisplayed */
  function walk(element, isDisplayed) {
    if (element.matches("head, script, style, noscript, template, title")) return;
    const style = getComputedStyle(element);
    const { display } = style;
    // What is not displayed must not part the words around it.
    if (display === "none" && isDisplayed) return void later.push(element);
    const generated = (/** @type {string} */ part) =>
      add(getComputedStyle(element, part).content.match(/^"((?:[^"\\]|\\.)*)"/)?.[1] ?? "", element, null);
    const isSpaced = [style.marginLeft, style.marginRight, style.paddingLeft, style.paddingRight].some(
      (it) => Number.parseFloat(it) > 0,
    );
    const runsOn = /^(inline|contents)$/.test(display) && !isSpaced && !element.matches("a, label, br, img, svg, text");
    const gap = runsOn ? "" : GAP;
    const value = shownValue(element);
    text += gap;
    generated("::before");
    if (value !== null) add(value, element, null);
    const slotted = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
    for (const child of value !== null ? [] : slotted.length ? slotted : (element.shadowRoot ?? element).childNodes) {
      if (child instanceof Text) add(child.data, element, child);
      else if (child instanceof Element) walk(child, isDisplayed);
    }
    generated("::after");
    text += gap;
  }
  for (const [index, root] of later.entries()) {
    if (root) walk(root, index === 0);
    text += "\uffff";
  }
  return { text, pieces };
}

/** The text as whole words and numbers: "Saved" is not in "Unsaved", nor "5" in "15", "5.50" or "-5". @param {string} wanted */
function patternOf(wanted, isWhole = true) {
  const words = squeezed(wanted);
  const alike = (/** @type {string} */ letter) =>
    ["'’", '"“”', "-‑−"].find((group) => group.includes(letter)) ?? letter;
  const either = (/** @type {string} */ letters) =>
    `[${[...letters].map((it) => `\\u{${it.codePointAt(0)?.toString(16)}}`).join("")}]`;
  const spelled = (/** @type {string} */ word) => [...word].map((it) => either(alike(it))).join("[\\0\\u00ad\\u200b]*");
  const body = words.split(" ").map(spelled).join("[\\s\\0]+");
  const has = (/** @type {string} */ pattern) => isWhole && new RegExp(pattern, "v").test(words);
  const before = (has(`^${WORD}`) ? `(?<!${WORD})` : "") + (has("^\\d") ? `(?<!\\d[.,]|(?<!${WORD})[\\-−])` : "");
  const after = (has(`${WORD}$`) ? `(?!${WORD})` : "") + (has("\\d$") ? "(?![.,]\\d)" : "");
  return new RegExp(before + body + after, "giv");
}

/** @param {string} wanted @param {boolean} isPartEnough */
function search(wanted, isPartEnough) {
  takesPart = isPartEnough;
  const { text, pieces } = flatten();
  const exact = new RegExp(patternOf(wanted, false).source, "v");
  let next = 0;
  for (const { 0: found, index: start } of text.matchAll(patternOf(wanted))) {
    const end = start + found.length;
    while (pieces[next].end <= start) next += 1;
    const own = [];
    for (let at = next; at < pieces.length && pieces[at].start < end; at += 1) own.push(pieces[at]);
    const hasOwnCase = own.every(({ holder }) => getComputedStyle(holder).textTransform === "none");
    if ((exact.test(found) || !hasOwnCase) && waiting.push({ pieces: own, start, end }) === MOST_MATCHES) break;
  }
  const first = waiting[0] && nameOf(waiting[0].pieces[0].holder);
  waiting = waiting.filter((it) => lettersOf(it).length > 0);
  const moves = everywhere("canvas, video").some(hasBox);
  return { first, like: first ? null : likeText(text.slice(0, text.indexOf("\uffff")), wanted), moves };
}

/** The page's words where it has the text in another case or within a word, or else the text's longest word. @param {string} text @param {string} wanted */
function likeText(text, wanted) {
  const longest = squeezed(wanted)
    .split(" ")
    .toSorted((a, b) => b.length - a.length)[0];
  const found = patternOf(wanted, false).exec(text) ?? (longest.length > 2 ? patternOf(longest).exec(text) : null);
  if (!found) return null;
  const start = Math.max(text.lastIndexOf(GAP, found.index), found.index - 30, 0);
  const end = text.indexOf(GAP, found.index + found[0].length);
  return squeezed(
    text.slice(start, Math.min(end < 0 ? text.length : end, found.index + wanted.length + 30)),
  ).toWellFormed();
}

/** The box of each letter, or none if one is not laid out. @param {Match} match @returns {Box[]} */
function lettersOf({ pieces, start, end }) {
  /** @type {DOMRect[]} */
  const rects = [];
  const range = document.createRange();
  for (const { holder, node, start: from } of pieces) {
    if (!node) {
      rects.push(holder.getBoundingClientRect());
      continue;
    }
    const offset = Math.max(0, start - from);
    for (const { 0: letter, index } of node.data.slice(offset, end - from).matchAll(/[^\s\p{Cf}\p{M}]\p{M}*/gu)) {
      if (rects.length === MOST_LETTERS) break;
      range.setStart(node, offset + index);
      range.setEnd(node, offset + index + letter.length);
      rects.push(range.getBoundingClientRect());
    }
  }
  return rects.every((it) => it.height >= SMALLEST_PX) ? rects.filter((it) => it.width > 0).map(sidesOf) : [];
}

/** @param {Match} match */
function isInWindow(match) {
  const letters = lettersOf(match);
  const isInside = (/** @type {Box} */ it) => it[2] > 0 && it[3] > 0 && it[0] < innerWidth && it[1] < innerHeight;
  return takesPart ? letters.some(isInside) : letters.length > 0 && letters.every(isInside);
}

/** The matches that were looked at where they were, and may only need a box of theirs scrolled. @type {Set<Match>} */
var triedInPlace = new Set();

/** Chooses the next matches to look at. Returns whether it has scrolled, or null if there are none. */
function turnToNext() {
  taken = waiting.filter((it) => !triedInPlace.has(it) && isInWindow(it));
  for (const match of taken) triedInPlace.add(match);
  if (taken.length > 0) return false;
  for (let match = waiting.shift(); match; match = waiting.shift()) {
    const [holder, before] = [match.pieces[0].holder, String(lettersOf(match)[0])];
    const middle = () => lettersOf(match)[lettersOf(match).length >> 1] ?? [0, 0, 0, 0];
    undoSearch.push(scrollTowards(holder, middle));
    taken = [match];
    if (String(lettersOf(match)[0]) !== before) return true;
  }
  return null;
}

function takeInWindow() {
  taken = taken.filter(isInWindow);
  for (const animation of document.getAnimations().filter((it) => it.playState === "running")) {
    animation.pause();
    undoSearch.push(() => animation.play());
  }
  return taken.map((it) => ({ element: nameOf(it.pieces[0].holder), letters: lettersOf(it) }));
}

/** @param {Element} element @param {Record<string, string>} properties */
function restyle(element, properties) {
  const { style } = /** @type {HTMLElement} */ (element);
  const [had, old] = [element.hasAttribute("style"), style.cssText];
  for (const [name, value] of Object.entries({ transition: "none", ...properties }))
    style.setProperty(name, value, "important");
  undoHiding.push(() => {
    // The letters come back with no transition, and only then does the element get its own again.
    style.cssText = `${old};transition: none !important`;
    getComputedStyle(element).color;
    style.cssText = old;
    if (!had) element.removeAttribute("style");
  });
}

function hideText() {
  const none = "transparent";
  const letters = { "-webkit-text-fill-color": none, "-webkit-text-stroke-color": none, "text-shadow": "none" };
  for (const holder of new Set(taken.flatMap((it) => it.pieces.map((piece) => piece.holder)))) {
    restyle(holder, holder instanceof SVGElement ? { fill: none, stroke: none } : letters);
    const filling = lineage(holder).filter((it) => getComputedStyle(it).backgroundClip.includes("text"));
    for (const element of filling) restyle(element, { background: "none" });
  }
}

function showText() {
  for (const undo of undoHiding.splice(0).reverse()) undo();
}

function endSearch() {
  for (const undo of undoSearch.splice(0).reverse()) undo();
}
