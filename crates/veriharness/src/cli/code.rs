//! `veri check` on the working tree.

use std::num::NonZeroU64;
use std::path::PathBuf;

use veri_code::{Base, Settings, TreeCheck};
use veri_error::{Error, Result};
use veri_gate::Expect;
use veri_runner::{Options, SETTINGS};

use crate::check::Output;
use crate::exit::Exit;
use crate::options::find_project;
use crate::terminal;

#[derive(clap::Args)]
#[group(id = "tree")]
pub(crate) struct Check {
    /// A command that must pass, in place of those in veri.toml
    #[arg(long = "check", value_name = "CMD", help_heading = "Code")]
    checks: Vec<String>,
    /// The commit whose tests and veri.toml are the original, or `none` [default: the tests of HEAD]
    #[arg(long, value_name = "REVISION", help_heading = "Code")]
    base: Option<String>,
    /// The commit whose veri.toml counts, such as the tip of the branch to merge into [default: the base]
    #[arg(long, value_name = "REVISION", help_heading = "Code", requires = "base")]
    settings_from: Option<String>,
    /// The commit to check [default: the working tree, with its untracked files]
    #[arg(long, value_name = "REVISION", help_heading = "Code")]
    commit: Option<String>,
    /// What the change is meant to do, for a review verifier
    #[arg(long, value_name = "TEXT", help_heading = "Code", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Paths that must not have changed
    #[arg(long, value_name = "GLOB", help_heading = "Code")]
    protect: Vec<String>,
    /// Tests, by path or name, that may have changed
    #[arg(long, value_name = "GLOB", help_heading = "Code")]
    allow_test_changes: Vec<String>,
    /// The most time for one run of one check [default: 600]
    #[arg(long, value_name = "SECONDS", help_heading = "Code")]
    check_timeout: Option<NonZeroU64>,
    /// Let the checks use the network
    #[arg(long, help_heading = "Code")]
    check_network: bool,
    /// A command that installs or builds, with the network, before the checks
    #[arg(long, value_name = "CMD", help_heading = "Code")]
    setup: Vec<String>,
    /// What must show the change [default: any]
    #[arg(long, value_name = "WHAT", help_heading = "Code")]
    expect: Option<Expect>,
    /// Tests, by path or name, that failed before and may go on failing
    #[arg(long = "known-failure", value_name = "GLOB", help_heading = "Code")]
    known_failures: Vec<String>,
    /// The time for trying small faults in the changed lines; 0 tries none [default: 10]
    #[arg(long, value_name = "SECONDS", help_heading = "Code")]
    mutation_time: Option<u64>,
    /// The share of those faults, from 0 to 1, that the tests must notice
    #[arg(long, value_name = "SHARE", help_heading = "Code")]
    min_mutation_score: Option<f64>,
    /// Let the checks read a file or folder that the sandbox would hide
    #[arg(long, value_name = "PATH", help_heading = "Code")]
    allow_read: Vec<PathBuf>,
    /// Hand one of your environment variables to the checks
    #[arg(long, value_name = "NAME", help_heading = "Code")]
    pass_env: Vec<String>,
}

/// `flags` are those that a page's check takes too.
pub(crate) async fn check(arguments: Check, flags: Options, output: &Output) -> Result<Exit> {
    let Check {
        checks,
        base,
        settings_from,
        commit,
        prompt,
        protect,
        allow_test_changes,
        check_timeout,
        check_network,
        setup,
        expect,
        known_failures,
        mutation_time,
        min_mutation_score,
        allow_read,
        pass_env,
    } = arguments;
    let (project, check_network) = (find_project()?, check_network.then_some(true));
    let settings = Settings {
        checks,
        protect,
        allow_test_changes,
        check_timeout,
        check_network,
        setup,
        expect,
        known_failures,
        mutation_time,
        min_mutation_score,
    };
    let flags = Options { allow_read, pass_env, ..flags }
        .with_group(&settings.relative_to_root(&project))?;
    let base = match base {
        None => Base::LastCommit,
        Some(word) if word == "none" && settings_from.is_some() => {
            return Err(Error::bad_input("--settings-from needs a commit as the base"));
        }
        Some(word) if word == "none" => Base::Nothing,
        Some(original) => {
            Base::Revision { settings: settings_from.unwrap_or_else(|| original.clone()), original }
        }
    };
    let check = TreeCheck::new(&project, &flags, &base)?.of_revision(commit);
    let run = check.run(&project, prompt.as_deref()).await?;
    let summary = run.summary()?;
    let is_about_tests = summary.findings.iter().any(veri_code::is_about_changed_tests);
    let exit = output.result(&run, summary, &project.root, SETTINGS.as_ref())?;
    if is_about_tests && output.is_text() {
        terminal::note(
            "If you meant to change those files, name them with --allow-test-changes, or commit them.",
        );
    }
    Ok(exit)
}
