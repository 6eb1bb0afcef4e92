//! A screenshot that has been read, against which any number of captures can be compared. It does
//! not know where a capture comes from.

use std::collections::BTreeSet;
use std::sync::Arc;

use veri_error::{Error, Result};

use crate::capture::{Frame, Shots};
use crate::compare::{Comparison, Examined, Renderings};
use crate::reading::{self, Reading};
use crate::{Instruments, Match, Source, off_thread};

#[derive(Clone)]
pub(crate) struct Reference {
    pub(crate) source: Arc<Source>,
    pub(crate) reading: Arc<Reading>,
    /// That of the program that read it.
    pub(crate) tesseract_version: String,
    characters: BTreeSet<char>,
    instruments: Arc<Instruments>,
}

impl Reference {
    /// Without `lang`, the language follows from the script.
    pub(crate) async fn read(
        source: Source,
        lang: Option<&str>,
        instruments: Arc<Instruments>,
    ) -> Result<Self> {
        let source = Arc::new(source);
        let lang =
            lang.map(|it| it.trim().to_lowercase().replace([',', ' '], "+").replace("++", "+"));
        let (reading, tesseract_version) =
            reading::read(&source, lang.as_deref(), &instruments).await?;
        let words = reading.lines.iter().flat_map(|line| &line.words);
        let characters = words.flat_map(|word| word.text.chars()).collect();
        Ok(Self { source, reading: Arc::new(reading), tesseract_version, characters, instruments })
    }

    /// What [`crate::capture::take`] needs, for a tab at `scale`.
    pub(crate) fn frame(&self, scale: f64, mode: Match) -> Frame<'_> {
        Frame { source: &self.source, characters: &self.characters, scale, mode }
    }

    /// Finds a capture's words in the screenshot.
    pub(crate) async fn align(&self, shots: Shots, mode: Match) -> Result<Comparison> {
        let (source, reading) = (self.source.clone(), self.reading.clone());
        let align = move || {
            let page = shots.develop(&source).map_err(Error::infrastructure)?;
            Ok(Comparison::new(Renderings { source, reading, page, mode }))
        };
        off_thread(align).await
    }

    pub(crate) async fn conclude(&self, mut comparison: Comparison) -> Result<Examined> {
        let (disputed, comparison) =
            off_thread(move || (comparison.disputed_words(), comparison)).await;
        let readings = self.instruments.tesseract()?.read(disputed, &self.reading.lang).await?;
        Ok(off_thread(move || comparison.conclude(&readings)).await)
    }
}
