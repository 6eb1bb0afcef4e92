use async_trait::async_trait;
use serde_json::json;
use veri_sandbox::Sandbox;

use crate::AgentError;
use crate::cli::adapter::{Adapter, Turn, TurnError};
use crate::cli::setup::{Setup, only, read_settings, user_folder};
use crate::cli::{AgentSpec, Kind};

const HOME: &str = "GEMINI_CLI_HOME";

#[rustfmt::skip]
const VARIABLES: &[&str] = &[
    "GEMINI_API_KEY*", "GEMINI_MODEL", "GEMINI_CLI_CUSTOM_HEADERS", "GOOGLE_API_KEY", "GOOGLE_GENAI_*",
    "GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "GOOGLE_CLOUD_*",
];

pub(in crate::cli) struct Gemini;

#[async_trait]
impl Adapter for Gemini {
    fn setup(&self, sandbox: &Sandbox, _: &AgentSpec) -> Result<Setup, AgentError> {
        let home = user_folder(sandbox, HOME, "");
        let user = read_settings(&home.join(".gemini/settings.json"))?;
        let mut setup = Setup { home_variable: Some(HOME), ..Setup::default() };
        // Gemini reads the first of these. Only its own variables are taken, and the environment wins.
        let dotenv = [".gemini/.env", ".env"]
            .iter()
            .find_map(|file| dotenvy::from_path_iter(home.join(file)).ok());
        let own = |(name, _): &(String, String)| {
            name != HOME && ["GEMINI_", "GOOGLE_"].iter().any(|it| name.starts_with(it))
        };
        setup.variables.extend(dotenv.into_iter().flatten().flatten().filter(own));
        setup.inherit(sandbox, VARIABLES);
        // It would start itself a second time, only to get a larger heap.
        setup.variables.insert("GEMINI_CLI_NO_RELAUNCH".into(), "true".into());
        setup.model = setup
            .variables
            .get("GEMINI_MODEL")
            .cloned()
            .or(user["model"]["name"].as_str().map(String::from));

        let mut share =
            |name: &str| setup.share(format!(".gemini/{name}"), home.join(".gemini").join(name));
        let (signed_in, saved) = (share("oauth_creds.json"), share("gemini-credentials.json"));
        share("google_accounts.json");
        let key = setup.first_set(&["GEMINI_API_KEY"]);
        let method = match user["security"]["auth"]["selectedType"].as_str() {
            Some(chosen) => chosen,
            None if setup
                .variables
                .get("GOOGLE_GENAI_USE_VERTEXAI")
                .is_some_and(|it| it == "true") =>
            {
                "vertex-ai"
            }
            None if key.is_none() && signed_in => "oauth-personal",
            None => "gemini-api-key",
        };
        setup.login = match method {
            "oauth-personal" => (signed_in || saved).then(|| "Google account".into()),
            "gemini-api-key" => key.or(saved.then(|| "saved API key".into())),
            cloud => {
                setup.show_google_credentials(sandbox);
                Some(cloud.into())
            }
        };

        let mut settings = only(&user, &["model", "modelConfigs"]);
        settings["security"] = json!({"auth": {"selectedType": method}});
        settings["general"] = json!({"enableAutoUpdate": false});
        settings["privacy"] = json!({"usageStatisticsEnabled": false});
        settings["hooksConfig"] = json!({"enabled": false});
        setup.files.push((".gemini/settings.json", settings.to_string()));
        Ok(setup)
    }

    async fn take_turn(&self, turn: &Turn<'_>) -> Result<(), TurnError> {
        // In a folder that it does not trust, Gemini drops MCP servers in silence.
        let command = turn.home.command().args(["--acp", "--skip-trust", "--extensions=none"]);
        let servers = turn
            .servers()
            .into_iter()
            .map(|(name, _)| format!("--allowed-mcp-server-names={name}"));
        let model = turn.spec.model.iter().map(|model| format!("--model={model}"));
        super::client::take_turn(command.args(servers).args(model), Kind::Gemini, turn).await
    }
}
