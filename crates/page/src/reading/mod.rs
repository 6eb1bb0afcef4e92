//! What a screenshot says and where. It is worked out once for each screenshot.

mod edges;
mod lines;
mod pieces;
mod script;
mod tesseract;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use veri_error::Result;
use veri_kernel::Digest;

pub(crate) use self::lines::find as find_lines;
pub(crate) use self::tesseract::{Cutting, Magnification, Tesseract};
use crate::bounds::{Bounds, BoxIndex};
use crate::colour::Colour;
use crate::ink::Ink;
use crate::spelling::{counts, joined};
use crate::{Instruments, Source};

/// Part of a cached reading's name. Raise it when the same screenshot would be read differently.
const METHOD: u32 = 6;
/// Tesseract's confidence, of 100, from which a word is taken as read. Icons rarely reach it.
const CONFIDENT: u8 = 80;

#[derive(Serialize, Deserialize)]
pub(crate) struct Reading {
    pub(crate) lines: Vec<Line>,
    /// Tesseract's languages, joined by `+`.
    pub(crate) lang: String,
    /// Says which language pack would read the text, if it is not installed.
    pub(crate) missing_language: Option<String>,
}

/// Words on one row that no wide gap parts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Line {
    pub(crate) bounds: Bounds,
    pub(crate) words: Vec<ReadWord>,
    /// Whether it lies in a photograph or drawing, where a page may keep it as pixels.
    pub(crate) pictorial: bool,
    /// Whether the screenshot's edge cuts through it.
    pub(crate) cut: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ReadWord {
    pub(crate) text: String,
    pub(crate) bounds: Bounds,
    pub(crate) confidence: u8,
}

impl ReadWord {
    pub(crate) fn length(&self) -> usize {
        self.text.chars().filter(|&c| counts(c)).count()
    }
}

pub(crate) fn text_of(words: &[ReadWord]) -> String {
    joined(words.iter().map(|word| word.text.as_str()))
}

/// How many characters were read with confidence; none unless they are most of the words.
pub(crate) fn confident_length(words: &[ReadWord]) -> usize {
    let all: usize = words.iter().map(ReadWord::length).sum();
    let sure = words.iter().filter(|word| word.confidence >= CONFIDENT).map(ReadWord::length).sum();
    if 2 * sure >= all { sure } else { 0 }
}

impl Line {
    /// Whether it has the shape of text, whatever was read in it.
    pub(crate) fn looks_like_text(&self) -> bool {
        !self.pictorial && self.bounds.width() >= 3 * self.bounds.height()
    }

    /// Whether it was read well enough to make a claim.
    pub(crate) fn is_legible(&self) -> bool {
        !self.cut && confident_length(&self.words) > 0
    }
}

/// The lines of a screenshot, from the top, and the version of the program that read them. Without
/// `lang`, the language follows from the script.
pub(crate) async fn read(
    source: &Arc<Source>,
    lang: Option<&str>,
    instruments: &Instruments,
) -> Result<(Reading, String)> {
    let (tesseract, first) = (instruments.tesseract()?, lang.unwrap_or(script::DEFAULT));
    let (version, installed) = tokio::try_join!(tesseract.version(), tesseract.require(first))?;
    let choice = lang.map_or_else(|| format!("{installed:?}"), str::to_owned);
    let name =
        Digest::of(format!("{METHOD} {} {} {choice} {version}", source.digest, source.scale));
    let file = instruments.cache.as_ref().map(|folder| folder.join(format!("{name}.json")));
    // The cache only saves time, so trouble with it is no error.
    let cached = file.as_ref().and_then(|file| std::fs::read(file).ok());
    if let Some(reading) = cached.and_then(|json| serde_json::from_slice(&json).ok()) {
        return Ok((reading, version));
    }
    let shared = source.clone();
    let lines = crate::off_thread(move || find_lines(&shared)).await;
    let mut lines = with_words(source, lines, first, tesseract).await?;
    for line in lines.iter_mut().filter(|it| !it.is_legible()) {
        line.pictorial |= is_chart(source, line.bounds);
    }
    let mut reading = Reading { lines, lang: first.into(), missing_language: None };
    if lang.is_none() {
        reading = script::in_its_script(reading, source, tesseract, &installed).await?;
    }
    reading.lines = in_pieces(source, reading.lines, &reading.lang, tesseract).await?;
    if let (Some(file), Some(folder)) = (file, &instruments.cache) {
        let _ = std::fs::create_dir_all(folder).and_then(|()| {
            let draft = tempfile::NamedTempFile::new_in(folder)?;
            std::fs::write(&draft, serde_json::to_vec(&reading)?)?;
            draft.persist(file).map_err(|error| error.error)
        });
    }
    Ok((reading, version))
}

/// Whether a line is a chart's curve, or upright bars of one height as in a strip of uptimes. No script
/// looks like either.
fn is_chart(source: &Source, line: Bounds) -> bool {
    const FEWEST_BARS: usize = 8;
    /// The share of its box, in percent, that text inks at least.
    const THINNEST_PERCENT: i64 = 6;
    let ink = Ink::of(&source.pixels, line, Colour::behind(&source.pixels, line));
    let heights: Vec<usize> = (line.left..line.right).map(|x| ink.strokes_in_column(x)).collect();
    let is_full = |height: &usize| 4 * height >= 3 * line.height() as usize;
    let bars = heights.split(|it| !is_full(it)).filter(|it| !it.is_empty());
    let inked = heights.iter().filter(|&&it| it > 0).count();
    100 * (heights.iter().sum::<usize>() as i64) < THINNEST_PERCENT * line.area()
        || bars.clone().count() >= FEWEST_BARS
            && 4 * bars.map(<[usize]>::len).sum::<usize>() >= 3 * inked
}

/// Reads the lines that have a doubtful word again without their icons, and keeps the better reading.
async fn in_pieces(
    source: &Arc<Source>,
    lines: Vec<Line>,
    lang: &str,
    tesseract: &Tesseract,
) -> Result<Vec<Line>> {
    let is_doubtful = |line: &Line| {
        line.words.is_empty() || line.words.iter().any(|it| it.confidence < CONFIDENT)
    };
    let split = |line: &Line| {
        if is_doubtful(line) { pieces::without_drawings(source, line) } else { Vec::new() }
    };
    let pieces: Vec<Vec<Line>> = lines.iter().map(split).collect();
    let mut read = with_words(source, pieces.concat(), lang, tesseract).await?.into_iter();
    let mut kept: Vec<Line> = Vec::new();
    let mut added = Vec::new();
    for (line, pieces) in lines.into_iter().zip(pieces) {
        let pieces: Vec<Line> = read.by_ref().take(pieces.len()).collect();
        match pieces.iter().map(|it| confident_length(&it.words)).sum::<usize>()
            > confident_length(&line.words)
        {
            true => added.extend(pieces),
            false => kept.push(line),
        }
    }
    // The box around an icon and one row may reach into the next row, which was found by itself.
    let known =
        BoxIndex::new(kept.iter().filter(|it| it.is_legible()).map(|it| it.bounds.grow(-1, -1)));
    kept.extend(added.into_iter().filter(|it| known.touching(it.bounds).next().is_none()));
    kept.sort_by_key(|line| (line.bounds.top, line.bounds.left));
    Ok(kept)
}

async fn cuttings(source: &Arc<Source>, lines: &[Line]) -> Vec<Cutting> {
    let (source, boxes): (_, Vec<Bounds>) =
        (source.clone(), lines.iter().map(|line| line.bounds).collect());
    let cut = move |line| Cutting::of(&source.pixels, line, Magnification::First);
    crate::off_thread(move || boxes.into_iter().map(cut).collect()).await
}

async fn with_words(
    source: &Arc<Source>,
    mut lines: Vec<Line>,
    lang: &str,
    tesseract: &Tesseract,
) -> Result<Vec<Line>> {
    let words = tesseract.read(cuttings(source, &lines).await, lang).await?;
    for (line, words) in lines.iter_mut().zip(words) {
        line.words = words;
        tesseract::snap(&mut line.words, line.bounds, source);
    }
    Ok(lines)
}
