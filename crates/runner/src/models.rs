//! From the options to models: the built-in agent's own, and those of the profiles.

use std::collections::BTreeMap;

use veri_agents::cli::{AgentSpec, CliModels};
use veri_error::{Error, Result};
use veri_models::{Budget, Model, ModelSpec, Models, Profiles, Provider, Sampling};
use veri_sandbox::Sandbox;

use crate::agent::named_cli;
use crate::options::Options;
use crate::sandboxes::bare_sandbox;

/// Calls in flight by default. One run may make several at once.
const USUAL_CALLS: usize = 16;

/// Whether `--using` names a model API, rather than an agent CLI.
pub fn is_api(using: &str) -> bool {
    using
        .split('/')
        .next()
        .is_some_and(|name| name.parse::<Provider>().is_ok_and(|it| !it.is_cli()))
}

/// Opens every model that the options name, so that a missing key is found before any work.
pub fn open(options: &Options) -> Result<Profiles> {
    open_with(Models::from_environment()?, options)
}

/// Allows at least this many calls in flight, unless the user has set a limit.
pub fn for_calls(at_once: usize) -> Result<Models> {
    let at_once = at_once.clamp(USUAL_CALLS, u16::MAX.into()).to_string();
    let ours = move |name: &str| (name == "VERI_MODEL_CONCURRENCY").then(|| at_once.clone());
    Ok(Models::new(move |name| std::env::var(name).ok().or_else(|| ours(name)))?)
}

pub fn open_with(models: Models, options: &Options) -> Result<Profiles> {
    if options.max_cost.is_some_and(|limit| !(limit.is_finite() && limit > 0.0)) {
        return Err(Error::bad_input("max_cost must be a number of dollars above 0"));
    }
    if options.agents().len() > 1 {
        return Err(Error::bad_input("several agents are named, and this takes one")
            .help("name one with --using; several are for `veri run --best-of N`"));
    }
    let models =
        models.with_prices(options.prices.iter().cloned().collect()).with_clis(clis(options));
    let agent = match options.using.as_deref().map(|using| (using, using.parse::<ModelSpec>())) {
        Some((using, Err(error))) if is_api(using) => return Err(error.into()),
        Some((using, Ok(spec))) => Some(open_own(&models, using, spec, options)?),
        _ => None,
    };
    let mut set = BTreeMap::new();
    for (profile, spec) in &options.profiles {
        let spec = with_default_model(spec.clone(), spec.provider.as_str(), options);
        set.insert(*profile, models.open(&spec, None)?);
    }
    Ok(Profiles::new(set, agent, Budget(options.max_cost))?)
}

/// The model of `using`. A CLI takes the same efforts as a model and as an agent.
fn open_own(models: &Models, using: &str, spec: ModelSpec, options: &Options) -> Result<Model> {
    let spec = match named_cli(using) {
        Some((kind, _)) => {
            AgentSpec { effort: options.effort.clone(), ..AgentSpec::default() }.check(kind)?;
            with_default_model(spec, kind.name(), options)
        }
        None => spec,
    };
    let effort = options.effort.as_deref().map(str::parse).transpose()?;
    Ok(models.open_with(&spec, effort, sampling(options))?)
}

/// The options that only a model API can honour.
pub(crate) fn sampling(options: &Options) -> Sampling {
    Sampling {
        temperature: options.temperature,
        seed: options.seed.map(u64::from),
        output_tokens: options.max_output_tokens.map(u64::from),
        context_tokens: options.context_tokens.map(u64::from),
    }
}

/// Gives a CLI that is named without a model the one that `veri agents model` chose for `cli`.
fn with_default_model(spec: ModelSpec, cli: &str, options: &Options) -> ModelSpec {
    let chosen = options.models.get(cli).filter(|_| spec.name.is_empty());
    chosen.and_then(|name| format!("{cli}/{name}").parse().ok()).unwrap_or(spec)
}

/// A CLI that serves as a model is shown only what the user allows, and none of the project.
fn clis(options: &Options) -> CliModels {
    let Options { no_sandbox, allow_read, pass_env, .. } = options.clone();
    let options = Options { no_sandbox, allow_read, pass_env, ..Options::default() };
    CliModels::on_demand(move || {
        let options = options.clone();
        async move {
            let sandbox = options
                .allow_read
                .iter()
                .fold(bare_sandbox(&options).await?, Sandbox::with_readable);
            Ok(options.pass_env.iter().fold(sandbox, Sandbox::with_variable))
        }
    })
}
