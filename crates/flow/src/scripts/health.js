// How a page stands, whatever the steps expect of it.
// biome-ignore-all lint/correctness/noUnusedVariables: called by the harness

/** @param {Element} element */
function hasOwnText(element) {
  return [...element.childNodes].some((it) => it instanceof Text && it.data.trim());
}

/** @param {Element} element */
function showsContent(element) {
  const isPicture = element.matches("img, svg, canvas, video, iframe, object, embed, input, button, select, textarea");
  const has = isPicture || hasOwnText(element) || getComputedStyle(element).backgroundImage.includes("url(");
  // A framework's own badge is on every page of its development server.
  const isOfTools = () => lineage(element).some((it) => /^(nextjs-portal|astro-dev-toolbar)$/.test(it.localName));
  return has && hasBox(element) && element.checkVisibility({ opacityProperty: true }) && !isOfTools();
}

/** The right edge of an element, or of its text where that spills out. @param {Element} element */
function rightEdgeOf(element) {
  const range = document.createRange();
  const spilling = getComputedStyle(element).overflowX === "visible" ? [...element.childNodes] : [];
  const edges = spilling
    .filter((it) => it instanceof Text)
    .map((it) => {
      range.selectNode(it);
      return range.getBoundingClientRect().right;
    });
  return edges.reduce((a, b) => Math.max(a, b), element.getBoundingClientRect().right) + scrollX;
}

/** @param {number} width That of the window. @param {number} reach That of the page. */
function overflow(width, reach) {
  const hides = (/** @type {CSSStyleDeclaration} */ style) => /hidden|clip/.test(style.overflowX);
  const isCut =
    reach <= width + 1 || hides(windowStyle()) || (!!document.body && hides(getComputedStyle(document.body)));
  /** @type {Map<Element, number>} */
  const counts = new Map();
  const letters = (/** @type {Element} */ it) => {
    // biome-ignore lint/performance/useDomNodeTextContent: it leaves out scripts and what is hidden
    if (!counts.has(it)) counts.set(it, /** @type {HTMLElement} */ (it).innerText?.length ?? 0);
    return counts.get(it) ?? 0;
  };
  /** Hiding the overflow of the page's wrapper, or of a table's, only loses what was too wide. */
  const losesContent = (/** @type {Element} */ box, /** @type {Element} */ element) =>
    hides(getComputedStyle(box)) &&
    getComputedStyle(box).textOverflow === "clip" &&
    (element.closest("table") ? box.contains(element.closest("table")) : letters(box) * 2 > letters(document.body));
  const isHeldIn = (/** @type {Element} */ element) =>
    lineage(element).some((it) => {
      const style = getComputedStyle(it);
      // Slides and tickers are moved past the edge on purpose.
      const isMoved = style.transform !== "none" || style.translate !== "none";
      const isBox = it !== element && !it.matches("html, body") && style.overflowX !== "visible";
      return style.position === "fixed" || (isCut && isMoved) || (isBox && !(isCut && losesContent(it, element)));
    });
  let beyond = everywhere("body, body *").filter((it) => rightEdgeOf(it) > width + 1 && hasBox(it) && !isHeldIn(it));
  // A page that hides its overflow has a fault only where that cuts through words or a control.
  const isCutThrough = (/** @type {Element} */ it) =>
    (hasOwnText(it) || it.matches("input, button, select, textarea")) &&
    it.getBoundingClientRect().left + scrollX < width - 1;
  if (isCut) beyond = beyond.filter((it) => isCutThrough(it) && it.checkVisibility({ opacityProperty: true }));
  if (isCut && beyond.length === 0) return null;
  const widest = beyond.reduce((a, b) => (rightEdgeOf(b) > rightEdgeOf(a) + 1 ? b : a), beyond[0] ?? document.body);
  const right = isCut ? rightEdgeOf(widest) : reach;
  const { left, top, bottom } = widest.getBoundingClientRect();
  const box = [left + scrollX, top + scrollY, right, bottom + scrollY];
  return { excess: Math.round(right - width), element: nameOf(widest), box, isCut };
}

function health() {
  const page = document.scrollingElement ?? document.documentElement;
  if (!page) return { isEmpty: true, overflow: null, size: [0, 0] };
  const isEmpty = !everywhere("*").some(showsContent);
  return { isEmpty, overflow: overflow(innerWidth, page.scrollWidth), size: [page.scrollWidth, page.scrollHeight] };
}

/** The page's height, once no caret blinks in it and no development server's badge is on it. */
function stillHeight() {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`* { caret-color: transparent !important; transition: none !important }
    nextjs-portal, astro-dev-toolbar { display: none !important }`);
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
  return document.scrollingElement?.scrollHeight ?? 0;
}
