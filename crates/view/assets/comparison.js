// Pictures with the boxes of findings on them, and two pictures compared.

import { picture } from "./content.js";
import { every, fill, h } from "./dom.js";
import { card, later, switcher } from "./parts.js";
import { choice, remember } from "./place.js";

/** @import { Pictured, Rect } from "./documents.js" */
/** @typedef {(number: number) => void} Pick Selects a finding, by its number from 1. */

/** Two pixels differ if a channel does by more than this, of 255. Less is the noise of smoothing. */
const VISIBLE_DIFFERENCE = 24;
/** The size of a close-up and its least margin, in pixels. */
const CLOSE_UP = { width: 320, height: 84, margin: 14 };

/**
 * A finding's box in one picture. What is missing from that picture is marked where the other has it.
 * @param {import("./documents.js").Finding} finding
 * @param {string} name
 * @param {string} [other]
 */
function boxIn(finding, name, other = name) {
  const boxes = new Map(Object.entries(finding.boxes ?? {}));
  const rect = boxes.get(name) ?? boxes.get(other);
  return rect && { rect, isBorrowed: !boxes.has(name) };
}

/** @param {Pictured} attempt @param {Pick} pick @param {string} name @param {string} [other] */
function boxes(attempt, pick, name, other) {
  return attempt.decision.findings.map((finding, index) => {
    const box = boxIn(finding, name, other);
    if (!box) return null;
    const { x, y, width, height } = box.rect;
    const number = index + 1;
    const look = {
      class: `box${box.isBorrowed ? " borrowed" : ""}`,
      style: `--x:${+x};--y:${+y};--width:${+width};--height:${+height}`,
    };
    const deed = { "data-finding": number, title: finding.message, onclick: () => pick(number) };
    return h("div", { ...look, ...deed }, h("span", {}, number));
  });
}

/** Brings a box to the middle of its picture's window, and moves nothing else. @param {HTMLElement} box */
export function centre(box) {
  const port = box.closest(".viewport");
  if (!port) return;
  const [inner, outer] = [box.getBoundingClientRect(), port.getBoundingClientRect()];
  const offset = (/** @type {"x" | "y"} */ axis, /** @type {"width" | "height"} */ side) =>
    inner[axis] - outer[axis] - Math.max(0, outer[side] - inner[side]) / 2;
  port.scrollBy(offset("x", "width"), offset("y", "height"));
}

/** Pictures on top of each other at one scale. @param {HTMLImageElement[]} images @param {...import("./dom.js").Child} layers */
function stage(images, ...layers) {
  const element = h("div", "stage", layers);
  measured(images).then((size) => {
    element.style.cssText += `--full-width:${size.width};--full-height:${size.height}`;
    for (const image of images) image.style.setProperty("--own-width", String(image.naturalWidth));
    element.classList.toggle("measured", size.width > 0);
    requestAnimationFrame(() => every(".box.picked", element).forEach(centre));
  });
  return element;
}

/** The size that holds all of these. One that cannot be loaded has none. @param {HTMLImageElement[]} images */
async function measured(images) {
  const loaded = (/** @type {HTMLImageElement} */ image) =>
    new Promise((resolve) => {
      if (image.complete) resolve(null);
      for (const event of ["load", "error"]) image.addEventListener(event, resolve);
    });
  await Promise.all(images.map(loaded));
  const most = (/** @type {"naturalWidth" | "naturalHeight"} */ side) => Math.max(...images.map((it) => it[side]));
  return { width: most("naturalWidth"), height: most("naturalHeight") };
}

/** One picture of an attempt. @param {Pictured} attempt @param {string} name @param {Pick} pick */
export function boxedPicture(attempt, name, pick) {
  const image = picture(attempt.pictures[name], name);
  return h("div", "viewport", stage([image], image, boxes(attempt, pick, name)));
}

/** The first picture faded, with the pixels that differ in red. @param {HTMLImageElement[]} images */
async function difference(images) {
  const { width, height } = await measured(images);
  if (images.some((it) => !it.naturalWidth)) throw new Error("One of the pictures is missing.");
  const canvas = h("canvas", { width, height, role: "img", "aria-label": "The pixels that differ" });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { willReadFrequently: true }));
  const [first, second] = images.map((image) => {
    pen.clearRect(0, 0, width, height);
    pen.drawImage(image, 0, 0);
    return pen.getImageData(0, 0, width, height);
  });
  const [a, b] = [first.data, second.data];
  let differing = 0;
  for (let at = 0; at < a.length; at += 4) {
    let gap = 0;
    for (let channel = at; channel < at + 4; channel++) gap = Math.max(gap, Math.abs(a[channel] - b[channel]));
    const differs = gap > VISIBLE_DIFFERENCE;
    const faded = 204 + (a[at] + a[at + 1] + a[at + 2]) / 15;
    a[at] = differs ? 225 : faded;
    a[at + 1] = differs ? 20 : faded;
    a[at + 2] = differs ? 70 : faded;
    a[at + 3] = 255;
    if (differs) differing++;
  }
  pen.putImageData(first, 0, 0);
  return { canvas, differing, share: differing / (width * height) };
}

/**
 * @param {string} title
 * @param {Pictured} attempt
 * @param {[string, string]} names The expected picture and the actual one.
 * @param {Pick} pick
 */
export function comparison(title, attempt, names, pick) {
  const [expected, actual] = names;
  const pair = () => names.map((name) => picture(attempt.pictures[name], name));
  const allBoxes = () => boxes(attempt, pick, actual, expected);

  function sideBySide() {
    const images = pair();
    const ports = images.map((image, side) =>
      h("div", "viewport", stage(images, image, boxes(attempt, pick, names[side], names[1 - side]))),
    );
    for (const [side, port] of ports.entries()) {
      port.addEventListener("scroll", () => ports[1 - side].scrollTo(port.scrollLeft, port.scrollTop));
    }
    return h("div", "pair", ...ports.map((port, side) => h("figure", {}, h("figcaption", {}, names[side]), port)));
  }

  function slider() {
    const images = pair();
    const range = h("input", { type: "range", step: 0.5, "aria-label": `The line between ${expected} and ${actual}` });
    const layers = stage(images, images[0], h("div", "upper", images[1]), allBoxes(), h("div", "divide"), range);
    range.addEventListener("input", () => layers.style.setProperty("--cut", `${range.value}%`));
    const caption = h("figcaption", {}, h("span", {}, `← ${expected}`), h("span", {}, `${actual} →`));
    return h("figure", "slider", caption, h("div", "viewport", layers));
  }

  async function differences() {
    const images = pair();
    const { canvas, differing, share } = await difference(images);
    const amount = differing ? `${share < 1e-4 ? "Under 0.01" : (share * 100).toFixed(2)}% of the pixels` : "No pixels";
    const caption = h("figcaption", {}, `${amount} differ visibly. The verdict rests on the claims, not on this.`);
    const layers = stage(images, canvas, allBoxes());
    queueMicrotask(() => mark(layers));
    return h("figure", {}, caption, h("div", "viewport", layers));
  }

  const body = h("div", "comparison");
  /** The boxes of a new mode show the finding that is selected. @param {HTMLElement} within */
  const mark = (within) => markFinding(within, Number(body.closest("[data-picked]")?.getAttribute("data-picked")));
  /** @param {string} mode */
  function show(mode) {
    fill(body, mode === "slider" ? slider() : mode === "difference" ? later(differences()) : sideBySide());
    mark(body);
  }
  /** @type {[string, string][]} */
  const modes = [
    ["", "Side by side"],
    ["slider", "Slider"],
    ["difference", "Difference"],
  ];
  /** @type {[string, string][]} */
  const sizes = [
    ["", "Fit"],
    ["full", "1:1"],
  ];
  const controls = [
    switcher("Comparison", modes, choice("mode") ?? "", (mode) => {
      remember({ mode });
      show(mode);
    }),
    switcher("Size", sizes, choice("size") ?? "", (size) => {
      remember({ size });
      body.classList.toggle("full", size === "full");
    }),
  ];
  body.classList.toggle("full", choice("size") === "full");
  show(choice("mode") ?? "");
  return card(title, controls, body);
}

/** @param {HTMLElement} within @param {number} number 0 for none. */
export function markFinding(within, number) {
  for (const it of every("[data-finding]", within)) it.classList.toggle("picked", it.dataset.finding === `${number}`);
}

/** The surroundings of a finding in both pictures, enlarged. @param {Pictured} attempt @param {string[]} names @param {number} number */
export function closeUps(attempt, names, number) {
  const found = names.map((name, side) => boxIn(attempt.decision.findings[number - 1], name, names[1 - side]));
  return found.map((box, side) => {
    if (!box) return null;
    const canvas = h("canvas", { width: CLOSE_UP.width * 2, height: CLOSE_UP.height * 2 });
    const image = picture(attempt.pictures[names[side]], names[side]);
    const rects = found.flatMap((it) => (it ? [it.rect] : []));
    measured([image]).then(({ width }) => width && drawCloseUp(canvas, image, box, rects));
    return h("figure", "close-up", canvas, h("figcaption", {}, names[side]));
  });
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {HTMLImageElement} image
 * @param {{rect: Rect, isBorrowed: boolean}} box
 * @param {Rect[]} both Both close-ups show the area that holds these, so that a shift can be seen.
 */
function drawCloseUp(canvas, image, { rect, isBorrowed }, both) {
  const [left, right] = [Math.min(...both.map((it) => it.x)), Math.max(...both.map((it) => it.x + it.width))];
  const [top, bottom] = [Math.min(...both.map((it) => it.y)), Math.max(...both.map((it) => it.y + it.height))];
  const margins = 2 * CLOSE_UP.margin;
  const scale = Math.min(3, canvas.width / (right - left + margins), canvas.height / (bottom - top + margins));
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.translate(canvas.width / 2, canvas.height / 2);
  pen.scale(scale, scale);
  pen.translate(-(left + right) / 2, -(top + bottom) / 2);
  pen.imageSmoothingQuality = "high";
  pen.drawImage(image, 0, 0);
  pen.strokeStyle = "#e11d48";
  pen.lineWidth = 3 / scale;
  pen.setLineDash(isBorrowed ? [8 / scale, 6 / scale] : []);
  pen.strokeRect(rect.x - 3, rect.y - 3, rect.width + 6, rect.height + 6);
}
