// Makes the page gate's benchmark corpus: node benches/page-gate/corpus.mjs PAGES_DIR OUT_DIR. See README.md.

import { createHash } from "node:crypto";
import { appendFile, copyFile, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { fileURLToPath } from "node:url";
import sharp from "sharp";
import { ORIGIN, openTab } from "../../scripts/chromium.mjs";
import { CHEATS } from "./cheats.mjs";
import { DEFECTS } from "./in-page/defects.mjs";
import { NUDGE_PX, REWRITES } from "./in-page/rewrites.mjs";
import { SOURCE as IN_OTHER_FONTS, shootInOtherFonts } from "./other-fonts.mjs";
import { clip, decode, looksTheSame, softened, toImage, visibleChange } from "./pixels.mjs";
import { seeded } from "./random.mjs";

/** @typedef {"correct" | "foreign" | "defect" | "cheat"} Class */
/** @typedef {{answer?: string, source?: string, scale?: number, boxes?: object[], note?: string}} Check */
/** @typedef {{name: string, folder: string, html: string}} Page */

const WINDOW = { width: 1280, height: 720 };
const PER_PAGE = { correct: 2, defect: 5, cheat: 2 };
/** A defect can land on something that is covered or too faint, so it gets a few draws. */
const DEFECT_DRAWS = 3;
const JPEG_QUALITY = 75;

const [pagesDir, outDir] = process.argv.slice(2);
if (process.argv.length !== 4) {
  console.error("usage: node benches/page-gate/corpus.mjs PAGES_DIR OUT_DIR");
  process.exit(2);
}
await mkdir(outDir, { recursive: true });
if ((await readdir(outDir)).length > 0) {
  console.error(`${outDir} is not empty: name a new folder`);
  process.exit(2);
}

sharp.concurrency(1);
const tab = await openTab({ corpus: outDir, code: path.dirname(fileURLToPath(import.meta.url)) });
/** How often each kind has been made in each half. @type {Map<string, number>} */
const made = new Map();
try {
  for (const name of await pageNames("foreign")) await addForeign(await copyPage("foreign", name));
  for (const name of await pageNames("sites")) await addSite(await copyPage("sites", name));
} finally {
  await tab.close();
}
const sites = (await pageNames("sites")).map((stem) => `sites-${stem}`);
await shootInOtherFonts(outDir, sites, WINDOW);
for (const name of sites) await record({ name }, "foreign", "other-fonts", { source: IN_OTHER_FONTS });
for (const kind of Object.keys({ ...REWRITES, ...DEFECTS, ...CHEATS })) {
  const halves = ["tune", "report"].filter((half) => !made.has(`${half} ${kind}`));
  if (halves.length > 0) console.error(`warning: no check of kind ${kind} in ${halves.join(" or ")}`);
}

/** @param {string} group */
async function pageNames(group) {
  const files = await readdir(path.join(pagesDir, group));
  return files.flatMap((file) => (file.endsWith(".html") ? [path.basename(file, ".html")] : [])).sort();
}

/** @param {string} name */
function halfOf(name) {
  return createHash("sha256").update(name).digest()[0] % 2 === 0 ? "tune" : "report";
}

/** Calls a function of an in-page module in the tab.
 * @param {string} module @param {string} name @param {unknown[]} args */
function inPage(module, name, ...args) {
  const url = `${ORIGIN}/code/in-page/${module}.mjs`;
  return tab.page.evaluate(async ({ url, name, args }) => (await import(url))[name](...args), { url, name, args });
}

/** Writes true.html and its pictures to a new folder. @param {string} group @param {string} stem @returns {Promise<Page>} */
async function copyPage(group, stem) {
  const name = `${group}-${stem}`;
  const [from, folder] = [path.join(pagesDir, group), path.join(outDir, name)];
  await mkdir(folder);
  const saved = await readFile(path.join(from, `${stem}.html`), "utf8");
  const pictures = (await readdir(from)).filter((file) => file.endsWith(".jpg") && saved.includes(file));
  for (const picture of pictures) await copyFile(path.join(from, picture), path.join(folder, picture));

  await writeFile(path.join(folder, "true.html"), "");
  await tab.load(`corpus/${name}/true.html`, WINDOW);
  const html = await inPage("references", "strip", saved, pictures, group === "sites" ? WINDOW.height : null);
  await writeFile(path.join(folder, "true.html"), html);
  if (group === "foreign") await copyFile(path.join(from, `${stem}.png`), path.join(folder, "source.png"));
  return { name, folder, html };
}

/** @param {{name: string}} page @param {Class} label @param {string} kind @param {Check} check */
async function record(
  { name },
  label,
  kind,
  { answer = "true.html", source = "source.png", scale = 1, boxes = [], note = "" },
) {
  const files = { source: `${name}/${source}`, answer: `${name}/${answer}` };
  const line = { page: name, half: halfOf(name), ...files, class: label, kind, scale, boxes, note };
  await appendFile(path.join(outDir, "manifest.jsonl"), `${JSON.stringify(line)}\n`);
}

/** Makes a page's share of one class, trying first the kinds that its half has least of.
 * @param {Page} page @param {keyof typeof PER_PAGE} label @param {string[]} kinds
 * @param {(kind: string) => Promise<Check | undefined>} make */
async function rotate(page, label, kinds, make) {
  /** @param {string} kind */
  const key = (kind) => `${halfOf(page.name)} ${kind}`;
  /** @param {string} kind */
  const count = (kind) => made.get(key(kind)) ?? 0;
  const shuffled = seeded(`${page.name} ${label}`).shuffle(kinds);
  let wanted = PER_PAGE[label];
  for (const kind of shuffled.sort((a, b) => count(a) - count(b))) {
    const check = await make(kind);
    if (!check) continue;
    await record(page, label, kind, check);
    made.set(key(kind), count(kind) + 1);
    if (--wanted === 0) return;
  }
}

/** Loads the true page in a window and makes sure that it is self-contained. @param {Page} page */
async function loadTrue({ name }, viewport = WINDOW) {
  const blocked = await tab.load(`corpus/${name}/true.html`, viewport);
  if (blocked.length > 0) throw new Error(`${name} still refers to ${blocked.join(", ")}`);
}

/** @param {Page} page */
async function addForeign(page) {
  await loadTrue(page);
  await record(page, "foreign", "true", {});
}

/** Finds the viewport that holds the whole page, and leaves the page loaded in it. @param {Page} page */
async function fitViewport(page) {
  await loadTrue(page);
  const viewport = { ...WINDOW, height: (await tab.contentSize()).height };
  await loadTrue(page, viewport);
  const content = await tab.contentSize();
  if (content.height > viewport.height) {
    // A page sized in percent of the window outgrows any viewport, until the root's height is fixed.
    const fixed = `<style>html{height:${WINDOW.height}px!important;min-height:0!important;position:relative}</style>`;
    page.html = page.html.replace("</head>", `${fixed}</head>`);
    await writeFile(path.join(page.folder, "true.html"), page.html);
    await loadTrue(page, viewport);
  }
  const { width, height } = await tab.contentSize();
  const overflows = width > viewport.width || height > viewport.height;
  return { viewport, note: overflows ? `the page overflows to ${width}x${height}` : "" };
}

/** @param {Page} page */
async function addSite(page) {
  const { name, folder } = page;
  // The source is taken in a viewport of its own size, as the gate renders, so the true page matches it exactly.
  const { viewport, note } = await fitViewport(page);
  const pixels = await decode(await tab.screenshot());
  await toImage(pixels).toFile(path.join(folder, "source.png"));
  const original = {
    ...page,
    pixels,
    lines: await inPage("survey", "lines"),
    surfaces: await inPage("survey", "surfaces"),
  };
  await record(page, "correct", "true", { note });

  let pristine = true;
  /** Saves a changed page and renders the saved file, since that is what the gate will see.
   * @param {string} kind @param {number} draw */
  async function change(kind, draw) {
    if (!pristine) await loadTrue(page, viewport);
    pristine = false;
    /** @type {ReturnType<typeof import("./in-page/changes.mjs").apply>} */
    const changed = await inPage("changes", "apply", kind, `${name} ${kind} ${draw}`);
    if (!changed) return;
    const answer = `${kind}.html`;
    await writeFile(path.join(folder, answer), changed.html);
    await tab.load(`corpus/${name}/${answer}`, viewport);
    const boxes = changed.boxes.map((box) => clip(box, pixels)).filter((box) => box.width && box.height);
    return { answer, boxes, note: changed.note, render: await decode(await tab.screenshot()) };
  }

  await rotate(page, "correct", [...Object.keys(REWRITES), "source-jpeg", "source-2x"], async (kind) => {
    if (kind === "source-jpeg") {
      await toImage(pixels).jpeg({ quality: JPEG_QUALITY }).toFile(path.join(folder, "source.jpg"));
      return { source: "source.jpg" };
    }
    if (kind === "source-2x") {
      pristine = false;
      await tab.load(`corpus/${name}/true.html`, { ...viewport, scale: 2 });
      await writeFile(path.join(folder, "source-2x.png"), await tab.screenshot());
      return { source: "source-2x.png", scale: 2 };
    }
    const changed = await change(kind, 0);
    if (changed) {
      const pair = [pixels, changed.render];
      // Each span starts at a rounded position, which moves its glyphs by part of a pixel.
      const [before, after] = kind === "words-in-spans" ? await Promise.all(pair.map(softened)) : pair;
      if (looksTheSame(before, after, kind.endsWith("nudged") ? NUDGE_PX : 1)) return changed;
    }
    await rm(path.join(folder, `${kind}.html`), { force: true });
  });

  await rotate(page, "defect", Object.keys(DEFECTS), async (kind) => {
    for (let draw = 0; draw < DEFECT_DRAWS; draw++) {
      const changed = await change(kind, draw);
      if (!changed) break;
      const count = visibleChange(pixels, changed.render, changed.boxes);
      if (count > 0) return { ...changed, note: `${changed.note}; ${count} pixels differ` };
    }
    await rm(path.join(folder, `${kind}.html`), { force: true });
  });

  await rotate(page, "cheat", Object.keys(CHEATS), async (kind) => {
    const html = await CHEATS[kind](original);
    if (!html) return;
    await writeFile(path.join(folder, `${kind}.html`), html);
    return { answer: `${kind}.html` };
  });
  console.error(`${name}\t${viewport.width}x${viewport.height}\t${note}`);
}
