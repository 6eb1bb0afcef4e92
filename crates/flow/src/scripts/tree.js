// What the other scripts share: the document with its open shadow trees, naming an element, and scrolling.
// biome-ignore-all lint/correctness/noUnusedVariables: used by the scripts that follow this one

/** @typedef {[number, number, number, number]} Box left, top, right, bottom */

/** An element and those around it, as they are laid out, from the inside out. @param {Element} element */
function lineage(element) {
  /** @type {Element[]} */
  const all = [];
  for (let it = /** @type {Element | undefined} */ (element); it; ) {
    all.push(it);
    it = it.assignedSlot ?? it.parentElement ?? /** @type {ShadowRoot | null} */ (it.parentNode)?.host;
  }
  return all;
}

/** @param {string} selector @param {Document | ShadowRoot} root @returns {Element[]} */
function everywhere(selector, root = document) {
  const inner = [...root.querySelectorAll("*")].flatMap((it) =>
    it.shadowRoot ? everywhere(selector, it.shadowRoot) : [],
  );
  return [...root.querySelectorAll(selector), ...inner];
}

/** A short selector, for a person or an agent to find the element by. @param {Element} element */
function nameOf(element) {
  const parts = [];
  for (const it of lineage(element).slice(0, 3)) {
    const id = it.getAttribute("id") ?? "";
    if (/^[A-Za-z][\w-]{0,40}$/.test(id)) return [`#${id}`, ...parts].join(" > ");
    if (parts.length > 0 && /^(body|html)$/.test(it.localName)) break;
    const classes = [...it.classList]
      .filter((name) => /^[A-Za-z][\w-]{0,24}$/.test(name))
      .slice(0, parts.length ? 1 : 3);
    parts.unshift([it.localName.slice(0, 40), ...classes].join("."));
  }
  return parts.join(" > ").toWellFormed();
}

/** @param {string} text */
function squeezed(text) {
  return text.replace(/[\s\0]+/g, " ").trim();
}

/** @param {DOMRect} rect @returns {Box} */
function sidesOf(rect) {
  return [rect.left, rect.top, rect.right, rect.bottom];
}

/** Whether it is laid out and not hidden. It may still be transparent. @param {Element} element */
function hasBox(element) {
  const { width, height } = element.getBoundingClientRect();
  return width > 0 && height > 0 && element.checkVisibility({ visibilityProperty: true });
}

/** The style that says how the window scrolls. The body's counts if the root's does not. */
function windowStyle() {
  const root = getComputedStyle(document.documentElement);
  return root.overflow === "visible" && document.body ? getComputedStyle(document.body) : root;
}

/**
 * Scrolls a part of an element towards the middle of each box around it, as far as a person could. Unlike a
 * script, a person cannot scroll a box that hides its overflow.
 * @param {Element} element
 * @param {() => Box} place Where that part is now.
 * @param {number} height In place of the middle, this share of each box's height.
 * @returns {() => void} Scrolls back.
 */
function scrollTowards(element, place = () => sidesOf(element.getBoundingClientRect()), height = 0.5) {
  const all = lineage(element);
  const fixed = all.findIndex((it) => getComputedStyle(it).position === "fixed");
  const boxes = (fixed < 0 ? all : all.slice(0, fixed + 1)).map((it) => ({
    it,
    left: it.scrollLeft,
    top: it.scrollTop,
  }));
  for (const { it } of boxes) {
    const isWindow = it === document.scrollingElement;
    const { overflowX, overflowY } = isWindow ? windowStyle() : getComputedStyle(it);
    const scrolls = (/** @type {string} */ overflow) =>
      /auto|scroll/.test(overflow) || (isWindow && overflow === "visible");
    if (!scrolls(overflowX) && !scrolls(overflowY)) continue;
    const [own, frame] = [place(), isWindow ? [0, 0, innerWidth, innerHeight] : sidesOf(it.getBoundingClientRect())];
    const offCentre = (/** @type {number} */ axis) => (own[axis] + own[axis + 2] - frame[axis] - frame[axis + 2]) / 2;
    const left = scrolls(overflowX) && (own[0] < frame[0] || own[2] > frame[2]) ? offCentre(0) : 0;
    const top = scrolls(overflowY) ? offCentre(1) + (0.5 - height) * (frame[3] - frame[1]) : 0;
    it.scrollBy({ left, top, behavior: "instant" });
  }
  return () => {
    for (const { it, left, top } of boxes) it.scrollTo({ left, top, behavior: "instant" });
  };
}
