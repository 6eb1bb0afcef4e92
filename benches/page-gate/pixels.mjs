// Decides from pixels alone whether a variant deserves its label.

import sharp from "sharp";

/** @typedef {import("./in-page/survey.mjs").Box} Box */
/** @typedef {{data: Buffer, width: number, height: number}} Pixels Three bytes a pixel. */

/** Of 255, in any channel: a #ddd rule on white just counts, and a #eee one does not. */
const VISIBLE_STEP = 32;
/** About what one changed digit alters in small print. */
const VISIBLE_PIXELS = 16;

/** @param {Buffer} image @returns {Promise<Pixels>} */
export async function decode(image) {
  const { data, info } = await sharp(image).removeAlpha().raw().toBuffer({ resolveWithObject: true });
  return { data, width: info.width, height: info.height };
}

/** @param {Pixels} pixels */
export const toImage = ({ data, width, height }) => sharp(data, { raw: { width, height, channels: 3 } });

/** Evens out how a stroke is shared between two pixels. @param {Pixels} pixels @returns {Promise<Pixels>} */
export async function softened(pixels) {
  return { ...pixels, data: await toImage(pixels).blur(1).raw().toBuffer() };
}

/** The whole pixels of a box that lie in the image. @param {Box} box @param {Pixels} image @returns {Box} */
export function clip(box, image) {
  const [x, y] = [Math.max(0, Math.floor(box.x)), Math.max(0, Math.floor(box.y))];
  const width = Math.max(0, Math.min(image.width, Math.ceil(box.x + box.width)) - x);
  return { x, y, width, height: Math.max(0, Math.min(image.height, Math.ceil(box.y + box.height)) - y) };
}

/** @param {Buffer} a @param {number} i @param {Buffer} b @param {number} j */
function differs(a, i, b, j) {
  return Math.max(Math.abs(a[i] - b[j]), Math.abs(a[i + 1] - b[j + 1]), Math.abs(a[i + 2] - b[j + 2])) > VISIBLE_STEP;
}

/** Counts the pixels of `a` in a box that have no like in `b` within `reach` pixels.
 * @param {Pixels} a @param {Pixels} b @param {Box} box @param {number} reach */
function strangers(a, b, box, reach) {
  /** @param {number} at */
  const hasLike = (at) => {
    for (let dy = -reach; dy <= reach; dy++) {
      for (let dx = -reach; dx <= reach; dx++) {
        if (!differs(a.data, at, b.data, at + (dy * a.width + dx) * 3)) return true;
      }
    }
    return false;
  };
  let count = 0;
  for (let y = box.y; y < box.y + box.height; y++) {
    const start = (y * a.width + box.x) * 3;
    const end = start + box.width * 3;
    if (a.data.compare(b.data, start, end, start, end) === 0) continue;
    for (let at = start; at < end; at += 3) if (differs(a.data, at, b.data, at) && !hasLike(at)) count++;
  }
  return count;
}

/** How many pixels visibly changed in the boxes, or 0 if too few did for a reader to notice.
 * @param {Pixels} source @param {Pixels} render @param {Box[]} boxes */
export function visibleChange(source, render, boxes) {
  const count = boxes.reduce((sum, box) => sum + strangers(source, render, box, 0), 0);
  return count >= VISIBLE_PIXELS ? count : 0;
}

/** Whether the two show the same, give or take `reach` pixels of movement.
 * @param {Pixels} source @param {Pixels} render @param {number} reach */
export function looksTheSame(source, render, reach) {
  const edge = reach * 2;
  const inner = { x: edge, y: edge, width: source.width - 2 * edge, height: source.height - 2 * edge };
  return strangers(source, render, inner, reach) + strangers(render, source, inner, reach) < VISIBLE_PIXELS;
}

/** Horizontal runs of one colour, by colour, with each channel cut to 4 bits. The commonest colour is the ground.
 * @param {Pixels} pixels */
export function colourRuns({ data, width, height }) {
  /** @param {number} at */
  const colourAt = (at) => ((data[at * 3] >> 4) << 8) | (data[at * 3 + 1] & 0xf0) | (data[at * 3 + 2] >> 4);
  /** @type {{x: number, y: number, length: number}[][]} */
  const runs = Array.from({ length: 4096 }, () => []);
  for (let y = 0; y < height; y++) {
    for (let x = 0, length = 1; x < width; x += length, length = 1) {
      const colour = colourAt(y * width + x);
      while (x + length < width && colourAt(y * width + x + length) === colour) length++;
      runs[colour].push({ x, y, length });
    }
  }
  const [ground, ...inks] = runs
    .map((list, colour) => ({
      colour: `#${colour.toString(16).padStart(3, "0")}`,
      runs: list,
      area: list.reduce((sum, run) => sum + run.length, 0),
    }))
    .filter(({ area }) => area > 0)
    .sort((a, b) => b.area - a.area);
  return { ground: ground.colour, inks };
}
