//! Reads the parts of one file's name: what is labelled, as `t003` and `embryo_2` are, and what is not.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Subject,
    Time,
    Channel,
    Slice,
}

impl Role {
    pub(crate) const ALL: [Self; 4] = [Self::Subject, Self::Time, Self::Channel, Self::Slice];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Subject => "subject",
            Self::Time => "time",
            Self::Channel => "channel",
            Self::Slice => "slice",
        }
    }

    pub(crate) fn placeholder(self) -> String {
        format!("{{{}}}", self.name())
    }

    /// The words before a number that give it this role, as microscopes' programs and people write them.
    fn labels(self) -> &'static str {
        match self {
            Self::Subject => {
                "e emb embryo egg oocyte larva worm fly fish animal organoid cell specimen sample \
                 subject mouse rat patient donor plant seedling colony spheroid rep replicate \
                 s series scene site well pos position xy fov roi spm"
            }
            Self::Time => "t tp tm time timepoint frame part",
            Self::Channel => "c ch chn chan channel w wave wavelength cy",
            Self::Slice => "z zs slice zslice plane pln",
        }
    }

    fn of_label(word: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|role| has_word(role.labels(), word))
    }
}

const CHANNEL_NAMES: &str = "gfp egfp rfp mrfp yfp cfp bfp mcherry cherry tdtomato mscarlet dapi \
                             hoechst fitc tritc dic bf brightfield phase trans red green blue";
/// A date, and perhaps a time of day. Four bare digits after a date may be a counter, and are left.
pub(crate) const CLOCK: &str = r"(?:19|20)\d\d[-_.y]?(?:0[1-9]|1[0-2])[-_.m]?[0-3]\dd?(?:[-_ T]?\d\d[-_.:h]?\d\d[-_.:m]?\d\d(?:\.\d+)?s?|[-_ T]\d\d[-.:h]\d\dm?|T\d{4})?";
/// Each unit of time, in milliseconds.
#[rustfmt::skip]
const UNITS: [(&str, u128); 12] = [
    ("msec", 1), ("ms", 1), ("sec", 1000), ("s", 1000), ("min", 60_000), ("m", 60_000),
    ("hpf", 3_600_000), ("hrs", 3_600_000), ("hr", 3_600_000), ("h", 3_600_000),
    ("dpf", 86_400_000), ("d", 86_400_000),
];
/// A number is held as millionths, so that `t0.5` comes after `t0.25`.
const ONE: i128 = 1_000_000;

fn has_word(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it.eq_ignore_ascii_case(word))
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Atom {
    Number(i128),
    /// In lower case.
    Word(String),
}

/// A part of a name. Two are the same if their `order` is, whatever their padding or case.
#[derive(Clone, Debug, Default)]
pub(crate) struct Value {
    pub order: Vec<Atom>,
    pub text: String,
}

fn number(text: &str) -> i128 {
    let (whole, fraction) = text.split_once(['.', 'p']).unwrap_or((text, ""));
    format!("{whole}{fraction:0<6.6}").parse().unwrap_or(i128::MAX)
}

/// The milliseconds of a duration at the start of a text, such as `1h30min` or `1p5h`, and its length.
fn duration(text: &str) -> Option<(i128, usize)> {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| fixed(r"^([0-9]+(?:[.p][0-9]+)?)([a-zA-Z]+)"));
    let (mut total, mut length) = (0i128, 0);
    while let Some(piece) = PIECE.captures(&text[length..]) {
        let (_, unit) = UNITS.iter().find(|(name, _)| piece[2].eq_ignore_ascii_case(name))?;
        total = total.saturating_add(number(&piece[1]).saturating_mul(*unit as i128));
        length += piece[0].len();
    }
    (length > 0 && !text[length..].starts_with(char::is_alphanumeric)).then_some((total, length))
}

fn fixed(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a fixed pattern")
}

impl Value {
    /// Ordered by its words and by the values of its numbers.
    pub(crate) fn of(text: &str) -> Self {
        static ATOM: LazyLock<Regex> = LazyLock::new(|| fixed(r"[0-9]+|[\p{L}\p{N}--0-9]+"));
        let atom = |it: &str| match it.starts_with(|c: char| c.is_ascii_digit()) {
            true => Atom::Number(number(it)),
            false => Atom::Word(it.to_lowercase()),
        };
        Self {
            order: ATOM.find_iter(text).map(|it| atom(it.as_str())).collect(),
            text: text.into(),
        }
    }

    /// A time or a slice that a pattern names. It may be a duration, a decimal or below zero.
    pub(crate) fn stated(text: &str) -> Self {
        static PLAIN: LazyLock<Regex> =
            LazyLock::new(|| fixed(r"^\p{L}*(-?[0-9]+(?:\.[0-9]+)?)\p{L}*$"));
        let whole = duration(text).filter(|(_, length)| *length == text.len()).map(|it| it.0);
        match whole.or_else(|| Some(number(&PLAIN.captures(text)?[1]))) {
            Some(number) => Self::counted(number, text),
            None => Self::of(text),
        }
    }

    fn counted(number: i128, text: &str) -> Self {
        Self { order: vec![Atom::Number(number)], text: text.into() }
    }

    /// A place that a file's metadata gives, written with a label.
    pub(crate) fn indexed(label: &str, index: usize) -> Self {
        Self::counted(index as i128 * ONE, &format!("{label}{index}"))
    }

    pub(crate) fn joined<'a>(values: impl IntoIterator<Item = &'a Self>) -> Self {
        let values: Vec<&Self> = values.into_iter().collect();
        Self {
            order: values.iter().flat_map(|it| it.order.clone()).collect(),
            text: values.iter().map(|it| it.text.as_str()).collect::<Vec<_>>().join("_"),
        }
    }

    /// Its number, if it has exactly one and that is whole.
    pub(crate) fn counter(&self) -> Option<u64> {
        let mut numbers = self
            .order
            .iter()
            .filter_map(|it| if let Atom::Number(it) = it { Some(*it) } else { None });
        let only = numbers.next().filter(|it| it % ONE == 0 && numbers.next().is_none())?;
        u64::try_from(only / ONE).ok()
    }
}

/// What a part of a name is. The kinds of time are in the order in which they are believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    Subject,
    Channel,
    Slice,
    Time,
    Clock,
    Duration,
    /// A number with no label that is known.
    Number,
    Word,
}

impl From<Role> for Kind {
    fn from(role: Role) -> Self {
        match role {
            Role::Subject => Self::Subject,
            Role::Time => Self::Time,
            Role::Channel => Self::Channel,
            Role::Slice => Self::Slice,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub kind: Kind,
    pub value: Value,
    /// Where it is in the name. It is empty for a part that came from elsewhere.
    pub span: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Name(pub Vec<Part>);

impl Name {
    pub(crate) fn read(stem: &str) -> Self {
        static MICRO_MANAGER: LazyLock<Regex> =
            LazyLock::new(|| fixed(r"^img_([0-9]{9})_(.+)_([0-9]{3})$"));
        if let Some(found) = MICRO_MANAGER.captures(stem) {
            let parts =
                found.iter().skip(1).flatten().zip([Kind::Time, Kind::Channel, Kind::Slice]);
            let parts = parts.map(|(it, kind)| Part {
                kind,
                value: Value::of(it.as_str()),
                span: it.range(),
            });
            return Self(parts.collect());
        }
        let mut name = Self::default();
        let mut at = 0;
        while let Some(next) = stem[at..].chars().next() {
            at = if next.is_ascii_digit() {
                name.read_number(stem, at)
            } else if next.is_alphanumeric() {
                name.read_word(stem, at)
            } else {
                at + next.len_utf8()
            };
        }
        name
    }

    pub(crate) fn add(&mut self, kind: Kind, value: Value) {
        self.0.push(Part { kind, value, span: 0..0 });
    }

    pub(crate) fn all(&self, kind: Kind) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(move |part| part.kind == kind).map(|part| &part.value)
    }

    pub(crate) fn has(&self, kind: Kind) -> bool {
        self.all(kind).next().is_some()
    }

    pub(crate) fn joined(&self, kind: Kind) -> Value {
        Value::joined(self.all(kind))
    }

    /// The word just before `at`, with the role that it labels, and whether a separator follows it.
    fn label_before(&self, stem: &str, at: usize) -> Option<(Role, usize, bool)> {
        let word = self.0.last().filter(|it| it.kind == Kind::Word && at - it.span.end <= 1)?;
        let role = Role::of_label(&stem[word.span.clone()])?;
        Some((role, word.span.start, word.span.end < at))
    }

    fn push(&mut self, kind: Kind, value: Value, span: Range<usize>) -> usize {
        self.0.pop_if(|label| label.span.start == span.start);
        self.0.push(Part { kind, value, span: span.clone() });
        span.end
    }

    /// Returns where the word ends.
    fn read_word(&mut self, stem: &str, at: usize) -> usize {
        static RUN: LazyLock<Regex> = LazyLock::new(|| fixed(r"^[\p{Alphabetic}\p{N}--0-9]+"));
        static HUMP: LazyLock<Regex> = LazyLock::new(|| fixed(r"^(?:\p{Lu}?\p{Ll}+|\p{Lu}+)"));
        let rest = &stem[at..];
        let run = RUN.find(rest).map_or(rest, |it| it.as_str());
        let is_known = has_word(CHANNEL_NAMES, run) || Role::of_label(run).is_some();
        let word = HUMP.find(run).filter(|_| !is_known).map_or(run, |it| it.as_str());
        let end = at + word.len();
        if has_word(CHANNEL_NAMES, word) {
            return self.push(Kind::Channel, Value::of(word), at..end);
        }
        // As in `embryo_A`, but not `embryo_t3`.
        let is_letter = word.len() == 1
            && !has_word("t z", word)
            && !stem[end..].starts_with(|it: char| it.is_ascii_digit());
        match self.label_before(stem, at) {
            Some((Role::Subject, start, _)) if is_letter && at - start > 2 => {
                self.push(Kind::Subject, Value::of(&stem[start..end]), start..end)
            }
            _ => self.push(Kind::Word, Value::of(word), at..end),
        }
    }

    /// Returns where the number ends.
    fn read_number(&mut self, stem: &str, at: usize) -> usize {
        static DATE: LazyLock<Regex> = LazyLock::new(|| fixed(&format!("^{CLOCK}")));
        static DECIMAL: LazyLock<Regex> = LazyLock::new(|| fixed(r"^([0-9]+)(\.[0-9]+)?"));
        let (rest, label) = (&stem[at..], self.label_before(stem, at));
        let ends = |length: &usize| !rest[*length..].starts_with(|it: char| it.is_ascii_digit());
        if let Some(length) = DATE.find(rest).map(|it| it.end()).filter(ends) {
            return self.push(Kind::Clock, Value::of(&rest[..length]), at..at + length);
        }
        // After another separator, a dash is a sign.
        let before = stem[..at].strip_suffix('-');
        let sign = if before.is_some_and(|it| it.is_empty() || it.ends_with('_')) { -1 } else { 1 };
        let is_claimed = matches!(label, Some((role, _, false)) if role != Role::Time);
        if let Some((total, length)) = duration(rest).filter(|_| !is_claimed) {
            let kind =
                if matches!(label, Some((Role::Time, ..))) { Kind::Time } else { Kind::Duration };
            let start = label.filter(|_| kind == Kind::Time).map_or(at, |it| it.1);
            return self.push(
                kind,
                Value::counted(sign * total, &stem[start..at + length]),
                start..at + length,
            );
        }
        let Some(found) = DECIMAL.captures(rest) else { return stem.len() };
        let end = at + found[1].len();
        match label {
            Some((role @ (Role::Time | Role::Slice), start, _)) => {
                let end = at + found[0].len();
                self.push(
                    role.into(),
                    Value::counted(number(&found[0]), &stem[start..end]),
                    start..end,
                )
            }
            // MetaMorph adds the channel's name, as in `w1GFP 488`.
            Some((Role::Channel, start, false)) if &stem[start..at] == "w" => {
                let is_named = stem[end..].starts_with(char::is_uppercase);
                let length = stem[end..].find('_').unwrap_or(stem.len() - end);
                let end = end + if is_named { length } else { 0 };
                self.push(Kind::Channel, Value::of(&stem[start..end]), start..end)
            }
            Some((role, start, _)) => {
                self.push(role.into(), Value::of(&stem[start..end]), start..end)
            }
            None if stem[end..].starts_with("nm") => {
                self.push(Kind::Channel, Value::of(&stem[at..end + 2]), at..end + 2)
            }
            None => self.push(
                Kind::Number,
                Value::counted(sign * number(&found[1]), &found[1]),
                at..end,
            ),
        }
    }
}
