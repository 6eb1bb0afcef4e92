// The files of a snapshot. An agent's page is shown in a frame that has no rights at all.

import { blob, shortHash, verbatim } from "./content.js";
import { every, fill, h } from "./dom.js";
import { card, empty, fold, later, notice, switcher, tag } from "./parts.js";
import { load, loadBlob, pictureData } from "./source.js";
import { count } from "./words.js";

/** @import { Files, Hash, Head, Round } from "./documents.js" */

/** The size of the window in which a page is laid out, in pixels. */
const PREVIEW = { width: 1280, height: 800 };
/** What would only be refused in the frame, or would reach for the network before it is asked to. */
const UNSHOWN = "script, link, meta, base, iframe, frame, object, embed, source, video, audio, template, noscript";

/**
 * The page with the snapshot's pictures and style sheets in it. This makes it look right and keeps the console
 * quiet. What makes it safe is the frame's sandbox, and the policy that the frame inherits.
 * @param {string} html
 * @param {string} path
 * @param {Files["files"]} files
 */
async function standalone(html, path, files) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const addressOf = (/** @type {string} */ name, base = "snapshot://files/") => URL.parse(name, base)?.href;
  const hashes = new Map(files.map((it) => [addressOf(it.path), it.hash]));
  const hashOf = (/** @type {string | null} */ name) => hashes.get(addressOf(name ?? "", addressOf(path)));
  for (const link of every("link[rel=stylesheet]", page)) {
    const hash = hashOf(link.getAttribute("href"));
    const sheet = hash ? await loadBlob(hash) : null;
    if (sheet?.kind === "text") link.after(Object.assign(page.createElement("style"), { textContent: sheet.text }));
  }
  for (const element of page.querySelectorAll(UNSHOWN)) element.remove();
  for (const element of page.querySelectorAll("*")) {
    const source = element.getAttribute("src");
    const unwanted = element.getAttributeNames().filter((name) => /^(on|src|ping|autofocus)/.test(name));
    for (const name of unwanted) element.removeAttribute(name);
    if (element.matches("a[href], area[href]")) element.setAttribute("href", "about:srcdoc#");
    const hash = source && hashOf(source);
    if (source?.startsWith("data:image/")) element.setAttribute("src", source);
    else if (hash && (await loadBlob(hash)).kind === "picture") element.setAttribute("src", await pictureData(hash));
  }
  return `${page.doctype ? "<!doctype html>" : ""}${page.documentElement.outerHTML}`;
}

/** @param {string} html @param {string} path @param {Files["files"]} files */
async function preview(html, path, files) {
  const frame = h("iframe", { sandbox: "", title: path, referrerpolicy: "no-referrer", ...PREVIEW });
  frame.srcdoc = await standalone(html, path, files);
  const holder = h("div", { class: "preview", style: `aspect-ratio:${PREVIEW.width / PREVIEW.height}` }, frame);
  new ResizeObserver(() => {
    frame.style.scale = String(holder.clientWidth / PREVIEW.width);
  }).observe(holder);
  return [holder, h("p", "faint", `Shown ${PREVIEW.width} px wide in this browser, with no scripts and no network.`)];
}

/** @param {string} path @param {Hash} hash @param {Files["files"]} files */
function file(path, hash, files) {
  /** @param {string} text */
  function page(text) {
    const body = h("div");
    const show = (/** @type {string} */ face) =>
      fill(body, face === "text" ? verbatim(text) : later(preview(text, path, files)));
    show("page");
    /** @type {[string, string][]} */
    const faces = [
      ["page", "Page"],
      ["text", "Text"],
    ];
    return [switcher(path, faces, "page", show), body];
  }
  return later(blob(hash, path, /\.html?$/i.test(path) ? page : verbatim));
}

/** @param {Head} head @param {Round} round */
export async function filesTab(head, { number, snapshot }) {
  const key = `runs/${head.row.id}/files/${number}`;
  /** @type {Files | null} */
  const listed = snapshot ? await load(key) : null;
  if (!snapshot || !listed) return empty("No snapshot", h("p", {}, "One is taken when an epoch ends."));
  if (listed.damage) return notice("unsure", "This snapshot is damaged.", listed.damage);
  const { files, more, changes } = listed;
  const rows = files.map(({ path, hash, executable, link, skipped }, index) => {
    const name = h("code", {}, path);
    if (hash)
      return fold(
        `${key}/${path}`,
        [name, executable && tag("executable")],
        () => file(path, hash, files),
        index === 0,
      );
    if (link !== undefined) return h("div", "line bare", name, tag("link"), "→", h("code", {}, link));
    if (skipped) return h("div", "line bare", name, tag("left out"), h("small", {}, skipped));
    return h("div", "line bare gone", name, tag("removed"));
  });
  return card(
    count(files.length + more, changes ? "changed file" : "file"),
    ["snapshot", shortHash(snapshot)],
    h("div", "files roomy", rows),
    more > 0 && h("p", "faint padded", `Only the first ${files.length} are shown.`),
  );
}
