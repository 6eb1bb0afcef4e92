// What a reader can see on the loaded page, and where.

/** @typedef {{x: number, y: number, width: number, height: number}} Box */
/** @typedef {Box & {text: string, font: string, colour: string, spacing: string, baseline: number}} Line */
/** @typedef {Box & {css: string, picture: string | null}} Surface */

/** Smaller boxes are the usual way to keep text for screen readers only. */
const MIN_TEXT_PX = 6;

/** @param {{getBoundingClientRect(): DOMRect}} thing @returns {Box} */
export function boxOf(thing) {
  const { left, top, right, bottom } = thing.getBoundingClientRect();
  const [x, y] = [Math.floor(left), Math.floor(top)];
  return { x, y, width: Math.ceil(right) - x, height: Math.ceil(bottom) - y };
}

/** @param {Text} node */
export function rangeOf(node, start = 0, end = node.length) {
  const range = new Range();
  range.setStart(node, start);
  range.setEnd(node, end);
  return range;
}

/** @param {Box} box */
export function inView({ x, y, width, height }) {
  return width > 0 && height > 0 && x >= 0 && y >= 0 && x + width <= innerWidth + 1 && y + height <= innerHeight + 1;
}

/** @param {Node} node */
export const parentOf = (node) => /** @type {HTMLElement} */ (node.parentElement);

/** @param {Element} element */
const isShown = (element) => element.checkVisibility({ opacityProperty: true, visibilityProperty: true });

/** @param {Element} element @param {Box} box */
function isOnTop(element, { x, y, width, height }) {
  return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}

/** Text nodes that are in view and not covered. */
export function texts() {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const found = [];
  while (walker.nextNode()) {
    const node = /** @type {Text} */ (walker.currentNode);
    if (!node.data.trim() || !isShown(parentOf(node))) continue;
    const first = [...rangeOf(node).getClientRects()].find((rect) => rect.width > 0);
    if (first && first.height >= MIN_TEXT_PX && inView(first) && isOnTop(parentOf(node), first)) found.push(node);
  }
  return found;
}

/** Elements that are wholly in view. */
export function elements() {
  return [...document.body.querySelectorAll("*")]
    .filter((element) => element instanceof HTMLElement)
    .filter((element) => isShown(element) && inView(boxOf(element)));
}

/** Block-level elements that hold visible text. */
export function blocks() {
  const holders = new Set();
  for (const node of texts()) {
    for (let holder = node.parentElement; holder; holder = holder.parentElement) holders.add(holder);
  }
  return elements().filter((element) => holders.has(element) && getComputedStyle(element).display !== "inline");
}

/** Red, green, blue and alpha of a computed colour. @param {string} colour */
export function channels(colour) {
  const [red, green, blue, alpha = 1] = (colour.match(/[\d.]+/g) ?? []).map(Number);
  return [red, green, blue, alpha];
}

/** @param {string} text @param {string} transform */
function asPainted(text, transform) {
  if (transform === "uppercase") return text.toUpperCase();
  if (transform === "lowercase") return text.toLowerCase();
  return transform === "capitalize" ? text.charAt(0).toUpperCase() + text.slice(1) : text;
}

/** Each visible run of words on one line in one style. @returns {Line[]} */
export function lines() {
  const ruler = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext("2d"));
  return texts().flatMap((node) => {
    const style = getComputedStyle(parentOf(node));
    const font = `${style.fontStyle} ${style.fontWeight} ${style.fontSize} ${style.fontFamily}`.replaceAll('"', "'");
    ruler.font = font;
    const ascent = ruler.measureText("x").fontBoundingBoxAscent;
    /** @type {Line[]} */
    const found = [];
    for (const word of node.data.matchAll(/[^\s-]+-?|-/g)) {
      const rect = rangeOf(node, word.index, word.index + word[0].length).getClientRects()[0];
      if (!rect || !inView(rect)) continue;
      const text = asPainted(word[0], style.textTransform);
      const line = found.at(-1);
      if (line?.y === rect.y) {
        line.text += /\s/.test(node.data[word.index - 1]) ? ` ${text}` : text;
        line.width = Math.max(line.width, rect.right - line.x);
      } else {
        const { x, y, width, height } = rect;
        const look = { font, colour: style.color, spacing: style.letterSpacing, baseline: y + ascent };
        found.push({ x, y, width, height, text, ...look });
      }
    }
    return found;
  });
}

const SURFACE_PROPERTIES = [
  "background",
  "border-top",
  "border-right",
  "border-bottom",
  "border-left",
  "border-radius",
];

/** Backgrounds, borders and pictures, in document order. @returns {Surface[]} */
export function surfaces() {
  return [document.documentElement, document.body, ...elements()].flatMap((element) => {
    const style = getComputedStyle(element);
    const picture = element instanceof HTMLImageElement ? element.getAttribute("src") : null;
    const filled = channels(style.backgroundColor)[3] > 0 || style.backgroundImage !== "none";
    if (!picture && !filled && style.borderWidth === "0px") return [];
    const css = SURFACE_PROPERTIES.map((name) => `${name}:${style.getPropertyValue(name)}`).join(";");
    const box = element.contains(document.body)
      ? { x: 0, y: 0, width: innerWidth, height: innerHeight }
      : boxOf(element);
    return [{ ...box, picture, css: withRelativeAddresses(css) }];
  });
}

/** Computed styles spell addresses in full; a saved variant needs them relative again. @param {string} css */
export function withRelativeAddresses(css) {
  return css.replaceAll(new URL(".", location.href).href, "");
}
