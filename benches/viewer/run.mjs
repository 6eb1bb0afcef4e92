// Times the viewer in Chromium: a list of 10,000 runs, and a run of 500 turns. See docs/viewer.md.
//   node benches/viewer/run.mjs VERI

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { openTab } from "../../scripts/chromium.mjs";

const [RUNS, TURNS, REPEATS] = [10_000, 500, 5];
const veri = path.resolve(process.argv[2]);
const benches = fileURLToPath(new URL("..", import.meta.url));
const cwd = mkdtempSync(path.join(tmpdir(), "veri-viewer-"));

/** Starts a server, and waits for the line that says where it is. @param {string} program @param {string[]} words */
async function serve(program, ...words) {
  const child = spawn(program, words, { cwd, stdio: ["ignore", "pipe", "ignore"] });
  return { child, line: String(await once(child.stdout, "data")).trim() };
}

/** A real run of the built-in agent. @param {string} port @param {number} turns @returns {Promise<string>} */
async function run(port, turns) {
  const env = {
    PATH: process.env.PATH,
    HOME: cwd,
    OPENAI_BASE_URL: `http://127.0.0.1:${port}/v1`,
    OPENAI_API_KEY: "-",
  };
  const words = ["run", path.join(benches, "../examples/pages/shop.png"), "--json", "--epochs", "1"];
  const ended = promisify(execFile)(veri, [...words, "--using", `openai/looker-${turns}`], { cwd, env });
  // It hands in no page, so it is rejected.
  return JSON.parse((await ended.catch((failure) => failure)).stdout).id;
}

const model = await serve("python3", path.join(benches, "experiments/model.py"));
const [usual, long] = [await run(model.line, 20), await run(model.line, TURNS)];
model.child.kill();
const log = readFileSync(path.join(cwd, ".veri/runs", usual, "events.jsonl"), "utf8");
const withRareWord = log.replace(/("type":"attempt".*?"message":")/, "$1Money-back. ");
if (withRareWord === log) throw new Error("The run has no finding to put a word into.");
/** The list is read in falling order of ids, so the lowest number comes last. @param {number} number */
const copy = (number) => `${usual.slice(0, -4)}-${String(number).padStart(5, "0")}`;
for (let number = 2; number < RUNS; number++) {
  const id = copy(number);
  mkdirSync(path.join(cwd, ".veri/runs", id));
  const own = number === 2 ? withRareWord : log;
  writeFileSync(path.join(cwd, ".veri/runs", id, "events.jsonl"), own.replaceAll(usual, id));
}

const tab = await openTab({});
await tab.page.context().unrouteAll();
/** @type {[string, string, string][]} */
const views = [
  ["the list shows its newest runs", "", ".run-row"],
  ["a search finds the oldest by its id", `#/?q=${copy(2)}`, `.run-row[href$="${copy(2)}"]`],
  ["a search finds the oldest by a word of its finding", "#/?q=money-back", `.run-row[href$="${copy(2)}"]`],
  [`a run of ${TURNS} turns shows its findings`, `#/runs/${long}`, ".findings li"],
  ["its transcript", `#/runs/${long}?tab=transcript`, ".transcript summary"],
];
console.log("| from opening the address until | median | slowest |\n| --- | --- | --- |");
for (const [name, place, shown] of views) {
  const times = [];
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    const viewer = await serve(veri, "view");
    const start = performance.now();
    await tab.page.goto(viewer.line + place);
    await tab.page.waitForFunction((selector) => document.querySelector(selector), shown);
    times.push(Math.round(performance.now() - start));
    await tab.page.goto("about:blank");
    viewer.child.kill();
  }
  times.sort((a, b) => a - b);
  console.log(`| ${name} | ${times[REPEATS >> 1]} ms | ${times.at(-1)} ms |`);
}
await tab.close();
rmSync(cwd, { recursive: true });
