/** How long a page that has scripts may go on changing itself after it has loaded. */
var BUSY_MS = 1500;
/** A page with scripts is at rest when it has not changed for this long. */
var QUIET_MS = 250;

/** Waits for the load event, the fonts, the pictures and the page's first timers. */
// biome-ignore lint/correctness/noUnusedVariables: called by the harness
async function settle() {
  if (document.readyState !== "complete") {
    await new Promise((resolve) => addEventListener("load", resolve, { once: true }));
  }
  if (document.querySelector("script, [onload], meta[http-equiv=refresh i]")) {
    await new Promise((resolve) => {
      let timer = setTimeout(resolve, QUIET_MS);
      setTimeout(resolve, BUSY_MS);
      new MutationObserver(() => {
        clearTimeout(timer);
        timer = setTimeout(resolve, QUIET_MS);
      }).observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
    });
  }
  for (const image of document.querySelectorAll("img")) image.loading = "eager";
  await Promise.allSettled([...document.querySelectorAll("img")].map((image) => image.decode()));
  await document.fonts.ready;
  endAnimations();
}

/**
 * Takes finite animations to their end and endless ones back to their start.
 * @param {Document | ShadowRoot} root
 */
function endAnimations(root = document) {
  for (const animation of root.getAnimations()) {
    if (animation.effect?.getComputedTiming().endTime !== Infinity && animation.playbackRate !== 0) {
      animation.finish();
    } else {
      animation.cancel();
    }
  }
  for (const element of root.querySelectorAll("*")) {
    if (element instanceof SVGSVGElement) element.pauseAnimations();
    if (element instanceof HTMLMediaElement) element.pause();
    if (element instanceof HTMLMarqueeElement) element.stop();
    // Once scripts are stopped, the browser would show these at the next change of style.
    if (element instanceof HTMLElement && element.localName === "noscript") {
      element.style.setProperty("display", "none", "important");
    }
    if (element.shadowRoot) endAnimations(element.shadowRoot);
  }
}
