// What the tests ask of the page. It runs before the page's own script.

/** @param {string} selector @param {string} text */
const matching = (selector, text = "") =>
  [...document.querySelectorAll(selector)].filter((it) => it.textContent.includes(text) && it.checkVisibility());

const probe = {
  matching,

  /** A view is shown, nothing is on its way, and each picture that is not lazy has come. */
  isSettled: () =>
    document.title.includes("·") &&
    !document.querySelector("[aria-busy]") &&
    [...document.images].every((it) => it.complete || it.loading === "lazy"),

  /** @param {string} selector */
  texts: (selector) => matching(selector).map((it) => it.textContent),

  /** Where to click, or null while something else is there. @param {string} selector @param {string} text */
  target(selector, text, share = 0.5) {
    const [element] = matching(selector, text);
    element?.scrollIntoView({ block: "center", inline: "nearest" });
    const box = element?.getBoundingClientRect();
    const point = box && { x: box.x + box.width * share, y: box.y + box.height / 2 };
    return point && element.contains(document.elementFromPoint(point.x, point.y)) ? point : null;
  },

  /** Each selected box, in the pixels of the picture under it. */
  pickedBoxes: () =>
    matching(".box.picked").map((box) => {
      const image = /** @type {HTMLImageElement} */ (box.parentElement?.querySelector("img"));
      const [inner, outer] = [box.getBoundingClientRect(), image.getBoundingClientRect()];
      const scale = image.naturalWidth / outer.width;
      const [x, y] = [inner.x + inner.width / 2 - outer.x, inner.y + inner.height / 2 - outer.y];
      return { picture: image.alt, x: x * scale, y: y * scale };
    }),
};

Object.assign(globalThis, { probe });
