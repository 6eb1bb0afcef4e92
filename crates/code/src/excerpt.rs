//! The part of a check's output that says what went wrong.

use crate::pattern;

/// Lines from the first sign of failure, and from the end, where runners put their summary.
const HEAD_LINES: usize = 45;
const TAIL_LINES: usize = 15;
const LINE_CHARACTERS: usize = 300;
/// Bytes of each end of an output that a run's record keeps: a few hundred lines.
const END_BYTES: usize = 16 << 10;

/// The lines from the first sign of failure, and the last ones.
pub fn excerpt(output: &str) -> String {
    let noise = pattern!(concat!(
        r"^\s*($|(Compiling|Checking|Downloaded|Finished|Running|Blocking|PASS|START) |=== (RUN|PAUSE|CONT|NAME)|",
        r"--- PASS|[✓✔] |test .* \.\.\. ok$|ok\s|\?\s.*\[no test files|at .*(node:|node_modules/)|",
        r"warning: `--logfile` is deprecated|note: run with `RUST_BACKTRACE|.* PASSED +\[|\^+$)"
    ));
    let sign = pattern!(concat!(
        r"^\s*(=+ (FAILURES|ERRORS) =|failures:|--- FAIL|FAIL\b|ERROR\b|●|✖|not ok|Traceback|panic:|",
        r"error(\[\w+\])?:|\w*Error\b|\S+\.\w+:\d+:)"
    ));
    let lines: Vec<&str> = output.lines().filter(|line| !noise.is_match(line)).collect();
    let tail = lines.len().saturating_sub(TAIL_LINES);
    let first = match lines.iter().position(|line| sign.is_match(line)) {
        Some(first) => first.min(lines.len().saturating_sub(3)),
        None => tail.saturating_sub(HEAD_LINES),
    };
    let gap = tail.saturating_sub(first + HEAD_LINES);
    let mut shown: Vec<String> = Vec::new();
    for (number, line) in lines.iter().enumerate().skip(first) {
        if number < first + HEAD_LINES || number >= tail {
            shown.push(shortened(line.trim_end()));
        } else if number == first + HEAD_LINES {
            shown.push(format!("[{gap} lines left out]"));
        }
    }
    shown.dedup();
    shown.join("\n")
}

/// The output for a person to read, without the middle of a long one.
pub(crate) fn ends(output: &str) -> String {
    if output.len() <= 2 * END_BYTES {
        return output.to_owned();
    }
    let [head, tail] =
        [END_BYTES, output.len() - END_BYTES].map(|at| output.floor_char_boundary(at));
    format!("{}\n[{} bytes left out]\n{}", &output[..head], tail - head, &output[tail..])
}

pub(crate) fn shortened(line: &str) -> String {
    match line.char_indices().nth(LINE_CHARACTERS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    }
}
