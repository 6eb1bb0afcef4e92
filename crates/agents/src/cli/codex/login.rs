use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use serde_json::{Value, json};
use veri_sandbox::Sandbox;

use crate::AgentError;
use crate::cli::adapter::text;
use crate::cli::renewal::{Renewal, expires_soon};
use crate::cli::setup::{Setup, only, read_settings, user_folder};

pub(super) const CONFIG: &str = "config.toml";
const HOME: &str = "CODEX_HOME";

/// The settings that say which model to call, and how.
#[rustfmt::skip]
const KEPT: &[&str] = &[
    "model", "model_provider", "model_providers", "model_reasoning_effort", "model_reasoning_summary",
    "model_verbosity", "model_context_window", "model_catalog_json", "service_tier", "openai_base_url",
    "chatgpt_base_url", "forced_login_method", "forced_chatgpt_workspace_id",
];

pub(super) fn read(sandbox: &Sandbox) -> Result<Setup, AgentError> {
    let folder = user_folder(sandbox, HOME, ".codex");
    let user = read_settings(&folder.join(CONFIG))?;
    let mut config = only(&user, KEPT);
    if let (Value::Object(config), Value::Object(profile)) =
        (&mut config, only(&user["profiles"][text(&user["profile"])], KEPT))
    {
        config.extend(profile);
    }
    let mut setup =
        Setup { home_variable: Some(HOME), saves_by_renaming: true, ..Setup::default() };
    setup.model = config["model"].as_str().map(String::from);
    setup.note_secrets(&config);
    setup.inherit(
        sandbox,
        &[
            "CODEX_CA_CERTIFICATE",
            "CODEX_REFRESH_TOKEN_URL_OVERRIDE",
            "OPENAI_ORGANIZATION",
            "OPENAI_PROJECT",
        ],
    );
    setup.readable.extend(setup.variables.get("CODEX_CA_CERTIFICATE").map(Into::into));
    if let Some(catalog) = config["model_catalog_json"].as_str().map(|path| folder.join(path)) {
        config["model_catalog_json"] = catalog.to_string_lossy().into();
        setup.readable.push(catalog);
    }

    let name = config["model_provider"].as_str().unwrap_or("openai").to_owned();
    let provider = config["model_providers"][&name].clone();
    let headers =
        provider["env_http_headers"].as_object().into_iter().flat_map(|headers| headers.values());
    setup.inherit(sandbox, &headers.map(text).collect::<Vec<_>>());
    setup.login = if let Some(key) = provider["env_key"].as_str() {
        setup.inherit(sandbox, &[key]);
        let unset =
            || format!("Codex's provider {name} takes its key from {key}, which is not set");
        Some(
            setup
                .first_set(&[key])
                .ok_or_else(|| AgentError::unusable(unset(), format!("export {key}")))?,
        )
    } else if name != "openai" && provider["requires_openai_auth"] != true {
        if name.contains("bedrock") {
            setup.show_aws_credentials(sandbox);
        }
        Some(format!("provider {name}"))
    } else if setup.share("auth.json", folder.join("auth.json")) {
        Some("codex login".into())
    } else {
        from_key(sandbox, &mut setup, &mut config)
    };
    if setup.login.is_none()
        && matches!(text(&user["cli_auth_credentials_store"]), "keyring" | "auto")
    {
        return Err(AgentError::unusable(
            "Codex keeps its login in the system's keyring, which a run cannot reach",
            format!(
                "set cli_auth_credentials_store = \"file\" in {}, and run `codex login`",
                folder.join(CONFIG).display()
            ),
        ));
    }

    config["approval_policy"] = "never".into();
    config["sandbox_workspace_write"] = json!({"network_access": false});
    config["web_search"] = "disabled".into();
    config["analytics"] = json!({"enabled": false});
    // A login shell would reset PATH, and with it the user's toolchains.
    config["allow_login_shell"] = false.into();
    // Apps are the account's own MCP servers. A snapshot of the shell would put keys in the store.
    // Endless retries would turn an outage into a hang.
    let off =
        ["plugins", "apps", "hooks", "shell_snapshot", "unbounded_connection_retries", "goals"];
    config["features"] = off.into_iter().map(|feature| (feature, false)).collect();
    setup.files.push((CONFIG, toml::to_string(&config).map_err(AgentError::failed)?));
    Ok(setup)
}

/// Codex takes no lock when it renews a login, so processes that start together would each spend the
/// same refresh token. Fetching its list of models renews the login too.
pub(super) fn due_renewal(sandbox: &Sandbox) -> Option<Renewal> {
    let folder = user_folder(sandbox, HOME, ".codex");
    let login = read_settings(&folder.join("auth.json")).ok()?;
    let claims = login["tokens"]["access_token"].as_str()?.split('.').nth(1)?;
    let claims: Value =
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(claims).ok()?).ok()?;
    let setup = expires_soon(claims["exp"].as_u64()?).then(|| read(sandbox).ok()).flatten()?;
    (!setup.shared.is_empty()).then_some(Renewal { folder, setup, arguments: &["debug", "models"] })
}

/// The app server ignores a key in the environment unless a provider names it.
fn from_key(sandbox: &Sandbox, setup: &mut Setup, config: &mut Value) -> Option<String> {
    let key = ["CODEX_API_KEY", "OPENAI_API_KEY"]
        .into_iter()
        .find(|key| sandbox.user_variable(key).is_some())?;
    setup.inherit(sandbox, &[key]);
    let from_variable =
        sandbox.user_variable("OPENAI_BASE_URL").and_then(|address| address.to_str());
    let address =
        from_variable.or(config["openai_base_url"].as_str()).unwrap_or("https://api.openai.com/v1");
    let headers =
        json!({"OpenAI-Organization": "OPENAI_ORGANIZATION", "OpenAI-Project": "OPENAI_PROJECT"});
    let provider = json!({"name": "OpenAI API", "base_url": address, "env_key": key, "env_http_headers": headers});
    config["model_providers"] = json!({"openai_key": provider});
    config["model_provider"] = "openai_key".into();
    Some(key.into())
}
