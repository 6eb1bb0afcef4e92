//! Where a command's options come from: its flags, and the project around the current folder.

use clap::{ArgMatches, Command};
use veri_error::Result;
use veri_models::{ModelSpec, Profile};
use veri_runner::{Assignment, Options, Project, pair};
use veriharness::registry::REGISTRY;

use crate::terminal;

pub(crate) fn find_project() -> Result<Project> {
    Project::find(&REGISTRY, terminal::notifier())
}

/// The flags of a run: the common ones, and those of every job in the registry.
pub(crate) struct OptionFlags(Result<Options>);

impl OptionFlags {
    /// A value that parses and still makes no sense fails here, and so is reported like other bad input.
    pub(crate) fn to_options(&self) -> Result<Options> {
        self.0.clone()
    }
}

impl Default for OptionFlags {
    fn default() -> Self {
        Self(Ok(Options::default()))
    }
}

impl clap::FromArgMatches for OptionFlags {
    fn from_arg_matches(flags: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(Options::from_flags(flags, &REGISTRY)))
    }

    fn update_from_arg_matches(&mut self, flags: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(flags).map(|read| *self = read)
    }
}

impl clap::Args for OptionFlags {
    fn augment_args(command: Command) -> Command {
        Options::add_flags(command, &REGISTRY)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

/// The options of a command that calls a model and has no agent.
#[derive(clap::Args)]
pub(crate) struct ModelFlags {
    /// The model that proposes, such as anthropic/MODEL or ollama/MODEL; or claude or codex, with your login
    #[arg(long, value_name = "PROVIDER/MODEL")]
    using: Option<String>,
    /// How hard the model thinks, such as low, medium or high
    #[arg(long, value_name = "LEVEL")]
    effort: Option<String>,
    /// Run claude or codex without isolation, as on macOS
    #[arg(long, num_args = 0, default_missing_value = "true")]
    no_sandbox: Option<bool>,
    /// Name an advisory judge
    #[arg(long = "profile", value_name = "judge=PROVIDER/MODEL", value_parser = pair::<Profile, ModelSpec>)]
    profiles: Vec<Assignment>,
}

impl ModelFlags {
    pub(crate) fn options(self) -> Options {
        Options {
            using: self.using,
            effort: self.effort,
            no_sandbox: self.no_sandbox,
            profiles: self.profiles,
            ..Options::default()
        }
    }
}
