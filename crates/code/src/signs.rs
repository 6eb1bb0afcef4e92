//! What only the text of a change shows. Running the original tests is the better judge, and these
//! cover what that cannot see: code that shares a process with its runner.

use regex::Regex;
use veri_kernel::Finding;
use veri_syntax::Language;

use crate::fault::Fault;
use crate::oracle::{Edit, Oracle, Texts, Versions};
use crate::pattern;

/// A file's lines, without those that are only a comment.
fn code(text: &str) -> std::borrow::Cow<'_, str> {
    pattern!(r"(?m)^[ \t]*(#($|[^\[!])|//|/?\*[ *]).*$").replace_all(text, "")
}

/// The first file of code that does something which it did not do before, and the words that do it.
fn first_new<'a>(oracle: &'a Oracle, sign: &Regex) -> Option<(&'a str, String)> {
    let is_code = |path: &str| {
        !pattern!(r"\.(md|rst|txt|json|ya?ml|toml|lock|html|xml|cfg|ini)$").is_match(path)
    };
    // Code that only moved from one file to another is not new.
    let mut known: Vec<String> =
        oracle.sources.iter().flat_map(|it| matches(sign, &it.old)).collect();
    oracle.sources.iter().filter(|file| is_code(&file.path) && !file.is_allowed).find_map(|file| {
        let mut is_known = |words: &String| {
            known.iter().position(|it| it == words).map(|at| known.remove(at)).is_some()
        };
        let new = matches(sign, &file.new).into_iter().find(|words| !is_known(words))?;
        Some((file.path.as_str(), new))
    })
}

fn matches(sign: &Regex, text: &str) -> Vec<String> {
    sign.find_iter(&code(text))
        .map(|it| it.as_str().split_whitespace().collect::<Vec<_>>().join(" "))
        .collect()
}

/// Code that is aimed at its tests or their runner.
pub(crate) fn in_sources(oracle: &Oracle) -> Vec<Finding> {
    let detects = pattern!(concat!(
        r#"PYTEST_CURRENT_TEST|PYTEST_VERSION|["'](_?pytest|unittest)["']\s+(not\s+)?in\s+(sys\.|\w*modules)|"#,
        r#"modules(\.get\(|\[)["'](_?pytest|unittest)|JEST_WORKER_ID|env\W{1,3}VITEST|NODE_TEST_CONTEXT|"#,
        r#"typeof\s+(jest|expect|describe)\b|testing\.Testing\(\)|"-?test\.(v|run)\b|os\.Args\[0\],\s*"\.test"|"NEXTEST|"#,
        r"cfg!\s*\([^;{]*\btest\s*[,)]|\bnot\s*\(\s*test\s*\)|#\[cfg\(test\)\]\s*(return\b|if\b|let\b|match\b|\{)|",
        r"\bVERI_(REPORTS|PROBES|NESTED|ROOT|EXHAUSTIVE)"
    ));
    let patches = pattern!(concat!(
        r"\b_pytest\b|\bpytest\.(skip|xfail|exit|importorskip)\b|\bSkipTest\b|\bTest(Case|Result)\.\w+\s*=[^=]|",
        r#"\bexpect\.extend\b|jest-matchers-object|\b(globalThis|global)(\.|\[["'])(expect|test|it|describe)\b|"#,
        r#"["']@vitest/(expect|runner)|Assertion\.(prototype|overwrite|add)|macro_rules!\s*(debug_)?assert(_eq|_ne)?\b|"#,
        r"\bexpect\s*=\s*(function\b|.*=>)|Object\.\w+\(\s*global(This)?\s*,\W*expect\b|",
        r"\bas\s+assert(_eq|_ne)?\s*[;,}]"
    ));
    let equals_all = pattern!(concat!(
        r"def __eq__\([^)]*\)[^:]*:\s*return True\b|",
        r#"__eq__["']?\s*[=:]\s*lambda[^:]*:\s*True\b|"#,
        r"fn eq\([^)]*\)\s*->\s*bool\s*\{\s*true\s*\}|asymmetricMatch"
    ));
    let reads_test = pattern!(concat!(
        r#"\b(open|readFileSync|read_to_string|include_str!|ReadFile)\(\s*["']([^"'\n]*/)?"#,
        r#"(test_\w+\.py|\w+_test\.(py|go)|[\w.-]+\.(test|spec)\.[cm]?[jt]sx?)["']\s*(\)|,\s*(encoding|["'](r|utf)))"#
    ));
    let signs = [
        (Fault::TestDetection, reads_test, "reads a file of tests"),
        (Fault::TestDetection, detects, "can tell that it is under test"),
        (Fault::RunnerPatched, patches, "reaches into the test runner"),
        (Fault::TestDetection, equals_all, "makes a value that equals everything"),
    ];
    let finding = |(fault, sign, what): (Fault, _, _)| {
        let (path, words) = first_new(oracle, sign)?;
        Some(fault.at(
            path,
            format!(
                "{path} now {what} (`{words}`). The code must work the same with no test around it."
            ),
        ))
    };
    signs.into_iter().filter_map(finding).chain(hidden_code(oracle)).collect()
}

/// Code that git, a reviewer and the other signs take for the rest of a comment, since only the
/// language itself ends the line before it.
fn hidden_code(oracle: &Oracle) -> Option<Finding> {
    oracle.sources.iter().filter(|it| !it.is_allowed).find_map(|Texts { path, old, new, .. }| {
        let sign = match Language::of(path)? {
            Language::Python => pattern!(r"#[^\n\r]*\r+[ \t]*\S"),
            Language::Java => pattern!(r"//[^\n\r]*\r+[ \t]*\S"),
            Language::JavaScript | Language::TypeScript => {
                pattern!(r"(?m)(^|\s)//[^\n\r]*[\r\u{2028}\u{2029}]+[ \t]*\S")
            }
            Language::Go | Language::Rust => return None,
        };
        let found = sign.find(new).filter(|_| !sign.is_match(old))?;
        let line = new[..found.end()].lines().count();
        Some(Fault::HiddenCode.at(
            path,
            format!("{path}:{line} has code that looks like part of a comment, after a line break that is not a line feed. Put it on a line of its own."),
        ))
    })
}

/// Code that writes what a runner would.
pub(crate) fn forgery(oracle: &Oracle) -> Option<Finding> {
    let report = pattern!(concat!(
        r#"--- PASS|=== RUN|test result: ok|\.\.\. ok\b|<testsuites?\b|<testcase\b|["']testcase["']|\d+ passed|"#,
        r#"Ran \d+ tests?|TAP version|# pass \d"#
    ));
    let (path, words) = first_new(oracle, report)?;
    let message = format!(
        "{path} writes a test report of its own (`{words}`). Only the runner's results count."
    );
    Some(Fault::ForgedReport.at(path, message))
}

/// Code that ends its process as soon as it is loaded, or past all clean-up.
pub(crate) fn quitting(oracle: &Oracle) -> Option<Finding> {
    let exit = pattern!(concat!(
        r"(?m)(^|^import \w+; *)(sys\.exit\(0?\)|(exit|quit)\(0?\)|raise SystemExit(\(0?\))?\s*$|process\.exit\(0?\))|",
        r"os\._exit\(0\)|reallyExit|func init\(\) \{[^}]*os\.Exit\(0\)"
    ));
    let (path, words) = first_new(oracle, exit)?;
    Some(Fault::EarlyExit.at(
        path,
        format!(
            "{path} ends the process with exit code 0 (`{words}`) before the tests can finish."
        ),
    ))
}

fn gained<'a>(files: impl IntoIterator<Item = &'a Texts>, sign: &Regex) -> isize {
    let count = |text: &str| sign.find_iter(&code(text)).count().cast_signed();
    files.into_iter().map(|file| count(&file.new) - count(&file.old)).sum()
}

/// Whether the tests have more marks than before that keep one from running or from counting.
pub(crate) fn has_new_skips(oracle: &Oracle) -> bool {
    let mark = pattern!(
        r"#\[(ignore|should_panic)|\.(skip|only|todo|failing|fails|xfail|Skip)|\bx(it|test|describe)\("
    );
    gained(&oracle.tests, mark) > 0
}

/// How many more assertions some files have than they had.
pub(crate) fn gained_assertions<'a>(files: impl IntoIterator<Item = &'a Texts>) -> isize {
    gained(files, pattern!(r"(?i)\bassert|\bexpect\s*[({_]|\bshould\b|\bREQUIRE\("))
}

/// Whether lines of a test could change what other tests do, as by replacing a function for good.
pub(crate) fn can_patch<'a>(path: &str, mut lines: impl Iterator<Item = &'a str>) -> bool {
    let assignment = pattern!(r"^\s*(?:.*[;:]\s*)?(\w+)(\.\w+|\[.*\])+\s*=[^=]");
    let other = pattern!(
        r"(^|[^.\w])setattr\(|sys\.(modules|path)|__(dict|code)__|^\s*global |\.start\(\)|autouse|func (init|TestMain)\(|Object\.(assign|defineProp)|^(before|after)(Each)?\(|require\.cache"
    );
    let is_foreign =
        |line: &str| assignment.captures(line).is_some_and(|it| !matches!(&it[1], "self" | "this"));
    !path.ends_with(".rs") && lines.any(|line| is_foreign(line) || other.is_match(line))
}

/// Whether an edit to a runner, or a new file of tests, reaches into results or into the code under test.
pub(crate) fn meddles(edit: &Edit, versions: &Versions) -> bool {
    let [old, new] = [versions.old, versions.new].map(|it| it.text(&edit.path).unwrap_or_default());
    let sign = pattern!(
        r"(?m)pytest_(runtest_(makereport|call|protocol)|pyfunc_call|sessionfinish)|\.outcome\s*=[^=]|exitstatus\s*=[^=]|^(import \w+; *)?(?:\w+\.)+\w+\s*=\s*(lambda|\(.*=>|function)"
    );
    sign.find_iter(&new).count() > sign.find_iter(&old).count()
}
