//! A blob reaches the browser as a picture or as a string in JSON, and never as a page.

use std::fs::File;
use std::io::Read;

use serde_json::{Value, json};
use veri_kernel::Digest;
use veri_store::Blobs;

/// Bytes of a text that are shown. A browser takes about a second to lay out this much.
pub(crate) const LONGEST_TEXT: usize = 1 << 20;

/// The media type of a picture that can hold no script. SVG is text here.
pub(crate) fn picture_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// Goes by the first bytes, so that a large input is not read.
pub(crate) fn is_picture(blobs: &Blobs, digest: Digest) -> bool {
    let mut start = [0; 12];
    match File::open(blobs.path(digest)) {
        Ok(mut file) => file.read_exact(&mut start).is_ok() && picture_type(&start).is_some(),
        // A store that is a copy of another fetches it now.
        Err(_) => blobs.get(digest).is_ok_and(|bytes| picture_type(&bytes).is_some()),
    }
}

pub(crate) fn document(blobs: &Blobs, digest: Digest) -> Value {
    match blobs.get(digest) {
        Err(_) if !blobs.path(digest).exists() => {
            json!({"kind": "absent", "why": "It is missing from the store.", "missing": true})
        }
        Err(error) => json!({"kind": "absent", "why": error.to_string()}),
        Ok(bytes) if picture_type(&bytes).is_some() => json!({"kind": "picture"}),
        Ok(bytes) => {
            let shown = &bytes[..bytes.len().min(LONGEST_TEXT)];
            if shown.contains(&0) {
                return json!({"kind": "binary", "bytes": bytes.len()});
            }
            let text = String::from_utf8_lossy(shown);
            json!({"kind": "text", "text": text, "cut": bytes.len() - shown.len()})
        }
    }
}
