/** How long a page may go on changing itself, or setting timers, before it is taken as it is. */
var RESTLESS_MS = 1500;
/** A page whose scripts never leave it idle is looked at all the same after this long. */
var IDLE_MS = 2000;
/** The most time for the load event, and as much again for the rest. */
var LONGEST_MS = 10000;

/**
 * Waits until a page that is being used has done what it does at once.
 * @param {number} timersMs Timers of this delay or less are waited for.
 */
// biome-ignore lint/correctness/noUnusedVariables: called by the harness
async function rest(timersMs) {
  // The harness has waited for the requests, so only a stream keeps a document loading for long.
  if (document.readyState !== "complete") {
    await new Promise((resolve) => {
      addEventListener("load", resolve, { once: true });
      setTimeout(resolve, LONGEST_MS);
    });
  }
  let hasChanged = false;
  const watcher = new MutationObserver(() => {
    hasChanged = true;
  });
  watcher.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
  const hasTimer = () => !dispatchEvent(new CustomEvent("veri-timers", { cancelable: true, detail: timersMs }));
  // Time that the page's own work takes does not count, since it grows with the machine's load.
  const end = performance.now() + LONGEST_MS;
  for (let waited = 0; waited < RESTLESS_MS + timersMs && performance.now() < end; ) {
    hasChanged = false;
    await new Promise(requestAnimationFrame);
    await new Promise((resolve) => requestIdleCallback(resolve, { timeout: IDLE_MS }));
    const moving = document.getAnimations().filter((it) => it.playState === "running" && isBrief(it));
    for (const animation of moving) animation.finish();
    hasChanged ||= moving.length > 0;
    const awaitsTimer = hasTimer();
    if (!awaitsTimer && !hasChanged) break;
    const pause = awaitsTimer ? 40 : 0;
    await new Promise((resolve) => setTimeout(resolve, pause));
    waited += pause + 17;
  }
  watcher.disconnect();
  await document.fonts.ready;
}

/**
 * Whether an animation leads from one state to the next. A longer one, such as a toast's, is a state.
 * @param {Animation} animation
 */
function isBrief(animation) {
  const end = animation.effect?.getComputedTiming().endTime;
  return typeof end === "number" && end <= RESTLESS_MS && animation.playbackRate !== 0;
}
