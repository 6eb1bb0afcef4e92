//! Secrets by their shape, and by the name that they are given.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use veri_store::Secrets;

const MASK: &str = "[redacted]";

/// Keys whose issuers give them a prefix.
const ISSUED: &str = r"(?x-u)
    -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY[A-Z\ ]*----- (?su:.*?) (?:-----END\ [A-Z\ ]+-----|\z)
    | \b (?: sk-[A-Za-z0-9_-]*[0-9A-Z][A-Za-z0-9_-]{15,} | [sr]k_(?:live|test)_[A-Za-z0-9]{10,} | whsec_[A-Za-z0-9]{16,}
      | gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | glpat-[\w-]{16,}
      | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{30,} | ya29\.[\w.-]{20,} | GOCSPX-[\w-]{16,}
      | xox[a-z]-[\w-]{10,} | xapp-[\w-]{10,} | hooks\.slack\.com/services/[\w/]+
      | (?:npm|hf|gsk|r8|dop_v1|shpat|lin_api)_[A-Za-z0-9]{24,} | pypi-[\w-]{32,} | xai-[A-Za-z0-9]{24,}
      | SG\.[\w-]{16,}\.[\w-]{16,} | AGE-SECRET-KEY-[A-Z0-9]{20,}
      | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]* )";

/// Each has the secret as its last group.
const LABELLED: [&str; 5] = [
    r"[a-z][a-z0-9+]*://[^\s:/@]*:([^\s/]+)@",
    r"(?i)(?:authorization\W{1,5}(?:basic|token|bearer)|bearer) +([A-Za-z0-9._~+/=-]{8,})",
    r#"(?i)(?:cookie: *|curl [^\n]*?(?:-u|--user) +['"]?[^\s:]+:|mysql[^\n]* -p)([^\s'"][^\n'"]*)"#,
    r#"(?i)(?:password|passwd|passphrase|_pass|_pwd)[a-z0-9_]*\\?["'`]?(?: *[:=]>? *| is:? )(?:\\?"([^"\n\\]+)|'([^'\n]+)|`([^`\n]+)|([^\s"',;\\]+))"#,
    r#"(?i)(?:secret|token|credentials?|[a-z][_ -]?key|--password|_auth)(?:[_-][a-z0-9_]+)?\\?["'`]?(?: *[:=]>? *| is:? | +)\\?["'`]?([A-Za-z0-9._~+/=!@#%^&*-]{8,})"#,
];

static PATTERNS: LazyLock<(Regex, [Regex; 5])> = LazyLock::new(|| {
    let compile = |source: &str| Regex::new(source).expect("a valid pattern");
    (compile(ISSUED), LABELLED.map(compile))
});

/// Whether what follows a label is a word or a piece of code, as in `token = read_token()`.
fn is_ordinary(label: &str, value: &str) -> bool {
    let is_code = value.contains('(') || value.starts_with(['$', '<', '[', '{']);
    let is_words =
        value.trim_end_matches('.').chars().all(|it| it.is_alphabetic() || "_.-/".contains(it));
    let mixes_case = value.chars().filter(char::is_ascii_uppercase).count() > 4
        && value.contains(|it: char| it.is_ascii_lowercase());
    // In `PASSWORD=words`, a URL or quotation marks, words are the secret.
    let is_literal = label.ends_with(['"', '\'', ':'])
        || label.ends_with('=') && !label.ends_with(" =")
        || label.ends_with(": ") && label.to_lowercase().contains("pass");
    let is_type = ["str", "string", "String", "None", "null", "true", "false"].contains(&value);
    is_code && !label.ends_with(['"', '\'']) || is_type || is_words && !mixes_case && !is_literal
}

pub(super) fn redact(text: &str, known: &Secrets) -> String {
    let (issued, labelled) = &*PATTERNS;
    let text = issued.replace_all(&known.redact_text(text), MASK).into_owned();
    labelled.iter().fold(text, |text, pattern| {
        let masked = pattern.replace_all(&text, |found: &Captures| {
            let whole = found.get_match();
            let secret = found.iter().flatten().last().unwrap_or(whole);
            let label = &text[whole.start()..secret.start()];
            match is_ordinary(label, secret.as_str()) {
                true => whole.as_str().to_owned(),
                false => [label, MASK, &text[secret.end()..whole.end()]].concat(),
            }
        });
        masked.into_owned()
    })
}

/// The offset of each thing in a text that can only be a key.
pub(crate) fn holds_key(text: &str) -> impl Iterator<Item = (usize, &str)> {
    PATTERNS.0.find_iter(text).map(|found| (found.start(), found.as_str()))
}
