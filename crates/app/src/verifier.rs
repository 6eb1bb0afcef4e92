//! The verifier: what the change's app does, and how much of that is the change's doing.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use veri_agents::Toolbox;
use veri_checkout::Checkout;
use veri_code::Setup;
use veri_error::phrase::listed;
use veri_error::{Error, Result};
use veri_gate::{
    Description, Expect, LiveWorkspace, Observations, Preparation, Start, Subject, Verifier,
};
use veri_kernel::Basis;
use veri_runner::{Built, Declared, Options, VerifierSetup};
use veri_store::Exhibit;

use crate::failure::{Failure, FailureKind};
use crate::inspector::{Inspector, Plan, Seen};
use crate::table::{Definition, Table};
use crate::tool::RenderTool;
use crate::{designs, unchanged};

const INSTRUCTIONS: &str = include_str!("../prompts/app_v1.md");
const RUNS: (&str, &str) = ("runs", "The app builds, starts and goes on running.");

/// Builds a project's front end, starts it with no outside network, and uses it in a browser.
///
/// As a `[[verifier]]` table, it has `kind = "page"`. In Rust, deserialize it from that table's other keys.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Table")]
pub struct App(Arc<Inspector>);

impl TryFrom<Table> for App {
    type Error = String;

    fn try_from(table: Table) -> Result<Self, String> {
        Ok(Self(Inspector::new(table.try_into()?, Options::default(), Setup::default()).into()))
    }
}

impl Declared for App {
    const KIND: &'static str = "page";

    fn build(self, setup: &VerifierSetup<'_>) -> Result<Built> {
        let (own, run) =
            (self.0.definition.page.clone(), setup.options.group::<veri_page::Settings>()?);
        let page = veri_page::Settings {
            matching: own.matching.or(run.matching),
            scale: own.scale.or(run.scale),
            lang: own.lang.or(run.lang),
            ..run
        };
        let definition = Definition { page, ..self.0.definition.clone() };
        let inspector =
            Inspector::new(definition, setup.options.clone(), Setup::of(setup.options)?);
        Ok(Built::Verifier(Arc::new(Self(inspector.into()))))
    }
}

impl App {
    /// A folder that the project ignores holds the user's last build, and nothing of the change.
    fn refuse_stale_folder(&self, project: &Checkout, name: &str) -> Result<()> {
        let (recipe, has_setup) = (&self.0.definition.recipe, !self.0.setup.is_empty());
        let has_files = |root: &&str| {
            project.root().join(root).read_dir().is_ok_and(|mut it| it.next().is_some())
        };
        match recipe.built_folder(project.current()).filter(has_files) {
            Some(root) if recipe.build.is_none() && !has_setup => Err(Error::bad_input(format!(
                "the verifier {name} serves {root}, which the project ignores, so it would show an old build"
            ))
            .help("name the command that writes it: build = \"npm run build\"")),
            _ => Ok(()),
        }
    }

    /// Returns whether the rest of what was seen is worth telling.
    fn observe_failure(
        &self,
        failure: &Failure,
        before: Option<&Seen>,
        subject: &Subject<'_>,
        out: &mut Observations,
    ) -> Result<bool> {
        // With no original, nothing says that it ever ran.
        let earlier = before.map_or(Some(failure), |it| it.failure.as_ref());
        let is_old = earlier.is_some_and(|it| it.is_same_as(failure));
        let is_alike = earlier.is_some_and(|it| it.kind == failure.kind && it.help == failure.help);
        if let Some(error) = failure.as_bad_settings(&subject.name).filter(|_| is_alike) {
            return Err(error);
        }
        let more =
            if is_old && before.is_some() { " The original has this fault too." } else { "" };
        if is_old && before.is_some() && failure.kind == FailureKind::ServerEnded {
            out.unknown(RUNS.0, RUNS.1, "server_ended", failure.message(more));
            return Ok(false);
        }
        out.fails(RUNS.0, RUNS.1, failure.finding(more));
        Ok(true)
    }
}

/// The project, if it has an original that is not merely the snapshot under another name.
fn with_original<'a>(subject: &Subject<'a>, is_changed: bool) -> Result<Option<&'a Checkout>> {
    let Some(project) = subject.project else { return Ok(None) };
    let has_commit = project.repository().map(|it| it.head()).transpose()?.flatten().is_some();
    Ok((is_changed || has_commit || subject.expect != Expect::Any).then_some(project))
}

#[async_trait]
impl Verifier for App {
    fn describe(&self) -> Description {
        let Definition { recipe, flow, unchanged, .. } = &self.0.definition;
        let mut more = String::new();
        if !flow.design_files().is_empty() {
            more += " Match a design with live text and real controls, and never with a picture of it. Leave the design's file as it is.";
        }
        if !unchanged.is_empty() {
            more += &format!(" These pages must look exactly as they did: {}.", listed(unchanged));
        }
        let (start, rest) = INSTRUCTIONS.split_once("{{flow}}").unwrap_or_default();
        let text = [
            start.replacen("{{start}}", &recipe.in_words(), 1),
            flow.in_words(),
            rest.replacen("{{more}}", &more, 1),
        ];
        Description::new("page", Basis::Measured).with_instructions("app_v1", text.concat())
    }

    async fn prepare(&self, start: &Start<'_>) -> Result<Preparation> {
        let flow = self.0.flow(start.project, start.files).await?;
        let instruments = self.0.instruments(start.project).await?;
        instruments.chromium_version().await?;
        flow.check_selectors(instruments.browser()?).await?;
        let Some(project) = start.project else { return Ok(Preparation::default()) };
        self.refuse_stale_folder(project, start.name)?;
        (start.note)("starting the app once, to learn what works now");
        let before = self
            .0
            .original(project, Plan { views: &self.0.views(&flow), flow: Some(&flow) })
            .await?;
        if let Some(error) = before.failure.as_ref().and_then(|it| it.as_bad_settings(start.name)) {
            return Err(error);
        }
        let failures = match &before.failure {
            Some(failure) => vec![format!("{}.", failure.headline())],
            None => before.walk.iter().flat_map(|it| it.failures()).collect(),
        };
        failures.iter().for_each(|it| (start.note)(&format!("  {it}")));
        let remark = (!failures.is_empty())
            .then(|| format!("In the app before your change: {}", failures.join(" ")));
        Ok(Preparation { remark, ..Preparation::default() })
    }

    fn tools(&self, live: &LiveWorkspace) -> Option<Arc<dyn Toolbox>> {
        Some(Arc::new(RenderTool { inspector: self.0.clone(), live: live.clone() }))
    }

    async fn observe(&self, subject: &Subject<'_>, out: &mut Observations) -> Result<()> {
        let (inspector, items) = (&*self.0, subject.items());
        subject.project.map(|it| self.refuse_stale_folder(it, &subject.name)).transpose()?;
        let flow = inspector.flow(subject.project, subject.files).await?;
        designs::observe(&flow.design_files(), subject, out);
        let (views, is_changed) = (inspector.views(&flow), !subject.changes()?.is_empty());
        let (plan, project) =
            (Plan { views: &views, flow: Some(&flow) }, with_original(subject, is_changed)?);
        let other = project.filter(|_| is_changed);
        // The original is portrayed before the change and after it, so that a clock differs between the two.
        if let Some(project) = other.filter(|_| !views.is_empty()) {
            inspector.original(project, plan).await?;
        }

        let Some(copy) = inspector.setup.working_copy(subject, &items, out).await? else {
            return Ok(());
        };
        let now = Arc::new(inspector.look(copy, &items, subject.project, plan).await?);
        let wants_proof = match subject.expect {
            Expect::Change => true,
            Expect::Same => false,
            Expect::Any => flow.design.is_some() || !flow.steps.is_empty(),
        };
        let needs_original = now.failure.is_some()
            || !views.is_empty()
            || now.walk.as_ref().is_some_and(|it| it.needs_original(wants_proof));
        let before = match other {
            Some(project) if needs_original => Some(inspector.original(project, plan).await?),
            Some(_) => None,
            None => project.map(|_| now.clone()),
        };

        if !now.server_output.trim().is_empty() {
            out.exhibit(
                "Output of the server",
                Exhibit::Text { text: now.server_output.clone(), spans: Vec::new() },
            );
        }
        match &now.failure {
            Some(failure) if !self.observe_failure(failure, before.as_deref(), subject, out)? => {
                return Ok(());
            }
            Some(_) => {}
            None => out.holds(RUNS.0, RUNS.1),
        }
        let Some(walk) = &now.walk else { return Ok(()) };
        let wants_proof = wants_proof && now.failure.is_none();
        walk.observe(before.as_ref().and_then(|it| it.walk.as_ref()), wants_proof, out);
        let failed_before = before.as_ref().and_then(|it| it.failure.as_ref());
        if let Some(failure) =
            failed_before.filter(|it| wants_proof && it.help.is_none() && !walk.has_failed_step())
        {
            out.proof(if failure.kind == FailureKind::BuildFailed {
                "the build"
            } else {
                "running the app"
            });
        }

        let old = &before.as_ref().unwrap_or(&now).portraits;
        let again = match other {
            Some(project) if unchanged::differs(old, &now.portraits) => {
                inspector.look_at_original(project, Plan { flow: None, ..plan }).await?.portraits
            }
            _ => Vec::new(),
        };
        unchanged::observe(&views, [old, &again, &now.portraits], out)
    }
}
