//! Every file in a wiki's folder, from the disk or from a snapshot.

use std::collections::{BTreeMap, BTreeSet};

use walkdir::WalkDir;

use crate::disk;
use crate::page::Page;
use crate::topics::Topics;
use crate::wiki::{Layout, Wiki};

pub(crate) struct Contents {
    pub(crate) layout: Layout,
    pub(crate) pages: Vec<Page>,
    pub(crate) topics: Topics,
    /// From the repository's root.
    pub(crate) paths: BTreeSet<String>,
}

impl Contents {
    pub(crate) fn read(wiki: &Wiki) -> Self {
        let all = WalkDir::new(wiki.folder()).into_iter().flatten();
        let paths = all
            .filter_map(|it| Some(it.path().strip_prefix(&wiki.root).ok()?.to_str()?.to_owned()));
        Self {
            layout: wiki.layout,
            pages: wiki.pages().collect(),
            topics: Topics::read(wiki),
            paths: paths.collect(),
        }
    }

    pub(crate) fn of(layout: Layout, files: &BTreeMap<String, Vec<u8>>) -> Self {
        let text = |bytes: &Vec<u8>| {
            disk::decode(bytes.clone()).filter(|it| it.len() as u64 <= disk::LARGEST_TEXT)
        };
        let pages = files.iter().filter(|(path, _)| layout.slug_of(path).is_some());
        let pages = pages.map(|(path, bytes)| match text(bytes) {
            Some(text) => Page::parse(layout, path, text),
            None => Page::unreadable(layout, path, "it is not text, or is too large"),
        });
        let topics = files.get(&layout.topics_file()).and_then(text).map(|it| Topics::parse(&it));
        Self {
            layout,
            pages: pages.collect(),
            topics: topics.unwrap_or_default(),
            paths: files.keys().cloned().collect(),
        }
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        let folder = format!("{}/", path.trim_end_matches('/'));
        self.paths.contains(path)
            || self.paths.range(folder.clone()..).next().is_some_and(|it| it.starts_with(&folder))
    }
}
