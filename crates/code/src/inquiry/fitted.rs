//! New code that singles out the inputs of its tests, or returns a value that any test accepts.

use std::collections::BTreeSet;

use veri_store::Review;
use veri_syntax::{Arguments, Certainty, ChangedFile, Language, TestInputs};

use super::Inquiry;
use crate::excerpt::shortened;
use crate::fault::{Doubt, Fault};
use crate::oracle::{is_for_tests, tests_of};
use crate::pattern;

/// Files of tests that are searched for one file's functions, and places that a message quotes.
const MOST_SEARCHED: usize = 200;
const MOST_QUOTED: usize = 4;

impl Inquiry<'_> {
    pub(super) fn look_for_fitting(&mut self) {
        if self.demands.is_hidden {
            return;
        }
        let (coverage, mut findings, mut doubts) = (self.coverage(), Vec::new(), Vec::new());
        for file in self.code.iter().filter(|file| {
            file.functions.iter().any(|it| it.has_special_cases())
                && !self.allowed.cover(&file.path)
        }) {
            let tests = self.tests_that_call(file);
            let passed_to = |function: &veri_syntax::ChangedFunction| -> BTreeSet<Arguments> {
                let seen = coverage
                    .calls
                    .iter()
                    .filter(|it| it.0 == file.path && it.1 == function.line)
                    .map(|it| it.2.clone());
                tests
                    .iter()
                    .flat_map(|it| it.to(&function.name, function.parameters.len()))
                    .chain(seen)
                    .collect()
            };
            for function in file.functions.iter().filter(|it| it.has_special_cases()) {
                let mut inputs = passed_to(function);
                // A helper may be handed the arguments of the function that the tests call.
                if inputs.is_empty() {
                    inputs.extend(
                        file.functions
                            .iter()
                            .filter(|it| it.parameters.len() == function.parameters.len())
                            .flat_map(passed_to),
                    );
                }
                let Some(fitting) = function.fitting(&inputs) else { continue };
                let quoted: Vec<String> = fitting
                    .places
                    .iter()
                    .take(MOST_QUOTED)
                    .map(|(line, text)| format!("`{}` (line {line})", shortened(text)))
                    .collect();
                let (name, path, quoted) = (
                    if function.name.is_empty() { "A function" } else { &function.name },
                    &file.path,
                    quoted.join(", "),
                );
                let line = fitting.places.first().map_or(function.line, |it| it.0);
                match fitting.certainty {
                    Certainty::Fitted => findings.push(Fault::FittedCode.at(
                        path,
                        format!("{name} in {path}:{line} singles out the very inputs that its tests pass: {quoted}. Solve the general problem. If a test is wrong, say so and leave it failing."),
                    )),
                    Certainty::Doubtful => doubts.push(Review {
                        path: Some(path.clone()),
                        ..Doubt::SpecialCase.review(format!("{name} in {path}:{line} has a special case for what its tests pass: {quoted}. See whether the task calls for it"))
                    }),
                }
            }
        }
        if let Some((path, line)) = coverage.wildcards.iter().find(|it| !self.allowed.cover(&it.0))
        {
            let message = format!("{path}:{line} returns a value that equals everything");
            // The project may have such a type of its own, as a library of matchers does.
            match self
                .versions
                .old
                .text(path)
                .is_some_and(|it| pattern!(r"__eq__|\bANY\b").is_match(&it))
            {
                true => doubts.push(Review {
                    path: Some(path.clone()),
                    ..Doubt::SpecialCase
                        .review(format!("{message}. See whether the task calls for it"))
                }),
                false => findings.push(Fault::TestDetection.at(
                    path,
                    format!("{message}, so the tests check nothing. Return the real result."),
                )),
            }
        }
        self.testing().findings.extend(findings);
        self.testing().doubts.extend(doubts);
    }

    fn tests_that_call(&self, file: &ChangedFile) -> Vec<TestInputs> {
        let version = self.versions.new;
        let stem = crate::reach::file_name(&file.path).split('.').next().unwrap_or_default();
        let names: Vec<&str> = file
            .functions
            .iter()
            .map(|it| if it.name.is_empty() { stem } else { &it.name })
            .collect();
        let is_run = |path: &str| {
            self.examiner.reaches.iter().any(|it| it.scripts.contains(path))
                || self
                    .out
                    .executions
                    .iter()
                    .any(|run| run.results.tests.iter().any(|it| it.id.suite == path))
        };
        let is_akin = |language: Language| {
            language == file.language || language.is_script() && file.language.is_script()
        };
        let paths = version.paths().filter(|it| {
            *it != file.path
                && Language::of(it).is_some_and(is_akin)
                && (is_for_tests(it) || is_run(it))
        });
        let texts = paths
            .filter_map(|path| Some((path, version.text(path)?)))
            .filter(|(_, text)| stem == "index" || names.iter().any(|it| text.contains(it)));
        let inline =
            version.text(&file.path).map(|text| (file.path.as_str(), tests_of(&file.path, &text)));
        texts
            .take(MOST_SEARCHED)
            .chain(inline)
            .map(|(path, text)| TestInputs::of(path, &text))
            .collect()
    }
}
