//! Holding a project's front end to a screenshot that comes with the request.

use std::path::Path;

use serde_json::{Value, json};
use veri_error::{Error, Result};
use veri_flow::site_path;
use veri_runner::{SETTINGS, VerifierTable};

use crate::{FrontEnd, front_end};

/// Its name among a code task's files, in [`veri_gate::PICTURES`].
pub const SCREENSHOT: &str = ".veri-pictures/design.png";
/// The keys of a table that say how the app is started.
const LAUNCH_KEYS: [&str; 8] =
    ["kind", "build", "root", "serve", "port", "wait", "timeout", "start_timeout"];

fn is_page(table: &Value) -> bool {
    table["kind"] == "page" && table["hidden"] != true
}

fn path_of(table: &Value) -> Result<String> {
    site_path(table["path"].as_str().unwrap_or("/")).map_err(Error::bad_input)
}

/// The declared tables, and one for the front end at `root` if none of them is for that.
fn with_front_end(declared: &[VerifierTable], root: &Path) -> Vec<Value> {
    let mut tables: Vec<Value> = declared.iter().map(|it| json!(it)).collect();
    // A folder of downloads may have an index.html too.
    let is_project = [".git", SETTINGS, "package.json"].iter().any(|it| root.join(it).exists());
    if is_project
        && !tables.iter().any(is_page)
        && let Some(FrontEnd { build, root, serve, .. }) = front_end(root)
    {
        tables.push(json!({"kind": "page", "build": build, "root": root, "serve": serve}));
    }
    tables
}

/// The path of the page that a screenshot shows: `named`, or else where the project's verifier
/// starts. `None` if the project at `root` has no front end.
pub fn screenshot_route(
    declared: &[VerifierTable],
    root: &Path,
    named: Option<&str>,
) -> Result<Option<String>> {
    let route = |first: &Value| {
        named.map_or_else(|| path_of(first), |it| site_path(it).map_err(Error::bad_input))
    };
    with_front_end(declared, root).iter().find(|it| is_page(it)).map(route).transpose()
}

/// The project's verifiers, one of which now has the [`SCREENSHOT`] as the design of `route`.
pub fn verifiers_for_screenshot(
    declared: &[VerifierTable],
    root: &Path,
    route: &str,
    page: &veri_page::Settings,
) -> Result<Vec<VerifierTable>> {
    let mut tables = with_front_end(declared, root);
    let first = tables.iter().find(|it| is_page(it)).cloned().unwrap_or_default();
    // The screenshot takes the place of an older design of the same page.
    let own =
        tables.iter().position(|it| is_page(it) && path_of(it).is_ok_and(|path| path == route));
    let own = own.unwrap_or_else(|| {
        let launch = LAUNCH_KEYS.iter().filter_map(|key| Some((*key, first.get(key)?.clone())));
        tables.push(Value::from_iter(launch.chain([("path", json!(route))])));
        tables.len() - 1
    });
    let keys = json!({"design": SCREENSHOT, "match": page.matching, "scale": page.scale, "lang": page.lang});
    for (key, value) in keys.as_object().into_iter().flatten().filter(|it| !it.1.is_null()) {
        tables[own][key] = value.clone();
    }
    serde_json::from_value(tables.into()).map_err(Error::bad_input)
}
