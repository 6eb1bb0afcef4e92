//! The toolbox as an MCP server. It runs in the harness; the CLI starts only a bridge to it.
//!
//! Stdio is the one transport that every client has, and that no proxy setting can divert.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::Serialize;
use serde_json::Value;
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::adapter::HANDSHAKE_TIME;
use super::home::Home;
use super::journal::Journal;
use crate::{AgentError, Toolbox};

/// The server's name, which CLIs put before each tool's.
pub(super) const SERVER: &str = "veri";

/// How a CLI starts an MCP server.
#[derive(Clone, Serialize)]
pub(super) struct Launch {
    pub(super) command: String,
    pub(super) args: Vec<String>,
    pub(super) env: BTreeMap<String, String>,
}

/// Dropping it stops the server, and any call in progress.
pub(super) struct ToolServer {
    launch: Launch,
    names: Vec<String>,
    listed: CancellationToken,
    _stop: DropGuard,
}

#[derive(Clone)]
struct Handler {
    toolbox: Arc<dyn Toolbox>,
    journal: Arc<Journal>,
    listed: CancellationToken,
    stop: CancellationToken,
}

impl ToolServer {
    pub(super) async fn start(
        home: &Home,
        toolbox: Arc<dyn Toolbox>,
        journal: Arc<Journal>,
    ) -> Result<Self, AgentError> {
        let cannot =
            |error| AgentError::failed(format!("cannot serve the tools on loopback: {error}"));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(cannot)?;
        // Other users of the machine can reach the port, but cannot read this file.
        let password = uuid::Uuid::new_v4().to_string();
        let address = home.write(
            "address",
            format!("{} {password}\n", listener.local_addr().map_err(cannot)?.port()),
        )?;
        let launch = Launch {
            command: home.sandbox().find("bash")?.to_string_lossy().into(),
            args: vec![home.write("bridge.sh", include_str!("bridge.sh"))?, address],
            env: BTreeMap::new(),
        };
        let names = toolbox.specs().into_iter().map(|spec| spec.name).collect();
        let (listed, stop) = (CancellationToken::new(), CancellationToken::new());
        let handler = Handler { toolbox, journal, listed: listed.clone(), stop: stop.clone() };
        tokio::spawn(stop.clone().run_until_cancelled_owned(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                connections.spawn(handler.clone().admit(stream, password.clone()));
            }
        }));
        Ok(Self { launch, names, listed, _stop: stop.drop_guard() })
    }

    pub(super) fn launch(&self) -> &Launch {
        &self.launch
    }

    pub(super) fn names(&self) -> &[String] {
        &self.names
    }

    /// Waits until the CLI has fetched the tools. Some drop a server without a word.
    pub(super) async fn arrived(&self) -> Result<(), AgentError> {
        // Shorter than the handshake, so that this more telling error comes first.
        let fetched = tokio::time::timeout(HANDSHAKE_TIME / 2, self.listed.cancelled()).await;
        fetched.map_err(|_| {
            AgentError::failed(
                "the harness's tools did not arrive: it never asked for them over MCP",
            )
        })
    }
}

impl Handler {
    async fn admit(self, mut stream: TcpStream, password: String) {
        let mut given = vec![0; password.len()];
        if stream.read_exact(&mut given).await.is_ok()
            && given == password.as_bytes()
            && let Ok(service) = self.clone().serve_with_ct(stream, self.stop.child_token()).await
        {
            let _ = service.waiting().await;
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let info = Implementation::new(SERVER, env!("CARGO_PKG_VERSION"));
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(info)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.toolbox.specs().into_iter().map(|spec| {
            Tool::new(
                spec.name,
                spec.description,
                spec.schema.as_object().cloned().unwrap_or_default(),
            )
        });
        self.listed.cancel();
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call =
            self.toolbox.call(&request.name, Value::Object(request.arguments.unwrap_or_default()));
        let Some(output) = self.stop.run_until_cancelled(call).await else {
            return Err(ErrorData::internal_error("the turn is over", None));
        };
        let mut content = vec![ContentBlock::text(output.text)];
        if let Some(ending) = output.ending {
            self.journal
                .end(ending)
                .map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
            // Our own loop stops at once. A CLI asks its model again, which must know to stop.
            content.push(ContentBlock::text("End your turn now. Call no more tools."));
        }
        let images = output.images.into_iter();
        content.extend(images.map(|image| {
            ContentBlock::image(BASE64_STANDARD.encode(image.bytes), image.media_type)
        }));
        Ok(if output.is_error {
            CallToolResult::error(content)
        } else {
            CallToolResult::success(content)
        }
        .into())
    }
}
