/** What a person can type into, choose from or press. */
var CONTROLS = `input, textarea, select, button, summary, a[href], [contenteditable]:not([contenteditable=false i])`;

/**
 * What an element's box is, by its markup and style.
 * @param {Element} element @param {CSSStyleDeclaration} style
 */
// biome-ignore lint/correctness/noUnusedVariables: called from measure.js
function describeBox(element, style) {
  const shows = (/** @type {string} */ colour) => !/^rgba\(.*, 0\)$|\/ 0\)$/.test(colour);
  const bordered = ["top", "right", "bottom", "left"].filter(
    (side) =>
      style.getPropertyValue(`border-${side}-width`) !== "0px" && shows(style.getPropertyValue(`border-${side}-color`)),
  );
  const filled = shows(style.backgroundColor) || style.backgroundImage !== "none";
  const outlined = bordered.length === 4 || style.boxShadow !== "none";
  const image = element.localName === "img" ? /** @type {HTMLImageElement} */ (element).currentSrc : "";
  const address = image || (style.backgroundImage.match(/url\("(.*?)"\)/)?.[1] ?? "");
  return {
    tag: element.localName.slice(0, 40),
    painted: style.visibility === "visible" && (filled || outlined || bordered.length > 0),
    outlined,
    wraps: style.display.endsWith("flex") && style.flexWrap !== "nowrap" && style.flexDirection === "row",
    inline: style.display.startsWith("inline-"),
    idle_label: element.localName === "label" && !(/** @type {HTMLLabelElement} */ (element).control),
    control: element.matches(CONTROLS),
    address: address.startsWith("data:") ? "" : address.slice(0, 500),
  };
}
