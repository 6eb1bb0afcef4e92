use std::path::PathBuf;

use serde_json::Value;
use veri_sandbox::Sandbox;

use crate::AgentError;
use crate::cli::adapter::text;
use crate::cli::renewal::{Renewal, expires_soon};
use crate::cli::setup::{Setup, only, read_settings, user_folder};

pub(super) const SETTINGS: &str = "settings.json";
const HOME: &str = "CLAUDE_CONFIG_DIR";
/// Names the folder of the login and of its lock, where that is not the home.
const LOGIN_FOLDER: &str = "CLAUDE_SECURESTORAGE_CONFIG_DIR";
const LOGIN: &str = ".credentials.json";

/// Not all of `CLAUDE_CODE_*`: the others describe a Claude Code that may be running the harness.
#[rustfmt::skip]
const VARIABLES: &[&str] = &[
    "ANTHROPIC_*", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_*", "CLAUDE_CODE_SKIP_*", "CLAUDE_CODE_CLIENT_*",
    "CLAUDE_CODE_MAX_*", "CLAUDE_CODE_API_KEY_HELPER_TTL_MS", "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
    "API_TIMEOUT_MS", "CLOUD_ML_REGION", "VERTEX_REGION_*",
];

/// Settings that name a command which prints or renews credentials.
const HELPERS: [&str; 4] =
    ["apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"];
const MODEL_SETTINGS: [&str; 3] = ["model", "modelOverrides", "effortLevel"];

/// The fields of `.claude.json` that belong to the login. It also lists the user's MCP servers.
const ACCOUNT: [&str; 4] = ["oauthAccount", "primaryApiKey", "userID", "hasCompletedOnboarding"];

pub(super) fn read(sandbox: &Sandbox) -> Result<Setup, AgentError> {
    let folder = user_folder(sandbox, HOME, ".claude");
    let settings = read_settings(&folder.join(SETTINGS))?;
    let mut setup =
        Setup { model: settings["model"].as_str().map(String::from), ..Setup::default() };
    setup.inherit(sandbox, VARIABLES);
    for (name, value) in settings["env"].as_object().into_iter().flatten() {
        setup
            .variables
            .insert(name.clone(), value.as_str().map_or_else(|| value.to_string(), String::from));
    }
    setup.model = setup.variables.get("ANTHROPIC_MODEL").cloned().or(setup.model);

    if setup.first_set(&["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_MANTLE"]).is_some() {
        setup.show_aws_credentials(sandbox);
    }
    if setup.first_set(&["CLAUDE_CODE_USE_VERTEX"]).is_some() {
        setup.show_google_credentials(sandbox);
    }
    let certificates = ["CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY", "NODE_EXTRA_CA_CERTS"];
    setup.readable.extend(
        certificates.iter().filter_map(|name| setup.variables.get(*name)).map(PathBuf::from),
    );
    setup
        .readable
        .extend(HELPERS.iter().flat_map(|helper| files_named(&settings[helper], sandbox)));
    setup.files.push((
        SETTINGS,
        only(&settings, &[HELPERS.as_slice(), &MODEL_SETTINGS].concat()).to_string(),
    ));

    // The macOS keychain files a login under the folder's path, so there the folder stays the user's.
    if cfg!(target_os = "macos") {
        setup.inherit(sandbox, &[HOME, LOGIN_FOLDER]);
        return Ok(setup);
    }
    setup.home_variable = Some(HOME);
    setup.lend(LOGIN, login_folder(sandbox).join(LOGIN));
    let account =
        only(&read_settings(&user_folder(sandbox, HOME, "").join(".claude.json"))?, &ACCOUNT);
    setup.note_secrets(&account);
    setup.files.push((".claude.json", account.to_string()));
    Ok(setup)
}

fn login_folder(sandbox: &Sandbox) -> PathBuf {
    sandbox
        .user_variable(LOGIN_FOLDER)
        .map_or_else(|| user_folder(sandbox, HOME, ".claude"), PathBuf::from)
}

/// `auth status` renews the login in the user's own folder, under the lock that their other Claude
/// Code processes take. No agent runs in that process.
pub(super) fn due_renewal(sandbox: &Sandbox) -> Option<Renewal> {
    let folder = login_folder(sandbox).canonicalize().ok()?;
    let login = &read_settings(&folder.join(LOGIN)).ok()?["claudeAiOauth"];
    let is_due = expires_soon(login["expiresAt"].as_u64()? / 1000)
        && !text(&login["refreshToken"]).is_empty();
    let mut setup = is_due.then(|| read(sandbox).ok()).flatten()?;
    let in_its_place = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];
    if setup.lent.is_empty() || setup.first_set(&in_its_place).is_some() {
        return None;
    }
    setup.lent.clear();
    setup
        .readable
        .extend(folder.join(LOGIN).canonicalize().ok().filter(|it| !it.starts_with(&folder)));
    setup.writable.push(folder.clone());
    setup.variables.insert(LOGIN_FOLDER.into(), folder.to_str()?.into());
    Some(Renewal { folder, setup, arguments: &["--setting-sources", "", "auth", "status"] })
}

/// The files that a helper's command line names, such as its script.
fn files_named(command: &Value, sandbox: &Sandbox) -> Vec<PathBuf> {
    let words = shlex::Shlex::new(text(command)).map(|word| {
        let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|home| word.strip_prefix(home));
        in_home.map_or_else(|| PathBuf::from(&word), |path| sandbox.home().join(path))
    });
    words.filter(|path| path.is_absolute() && path.is_file()).collect()
}
