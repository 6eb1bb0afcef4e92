//! Single characters as the browser draws them in common fonts. From them any text can be set
//! afterwards, to try whether a finding's advice would bring a word closer to the screenshot.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use image::GrayImage;
use serde::Deserialize;
use serde_json::json;
use veri_browser::{BrowserError, Tab};

use crate::glyphs::Glyphs;

/// Each face's font, with `%` for the size. None is the page's own, so a page cannot choose how its
/// words are tried.
pub(crate) const FACES: [&str; 8] = [
    "400 % Arial, Liberation Sans, sans-serif",
    "700 % Arial, Liberation Sans, sans-serif",
    "400 % Verdana, DejaVu Sans, sans-serif",
    "400 % Times New Roman, Liberation Serif, serif",
    "700 % Times New Roman, Liberation Serif, serif",
    "400 % Georgia, DejaVu Serif, serif",
    "400 % Menlo, DejaVu Sans Mono, monospace",
    "500 % veri-inter",
];
/// Most interfaces are set in Inter, Roboto, San Francisco or Segoe. Their letters are alike, and unlike
/// those of the fonts that every Linux system has: the 1, for one, has no foot.
const INTER: &[u8] = include_bytes!("inter.woff2");
/// Drawn besides ASCII and the characters of the two texts.
const CURRENCIES: &str = "€£¥";
/// Against the thousands of a long Chinese page. Words with other characters are only read.
const MOST_CHARACTERS: usize = 320;
const COLUMNS: u32 = 32;

#[derive(Deserialize)]
pub(super) struct Drawn {
    #[serde(skip)]
    characters: Vec<char>,
    png: String,
    advances: Vec<f32>,
}

pub(crate) struct Specimens {
    characters: Vec<char>,
    sheet: GrayImage,
    advances: Vec<f32>,
}

pub(super) async fn draw(
    tab: &Tab,
    used: impl Iterator<Item = char>,
) -> Result<Drawn, BrowserError> {
    let characters: BTreeSet<char> = used.chain(' '..='~').chain(CURRENCIES.chars()).collect();
    let characters: Vec<char> = characters.into_iter().take(MOST_CHARACTERS).collect();
    let (fonts, inter) = (json!(FACES), json!(BASE64_STANDARD.encode(INTER)));
    let call = format!("specimens({}, {fonts}, {COLUMNS}, {inter})", json!(characters));
    Ok(Drawn { characters, ..tab.run(include_str!("specimens.js"), &call).await? })
}

impl Drawn {
    pub(super) fn develop(self) -> image::ImageResult<Specimens> {
        let png = BASE64_STANDARD.decode(self.png).map_err(std::io::Error::other)?;
        let drawn = image::load_from_memory(&png)?.into_rgba8();
        let alpha = drawn.pixels().map(|pixel| pixel.0[3]).collect();
        let sheet = GrayImage::from_vec(drawn.width(), drawn.height(), alpha).unwrap_or_default();
        Ok(Specimens { characters: self.characters, sheet, advances: self.advances })
    }
}

impl Specimens {
    /// The width that a character takes in the first of [`FACES`].
    pub(crate) fn advance(&self, letter: char) -> Option<f32> {
        self.advances.get(self.characters.binary_search(&letter).ok()?).copied()
    }

    /// A text in one of [`FACES`], if all its characters were drawn.
    pub(crate) fn set(&self, text: &str, face: usize) -> Option<Glyphs> {
        let cell = |letter: char| {
            let index =
                face * self.characters.len() + self.characters.binary_search(&letter).ok()?;
            Some((index as u32, *self.advances.get(index)?))
        };
        let cells: Vec<(u32, f32)> = text.chars().map(cell).collect::<Option<_>>()?;
        let side = self.sheet.width() / COLUMNS;
        let width = cells.iter().map(|it| it.1).sum::<f32>() as usize + side as usize + 1;
        let mut values = vec![0.0_f32; width * side as usize];
        let mut pen = 0.0_f32;
        for (index, advance) in cells {
            let (left, top) = (index % COLUMNS * side, index / COLUMNS * side);
            for (y, row) in (top..).zip(values.chunks_exact_mut(width)) {
                let start = (y * self.sheet.width() + left) as usize;
                let drawn = self.sheet.as_raw().get(start..start + side as usize)?;
                for (value, &ink) in row[pen.round() as usize..].iter_mut().zip(drawn) {
                    *value = value.max(f32::from(ink));
                }
            }
            pen += advance;
        }
        values.iter().any(|&value| value > 0.0).then(|| Glyphs::new(width, values))
    }
}
