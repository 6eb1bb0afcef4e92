//! Draws the views that a variant needs, and remembers them by the file's content.
//!
//! The cache holds only hashes. The pictures are the store's blobs, so they go when their runs do.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};
use tokio::sync::Semaphore;
use veri_kernel::Digest;
use veri_store::{Recorder, Store};
use veri_volume::{Error, Picture, View};

use crate::Stop;
use crate::layout::Place;
use crate::record::Shot;

/// Changes whenever the same file would be drawn differently.
pub(crate) const DRAWING: u32 = 2;
/// The coarsest clock of any file system. A file younger than this can change and keep its times.
const CLOCK_TICK: Duration = Duration::from_secs(2);
/// Frames drawn at once in this process. Each already uses every core; a second hides disk waits.
static DRAWERS: Semaphore = Semaphore::const_new(2);

pub(crate) struct Rendered {
    pub content: Digest,
    pub depth: usize,
    pub pictures: Vec<Shot>,
    pub is_blank: bool,
    pub notes: Vec<String>,
}

/// Differs after any write to a file: its identity, its size and its times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Stamp([u64; 3], [i64; 4]);

impl Stamp {
    pub(crate) fn of(path: &Path) -> io::Result<Self> {
        let it = path.metadata()?;
        Ok(Self(
            [it.dev(), it.ino(), it.len()],
            [it.ctime(), it.ctime_nsec(), it.mtime(), it.mtime_nsec()],
        ))
    }

    fn is_old(self) -> bool {
        let changed = UNIX_EPOCH + Duration::from_secs(self.1[0].max(0) as u64 + 1);
        SystemTime::now().duration_since(changed).is_ok_and(|age| age > CLOCK_TICK)
    }
}

/// One entry of the cache. Losing or failing to write it costs only time.
struct CacheEntry(PathBuf);

impl CacheEntry {
    fn new(store: &Store, key: Value) -> Self {
        Self(store.cache().join("frames").join(Digest::of(key.to_string()).to_string()))
    }

    fn recall<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&fs::read(&self.0).ok()?).ok()
    }

    fn keep(&self, value: &impl Serialize) -> io::Result<()> {
        let folder = self.0.parent().unwrap_or(&self.0);
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&serde_json::to_vec(value)?)?;
        Ok(file.persist(&self.0).map(drop)?)
    }
}

pub(crate) fn stamps(files: &[PathBuf]) -> io::Result<Vec<Stamp>> {
    files.iter().map(|file| Stamp::of(file)).collect()
}

/// The SHA-256 of one file. That of several covers their places within `root` too, since an OME-Zarr
/// chunk's name is its position. Hashing takes longer than drawing, so files that have not changed
/// are hashed once.
pub(crate) fn content_hash(store: &Store, root: &Path, files: &[PathBuf]) -> io::Result<Digest> {
    let stamps = stamps(files)?;
    let names: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
    let memo = CacheEntry::new(store, json!([names, stamps]));
    let is_old = stamps.iter().all(|stamp| stamp.is_old());
    if let Some(digest) = memo.recall() {
        return Ok(digest);
    }
    let mut each = Vec::new();
    for file in files {
        let mut hasher = Sha256::new();
        io::copy(&mut io::BufReader::with_capacity(1 << 18, File::open(file)?), &mut hasher)?;
        let place = file.strip_prefix(root).map(Path::to_string_lossy).unwrap_or_default();
        each.push((place, Digest::from(<[u8; 32]>::from(hasher.finalize()))));
    }
    let digest = match &each[..] {
        [(place, only)] if place.is_empty() => *only,
        _ => Digest::of(json!(each).to_string()),
    };
    if is_old {
        let _ = memo.keep(&digest);
    }
    Ok(digest)
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    File(#[from] Error),
    #[error(transparent)]
    Store(#[from] veri_store::StoreError),
}

async fn in_turn<T: Send + 'static>(
    draw: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<Result<T, Error>, Stop> {
    let _turn = DRAWERS.acquire().await;
    match tokio::task::spawn_blocking(draw).await.map_err(Stop::infrastructure)? {
        Ok(drawn) => Ok(Ok(drawn)),
        Err(Fault::File(error)) => Ok(Err(error)),
        Err(Fault::Store(error)) => Err(error.into()),
    }
}

pub(crate) async fn render(
    recorder: &Recorder,
    place: &Place,
    views: Vec<View>,
) -> Result<Result<Rendered, Error>, Stop> {
    let (recorder, place) = (recorder.clone(), place.clone());
    in_turn(move || draw(&recorder, &place, &views)).await
}

/// Slices numbered from 1, of a frame that still has this content.
pub(crate) async fn render_slices(
    recorder: &Recorder,
    place: &Place,
    content: Digest,
    numbers: &[usize],
) -> Result<Result<Vec<Shot>, Error>, Stop> {
    let (recorder, place) = (recorder.clone(), place.clone());
    let slices: Vec<usize> = numbers.iter().map(|number| number - 1).collect();
    let draw = move || {
        let volume = place.open()?;
        let pictures = volume.draw_slices(&slices)?;
        if content_hash(recorder.run().store(), &place.files[0], volume.files()).ok()
            != Some(content)
        {
            return Err(Error::changed().into());
        }
        pictures.into_iter().map(|picture| keep(&recorder, (picture.png(), picture))).collect()
    };
    in_turn(draw).await
}

fn keep(
    recorder: &Recorder,
    (png, Picture { view, caption, .. }): (Vec<u8>, Picture),
) -> Result<Shot, Fault> {
    Ok(Shot { view, caption, picture: recorder.put_exact(&png)? })
}

/// One view of a volume, with what was found in drawing it.
#[derive(Deserialize, Serialize)]
struct Cached {
    shots: Vec<Shot>,
    is_blank: bool,
    notes: Vec<String>,
}

fn draw(recorder: &Recorder, place: &Place, views: &[View]) -> Result<Rendered, Fault> {
    let (store, before) = (recorder.run().store(), stamps(&place.files).map_err(Error::from)?);
    let volume = place.open()?;
    let of_chunks = stamps(volume.files()).map_err(Error::from)?;
    let content = content_hash(store, &place.files[0], volume.files()).map_err(Error::from)?;
    let key = |view| json!([DRAWING, content, volume.form(), place.selection, view]);
    let memo = |view: View| CacheEntry::new(store, key(view));
    let is_held = |it: &Cached| it.shots.iter().all(|it| store.blobs().get(it.picture).is_ok());
    let mut rendered = Rendered {
        content,
        depth: volume.depth(),
        pictures: Vec::new(),
        is_blank: false,
        notes: Vec::new(),
    };
    let mut missing = Vec::new();
    for view in views {
        match memo(*view).recall().filter(is_held) {
            Some(Cached { shots, is_blank, notes }) => {
                rendered.pictures.extend(shots);
                (rendered.is_blank, rendered.notes) = (is_blank, notes);
            }
            None => missing.push(*view),
        }
    }
    if !missing.is_empty() {
        let drawing = volume.draw(&missing, |picture| (picture.png(), picture))?;
        (rendered.is_blank, rendered.notes) = (drawing.is_blank, drawing.notes);
        for picture in drawing.pictures {
            rendered.pictures.push(keep(recorder, picture)?);
        }
    }
    // An OME-Zarr folder changes with every other time point, so only its chunks count.
    let is_unchanged = |files, stamps_then| stamps(files).ok() == Some(stamps_then);
    if !is_unchanged(volume.files(), of_chunks)
        || !place.files[0].is_dir() && !is_unchanged(&place.files, before)
    {
        return Err(Error::changed().into());
    }
    for view in missing {
        let shots = rendered.pictures.iter().filter(|it| it.view == view).cloned().collect();
        let _ = memo(view).keep(&Cached {
            shots,
            is_blank: rendered.is_blank,
            notes: rendered.notes.clone(),
        });
    }
    rendered.pictures.sort_by_key(|shot| shot.view);
    Ok(rendered)
}
