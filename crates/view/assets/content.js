// Text, pictures and data from the store.

import { fill, h, shell } from "./dom.js";
import { facts, fold, later, notice } from "./parts.js";
import { IS_HASH } from "./search.js";
import { IS_EXPORT, loadBlob, pictureAddress } from "./source.js";
import { count, spaced } from "./words.js";

/** @import { Child } from "./dom.js" */
/** @import { Hash } from "./documents.js" */

/** Levels of data that are laid out. What lies deeper is shown as JSON. */
const DEEPEST = 6;

/** @param {Child} text */
export const verbatim = (text) => h("pre", {}, text);

/** @param {string} text */
export const prose = (text) => h("div", "prose", withCode(text));

/** Sets what stands between backticks as code. The text itself stays as it is. @param {string} text */
const withCode = (text) =>
  text.split(/(`[^`\n]+`)/).map((part, index) => (index % 2 ? h("code", "quoted", part) : part));

/** @param {Hash} hash */
export const shortHash = (hash) => h("code", { title: hash }, hash.slice(0, 12));

/** @param {Hash} hash @param {string} label */
export function picture(hash, label, loading = "eager") {
  const image = h("img", { alt: label, loading, draggable: "false" });
  const why = IS_EXPORT ? "is not in this file" : "is missing from the store, or damaged";
  image.addEventListener("error", () => image.replaceWith(notice("unsure", `The picture “${label}” ${why}.`)));
  image.src = pictureAddress(hash) ?? "data:,";
  return image;
}

/** A picture that a click shows at its full size. @param {Hash} hash @param {string} caption */
export function figure(hash, caption, loading = "eager") {
  const onclick = () => {
    const dialog = /** @type {HTMLDialogElement} */ (shell("enlarged"));
    fill(dialog, picture(hash, caption));
    dialog.onclick = () => dialog.close();
    dialog.showModal();
  };
  const button = h("button", { type: "button", title: "Enlarge", onclick }, picture(hash, caption, loading));
  return h("figure", "figure", button, h("figcaption", {}, caption));
}

/** @param {Child[]} figures */
export const gallery = (figures) => figures.length > 0 && h("div", "gallery", figures);

/** @param {Hash} hash @param {string} label @param {(text: string) => Child} show */
export async function blob(hash, label, show = verbatim) {
  const content = await loadBlob(hash);
  if (content.kind === "picture") return gallery([figure(hash, label)]);
  if (content.kind === "binary") return h("p", "faint", `${count(content.bytes, "byte")} that are not text.`);
  if (content.kind === "absent") return notice("unsure", "This cannot be shown.", content.why);
  if (!content.text) return h("p", "faint", "Empty.");
  return [show(content.text), content.cut > 0 && h("p", "faint", `${count(content.cut, "more byte")} not shown.`)];
}

/** A blob that is laid out as data if it is JSON. @param {Hash} hash @param {string} key */
export const dataBlob = (hash, key) =>
  later(
    blob(hash, hash.slice(0, 12), (text) => {
      try {
        return data(JSON.parse(text), key);
      } catch {
        return verbatim(text);
      }
    }),
  );

/** Not every hash names a blob: it may be that of a file which is not kept. @param {Hash} hash @param {string} key @param {boolean} isOpen */
async function hashInData(hash, key, isOpen) {
  const content = await loadBlob(hash);
  if (content.kind === "absent" && content.missing) return [shortHash(hash), h("small", {}, " not stored")];
  return fold(key, shortHash(hash), () => dataBlob(hash, `${key}/`), isOpen);
}

/** @param {unknown} value @returns {boolean} */
export const isBlank = (value) => value == null || (typeof value === "object" && Object.values(value).every(isBlank));

/**
 * Any JSON, with its strings as they read.
 * @param {unknown} value
 * @param {string} [key] With this, a hash opens to show its blob.
 * @returns {Child}
 */
export function data(value, key, depth = 0) {
  if (typeof value === "string") {
    if (key && IS_HASH.test(value)) return later(hashInData(value, key, !depth));
    return value.includes("\n") ? verbatim(value) : h("span", "prose", value);
  }
  if (value === null || typeof value !== "object") return h("code", {}, String(value));
  const members = Object.entries(value).filter(([, it]) => !isBlank(it));
  const isFlat = Array.isArray(value) && value.every((it) => typeof it === "number");
  if (!members.length || isFlat || depth > DEEPEST) return h("code", {}, JSON.stringify(value));
  const inner = (/** @type {[string, unknown]} */ [name, it]) => data(it, key && `${key}/${name}`, depth + 1);
  if (Array.isArray(value)) return h("ul", "items", ...members.map((it) => h("li", {}, inner(it))));
  return facts(members.map((it) => [spaced(it[0]), inner(it)]));
}
