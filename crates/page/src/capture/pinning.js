/** How far, in CSS pixels, an element may be nudged from its place in the flow without being pinned. */
var NUDGE = 24;
/** How many empty siblings are looked past. The limit keeps the time linear. */
var SPACERS = 32;

/**
 * Whether an element is put at coordinates of its own, so that its neighbours cannot move it.
 * @param {Element} element @param {CSSStyleDeclaration} style @param {Element | null} parent
 */
// biome-ignore lint/correctness/noUnusedVariables: called from measure.js
function isPinned(element, style, parent) {
  if (element.namespaceURI?.endsWith("svg") && element.localName !== "svg") {
    return /^(text|foreignObject)$/.test(element.localName) || element.hasAttribute("x") || element.hasAttribute("y");
  }
  if (style.position === "absolute" || style.position === "fixed" || style.offsetPath !== "none") return true;
  const far = (/** @type {string} */ length) => Math.abs(Number.parseFloat(length)) > NUDGE;
  const { e, f } = new DOMMatrix(style.transform);
  if (Math.hypot(e, f) > NUDGE || style.translate.split(" ").some(far)) return true;
  if (style.position === "relative" && (far(style.top) || far(style.left))) return true;
  if (!parent || style.display === "inline" || style.display === "contents") return false;
  if ([style.marginTop, style.marginBottom].some((margin) => far(margin) && margin.startsWith("-"))) return true;

  // A box that is given next to no height holds nothing back, wherever its text spills.
  if (element.clientHeight < 8 && element.scrollHeight > 8 && style.overflowY === "visible") {
    const given = element.computedStyleMap();
    if (given.get("height")?.toString() !== "auto" || style.maxHeight !== "none") return true;
  }

  // A grid with a row for nearly every pixel is a system of coordinates.
  const around = getComputedStyle(parent);
  if (around.display.includes("grid")) {
    const rows = around.gridTemplateRows.split("px").length - 1;
    if (rows > 60 && parent.clientHeight < 8 * rows) return true;
  }
  // Siblings that start from one point, as in a one-cell grid, are placed by their margins alone.
  const start = (/** @type {Element} */ of) => {
    const [{ left, top }, { marginLeft, marginTop }] = [of.getBoundingClientRect(), getComputedStyle(of)];
    return [left - Number.parseFloat(marginLeft), top - Number.parseFloat(marginTop)];
  };
  let before = element.previousElementSibling;
  const isSpacer = (/** @type {Element} */ it) =>
    !it.textContent?.trim() && it.getBoundingClientRect().width * it.getBoundingClientRect().height === 0;
  for (let skipped = 0; skipped < SPACERS && before && isSpacer(before); skipped += 1)
    before = before.previousElementSibling;
  if (!before?.textContent?.trim() || !before.checkVisibility()) return false;
  const earlier = getComputedStyle(before);
  if (earlier.position === "absolute" || earlier.position === "fixed") return false;
  // A box without height holds nothing back, unless it only has floats in it.
  if (before.getBoundingClientRect().height < 2)
    return (
      !before.firstElementChild ||
      (earlier.height === "0px" && before.computedStyleMap().get("height")?.toString() !== "auto")
    );
  const [own, theirs] = [start(element), start(before)];
  const beside = earlier.float !== "none" && style.float === "none";
  return !beside && Math.abs(own[0] - theirs[0]) < 1 && Math.abs(own[1] - theirs[1]) < 1;
}
