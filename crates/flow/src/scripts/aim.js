// Finds the element that a step names, and a point at which the mouse would reach it.
// biome-ignore-all lint/correctness/noUnusedVariables: called by the harness

/**
 * @typedef {{ text: string | null, selector: string | null }} Target
 * @typedef {{ kind: string, message: string, selector?: string, box?: Box }} Obstacle
 */

var FIELDS =
  "textarea, select, [contenteditable]:not([contenteditable=false i]), input:not([type=hidden i], [type=button i], " +
  "[type=submit i], [type=reset i], [type=image i], [type=checkbox i], [type=radio i], [type=file i])";
var CONTROLS = `a[href], button, summary, label, input, [onclick], [tabindex]:not([tabindex="-1"]), ${FIELDS},
  :is([role=button], [role=link], [role=tab], [role=option], [role=checkbox], [role=radio], [role=switch], [role^=menuitem])`;
/** Elements that are tried, of those that match. */
var MOST_TRIED = 10;
/** Where in an element the mouse is tried, as shares of its width and height. */
var SPOTS = [0.5, 0.25, 0.75].flatMap((down) => [0.5, 0.2, 0.8].map((across) => [across, down]));
/** Where in the window an element is scrolled to, as shares of its height. A sticky bar may cover the middle. */
var HEIGHTS = [0.5, 0.2, 0.8];

/** The element that was last aimed at. @type {Element | undefined} */
var aimed;
/** The words that named each element that is no control. The rest of its box may do nothing. @type {Map<Element, Range>} */
var wordings = new Map();

/** The field that was last typed into, and what it held. @type {{ field: Element, old: string } | undefined} */
var filled;

/** Without case, and without the arrows, icons and colons around its words. @param {string} text */
function plain(text) {
  const whole = squeezed(text).toLowerCase().replaceAll("’", "'");
  return whole.replace(/^[^\p{L}\p{N}+-]+|[^\p{L}\p{N}+-]+$/gu, "") || whole;
}

/** What a person would call a control. @param {Element} element */
function labelsOf(element) {
  const input = /** @type {HTMLInputElement} */ (element);
  const root = /** @type {Document} */ (element.getRootNode());
  const labelling = (element.getAttribute("aria-labelledby") ?? "").split(" ").map((id) => root.getElementById(id));
  const own = (/** @type {Element} */ label) =>
    [...label.childNodes].map((it) => (it.contains(element) ? "" : it.textContent)).join(" ");
  const texts = [
    // biome-ignore lint/performance/useDomNodeTextContent: it leaves out what is hidden, as a person does
    ...(element.matches(FIELDS) ? [] : [input.innerText, element.textContent]),
    ...["aria-label", "title", "placeholder"].map((name) => element.getAttribute(name)),
    element.matches("input[type=button i], input[type=submit i], input[type=reset i]") ? input.value : "",
    labelling.map((it) => it?.textContent).join(" "),
    element.querySelector("img")?.alt,
    ...[...(input.labels ?? [])].map(own),
  ];
  return texts.map((it) => plain(it ?? "")).filter(Boolean);
}

/** The elements that a target may mean, in lists from the likeliest. @param {Target} target @param {string} controls */
function* meanings({ text, selector }, controls) {
  const wanted = plain(text ?? "");
  const labelled = text ? everywhere(controls).map((it) => ({ it, labels: labelsOf(it) })) : [];
  yield labelled.filter(({ labels }) => labels.includes(wanted)).map(({ it }) => it);
  // Visible text is often no valid selector.
  try {
    if (selector) yield everywhere(selector);
  } catch {}
  if (!text) return;
  const says = (/** @type {Node} */ it) => plain(it.textContent ?? "") === wanted;
  const isNamed = (/** @type {Element} */ element) => {
    const words = [...element.childNodes].find(says) ?? (says(element) ? element : null);
    if (words === element || words instanceof Text) {
      const range = document.createRange();
      range.selectNodeContents(words);
      return wordings.set(element, range);
    }
    return ["alt", "aria-label"].some((name) => plain(element.getAttribute(name) ?? "") === wanted);
  };
  if (controls !== FIELDS) yield everywhere(":not(head, head *, script, style)").filter(isNamed);
  // "Cart" means "Cart (3)", and "Email" a field for an "Email address". "Delete" does not mean "Do not delete".
  const isShortFor = (/** @type {string} */ label) =>
    plain(label.replace(/[([].*|[\d.,+]+$|^[\d.,+]+ /g, "")) === wanted ||
    (controls === FIELDS && label.startsWith(`${wanted} `));
  const partly = labelled.filter(({ it, labels }) => hasBox(it) && labels.some(isShortFor));
  const innermost = partly
    .map(({ it }) => it)
    .filter((it, _, all) => !all.some((other) => other !== it && it.contains(other)));
  if (innermost.length === 1) yield innermost;
}

/** @param {Target} target @param {string} controls @returns {Element[] | Obstacle} */
function find(target, controls) {
  /** @type {Element | undefined} */
  let hidden;
  for (const elements of meanings(target, controls)) {
    const shown = elements.filter(hasBox);
    if (shown.length > 0) return shown.toSorted((a, b) => Number(isTransparent(a)) - Number(isTransparent(b)));
    hidden ??= elements[0];
    // The very control that was named is hidden, so one with a longer name is not what was meant.
    if (hidden?.matches(CONTROLS) && !hidden.matches("input")) break;
  }
  if (hidden) return obstacle("hidden_element", hidden, "is hidden");
  const other = controls === FIELDS ? find(target, CONTROLS) : null;
  if (Array.isArray(other) && other[0].matches(CONTROLS) && !other[0].matches("label"))
    return obstacle(
      "not_a_field",
      other[0],
      "is no field that takes text; to choose from it, click it and then an option",
    );
  const isLike = (/** @type {string} */ label) => Number(label.includes(plain(target.text ?? "")));
  const labels = everywhere(controls)
    .filter(hasBox)
    .map((it) => labelsOf(it)[0]?.slice(0, 40) ?? "")
    .toSorted((a, b) => isLike(b) - isLike(a))
    .slice(0, 12);
  const offered = [...new Set(labels.filter(Boolean))].map((it) => `"${it}"`).join(", ");
  const others = offered ? `; its ${controls === FIELDS ? "fields" : "controls"} include ${offered}` : "";
  return { kind: "missing_element", message: `nothing on the page matches${others}`.toWellFormed() };
}

/** @param {string} kind @param {Element} element @param {string} what @returns {Obstacle} */
function obstacle(kind, element, what) {
  const box = hasBox(element) ? sidesOf(element.getBoundingClientRect()) : undefined;
  return { kind, message: `${nameOf(element)} ${what}`.toWellFormed(), selector: nameOf(element), box };
}

/** A check box is often a transparent input over its drawing. @param {Element} element */
function isTransparent(element) {
  const drawn = element.matches("input[type=checkbox i], input[type=radio i], select") ? lineage(element)[1] : element;
  return lineage(drawn).reduce((opacity, it) => opacity * Number(getComputedStyle(it).opacity), 1) < 0.05;
}

/** @param {number} x @param {number} y */
function topmostAt(x, y) {
  let hit = document.elementFromPoint(x, y);
  while (hit?.shadowRoot) {
    const inner = hit.shadowRoot.elementFromPoint(x, y);
    if (!inner || inner === hit) break;
    hit = inner;
  }
  return hit;
}

/** @param {Element} element @returns {{ point: number[] } | Obstacle} */
function pointIn(element) {
  const control = lineage(element).find((it) => it.matches(CONTROLS));
  const field = /** @type {HTMLInputElement} */ (element);
  const labels = [...(field.labels ?? [])];
  // A card's link is often stretched over the card's words.
  const isStretchedOver = (/** @type {Element} */ hit) =>
    !control &&
    hit.matches("a[href], button") &&
    ["::before", "::after"].some((part) => getComputedStyle(hit, part).position === "absolute") &&
    /** @type {HTMLElement} */ (hit).offsetParent?.matches(":not(body)") &&
    /** @type {HTMLElement} */ (hit).offsetParent?.contains(element);
  const isOwn = (/** @type {Element} */ hit) =>
    hit === control ||
    isStretchedOver(hit) ||
    lineage(hit).some((it) => it === element || labels.some((label) => label === it));
  /** @type {Element | undefined} */
  let cover;
  for (const rect of [...(wordings.get(element) ?? element).getClientRects()].slice(0, 4)) {
    const [left, top] = [Math.max(0, rect.left), Math.max(0, rect.top)];
    const [width, height] = [Math.min(innerWidth, rect.right) - left, Math.min(innerHeight, rect.bottom) - top];
    for (const [across, down] of width >= 2 && height >= 2 ? SPOTS : []) {
      const point = [left + across * width, top + down * height];
      const hit = topmostAt(point[0], point[1]);
      if (hit && isOwn(hit)) return { point };
      if (hit && !lineage(element).includes(hit)) cover ??= hit;
    }
  }
  if (cover) {
    const words = squeezed(cover.textContent ?? "").slice(0, 60);
    return obstacle("covered_element", element, `is covered by ${nameOf(cover)}${words ? ` ("${words}")` : ""}`);
  }
  const ignoresMouse = getComputedStyle(element).pointerEvents === "none" || element.closest("[inert]");
  const why = ignoresMouse
    ? "ignores the mouse (pointer-events or inert)"
    : "is out of reach: off the screen, cut off or behind its parent";
  return obstacle("unreachable_element", element, why);
}

/** @param {Element} element @param {string} purpose @param {boolean} isHovered @returns {{ point: number[] } | Obstacle} */
function approach(element, purpose, isHovered) {
  const controlled = /** @type {HTMLLabelElement} */ (element).control ?? element;
  const isDisabled = lineage(controlled).some((it) => it.matches(":disabled:not(fieldset), [aria-disabled=true]"));
  if (isDisabled && purpose !== "hover") return obstacle("disabled_element", element, "is disabled");
  if (purpose === "fill" && !element.matches(FIELDS))
    return obstacle("not_a_field", element, "is no field that takes text");
  if (purpose === "fill" && element.matches("[readonly]")) return obstacle("disabled_element", element, "is read-only");
  if (isHovered && isTransparent(element)) return obstacle("hidden_element", element, "is transparent");
  return pointIn(element);
}

/**
 * Of several elements that match, the first that the mouse can reach is meant, as in a dialog.
 * @param {Target} target @param {"click" | "hover" | "fill"} purpose @param {boolean} isHovered
 */
function aim(target, purpose, isHovered) {
  const found = find(target, purpose === "fill" ? FIELDS : CONTROLS);
  if (!Array.isArray(found)) return found;
  const again = isHovered && aimed && found.includes(aimed) ? [aimed] : [];
  for (const element of [...again, ...found.slice(0, MOST_TRIED)]) {
    aimed = element;
    const here = approach(element, purpose, isHovered);
    if ("point" in here) return here;
    const place = () => sidesOf((wordings.get(element) ?? element).getBoundingClientRect());
    for (const height of HEIGHTS) {
      const scrollBack = scrollTowards(element, place, height);
      const there = approach(element, purpose, isHovered);
      if ("point" in there) return there;
      scrollBack();
    }
  }
  scrollTowards(found[0]);
  return approach(found[0], purpose, isHovered);
}

/** @param {Target} target */
function placeOf(target) {
  const found = find(target, CONTROLS);
  if (!Array.isArray(found)) return found;
  // A comparison starts at the top of the page, where a fixed element is too.
  const [left, top] = [scrollX, scrollY];
  scrollTo({ left: 0, top: 0, behavior: "instant" });
  const { x, y, width, height } = found[0].getBoundingClientRect();
  scrollTo({ left, top, behavior: "instant" });
  return [x, y, width, height];
}

/** Whether the browser opens a list or a picker of its own for the field, which no input event reaches. */
function isChosenFromList() {
  const types = ["date", "time", "datetime-local", "month", "week", "color", "range"];
  return aimed instanceof HTMLSelectElement || (aimed instanceof HTMLInputElement && types.includes(aimed.type));
}

/** @param {string} text @returns {Obstacle | null} */
function choose(text) {
  const field = /** @type {HTMLInputElement | HTMLSelectElement} */ (aimed);
  field.focus();
  if (field instanceof HTMLSelectElement) {
    const options = [...field.options].filter((it) => !it.matches(":disabled, [hidden]"));
    const option = options.find((it) => plain(it.label) === plain(text)) ?? options.find((it) => it.value === text);
    const offered = options.slice(0, 12).map((it) => `"${it.label.slice(0, 40)}"`);
    if (!option) return obstacle("missing_option", field, `has no such option; it offers ${offered.join(", ")}`);
    field.selectedIndex = option.index;
  } else {
    field.value = text;
    if (field.value !== text.toLowerCase() && field.value !== text) {
      return obstacle("missing_option", field, `takes no such value, as a field of the type ${field.type}`);
    }
  }
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  return null;
}

/** Selects what the field that was clicked holds, so that typing replaces it. @returns {Obstacle | null} */
function selectContent() {
  let focused = document.activeElement;
  while (focused?.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
  // A search box often hands the focus to another field, in a dialog.
  if (!focused?.matches(FIELDS))
    return obstacle("unreachable_element", aimed ?? document.body, "does not take the focus when it is clicked");
  if (focused instanceof HTMLInputElement || focused instanceof HTMLTextAreaElement) focused.select();
  else getSelection()?.selectAllChildren(focused);
  filled = { field: focused, old: contentOf(focused) };
  return null;
}

/** A mask may add other signs to a field's text. @param {string} text */
function lettersAndDigits(text) {
  return text.replace(/[^\p{L}\p{N}]/gu, "").toLowerCase();
}

/** @param {Element} field */
function contentOf(field) {
  const hasValue = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
  return lettersAndDigits(hasValue ? field.value : (field.textContent ?? ""));
}

/** A field may format or shorten a text, but must take some of it. @param {string} text @returns {Obstacle | null} */
function refusal(text) {
  // A field for tags empties itself at such a sign.
  if (!filled?.field.isConnected || /[,;\s]$/.test(text)) return null;
  const now = contentOf(filled.field);
  const isTaken =
    now === lettersAndDigits(text) || (now !== "" && (now !== filled.old || lettersAndDigits(text).startsWith(now)));
  return isTaken ? null : obstacle("text_refused", filled.field, "did not take the text that was typed");
}
