//! Works out the subject, time, channel and slice of each file in a folder, from all their names.
//!
//! A labelled part has its label's role. One unlabelled number may be the time. Whatever else
//! differs between the files could be a subject, a channel or a slice, and is never guessed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use super::name::{Atom, Kind, Name, Value};

#[derive(Clone)]
pub(super) struct Entry {
    pub path: PathBuf,
    /// Without its extension, its named parts and any stage's name. The parts' spans are in this.
    pub stem: String,
    pub name: Name,
}

#[derive(Clone)]
pub(super) struct Placed {
    pub path: PathBuf,
    pub subject: Value,
    pub time: Value,
    pub channel: Value,
    pub slice: Value,
}

pub(super) struct Roles {
    pub files: Vec<Placed>,
    /// Whether an unlabelled number is taken as the time.
    pub is_time_assumed: bool,
    /// Two files, by their indices, whose words differ though they are of one subject.
    pub odd_words: Option<(usize, usize)>,
}

/// Why the names do not tell. Files are given by their indices.
pub(super) enum Ambiguity {
    /// The second lacks a part that the first has.
    Unlike(usize, usize, &'static str),
    /// Nothing that has a role tells the two apart, or something that has none does.
    Unexplained(usize, usize),
    /// Each subject would have one frame.
    SubjectsOrTimes(usize, usize),
}

/// The n-th part of a kind. All of a name's words are one field.
type Field = (Kind, usize);
type Order = Vec<Atom>;

fn value(entry: &Entry, (kind, index): Field) -> Value {
    match kind {
        Kind::Word => entry.name.joined(kind),
        _ => entry.name.all(kind).nth(index).cloned().unwrap_or_default(),
    }
}

/// Whether a number is a code such as `d1` or `A01`: one letter, and one or two digits. Plate readers
/// write wells, fields and dyes in that way. A dose or a depth, such as `10uM`, is no time either.
fn is_code(entry: &Entry, (kind, index): Field) -> bool {
    let Some(part) = entry.name.0.iter().filter(|it| it.kind == kind).nth(index) else {
        return false;
    };
    let letters = entry.stem[..part.span.start].chars().rev().take_while(|it| it.is_alphabetic());
    let unit = entry.stem[part.span.end..].split(|it: char| !it.is_alphabetic()).next();
    let is_measure = ["nM", "uM", "µM", "mM", "um", "µm", "ug", "mg"].contains(&unit.unwrap_or(""));
    letters.count() == 1 && part.span.len() <= 2 || is_measure
}

/// Two files in which a number may be the decimals of another, and would then go in another order.
fn decimals(entries: &[Entry], (kind, index): Field) -> Option<(usize, usize)> {
    let digits = |entry: &Entry| {
        let part = entry.name.0.iter().filter(|it| it.kind == kind).nth(index)?;
        let before = entry.stem[..part.span.start].strip_suffix('.')?;
        before.ends_with(|it: char| it.is_ascii_digit()).then_some(part.span.len())
    };
    let first = digits(&entries[0]).filter(|_| kind == Kind::Number)?;
    Some((0, entries.iter().position(|it| digits(it).is_some_and(|it| it != first))?))
}

/// The files of each subject, channel and slice, which differ only in their time.
struct Tracks<'a> {
    entries: &'a [Entry],
    tracks: Vec<Vec<usize>>,
}

impl<'a> Tracks<'a> {
    fn of(entries: &'a [Entry]) -> Self {
        let (mut numbers, mut tracks) = (HashMap::new(), Vec::<Vec<usize>>::new());
        for (index, entry) in entries.iter().enumerate() {
            let key =
                [Kind::Subject, Kind::Channel, Kind::Slice].map(|it| entry.name.joined(it).order);
            let next = numbers.len();
            let number = *numbers.entry(key).or_insert(next);
            tracks.resize_with(numbers.len(), Vec::new);
            tracks[number].push(index);
        }
        Self { entries, tracks }
    }

    fn order(&self, index: usize, field: Field) -> Order {
        value(&self.entries[index], field).order
    }

    /// Two files of one track in which the field differs.
    fn differing(&self, field: Field) -> Option<(usize, usize)> {
        self.tracks.iter().find_map(|track| {
            let first = self.order(track[0], field);
            Some((track[0], *track.iter().find(|it| self.order(**it, field) != first)?))
        })
    }

    /// Two files of one track that the field does not tell apart.
    fn tie(&self, field: Option<Field>) -> Option<(usize, usize)> {
        self.tracks.iter().find_map(|track| {
            let mut seen = HashMap::new();
            let order = |index| field.map(|field| self.order(index, field));
            track.iter().find_map(|index| Some((seen.insert(order(*index), *index)?, *index)))
        })
    }

    /// Two files of one track with different values of the field, each of which comes again. Such a
    /// field may name a second subject. One that counts along, or is a remark on one file, cannot.
    fn alternation(&self, field: Field) -> Option<(usize, usize)> {
        self.tracks.iter().find_map(|track| {
            let (mut seen, mut repeated) = (HashSet::new(), None::<(Order, usize)>);
            track.iter().find_map(|index| {
                let order = self.order(*index, field);
                if seen.insert(order.clone()) {
                    return None;
                }
                let (first, at) = repeated.get_or_insert((order.clone(), *index));
                (*first != order).then_some((*at, *index))
            })
        })
    }

    /// Two files that the fields put in different orders.
    fn disagreement(&self, a: Field, b: Field) -> Option<(usize, usize)> {
        self.tracks.iter().find_map(|track| {
            let mut sorted = track.clone();
            sorted.sort_by_cached_key(|index| self.order(*index, a));
            let pair = sorted.windows(2).find(|it| self.order(it[0], b) > self.order(it[1], b))?;
            Some((pair[0], pair[1]))
        })
    }

    /// The fields that differ within some track, those most likely to be the time first.
    fn varying(&self) -> Vec<Field> {
        let fields = self.entries.iter().flat_map(|entry| {
            let kinds = [Kind::Time, Kind::Clock, Kind::Duration, Kind::Number].into_iter();
            kinds.flat_map(|kind| (0..entry.name.all(kind).count()).map(move |it| (kind, it)))
        });
        let fields: BTreeSet<Field> = fields.chain([(Kind::Word, 0)]).collect();
        fields.into_iter().filter(|field| self.differing(*field).is_some()).collect()
    }
}

/// With `holds_times`, each file is a series in itself, so only a label makes two into one series.
pub(super) fn roles(entries: &[Entry], holds_times: bool) -> Result<Roles, Ambiguity> {
    let labelled = [
        (Kind::Subject, "a subject"),
        (Kind::Channel, "a channel"),
        (Kind::Slice, "a slice"),
        (Kind::Time, "a time"),
    ];
    for (kind, what) in labelled {
        let find = |has: bool| entries.iter().position(|entry| entry.name.has(kind) == has);
        if let Some((with, without)) = find(true).zip(find(false)) {
            return Err(Ambiguity::Unlike(with, without, what));
        }
    }
    let tracks = Tracks::of(entries);
    let (varying, has_label) = (tracks.varying(), entries[0].name.has(Kind::Time));
    let may_be_time = |field: &&Field| match field.0 {
        Kind::Time => true,
        Kind::Clock | Kind::Duration => !holds_times && !has_label,
        Kind::Number => {
            !holds_times && !has_label && !entries.iter().all(|it| is_code(it, **field))
        }
        _ => false,
    };
    let candidates: Vec<Field> = varying.iter().filter(may_be_time).copied().collect();
    let time = candidates.iter().copied().find(|it| tracks.tie(Some(*it)).is_none());
    let unexplained = |(a, b)| Ambiguity::Unexplained(a, b);
    if let Some(tie) =
        tracks.tie(time.or(candidates.first().copied())).or_else(|| decimals(entries, time?))
    {
        return Err(unexplained(tie));
    }
    let mut odd_words = None;
    for (time, other) in time.into_iter().flat_map(|time| varying.iter().map(move |it| (time, *it)))
    {
        let doubt = match (time.0, other.0) {
            _ if other == time => None,
            // A recording may go on past midnight.
            (_, Kind::Clock | Kind::Duration) => tracks.disagreement(time, other),
            (Kind::Number, Kind::Number) if tracks.tie(Some(other)).is_none() => {
                tracks.disagreement(time, other)
            }
            _ => tracks.alternation(other),
        };
        doubt.map_or(Ok(()), |pair| Err(unexplained(pair)))?;
        odd_words = odd_words.or(tracks.differing(other).filter(|_| other.0 == Kind::Word));
    }
    // The first of `a.tif`, `a_1.tif` has no number. A file with other words too is no frame.
    if let Some(time) = time
        && let Some((a, b)) = odd_words
        && let Some(without) = entries.iter().position(|it| value(it, time).order.is_empty())
    {
        return Err(Ambiguity::Unlike(if without == a { b } else { a }, without, "a time"));
    }
    let place = |entry: &Entry| Placed {
        path: entry.path.clone(),
        subject: entry.name.joined(Kind::Subject),
        time: value(entry, time.unwrap_or((Kind::Time, 0))),
        channel: entry.name.joined(Kind::Channel),
        slice: entry.name.joined(Kind::Slice),
    };
    let files: Vec<Placed> = entries.iter().map(place).collect();
    let has_time = entries[0]
        .name
        .0
        .iter()
        .any(|it| matches!(it.kind, Kind::Time | Kind::Clock | Kind::Duration));
    let is_timeless = time.is_none() && !holds_times && !has_time;
    if let Some(other) = files.iter().position(|it| it.subject.order != files[0].subject.order)
        && is_timeless
    {
        return Err(Ambiguity::SubjectsOrTimes(0, other));
    }
    Ok(Roles { files, is_time_assumed: time.is_some_and(|it| it.0 == Kind::Number), odd_words })
}

/// A pattern that would settle the names, as an example for the user to correct.
pub(super) fn example(entries: &[Entry], sample: &Entry, holds_times: bool) -> String {
    const NUMBER: &str = "{?}";
    let mut counts = HashMap::<Kind, usize>::new();
    let (mut pattern, mut end) = (String::new(), 0);
    let differs =
        |field| entries.iter().any(|it| value(it, field).order != value(sample, field).order);
    // In `T76F001` beside `T76F002`, it is the other number that counts the frames.
    let counts_frames =
        (0..sample.name.all(Kind::Number).count()).any(|it| differs((Kind::Number, it)));
    let is_time_fixed = counts_frames && !differs((Kind::Time, 0));
    let has_time = sample.name.has(Kind::Time) && !is_time_fixed || sample.name.has(Kind::Clock);
    for part in sample.name.0.iter().filter(|part| !part.span.is_empty()) {
        let count = counts.entry(part.kind).or_default();
        let is_shared = |entry: &Entry| match part.kind {
            Kind::Word => entry.name.all(Kind::Word).any(|it| it.order == part.value.order),
            kind => value(entry, (kind, *count)).order == part.value.order,
        };
        let text = &sample.stem[part.span.clone()];
        let label = text.split(|it: char| it.is_ascii_digit()).next().unwrap_or_default();
        pattern += &sample.stem[end..part.span.start];
        pattern += &match part.kind {
            Kind::Time if !is_time_fixed => format!("{label}{{time}}"),
            Kind::Slice => format!("{label}{{slice}}"),
            _ if entries.iter().all(is_shared) => text.into(),
            Kind::Subject | Kind::Word => "{subject}".into(),
            Kind::Number if is_code(sample, (Kind::Number, *count)) => "{subject}".into(),
            Kind::Channel => "{channel}".into(),
            Kind::Clock | Kind::Duration if !sample.name.has(Kind::Time) && !holds_times => {
                "{time}".into()
            }
            _ => NUMBER.into(),
        };
        (*count, end) = (*count + 1, part.span.end);
    }
    if let Some(last) = pattern.rfind(NUMBER).filter(|_| !has_time && !holds_times) {
        pattern.replace_range(last..last + NUMBER.len(), "{time}");
    }
    pattern = pattern.replace(NUMBER, "{subject}");
    // Neighbouring parts are one name, and so is the word that a number is joined to.
    while let Some(pair) = ["", "_", "-", " "]
        .map(|it| format!("{{subject}}{it}{{subject}}"))
        .iter()
        .find(|it| pattern.contains(*it))
    {
        pattern = pattern.replace(pair, "{subject}");
    }
    if let Some((before, after)) = pattern.split_once("{subject}") {
        pattern = format!("{}{{subject}}{after}", before.trim_end_matches(char::is_alphabetic));
    }
    pattern
}
