//! One turn as an ACP client, on the official SDK.

use std::io;
use std::sync::Arc;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    AuthenticateRequest, ContentBlock, EnvVariable, ImageContent, InitializeRequest,
    LoadSessionRequest, McpServer, McpServerStdio, NewSessionRequest, PermissionOptionKind,
    PromptRequest, RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, StopReason, TextContent,
};
use agent_client_protocol::{
    Agent, Client, Error, ErrorCode, Lines, UntypedMessage, is_incoming_transport_closed,
    on_receive_notification, on_receive_request,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{SinkExt, StreamExt};
use tokio_util::codec::{FramedWrite, LinesCodec};
use veri_sandbox::Command;
use veri_store::{Activity, Ending, Lack, Usage};

use super::updates::Updates;
use crate::AgentError;
use crate::cli::Kind;
use crate::cli::adapter::{Turn, TurnError, handshake};
use crate::cli::process::Running;

/// Stands for an error whose cause only the process's own last words can give.
const GONE: &str = "the connection closed";

pub(super) async fn take_turn(
    command: Command,
    kind: Kind,
    turn: &Turn<'_>,
) -> Result<(), TurnError> {
    let (mut running, stdin, lines) = Running::spawn(command)?;
    let updates = Arc::new(Updates::new(turn.journal.clone(), turn.tools.names()));
    let outgoing = SinkExt::<String>::sink_map_err(
        FramedWrite::new(stdin, LinesCodec::new()),
        io::Error::other,
    );
    let incoming = lines.map(|line| {
        line.map(|line| String::from_utf8_lossy(&line).into()).map_err(io::Error::other)
    });

    let heard = updates.clone();
    let outcome = Client
        .v1()
        // Untyped, so that an update from a later version of the protocol is kept too.
        .on_receive_notification(
            async move |message: UntypedMessage, _| {
                heard.hear(message);
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_receive_request(
            async |request: RequestPermissionRequest, responder, _| {
                responder.respond(permit(&request))
            },
            on_receive_request!(),
        )
        .connect_with(Lines::new(outgoing, incoming), async |agent: ConnectionTo<Agent>| {
            Ok(tokio::select! {
                outcome = converse(&agent, kind, turn, &updates) => outcome,
                error = updates.failure() => Err(error.into()),
            })
        })
        .await;
    updates.flush()?;
    let end = running.stop().await;
    match outcome.unwrap_or_else(|_| Err(TurnError::failed(GONE))) {
        Err(TurnError::Failed(AgentError::Failed(why))) if why == GONE => {
            Err(TurnError::failed(format!("before the turn was over, {end}")))
        }
        outcome => outcome,
    }
}

/// The sandbox is the boundary. These agents ask before every edit, so a denial would stop all work.
fn permit(request: &RequestPermissionRequest) -> RequestPermissionResponse {
    let kinds = [PermissionOptionKind::AllowOnce, PermissionOptionKind::AllowAlways];
    let option =
        kinds.iter().find_map(|kind| request.options.iter().find(|option| option.kind == *kind));
    RequestPermissionResponse::new(option.map_or(RequestPermissionOutcome::Cancelled, |option| {
        RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
    }))
}

fn explain(error: &Error, kind: Kind) -> String {
    match &error.data {
        _ if is_incoming_transport_closed(error) => GONE.into(),
        _ if error.code == ErrorCode::AUTH_REQUIRED => {
            format!("{}; {}", error.message, kind.how_to_log_in())
        }
        Some(data) => format!("{}: {data}", error.message),
        None => error.message.clone(),
    }
}

async fn converse(
    agent: &ConnectionTo<Agent>,
    kind: Kind,
    turn: &Turn<'_>,
    updates: &Updates,
) -> Result<(), TurnError> {
    let prompt = handshake(open(agent, kind, turn)).await?;
    updates.begin();
    let response = agent
        .send_request(prompt)
        .block_task()
        .await
        .map_err(|it| TurnError::failed(explain(&it, kind)))?;
    updates.flush()?;
    if let Some(usage) = response.usage {
        let (input_tokens, output_tokens) = (usage.input_tokens, usage.output_tokens);
        turn.journal.record(Activity::Usage(Usage {
            input_tokens,
            output_tokens,
            cost_usd: None,
        }))?;
    }
    let ending = match response.stop_reason {
        StopReason::EndTurn => return Ok(()),
        _ if turn.journal.ending().is_some() => return Ok(()),
        StopReason::MaxTokens => {
            Ending::BudgetSpent { reason: format!("{kind} reached its limit on tokens") }
        }
        StopReason::MaxTurnRequests => {
            Ending::BudgetSpent { reason: format!("{kind} reached its limit on model calls") }
        }
        StopReason::Refusal => Ending::GaveUp { reason: "the model refused to go on".into() },
        other => return Err(TurnError::failed(format!("its turn was cut short ({other:?})"))),
    };
    Ok(turn.journal.end(ending)?)
}

/// Cursor's `authenticate` opens a browser unless it finds a saved login, so it is sent only when
/// Cursor asks for it, and never in place of a key.
async fn signed_in<T, F: Future<Output = Result<T, Error>>>(
    agent: &ConnectionTo<Agent>,
    kind: Kind,
    turn: &Turn<'_>,
    request: impl Fn() -> F,
) -> Result<T, Error> {
    match request().await {
        Err(error)
            if error.code == ErrorCode::AUTH_REQUIRED
                && kind == Kind::Cursor
                && !super::cursor::has_key(turn.home.sandbox()) =>
        {
            agent.send_request(AuthenticateRequest::new("cursor_login")).block_task().await?;
            request().await
        }
        answer => answer,
    }
}

/// Opens the conversation, and gives the prompt to send in it.
async fn open(
    agent: &ConnectionTo<Agent>,
    kind: Kind,
    turn: &Turn<'_>,
) -> Result<PromptRequest, TurnError> {
    let failed = |error| TurnError::failed(explain(&error, kind));
    let hello = agent
        .send_request(InitializeRequest::new(ProtocolVersion::V1))
        .block_task()
        .await
        .map_err(failed)?;
    turn.journal.keep(serde_json::json!({"agentInfo": hello.agent_info}))?;

    let folder = turn.home.sandbox().working_folder();
    let servers = turn.servers().into_iter().map(|(name, launch)| {
        let variables = launch.env.into_iter().map(|(name, value)| EnvVariable::new(name, value));
        McpServer::Stdio(
            McpServerStdio::new(name, launch.command).args(launch.args).env(variables.collect()),
        )
    });
    let servers: Vec<McpServer> = servers.collect();
    let session = match turn.conversation {
        Some(_) if !hello.agent_capabilities.load_session => {
            return Err(TurnError::Lost("it cannot load one".into()));
        }
        Some(id) => {
            let load = LoadSessionRequest::new(id.to_owned(), folder).mcp_servers(servers);
            signed_in(agent, kind, turn, || agent.send_request(load.clone()).block_task())
                .await
                .map_err(|error| TurnError::Lost(explain(&error, kind)))?;
            id.to_owned().into()
        }
        None => {
            let new = NewSessionRequest::new(folder).mcp_servers(servers);
            let start = || agent.send_request(new.clone()).block_task();
            signed_in(agent, kind, turn, start).await.map_err(failed)?.session_id
        }
    };
    turn.journal.conversation(&session.to_string(), turn.spec.model.as_deref())?;
    turn.await_tools().await?;

    // The protocol has no system prompt, so the instructions open the conversation.
    let text = match turn.conversation {
        Some(_) => turn.text(),
        None => format!("{}\n\n{}", turn.instructions, turn.text()),
    };
    let mut prompt = vec![ContentBlock::Text(TextContent::new(text))];
    if hello.agent_capabilities.prompt_capabilities.image {
        let images = turn
            .images
            .iter()
            .map(|it| ImageContent::new(BASE64_STANDARD.encode(&it.bytes), &it.media_type));
        prompt.extend(images.map(ContentBlock::Image));
    } else if !turn.images.is_empty() {
        turn.journal.lacks(
            Lack::Images,
            "it takes no images in a prompt, and must open them in the workspace",
        )?;
    }
    Ok(PromptRequest::new(session, prompt))
}
