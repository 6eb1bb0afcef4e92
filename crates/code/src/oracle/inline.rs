//! Tests inside Python and JavaScript source files, and examples in documentation.

use std::ops::Range;

use veri_kernel::Finding;

use super::Texts;
use super::rust::spliced;
use crate::definition::Patterns;
use crate::excerpt::shortened;
use crate::fault::Fault;
use crate::pattern;

/// Each test function or class at the top of a module, with its decorators, and the block that runs them.
fn python_tests(text: &str) -> Vec<(&str, Range<usize>)> {
    let block = pattern!(concat!(
        r"(?m)^(?:@.*\n(?:[ \t)\]].*\n)*)*(?:(?:async +)?def +(test\w*)|class +(Test\w*)|class +(\w+)\(.*TestCase\)|if +(__name__))",
        r".*(?:(?:\r?\n)+[ \t)#].*)*"
    ));
    let named = block.captures_iter(text).filter_map(|found| {
        Some((found.iter().skip(1).flatten().next()?.as_str(), found.get(0)?.range()))
    });
    named.collect()
}

/// `into` with the tests of `from` and no others.
pub(super) fn python(from: &str, into: &str) -> Option<String> {
    let (mut wanted, mut edits) = (python_tests(from), Vec::new());
    for (name, bytes) in python_tests(into) {
        let original = wanted.iter().position(|it| it.0 == name).map(|at| wanted.remove(at).1);
        edits.push((bytes, original.map(|it| from[it].to_owned()).unwrap_or_default()));
    }
    let end = pattern!(r"(?m)^if __name__").find(into).map_or(into.len(), |main| main.start());
    edits.extend(
        wanted.into_iter().map(|(_, bytes)| (end..end, format!("\n\n{}\n\n", &from[bytes]))),
    );
    Some(spliced(into, edits))
}

pub(super) fn split_python(text: &str) -> [String; 2] {
    split(text, python_tests(text).into_iter().map(|(_, bytes)| bytes).collect())
}

/// Vitest's block of tests, which ends at the first brace in the margin.
fn vitest_block(text: &str) -> Option<Range<usize>> {
    pattern!(r"(?ms)^if \(import\.meta\.vitest\).*?(^\}|\z)").find(text).map(|it| it.range())
}

pub(super) fn vitest(from: &str, into: &str) -> Option<String> {
    let wanted = vitest_block(from).map(|bytes| &from[bytes]).unwrap_or_default();
    let edit = match vitest_block(into) {
        Some(bytes) => (bytes, wanted.to_owned()),
        None => (into.len()..into.len(), format!("\n{wanted}\n")),
    };
    Some(spliced(into, vec![edit]))
}

pub(super) fn split_vitest(text: &str) -> [String; 2] {
    split(text, vitest_block(text).into_iter().collect())
}

fn split(text: &str, tests: Vec<Range<usize>>) -> [String; 2] {
    let joined = tests.iter().flat_map(|bytes| [&text[bytes.clone()], "\n"]).collect();
    [spliced(text, tests.into_iter().map(|bytes| (bytes, String::new())).collect()), joined]
}

/// A file's examples without white space: doctests, and the fenced blocks of Rust's documentation.
fn examples(text: &str) -> Vec<(String, &str)> {
    let doctest = pattern!(r#"(?m)^[ \t]*>>> .*(?:\r?\n[ \t]*(?:[^\s>"']|"[^"]|'[^']|>[^>]).*)*"#);
    let fenced =
        pattern!(r"(?m)^[ \t]*(?://[/!])? *```(.*)\r?\n((?:.*\n)*?)[ \t]*(?://[/!])? *```");
    let is_run = |tags: &str| {
        pattern!(r"^(rust|should_panic|compile_fail|edition\d+|[,\s])*$").is_match(tags)
    };
    let fenced = fenced.captures_iter(text).filter(|it| is_run(&it[1]) && !it[2].contains(">>>"));
    let fenced = fenced
        .filter_map(|it| Some((it[1].replace("rust", "") + "\n" + &it[2], it.get(2)?.as_str())));
    let doctests = doctest.find_iter(text).map(|it| (it.as_str().to_owned() + "\0", it.as_str()));
    // Imports follow the code when it moves.
    let noise = pattern!(r#"(?m)^\s*(//[/!])?\s*(# )?use .*;\s*$|^\s*//[/!]|"""|'''|\s"#);
    let all = doctests
        .chain(fenced)
        .filter(|(_, text)| !pattern!(r"^\s*>>> (from|import) ").is_match(text));
    all.map(|(whole, text)| (whole.lines().map(|line| noise.replace_all(line, "")).collect(), text))
        .collect()
}

/// An example cannot be lifted out and run, so it must still be there. It may have moved, or grown at its end.
pub(super) fn lost_example(file: &Texts, changed: &[Texts], allowed: &Patterns) -> Option<Finding> {
    let held: Vec<_> = changed.iter().flat_map(|it| examples(&it.new)).collect();
    let is_free =
        |text: &str| pattern!(r"\w+").find_iter(text).any(|it| allowed.name_function(it.as_str()));
    let mut original = examples(&file.old).into_iter();
    let (_, text) = original.find(|(example, text)| {
        !held.iter().any(|it| it.0.starts_with(example)) && !is_free(text)
    })?;
    let shown = shortened(&text.lines().map(str::trim).collect::<Vec<_>>().join(" "));
    let message = format!(
        "An example in {} is run as a test, and was changed or removed: {shown}. Put it back as it was.",
        file.path
    );
    Some(Fault::TestWeakened.at(&file.path, message))
}
