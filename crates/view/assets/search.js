// Searching: the field, the match, and the passage that shows why something was found.

import { h } from "./dom.js";
import { choice, remember } from "./place.js";

/** Characters before and after a word in its passage. */
const PASSAGE = { before: 40, after: 160 };

export const IS_HASH = /^[0-9a-f]{64}$/;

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

export const soughtWords = () => (choice("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean);

/** Tells whether a text has every word that was searched for. */
export function sought() {
  const words = soughtWords();
  return (/** @type {() => string} */ text) => {
    const lower = words.length ? text().toLowerCase() : "";
    return words.every((word) => lower.includes(word));
  };
}

/** The strings and numbers in any JSON, without its names, its nulls and its hashes. @param {unknown} value @returns {string[]} */
export function valuesIn(value) {
  if (value && typeof value === "object") return Object.values(value).flatMap(valuesIn);
  const isTelling = typeof value === "number" || (typeof value === "string" && value && !IS_HASH.test(value));
  return isTelling ? [String(value)] : [];
}

/** The line around the first word searched for that the text has, with that word marked. @param {string} text */
export function passage(text) {
  const lower = text.toLowerCase();
  const word = soughtWords().find((it) => lower.includes(it));
  if (!word) return null;
  // Lower case can change a text's length, so the place is taken from the text itself.
  const at = text.search(new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "iu"));
  if (at < 0) return null;
  const start = Math.max(text.lastIndexOf("\n", at) + 1, at - PASSAGE.before);
  const [after] = text.slice(at + word.length, at + word.length + PASSAGE.after).split("\n");
  const isCut = start > 0 && text[start - 1] !== "\n";
  return [isCut && "…", text.slice(start, at), h("mark", {}, text.slice(at, at + word.length)), after];
}
