//! From a file to its text, and from that to JSON, with errors that name the place.

use std::path::Path;

use serde::de::DeserializeOwned;
use veri_error::{Error, Result};

/// Bytes of one file. It is held in memory, and a table of ten million rows fits.
const LARGEST_FILE: u64 = 1 << 30;

pub fn bytes(name: &str, path: &Path) -> Result<Vec<u8>> {
    let unreadable = |error| Error::bad_input(format!("cannot read {name}: {error}")).at(name);
    let about = std::fs::metadata(path).map_err(unreadable)?;
    // A pipe or a device could be read for ever.
    if !about.is_file() || about.len() > LARGEST_FILE {
        return Err(
            Error::bad_input(format!("{name} is not a plain file of at most 1 GiB")).at(name)
        );
    }
    std::fs::read(path).map_err(unreadable)
}

pub fn ending(name: &str) -> String {
    Path::new(name).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// UTF-8, UTF-16 with its mark, or Windows-1252. Every line ends in a line feed.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String> {
    let (text, encoding, is_damaged) = veri_table::encoding_of(bytes).decode(bytes);
    if memchr::memchr(0, text.as_bytes()).is_some() {
        let help = "save it as Markdown, text, PDF, DOCX, CSV, xlsx or JSON";
        return Err(Error::bad_input(format!("{name} is not text")).at(name).help(help));
    }
    if let Some(at) = is_damaged.then(|| text.find(char::REPLACEMENT_CHARACTER)).flatten() {
        let place = format!("{name}:{}", text[..at].matches('\n').count() + 1);
        return Err(Error::bad_input(format!("{name} is not {} text throughout", encoding.name()))
            .at(place)
            .help("save it again as UTF-8"));
    }
    Ok(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into()
    })
}

/// Reads a JSON file. `name` is what errors call it.
pub fn read_json<T: DeserializeOwned>(name: &str, path: &Path) -> Result<T> {
    parse(name, &decode(name, &bytes(name, path)?)?)
}

pub fn parse<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        let place = format!("{name}:{}:{}", error.line(), error.column());
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(what, _)| what);
        let kind = if error.is_data() { "" } else { "malformed JSON: " };
        match message.split_once(", expected one of ") {
            Some((what, known)) => {
                Error::bad_input(what).at(place).help(format!("use one of {known}"))
            }
            None => Error::bad_input(format!("{kind}{message}")).at(place),
        }
    })
}

/// The JSON object in a model's reply, without the reasoning, the fence or the words around it.
pub fn object_in(reply: &str) -> &str {
    let reply = veri_models::json_part(reply);
    let object = || reply.get(reply.find('{')?..=reply.rfind('}')?);
    object().unwrap_or(reply)
}
