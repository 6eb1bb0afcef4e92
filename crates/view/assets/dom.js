// Makes elements. A string only ever becomes a text node or an attribute's value, never markup.

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {{length: number, [index: number]: Child}} Children */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>} Attributes */

/** Characters that would hide or reorder the text around them, or that end a line for a compiler and not on the screen. */
const UNSEEN = /[^\P{Cc}\n\t\r]|\r(?![\r\n]|$)|[\u200b\u2028-\u202e\u2060\u2066-\u2069]/gu;

/** @param {string} text */
export const visible = (text) => text.replace(UNSEEN, (it) => `\\u{${it.codePointAt(0)?.toString(16)}}`);

/** @param {ParentNode} parent @param {Child} child */
export function add(parent, child) {
  if (child instanceof Node) parent.append(child);
  else if (Array.isArray(child)) for (const each of child) add(parent, each);
  else if (child || child === 0) parent.append(visible(String(child)));
}

/** @param {Element} parent @param {...Child} children */
export function fill(parent, ...children) {
  const all = document.createDocumentFragment();
  add(all, children);
  parent.replaceChildren(all);
}

/** @template {Element} E @param {E} element @param {Attributes | string} attributes @param {Child[]} children */
function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value != null && value !== false) element.setAttribute(name, String(value));
  }
  add(element, children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes A string is the class.
 * @param {...Child} children
 */
export const h = (tag, attributes = {}, ...children) => dress(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Attributes} attributes @param {...Child} children */
export const svg = (tag, attributes, ...children) =>
  dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** An element of the shell. @param {string} id */
export const shell = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} selector @param {ParentNode} within @returns {HTMLElement[]} */
export const every = (selector, within = document) =>
  [...within.querySelectorAll(selector)].filter((it) => it instanceof HTMLElement);

/** Makes a change, and gives the focus to whatever has taken the focused element's place. @param {() => void} change */
export function keepingFocus(change) {
  const before = document.activeElement;
  const key = before?.getAttribute("data-key");
  change();
  if (!key || before?.isConnected) return;
  const heir = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
  if (heir instanceof HTMLInputElement && heir.type === "search") heir.selectionStart = heir.value.length;
}
