// The keyboard and the theme. An element asks for a key with `data-press`, and for j and k with `data-step`.

import { every, shell } from "./dom.js";
import { address, place } from "./place.js";

function switchTheme() {
  const root = document.documentElement;
  const isDark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  root.dataset.theme = isDark ? "light" : "dark";
  // Some browsers give a file no storage. The choice then lasts until the page is closed.
  attemptTo(() => localStorage.setItem("veri-theme", root.dataset.theme ?? ""));
}

/** @template T @param {() => T} deed */
function attemptTo(deed) {
  try {
    return deed();
  } catch {
    return null;
  }
}

/** @param {number} by */
function step(by) {
  const items = every("[data-step]");
  const focused = items.findIndex((it) => it.matches(":focus"));
  const from = focused < 0 ? items.findIndex((it) => it.closest(".picked")) : focused;
  const next = items[Math.max(0, Math.min(items.length - 1, from + by))];
  next?.focus();
  if (next instanceof HTMLButtonElement) next.click();
}

const showKeys = () => /** @type {HTMLDialogElement} */ (shell("keys")).showModal();

function goUp() {
  const { path } = place();
  location.assign(address(path[0] === "experiments" ? path.slice(0, -1) : []));
}

const DEEDS = new Map([
  ["j", () => step(1)],
  ["k", () => step(-1)],
  ["/", () => every("input[type=search]")[0]?.focus()],
  ["u", goUp],
  ["t", switchTheme],
  ["?", showKeys],
]);

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.target instanceof HTMLElement && event.target.matches("input[type=search], select")) {
    if (event.target.matches("input") && ["Enter", "ArrowDown"].includes(event.key)) {
      event.preventDefault();
      step(1);
    }
    return;
  }
  const pressed = every("[data-press]").find((it) => it.dataset.press === event.key);
  const deed = pressed ? () => pressed.click() : DEEDS.get(event.key);
  if (deed) event.preventDefault();
  deed?.();
}

export function listenToKeys() {
  const theme = attemptTo(() => localStorage.getItem("veri-theme"));
  if (theme) document.documentElement.dataset.theme = theme;
  addEventListener("keydown", onKey);
  shell("theme").addEventListener("click", switchTheme);
  shell("help").addEventListener("click", showKeys);
}
