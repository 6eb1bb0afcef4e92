// Small parts that every view uses.

import { add, fill, h, keepingFocus } from "./dom.js";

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

/** A button that scrolling to it presses. @param {number} left How many items it would lead to. @param {() => void} grow */
export function moreButton(left, grow) {
  if (left <= 0) return null;
  const press = () => {
    watcher.disconnect();
    grow();
  };
  const watcher = new IntersectionObserver((seen) => seen.some((it) => it.isIntersecting) && press());
  const button = h("button", { class: "more", type: "button", onclick: press, "data-key": "more" });
  button.textContent = `Show more (${left.toLocaleString("en")} left)`;
  watcher.observe(button);
  return button;
}

/** How many items each long list has grown to, so that it is as long when it is drawn again. @type {Map<string, number>} */
const LENGTHS = new Map();

/**
 * Puts a page of items into `holder`, and returns what leads to more, if there are more.
 * @template T
 * @param {HTMLElement} holder
 * @param {T[]} items
 * @param {(item: T, index: number) => Child} draw
 * @param {number} size How many there are on a page.
 * @param {string} key Names a list whose length is remembered.
 */
export function paged(holder, items, draw, size = 200, key = "") {
  let shown = 0;
  const footer = h("div");
  function grow(by = size) {
    for (const item of items.slice(shown, shown + by)) add(holder, draw(item, shown++));
    if (key && shown > size) LENGTHS.set(key, shown);
    if (shown === items.length) footer.remove();
    else keepingFocus(() => fill(footer, moreButton(items.length - shown, grow)));
  }
  grow(LENGTHS.get(key));
  return shown < items.length && footer;
}

/**
 * @template T
 * @param {Child[]} columns
 * @param {T[]} items
 * @param {(item: T, index: number) => Child[]} cells
 */
export function table(columns, items, cells, kind = "", key = "") {
  const row = (/** @type {"th" | "td"} */ name, /** @type {Child[]} */ all) =>
    h("tr", {}, ...all.map((it) => h(name, {}, it)));
  const body = h("tbody");
  const more = paged(body, items, (item, index) => row("td", cells(item, index)), undefined, key);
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
