//! What the browser shows of a page: its pixels, and the words that really paint them.

mod control_text;
mod generated;
mod paint;
pub(crate) mod specimens;

use std::collections::BTreeSet;

use image::RgbImage;
use serde::Deserialize;
use veri_browser::{Browser, BrowserError, Files, Tab, Traffic, Visit, VisitError};

use self::specimens::{Drawn, Specimens};
use crate::bounds::{Bounds, BoxIndex, Shift};
use crate::colour::Colour;
use crate::ink::Ink;
use crate::{Match, Source};

const SCRIPTS: &str = concat!(
    include_str!("pinning.js"),
    include_str!("boxes.js"),
    include_str!("lettering.js"),
    include_str!("measure.js")
);
/// In `layout`, other fonts can push the source's last lines this far below its height, in percent
/// and in CSS pixels on top of that.
const OVERRUN_PERCENT: u32 = 25;
const OVERRUN_PX: u32 = 300;
/// The share of the canvas, in percent, from which pictures may be standing in for the page.
pub(crate) const PICTURE_COVER_PERCENT: i64 = 60;

pub(crate) struct Capture {
    /// Image pixels to one of the page's CSS pixels.
    pub(crate) scale: f64,
    pub(crate) render: RgbImage,
    /// The render with all text made transparent.
    pub(crate) textless: RgbImage,
    /// Without pictures too; only made when they cover much of the canvas.
    pub(crate) bare: Option<RgbImage>,
    /// The live words, in the markup's order.
    pub(crate) words: Vec<Word>,
    /// Words that are in the markup but paint nothing, with the boxes that they would have.
    pub(crate) hidden: Vec<Word>,
    pub(crate) holders: Vec<Holder>,
    pub(crate) elements: Vec<Element>,
    pub(crate) inline_styled: usize,
    /// The addresses of the `<img>` elements.
    pub(crate) picture_sources: BTreeSet<String>,
    pub(crate) traffic: Traffic,
    pub(crate) specimens: Specimens,
}

#[derive(Clone, Debug)]
pub(crate) struct Word {
    pub(crate) text: String,
    /// Tight around its ink.
    pub(crate) bounds: Bounds,
    pub(crate) holder: usize,
    /// Whether it continues the word before it, with no space between.
    pub(crate) attached: bool,
    /// Whether a box around it cuts off its end, its top or its bottom, or another box covers either end.
    pub(crate) cut: bool,
    /// Whether it is a symbol or an emoji that no installed font has.
    pub(crate) lacks_glyph: bool,
}

/// An element that has text of its own.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Holder {
    pub(crate) selector: String,
    /// Numbers the block in which its text flows.
    pub(crate) block: usize,
    /// Empty for generated text.
    pub(crate) font: String,
    pub(crate) family: String,
    /// In CSS pixels.
    pub(crate) size: f32,
    pub(crate) weight: f32,
    pub(crate) italic: bool,
    pub(crate) monospace: bool,
    pub(crate) underlined: bool,
    pub(crate) struck: bool,
    /// As a logarithm: how much thicker the stems of its family's bold are than those of the regular.
    pub(crate) bold_step: f32,
    /// That of its letters, if it is plain and opaque.
    pub(crate) colour: Option<[u8; 3]>,
    /// Its place among the elements, or that of the nearest one around it.
    pub(crate) element: Option<usize>,
    /// Numbers the nearest box around it that is put at coordinates of its own.
    pub(crate) pin: Option<usize>,
    /// Whether a box around it would cut off a further line, as in an excerpt.
    pub(crate) clipped: bool,
}

/// An element that has a box. Each comes after those around it.
#[derive(Deserialize)]
pub(crate) struct Element {
    pub(crate) selector: String,
    pub(crate) tag: String,
    pub(crate) parent: Option<usize>,
    /// In CSS pixels.
    r#box: [f64; 4],
    /// Its part on the canvas, in image pixels.
    #[serde(skip)]
    pub(crate) bounds: Bounds,
    pub(crate) picture: bool,
    /// The address of its picture, if it has one.
    pub(crate) address: String,
    /// Whether it has a background, a border or a shadow.
    pub(crate) painted: bool,
    /// Whether a border or a shadow goes all around it.
    pub(crate) outlined: bool,
    /// Whether it is a field, a button or a link.
    pub(crate) control: bool,
    /// Whether it is a `<label>` that belongs to no control.
    pub(crate) idle_label: bool,
    /// Whether it is a flex row that wraps.
    pub(crate) wraps: bool,
    /// Whether it is a box that flows in a line, as an inline block does.
    pub(crate) inline: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Measured {
    words: Vec<MeasuredWord>,
    holders: Vec<Holder>,
    elements: Vec<Element>,
    picture_sources: BTreeSet<String>,
    inline_styled: usize,
    height: u32,
}

#[derive(Deserialize)]
struct MeasuredWord {
    text: String,
    r#box: [f64; 4],
    holder: usize,
    cut: bool,
    lacks_glyph: bool,
}

/// A visit's results, before the pixel work that needs no browser.
pub(crate) struct Shots {
    measured: Measured,
    scale: f64,
    words: Vec<Word>,
    specimens: Drawn,
    render: Vec<u8>,
    textless: Vec<u8>,
    /// Where words overlap: groups of holders that do not, each with a render of its text alone.
    groups: Vec<(Vec<usize>, Vec<u8>)>,
    bare: Option<Vec<u8>>,
    traffic: Traffic,
}

/// The screenshot that a capture is to be compared with, as far as the capture depends on it.
#[derive(Clone, Copy)]
pub(crate) struct Frame<'a> {
    pub(crate) source: &'a Source,
    /// The characters that were read in it.
    pub(crate) characters: &'a BTreeSet<char>,
    /// That of the tab.
    pub(crate) scale: f64,
    pub(crate) mode: Match,
}

/// Loads a page from its files, and captures it.
pub(crate) async fn shoot(
    browser: &Browser,
    files: &dyn Files,
    entry: &str,
    frame: Frame<'_>,
) -> Result<Shots, VisitError> {
    let visit = Visit { files, entry, viewport: frame.source.viewport_at(frame.scale) };
    let (shots, traffic) =
        browser.visit(visit, |tab| async move { take(&tab, frame, None).await }).await?;
    Ok(Shots { traffic, ..shots })
}

/// Captures whatever a tab shows, or only an element: its left, top, width and height in CSS pixels.
/// The page's scripts are stopped and its text is hidden afterwards, until [`restore`].
pub(crate) async fn take(
    tab: &Tab,
    frame: Frame<'_>,
    element: Option<[f64; 4]>,
) -> Result<Shots, BrowserError> {
    let Frame { source, scale, mode, .. } = frame;
    tab.freeze().await?;
    let mut measured: Measured = tab.run(SCRIPTS, "measure()").await?;
    let window = source.viewport_at(scale);
    let [x, y, _, whole] =
        element.unwrap_or([0.0, 0.0, 0.0, measured.height.into()]).map(f64::round);
    let height = match mode {
        Match::Exact => window.height,
        Match::Layout => {
            let most = window.height + window.height * OVERRUN_PERCENT / 100 + OVERRUN_PX;
            (whole as u32).clamp(window.height, most)
        }
    };
    let shoot = || async move {
        match element {
            Some(_) => tab.screenshot_of([x, y, window.width.into(), height.into()]).await,
            None => tab.screenshot(height).await,
        }
    };
    let corner = Shift { x: -(x * scale).round() as i32, y: -(y * scale).round() as i32 };
    let canvas = Bounds { bottom: (f64::from(height) * scale).round() as i32, ..source.bounds() };
    let scaled = |sides: [f64; 4]| {
        let [left, top, right, bottom] = sides.map(|side| (side * scale).round() as i32);
        Bounds::new(left, top, right, bottom).shift(corner).clip(canvas)
    };
    let word = |word: MeasuredWord| Word {
        text: word.text,
        bounds: scaled(word.r#box),
        holder: word.holder,
        attached: false,
        cut: word.cut,
        lacks_glyph: word.lacks_glyph,
    };
    let is_shown = |bounds: Bounds| element.is_none() || !bounds.clip(canvas).is_empty();
    let words = measured.words.drain(..).map(word).filter(|it| is_shown(it.bounds)).collect();
    let mut extra = generated::words(tab, scale).await?;
    extra.iter_mut().for_each(|it| it.1 = it.1.shift(corner));
    extra.retain(|it| is_shown(it.1));
    let words = generated::merge(words, extra, canvas, &mut measured.holders);
    measured.elements.iter_mut().for_each(|element| element.bounds = scaled(element.r#box));
    let used = words.iter().flat_map(|word| word.text.chars());
    let specimens = specimens::draw(tab, used.chain(frame.characters.iter().copied())).await?;

    let render = shoot().await?;
    tab.run::<()>("", "rememberInks(); restyle('text')").await?;
    let textless = shoot().await?;
    let mut groups = Vec::new();
    for group in paint::overlapping_groups(&words, &measured.holders) {
        tab.run::<()>("", &format!("reveal({group:?}, true)")).await?;
        let shot = shoot().await?;
        tab.run::<()>("", &format!("reveal({group:?}, false)")).await?;
        groups.push((group, shot));
    }
    let pictures = measured.elements.iter().filter(|element| element.picture);
    let cover: i64 = pictures.map(|picture| picture.bounds.clip(source.bounds()).area()).sum();
    let mut bare = None;
    if cover * 100 >= source.bounds().area() * PICTURE_COVER_PERCENT {
        tab.run::<()>("", "restyle('pictures')").await?;
        bare = Some(shoot().await?);
    }
    Ok(Shots {
        measured,
        scale,
        words,
        specimens,
        render,
        textless,
        groups,
        bare,
        traffic: Traffic::default(),
    })
}

/// Lets a page that was captured be used again.
pub(crate) async fn restore(tab: &Tab) -> Result<(), BrowserError> {
    tab.run::<()>("", "restore()").await?;
    tab.thaw().await
}

impl Shots {
    pub(crate) fn develop(self, source: &Source) -> image::ImageResult<Capture> {
        // A width that is no multiple of the scale leaves the render a pixel or two larger.
        let decode = |png: &[u8]| -> image::ImageResult<RgbImage> {
            let image = image::load_from_memory(png)?.into_rgb8();
            let (width, height) = source.pixels.dimensions();
            let height = if image.height() > height + self.scale as u32 + 1 {
                image.height()
            } else {
                height
            };
            Ok(match image.dimensions() == (width, height) {
                true => image,
                false => image::imageops::crop_imm(&image, 0, 0, width, height).to_image(),
            })
        };
        let (render, textless) = (decode(&self.render)?, decode(&self.textless)?);
        let mut inks: Vec<Option<Bounds>> =
            self.words.iter().map(|word| paint::ink(word, &render, &textless)).collect();
        for (group, png) in &self.groups {
            let alone = decode(png)?;
            for (word, ink) in self.words.iter().zip(&mut inks) {
                if ink.is_some() && group.binary_search(&word.holder).is_ok() {
                    *ink = paint::ink(word, &alone, &textless);
                }
            }
        }
        let (mut words, mut hidden) = (Vec::<Word>::new(), Vec::new());
        let specimens = self.specimens.develop()?;
        let mut before: Option<Bounds> = None;
        for (word, ink) in self.words.into_iter().zip(inks) {
            let Some(bounds) = ink else {
                hidden.push(word);
                continue;
            };
            let attached = before.replace(word.bounds).is_some_and(|before| {
                before.same_row(word.bounds) && (word.bounds.left - before.right).abs() <= 1
            });
            let holder = &self.measured.holders[word.holder];
            let tag = holder.element.map_or("", |it| &self.measured.elements[it].tag);
            let cut = word.cut || paint::is_end_covered(&word, bounds, holder, tag, self.scale);
            let split = || {
                let pair = |x, y| (Colour::at(&render, x, y), Colour::at(&textless, x, y));
                let (ink, em) = (Ink::between(bounds, pair), holder.size * self.scale as f32);
                control_text::words(&word.text, &ink, holder, em, &specimens)
            };
            let is_control = ["input", "select", "textarea"].contains(&tag);
            let parts = (is_control && !cut && word.text.contains(' ')).then(split).flatten();
            let part = |(text, bounds): (&str, Bounds)| Word {
                text: text.into(),
                bounds,
                attached: false,
                ..word
            };
            match parts {
                Some(parts) => words.extend(parts.into_iter().map(part)),
                None => words.push(Word { bounds, attached, cut, ..word }),
            }
        }
        Ok(Capture {
            scale: self.scale,
            specimens,
            bare: self.bare.as_deref().map(decode).transpose()?,
            render,
            textless,
            words,
            hidden,
            holders: self.measured.holders,
            elements: self.measured.elements,
            inline_styled: self.measured.inline_styled,
            picture_sources: self.measured.picture_sources,
            traffic: self.traffic,
        })
    }
}

impl Capture {
    pub(crate) fn holder(&self, word: usize) -> &Holder {
        &self.holders[self.words[word].holder]
    }

    pub(crate) fn around(&self, words: &[usize]) -> Option<Bounds> {
        Bounds::around(words.iter().map(|&word| self.words[word].bounds))
    }

    pub(crate) fn text(&self, words: &[usize]) -> String {
        let mut text = String::new();
        for word in words.iter().map(|&word| &self.words[word]) {
            if !text.is_empty() && !word.attached {
                text.push(' ');
            }
            text += &word.text;
        }
        text
    }

    /// Whether words are all the text of their block, and so cannot have wrapped with other words.
    pub(crate) fn is_whole_block(&self, words: &[usize]) -> bool {
        let beside = [words[0].checked_sub(1), words.last().map(|it| it + 1)];
        let mut beside = beside.into_iter().flatten().filter(|&it| it < self.words.len());
        beside.all(|it| self.holder(it).block != self.holder(words[0]).block)
    }

    pub(crate) fn word_index(&self) -> BoxIndex {
        BoxIndex::new(self.words.iter().map(|word| word.bounds))
    }

    /// An element and those around it, from the inside out.
    pub(crate) fn ancestors(&self, element: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(element, |&element| self.elements[element].parent)
    }

    /// Whether a word is on the last line that the box of a longer text has room for. Another font
    /// shows more or fewer words there.
    pub(crate) fn fills_box(&self, word: usize) -> bool {
        /// A line has fewer words than this.
        const LINE_WORDS: usize = 60;
        let own = &self.words[word];
        let is_own = |it: &&Word| it.holder == own.holder;
        let mut after = self.words[word..].iter().take(LINE_WORDS).take_while(is_own);
        let before = self.words[..word].iter().rev().take(LINE_WORDS).take_while(is_own);
        self.holder(word).clipped
            && after.all(|it| it.bounds.same_row(own.bounds))
            && before.count() >= 4
    }

    /// Whether a word [fills its box](Self::fills_box), and the box cuts off the rest of the text.
    pub(crate) fn ends_excerpt(&self, word: usize) -> bool {
        self.fills_box(word) && self.hidden.iter().any(|it| it.holder == self.words[word].holder)
    }

    /// A length in image pixels, in the page's CSS pixels.
    pub(crate) fn css(&self, pixels: i32) -> i32 {
        (f64::from(pixels) / self.scale).round() as i32
    }

    /// A length in the page's CSS pixels, in image pixels.
    pub(crate) fn px(&self, css: i32) -> i32 {
        (f64::from(css) * self.scale).round() as i32
    }

    /// The element whose box is most like `bounds`, among those that hold its centre.
    pub(crate) fn element_at(&self, bounds: Bounds) -> Option<&Element> {
        let likeness = |element: &&Element| {
            1_000_000 * element.bounds.clip(bounds).area()
                / element.bounds.union(bounds).area().max(1)
        };
        self.elements.iter().filter(|it| it.bounds.holds_centre_of(bounds)).max_by_key(likeness)
    }
}
