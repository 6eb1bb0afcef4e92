// What the fonts that the browser takes for a page's text are like.

/** @type {Map<string, { monospace: boolean, bold_step: number }>} */
var families = new Map();

/** @param {string} font */
function penFor(font) {
  const canvas = new OffscreenCanvas(96, 1);
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d", { willReadFrequently: true }));
  pen.font = font;
  return pen;
}

/** The width in pixels of the stem of a large "l". @param {number} weight @param {string} family */
function stemOf(weight, family) {
  const pen = penFor(`${weight} 96px ${family}`);
  pen.fillText("l", 8, 32);
  const { data } = pen.getImageData(0, 0, 96, 1);
  const cover = data.reduce((sum, value, at) => (at % 4 === 3 ? sum + value / 255 : sum), 0);
  return Math.max(1, cover);
}

/** @param {Element} element @param {CSSStyleDeclaration} style */
// biome-ignore lint/correctness/noUnusedVariables: called from measure.js
function describeLettering(element, style) {
  const family = style.fontFamily;
  if (!families.has(family)) {
    const pen = penFor(`32px ${family}`);
    const monospace = pen.measureText("i").width > 0.9 * pen.measureText("m").width;
    families.set(family, { monospace, bold_step: Math.log(stemOf(700, family) / stemOf(400, family)) });
  }
  // A field may show its placeholder, which has another colour.
  const colour = element.namespaceURI?.endsWith("/svg") ? style.fill : style.webkitTextFillColor;
  const channels = element.matches("input, textarea") ? null : colour.match(/^rgb\((\d+), (\d+), (\d+)\)$/);
  // A line is drawn over all that an element holds, but is no part of its children's style.
  let lines = style.textDecorationLine;
  for (let up = element.parentElement, steps = 0; up && steps < 4; up = up.parentElement, steps++) {
    lines += getComputedStyle(up).textDecorationLine;
  }
  return {
    ...families.get(family),
    colour: channels?.slice(1).map(Number) ?? null,
    underlined: lines.includes("underline"),
    struck: lines.includes("line-through"),
  };
}

/** Whether a word is a symbol or an emoji that no installed font has, and so shows as an empty box.
 * @param {string} word @param {CSSStyleDeclaration} style */
// biome-ignore lint/correctness/noUnusedVariables: called from measure.js
function lacksGlyph(word, style) {
  const symbol = word.match(/^[\p{Extended_Pictographic}\p{So}\p{Sm}\p{Co}]/u)?.[0];
  if (!symbol || /[\p{L}\p{N}]/u.test(word.slice(symbol.length))) return false;
  const pen = penFor(`${style.fontWeight} 64px ${style.fontFamily}`);
  const outline = (/** @type {string} */ character) => {
    const it = pen.measureText(character);
    return `${it.width} ${it.actualBoundingBoxLeft} ${it.actualBoundingBoxRight} ${it.actualBoundingBoxAscent}`;
  };
  // No font has this code point.
  return outline(symbol) === outline("\u{10fffd}");
}
