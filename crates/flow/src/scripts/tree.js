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
 * Scrolls an element towards the window's middle, as far as a person could.
 * @param {Element} element
 * @returns {() => void} Scrolls back.
 */
function scrollTowards(element) {
  const places = lineage(element).map((it) => ({ it, left: it.scrollLeft, top: it.scrollTop }));
  element.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
  // A script can scroll a box that hides its overflow, and a person cannot.
  for (const { it, left, top } of places) {
    const { overflowX, overflowY } = it === document.scrollingElement ? windowStyle() : getComputedStyle(it);
    if (/hidden|clip/.test(overflowX)) it.scrollTo({ left, behavior: "instant" });
    if (/hidden|clip/.test(overflowY)) it.scrollTo({ top, behavior: "instant" });
  }
  return () => {
    for (const { it, left, top } of places) it.scrollTo({ left, top, behavior: "instant" });
  };
}
