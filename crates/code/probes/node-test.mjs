// A reporter for `node --test`.
import { Report, relative } from "./report.cjs";

const report = new Report().begin("node --test");

/** @param {AsyncIterable<{type: string, data: any}>} events */
export default async function* (events) {
  /** @type {string[]} */
  const names = [];
  for await (const { type, data } of events) {
    if (type === "test:start") names.splice(data.nesting, names.length, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const [file, error] = [data.file ?? data.name, data.details?.error];
    // A file with no tests of its own counts as one, and is named after its path.
    const isFile = data.nesting === 0 && relative(data.name) === relative(file);
    if (isFile && type === "test:fail") {
      report.broken(file, error);
    } else if (data.details?.type !== "suite") {
      const ran = type === "test:pass" ? "passed" : "failed";
      const status = data.skip ? "skipped" : data.todo ? "expected_failure" : ran;
      report.test(file, isFile ? [] : [...names.slice(0, data.nesting), data.name], status, error);
    }
  }
  report.end();
  yield "";
}
