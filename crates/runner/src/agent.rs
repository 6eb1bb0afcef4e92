//! From the options to the agent. A kind of agent is registered here.

use std::time::Duration;

use veri_agents::cli::{AgentSpec, CliAgent, Kind};
use veri_agents::{Agent, BuiltinAgent, CommandAgent, EPOCH_TIME};
use veri_error::{Error, Result};
use veri_models::{ModelSpec, Profiles, Provider, Sampling};
use veri_sandbox::Sandbox;

use crate::models;
use crate::options::Options;

/// Refuses an agent that cannot work. `files` are those that the workspace starts with.
pub async fn choose(
    options: &Options,
    sandbox: &Sandbox,
    files: &[String],
    profiles: &Profiles,
) -> Result<Box<dyn Agent>> {
    let time = options.timeout.map_or(EPOCH_TIME, |seconds| Duration::from_secs(seconds.get()));
    let api = profiles.agent().filter(|model| !model.spec().provider.is_cli());
    if api.is_none() && models::sampling(options) != Sampling::default() {
        let message =
            "only a model API can honour seed or temperature, max_output_tokens or context_tokens";
        return Err(Error::bad_input(message));
    }
    let using = match (&options.using, &options.agent_command) {
        (Some(using), None) => using,
        (None, Some(command)) => {
            return command_agent(command, options, time, sandbox, files).await;
        }
        (Some(_), Some(_)) => {
            return Err(
                Error::bad_input("two agents are named").help("keep either using or agent_command")
            );
        }
        (None, None) => {
            let help =
                "pass --using claude (`veri agents` lists the choices) or --agent-command CMD";
            return Err(Error::bad_input("no agent is named").help(help));
        }
    };
    if let Some(model) = api {
        options.agent.refuse("the built-in agent")?;
        let agent = BuiltinAgent::new(model.clone(), profiles.budget());
        return Ok(Box::new(agent.with_time_limit(time)));
    }
    check_name(using)?;
    let Some((kind, model)) = named_cli(using) else { return Err(unknown(using)) };
    let spec = AgentSpec {
        model: model.map(String::from).or_else(|| options.models.get(kind.name()).cloned()),
        effort: options.effort.clone(),
        max_cost: options.max_cost,
        ..options.agent.spec()?
    };
    Ok(Box::new(CliAgent::prepare(kind, spec, time, sandbox).await?))
}

async fn command_agent(
    command: &str,
    options: &Options,
    time: Duration,
    sandbox: &Sandbox,
    files: &[String],
) -> Result<Box<dyn Agent>> {
    options.agent.refuse("a command agent")?;
    if options.effort.is_some() || options.max_cost.is_some() {
        return Err(Error::bad_input("a command agent cannot honour effort or max_cost")
            .help("leave them out, and give the command its own flags"));
    }
    let agent = CommandAgent::new(command).with_time_limit(time);
    agent.check(sandbox, files).await?;
    Ok(Box::new(agent))
}

/// The CLI and the model in `claude` or `claude/MODEL`.
pub fn named_cli(using: &str) -> Option<(Kind, Option<&str>)> {
    let (name, model) =
        using.split_once('/').map_or((using, None), |(name, model)| (name, Some(model)));
    Some((Kind::named(name)?, model))
}

/// Whether `--using` could take this, be it installed or not.
pub fn check_name(using: &str) -> Result<()> {
    if models::is_api(using) {
        return Ok(using.parse::<ModelSpec>().map(drop)?);
    }
    let Some((kind, model)) = named_cli(using) else { return Err(unknown(using)) };
    Ok(AgentSpec { model: model.map(String::from), ..AgentSpec::default() }.check(kind)?)
}

fn unknown(using: &str) -> Error {
    let apis =
        Provider::ALL.iter().filter(|it| !it.is_cli()).map(|provider| format!("{provider}/MODEL"));
    let names = Kind::ALL.map(|kind| kind.name().to_owned()).into_iter().chain(apis);
    let names = names.collect::<Vec<_>>().join(", ");
    Error::bad_input(format!("unknown agent {using:?}")).help(format!("use one of {names}"))
}
