//! `veri examples`: writes out the examples, which are inside the binary.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use serde_json::json;
use veri_error::{Error, Result};
use veri_runner::Access;

use crate::exit::Exit;
use crate::options::find_project;
use crate::{Format, terminal};

macro_rules! embedded {
    ($($path:literal,)*) => { &[$(($path, include_bytes!(concat!("../../../../examples/", $path)))),*] };
}

/// Named one by one, so that what a run has left in that folder cannot get into a build.
const FILES: &[(&str, &[u8])] = embedded![
    "README.md",
    "app/.gitignore",
    "app/README.md",
    "app/design/home.png",
    "app/design/menu.png",
    "app/index.html",
    "app/package.json",
    "app/scripted-agent.sh",
    "app/src/Header.jsx",
    "app/src/Tides.jsx",
    "app/src/Tides.test.jsx",
    "app/src/main.jsx",
    "app/src/style.css",
    "app/veri.toml",
    "app/vite.config.js",
    "ask/answer.json",
    "ask/report.md",
    "ask/sales.csv",
    "ask/wrong.json",
    "code/.almanac/pages/durations.md",
    "code/.gitignore",
    "code/durations.py",
    "code/test_durations.py",
    "code/veri.toml",
    "experiments/capitals.csv",
    "experiments/capitals.toml",
    "experiments/gate-and-policy.toml",
    "pages/.reference/article/answer.html",
    "pages/.reference/changelog/answer.html",
    "pages/.reference/dark/answer.html",
    "pages/.reference/dashboard/answer.html",
    "pages/.reference/form/answer.html",
    "pages/.reference/german/answer.html",
    "pages/.reference/japanese/answer.html",
    "pages/.reference/landing/answer.html",
    "pages/.reference/phone/answer.html",
    "pages/.reference/pricing/answer.html",
    "pages/.reference/russian/answer.html",
    "pages/.reference/shop/answer.html",
    "pages/.reference/shop/bowl.jpg",
    "pages/.reference/shop/coffee.jpg",
    "pages/.reference/shop/lamp.jpg",
    "pages/.reference/shop/logo.png",
    "pages/.reference/shop/mug.jpg",
    "pages/.reference/shop/plant.jpg",
    "pages/.reference/shop/vase.jpg",
    "pages/.reference/table/answer.html",
    "pages/README.md",
    "pages/article.png",
    "pages/cases.tsv",
    "pages/changelog.png",
    "pages/dark.png",
    "pages/dashboard.png",
    "pages/form.png",
    "pages/german.png",
    "pages/german.toml",
    "pages/japanese.png",
    "pages/japanese.toml",
    "pages/landing.png",
    "pages/phone.png",
    "pages/phone.toml",
    "pages/pricing.png",
    "pages/russian.png",
    "pages/russian.toml",
    "pages/shop.png",
    "pages/table.png",
    "reason/candidate.json",
    "reason/facts.toml",
    "reason/input.json",
    "reason/task.toml",
    "scripted-agent.sh",
    "sequence/cells.toml",
    "sequence/frames/e1/t0.tif",
    "sequence/frames/e1/t1.tif",
    "sequence/frames/e1/t2.tif",
    "sequence/truth.json",
    "sequence/variants/ask-for-slices.toml",
    "sequence/variants/look-again.toml",
    "sequence/variants/second-reader.toml",
    "verifiers/.gitignore",
    "verifiers/scripted-agent.sh",
    "verifiers/slugs.py",
    "verifiers/test_slugs.py",
    "verifiers/tools/public_api.py",
    "verifiers/tools/size_budget.sh",
    "verifiers/veri.toml",
];

#[derive(clap::Args)]
#[command(after_help = "Example:\n  veri examples --out tour")]
pub(crate) struct Arguments {
    /// The folder to write. It must be new or empty
    #[arg(long, value_name = "DIR", default_value = "examples")]
    out: PathBuf,
}

pub(crate) fn write(Arguments { out }: Arguments, format: Format) -> Result<Exit> {
    find_project()?.check_links(&out, Access::Write)?;
    let is_empty = fs::read_dir(&out).is_ok_and(|mut items| items.next().is_none());
    if out.symlink_metadata().is_ok() && !is_empty {
        return Err(Error::bad_input(format!("{} exists already", out.display()))
            .help("name another folder with --out"));
    }
    for (name, bytes) in FILES {
        let path = out.join(name);
        create(&path, bytes).map_err(|error| {
            Error::infrastructure(format!("cannot write {}: {error}", path.display()))
        })?;
    }
    if format == Format::Json {
        terminal::json(&json!({"output": out}));
    } else {
        terminal::say(format!(
            "Wrote the examples. Start with {}",
            out.join("README.md").display()
        ));
    }
    Ok(Exit::Success)
}

fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mode = if bytes.starts_with(b"#!") { 0o777 } else { 0o666 };
    OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?.write_all(bytes)
}
