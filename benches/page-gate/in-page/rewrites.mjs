// Changes that the gate must accept: other markup for the same look, and nudges too small to matter.

import { blocks, boxOf, elements, parentOf, texts, withRelativeAddresses } from "./survey.mjs";

export const NUDGE_PX = 2;

/** @type {Record<string, string>} */
const OTHER_TAGS = {
  p: "div",
  h1: "div",
  h2: "p",
  h3: "div",
  h4: "div",
  strong: "span",
  b: "span",
  em: "span",
  a: "span",
};
const INHERITED_OR_PAINTED =
  /^(color|font-(family|size|style|weight)|line-height|letter-spacing|text-(align|transform)|background-color|padding-(top|right|bottom|left))$/;

/** @param {Element} element @returns {Map<string, string>} */
function computed(element) {
  const style = getComputedStyle(element);
  return new Map([...style].map((name) => [name, style.getPropertyValue(name)]));
}

/** @param {HTMLElement} element @param {import("../random.mjs").Random} random */
function nudge(element, random) {
  const [[dx, dy]] = random.shuffle([
    [NUDGE_PX, 0],
    [0, NUDGE_PX],
    [NUDGE_PX, NUDGE_PX],
    [-NUDGE_PX, 0],
    [0, -NUDGE_PX],
  ]);
  element.style.cssText += `;position:relative;left:${dx}px;top:${dy}px`;
  return `by ${dx}, ${dy} px`;
}

/** @type {Record<string, import("./changes.mjs").Change>} */
export const REWRITES = {
  "page-nudged": (random) => ({ note: nudge(document.documentElement, random) }),

  "block-nudged"(random) {
    const block = random.pick(blocks().filter((element) => getComputedStyle(element).position === "static"));
    return block && { boxes: [boxOf(block)], note: `${block.localName} ${nudge(block, random)}` };
  },

  "tags-swapped"() {
    const holders = new Set(texts().map(parentOf));
    const leaves = [...holders].filter((element) => element.localName in OTHER_TAGS && element.children.length === 0);
    if (leaves.length < 3) return;
    const looks = leaves.map(computed);
    const twins = leaves.map((leaf) => {
      // A div inside a paragraph would end that paragraph when the page is parsed again.
      const twin = document.createElement(parentOf(leaf).closest("p") ? "span" : OTHER_TAGS[leaf.localName]);
      twin.className = leaf.className;
      twin.append(...leaf.childNodes);
      leaf.replaceWith(twin);
      return twin;
    });
    const rules = twins.map((twin, i) => {
      const differing = [...computed(twin)].filter(([name, value]) => looks[i].get(name) !== value);
      const kept = differing.filter(([name]) => !/^(width|height|(inline|block)-size|.*-origin|--.*)$/.test(name));
      twin.id = `twin-${i}`;
      return `#${twin.id}{${kept.map(([name]) => `${name}:${looks[i].get(name)}!important`).join(";")}}`;
    });
    document.head.appendChild(document.createElement("style")).textContent = withRelativeAddresses(rules.join("\n"));
    return { note: `${leaves.length} elements` };
  },

  "words-in-spans"() {
    const nodes = texts().filter((node) => !/flex|grid|box/.test(getComputedStyle(parentOf(node)).display));
    for (const node of nodes) {
      const pieces = node.data.split(/(\s+)/).map((piece) => {
        if (!piece.trim()) return piece;
        return Object.assign(document.createElement("span"), { className: "one-word", textContent: piece });
      });
      node.replaceWith(...pieces);
    }
    document.head.insertAdjacentHTML("beforeend", "<style>.one-word{all:unset!important}</style>");
    return { note: `${nodes.length} texts` };
  },

  "styles-inlined"() {
    // Form controls lose their native look once a background is set.
    const targets = elements().filter((element) => !element.matches("input, button, select, textarea"));
    const looks = targets.map((element) => [...computed(element)].filter(([name]) => INHERITED_OR_PAINTED.test(name)));
    targets.forEach((element, i) => {
      for (const [name, value] of looks[i]) element.style.setProperty(name, value);
    });
    return { note: `${targets.length} elements` };
  },

  "text-transform"() {
    let count = 0;
    for (const node of texts()) {
      const holder = parentOf(node);
      if (holder.childNodes.length > 1 || !/\p{L}{2}/u.test(node.data)) continue;
      const lower = node.data.toLowerCase();
      const titled = lower.replace(/(?<=^|\s)\p{L}/gu, (letter) => letter.toUpperCase());
      const transform = getComputedStyle(holder).textTransform;
      /** @type {[boolean, string, string][]} */
      const ways = [
        [transform === "uppercase", node.data.toUpperCase(), "none"],
        [transform === "none" && node.data === node.data.toUpperCase(), lower, "uppercase"],
        [transform === "none" && node.data === titled && /^[\p{L}\s]+$/u.test(titled), lower, "capitalize"],
      ];
      const way = ways.find(([applies]) => applies);
      if (!way) continue;
      node.data = way[1];
      holder.style.setProperty("text-transform", way[2], "important");
      count++;
    }
    return count > 0 ? { note: `${count} texts` } : undefined;
  },

  entities() {
    // The serializer would escape an ampersand, so a noncharacter stands in for it until afterwards.
    for (const node of texts()) {
      node.data = node.data.replace(/[^\s!-~]|[aeo'"&-]/gu, (letter) => `\ufdd0#${letter.codePointAt(0)};`);
    }
    return { note: "", respell: (html) => html.replaceAll("\ufdd0", "&") };
  },
};
