// Lists a page's words, with their boxes, and its pictures. It only reports what the markup says:
// whether a word is really painted is settled afterwards, from pixels.

/**
 * @typedef {[number, number, number, number]} Box left, top, right, bottom
 * @typedef {{ root: Document | ShadowRoot, x: number, y: number }} Tree
 * @typedef {{ text: string, box: Box, holder: number, cut: boolean, lacks_glyph: boolean }} Word
 */

/** Past this many words or elements a page is refused; the longest real ones have a tenth of it. */
var MOST = 200000;
/** Past this many shapes in its drawings too. Each screenshot paints them again; a detailed map has a few thousand. */
var MOST_SHAPES = 20000;
/** A word ends at a space or wherever a line may break; scripts without spaces go by the character. */
var UNSPACED =
  "\\p{Script=Han}\\p{Script=Hiragana}\\p{Script=Katakana}\\p{Script=Thai}\\p{Script=Hangul}ー\\u3001-\\u303f";
var TOKEN = new RegExp(
  `[${UNSPACED}]\\p{M}*|[^\\s${UNSPACED}]+?(?:(?<=\\p{L})[-–—/?](?=\\p{L})|(?=[\\s${UNSPACED}]|$))`,
  "gu",
);

/** The document, its open shadow trees and its own frames. @type {Tree[]} */
var trees = [];
/** The elements that hold words. @type {Element[]} */
var holders = [];

/** What takes back each change that was made to the page. @type {(() => void)[]} */
var undoing = [];

/** @param {Element} element */
function parentOf(element) {
  const parent = element.assignedSlot ?? element.parentNode;
  return /** @type {Element | null} */ (
    parent && "host" in parent && parent.nodeType === 11 ? parent.host : parent?.nodeType === 1 ? parent : null
  );
}

/** @type {Map<Element, string>} */
var selectors = new Map();

/** @param {Element} element @returns {string} */
function selectorOf(element) {
  const parent = element.parentElement;
  if (/^[A-Za-z][\w-]{0,40}$/.test(element.id)) return `#${element.id}`;
  if (!parent || element.localName === "body") return CSS.escape(element.localName);
  if (!selectors.has(element)) {
    const above = selectorOf(parent).split(" > ").slice(-4).join(" > ");
    let place = 0;
    // A form's field that is named "children" would hide that property.
    for (const child of parent.querySelectorAll(":scope > *")) {
      place += 1;
      const known = /^[A-Za-z][\w-]{0,24}$/.test(child.classList[0] ?? "") ? `.${child.classList[0]}` : "";
      const name = CSS.escape(child.localName.slice(0, 40)) + known;
      selectors.set(child, `${above} > ${name}${parent.childElementCount > 1 ? `:nth-child(${place})` : ""}`);
    }
  }
  return selectors.get(element) ?? "";
}

/** @param {DOMRect} rect @param {Tree} tree @returns {Box} */
function boxOf(rect, tree) {
  return [rect.left + tree.x, rect.top + tree.y, rect.right + tree.x, rect.bottom + tree.y];
}

/** @param {string} text @param {CSSStyleDeclaration} style @param {boolean} startsWord */
function transformed(text, style, startsWord) {
  if (style.textTransform === "uppercase" || style.fontVariantCaps.includes("small-caps")) return text.toUpperCase();
  if (style.textTransform === "lowercase") return text.toLowerCase();
  if (style.textTransform === "capitalize" && startsWord) return text.replace(/\p{L}/u, (first) => first.toUpperCase());
  return text;
}

/**
 * The words of a text node.
 * @param {Text} node @param {CSSStyleDeclaration} style @param {Tree} tree
 * @returns {[string, Box][]}
 */
function wordsOf(node, style, tree) {
  const range = node.ownerDocument.createRange();
  const rectsOf = (/** @type {number} */ start, /** @type {number} */ end) => {
    range.setStart(node, start);
    range.setEnd(node, end);
    return [...range.getClientRects()].filter((rect) => rect.width > 0 && rect.height > 0);
  };
  // On tightly set lines a word's box reaches into its neighbours' rows.
  const size = Number.parseFloat(style.fontSize);
  const pitch = Math.max(Number.parseFloat(style.lineHeight) || Infinity, size);
  /** @type {[string, Box][]} */
  const words = [];
  for (const { 0: token, index } of node.data.matchAll(TOKEN)) {
    const rects = rectsOf(index, index + token.length);
    /** @type {[string, Box][]} */
    const parts = rects.length === 1 ? [[token, boxOf(rects[0], tree)]] : [];
    for (let at = 0; rects.length > 1 && at < token.length; at += 1) {
      const rect = rectsOf(index + at, index + at + 1).at(-1);
      const last = parts.at(-1);
      const box = rect && boxOf(rect, tree);
      if (last && (!box || Math.abs(box[1] - last[1][1]) < 2)) {
        last[0] += token[at];
        if (box) last[1] = [Math.min(last[1][0], box[0]), box[1], Math.max(last[1][2], box[2]), box[3]];
      } else if (box) {
        parts.push([token[at], box]);
      }
    }
    for (const [text, [left, top, right, bottom]] of parts) {
      const spare = bottom - top < 1.6 * size ? Math.max(0, bottom - top - pitch) : 0;
      words.push([transformed(text, style, true), [left, top + spare * 0.7, right, bottom - spare * 0.3]]);
    }
  }
  return words;
}

/**
 * The lines that a form control or a broken picture shows. They are in no text node.
 * @param {Element} element @param {CSSStyleDeclaration} style @param {Box} box
 * @returns {[string, Box][]}
 */
function controlWordsOf(element, style, box) {
  const input = /** @type {HTMLInputElement} */ (element);
  const select = /** @type {HTMLSelectElement} */ (element);
  /** @type {Record<string, () => string>} */
  const shown = {
    img: () => (/** @type {HTMLImageElement} */ (element).naturalWidth ? "" : input.alt),
    option: () => /** @type {HTMLOptionElement} */ (element).label,
    select: () => (select.multiple || select.size > 1 ? "" : (select.selectedOptions[0]?.label ?? "")),
    textarea: () => input.value || input.placeholder,
    input: () => {
      if (/^(checkbox|radio|range|color|hidden)$/.test(input.type)) return "";
      if (input.type === "password" && input.value) return "•";
      const [, year, month, day] = input.value.match(/^(\d+)-(\d+)-(\d+)$/) ?? ["", "yyyy", "mm", "dd"];
      /** @type {Record<string, string>} */
      const fixed = { date: `${month}/${day}/${year}`, file: "Choose File No file chosen", image: input.alt };
      /** @type {Record<string, string>} */
      const unnamed = input.hasAttribute("value") ? {} : { submit: "Submit", reset: "Reset" };
      return fixed[input.type] ?? (input.value || unnamed[input.type] || input.placeholder);
    },
  };
  const text = Object.hasOwn(shown, element.localName) ? transformed(shown[element.localName](), style, false) : "";
  if (!text.trim()) return [];
  if (element.localName !== "textarea" && element.localName !== "img") {
    const [left, right] = [style.paddingLeft, style.paddingRight].map(Number.parseFloat);
    return [[text, [box[0] + left, box[1], box[2] - right, box[3]]]];
  }

  const ruler = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext("2d"));
  ruler.font = `${style.fontStyle} ${style.fontWeight} ${style.fontSize} ${style.fontFamily}`;
  const { fontBoundingBoxAscent, fontBoundingBoxDescent } = ruler.measureText("x");
  const pitch = Number.parseFloat(style.lineHeight) || fontBoundingBoxAscent + fontBoundingBoxDescent;
  const room =
    (element.clientWidth || Infinity) - Number.parseFloat(style.paddingLeft) - Number.parseFloat(style.paddingRight);
  const lines = text.split("\n").flatMap((paragraph) => {
    const wrapped = [""];
    for (const word of paragraph.split(/(?<= )/)) {
      const last = wrapped.length - 1;
      if (wrapped[last] && ruler.measureText((wrapped[last] + word).trimEnd()).width > room) wrapped.push(word);
      else wrapped[last] += word;
    }
    return wrapped;
  });
  if (lines.length === 1) return [[text, box]];
  const top = box[1] + element.clientTop + Number.parseFloat(style.paddingTop);
  return lines.map((line, row) => [
    line,
    [box[0], top + row * pitch, box[2], Math.min(box[3], top + (row + 1) * pitch)],
  ]);
}

/** @type {Box} */
var EVERYWHERE = [-1e6, -1e6, 1e6, 1e6];

/** @param {Box} a @param {Box} b @returns {Box} */
function overlap(a, b) {
  return [Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])];
}

/**
 * Where an element's content can show at most. Cutting words to it keeps clipped text from being
 * credited with the ink of whatever lies there.
 * @param {Element} element @param {CSSStyleDeclaration} style @param {Box} box @param {Box} inherited
 */
function windowOf(element, style, box, inherited) {
  const outer = style.position === "absolute" || style.position === "fixed" ? EVERYWHERE : inherited;
  const clips = style.overflowX !== "visible" && style.overflowY !== "visible";
  const applies =
    !/^(html|body)$/.test(element.localName) &&
    !/^(inline|contents|table-row)/.test(style.display.replace("inline-", ""));
  return clips && applies ? overlap(box, outer) : outer;
}

/** The parts of a drawing that hold no text and generate no boxes. A chart may have many thousands. */
var SHAPES = new Set(["rect", "circle", "ellipse", "line", "path", "polygon", "polyline"]);

/** @param {Element} element */
function isShape(element) {
  return SHAPES.has(element.localName) && !!element.namespaceURI?.endsWith("/svg") && !element.firstChild;
}

/** An element and the boxes that it generates. */
var PARTS = ["", "::before", "::after"];

/** Whether a box shows a picture in place of any content. @param {Element} element @param {CSSStyleDeclaration} style */
function isOnlyPicture(element, style) {
  const drawn = element.matches("img, canvas, video, svg, object, embed, input[type=image i]");
  return drawn || `${style.content}${style.maskImage}${style.filter}`.includes("url(");
}

/** The box of the pictures that an element shows, if it shows any. @param {Element} element @param {Box} box @returns {Box | null} */
function pictureBoxOf(element, box) {
  const shows = (/** @type {CSSStyleDeclaration} */ it) =>
    isOnlyPicture(element, it) || `${it.backgroundImage}${it.borderImageSource}`.includes("url(");
  const [own, ...others] = PARTS.map((part) => getComputedStyle(element, part));
  const generated = others.filter((it) => it.content !== "none" && shows(it));
  // A generated box may be far larger than its element.
  const most = (/** @type {"width" | "height"} */ side) =>
    Math.max(0, ...generated.map((it) => Number.parseFloat(it[side]) || 0));
  if (generated.length === 0 && !shows(own)) return null;
  const [width, height] = [most("width"), most("height")];
  if (width <= box[2] - box[0] + 1 && height <= box[3] - box[1] + 1) return box;
  // Its place is not known, but it can only stand in for the page if it lies on the canvas.
  const [left, top] = [
    Math.min(box[0], Math.max(0, innerWidth - width)),
    Math.min(box[1], Math.max(0, innerHeight - height)),
  ];
  return [left, top, left + width, top + height];
}

// biome-ignore lint/correctness/noUnusedVariables: called by the harness
function measure() {
  const scrolled = { left: scrollX, top: scrollY };
  undoing.push(() => scrollTo({ ...scrolled, behavior: "instant" }));
  scrollTo({ left: 0, top: 0, behavior: "instant" });
  /** @type {Word[]} */
  const words = [];
  /** @type {object[]} */
  const styles = [];
  /** @type {object[]} */
  const elements = [];
  /** @type {string[]} */
  const pictureSources = [];
  /** @type {Map<Element, number>} */
  const numbers = new Map();
  const numberOf = (/** @type {Element} */ element) =>
    numbers.get(element) ?? numbers.set(element, numbers.size).size - 1;
  let inlineStyled = 0;
  let shapes = 0;

  /**
   * @param {Element} element @param {Tree} tree @param {number} block @param {number | null} pin @param {Box} clip
   * @param {number | null} parent The nearest listed element around it.
   */
  function walk(element, tree, block, pin, clip, parent) {
    const style = getComputedStyle(element);
    if (element.localName === "img") pictureSources.push(/** @type {HTMLImageElement} */ (element).currentSrc);
    if (style.display === "none" || style.opacity === "0" || words.length + elements.length > MOST) return;
    if (isShape(element) && ++shapes > MOST_SHAPES)
      throw new Error(
        `it has more than ${MOST_SHAPES} SVG shapes. Write text as live text, and use <img> for a photograph`,
      );
    if (isShape(element) && !isOnlyPicture(element, style)) return;
    const rect = element.getBoundingClientRect();
    const box = boxOf(rect, tree);
    const picture = pictureBoxOf(element, box);
    let listed = parent;
    if (
      (picture || rect.width * rect.height > 0) &&
      (picture || !element.matches("svg :not(foreignObject, foreignObject *)"))
    ) {
      const place = { selector: selectorOf(element), box: picture ?? box, picture: picture !== null, parent };
      // @ts-expect-error defined in boxes.js, which runs in the same world
      listed = elements.push({ ...place, ...describeBox(element, style) }) - 1;
      if ((element.getAttribute("style") ?? "").split(":").length > 4) inlineStyled += 1;
    }
    const ownBlock = /^(inline|contents|ruby)$/.test(style.display) ? block : numberOf(element);
    // @ts-expect-error defined in pinning.js, which runs in the same world
    const ownPin = isPinned(element, style, parentOf(element)) ? numberOf(element) : pin;
    const window = windowOf(element, style, box, clip);
    let holder = -1;
    const add = (/** @type {[string, Box][]} */ found) => {
      if (style.visibility !== "visible" || found.length === 0) return;
      if (holder < 0) {
        holder = holders.push(element) - 1;
        const font = (
          style.font ||
          `${style.fontStyle} ${style.fontVariantCaps} ${style.fontWeight} ${style.fontSize} ${style.fontFamily}`
        ).slice(0, 120);
        const size = Number.parseFloat(style.fontSize);
        styles.push({
          selector: selectorOf(element),
          block: ownBlock,
          font: font.toWellFormed(),
          family: style.fontFamily.slice(0, 120).toWellFormed(),
          size,
          weight: Number.parseFloat(style.fontWeight),
          italic: style.fontStyle !== "normal",
          // @ts-expect-error defined in lettering.js, which runs in the same world
          ...describeLettering(element, style),
          element: listed,
          pin: ownPin,
          clipped: window[3] < box[3] + size,
        });
      }
      for (const [text, box] of found) {
        const cut = box[2] - window[2] > 2 || Math.max(window[1] - box[1], box[3] - window[3]) > (box[3] - box[1]) / 3;
        // @ts-expect-error defined in lettering.js, which runs in the same world
        const lacks_glyph = lacksGlyph(text, style);
        words.push({ text: text.slice(0, 2000).toWellFormed(), box: overlap(box, window), holder, cut, lacks_glyph });
      }
    };
    add(controlWordsOf(element, style, box));

    const frame = /** @type {HTMLIFrameElement} */ (element).contentDocument;
    if (element.localName === "iframe" && frame?.documentElement) {
      const inner = { root: frame, x: box[0] + element.clientLeft, y: box[1] + element.clientTop };
      trees.push(inner);
      walk(frame.documentElement, inner, ownBlock, ownPin, overlap(box, window), listed);
    }
    if (element.shadowRoot) trees.push({ ...tree, root: element.shadowRoot });
    const slotted = element.localName === "slot" ? /** @type {HTMLSlotElement} */ (element).assignedNodes?.() : [];
    for (const child of slotted?.length ? slotted : (element.shadowRoot ?? element).childNodes) {
      if (child.nodeType === Node.TEXT_NODE) add(wordsOf(/** @type {Text} */ (child), style, tree));
      if (child.nodeType === Node.ELEMENT_NODE)
        walk(/** @type {Element} */ (child), tree, ownBlock, ownPin, window, listed);
    }
  }

  trees.push({ root: document, x: 0, y: 0 });
  if (document.documentElement) walk(document.documentElement, trees[0], 0, null, EVERYWHERE, null);
  if (words.length + elements.length > MOST) throw new Error(`it has more than ${MOST} words and elements`);
  restyle("motion");
  const height = document.scrollingElement?.scrollHeight ?? 0;
  return { words, holders: styles, elements, pictureSources, inlineStyled, height };
}

function restyle(/** @type {"motion" | "text" | "pictures"} */ hidden) {
  const ink = "-webkit-text-fill-color: transparent !important; -webkit-text-stroke-color: transparent !important";
  const rules = {
    // A screenshot below the window resizes it for a moment, which starts transitions.
    motion:
      "*, ::before, ::after { transition: none !important; animation-duration: 0s !important; caret-color: transparent !important }",
    text: `*, ::before, ::after, ::marker,  ::file-selector-button {
        ${ink}; text-shadow: none !important }
      text, tspan, textPath { fill: transparent !important; stroke: transparent !important }`,
    pictures:
      "*, ::before, ::after { background-image: none !important; border-image: none !important; list-style-image: none !important }",
  };
  for (const { root } of trees) {
    // A style sheet, unlike an attribute, is nothing that the page's own selectors can react to.
    const view = /** @type {typeof globalThis} */ ((root.ownerDocument ?? root).defaultView ?? globalThis);
    const sheet = new view.CSSStyleSheet();
    sheet.replaceSync(`@layer { ${rules[hidden]} }`);
    for (const element of hidden === "motion" ? [] : root.querySelectorAll("*")) {
      const ofShape = hidden === "text" ? [] : [""];
      for (const part of isShape(element) ? ofShape : PARTS) {
        const style = getComputedStyle(element, part);
        const own = hidden === "text" ? withoutText(style) : isOnlyPicture(element, style) ? ["opacity: 0"] : [];
        // Of two layers the earlier wins where both are important, and this rule goes in first.
        const declarations = own.map((it) => `${it} !important`).join(";");
        if (declarations) sheet.insertRule(`@layer { ${pathOf(element)}${part} { ${declarations} } }`);
      }
    }
    root.adoptedStyleSheets = [...root.adoptedStyleSheets, sheet];
    undoing.push(() => {
      // The styles are worked out first, so that the text is back before transitions are.
      document.documentElement?.getBoundingClientRect();
      root.adoptedStyleSheets = root.adoptedStyleSheets.filter((it) => it !== sheet);
    });
  }
}

/** The items of a computed list. @param {string} list */
function itemsOf(list) {
  const items = [""];
  let depth = 0;
  for (const [token] of list.matchAll(/"(?:\\.|[^"\\])*"|[(),]|[^"(),]+/g)) {
    depth += Number(token === "(") - Number(token === ")");
    if (token === "," && depth === 0) items.push("");
    else items[items.length - 1] += token;
  }
  return items.map((item) => item.trim());
}

/**
 * What hides an element's letters, and nothing else that it paints. Whatever went with them would pass
 * for live text, so pictures stay, and so do shadows that are cast far from their letters.
 * @param {CSSStyleDeclaration} style
 */
function withoutText(style) {
  const declarations = [];
  const em = Number.parseFloat(style.fontSize);
  const isFar = (/** @type {string} */ shadow) =>
    (shadow.match(/-?[\d.e+]+(?=px)/g) ?? [])
      .slice(0, 2)
      .some((length) => Math.abs(Number(length)) > Math.max(8, em / 2));
  const far = style.textShadow === "none" ? [] : itemsOf(style.textShadow).filter(isFar);
  if (far.length > 0) declarations.push(`text-shadow: ${far.join(",")}`);
  if (style.backgroundClip.includes("text")) {
    const [clips, layers] = [itemsOf(style.backgroundClip), itemsOf(style.backgroundImage)];
    const fillsText = (/** @type {number} */ layer) => clips[layer % clips.length] === "text";
    const kept = layers.map((image, layer) => (fillsText(layer) && !image.includes("url(") ? "none" : image));
    declarations.push(`background-image: ${kept.join(",")}`);
    if (fillsText(layers.length - 1)) declarations.push("background-color: transparent");
  }
  return declarations;
}

/** @param {Element} element @returns {string} */
function pathOf(element) {
  const siblings = [...(element.parentNode?.childNodes ?? [])].filter((it) => it.nodeType === Node.ELEMENT_NODE);
  const place = `:nth-child(${siblings.indexOf(element) + 1})`;
  if (element.parentElement) return `${pathOf(element.parentElement)} > ${place}`;
  return element.parentNode?.nodeType === Node.DOCUMENT_NODE ? ":root" : `:host > ${place}`;
}

/** The text colour of each holder before any text was hidden. @type {string[][]} */
var inks = [];

// biome-ignore lint/correctness/noUnusedVariables: called by the harness
function rememberInks() {
  inks = holders.map((holder) => {
    const style = getComputedStyle(holder);
    return [style.backgroundClip.includes("text") ? "#808080" : style.webkitTextFillColor, style.fill];
  });
}

/** Shows the text of some holders again, or hides it. */
// biome-ignore lint/correctness/noUnusedVariables: called by the harness
function reveal(/** @type {number[]} */ chosen, /** @type {boolean} */ shown) {
  for (const index of chosen) {
    const { style, namespaceURI } = /** @type {HTMLElement} */ (holders[index]);
    const drawn = namespaceURI?.endsWith("svg");
    const ink = shown ? inks[index][drawn ? 1 : 0] : "transparent";
    const own = style?.cssText;
    if (shown && style) undoing.push(() => Object.assign(style, { cssText: own }));
    style?.setProperty(drawn ? "fill" : "-webkit-text-fill-color", ink, "important");
  }
}

/** Leaves the page as it was before it was measured. */
// biome-ignore lint/correctness/noUnusedVariables: called by the harness
function restore() {
  for (const undo of undoing.splice(0).reverse()) undo();
}
