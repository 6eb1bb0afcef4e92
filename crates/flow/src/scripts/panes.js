// The parts of a page that show only when one of its boxes is scrolled.
// biome-ignore-all lint/correctness/noUnusedVariables: called by the harness

/** The share of a pane that one scroll moves it by. A sticky heading may cover the rest. */
var STRIDE = 0.8;

/** Scrolls each pane through its content, and yields where in the window the pane is. @returns {Generator<Box>} */
function* paneViews() {
  for (const pane of everywhere("body, body *")) {
    const [across, down] = [pane.scrollWidth - pane.clientWidth, pane.scrollHeight - pane.clientHeight];
    if ((across < 2 && down < 2) || pane.clientWidth < 2 || pane.clientHeight < 2 || !hasBox(pane)) continue;
    const { overflowX, overflowY } = getComputedStyle(pane);
    const stops = (/** @type {string} */ overflow, /** @type {number} */ hidden, /** @type {number} */ shown) => {
      const count = /auto|scroll/.test(overflow) && hidden >= 2 ? Math.ceil(hidden / (shown * STRIDE)) : 0;
      return Array.from({ length: count + 1 }, (_, index) => Math.min(hidden, Math.round(index * shown * STRIDE)));
    };
    const lefts = stops(overflowX, across, Math.min(pane.clientWidth, innerWidth));
    const tops = stops(overflowY, down, Math.min(pane.clientHeight, innerHeight));
    if (lefts.length * tops.length === 1) continue;
    const scrollBack = scrollTowards(pane);
    // Right-to-left text and a reversed column are scrolled by negative amounts.
    pane.scrollTo({ left: -across, top: -down, behavior: "instant" });
    const [firstLeft, firstTop] = [pane.scrollLeft, pane.scrollTop];
    for (const top of tops) {
      for (const left of lefts) {
        pane.scrollTo({ left: firstLeft + left, top: firstTop + top, behavior: "instant" });
        yield sidesOf(pane.getBoundingClientRect());
      }
    }
    scrollBack();
  }
}

var views = paneViews();

function nextPaneView() {
  return views.next().value ?? null;
}
