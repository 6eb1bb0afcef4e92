//! From the files of one folder to the frames of its subjects.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use veri_error::phrase::{listed, nearby};
use veri_error::{Error, Result};
use veri_volume::{Contents, Origin, Selection};

use super::name::{Atom, Kind, Name, Value};
use super::probes::Probes;
use super::roles::{self, Ambiguity, Entry, Placed, Roles};
use super::{Layout, Place, Rules, Subject, calendar};
use crate::pattern::stem;

const PARTS: &str = "{subject}, {time}, {channel} and {slice}";

/// The files that the pattern gives one name to.
pub(super) struct Group<'a> {
    pub rules: &'a Rules,
    pub probes: &'a mut Probes,
    /// From the pattern's `{subject}`, or the folders that its wildcards matched.
    pub name: Option<String>,
    pub entries: Vec<Entry>,
}

pub(super) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

fn distinct<'a>(values: impl Iterator<Item = &'a Value>) -> Vec<&'a Value> {
    let by_order: BTreeMap<&Vec<Atom>, &Value> = values.map(|it| (&it.order, it)).collect();
    by_order.into_values().collect()
}

impl Group<'_> {
    fn folder_name(&self) -> String {
        let own = || self.rules.pattern.folder().file_name().unwrap_or("subject".as_ref());
        self.name.clone().unwrap_or_else(|| own().to_string_lossy().into())
    }

    /// Whether the folder's own name says that it is one subject, as `embryo_3` does.
    fn is_one_subject(&self) -> bool {
        Name::read(&self.folder_name()).has(Kind::Subject)
    }

    fn probe(&mut self, file: &Path) -> Option<&[Contents]> {
        self.probes.get(file, &self.rules.task.selection)
    }

    pub(super) fn lay_out(mut self, layout: &mut Layout) -> Result<()> {
        let paths: Vec<PathBuf> = self.entries.iter().map(|it| it.path.clone()).collect();
        let first = paths.iter().find_map(|path| Some((path, self.probe(path)?.to_vec())));
        let about = first.as_ref().map(|(_, contents)| contents[0].clone());
        let task = &self.rules.task;
        let mut has_times = |path: &PathBuf| self.probe(path).is_some_and(|it| it[0].times > 1);
        let holds_times = match task.all_times {
            true => paths.iter().any(&mut has_times),
            false => task.selection.time.is_none() && about.as_ref().is_some_and(|it| it.times > 1),
        };
        let is_in_set = about.as_ref().is_some_and(|it| it.origin != Origin::default());
        let mut roles = self.roles(holds_times, is_in_set, layout);
        // Times in the names and in the files too may be a stack that is wrongly labelled. Unless
        // the task says which it is, the first frame is then refused, with the ways to say so.
        let is_named_in_time = |it: &Roles| !it.files.iter().all(|it| it.time.order.is_empty());
        let is_unclear = !is_in_set && roles.as_ref().map_or(true, is_named_in_time);
        let takes_times = task.all_times || holds_times && !is_unclear;
        if holds_times && !takes_times {
            roles = self.roles(false, is_in_set, layout).or(roles);
        }
        let Roles { mut files, odd_words, .. } = roles?;
        if let Some((a, b)) = odd_words {
            let [a, b] = [a, b].map(|index| file_name(&files[index].path));
            layout
                .doubts
                .push(format!("{a} and {b} differ in their words, and are taken as one series"));
        }
        let Some((selection, channel)) = self.choose_channel(&mut files, about.as_ref(), layout)?
        else {
            return Ok(());
        };
        let is_stack = about.as_ref().is_some_and(|it| it.depth > 1 && it.origin.slice.is_none());
        if let ([a, b, ..], true) = (&distinct(files.iter().map(|it| &it.slice))[..], is_stack)
            && !self.rules.states_slice
        {
            let message = format!(
                "{} and {} name slices, and their files are stacks already",
                a.text, b.text
            );
            return Err(self.error(message, 0, holds_times));
        }
        let are_several = distinct(files.iter().map(|it| &it.subject)).len() > 1;
        let mut subjects = BTreeMap::<Vec<Atom>, Vec<Placed>>::new();
        files
            .into_iter()
            .for_each(|it| subjects.entry(it.subject.order.clone()).or_default().push(it));
        for files in subjects.into_values() {
            let own = &files[0].subject.text;
            let name = match &self.name {
                Some(folder) if are_several => Some(format!("{folder}/{own}")),
                Some(folder) => Some(folder.clone()),
                None if are_several || !own.is_empty() && !self.is_one_subject() => {
                    Some(own.clone())
                }
                None => None,
            };
            let volumes = self.volumes(files, layout)?;
            let template = first.as_ref().map(|(path, contents)| (path.as_path(), &contents[..]));
            for (position, places) in self.places(&volumes, template, &selection, takes_times) {
                let name = match (name.clone(), position) {
                    (Some(name), Some(position)) => format!("{name}/{position}"),
                    (name, position) => name.or(position).unwrap_or_else(|| self.folder_name()),
                };
                layout.add(name, Subject { places, channel: channel.clone() })?;
            }
        }
        Ok(())
    }

    /// By the names where their labels tell all, and otherwise with the metadata's help.
    fn roles(&mut self, holds_times: bool, is_in_set: bool, layout: &mut Layout) -> Result<Roles> {
        let mut found = roles::roles(&self.entries, holds_times);
        if is_in_set && found.as_ref().map_or(true, |it| it.is_time_assumed) {
            self.add_origins(layout)?;
            found = roles::roles(&self.entries, holds_times);
        }
        let differ = |kind| {
            let values: Vec<Value> = self.entries.iter().map(|it| it.name.joined(kind)).collect();
            distinct(values.iter()).len() > 1
        };
        let has = |kind| self.entries.iter().any(|it| it.name.has(kind));
        let mut entries = self.entries.clone();
        match found {
            // In the folder `e1`, the number of `embryo_007` can only be the time.
            Err(Ambiguity::SubjectsOrTimes(..)) if self.is_one_subject() => {
                let parts = entries.iter_mut().flat_map(|entry| &mut entry.name.0);
                parts.filter(|it| it.kind == Kind::Subject).for_each(|it| it.kind = Kind::Number);
                found = roles::roles(&entries, holds_times);
            }
            // Whole series with different words, such as `control` and `mutant`, are subjects.
            Err(_)
                if holds_times
                    && differ(Kind::Word)
                    && !has(Kind::Time)
                    && !differ(Kind::Channel)
                    && !self.rules.states_subject =>
            {
                for entry in &mut entries {
                    entry.name = Name::default();
                    entry.name.add(Kind::Subject, Value::of(stem(&file_name(&entry.path))));
                }
                found = roles::roles(&entries, holds_times);
            }
            _ => {}
        }
        found.map_err(|ambiguity| self.explain(&ambiguity, holds_times))
    }

    /// Gives each name the parts that it lacks and that the file's metadata has.
    fn add_origins(&mut self, layout: &mut Layout) -> Result<()> {
        let mut placed = Vec::new();
        for entry in self.entries.clone() {
            match self.probe(&entry.path).map(|it| it[0].origin) {
                Some(origin) => placed.push((entry, origin)),
                None => {
                    let file = nearby(&entry.path);
                    let message = format!(
                        "{} cannot be read, and only its metadata gives its place",
                        file.display()
                    );
                    if !self.rules.is_live && entry.path.exists() {
                        return Err(Error::bad_input(message)
                            .help(format!("mend it, or name its parts in `frames` with {PARTS}")));
                    }
                    layout.doubts.extend(entry.path.exists().then_some(message));
                }
            }
        }
        let has_positions = placed.iter().any(|(_, it)| it.position != placed[0].1.position);
        for (Entry { name, .. }, Origin { position, time, channel, slice }) in &mut placed {
            let parts = [
                (
                    Kind::Subject,
                    "pos",
                    position.filter(|_| has_positions && !self.rules.states_subject),
                ),
                (Kind::Time, "t", *time),
                (Kind::Channel, "c", *channel),
                (Kind::Slice, "z", *slice),
            ];
            for (kind, label, index) in parts {
                if let Some(index) = index.filter(|_| !name.has(kind)) {
                    name.add(kind, Value::indexed(label, index));
                }
            }
        }
        self.entries = placed.into_iter().map(|(entry, _)| entry).collect();
        Ok(())
    }

    fn explain(&self, ambiguity: &Ambiguity, holds_times: bool) -> Error {
        let (Ambiguity::Unlike(a, b, _)
        | Ambiguity::Unexplained(a, b)
        | Ambiguity::SubjectsOrTimes(a, b)) = *ambiguity;
        let [first, second] = [a, b].map(|index| &self.entries[index]);
        let [one, other] = [first, second].map(|it| nearby(&it.path).display().to_string());
        let [bare_one, bare_other] = [first, second].map(|it| Value::of(&it.stem).order);
        let has_label = |it: &Entry| {
            self.rules.task.stages.unlabelled(&file_name(&it.path)) != file_name(&it.path)
        };
        match ambiguity {
            Ambiguity::Unlike(.., what) => {
                let help = format!(
                    "narrow `frames` to the frames, or name their parts in it with {PARTS}"
                );
                Error::bad_input(format!("{one} has {what} in its name, and {other} has none"))
                    .help(help)
            }
            _ if bare_one == bare_other && (has_label(first) || has_label(second)) => {
                Error::bad_input(format!(
                    "only a stage's name tells {one} from {other}, so their order is not known"
                ))
                .help("number a subject's files in one run, from its first frame to its last")
            }
            _ if self.rules.states_time => {
                Error::bad_input(format!("by `frames`, {one} and {other} are the same frame"))
                    .help(format!("name the part in which they differ, with one of {PARTS}"))
            }
            _ if holds_times => {
                let message =
                    format!("{one} and {other} may be two subjects, or two parts of one recording");
                self.error(message, a, holds_times)
            }
            Ambiguity::SubjectsOrTimes(..) => {
                let message = format!("{one} and {other} may be two subjects, or two times of one");
                Error::bad_input(message)
                    .help("write {time} or {subject} in `frames`, in place of that number")
            }
            Ambiguity::Unexplained(..) => {
                let message = format!(
                    "it is not clear whether {one} and {other} differ in subject, time, channel or slice"
                );
                self.error(message, a, holds_times)
            }
        }
    }

    fn error(&self, message: String, sample: usize, holds_times: bool) -> Error {
        let entry = &self.entries[sample];
        let name = file_name(&entry.path);
        let example =
            roles::example(&self.entries, entry, holds_times) + &name[stem(&name).len()..];
        let mut help = format!("name the parts in `frames` with {PARTS}");
        if example.contains('{') && !example.contains('\0') {
            help += &format!("; a guess to check is \"{example}\"");
        }
        Error::bad_input(message).help(help)
    }

    /// Keeps the files of the task's channel. Gives what is left to select within each, and the
    /// channel in words. A watch gets `None` while that channel has no file.
    fn choose_channel(
        &self,
        files: &mut Vec<Placed>,
        about: Option<&Contents>,
        layout: &mut Layout,
    ) -> Result<Option<(Selection, Option<String>)>> {
        let Rules { task, channel: name, is_live, .. } = self.rules;
        let (selection, index) = (task.selection.clone(), task.selection.channel);
        let all: Vec<Value> =
            distinct(files.iter().map(|it| &it.channel)).into_iter().cloned().collect();
        let is_in_files = all.len() < 2 && about.is_some_and(|it| it.channels > 1);
        if name.is_none()
            && (all.iter().all(|it| it.order.is_empty())
                || is_in_files
                || index.is_none() && all.len() < 2)
        {
            return Ok(Some((selection, index.map(|index| index.to_string()))));
        }
        let names = listed(all.iter().map(|it| format!("{:?}", it.text)));
        let place = nearby(files[0].path.parent().unwrap_or(&files[0].path));
        let refuse = |why: String| {
            let help = format!(
                "write channel = {:?}; if these are subjects, put {{subject}} in their place in `frames`",
                all[0].text
            );
            Error::bad_input(format!(
                "the files in {} are of the channels {names}, and {why}",
                place.display()
            ))
            .help(help)
        };
        let chosen = match (name, index) {
            (Some(name), _) if all[0].order.is_empty() => {
                return Err(Error::bad_input(format!("no file's name has the channel {name:?}"))
                    .help("a channel within a file is chosen by its number, from 0"));
            }
            (Some(name), _) => {
                let wanted = Value::of(name).order;
                let has =
                    |it: &&Value| it.order.windows(wanted.len().max(1)).any(|it| it == wanted);
                let alike: Vec<&Value> = all.iter().filter(has).collect();
                let only = alike.first().copied().filter(|_| alike.len() == 1);
                all.iter().find(|it| it.order == wanted).or(only)
            }
            (None, Some(index)) => {
                let numbered = all.iter().find(|it| it.counter() == Some(index as u64));
                let has_order = all.len() == 1 || all.iter().all(|it| it.counter().is_some());
                match (numbered, all.get(index)) {
                    (Some(a), Some(b)) if a.order != b.order => {
                        return Err(refuse(format!(
                            "{index} could mean {:?} or {:?}",
                            a.text, b.text
                        )));
                    }
                    _ if !has_order => return Err(refuse("those have no numbers".into())),
                    (numbered, counted) => numbered.or(counted),
                }
            }
            (None, None) => return Err(refuse("none is chosen".into())),
        };
        let Some(chosen) = chosen else {
            let wanted = name.clone().or(index.map(|it| it.to_string())).unwrap_or_default();
            let error = refuse(format!("{wanted} is not one of them"));
            layout.doubts.push(error.message.clone());
            return if *is_live { Ok(None) } else { Err(error) };
        };
        files.retain(|file| file.channel.order == chosen.order);
        Ok(Some((
            Selection { channel: None, ..selection },
            Some(format!("{} of {}", chosen.text, listed(all.iter().map(|it| &it.text)))),
        )))
    }

    /// One subject's files by time, and each time's by slice.
    fn volumes(&self, mut files: Vec<Placed>, layout: &mut Layout) -> Result<Vec<Vec<Placed>>> {
        calendar::order_dates(&mut files)?;
        files.sort_by(|a, b| (&a.time.order, &a.slice.order).cmp(&(&b.time.order, &b.slice.order)));
        match calendar::doubt(&files) {
            Some(doubt) if !self.rules.states_time => {
                let help =
                    "put the date in the names; if that order is right, write {time} in `frames`";
                return Err(Error::bad_input(doubt).help(help));
            }
            doubt => layout.doubts.extend(doubt),
        }
        let slices: BTreeSet<&Vec<Atom>> = files.iter().map(|it| &it.slice.order).collect();
        let volumes: Vec<Vec<Placed>> =
            files.chunk_by(|a, b| a.time.order == b.time.order).map(Vec::from).collect();
        if let [a, b, ..] = &volumes[..]
            && slices.len() > 1
            && volumes.iter().all(|volume| volume.len() == 1)
        {
            let [a, b] = [a, b].map(|it| nearby(&it[0].path).display().to_string());
            return Err(Error::bad_input(format!(
                "it is not clear whether {a} and {b} are two frames, or two slices of one"
            ))
            .help(
                "write {time} or {slice} in `frames` for the part that says, and * for the other",
            ));
        }
        if let Some(short) = volumes.iter().find(|volume| volume.len() < slices.len()) {
            let (name, count, all) = (nearby(&short[0].path), short.len(), slices.len());
            layout.doubts.push(format!(
                "the frame of {} has files for {count} of {all} slices",
                name.display()
            ));
        }
        Ok(volumes)
    }

    /// The frames of each position in the files. `template` is a file that could be read, with its
    /// contents. The others are taken to be like it, unless their times must be counted.
    fn places(
        &mut self,
        volumes: &[Vec<Placed>],
        template: Option<(&Path, &[Contents])>,
        selection: &Selection,
        takes_times: bool,
    ) -> BTreeMap<Option<String>, Vec<Place>> {
        let mut positions = BTreeMap::<_, Vec<Place>>::new();
        for volume in volumes {
            let file = volume[0].path.as_path();
            // The positions of a set, or of a subject's only file, are the file's own.
            let is_read = takes_times || volumes.len() == 1;
            let own = is_read.then(|| Some((file, self.probe(file)?.to_vec()))).flatten();
            let unread = [None];
            let (base, contents) = match (&own, template) {
                (Some((file, contents)), _) => (*file, contents.iter().map(Some).collect()),
                (None, Some((path, contents))) => (path, contents.iter().map(Some).collect()),
                (None, None) => (file, unread.to_vec()),
            };
            for about in contents {
                let inner = about
                    .and_then(|it| it.path.strip_prefix(base).ok())
                    .filter(|it| *it != Path::new(""));
                let path = |it: &Placed| inner.map_or(it.path.clone(), |inner| it.path.join(inner));
                let files: Vec<PathBuf> = volume.iter().map(path).collect();
                // A file that cannot be read is one frame, which then fails and names it.
                let times = about.filter(|_| takes_times && own.is_some()).map_or(1, |it| it.times);
                let place = |time: usize| Place {
                    files: files.clone(),
                    counter: volume[0].time.counter().filter(|_| times == 1),
                    is_time_point: takes_times,
                    selection: Selection {
                        time: if takes_times { Some(time) } else { selection.time },
                        position: about.and_then(|it| it.position).or(selection.position),
                        ..selection.clone()
                    },
                };
                positions
                    .entry(about.and_then(|it| it.name.clone()))
                    .or_default()
                    .extend((0..times).map(place));
            }
        }
        positions
    }
}
