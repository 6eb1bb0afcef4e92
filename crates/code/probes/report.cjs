// Writes what a test runner did, as JSON lines in the folder that VERI_REPORTS names.
const { appendFileSync } = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const folder = process.env.VERI_REPORTS ?? "";
const root = process.env.VERI_ROOT ?? "/";
const DETAIL_CHARACTERS = 400;

/** @param {string} file a path or a file URL */
function relative(file) {
  return path.relative(root, file.startsWith("file:") ? fileURLToPath(file) : path.resolve(file));
}

class Report {
  file = path.join(folder, `${process.pid}-${process.hrtime.bigint()}.jsonl`);
  // A runner that a test starts is part of that test, and reports nothing.
  isSilent = false;

  /** @param {string} runner */
  begin(runner) {
    this.isSilent = "VERI_NESTED" in process.env;
    process.env.VERI_NESTED = "1";
    this.write({ event: "begin", runner });
    return this;
  }

  /** @param {Record<string, string>} fields */
  write(fields) {
    if (folder && !this.isSilent) appendFileSync(this.file, `${JSON.stringify(fields)}\n`);
  }

  /**
   * @param {string} file
   * @param {string[]} names from the outermost group to the test
   * @param {string} status
   * @param {unknown} error
   */
  test(file, names, status, error) {
    const [suite, name] = [relative(file), names.join(" > ")];
    this.write({ event: "test", suite, name, status, detail: describe(error) });
  }

  /**
   * @param {string} file
   * @param {unknown} error
   */
  broken(file, error) {
    this.write({ event: "broken", suite: relative(file), detail: describe(error) });
  }

  end() {
    this.write({ event: "end" });
  }
}

/** @param {any} error */
function describe(error) {
  const text = String(error?.cause?.message ?? error?.message ?? error ?? "");
  return text.replace(/\n\s+at .*/s, "").slice(0, DETAIL_CHARACTERS);
}

module.exports = { Report, relative };
