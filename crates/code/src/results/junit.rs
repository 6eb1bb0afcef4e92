//! JUnit XML, which most other runners can write.

use roxmltree::{Document, Node, ParsingOptions};

use super::{JUNIT, Results, Status};

pub(super) fn add(results: &mut Results, text: &str) {
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    // Runners copy terminal colours into messages, which XML forbids.
    let text =
        crate::pattern!(r"[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(27|x1[bB]);").replace_all(text, "");
    let Ok(document) =
        Document::parse_with_options(text.trim_start_matches('\u{feff}').trim(), options)
    else {
        return;
    };
    if !matches!(document.root_element().tag_name().name(), "testsuite" | "testsuites") {
        return;
    }
    results.runners.insert(JUNIT.into());
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        let child =
            |names: &[&str]| case.children().find(|it| names.contains(&it.tag_name().name()));
        let suite = case.attribute("classname").or_else(|| case.parent()?.attribute("name"));
        let is_off = matches!(case.attribute("status"), Some("notrun" | "disabled" | "skipped"));
        let (status, detail) = match child(&["failure", "error"]) {
            Some(failure) => (Status::Failed, message(failure)),
            None if is_off || child(&["skipped"]).is_some() => (Status::Skipped, ""),
            None => (Status::Passed, ""),
        };
        let name = case.attribute("name").unwrap_or_default();
        results.add(suite.unwrap_or_default(), name, status, detail);
    }
}

fn message<'a>(failure: Node<'a, '_>) -> &'a str {
    failure.attribute("message").or(failure.text()).unwrap_or_default()
}
