//! Whether a text is painted: making it transparent must change the pixels where each letter is.
//! This holds against every way of hiding text, which a list of CSS properties would not.

use std::time::Duration;

use image::RgbImage;
use serde::Deserialize;
use serde_json::json;
use veri_browser::{BrowserError, Tab};

use crate::pixels::{decode, distance};
use crate::with_tree;

const SCRIPT: &str = with_tree!("scripts/text.js");
/// The least change, of 255, that a reader would see as a letter.
const FAINTEST: u8 = 16;
/// The share of a text's letters, in percent, that must be painted. A thin one can miss its box.
const PAINTED_PERCENT: usize = 90;
/// Letters from which a reader knows a text that is cut short. Half of a shorter text will do.
const TELLING_LETTERS: usize = 10;
/// Places that a page is scrolled to, in search of one at which the text shows.
const MOST_PLACES: usize = 20;

/// How much of a text must be painted for it to count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    Whole,
    /// Enough to know it by, as of an error that an ellipsis cuts short.
    Recognisable,
}

pub(crate) enum Sighting {
    Painted {
        /// The window as it showed the text.
        png: Vec<u8>,
        place: Occurrence,
    },
    /// It is in the markup, at this element, and paints nothing.
    Unpainted(String),
    /// With a like text that the page has, if there is one.
    Absent(Option<String>),
}

#[derive(Deserialize)]
pub(crate) struct Occurrence {
    pub(crate) element: String,
    /// The left, top, right and bottom of each letter, in CSS pixels from the window's corner.
    pub(crate) letters: Vec<[f64; 4]>,
}

#[derive(Deserialize)]
struct Search {
    first: Option<String>,
    like: Option<String>,
    /// Whether a canvas or a video could change the pixels by itself.
    moves: bool,
}

/// Looks wherever a person could scroll to, and leaves the page as it was.
pub(crate) async fn look_for(
    tab: &mut Tab,
    text: &str,
    extent: Extent,
) -> Result<Sighting, BrowserError> {
    let call = format!("search({}, {})", json!(text), extent == Extent::Recognisable);
    let Search { first, like, moves } = tab.run(SCRIPT, &call).await?;
    let Some(element) = first else { return Ok(Sighting::Absent(like)) };
    let mut sighting = Sighting::Unpainted(element);
    for _ in 0..MOST_PLACES {
        let Some(has_scrolled) = tab.run::<Option<bool>>("", "turnToNext()").await? else { break };
        if has_scrolled {
            tab.rest(Duration::ZERO).await?;
        }
        if let Some(painted) = painted_in_window(tab, moves, extent).await? {
            sighting = painted;
            break;
        }
    }
    tab.run::<()>("", "endSearch()").await.map(|()| sighting)
}

async fn painted_in_window(
    tab: &Tab,
    moves: bool,
    extent: Extent,
) -> Result<Option<Sighting>, BrowserError> {
    let places: Vec<Occurrence> = tab.run("", "takeInWindow()").await?;
    if places.is_empty() {
        return Ok(None);
    }
    let png = tab.screenshot(0).await?;
    tab.run::<()>("", "hideText()").await?;
    let hidden = tab.screenshot(0).await?;
    tab.run::<()>("", "showText()").await?;
    let (shown, hidden) = (decode(&png)?, decode(&hidden)?);
    let again = if moves { Some(decode(&tab.screenshot(0).await?)?) } else { None };
    let is_painted = |place: &Occurrence| {
        let scaled = place.letters.iter().map(|it| it.map(|side| side * tab.viewport().scale));
        let inked = scaled.filter(|it| has_ink(*it, &shown, &hidden, again.as_ref())).count();
        match extent {
            Extent::Whole => inked * 100 >= place.letters.len() * PAINTED_PERCENT,
            Extent::Recognisable => inked >= TELLING_LETTERS.min(place.letters.len() / 2 + 1),
        }
    };
    Ok(places.into_iter().find(is_painted).map(|place| Sighting::Painted { png, place }))
}

fn has_ink(
    letter: [f64; 4],
    shown: &RgbImage,
    hidden: &RgbImage,
    again: Option<&RgbImage>,
) -> bool {
    let [left, top, right, bottom] = letter.map(|side| side.round().max(0.0) as u32);
    let rows = top..bottom.min(shown.height());
    let mut points = rows.flat_map(|y| (left..right.min(shown.width())).map(move |x| (x, y)));
    points.any(|point| {
        distance(shown, hidden, point) >= FAINTEST
            && again.is_none_or(|again| distance(shown, again, point) < FAINTEST / 2)
    })
}
