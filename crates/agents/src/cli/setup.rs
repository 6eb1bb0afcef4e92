//! The part of the user's own set-up that a CLI needs in order to reach its model.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::Value;
use veri_sandbox::Sandbox;
use veri_store::Recorder;

use crate::AgentError;

/// Words in the name of a field or variable that holds a key.
const KEY_WORDS: [&str; 5] = ["key", "token", "secret", "password", "authorization"];

/// Bytes. A shorter value under such a name is a setting, such as a token's type.
const SHORTEST_KEY: usize = 16;

#[derive(Default)]
pub(super) struct Setup {
    /// Where the credentials come from, in words.
    pub(super) login: Option<String>,
    /// The model that the user's settings name.
    pub(super) model: Option<String>,
    pub(super) variables: BTreeMap<String, String>,
    /// The variable that tells the CLI where its home is.
    pub(super) home_variable: Option<&'static str>,
    /// The user's own files, by their place in the CLI's home. It may rewrite them, as a token refresh does.
    pub(super) shared: Vec<(String, PathBuf)>,
    /// As `shared`, for a login that the CLI gets a copy of, without the means to renew it.
    pub(super) lent: Vec<(&'static str, PathBuf)>,
    /// Whether it can rewrite shared files only by renaming another file into their place.
    pub(super) saves_by_renaming: bool,
    /// Settings made for the run, by their place in the CLI's home.
    pub(super) files: Vec<(&'static str, String)>,
    pub(super) readable: Vec<PathBuf>,
    /// The user's own folders, writable at their usual paths.
    pub(super) writable: Vec<PathBuf>,
    pub(super) secrets: Vec<String>,
}

impl Setup {
    /// Hands on the user's variables with these names. A name that ends in `*` is a prefix.
    pub(super) fn inherit(&mut self, sandbox: &Sandbox, names: &[&str]) {
        let matches = |name: &str, it: &str| {
            it.strip_suffix('*').map_or(name == it, |start| name.starts_with(start))
        };
        let wanted =
            sandbox.user_variables().filter(|(name, _)| names.iter().any(|it| matches(name, it)));
        self.variables.extend(wanted.map(|(name, value)| (name.into(), value.into())));
    }

    /// The first of these variables that the CLI gets.
    pub(super) fn first_set(&self, names: &[&str]) -> Option<String> {
        names.iter().find(|name| self.variables.contains_key(**name)).map(|name| (*name).to_owned())
    }

    /// Shares a login file if the user has it, and says whether they do.
    pub(super) fn share(&mut self, name: impl Into<String>, file: PathBuf) -> bool {
        let Ok(bytes) = fs::read(&file) else { return false };
        self.note_secrets(&serde_json::from_slice(&bytes).unwrap_or_default());
        self.shared.push((name.into(), file));
        true
    }

    pub(super) fn lend(&mut self, name: &'static str, file: PathBuf) {
        let Ok(bytes) = fs::read(&file) else { return };
        self.note_secrets(&serde_json::from_slice(&bytes).unwrap_or_default());
        self.lent.push((name, file));
    }

    /// Shows what a cloud's SDK signs in with: the files that these variables name, and `in_home`.
    pub(super) fn show_credentials(
        &mut self,
        sandbox: &Sandbox,
        variables: &[&str],
        in_home: &str,
    ) {
        let named =
            variables.iter().filter_map(|name| self.variables.get(*name)).map(PathBuf::from);
        self.readable.extend(named.chain([sandbox.home().join(in_home)]));
    }

    pub(super) fn show_google_credentials(&mut self, sandbox: &Sandbox) {
        self.inherit(
            sandbox,
            &["GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_*", "GCLOUD_PROJECT"],
        );
        let default = ".config/gcloud/application_default_credentials.json";
        self.show_credentials(sandbox, &["GOOGLE_APPLICATION_CREDENTIALS"], default);
    }

    pub(super) fn show_aws_credentials(&mut self, sandbox: &Sandbox) {
        self.inherit(sandbox, &["AWS_*"]);
        let files =
            ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"];
        self.show_credentials(sandbox, &files, ".aws");
    }

    pub(super) fn note_secrets(&mut self, document: &Value) {
        self.secrets.extend(keys_in(document));
    }

    /// The agent can read its own login, and might print it.
    pub(super) fn keep_secrets(&self, recorder: &Recorder) {
        self.keys().for_each(|key| recorder.keep_secret(key));
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &String> {
        let variables = self.variables.iter().filter(|(name, value)| is_key(name, value));
        self.secrets.iter().chain(variables.map(|(_, value)| value))
    }
}

pub(super) fn keys_in(document: &Value) -> Vec<String> {
    let keys = |(name, value): (&String, &Value)| match value {
        Value::String(value) if is_key(name, value) => vec![value.clone()],
        nested => keys_in(nested),
    };
    document.as_object().into_iter().flatten().flat_map(keys).collect()
}

fn is_key(name: &str, value: &str) -> bool {
    let name = name.to_lowercase();
    value.len() >= SHORTEST_KEY
        && !value.starts_with('/')
        && KEY_WORDS.iter().any(|word| name.contains(word))
}

/// The folder that `variable` names, or else `default` in the user's home.
pub(super) fn user_folder(sandbox: &Sandbox, variable: &str, default: &str) -> PathBuf {
    sandbox.user_variable(variable).map_or_else(|| sandbox.home().join(default), PathBuf::from)
}

/// One of the CLI's own settings files, in TOML or in JSON with comments. A missing or empty one is null.
pub(super) fn read_settings(path: &Path) -> Result<Value, AgentError> {
    let broken = |cause: &dyn std::fmt::Display| {
        AgentError::unusable(
            format!("cannot read {}: {cause}", path.display()),
            "repair the file, or move it away",
        )
    };
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        text => text.map_err(|error| broken(&error))?,
    };
    match text.trim_start_matches('\u{feff}') {
        text if text.trim().is_empty() => Ok(Value::Null),
        // The full error quotes the line, which may hold a key.
        text if path.extension().is_some_and(|it| it == "toml") => {
            toml::from_str(text).map_err(|it| broken(&it.message()))
        }
        text => serde_json::from_str(text)
            .or_else(|_| json5::from_str(text))
            .map_err(|error| broken(&error)),
    }
}

/// The fields of `settings` with these names.
pub(super) fn only(settings: &Value, names: &[&str]) -> Value {
    let fields =
        names.iter().filter_map(|name| Some(((*name).to_owned(), settings.get(name)?.clone())));
    Value::Object(fields.collect())
}
