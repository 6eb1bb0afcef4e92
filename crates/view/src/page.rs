//! The one page. The server and an export differ only in whether it carries its documents.

use serde_json::{Value, json};
use veri_store::Store;

const SHELL: &str = include_str!("../assets/page.html");
/// The line of the shell where the documents go.
const DOCUMENTS: &str = "<!-- documents -->";

macro_rules! assets {
    ($($name:literal),* $(,)?) => { &[$(include_str!(concat!("../assets/", $name))),*] };
}

#[rustfmt::skip]
const STYLES: &[&str] = assets![
    "base.css", "parts.css", "run.css", "verdict.css", "exhibits.css", "transcript.css",
    "experiment.css",
];

/// Modules, each after those that it imports. They become one, so their top-level names must differ.
#[rustfmt::skip]
const SCRIPTS: &[&str] = assets![
    "dom.js", "words.js", "source.js", "place.js", "live.js", "parts.js", "search.js", "content.js",
    "comparison.js", "flow.js", "timeline.js", "diff.js", "sources.js", "exhibits.js", "files.js",
    "change.js", "verdict.js", "evidence.js", "attempts.js", "claims.js", "calls.js",
    "transcript.js", "setup.js", "candidates.js", "run.js", "runs.js", "report.js", "cells.js",
    "experiment.js", "keys.js", "main.js",
];

fn script() -> String {
    let mut in_import = false;
    let is_kept = |line: &&str| {
        let skipped = in_import || line.starts_with("import ");
        in_import = skipped && !line.ends_with(';');
        !skipped
    };
    SCRIPTS.iter().flat_map(|module| module.lines()).filter(is_kept).collect::<Vec<_>>().join("\n")
}

pub(crate) fn secret() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// JSON that cannot end the element that holds it, whatever its strings say.
pub(crate) fn element(key: &str, document: &Value) -> String {
    let text = document.to_string().replace('<', "\\u003c");
    let key = key.replace('&', "&amp;").replace('"', "&quot;").replace('<', "&lt;");
    format!("<script type=\"application/json\" id=\"{key}\">{text}</script>\n")
}

/// What comes before and after the documents. An export has `start`, the address that it opens on.
pub(crate) fn around(store: &Store, start: Option<&str>) -> [String; 2] {
    let own = if start.is_some() { "" } else { " 'self'" };
    let connect = if start.is_some() { "'none'" } else { "'self'" };
    let nonce = secret();
    // A frame with an agent's page inherits this, so that page can fetch nothing either.
    let policy = format!(
        "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'unsafe-inline'; font-src data:; \
         img-src data:{own}; connect-src {connect}; base-uri 'none'; form-action 'none'"
    );
    let page = SHELL
        .replace("{{policy}}", &policy)
        .replace("{{nonce}}", &nonce)
        .replace("/* style */", &STYLES.concat())
        .replace("/* script */", &script());
    let (before, after) = page.split_once(DOCUMENTS).unwrap_or((&page, ""));
    let folders = store.root().iter().rev().map(|name| name.to_string_lossy());
    let name = store.origin().map(Into::into).or(folders.take(2).find(|name| name != ".veri"));
    let about = json!({"name": name, "start": start});
    [before.to_owned() + &element("about", &about), after.to_owned()]
}
