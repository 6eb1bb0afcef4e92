//! Which files make which frame of which subject. It comes from the pattern, the names and the
//! files' metadata, and is refused where those leave it open.

mod calendar;
mod group;
mod name;
mod probes;
mod roles;
#[cfg(test)]
mod tests;
mod text;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use veri_error::phrase::nearby;
use veri_error::{Error, Result};
use veri_volume::{Selection, Volume};

use self::group::Group;
pub(crate) use self::name::{CLOCK, Role};
use self::name::{Kind, Name, Value};
use self::probes::Probes;
use self::roles::Entry;
pub use self::text::{Outline, SubjectOutline};
use crate::pattern::{Matched, Matcher};
use crate::{Pattern, Row, Task};

/// Where one frame is.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Place {
    /// One file, or one for each slice.
    pub files: Vec<PathBuf>,
    pub selection: Selection,
    /// Whether it is one of all the time points in its files.
    pub is_time_point: bool,
    /// The time's number in the name, where that is a plain count.
    pub counter: Option<u64>,
}

impl Place {
    pub(crate) fn open(&self) -> std::result::Result<Volume, veri_volume::Error> {
        Volume::open(&self.files, &self.selection)
    }

    pub(crate) fn time(&self) -> Option<usize> {
        self.selection.time.filter(|_| self.is_time_point)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Subject {
    /// In order, and never empty.
    pub places: Vec<Place>,
    /// The channel that was chosen, in words.
    pub channel: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Layout {
    pub subjects: BTreeMap<String, Subject>,
    /// Signs that it may not be what the user means.
    pub doubts: Vec<String>,
    /// Why files that the glob matches are no frames. No file that is still to come changes this.
    pub left_out: Vec<String>,
}

/// All that decides a layout besides the files.
struct Rules {
    pattern: Pattern,
    task: Task,
    /// The channel by the name that the files give it.
    channel: Option<String>,
    /// More files are to come.
    is_live: bool,
    states_subject: bool,
    states_time: bool,
    states_slice: bool,
}

/// Lays the files out, once or again and again.
pub(crate) struct Lister {
    rules: Rules,
    probes: Probes,
    /// The files of the last layout.
    listed: Option<BTreeSet<PathBuf>>,
}

impl Lister {
    pub(crate) fn new(
        pattern: &Pattern,
        task: &Task,
        channel: Option<String>,
        is_live: bool,
    ) -> Result<Self> {
        let matcher = pattern.matcher()?;
        let rules = Rules {
            states_subject: matcher.states(Role::Subject),
            states_time: matcher.states(Role::Time),
            states_slice: matcher.states(Role::Slice),
            pattern: pattern.clone(),
            task: task.clone(),
            channel,
            is_live,
        };
        Ok(Self { rules, probes: Probes::default(), listed: None })
    }

    /// The files of the pattern, with those of `staged` that have since been moved away. Without
    /// them, the few that are left could be read in another way.
    pub(crate) fn files(&self, staged: &[PathBuf]) -> Result<BTreeSet<PathBuf>> {
        let (mut files, matcher) = (self.rules.pattern.files()?, self.rules.pattern.matcher()?);
        for file in staged {
            if !files.contains(file) && !file.exists() && matcher.read(file).is_some() {
                files.insert(file.clone());
            }
        }
        Ok(files)
    }

    /// Whether the last layout was of these files, as they now are.
    pub(crate) fn has_laid_out(&self, files: &BTreeSet<PathBuf>) -> bool {
        self.listed.as_ref() == Some(files) && self.probes.are_current()
    }

    /// A watch leaves out a file that has no time where all the others do, such as an overview that
    /// somebody saves among the frames. An overnight recording must outlast that.
    pub(crate) fn lay_out(&mut self, files: &BTreeSet<PathBuf>) -> Result<Layout> {
        self.listed = Some(files.clone());
        let (rules, mut layout) = (&self.rules, Layout::default());
        let matcher = rules.pattern.matcher()?;
        let (mut matched, mut unfit) = (Vec::new(), Vec::new());
        for file in files {
            match matcher.read(file) {
                Some(parts) => matched.push((file, parts)),
                None => unfit.push(file),
            }
        }
        if let Some(first) = unfit.first() {
            let first = nearby(first);
            layout.left_out.push(format!(
                "files such as {} do not fit the named parts of `frames`, and are left out",
                first.display()
            ));
        }
        let mut groups = BTreeMap::<Option<String>, Vec<Entry>>::new();
        let levels = folder_kinds(&matched);
        for (file, parts) in matched {
            let (name, entry) = entry(file, parts, &levels, &matcher, &rules.task);
            groups.entry(name).or_default().push(entry);
        }
        for (name, mut entries) in groups {
            let is_timed =
                |it: &Entry| it.name.0.iter().any(|it| matches!(it.kind, Kind::Time | Kind::Clock));
            if rules.is_live && 2 * entries.iter().filter(|it| is_timed(it)).count() > entries.len()
            {
                for stray in entries.extract_if(.., |it| !is_timed(it)) {
                    layout.left_out.push(format!(
                        "{} has no time in its name, and is left out",
                        nearby(&stray.path).display()
                    ));
                }
            }
            Group { rules, probes: &mut self.probes, name, entries }.lay_out(&mut layout)?;
        }
        layout.doubts.extend(text::doubts(&layout.subjects));
        Ok(layout)
    }
}

/// For each level of folders, the kind of part that they all are, as `t000` and `t001` are times.
fn folder_kinds(matched: &[(&PathBuf, Matched)]) -> Vec<Option<Kind>> {
    let depth = matched.iter().map(|(_, it)| it.folders.len()).max().unwrap_or(0);
    let kind = |level: usize| {
        let names: BTreeSet<Option<&String>> =
            matched.iter().map(|(_, it)| it.folders.get(level)).collect();
        let mut kinds = names.iter().map(|name| match &Name::read((*name)?).0[..] {
            [only] => Some(only.kind),
            _ => None,
        });
        let first = kinds.next()??;
        let is_part = match first {
            Kind::Time | Kind::Duration | Kind::Slice => true,
            // A lone folder `c1` is likelier a subject.
            Kind::Channel => names.len() > 1 || depth > 1,
            _ => false,
        };
        (is_part && kinds.all(|it| it == Some(first))).then_some(first)
    };
    (0..depth).map(kind).collect()
}

/// A file's parts, and the name of its group.
fn entry(
    file: &Path,
    Matched { folders, stated, stem }: Matched,
    levels: &[Option<Kind>],
    matcher: &Matcher,
    task: &Task,
) -> (Option<String>, Entry) {
    // `embryo1` is a subject, even where `embryo` is a stage.
    let names_subject = Name::read(&stem).all(Kind::Subject).any(|it| {
        task.stages.find(it.text.trim_end_matches(|it: char| it.is_ascii_digit())).is_ok()
    });
    let stem = if names_subject { stem } else { task.stages.unlabelled(&stem) };
    // With a time stated, the pattern says all, and what its wildcards match has no meaning.
    let is_whole = matcher.states(Role::Time);
    let mut name = if is_whole { Name::default() } else { Name::read(&stem) };
    for part in &mut name.0 {
        if Role::ALL.iter().any(|role| matcher.states(*role) && part.kind == (*role).into()) {
            part.kind = Kind::Number;
        }
    }
    let (mut own, has_time) =
        (Vec::new(), [Kind::Time, Kind::Clock, Kind::Duration].iter().any(|it| name.has(*it)));
    for (folder, kind) in folders.into_iter().zip(levels) {
        match kind.filter(|_| !is_whole) {
            Some(Kind::Time | Kind::Duration) if has_time => own.push(folder),
            Some(kind) if !name.has(kind) => name.add(kind, Name::read(&folder).joined(kind)),
            _ => own.push(folder),
        }
    }
    for role in Role::ALL.into_iter().filter(|role| matcher.states(*role)) {
        let mut texts: Vec<&str> =
            stated.iter().filter(|it| it.0 == role).map(|it| it.1.as_str()).collect();
        let read = if matches!(role, Role::Time | Role::Slice) { Value::stated } else { Value::of };
        if role == Role::Subject {
            texts.dedup();
            own = texts.into_iter().map(String::from).collect();
        } else {
            name.add(role.into(), Value::joined(&texts.into_iter().map(read).collect::<Vec<_>>()));
        }
    }
    ((!own.is_empty()).then(|| own.join("/")), Entry { path: file.into(), stem, name })
}

impl Layout {
    fn add(&mut self, name: String, subject: Subject) -> Result<()> {
        let file = nearby(&subject.places[0].files[0]);
        let Some(other) = self.subjects.insert(name.clone(), subject) else { return Ok(()) };
        let other = nearby(&other.places[0].files[0]);
        let message =
            format!("{} and {} are of two subjects named {name}", other.display(), file.display());
        Err(Error::bad_input(message)
            .help("name the part that tells them apart in `frames`, with {subject}"))
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = &String> {
        self.left_out.iter().chain(&self.doubts)
    }

    /// A choice that the first sound frame leaves open would fail every frame. So would a format that
    /// is not read, if no frame is sound.
    pub(crate) fn check_choices(&self) -> Result<()> {
        let mut unsupported = None;
        for place in self.subjects.values().flat_map(|subject| &subject.places) {
            let error = match place.open() {
                Ok(_) => return Ok(()),
                Err(veri_volume::Error::InSlice(_, error)) => *error,
                Err(error) => error,
            };
            if let veri_volume::Error::Choice(_) = error {
                return Err(Error::bad_input(format!("{} {error}", place.files[0].display()))
                    .help(
                        "set that key in the task file; `time = \"all\"` stages every time point",
                    ));
            } else if let veri_volume::Error::Unsupported(_) = error {
                unsupported.get_or_insert(format!("{} {error}", nearby(&place.files[0]).display()));
            }
        }
        unsupported.map_or(Ok(()), |it| Err(Error::bad_input(it)))
    }

    /// Fails if frames that are staged already now have another subject or another order.
    pub(crate) fn check_rows(&self, rows: &[Row]) -> Result<()> {
        let mut places = HashMap::new();
        for (name, subject) in &self.subjects {
            for (index, place) in subject.places.iter().enumerate() {
                for file in &place.files {
                    places.entry((name.as_str(), file, place.time().unwrap_or(0))).or_insert(index);
                }
            }
        }
        let mut before = None;
        for row in rows.iter().filter(|row| row.file.exists()) {
            // A file that is being written again may not show all its time points.
            let index = |time| places.get(&(row.subject.as_str(), &row.file, time)).copied();
            let now = index(row.time.unwrap_or(0));
            let is_in_order =
                |now| before.is_none_or(|(subject, it)| subject != &row.subject || it < now);
            if !now.map_or(index(0).is_some(), is_in_order) {
                return Err(Error::bad_input(format!(
                    "{} was staged as frame {} of {}, and the files that are there now show that it is not",
                    nearby(&row.file).display(), row.frame, row.subject
                ))
                .help("start again; named parts in `frames` settle the layout from the first file on"));
            }
            before = now.map(|now| (&row.subject, now)).or(before);
        }
        Ok(())
    }
}
