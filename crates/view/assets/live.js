// What a view needs to change under a reader: the header's word on the link, clocks, and drawing that spares a selection.

import { add, every, h, keepingFocus, shell } from "./dom.js";
import { IS_EXPORT } from "./source.js";
import { duration } from "./words.js";

/** @import { Child } from "./dom.js" */

/** Milliseconds between two moves of a clock. */
const TICK = 500;

/** @type {{fault: [word: string, why: string] | null, held: Map<Element, () => void>}} */
const LINK = { fault: null, held: new Map() };

function showLink() {
  const [word, why] =
    LINK.fault ??
    (LINK.held.size ? ["paused", "The part with the selected text is updated once you deselect it."] : []);
  const text = IS_EXPORT ? "export" : (word ?? "live");
  const link = shell("link");
  if (link.textContent !== text) Object.assign(link, { className: LINK.fault ? "lost" : text, textContent: text });
  link.title = why ?? "";
}

/** Says in the header why the view is not live, or with null that it is. @param {typeof LINK.fault} fault */
export function setFault(fault) {
  LINK.fault = fault;
  showLink();
}

/** @param {Node} node */
function isSelected(node) {
  const selection = getSelection();
  return node.isConnected && selection?.type === "Range" && selection.getRangeAt(0).intersectsNode(node);
}

/** Makes these the children, and leaves in place those that are there already. @param {Element} parent @param {Node[]} nodes */
export function reconcile(parent, nodes) {
  const wanted = new Set(nodes);
  for (const old of [...parent.childNodes]) if (!wanted.has(old)) old.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * Replaces the children. A selected one stays if it has not changed; if it has, this waits until it is deselected.
 * @param {Element} parent
 * @param {...Child} children
 */
export function redraw(parent, ...children) {
  const made = document.createDocumentFragment();
  add(made, children);
  const fresh = [...made.childNodes];
  function attempt() {
    const selected = [...parent.childNodes].filter(isSelected);
    const nodes = fresh.map((node) => selected.find((it) => it.isEqualNode(node)) ?? node);
    if (selected.every((it) => nodes.includes(it))) {
      LINK.held.delete(parent);
      keepingFocus(() => reconcile(parent, nodes));
    } else LINK.held.set(parent, attempt);
    showLink();
  }
  attempt();
}

/** Drops what waits to be drawn into an element that is being filled anew. @param {Element} parent */
export function forgetHeld(parent) {
  LINK.held.delete(parent);
  showLink();
}

/** The time from one moment to another or, while the thing goes on, to now. @param {number} from @param {number} to @param {boolean} goesOn */
export function clock(from, to, goesOn) {
  const ticks = goesOn && !IS_EXPORT;
  return h("time", { "data-since": ticks && from }, duration((ticks ? Math.max(to, Date.now()) : to) - from));
}

export function startClocks() {
  setInterval(() => {
    for (const it of LINK.fault ? [] : every("[data-since]")) {
      it.textContent = duration(Math.max(0, Date.now() - Number(it.dataset.since)));
    }
    // An element that has left the page takes its selection along, with no event.
    for (const attempt of [...LINK.held.values()]) attempt();
  }, TICK);
}
