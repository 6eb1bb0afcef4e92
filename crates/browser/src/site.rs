//! Where a page comes from, and which file answers an address.

use std::io;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::Files;

pub(crate) const WORKSPACE_ORIGIN: &str = "http://page.invalid/";
/// A workspace is served one level down, so that `../x` and `/x` can be told from `x`.
pub(crate) const WORKSPACE_ROOT: &str = "workspace/";
/// Browsers take this host for secure, as they would a deployed site.
const FOLDER_ORIGIN: &str = "http://localhost/";

#[derive(Clone, Copy)]
pub enum Site<'a> {
    /// Files that must work when they are opened directly, by relative paths.
    Workspace(&'a dyn Files),
    /// Files at a site's root, as a static host serves them.
    Folder(&'a dyn Files),
    /// A server in the browser's own network.
    Server { port: u16 },
}

/// How a static host answers.
pub(crate) enum Answer {
    File {
        status: u16,
        path: String,
        body: Vec<u8>,
    },
    /// A folder's address needs a slash at its end.
    AddSlash,
    Missing,
}

impl Site<'_> {
    /// What the addresses of its pages start with.
    pub(crate) fn base(self) -> String {
        match self {
            Self::Workspace(_) => format!("{WORKSPACE_ORIGIN}{WORKSPACE_ROOT}"),
            Self::Folder(_) => FOLDER_ORIGIN.into(),
            Self::Server { port } => format!("http://localhost:{port}/"),
        }
    }
}

/// A file's path as a part of an address.
pub fn escaped(path: &str) -> String {
    let parts = path.split('/').map(|part| utf8_percent_encode(part, NON_ALPHANUMERIC).to_string());
    parts.collect::<Vec<_>>().join("/")
}

/// The path among a workspace's files that an address names, as [`Traffic::missing`](crate::Traffic) has it.
pub fn path_of(address: &str) -> Option<String> {
    below(address, WORKSPACE_ORIGIN)?.strip_prefix(WORKSPACE_ROOT).map(str::to_owned)
}

/// The decoded path that follows `base` in an address.
pub(crate) fn below(address: &str, base: &str) -> Option<String> {
    let local = address.strip_prefix(base)?.split(['?', '#']).next()?;
    Some(percent_decode_str(local).decode_utf8_lossy().into_owned())
}

pub(crate) fn is_loopback(address: &str) -> bool {
    let after_scheme = address.split_once("://").map_or("", |it| it.1);
    let authority = after_scheme.split('/').next().unwrap_or_default();
    let host = authority.trim_end_matches(|it: char| it.is_ascii_digit());
    ["localhost", "127.0.0.1"].contains(&host.strip_suffix(':').unwrap_or(authority))
}

/// As the common static hosts do, this takes an `index.html` with scripts, and no `404.html` beside
/// it, for an app that has routes of its own.
pub(crate) fn answer(files: &dyn Files, path: &str, is_document: bool) -> io::Result<Answer> {
    let file = |status: u16, path: &str| {
        Ok::<_, io::Error>(files.read(path)?.map(|body| Answer::File {
            status,
            path: path.into(),
            body,
        }))
    };
    let is_folder = path.is_empty() || path.ends_with('/');
    let own = if is_folder { format!("{path}index.html") } else { path.to_owned() };
    if let Some(found) = file(200, &own)? {
        return Ok(found);
    } else if !is_document {
        return Ok(Answer::Missing);
    } else if let Some(found) = file(200, &format!("{}.html", path.trim_end_matches('/')))? {
        return Ok(found);
    } else if !is_folder && files.read(&format!("{path}/index.html"))?.is_some() {
        return Ok(Answer::AddSlash);
    } else if let Some(found) = file(404, "404.html")? {
        return Ok(found);
    }
    let is_app = |index: &Answer| matches!(index, Answer::File { body, .. } if String::from_utf8_lossy(body).contains("<script"));
    let is_route = mime_guess::from_path(path).is_empty();
    Ok(file(200, "index.html")?.filter(|it| is_route && is_app(it)).unwrap_or(Answer::Missing))
}
