// One offline tab of the Chromium on PATH, for the scripts that make example cases, and for benchmarks.

import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { chromium } from "playwright-core";

/** Folders are served under this address by request interception. Nothing listens anywhere. */
export const ORIGIN = "https://page.invalid";

const FLAGS = [
  "--headless",
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--hide-scrollbars",
  "--remote-debugging-pipe",
  // Covers what interception cannot see, such as preconnect hints.
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
];

function findChromium() {
  const onPath = (process.env.PATH ?? "").split(path.delimiter).map((folder) => path.join(folder, "chromium"));
  const program = process.env.VERI_CHROMIUM ?? onPath.find(existsSync);
  if (!program) throw new Error("chromium is not on PATH: install it, or set VERI_CHROMIUM");
  return program;
}

/** Waits for fonts and pictures, ends finite animations and drops endless ones. Runs in the page. */
async function settle() {
  await document.fonts.ready;
  await Promise.allSettled([...document.images].filter((image) => image.complete).map((image) => image.decode()));
  for (const animation of document.getAnimations()) {
    if (animation.effect?.getComputedTiming().endTime === Infinity) animation.cancel();
    else animation.finish();
  }
}

/** @typedef {{width: number, height: number, scale?: number}} Viewport Sizes are in CSS pixels. */
/** @typedef {Awaited<ReturnType<typeof openTab>>} Tab */

/** @param {Record<string, string>} mounts The folder behind each first segment of an address. All else is blocked.
 * @param {Record<string, string>} variables Added to the browser's environment. */
export async function openTab(mounts, variables = {}) {
  const executablePath = findChromium();
  const profile = await mkdtemp(path.join(tmpdir(), "veri-chromium-"));
  // Playwright's own flags and headless mode change fonts and colours, so it gets to apply neither.
  const context = await chromium.launchPersistentContext(profile, {
    executablePath,
    env: { ...process.env, ...variables },
    ignoreDefaultArgs: true,
    headless: false,
    viewport: null,
    args: [...FLAGS, `--user-data-dir=${profile}`, "about:blank"],
  });
  const page = context.pages()[0];
  const devtools = await context.newCDPSession(page);
  /** @type {string[]} */
  let blocked = [];

  await context.route(/.*/, (route) => {
    const url = new URL(route.request().url());
    const [, mount, ...rest] = url.pathname.split("/");
    const file = url.origin === ORIGIN && Object.hasOwn(mounts, mount) && path.join(mounts[mount], ...rest);
    if (file && existsSync(file)) return route.fulfill({ path: file });
    if (url.pathname !== "/favicon.ico") blocked.push(url.href);
    return route.abort();
  });

  return {
    page,

    /**
     * Loads a page and returns the addresses that it asked for in vain.
     * @param {string} address A mount's name, then a path in its folder.
     * @param {Viewport} viewport
     */
    async load(address, { width, height, scale = 1 }) {
      blocked = [];
      const metrics = { width, height, deviceScaleFactor: scale, mobile: false };
      await devtools.send("Emulation.setDeviceMetricsOverride", metrics);
      await page.goto(`${ORIGIN}/${address}`);
      await page.evaluate(settle);
      return blocked;
    },

    /** The size of everything that can be scrolled to, which is at least the viewport. */
    async contentSize() {
      const { width, height } = (await devtools.send("Page.getLayoutMetrics")).cssContentSize;
      return { width: Math.ceil(width), height: Math.ceil(height) };
    },

    /** The viewport as a lightly compressed PNG. */
    async screenshot() {
      const { data } = await devtools.send("Page.captureScreenshot", { optimizeForSpeed: true });
      return Buffer.from(data, "base64");
    },

    async close() {
      await context.close();
      await rm(profile, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
