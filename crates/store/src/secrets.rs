use std::borrow::Cow;
use std::path::Path;

use memchr::memmem;

/// Words that mark a variable as holding a key.
const KEY_WORDS: [&str; 6] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIAL"];
/// Bytes. A shorter value is a flag or a placeholder, and would match ordinary text.
const SHORTEST_KEY: usize = 8;
/// Bytes. A value this long is no placeholder, and cannot appear in a file by chance.
const UNMISTAKABLE_KEY: usize = 16;
const MASK: &[u8] = b"[redacted]";

/// Keys that must not reach a record.
#[derive(Clone, Default)]
pub struct Secrets(Vec<Vec<u8>>);

impl Secrets {
    /// The values of this process's variables that are named like keys.
    pub fn from_environment() -> Self {
        let mut secrets = Self::default();
        let here = std::env::current_dir().unwrap_or_default().display().to_string();
        for (name, value) in std::env::vars_os() {
            let name = name.to_string_lossy().to_uppercase();
            let is_key = name.split('_').any(|part| KEY_WORDS.iter().any(|w| part.ends_with(w)));
            let Some(value) = value.to_str() else { continue };
            // SSH_KEY_FILE holds a path and SONAR_PROJECT_KEY the project's name; the record needs both.
            let is_place =
                value.starts_with('/') && Path::new(value).exists() || here.contains(value);
            if is_key && !is_place {
                secrets.add(value);
            }
            if let Some((login, _)) = value.rsplit_once('@').filter(|_| name.ends_with("_PROXY")) {
                secrets.add(
                    login.rsplit(':').next().filter(|it| !it.contains("//")).unwrap_or_default(),
                );
            }
        }
        secrets
    }

    pub fn add(&mut self, key: &str) {
        let key = key.trim();
        let is_word = key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        if key.len() < if is_word { UNMISTAKABLE_KEY } else { SHORTEST_KEY } {
            return;
        }
        let quoted = serde_json::Value::from(key).to_string();
        self.0.extend([key, &quoted[1..quoted.len() - 1]].map(|form| form.as_bytes().to_vec()));
        // The longest goes first, in case one key contains another.
        self.0.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        self.0.dedup();
    }

    pub(crate) fn redact<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let mut bytes = Cow::Borrowed(bytes);
        for key in &self.0 {
            let (mut clean, mut from) = (Vec::new(), 0);
            for at in memmem::find_iter(&bytes, key) {
                clean.extend_from_slice(&bytes[from..at]);
                clean.extend_from_slice(MASK);
                from = at + key.len();
            }
            if from > 0 {
                clean.extend_from_slice(&bytes[from..]);
                bytes = Cow::Owned(clean);
            }
        }
        bytes
    }

    /// Redacts the strings of a document, which keeps it valid whatever the keys look like.
    pub fn redact_json(&self, value: &mut serde_json::Value) {
        use serde_json::Value;
        match value {
            Value::String(text) => *text = self.redact_text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_json(item)),
            Value::Object(fields) => {
                for (name, mut field) in std::mem::take(fields) {
                    self.redact_json(&mut field);
                    fields.insert(self.redact_text(&name), field);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    pub fn redact_text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.redact(text.as_bytes())).into_owned()
    }

    pub fn appear_in(&self, file: &[u8]) -> bool {
        self.0.iter().any(|key| key.len() >= UNMISTAKABLE_KEY && memmem::find(file, key).is_some())
    }
}
