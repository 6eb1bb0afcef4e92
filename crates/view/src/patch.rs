//! The patch that a run wrote at its end, byte for byte.

use std::fs;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};
use veri_store::{Run, Secrets, Summary};

/// Bytes of a patch that a page takes in.
const LARGEST: u64 = 32 << 20;

/// It is in the run's folder, or in `--out` under the run's id. A record may come from anywhere, so
/// no other path that it names is read, and no link.
pub(crate) fn find(run: &Run, summary: &Summary) -> Option<PathBuf> {
    let elsewhere = summary.output.clone().filter(|it| it.ends_with(format!("{}.patch", run.id())));
    let mut places = [run.folder().join("change.patch")].into_iter().chain(elsewhere);
    places.find(|path| path.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST))
}

/// With `secrets`, it is for other people. A redacted patch would apply and be wrong, so one that
/// has a secret is withheld, and so is one with a binary file, in which none could be seen.
pub(crate) fn document(run: &Run, summary: &Summary, secrets: Option<&Secrets>) -> Option<Value> {
    let bytes = fs::read(find(run, summary)?).ok()?;
    let lines = || bytes.split(|byte| *byte == b'\n');
    let has_secret = |secrets: &Secrets| {
        // A line's first byte is the diff's, and would split a secret of several lines.
        let side = |other: u8| {
            let own = lines().filter(|line| line.first() != Some(&other));
            own.map(|line| line.get(1..).unwrap_or_default()).collect::<Vec<_>>().join(&b'\n')
        };
        [&bytes, &side(b'+'), &side(b'-')].into_iter().any(|it| secrets.any_is_in(it))
    };
    Some(match secrets {
        Some(secrets) if has_secret(secrets) => json!({"withheld": "it contains a secret"}),
        Some(_) if lines().any(|line| line == b"GIT binary patch") => {
            json!({"withheld": "it has a binary file, which cannot be searched for secrets"})
        }
        _ => json!({"base64": BASE64_STANDARD.encode(&bytes)}),
    })
}
