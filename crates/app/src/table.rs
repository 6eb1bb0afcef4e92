//! A `[[verifier]]` table with `kind = "page"`.

use std::num::{NonZeroU16, NonZeroU64};
use std::path::{Component, Path};
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use veri_flow::{Flow, Step, Width, site_path};
use veri_page::Match;

use crate::launch::{Recipe, Serving};

/// Seconds. Ample for the build of a large app, and an end to one that watches for changes.
const BUILD_TIME: u64 = 600;
/// Seconds. A server opens its port within a few, unless it builds first.
const START_TIME: u64 = 60;
const MOST_WAIT: f64 = 600.0;
const MOST_UNCHANGED: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Table {
    build: Option<String>,
    root: Option<String>,
    serve: Option<String>,
    port: Option<NonZeroU16>,
    path: Option<String>,
    design: Option<String>,
    #[serde(default)]
    widths: Vec<Width>,
    #[serde(default)]
    steps: Vec<Value>,
    #[serde(default, deserialize_with = "veri_runner::one_or_more")]
    unchanged: Vec<String>,
    wait: Option<f64>,
    timeout: Option<NonZeroU64>,
    start_timeout: Option<NonZeroU64>,
    #[serde(rename = "match")]
    matching: Option<Match>,
    scale: Option<f64>,
    lang: Option<String>,
}

/// What a table asks for.
#[derive(Clone)]
pub(crate) struct Definition {
    pub(crate) recipe: Recipe,
    /// Without its designs, which are read from the project.
    pub(crate) flow: Flow,
    /// Paths of the site that must look as they did.
    pub(crate) unchanged: Vec<String>,
    /// How a design is read and compared, where the table says so.
    pub(crate) page: veri_page::Settings,
}

impl TryFrom<Table> for Definition {
    type Error = String;

    fn try_from(table: Table) -> Result<Self, String> {
        let Table { build, root, serve, port, matching, scale, lang, .. } = table;
        if [&build, &serve]
            .into_iter()
            .flatten()
            .any(|it| it.trim().is_empty() || it.contains('\0'))
        {
            return Err("a command is empty".into());
        }
        let serving = match (root, serve) {
            (Some(_), Some(_)) => {
                return Err(
                    "`root` is a folder to serve, and `serve` a command that serves; give only one"
                        .into(),
                );
            }
            (_, None) if port.is_some() => {
                return Err("`port` is that of `serve`, and there is none".into());
            }
            (root, None) => Serving::Folder(project_path(root.as_deref().unwrap_or("."))?),
            (None, Some(command)) => Serving::Command { command, port: port.map(u16::from) },
        };
        let seconds = |given: Option<NonZeroU64>, usual| {
            Duration::from_secs(given.map_or(usual, u64::from).min(u32::MAX.into()))
        };
        let (build_time, start_time) =
            (seconds(table.timeout, BUILD_TIME), seconds(table.start_timeout, START_TIME));

        let mut steps = Step::read_all(&table.steps)?;
        for step in &mut steps {
            if let Step::Design { file, .. } = step {
                *file = project_path(file)?;
            }
        }
        let mut flow =
            Flow::new(site_path(table.path.as_deref().unwrap_or("/"))?, steps, table.widths)?;
        flow.design = table.design.as_deref().map(project_path).transpose()?;
        match table.wait {
            Some(wait) if (0.0..=MOST_WAIT).contains(&wait) => {
                flow.wait = Duration::from_secs_f64(wait)
            }
            Some(wait) => {
                return Err(format!("`wait` is from 0 to {MOST_WAIT} seconds, and not {wait}"));
            }
            None => {}
        }
        if table.unchanged.len() > MOST_UNCHANGED {
            return Err(format!(
                "`unchanged` has at most {MOST_UNCHANGED} paths; split it among several verifiers"
            ));
        }
        let mut unchanged =
            table.unchanged.iter().map(|it| site_path(it)).collect::<Result<Vec<_>, _>>()?;
        unchanged.sort();
        unchanged.dedup();
        Ok(Self {
            recipe: Recipe { build, serving, build_time, start_time },
            flow,
            unchanged,
            page: veri_page::Settings { matching, scale, lang, ..Default::default() },
        })
    }
}

/// A path from the project's root, in its plain form. The root itself is empty.
fn project_path(text: &str) -> Result<String, String> {
    let (spelled, mut names) = (text.trim().replace('\\', "/"), Vec::new());
    for part in Path::new(&spelled).components() {
        match part {
            Component::CurDir => {}
            Component::Normal(name) if name != "~" => names.push(name.to_string_lossy()),
            _ => {
                return Err(format!(
                    "{text:?} is not within the project; give a path from the project's root"
                ));
            }
        }
    }
    Ok(names.join("/"))
}
