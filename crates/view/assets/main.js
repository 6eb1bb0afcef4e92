// Shows the view that the address names, and keeps it up to date.

import { every, fill, h, keepingFocus, shell } from "./dom.js";
import { experimentsView, experimentView } from "./experiment.js";
import { listenToKeys } from "./keys.js";
import { setFault, startClocks } from "./live.js";
import { complaint, empty, notice } from "./parts.js";
import { address, place } from "./place.js";
import { runView } from "./run.js";
import { runsView } from "./runs.js";
import { ABOUT, Deleted, IS_EXPORT, load } from "./source.js";

/** @import { View } from "./documents.js" */

/** Milliseconds between two looks at the store. */
const POLL = 1000;

/** Milliseconds after which a look that has had no answer is reported. */
const PATIENCE = 5000;

/** `left` has, for each view that was left, how far it was scrolled and what had the focus. */
const SCREEN = {
  visit: 0,
  /** @type {string | undefined} */
  name: undefined,
  /** @type {Map<string, {top: number, key?: string | null}>} */
  left: new Map(),
};

/** A run's tabs are one view, and each search of the list is another. @param {string} hash */
function viewName(hash) {
  const { path, choices } = place(hash);
  return path.length ? path.join("/") : `?${choices}`;
}

/** @param {string[]} path @returns {Promise<View>} */
async function viewAt([section = "runs", id, part]) {
  if (section === "runs") return id ? runView(id) : runsView();
  if (section === "experiments") return id ? experimentView(id, part === "compare") : experimentsView();
  return {
    title: "Not found",
    node: empty("Nothing has this address", h("a", { href: address([]) }, "Show the runs")),
  };
}

/** A view with nothing to follow still notices that the viewer has stopped. @param {View} view @param {number} visit */
async function follow({ refresh = () => load("alive").then(() => false) }, visit) {
  const report = (/** @type {Parameters<typeof setFault>[0]} */ fault) => visit === SCREEN.visit && setFault(fault);
  for (let pause = 0; !IS_EXPORT; ) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (visit !== SCREEN.visit) return;
    pause = POLL;
    if (document.hidden) continue;
    const watchdog = setTimeout(() => report(["no answer", "The viewer has not answered yet."]), PATIENCE);
    try {
      if (await refresh()) pause = 0;
      report(null);
    } catch (error) {
      report([error instanceof Deleted ? "deleted" : "disconnected", complaint(error)]);
      if (error instanceof Deleted && visit === SCREEN.visit) {
        return shell("main").firstElementChild?.prepend(
          notice("unsure", error.message, "This is how it was last seen."),
        );
      }
    } finally {
      clearTimeout(watchdog);
    }
  }
}

/** @param {HashChangeEvent} [event] */
async function visit(event) {
  if (event && !shell("main").ariaBusy) {
    SCREEN.name = viewName(new URL(event.oldURL).hash);
    SCREEN.left.set(SCREEN.name, { top: scrollY, key: document.activeElement?.getAttribute("data-key") });
  }
  const number = ++SCREEN.visit;
  const { path } = place();
  const main = shell("main");
  main.ariaBusy = "true";
  const failed = (/** @type {unknown} */ error) => ({
    title: "Error",
    node: empty("This cannot be shown", h("p", {}, complaint(error))),
  });
  const view = await viewAt(path).catch(failed);
  if (number !== SCREEN.visit) return;

  const here = viewName(location.hash);
  keepingFocus(() => fill(main, view.node));
  if (here !== SCREEN.name) {
    const { top = 0, key = null } = SCREEN.left.get(here) ?? {};
    const [focused = main] = key ? every(`[data-step][data-key="${CSS.escape(key)}"]`) : [];
    focused.focus({ preventScroll: true });
    scrollTo(0, top);
  }
  SCREEN.name = here;
  const [round] = every(".round[aria-current]");
  round?.parentElement?.scrollTo(round.offsetLeft - (innerWidth - round.offsetWidth) / 2, 0);
  main.ariaBusy = null;
  document.title = `${view.title} · VeriHarness`;
  for (const [index, link] of every("a", shell("sections")).entries()) {
    link.ariaCurrent = index === Number(path[0] === "experiments") ? "page" : null;
  }
  await follow(view, number);
}

if (ABOUT.start && !location.hash) history.replaceState(null, "", ABOUT.start);
fill(shell("store"), ABOUT.name);
history.scrollRestoration = "manual";
setFault(null);
startClocks();
listenToKeys();
addEventListener("hashchange", visit);
visit();
