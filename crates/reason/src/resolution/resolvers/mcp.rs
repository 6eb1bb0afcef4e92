use async_trait::async_trait;
use rmcp::ServiceExt;
use rmcp::model::CallToolRequestParams;
use serde_json::{Map, Value, json};
use tokio::io::AsyncReadExt;
use veri_sandbox::{Captured, Pipes};

use super::Command;
use crate::resolution::{Fetched, Reply, Request, Resolver};
use crate::runtime::Case;

/// Bytes that a server may send for one call.
const MOST_BYTES: u64 = 16 << 20;

/// One tool of an MCP server that speaks on stdin and stdout.
pub struct McpTool {
    pub server: Command,
    pub tool: String,
    /// An argument that is `{key}`, `{value}`, `{query}` or `{request}` is replaced. With none, the
    /// tool gets `key` and `value`.
    pub arguments: Map<String, Value>,
}

impl McpTool {
    fn arguments(&self, request: &Request) -> Map<String, Value> {
        let about = request.target.proposition();
        let filled = |value: &Value| match value.as_str() {
            Some("{key}") => json!(about.map(|it| &it.key)),
            Some("{value}") => json!(about.map(|it| &it.value)),
            Some("{query}") => json!(request.query),
            Some("{request}") => json!(request),
            _ => value.clone(),
        };
        let usual =
            Map::from_iter([("key".into(), json!("{key}")), ("value".into(), json!("{value}"))]);
        let given = if self.arguments.is_empty() { &usual } else { &self.arguments };
        given.iter().map(|(name, value)| (name.clone(), filled(value))).collect()
    }

    async fn call(&self, request: &Request) -> Result<Reply, String> {
        let arguments = self.arguments(request);
        if arguments.values().any(Value::is_null) {
            return Ok(Reply::NoResult);
        }
        let (_child, Pipes { stdin, stdout, stderr }) =
            self.server.process().spawn().map_err(|it| it.to_string())?;
        let exchange = async {
            let client =
                ().serve((stdout.take(MOST_BYTES), stdin)).await.map_err(|it| it.to_string())?;
            let call = CallToolRequestParams::new(self.tool.clone()).with_arguments(arguments);
            client.call_tool(call).await.map_err(|it| it.to_string())
        };
        let mut complaints = Captured::new(600);
        let drain = async {
            complaints.read(stderr).await;
            std::future::pending().await
        };
        let result = tokio::select! { biased; never = drain => never, result = exchange => result };
        let result = result.map_err(|why| format!("{why} {}", complaints.text().trim()))?;
        let text: String = result
            .content
            .iter()
            .flat_map(|it| it.as_text())
            .map(|it| &*it.text)
            .collect::<Vec<_>>()
            .join("\n");
        match result.structured_content.filter(|it| it["kind"].is_string()) {
            _ if result.is_error == Some(true) => Err(format!("the tool failed: {text:.300}")),
            Some(reply) => super::interpret(&reply.to_string(), request, &self.server.name),
            None => super::interpret(&text, request, &self.server.name),
        }
    }
}

#[async_trait]
impl Resolver for McpTool {
    async fn resolve(&self, request: &Request, _: &Case) -> Fetched {
        self.call(request).await.into()
    }
}
