//! The crates depend on each other only as the table in ARCHITECTURE.md allows.

use std::collections::BTreeMap;
use std::fs;

use veri_runner::Options;
use veriharness::registry::REGISTRY;

use crate::manual::repository;

/// Only `veriharness` may know these, so that none can lean on another. The exceptions are that `lab`
/// knows `prompt`, whose rows are an experiment's cells, and that `app` joins `code` and `page`.
const TASKS: [&str; 7] = ["ask", "code", "page", "prompt", "reason", "sequence", "wiki"];

/// Each crate's row in the table, from the top.
fn rows() -> BTreeMap<String, usize> {
    let page = fs::read_to_string(repository().join("ARCHITECTURE.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with("| crate |"));
    let cells = table.map_while(|line| line.split('|').nth(1));
    let named = cells.enumerate().flat_map(|(row, cell)| {
        cell.split('`').skip(1).step_by(2).map(move |name| (name.to_owned(), row))
    });
    named.collect()
}

/// The names of all that a crate needs outside its tests.
fn dependencies(name: &str) -> Vec<String> {
    let path = repository().join("crates").join(name).join("Cargo.toml");
    let manifest: toml::Table = fs::read_to_string(path).unwrap().parse().unwrap();
    let targets = manifest.get("target").and_then(toml::Value::as_table).into_iter().flatten();
    let scopes = targets.filter_map(|(_, it)| it.as_table()).chain([&manifest]);
    let tables = scopes.flat_map(|it| [it.get("dependencies"), it.get("build-dependencies")]);
    tables.flatten().flat_map(|it| it.as_table().unwrap().keys().cloned()).collect()
}

#[test]
fn dependencies_point_down_the_table() {
    let rows = rows();
    for folder in fs::read_dir(repository().join("crates")).unwrap() {
        let name = folder.unwrap().file_name().into_string().unwrap();
        let needed = dependencies(&name);
        let mut ours = needed.iter().filter_map(|it| it.strip_prefix("veri-"));
        if name == "testkit" {
            assert_eq!(ours.next(), None, "testkit must not share a mistake with the product");
            continue;
        }
        let row = rows.get(&name).unwrap_or_else(|| panic!("{name} is not in the table"));
        for other in ours {
            assert!(rows.get(other) > Some(row), "{name} needs {other}, which is not below it");
            let may_know = name == "veriharness"
                || matches!((&*name, other), ("lab", "prompt") | ("app", "code" | "page"));
            assert!(may_know || !TASKS.contains(&other), "{name} knows the task {other}");
        }
    }
}

#[test]
fn the_kernel_has_no_library_for_io_clocks_or_async() {
    let pure = ["hex", "serde", "serde_json", "sha2", "thiserror"];
    let needed = dependencies("kernel");
    assert!(!needed.is_empty() && needed.iter().all(|it| pure.contains(&&**it)), "{needed:?}");
}

#[test]
fn there_is_one_way_to_call_a_model() {
    for name in rows().into_keys().filter(|name| name != "models") {
        assert!(!dependencies(&name).contains(&"reqwest".into()), "{name} goes around `models`");
    }
}

#[test]
fn each_job_declares_exactly_its_own_settings_keys() {
    let blank = Options::default().completed(&REGISTRY).unwrap();
    let declared: Vec<_> = REGISTRY.keys().map(|key| key.name).collect();
    assert_eq!(blank.jobs.keys().collect::<Vec<_>>(), declared);
    let common = Options::default().to_json().unwrap();
    assert!(declared.iter().all(|key| common.get(key).is_none()));
    assert!(REGISTRY.groups.iter().all(|group| REGISTRY.kind(group.job).is_some()));
}
