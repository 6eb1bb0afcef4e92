//! What a kind is given besides its input.

use std::path::{Path, PathBuf};

use veri_checkout::Checkout;
use veri_error::phrase::listed;
use veri_error::{Error, Result};
use veri_gate::{Handover, Task};
use veri_kernel::SnapshotId;
use veri_models::{Model, Profiles};
use veri_sandbox::Sandbox;
use veri_store::{ORIGINAL, Secrets, Store};

use crate::notice::Notifier;
use crate::options::Options;
use crate::registry::Registry;
use crate::sandboxes::{Sandboxes, secrets_of};
use crate::verifiers::VerifierSetup;
use crate::{Input, Kind};

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub options: &'a Options,
    /// The root of the project in which the run was started.
    pub project: &'a Path,
    pub store: &'a Store,
    /// `profiles.agent()` is the model of `using`, where that is an API, `claude` or `codex`.
    pub profiles: &'a Profiles,
    pub notifier: &'a Notifier,
    pub registry: &'static Registry,
    /// The run is one of an experiment's many, and must change nothing of the user's.
    pub in_experiment: bool,
}

impl Context<'_> {
    /// `hidden` is what the agent must not see, besides the stores.
    pub async fn sandboxes(&self, hidden: &[PathBuf]) -> Result<Sandboxes> {
        Sandboxes::new(self.options, self.project, hidden, self.store).await
    }

    /// The store's redactor, once it knows the project's credentials.
    pub fn secrets(&self) -> Result<Secrets> {
        secrets_of(self.store, self.project)
    }

    /// Adds the verifiers that the options declare for a run of `kind`.
    pub fn add_verifiers(&self, task: &mut Task, kind: &dyn Kind) -> Result<()> {
        let setup = VerifierSetup { options: self.options, has_request: true };
        self.options
            .add_verifiers(&mut task.suite, kind.takes_project_verifiers(), &setup, self.registry)
            .map(drop)
    }

    /// The project as the input's record has it, or else as it is now. The paths in `kept` belong to
    /// it even if it ignores them.
    pub async fn checkout(
        &self,
        input: &Input,
        sandbox: &Sandbox,
        kept: &[&str],
    ) -> Result<Checkout> {
        let checkout = Checkout::take(self.store, sandbox, kept).await?;
        if let Some(original) = input.blob(ORIGINAL) {
            return checkout.since(SnapshotId(original));
        }
        if !checkout.withheld().is_empty() && !self.in_experiment {
            let files = listed(checkout.withheld().iter().map(|it| it.display()));
            self.notifier.note(format!("hidden from the agent and the checks, as credentials: {files} (--allow-read shows one)"));
        }
        Ok(checkout)
    }

    /// What becomes of a change to the project. An experiment changes nothing of the user's.
    pub fn handover(&self) -> Handover {
        let out = self.options.out.clone().filter(|_| !self.in_experiment);
        Handover { patch_only: self.in_experiment, out, ..Handover::default() }
    }

    /// The model of `using`. `otherwise` says what the user may do instead of naming one.
    pub fn model_api(&self, otherwise: &str) -> Result<Model> {
        self.profiles.agent().cloned().ok_or_else(|| {
            let message = match &self.options.using {
                Some(using) => format!("this takes a model, and {using:?} cannot serve as one"),
                None => "no model is named".into(),
            };
            Error::bad_input(message)
                .help(format!("pass --using PROVIDER/MODEL, claude or codex, or {otherwise}"))
        })
    }

    /// The project's files that a command agent names, since it may be a script of the project's own.
    pub fn agent_command_files(&self) -> Vec<String> {
        let words = self.options.agent_command.iter().flat_map(|it| it.split_whitespace());
        let words = words.map(|word| word.trim_matches(['"', '\'', ';']).trim_start_matches("./"));
        words.filter(|word| self.project.join(word).is_file()).map(String::from).collect()
    }
}
