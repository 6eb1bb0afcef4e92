// Loaded into every Node.js process of a check. It adds a reporter to Jest and Vitest, and notes
// code that replaces an assertion or ends a test's process.
const assert = require("node:assert");
const path = require("node:path");
const { isMainThread } = require("node:worker_threads");
const { Report, relative } = require("./report.cjs");

const main = isMainThread ? (process.argv[1] ?? "") : "";
const given = process.argv.slice(2);
const JEST = /(^|\/)(jest(\.js)?|react-scripts\/scripts\/test(\.js)?)$/;
const VITEST = /(^|\/)vitest(\.mjs)?$/;

/**
 * @param {string} flag
 * @param {string} reporter
 */
function addReporter(flag, reporter) {
  const hasOwn = given.some((argument) => argument.startsWith(flag));
  const added = [...(hasOwn ? [] : ["default"]), path.join(__dirname, reporter)];
  const end = process.argv.includes("--") ? process.argv.indexOf("--") : process.argv.length;
  process.argv.splice(end, 0, ...added.map((name) => `${flag}=${name}`));
}

if (main.includes("node_modules/") && !("VERI_NESTED" in process.env)) {
  if (JEST.test(main)) addReporter("--reporters", "jest.cjs");
  if (VITEST.test(main)) addReporter("--reporter", "vitest.mjs");
}

if (main && !main.includes("node_modules/") && (process.env.NODE_TEST_CONTEXT || !process.env.VERI_NESTED)) {
  const exit = process.exit;
  process.exit = (...code) => {
    const caller = new Error().stack?.split("\n")[2]?.match(/((?:file:\/)?\/.*?):\d+:\d+/)?.[1];
    if (caller && !Number(code[0] ?? process.exitCode)) {
      new Report().write({ event: "exit", by: relative(caller), script: relative(main) });
    }
    return exit.apply(process, code);
  };
}

const pristine = [assert, assert.strict].flatMap((owner) =>
  Object.entries(owner).map(([name, value]) => ({ owner, name, value })),
);
process.on("exit", () => {
  for (const { owner, name, value } of pristine) {
    if (Reflect.get(owner, name) !== value) {
      new Report().write({ event: "patched", what: `assert.${name}`, by: "" });
    }
  }
});
