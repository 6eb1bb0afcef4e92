//! From the options to the agent. A kind of agent is registered here.

use std::time::Duration;

use veri_agents::{Agent, AgentError, CommandAgent, EPOCH_TIME};
use veri_sandbox::Sandbox;

use crate::options::Options;
use crate::problem::{Problem, Result};

/// Refuses an agent that cannot work. `files` are those that the workspace starts with.
pub(crate) async fn choose(
    options: &Options,
    _sandbox: &Sandbox,
    files: &[String],
) -> Result<Box<dyn Agent>> {
    let time = options.timeout.map_or(EPOCH_TIME, |seconds| Duration::from_secs(seconds.get()));
    let Some(command) = &options.agent_command else {
        return Err(Problem::bad_input("no agent is named").help("pass --agent-command CMD"));
    };
    let agent = CommandAgent::new(command).with_time_limit(time);
    agent.check(files.iter().map(String::as_str))?;
    Ok(Box::new(agent))
}

impl From<AgentError> for Problem {
    fn from(error: AgentError) -> Self {
        match error {
            AgentError::Unusable { problem, help } => Self::bad_input(problem).help(help),
            AgentError::Failed(cause) => Self::infrastructure(cause),
            AgentError::Sandbox(error) => error.into(),
            AgentError::Store(error) => error.into(),
        }
    }
}
