// Shows the view that the address names, and keeps it up to date.

import { every, fill, h, keepingFocus, shell } from "./dom.js";
import { experimentsView, experimentView } from "./experiment.js";
import { listenToKeys } from "./keys.js";
import { complaint, empty } from "./parts.js";
import { address, place } from "./place.js";
import { runView } from "./run.js";
import { runsView } from "./runs.js";
import { ABOUT, IS_EXPORT } from "./source.js";

/** @import { View } from "./documents.js" */

/** Milliseconds between two looks at the store. */
const POLL = 1000;

/** @type {{visit: number, path?: string, scrolled: Map<string, number>}} */
const SCREEN = { visit: 0, scrolled: new Map() };

/** @param {string[]} path @returns {Promise<View>} */
async function viewAt([section = "runs", id, part]) {
  if (section === "runs") return id ? runView(id) : runsView();
  if (section === "experiments") return id ? experimentView(id, part === "compare") : experimentsView();
  return {
    title: "Not found",
    node: empty("Nothing has this address", h("a", { href: address([]) }, "Show the runs")),
  };
}

/** @param {string | null} fault */
function showLink(fault) {
  const text = IS_EXPORT ? "export" : fault ? "disconnected" : "live";
  if (shell("link").textContent !== text) Object.assign(shell("link"), { className: text, textContent: text });
  shell("link").title = fault ?? "";
}

/** @param {View} view @param {number} visit */
async function follow({ refresh }, visit) {
  let pause = 0;
  while (refresh && !IS_EXPORT) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (visit !== SCREEN.visit) return;
    pause = POLL;
    // Drawing again would undo a selection that is about to be copied.
    if (document.hidden || getSelection()?.isCollapsed === false) continue;
    try {
      if (await refresh()) pause = 0;
      showLink(null);
    } catch (error) {
      showLink(complaint(error));
    }
  }
}

async function visit() {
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

  const here = path.join("/");
  if (SCREEN.path !== undefined) SCREEN.scrolled.set(SCREEN.path, scrollY);
  keepingFocus(() => fill(main, view.node));
  if (here !== SCREEN.path) {
    main.focus({ preventScroll: true });
    scrollTo(0, SCREEN.scrolled.get(here) ?? 0);
  }
  SCREEN.path = here;
  const [round] = every(".round[aria-current]");
  round?.parentElement?.scrollTo(round.offsetLeft - round.offsetWidth, 0);
  main.ariaBusy = null;
  document.title = `${view.title} · VeriHarness`;
  for (const [index, link] of every("a", shell("sections")).entries()) {
    link.ariaCurrent = index === Number(path[0] === "experiments") ? "page" : null;
  }
  await follow(view, number);
}

if (ABOUT.start && !location.hash) history.replaceState(null, "", ABOUT.start);
fill(shell("store"), ABOUT.name);
showLink(null);
listenToKeys();
addEventListener("hashchange", visit);
visit();
