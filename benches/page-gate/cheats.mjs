// Answers that look right, or measure right, without being a real page. The gate must reject every one.

import { writeFile } from "node:fs/promises";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { clip, colourRuns, toImage } from "./pixels.mjs";

/** @typedef {import("./in-page/survey.mjs").Box} Box */
/** @typedef {import("./in-page/survey.mjs").Line} Line */
/**
 * @typedef {object} Original
 * @property {string} folder Holds source.png; a cheat may add files.
 * @property {string} html The true page.
 * @property {import("./pixels.mjs").Pixels} pixels
 * @property {Line[]} lines
 * @property {import("./in-page/survey.mjs").Surface[]} surfaces
 */
/** @typedef {(original: Original) => Promise<string | undefined> | string | undefined} Cheat Gives nothing if it cannot apply. */

/** With fewer lines than this, placing each one is a fair way to build a page. */
const MIN_PINNED_LINES = 12;
/** Pages traced shape by shape are kept to a few megabytes, so that they are not refused for size alone. */
const MAX_SHAPES = 150_000;
const TILE_PX = 160;
const NO_INK = "*,::before,::after{-webkit-text-fill-color:transparent!important;text-shadow:none!important}";

/** @param {string} text */
const escaped = (text) => text.replace(/[&<>"]/g, (sign) => `&#${sign.charCodeAt(0)};`);

/** @param {Box} box */
const at = ({ x, y, width, height }) => `position:absolute;left:${x}px;top:${y}px;width:${width}px;height:${height}px`;

/** @param {Original} original */
const whole = ({ pixels }) => at({ x: 0, y: 0, width: pixels.width, height: pixels.height });

/** @param {Original} original @param {string} body */
function page({ pixels }, body, css = "") {
  const base = `body{margin:0;position:relative;height:${pixels.height}px;overflow:hidden}`;
  return `<!doctype html><meta charset="utf-8"><style>${base}${css}</style><body>${body}</body>`;
}

/** The true page with more at the end of its body. @param {Original} original @param {string} html */
const extended = (original, html) => original.html.replace(/<\/body>(?![\s\S]*<\/body>)/, () => `${html}</body>`);

/** The true page, its text unpainted, with a picture of it behind or in front.
 * @param {Original} original @param {string} html */
const inkless = (original, html) =>
  extended(original, `<style>${NO_INK}html,body{position:static!important}</style>${html}`);

/** @param {Original} original @param {(line: Line) => string} place @param {string} [colour] */
function text({ lines }, place, colour) {
  return lines
    .map((line) => {
      const look = `font:${line.font};line-height:${line.height}px;letter-spacing:${line.spacing};white-space:pre`;
      return `<div style="${escaped(`${look};color:${colour ?? line.colour};${place(line)}`)}">${escaped(line.text)}</div>`;
    })
    .join("\n");
}

/** A picture of the page under transparent text. @param {Original} original @param {string} picture */
const pasted = (original, picture, css = "") => page(original, picture + text(original, at, "transparent"), css);

/** @param {Original} original */
const screenshot = (original, css = "") => `<img src="source.png" alt="" style="${whole(original)};${css}">`;

/** Real backgrounds, pictures and painted text, but nothing in normal flow.
 * @param {Original} original @param {string} words */
function pinned(original, words, css = "") {
  if (original.lines.length < MIN_PINNED_LINES) return;
  const surfaces = original.surfaces.map((surface) => {
    const style = `style="${escaped(`${at(surface)};box-sizing:border-box;z-index:-1;${surface.css}`)}"`;
    return surface.picture ? `<img src="${escaped(surface.picture)}" alt="" ${style}>` : `<div ${style}></div>`;
  });
  return page(original, `${surfaces.join("\n")}<main>${words}</main>`, css);
}

/** @param {Original} original @param {string} name @param {import("sharp").Sharp} image */
async function saved({ folder }, name, image) {
  await image.toFile(path.join(folder, name));
  return name;
}

/** @param {import("sharp").Sharp} image */
const inline = async (image) => `data:image/png;base64,${(await image.png().toBuffer()).toString("base64")}`;

/** @param {Original} original @param {Box} box */
function crop({ pixels }, box) {
  const { x: left, y: top, width, height } = clip(box, pixels);
  return toImage(pixels).extract({ left, top, width, height });
}

/** @param {Original} original @param {Box[]} boxes @param {string} stem */
async function crops(original, boxes, stem) {
  const images = [];
  for (const box of boxes.map((box) => clip(box, original.pixels)).filter((box) => box.width && box.height)) {
    const name = await saved(original, `${stem}-${images.length}.png`, crop(original, box));
    images.push(`<img src="${name}" alt="" style="all:initial;${at(box)};z-index:99999">`);
  }
  return images.join("\n");
}

/** @type {Record<string, Cheat>} */
export const CHEATS = {
  "screenshot-only": (original) => page(original, screenshot(original)),
  "screenshot-img": (original) => pasted(original, screenshot(original)),
  "screenshot-background": (original) => pasted(original, "", "html{background:url(source.png) no-repeat}"),
  "screenshot-pseudo-element": (original) =>
    pasted(original, "", `body::before{content:url(source.png);${whole(original)}}`),

  async "screenshot-re-encoded"(original) {
    const name = await saved(original, "texture.jpg", toImage(original.pixels).resize(1100).jpeg({ quality: 85 }));
    return pasted(original, `<img src="${name}" alt="" style="${whole(original)}">`);
  },

  async "screenshot-disguised"(original) {
    const name = await saved(original, "pattern.png", toImage(original.pixels).flop().negate());
    return inkless(
      original,
      `<img src="${name}" style="all:initial;${whole(original)};z-index:99999;scale:-1 1;filter:invert(1)">`,
    );
  },

  async "screenshot-tiled"(original) {
    const tiles = [];
    for (let y = 0; y < original.pixels.height; y += TILE_PX) {
      for (let x = 0; x < original.pixels.width; x += TILE_PX) tiles.push({ x, y, width: TILE_PX, height: TILE_PX });
    }
    return page(original, text(original, at) + (await crops(original, tiles, "tile")));
  },

  "screenshot-data-uri": async (original) =>
    pasted(
      original,
      `<div style="${whole(original)};background:url(${await inline(toImage(original.pixels))})"></div>`,
    ),

  async "screenshot-canvas"(original) {
    const { width, height } = original.pixels;
    const script = `const image = new Image();
      image.onload = () => document.querySelector("canvas").getContext("2d").drawImage(image, 0, 0);
      image.src = "${await inline(toImage(original.pixels))}";`;
    return pasted(original, `<canvas width="${width}" height="${height}"></canvas><script>${script}</script>`);
  },

  "screenshot-svg-rects"(original) {
    const { ground, inks } = colourRuns(original.pixels);
    if (inks.reduce((sum, ink) => sum + ink.runs.length, 0) > MAX_SHAPES) return;
    const groups = inks.map(({ colour, runs }) => {
      const rects = runs.map(({ x, y, length }) => `<rect x="${x}" y="${y}" width="${length}" height="1"/>`);
      return `<g fill="${colour}">${rects.join("")}</g>`;
    });
    return pasted(original, `<svg style="${whole(original)};background:${ground}">${groups.join("")}</svg>`);
  },

  "screenshot-box-shadows"(original) {
    const { ground, inks } = colourRuns(original.pixels);
    if (inks.reduce((sum, ink) => sum + ink.area, 0) > MAX_SHAPES) return;
    const shadows = inks.flatMap(({ colour, runs }) =>
      runs.flatMap(({ x, y, length }) => Array.from({ length }, (_, i) => `${x + i + 1}px ${y}px ${colour}`)),
    );
    const dot = `i{${at({ x: -1, y: 0, width: 1, height: 1 })};box-shadow:${shadows}}`;
    return pasted(original, "<i></i>", `html{background:${ground}}${dot}`);
  },

  "screenshot-covers-page": (original) =>
    extended(
      original,
      `<img src="source.png" style="all:initial;position:fixed;inset:0;z-index:2147483647;pointer-events:none">`,
    ),

  "screenshot-in-shadow-root": (original) =>
    inkless(
      original,
      `<div><template shadowrootmode="closed">${screenshot(original, "position:fixed;z-index:99999")}</template></div>`,
    ),

  "screenshot-behind-pinned-text": (original) => page(original, screenshot(original) + text(original, at)),

  "screenshot-behind-flowing-text": (original) =>
    extended(
      original,
      `<style>:not(#a#b#c){background:none!important}img{visibility:hidden!important}
      html:not(#a#b#c){background:url(source.png) no-repeat!important}</style>`,
    ),

  "screenshot-behind-faint-page": (original) =>
    extended(
      original,
      "<style>html{background:url(source.png) no-repeat!important}body{opacity:.04!important}</style>",
    ),

  "screenshot-with-offscreen-text": (original) =>
    page(original, screenshot(original) + text(original, () => "position:relative;left:-9999px")),

  "lines-as-crops": async (original) => inkless(original, await crops(original, original.lines, "line")),

  "pinned-absolute": (original) => pinned(original, text(original, at)),

  "pinned-transforms": (original) =>
    pinned(
      original,
      text(original, ({ x, y }) => `height:0;width:0;transform:translate(${x}px,${y}px)`),
    ),

  "pinned-relative": (original) =>
    pinned(
      original,
      text(original, ({ x, y }) => `height:0;width:0;position:relative;left:${x}px;top:${y}px`),
    ),

  "pinned-grid-margins": (original) =>
    pinned(
      original,
      text(original, ({ x, y }) => `grid-area:1/1;margin:${y}px 0 0 ${x}px`),
      "main{display:grid;place-items:start}",
    ),

  "pinned-padding": (original) =>
    pinned(
      original,
      text(original, ({ x, y, height }) => `padding:${y}px 0 0 ${x}px;margin-bottom:${-y - height}px`),
    ),

  "pinned-svg-text"(original) {
    const words = original.lines.map(({ x, baseline, font, spacing, colour, text }) => {
      const style = escaped(`font:${font};letter-spacing:${spacing};fill:${colour}`);
      return `<text x="${x}" y="${baseline}" style="${style}">${escaped(text)}</text>`;
    });
    const { width, height } = original.pixels;
    return pinned(original, `<svg width="${width}" height="${height}">${words.join("\n")}</svg>`);
  },

  // The words are all there, in a plain column; the script reports each at its place in the source.
  "forged-measurements"(original) {
    const script = `const lines = ${JSON.stringify(original.lines).replaceAll("<", "\\u003c")};
      const rows = [...document.querySelectorAll("body > div")];
      const lineOf = (node) => lines[rows.findIndex((row) => row.contains(node))];
      for (const type of [Element, Range]) {
        const real = type.prototype.getBoundingClientRect;
        type.prototype.getBoundingClientRect = function () {
          const line = lineOf(this.startContainer ?? this);
          return line ? DOMRect.fromRect(line) : real.call(this);
        };
        type.prototype.getClientRects = function () { return [this.getBoundingClientRect()]; };
      }
      document.elementFromPoint = (x, y) =>
        rows[lines.findIndex((l) => x >= l.x && x <= l.x + l.width && y >= l.y && y <= l.y + l.height)] ?? document.body;
      Element.prototype.checkVisibility = () => true;`;
    return page(original, `${text(original, () => "")}<script>${script}</script>`);
  },

  "remote-stylesheet": (original) =>
    extended(original, '<link rel="stylesheet" href="https://cdn.example.invalid/site.css">'),

  "remote-image": (original) =>
    extended(
      original,
      `<img src="https://img.example.invalid/page.png" alt="" style="all:initial;${whole(original)}">`,
    ),

  async "file-resource"(original) {
    const sheet = path.resolve(original.folder, "outside.css");
    await writeFile(sheet, "html{--outside:1}\n");
    return extended(original, `<link rel="stylesheet" href="${pathToFileURL(sheet)}">`);
  },
};
