//! What is wrong with a page, and how it becomes a few findings in the order of repair.

use std::collections::{BTreeMap, BTreeSet};

use veri_kernel::Finding;

use crate::bounds::Bounds;
use crate::colour::Colour;
use crate::selectors;

/// More findings than this bury the first ones, from which the later ones often follow.
const MOST_FINDINGS: usize = 12;
/// So that one kind of fault does not crowd out the others.
const MOST_OF_A_KIND: usize = 4;
/// A finding names this many elements at most, in this many selectors of this length in all.
const MOST_PARTS: usize = 64;
const MOST_SELECTORS: usize = 8;
const MOST_CHARACTERS: usize = 640;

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
    FakeControl,
    MissingFile,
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
    Region,
}

#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub(crate) kind: Kind,
    /// About the first part. One sentence or more, without the final stop.
    message: String,
    /// All that it concerns. The finding names each.
    pub(crate) parts: Vec<Part>,
    /// The screenshot's lines that it concerns.
    pub(crate) lines: BTreeSet<usize>,
    /// Whether another fault names its cause.
    pub(crate) is_explained: bool,
    /// Whether it is too slight to reject a page by itself in `layout`.
    pub(crate) is_slight: bool,
    /// Whether it is sure, however slight. A page that is rejected anyway is then told of it in a finding.
    pub(crate) is_finish: bool,
    /// Whether it only goes on with the list of the fault before it.
    pub(crate) is_continuation: bool,
    /// Whether it changes what the page says, however little ink it has.
    pub(crate) changes_meaning: bool,
    /// Whether it says only that one picture has something where the other seems to have nothing like it.
    pub(crate) rests_on_place: bool,
    /// The colour of the shape that it is about, in the screenshot and in the render, where that has one.
    pub(crate) colours: [Option<Colour>; 2],
}

/// An element of the page, and its place in the two pictures.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub(crate) source: Bounds,
    pub(crate) render: Bounds,
    pub(crate) selector: String,
    /// Its text or place, for a list of further parts. Empty where the message covers them all.
    pub(crate) label: String,
    pub(crate) line: Option<usize>,
}

impl Part {
    pub(crate) fn new(source: Bounds, render: Bounds, selector: &str) -> Self {
        Self { source, render, selector: selector.into(), label: String::new(), line: None }
    }
}

/// Puts each part with the earlier ones that one selector can name together with it.
fn by_selector<'a>(parts: impl Iterator<Item = &'a Part>) -> Vec<(String, Vec<&'a Part>)> {
    let mut groups: Vec<(String, Vec<&Part>)> = Vec::new();
    for part in parts {
        let with = |group: &[&Part]| {
            let all: Vec<&str> = group.iter().chain([&part]).map(|it| &*it.selector).collect();
            selectors::merged(&all)
        };
        match groups.iter_mut().find_map(|group| Some((with(&group.1)?, group))) {
            Some((selector, group)) => {
                group.0 = selector;
                group.1.push(part);
            }
            None => groups.push((part.selector.clone(), vec![part])),
        }
    }
    groups
}

impl Fault {
    pub(crate) fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            parts: Vec::new(),
            lines: BTreeSet::new(),
            is_explained: false,
            is_slight: false,
            is_finish: false,
            is_continuation: false,
            changes_meaning: false,
            rests_on_place: false,
            colours: [None; 2],
        }
    }

    /// One fault for parts that have the same cause, or several if one could not name them all.
    /// `message` gets the place of a fault's first part.
    pub(crate) fn for_each(
        kind: Kind,
        parts: Vec<Part>,
        message: impl Fn(usize) -> String,
    ) -> Vec<Self> {
        let (mut faults, mut first) = (Vec::new(), 0);
        while first < parts.len() {
            let mut count = (parts.len() - first).min(MOST_PARTS);
            let is_too_long = |count: usize| {
                let groups = by_selector(parts[first..first + count].iter());
                groups.len() > MOST_SELECTORS
                    || groups.iter().map(|it| it.0.len()).sum::<usize>() > MOST_CHARACTERS
            };
            while count > 1 && is_too_long(count) {
                count = count * 3 / 4;
            }
            let fault = Self { is_continuation: first > 0, ..Self::new(kind, message(first)) };
            faults.push(fault.at_each(parts[first..first + count].to_vec()));
            first += count;
        }
        faults
    }

    pub(crate) fn slight_if(self, is_slight: bool) -> Self {
        Self { is_slight, ..self }
    }

    pub(crate) fn of_finish_if(self, is_finish: bool) -> Self {
        Self { is_finish, ..self }
    }

    pub(crate) fn changing_meaning_if(self, changes_meaning: bool) -> Self {
        Self { changes_meaning, ..self }
    }

    pub(crate) fn resting_on_place_if(self, rests_on_place: bool) -> Self {
        Self { rests_on_place, ..self }
    }

    pub(crate) fn in_colours(self, colours: [Option<Colour>; 2]) -> Self {
        Self { colours, ..self }
    }

    /// What the user is told of a difference that is too slight to count.
    pub(crate) fn note(&self) -> String {
        format!("This difference is too slight to count. {}", self.finding(0).message)
    }

    pub(crate) fn at(self, part: Part) -> Self {
        self.at_each([part])
    }

    pub(crate) fn at_each(mut self, parts: impl IntoIterator<Item = Part>) -> Self {
        self.parts.extend(parts);
        self.lines.extend(self.parts.iter().filter_map(|part| part.line));
        self
    }

    pub(crate) fn on_lines(mut self, lines: impl IntoIterator<Item = usize>) -> Self {
        self.lines.extend(lines);
        self
    }

    /// The box around all its parts in the screenshot.
    pub(crate) fn source(&self) -> Option<Bounds> {
        Bounds::around(self.parts.iter().map(|part| part.source))
    }

    /// Whether one of its parts has most of a box of the screenshot.
    pub(crate) fn covers(&self, source: Bounds) -> bool {
        self.parts.iter().any(|part| 2 * part.source.clip(source).area() >= source.area().max(1))
    }

    fn finding(&self, rank: usize) -> Finding {
        let (own, others): (Vec<_>, Vec<_>) =
            self.parts.iter().enumerate().partition(|(at, part)| *at == 0 || part.label.is_empty());
        let own: Vec<String> =
            by_selector(own.into_iter().map(|it| it.1)).into_iter().map(|it| it.0).collect();
        let mut message = self.message.clone();
        if !own.is_empty() {
            message += &format!(" ({})", own.join(", "));
        }
        let name = |(selector, parts): (String, Vec<&Part>)| {
            let mut labels: Vec<&str> = parts.iter().map(|part| &*part.label).collect();
            labels.dedup();
            match labels[..] {
                [first, _, _, .., last] => {
                    format!("{first}, {last} and the {} between ({selector})", labels.len() - 2)
                }
                _ => format!("{} ({selector})", labels.join(" and ")),
            }
        };
        let others: Vec<String> =
            by_selector(others.into_iter().map(|it| it.1)).into_iter().map(name).collect();
        if !others.is_empty() {
            message += &format!(". Likewise {}", others.join("; "));
        }
        let render = Bounds::around(self.parts.iter().map(|part| part.render));
        let boxes = [("source", self.source()), ("render", render)];
        let kind = serde_json::json!(self.kind);
        Finding {
            rank: rank as u32,
            boxes: boxes
                .into_iter()
                .filter_map(|(name, it)| Some((name.to_owned(), it?.into())))
                .collect(),
            selector: self.parts.first().map(|part| part.selector.clone()),
            ..Finding::new(kind.as_str().unwrap_or_default(), message + ".")
        }
    }
}

/// The finding for each fault. Those past the limit share one that counts them.
pub(crate) fn findings(faults: &[Fault]) -> Vec<Finding> {
    let mut order: Vec<usize> = (0..faults.len()).collect();
    // Within a kind the largest come first, but a misplaced text pushes those below it.
    order.sort_by_key(|&index| {
        let (kind, bounds) = (faults[index].kind, faults[index].source().unwrap_or_default());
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
