// Measures a flow of five steps beside the same flow in Playwright, and how often its verdict is the same under
// load. See docs/apps.md. The machine must be idle otherwise.
//   node benches/app/run.mjs VERI [REPEATS]

import { execFileSync, spawn, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

const [veri, repeats] = [path.resolve(process.argv[2]), Number(process.argv[3] ?? 50)];
const TIMINGS = 5;
const folder = mkdtempSync(path.join(tmpdir(), "veri-app-"));
const project = path.join(folder, "project");

/** Its form comes late, by a script and a request, and answers after a timer and a transition. @param {string} reply */
const script = (reply) => `
const form = await (await fetch("/form.html")).text();
join.onclick = () => setTimeout(() => {
  panel.innerHTML = form;
  panel.animate({ opacity: [0, 1], translate: ["0 200px", "0 0"] }, 300);
  panel.onsubmit = (event) => {
    event.preventDefault();
    setTimeout(() => { panel.textContent = ${reply}; }, 100);
  };
}, 100);`;
const [WORKING, BROKEN] = ['"Welcome, " + who.value', '"Welcome, " + who.name'].map(script);

mkdirSync(project);
for (const [name, text] of Object.entries({
  "index.html":
    "<!doctype html><h1>Tides</h1><button id=join>Join</button><div id=panel></div><script type=module src=/app.js></script>",
  "form.html": "<form><label>Name <input id=who></label></form>",
  "veri.toml": `[[verifier]]
kind = "page"
steps = [{ expect_no_text = "Welcome" }, { click = "Join" }, { fill = { selector = "Name", text = "Ada" } },
  { press = "Enter" }, { expect_text = "Welcome, Ada" }]`,
})) {
  writeFileSync(path.join(project, name), text);
}

/** The whole machine's, since a sandbox's processes are in no parent's count. */
const busySeconds = () => cpus().reduce((sum, { times }) => sum + times.user + times.nice + times.sys, 0) / 1000;

/** Seconds of CPU and of wall time. @param {string[]} command */
function time([program, ...words]) {
  const [cpu, wall] = [busySeconds(), performance.now()];
  execFileSync(program, words, { cwd: project, stdio: "ignore" });
  return { cpu: busySeconds() - cpu, wall: (performance.now() - wall) / 1000 };
}

/** @param {number[]} values */
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1].toFixed(2);

writeFileSync(path.join(project, "app.js"), WORKING);
const peer = [process.execPath, fileURLToPath(new URL("playwright.mjs", import.meta.url)), project];
const rounds = Array.from({ length: TIMINGS }, () => ({ veri: time([veri, "check"]), playwright: time(peer) }));
for (const name of /** @type {const} */ (["veri", "playwright"])) {
  const own = rounds.map((it) => it[name]);
  console.log(`${name}: ${median(own.map((it) => it.cpu))} CPU-s, ${median(own.map((it) => it.wall))} s`);
}

const loops = repeats ? 2 * availableParallelism() : 0;
const load = Array.from({ length: loops }, () => spawn("sh", ["-c", "while :; do :; done"], { stdio: "ignore" }));
try {
  for (const [name, text] of Object.entries({ working: WORKING, broken: BROKEN })) {
    writeFileSync(path.join(project, "app.js"), text);
    /** @type {Map<string, number>} */
    const results = new Map();
    for (let run = 0; run < repeats; run += 1) {
      const { verdict, findings } = JSON.parse(
        spawnSync(veri, ["check", "--json"], { cwd: project }).stdout.toString(),
      );
      const result = JSON.stringify([verdict, findings?.map((/** @type {{message: string}} */ it) => it.message)]);
      results.set(result, (results.get(result) ?? 0) + 1);
    }
    for (const [result, count] of results) console.log(`${name}: ${count} of ${repeats} gave ${result}`);
  }
} finally {
  for (const loop of load) loop.kill();
  rmSync(folder, { recursive: true });
}
