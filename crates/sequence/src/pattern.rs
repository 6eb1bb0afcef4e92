//! Finds the files that `frames` names, and the text of its named parts in each.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use regex::Regex;
use serde::{Deserialize, Serialize};
use veri_error::{Error, Result};
use veri_volume::is_zarr;

use crate::layout::{CLOCK, Role};

const ANY_CASE: glob::MatchOptions = glob::MatchOptions {
    case_sensitive: false,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};

/// A glob of files, which may have named parts such as `{subject}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pattern {
    /// The part before the first wildcard.
    folder: PathBuf,
    rest: Vec<String>,
}

/// What a pattern says of one file.
#[derive(Default)]
pub(crate) struct Matched {
    /// The folders that wildcards matched: `e1` for `e1/tiffs/t0.tif` under `*/tiffs/*.tif`.
    pub folders: Vec<String>,
    pub stated: Vec<(Role, String)>,
    /// The file's name without its extension and its named parts.
    pub stem: String,
}

fn is_wild(part: &str) -> bool {
    part.contains(['*', '?', '[', '{'])
}

fn has_named_part(part: &str) -> bool {
    Role::ALL.iter().any(|role| part.contains(&role.placeholder()))
}

/// Without `.tif`, `.ome.tif` or `.ome.zarr`.
pub(crate) fn stem(name: &str) -> &str {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    stem.rsplit_once('.').filter(|(_, it)| it.eq_ignore_ascii_case("ome")).map_or(stem, |it| it.0)
}

impl Pattern {
    /// `glob` is relative to `base`, whose own name is never read as a glob.
    pub fn new(base: &Path, glob: &str) -> Result<Self> {
        let (mut folder, mut rest) = (base.to_owned(), Vec::new());
        for part in Path::new(glob).components().filter(|part| *part != Component::CurDir) {
            let text = part.as_os_str().to_string_lossy();
            if rest.is_empty() && (!is_wild(&text) || folder.join(part).exists()) {
                folder.push(part);
            } else {
                rest.push(text.into_owned());
            }
        }
        let named = rest.iter().flat_map(|part| part.split('{').skip(1));
        let is_role = |name: &str| Role::ALL.iter().any(|role| role.name() == name);
        if let Some((name, _)) = named.filter_map(|it| it.split_once('}')).find(|it| !is_role(it.0))
        {
            return Err(Error::bad_input(format!("{{{name}}} is not a part of a frame's name"))
                .help("use {subject}, {time}, {channel} or {slice}"));
        }
        if rest.is_empty() && folder.is_dir() && !is_zarr(&folder) {
            let help = format!(
                "write \"{}/*/*.tif\" for a folder of subjects' folders",
                glob.trim_end_matches('/')
            );
            return Err(
                Error::bad_input(format!("{glob:?} is a folder, and names no files")).help(help)
            );
        }
        if rest.is_empty() {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            rest.push(glob::Pattern::escape(&name));
            folder.pop();
        }
        let pattern = Self { folder, rest };
        glob::Pattern::new(&pattern.glob())
            .map_err(|error| Error::bad_input(format!("{glob:?} is not a glob: {}", error.msg)))?;
        pattern.matcher()?;
        Ok(pattern)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// With a star for each named part.
    fn glob(&self) -> String {
        let starred = |part: &String| {
            let mut glob = Role::ALL
                .iter()
                .fold(part.clone(), |it, role| it.replace(&role.placeholder(), "*"));
            while has_named_part(part) && glob.contains("**") {
                glob = glob.replace("**", "*");
            }
            glob
        };
        self.rest.iter().map(starred).collect::<Vec<_>>().join("/")
    }

    /// The files that it matches, and the OME-Zarr folders.
    pub(crate) fn files(&self) -> Result<BTreeSet<PathBuf>> {
        let folder = glob::Pattern::escape(&self.folder.to_string_lossy());
        let found = glob::glob_with(&format!("{folder}/{}", self.glob()), ANY_CASE);
        let (mut files, mut stores) = (BTreeSet::new(), Vec::new());
        for path in found.map_err(Error::bad_input)? {
            let path = path.map_err(Error::bad_input)?;
            let inside = path.strip_prefix(&self.folder).unwrap_or(&path);
            // Such as the `._` twins that macOS leaves on a network drive.
            let is_hidden = inside.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
            let is_folder = path.is_dir();
            if !is_hidden && (!is_folder || is_zarr(&path)) {
                stores.extend(is_folder.then(|| path.clone()));
                files.insert(path);
            }
        }
        let stores = BTreeSet::from_iter(stores);
        files.retain(|file| !file.ancestors().skip(1).any(|above| stores.contains(above)));
        Ok(files)
    }

    pub(crate) fn matcher(&self) -> Result<Matcher<'_>> {
        let mut roles = Vec::new();
        let mut source = String::from("(?is)^");
        for part in &self.rest {
            source +=
                &if part == "**" { "(?:[^/]+/)*".into() } else { regex(part, &mut roles) + "/" };
        }
        let regex = (!roles.is_empty()).then(|| Regex::new(&(source + "$"))).transpose();
        let regex = regex.map_err(|_| Error::bad_input(format!("{self} is not a pattern")))?;
        let glob = glob::Pattern::new(&self.glob()).map_err(Error::bad_input)?;
        Ok(Matcher { pattern: self, glob, regex, roles })
    }
}

/// One folder's or file's part of a pattern, as a regular expression with a group for each named part.
fn regex(mut part: &str, roles: &mut Vec<Role>) -> String {
    let mut source = String::new();
    while let Some(next) = part.chars().next() {
        let role = Role::ALL.into_iter().find(|role| part.starts_with(&role.placeholder()));
        let class = part.get(2..).and_then(|it| it.find(']')).filter(|_| next == '[');
        let (length, piece) = match (role, class, next) {
            (Some(role), ..) => {
                roles.push(role);
                let number = r"\p{L}*-?\d+(?:\.\d+)?(?:\p{L}+\d+)*\p{L}*?";
                let text = match role {
                    Role::Subject => "[^/]+?".into(),
                    Role::Channel => "[^/_]+?".into(),
                    Role::Time => format!(r"{CLOCK}|{number}|\p{{L}}+"),
                    Role::Slice => number.into(),
                };
                (role.placeholder().len(), format!("({text})"))
            }
            (_, Some(end), _) => {
                let inside = &part[1..end + 2];
                let (not, inside) = inside.strip_prefix('!').map_or(("", inside), |it| ("^", it));
                (end + 3, format!("[{not}{}]", regex::escape(inside).replace(r"\-", "-")))
            }
            (.., '*') => (1, "[^/]*?".into()),
            (.., '?') => (1, "[^/]".into()),
            _ => (next.len_utf8(), regex::escape(&next.to_string())),
        };
        source += &piece;
        part = &part[length..];
    }
    source
}

pub(crate) struct Matcher<'a> {
    pattern: &'a Pattern,
    glob: glob::Pattern,
    /// `None` without named parts.
    regex: Option<Regex>,
    roles: Vec<Role>,
}

impl Matcher<'_> {
    pub(crate) fn states(&self, role: Role) -> bool {
        self.roles.contains(&role)
    }

    /// `None` if the file does not fit. It need not exist.
    pub(crate) fn read(&self, file: &Path) -> Option<Matched> {
        let Pattern { folder, rest } = self.pattern;
        let inside = file.strip_prefix(folder).ok()?.to_string_lossy().into_owned();
        if !self.glob.matches_with(&inside, ANY_CASE) {
            return None;
        }
        let (mut path, mut stated) = (inside + "/", Vec::new());
        if let Some(regex) = &self.regex {
            let whole = path.clone();
            let groups: Vec<_> = regex.captures(&whole)?.iter().skip(1).flatten().collect();
            stated = self
                .roles
                .iter()
                .zip(&groups)
                .map(|(role, it)| (*role, it.as_str().into()))
                .collect();
            // A NUL is in no name, so it marks where a named part was.
            groups.iter().rev().for_each(|group| path.replace_range(group.range(), "\0"));
        }
        let mut parts: Vec<&str> = path.split_terminator('/').collect();
        let stem = stem(parts.pop()?).to_owned();
        let fixed = rest.iter().rev().skip(1).take_while(|part| !is_wild(part)).count();
        parts.truncate(parts.len().saturating_sub(fixed));
        let folders = parts.into_iter().filter(|it| !it.contains('\0')).map(String::from);
        Some(Matched { folders: folders.collect(), stated, stem })
    }
}

impl std::fmt::Display for Pattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.folder.join(self.rest.join("/")).display().fmt(f)
    }
}
