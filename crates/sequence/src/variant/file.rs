//! Reads a variant's TOML file, and the files that it names.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use veri_error::{Error, Result};
use veri_kernel::Digest;
use veri_models::Image;
use veri_volume::{ImageFile, Selection, View};

use super::{Loaded, Reference, Single, Turn, Variant};
use crate::likeness::Likeness;
use crate::{Stages, Task};

/// Calls for one frame. Past this a mistyped number is likelier than a plan.
const MOST_CALLS: usize = 25;
/// Pipelines within pipelines. It also ends a file that names itself.
const MOST_DEPTH: usize = 4;
/// Reference pictures in one request: providers take 100 pictures, and a frame has up to 9.
const MOST_REFERENCES: usize = 90;
/// Bytes of a variant, a prompt or a reference picture that is not a TIFF.
const LARGEST: u64 = 32 << 20;
const DEFAULT_HISTORY: usize = 3;

/// By the name that users give, or that a built-in variant gives.
const BUILT_IN: [(&str, &str); 5] = [
    ("default", include_str!("../../variants/default.toml")),
    ("c-elegans", include_str!("../../variants/c-elegans.toml")),
    ("../prompts/default_v1.md", include_str!("../../prompts/default_v1.md")),
    ("../prompts/c_elegans_v1.md", include_str!("../../prompts/c_elegans_v1.md")),
    ("../prompts/c_elegans_folding_v1.md", include_str!("../../prompts/c_elegans_folding_v1.md")),
];

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    prompt: Option<String>,
    prompt_file: Option<PathBuf>,
    views: Option<Vec<View>>,
    history: Option<usize>,
    references: BTreeMap<String, Vec<PathBuf>>,
    routes: Vec<Route>,
    turns: Vec<TurnKeys>,
    slices: usize,
    vote: Option<PathBuf>,
    times: Option<usize>,
    ensemble: Option<Vec<PathBuf>>,
    experts: Option<[PathBuf; 2]>,
    arbiter: Option<PathBuf>,
}

#[derive(PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Route {
    after: Vec<String>,
    prompt: Option<String>,
    prompt_file: Option<PathBuf>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TurnKeys {
    prompt: Option<String>,
    prompt_file: Option<PathBuf>,
    views: Vec<View>,
    after: Vec<String>,
    fresh: bool,
}

impl Loaded {
    /// `name` is `default`, `c-elegans` or the path of a TOML file.
    pub fn load(name: &Path, task: &Task) -> Result<Self> {
        let mut loader = Loader { task, references: BTreeMap::new() };
        let variant = loader.variant(Path::new(""), name, 0)?;
        Ok(Self { variant, references: loader.references })
    }
}

struct Loader<'a> {
    task: &'a Task,
    references: BTreeMap<Digest, Reference>,
}

fn built_in(name: &Path) -> Option<&'static str> {
    BUILT_IN.iter().find(|(known, _)| name == Path::new(known)).map(|(_, text)| *text)
}

fn bytes(path: &Path) -> Result<Vec<u8>> {
    let unreadable = |why: &dyn std::fmt::Display| {
        Error::bad_input(format!("cannot read {}: {why}", path.display()))
    };
    let about = path.metadata().map_err(|error| unreadable(&error))?;
    if !about.is_file() || about.len() > LARGEST {
        return Err(unreadable(&format!("it is not a file of at most {} MiB", LARGEST >> 20)));
    }
    fs::read(path).map_err(|error| unreadable(&error))
}

/// The text of a file that a person saved, in UTF-8 or UTF-16.
pub(crate) fn text(path: &Path) -> Result<String> {
    let bytes = bytes(path)?;
    let mut builder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    let text = std::io::read_to_string(builder.utf8_passthru(true).strip_bom(true).build(&*bytes));
    text.map(|text| text.replace("\r\n", "\n")).map_err(|_| {
        Error::bad_input(format!("{} is not UTF-8", path.display())).help("save it again as UTF-8")
    })
}

impl Loader<'_> {
    fn variant(&mut self, folder: &Path, name: &Path, depth: usize) -> Result<Variant> {
        if depth > MOST_DEPTH {
            let message =
                format!("pipelines nest more than {MOST_DEPTH} deep, or one names itself");
            return Err(Error::bad_input(message));
        }
        let (path, own) =
            (folder.join(name), built_in(name).filter(|_| name.extension().is_none()));
        let source = own.map_or_else(|| text(&path), |text| Ok(text.into())).map_err(|error| {
            error.help("a variant is `default`, `c-elegans` or the path of a TOML file")
        })?;
        let keys: Keys = toml::from_str(&source).map_err(|error| {
            let before =
                source.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
            let line = before.matches('\n').count() + 1;
            Error::bad_input(error.message()).at(format_args!("{}:{line}", path.display()))
        })?;
        let folder = own.is_none().then(|| path.parent().unwrap_or(folder));
        if name == Path::new("c-elegans") {
            self.require_c_elegans()?;
        }
        // An error from a nested variant already names its own file.
        let locate = |error: Error| match error.place {
            Some(_) => error,
            None => error.at(path.display()),
        };
        self.build(keys, folder, depth).map_err(locate)
    }

    fn require_c_elegans(&self) -> Result<()> {
        let known = Stages::default();
        let other = self.task.stages.names().iter().find(|name| known.find(name).is_err());
        other.map_or(Ok(()), |name| {
            Err(Error::bad_input(format!(
                "the variant c-elegans does not describe the stage {name:?}"
            ))
            .help(format!("its stages are {}", known.names().join(", "))))
        })
    }

    /// A built-in variant has no `folder`.
    fn build(&mut self, mut keys: Keys, folder: Option<&Path>, depth: usize) -> Result<Variant> {
        let (vote, times, ensemble) = (keys.vote.take(), keys.times.take(), keys.ensemble.take());
        let (experts, arbiter) = (keys.experts.take(), keys.arbiter.take());
        let is_pipeline = keys == Keys::default();
        let mut member =
            |name: &PathBuf| self.variant(folder.unwrap_or("".as_ref()), name, depth + 1);
        let too_many =
            || Error::bad_input(format!("a pipeline has 2 to {MOST_CALLS} calls a frame"));
        let polls = |count| (2..=MOST_CALLS).contains(&count).then_some(count).ok_or_else(too_many);
        let variant = match (vote, times, ensemble, experts, arbiter) {
            (None, None, None, None, None) => Variant::Single(self.single(keys, folder)?),
            (Some(name), times, None, None, None) if is_pipeline => {
                Variant::Poll(vec![member(&name)?; polls(times.unwrap_or(3))?])
            }
            (None, None, Some(names), None, None) if is_pipeline => {
                polls(names.len())?;
                Variant::Poll(names.iter().map(member).collect::<Result<_, _>>()?)
            }
            (None, None, None, Some([first, second]), Some(arbiter)) if is_pipeline => {
                let experts = Box::new([member(&first)?, member(&second)?]);
                let Variant::Single(arbiter) = member(&arbiter)? else {
                    return Err(Error::bad_input("an arbiter cannot itself be a pipeline"));
                };
                Variant::Arbitrated { experts, arbiter }
            }
            _ => {
                return Err(Error::bad_input("these keys do not make one variant or one pipeline")
                    .help("a pipeline has only `vote` and `times`, or `ensemble`, or `experts` and `arbiter`"));
            }
        };
        let calls =
            variant.singles().iter().fold(0, |all: usize, it| all.saturating_add(it.most_calls()));
        if calls > MOST_CALLS {
            let message =
                format!("this may take {calls} calls a frame, and the limit is {MOST_CALLS}");
            return Err(Error::bad_input(message));
        }
        Ok(variant)
    }

    fn single(&mut self, keys: Keys, folder: Option<&Path>) -> Result<Single> {
        let stages = &self.task.stages;
        let prompt = |inline: Option<String>, file: Option<PathBuf>| match (inline, file, folder) {
            (Some(_), Some(_), _) => {
                Err(Error::bad_input("give `prompt` or `prompt_file`, not both"))
            }
            (None, Some(file), Some(folder)) => text(&folder.join(file)).map(Some),
            (None, Some(file), None) => Ok(built_in(&file).map(String::from)),
            (inline, None, _) => Ok(inline),
        };
        let mut routes = BTreeMap::new();
        for Route { after, prompt: inline, prompt_file } in keys.routes {
            let prompt = prompt(inline, prompt_file)?;
            let prompt = prompt
                .ok_or_else(|| Error::bad_input("a route needs `prompt` or `prompt_file`"))?;
            // A task may use only some of a built-in variant's stages.
            for label in after.iter().filter(|label| folder.is_some() || stages.find(label).is_ok())
            {
                if routes
                    .insert(stages.names()[stages.find(label)?].clone(), prompt.clone())
                    .is_some()
                {
                    return Err(Error::bad_input(format!("two routes follow the stage {label:?}")));
                }
            }
        }
        let mut turns = Vec::new();
        for TurnKeys { prompt: inline, prompt_file, views, after, fresh } in keys.turns {
            let prompt = prompt(inline, prompt_file)?.filter(|it| !it.trim().is_empty());
            let prompt =
                prompt.ok_or_else(|| Error::bad_input("a turn needs `prompt` or `prompt_file`"))?;
            let after = after.iter().map(|label| Ok(stages.names()[stages.find(label)?].clone()));
            turns.push(Turn { prompt, views, after: after.collect::<Result<_>>()?, fresh });
        }
        let views = keys.views.unwrap_or(vec![View::ThreeView]);
        if views.is_empty() || (1..views.len()).any(|at| views[..at].contains(&views[at])) {
            return Err(Error::bad_input(
                "`views` must name at least one view, and each only once",
            ));
        }
        let mut references = Vec::new();
        for (label, files) in keys.references {
            let rank = stages.find(&label)?;
            for file in files {
                let pictures = self.reference(&folder.unwrap_or("".as_ref()).join(file), &views)?;
                references.extend(pictures.into_iter().map(|digest| (rank, digest)));
                if references.len() > MOST_REFERENCES {
                    let message = format!("the references are over {MOST_REFERENCES} pictures");
                    return Err(Error::bad_input(message));
                }
            }
        }
        references.sort_by_key(|(rank, _)| *rank);
        Ok(Single {
            prompt: prompt(keys.prompt, keys.prompt_file)?.unwrap_or(BUILT_IN[2].1.into()),
            routes,
            turns,
            slices: keys.slices,
            views,
            history: keys.history.unwrap_or(DEFAULT_HISTORY),
            references: references
                .into_iter()
                .map(|(rank, it)| (stages.names()[rank].clone(), it))
                .collect(),
        })
    }

    /// A TIFF or an OME-Zarr image is drawn as a frame is. Any other picture is sent as it is.
    fn reference(&mut self, path: &Path, views: &[View]) -> Result<Vec<Digest>> {
        let unusable =
            |why: String| Error::bad_input(format!("the reference {} {why}", path.display()));
        let draw = |file: ImageFile| {
            let selection = &self.task.selection;
            // The task's channel may be a choice among files, of which this is one.
            let single = || file.volume(&Selection { channel: None, ..selection.clone() });
            let volume = file.volume(selection).or_else(|error| single().map_err(|_| error))?;
            Ok(volume.draw(views, |picture| picture.png())?.pictures)
        };
        let pictures = match ImageFile::open(path) {
            Ok(file) if file.is_photo() => vec![bytes(path)?],
            Err(veri_volume::Error::NotImage) => vec![bytes(path)?],
            opened => opened.and_then(draw).map_err(|error| unusable(error.to_string()))?,
        };
        let keep = |bytes: Vec<u8>| {
            let read = Image::new(bytes).and_then(|image| Ok((image.pixels()?, image)));
            let (pixels, image) =
                read.map_err(|error| unusable(format!("is of no use: {error}")))?;
            let (digest, likenesses) = (image.digest(), Likeness::of_reference(&pixels));
            self.references.insert(digest, Reference { image, file: path.into(), likenesses });
            Ok(digest)
        };
        pictures.into_iter().map(keep).collect()
    }
}
