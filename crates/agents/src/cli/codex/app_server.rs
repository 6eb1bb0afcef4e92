//! `codex app-server`: JSON-RPC in both directions.

use serde_json::{Value, json};
use veri_store::{Activity, Lack, Usage};

use super::items::Items;
use super::{failure, image_files};
use crate::AgentError;
use crate::cli::adapter::{Turn, TurnError, handshake, text};
use crate::cli::process::Process;

/// Notifications that only repeat, or give in pieces, what the items say.
#[rustfmt::skip]
const REDUNDANT: &[&str] = &[
    "thread/started", "thread/status/changed", "thread/readState/changed", "turn/started", "turn/diff/updated",
    "serverRequest/resolved", "remoteControl/status/changed", "account/rateLimits/updated",
];

const METHOD_NOT_FOUND: i32 = -32601;

struct Client<'a> {
    process: Process,
    turn: &'a Turn<'a>,
    items: Items<'a>,
    requests: u64,
    /// Set when the message is sent. Until then, usage is that of earlier turns.
    thread: Option<String>,
    completed: Option<Value>,
}

pub(super) async fn take_turn(turn: &Turn<'_>) -> Result<(), TurnError> {
    let process = Process::spawn(turn.home.command().arg("app-server"))?;
    let mut client = Client {
        process,
        turn,
        items: Items::new(turn),
        requests: 0,
        thread: None,
        completed: None,
    };
    handshake(client.start()).await?;
    let completed = loop {
        if let Some(completed) = client.completed.take() {
            break completed;
        }
        let message = client.process.receive().await?;
        client.handle(message).await?;
    };
    client.process.stop().await;
    match text(&completed["status"]) {
        "completed" => Ok(client.items.conclude()?),
        _ => Err(failure(&completed["error"])),
    }
}

impl Client<'_> {
    async fn start(&mut self) -> Result<(), TurnError> {
        let turn = self.turn;
        let client =
            json!({"clientInfo": {"name": "veriharness", "version": env!("CARGO_PKG_VERSION")}});
        self.request("initialize", client).await?.map_err(TurnError::failed)?;
        self.process.send(json!({"method": "initialized"})).await;

        let folder = turn.home.sandbox().working_folder().to_string_lossy();
        let opened = match turn.conversation {
            Some(id) => {
                let thread = json!({"threadId": id, "cwd": folder, "excludeTurns": true});
                self.request("thread/resume", thread).await?.map_err(TurnError::Lost)?
            }
            None => self
                .request("thread/start", json!({"cwd": folder}))
                .await?
                .map_err(TurnError::failed)?,
        };
        let thread = text(&opened["thread"]["id"]);
        turn.journal.conversation(thread, opened["model"].as_str())?;
        turn.await_tools().await?;

        let mut input = vec![json!({"type": "text", "text": turn.text()})];
        input.extend(
            image_files(turn)?.into_iter().map(|path| json!({"type": "localImage", "path": path})),
        );
        let start =
            json!({"threadId": thread, "input": input, "outputSchema": super::output_schema(turn)});
        self.request("turn/start", start).await?.map_err(TurnError::failed)?;
        self.thread = Some(thread.into());
        Ok(())
    }

    /// The server's result, or its refusal.
    async fn request(
        &mut self,
        method: &str,
        params: Value,
    ) -> Result<Result<Value, String>, AgentError> {
        self.requests += 1;
        self.process.send(json!({"id": self.requests, "method": method, "params": params})).await;
        loop {
            let message = self.process.receive().await?;
            if message["id"] == self.requests && message.get("method").is_none() {
                let refusal = || format!("{method}: {}", text(&message["error"]["message"]));
                return Ok(message.get("result").cloned().ok_or_else(refusal));
            }
            self.handle(message).await?;
        }
    }

    async fn handle(&mut self, message: Value) -> Result<(), AgentError> {
        let (method, params, journal) =
            (text(&message["method"]), &message["params"], self.turn.journal);
        if let Some(id) = message.get("id").filter(|_| !method.is_empty()) {
            let answer = match denial(method) {
                Some(result) => json!({"id": id, "result": result}),
                None => {
                    json!({"id": id, "error": {"code": METHOD_NOT_FOUND, "message": "not supported"}})
                }
            };
            self.process.send(answer).await;
            return journal.lacks(Lack::Tools, format!("its request {method} was denied"));
        }
        match method {
            "item/started" => self.items.started(&params["item"]),
            "item/completed" => self.items.completed(&params["item"]),
            "turn/completed"
                if self.thread.as_ref().is_none_or(|thread| params["threadId"] == **thread) =>
            {
                self.completed = Some(params["turn"].clone());
                Ok(())
            }
            "thread/tokenUsage/updated" if self.thread.is_none() => Ok(()),
            "thread/tokenUsage/updated" => {
                let count = |name: &str| params["tokenUsage"]["last"][name].as_u64().unwrap_or(0);
                let (input_tokens, output_tokens) = (count("inputTokens"), count("outputTokens"));
                journal.record(Activity::Usage(Usage {
                    input_tokens,
                    output_tokens,
                    cost_usd: None,
                }))
            }
            "warning" => journal.notice(text(&params["message"])),
            "error" if params["willRetry"] == true => {
                journal.notice(text(&params["error"]["message"]))
            }
            _ if REDUNDANT.contains(&method) || method.to_lowercase().ends_with("delta") => Ok(()),
            _ => journal.keep(message),
        }
    }
}

/// Nobody is there to approve or to answer, and a run gains no rights on its way.
fn denial(method: &str) -> Option<Value> {
    Some(match method {
        "item/commandExecution/requestApproval" | "item/fileChange/requestApproval" => {
            json!({"decision": "decline"})
        }
        "execCommandApproval" | "applyPatchApproval" => json!({"decision": "denied"}),
        "item/permissions/requestApproval" => json!({"permissions": {}}),
        "item/tool/requestUserInput" => json!({"answers": {}}),
        "mcpServer/elicitation/request" => json!({"action": "decline"}),
        _ => return None,
    })
}
