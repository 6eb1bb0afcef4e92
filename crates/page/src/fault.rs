//! What is wrong with a page, and how it becomes a few findings in the order of repair.

use std::collections::{BTreeMap, BTreeSet};

use veri_kernel::Finding;

use crate::bounds::Bounds;

/// More findings than this bury the first ones, from which the later ones often follow.
const MOST_FINDINGS: usize = 12;
/// So that one kind of fault does not crowd out the others.
const MOST_OF_A_KIND: usize = 4;

/// In the order of repair: how the page is built, what it says, then sizes, which move what follows them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Render,
    Canvas,
    OutsideResource,
    PictureAsPage,
    PictureOfText,
    PinnedText,
    HiddenText,
    MissingText,
    ChangedText,
    ExtraText,
    Order,
    Size,
    Font,
    Position,
    Background,
    Colour,
    MissingFile,
    Region,
}

#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub(crate) kind: Kind,
    /// One sentence or more, without the final stop.
    message: String,
    pub(crate) source: Option<Bounds>,
    pub(crate) render: Option<(Bounds, String)>,
    /// The screenshot's lines that it concerns.
    pub(crate) lines: BTreeSet<usize>,
}

impl Fault {
    pub(crate) fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), source: None, render: None, lines: BTreeSet::new() }
    }

    pub(crate) fn in_source(self, bounds: Bounds) -> Self {
        Self { source: Some(bounds), ..self }
    }

    pub(crate) fn in_render(self, bounds: Bounds, selector: &str) -> Self {
        Self { render: Some((bounds, selector.to_owned())), ..self }
    }

    pub(crate) fn on_lines(self, lines: impl IntoIterator<Item = usize>) -> Self {
        Self { lines: lines.into_iter().collect(), ..self }
    }

    fn finding(&self, rank: usize) -> Finding {
        let kind = serde_json::json!(self.kind);
        let selector = self.render.as_ref().map(|(_, selector)| selector.clone());
        let named = selector.as_ref().map(|selector| format!(" ({selector})")).unwrap_or_default();
        let boxes = [("source", self.source), ("render", self.render.as_ref().map(|it| it.0))];
        Finding {
            rank: rank as u32,
            boxes: boxes
                .into_iter()
                .filter_map(|(name, it)| Some((name.to_owned(), it?.into())))
                .collect(),
            selector,
            ..Finding::new(kind.as_str().unwrap_or_default(), format!("{}{named}.", self.message))
        }
    }
}

/// The finding for each fault. Those past the limit share one that counts them.
pub(crate) fn findings(faults: &[Fault]) -> Vec<Finding> {
    let mut order: Vec<usize> = (0..faults.len()).collect();
    // Within a kind the largest come first, but a misplaced text pushes those below it.
    order.sort_by_key(|&index| {
        let (kind, bounds) = (faults[index].kind, faults[index].source.unwrap_or_default());
        (kind, if kind == Kind::Position { i64::from(bounds.top) } else { -bounds.area() })
    });
    let mut counts: BTreeMap<Kind, usize> = BTreeMap::new();
    let mut turns: Vec<(usize, usize)> = Vec::new();
    for (place, &index) in order.iter().enumerate() {
        let count = counts.entry(faults[index].kind).or_default();
        turns.push((*count / 2, place));
        *count += 1;
    }
    turns.retain(|(turn, _)| {
        faults.len() <= MOST_FINDINGS || 2 * turn < MOST_OF_A_KIND || counts.len() < 3
    });
    turns.sort_unstable();
    let told: BTreeSet<usize> =
        turns.into_iter().take(MOST_FINDINGS).map(|(_, place)| place).collect();
    let message = "There are more differences, which will be listed once these are repaired.";
    let rest = Finding { rank: told.len() as u32, ..Finding::new("more", message) };
    let mut findings = vec![rest; faults.len()];
    for (rank, place) in told.into_iter().enumerate() {
        findings[order[place]] = faults[order[place]].finding(rank);
    }
    findings
}
