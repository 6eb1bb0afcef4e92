// Small parts that every view uses.

import { add, fill, h } from "./dom.js";
import { choice, remember } from "./place.js";

/** @import { Child } from "./dom.js" */
/** @import { Tone } from "./documents.js" */

/** A state, which shows in a sign as well as in a colour. @param {[string, Tone]} state */
export const badge = ([word, tone]) => h("span", `badge ${tone}`, word);

/** @param {Child} text */
export const tag = (text) => h("span", "tag", text);

/** @param {Tone} tone @param {string} title @param {...Child} more */
export const notice = (tone, title, ...more) => h("div", `notice ${tone}`, h("strong", {}, title), " ", more);

/** @param {string} title @param {...Child} more */
export const empty = (title, ...more) => h("div", "empty", h("h2", {}, title), more);

/** @param {Child} title @param {Child} aside What stands at the other end of the title's line. @param {...Child} body */
export const card = (title, aside, ...body) =>
  h("section", "card", h("header", {}, h("h2", {}, title), aside && h("div", "aside", aside)), body);

/** Leaves out the names that have no value. @param {[string, Child][]} pairs */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value || value === 0);
  return h(
    "dl",
    "facts",
    known.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

/** @param {unknown} error */
export const complaint = (error) => (error instanceof Error ? error.message : String(error));

/** A place that is filled once its content has come. @param {Promise<Child>} coming */
export function later(coming) {
  const slot = h("div", { "aria-busy": "true" });
  coming
    .catch((error) => notice("unsure", "This cannot be shown.", complaint(error)))
    .then((content) => {
      fill(slot, content);
      slot.removeAttribute("aria-busy");
    });
  return slot;
}

/** Whether the user left each fold open, so that a view which is drawn again looks the same. @type {Map<string, boolean>} */
const FOLDS = new Map();

/** Its body is made when it is first opened. @param {string} key @param {Child} summary @param {() => Child} body */
export function fold(key, summary, body, isOpen = false) {
  const details = h("details", {}, h("summary", { "data-key": key }, summary));
  const show = () => details.open && details.children.length === 1 && details.append(h("div", "folded", body()));
  details.open = FOLDS.get(key) ?? isOpen;
  details.addEventListener("toggle", () => {
    FOLDS.set(key, details.open);
    show();
  });
  show();
  return details;
}

/**
 * Puts a page of items into `holder`, and returns a button for more, which scrolling to it presses.
 * @template T
 * @param {HTMLElement} holder
 * @param {T[]} items
 * @param {(item: T, index: number) => Child} draw
 * @param {number} size How many there are on the first page.
 */
export function paged(holder, items, draw, size = 200) {
  let shown = 0;
  const button = h("button", { class: "more", type: "button", onclick: () => grow() });
  const watcher = new IntersectionObserver((seen) => seen.some((it) => it.isIntersecting) && grow());
  function grow() {
    for (const item of items.slice(shown, shown + size)) add(holder, draw(item, shown++));
    button.textContent = `Show more (${(items.length - shown).toLocaleString("en")} left)`;
    button.hidden = shown === items.length;
    if (button.hidden) watcher.disconnect();
  }
  grow();
  if (!button.hidden) watcher.observe(button);
  return button;
}

/**
 * @template T
 * @param {Child[]} columns
 * @param {T[]} items
 * @param {(item: T, index: number) => Child[]} cells
 */
export function table(columns, items, cells, kind = "") {
  const row = (/** @type {"th" | "td"} */ name, /** @type {Child[]} */ all) =>
    h("tr", {}, ...all.map((it) => h(name, {}, it)));
  const body = h("tbody");
  const more = paged(body, items, (item, index) => row("td", cells(item, index)));
  return [h("div", "scrolls", h("table", kind, h("thead", {}, row("th", columns)), body)), more];
}

/**
 * Buttons of which one is pressed.
 * @param {string} label
 * @param {[string, Child][]} options Each has a value and a face.
 * @param {string} current
 * @param {(value: string) => void} choose
 */
export function switcher(label, options, current, choose) {
  const buttons = options.map(([value, face], index) => {
    const onclick = () => {
      for (const [other, button] of buttons.entries()) button.ariaPressed = String(other === index);
      choose(value);
    };
    const state = { "aria-pressed": String(value === current), "data-key": `${label}/${value}` };
    return h("button", { type: "button", value, onclick, ...state }, face);
  });
  return h("div", { class: "switcher", role: "group", "aria-label": label }, buttons);
}

/** A field whose text is the address's `q`. @param {string} label @param {() => void} changed */
export function search(label, changed) {
  const words = { placeholder: label, "aria-label": label, "data-key": "search" };
  const field = h("input", { type: "search", value: choice("q"), ...words });
  field.addEventListener("input", () => {
    remember({ q: field.value });
    changed();
  });
  return field;
}

/** Tells whether a text has every word that was searched for. */
export function sought() {
  const words = (choice("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  return (/** @type {() => string} */ text) => {
    const lower = words.length ? text().toLowerCase() : "";
    return words.every((word) => lower.includes(word));
  };
}
