// Makes a saved page self-contained. The page is parsed, never loaded, so nothing is fetched.

const CSS_URL = /url\(\s*("[^"]*"|'[^']*'|[^)]*)\s*\)/gi;
const CSS_IMPORT = /@import\s*(url\([^)]*\)|"[^"]*"|'[^']*')[^;\n]*;?/gi;
const FETCHING_ATTRIBUTES = ["src", "srcset", "poster", "background", "data"];

/**
 * @param {string} html
 * @param {string[]} pictures Names of the files that stay beside the page.
 * @param {number | null} windowHeight If given, `vh` lengths are fixed at this height. The gate's viewport is as tall
 *   as the screenshot, so a page that follows the viewport would have no screenshot that matches it.
 */
export function strip(html, pictures, windowHeight) {
  /** @param {string} address */
  const isOwn = (address) => /^(data:|#)/i.test(address) || pictures.includes(address);
  /** @param {string} css */
  const clean = (css) => {
    const own = css
      .replace(CSS_IMPORT, "")
      .replace(CSS_URL, (whole, address) => (isOwn(address.replace(/^["']|["']$/g, "").trim()) ? whole : "none"));
    if (windowHeight === null) return own;
    return own.replace(/(?<=[:\s(,]-?)(\d*\.?\d+)[dsl]?vh\b/g, (_, share) => `${(share * windowHeight) / 100}px`);
  };

  const page = new DOMParser().parseFromString(html, "text/html");
  for (const element of page.querySelectorAll("link, base, script, meta[http-equiv], meta[charset]")) element.remove();
  for (const sheet of page.querySelectorAll("style")) sheet.textContent = clean(sheet.textContent);
  for (const element of page.querySelectorAll("*")) {
    const style = element.getAttribute("style");
    if (style) element.setAttribute("style", clean(style));
    for (const name of FETCHING_ATTRIBUTES) {
      if (!isOwn(element.getAttribute(name) ?? "#")) element.removeAttribute(name);
    }
    // A blinking caret would make screenshots differ from run to run.
    element.removeAttribute("autofocus");
  }
  page.head.insertAdjacentHTML("afterbegin", '<meta charset="utf-8">');
  return serialize(page);
}

/** Keeps the doctype as it is, since it selects the layout mode. @param {Document} page */
export function serialize(page) {
  const doctype = page.doctype ? new XMLSerializer().serializeToString(page.doctype) : "";
  return doctype + page.documentElement.outerHTML;
}
