// A reporter for Jest.
const { Report } = require("./report.cjs");

module.exports = class {
  report = new Report().begin("Jest");

  /**
   * @param {unknown} _
   * @param {any} file
   */
  onTestResult(_, file) {
    if (file.testExecError) this.report.broken(file.testFilePath, file.testExecError);
    for (const test of file.testResults) {
      const ran = ["passed", "failed"].includes(test.status) ? test.status : "skipped";
      const status = test.failing && ran === "passed" ? "expected_failure" : ran;
      const names = [...test.ancestorTitles, test.title];
      this.report.test(file.testFilePath, names, status, test.failureMessages[0]);
    }
  }

  onRunComplete() {
    this.report.end();
  }
};
