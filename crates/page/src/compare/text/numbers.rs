//! The parts of a number that are too little ink for OCR or a trial to tell: its sign, a comma's
//! tail, and a thin digit at either end.

use image::RgbImage;

use super::Pair;
use super::letters::{Letters, has_rule_through};
use super::slips::SMALL_TYPE;
use crate::bounds::Bounds;
use crate::colour::Colour;
use crate::compare::Renderings;
use crate::reading::text_of;
use crate::spelling::starts_amount;

const MINUSES: [char; 3] = ['-', '−', '–'];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Start {
    Plus,
    Minus,
    /// A digit or a currency.
    Unsigned,
}

/// What the screenshot has where the page's number has a sign.
pub(super) enum Sign {
    /// With its box, which the reading may have left out.
    Same(Bounds),
    /// The other sign or none, with the whole text.
    Other(String),
}

pub(super) fn sign(renderings: &Renderings, pair: &Pair) -> Option<Sign> {
    let Renderings { source, page, .. } = renderings;
    let live = page.text(&pair.words);
    let (own, amount) = match live.strip_prefix('+') {
        Some(amount) => (Start::Plus, amount),
        None => (Start::Minus, live.strip_prefix(MINUSES)?),
    };
    // The page's own sign shows whether signs can be told at this size.
    if !amount.starts_with(starts_amount) || start(&page.render, pair.render)?.0 != own {
        return None;
    }
    let (wanted, bounds) = start(&source.pixels, pair.longer.unwrap_or(pair.source))?;
    match wanted {
        same if same == own => Some(Sign::Same(bounds)),
        Start::Plus => Some(Sign::Other(format!("+{amount}"))),
        Start::Minus => Some(Sign::Other(format!("-{amount}"))),
        Start::Unsigned => {
            // A sign that touches the first digit makes it wider.
            let digit = *Letters::of(&page.render, pair.render, 0).boxes.get(1)?;
            let is_alone =
                4 * bounds.width() * digit.height() <= 5 * digit.width() * bounds.height();
            let read = text_of(pair.read(renderings));
            (is_alone && read.chars().next().is_none_or(starts_amount))
                .then(|| Sign::Other(amount.into()))
        }
    }
}

/// A number's first character, and its box. The box of the number may leave its sign out.
fn start(image: &RgbImage, word: Bounds) -> Option<(Start, Bounds)> {
    let letters = Letters::of(image, word, 2 * word.height());
    let first = letters.boxes.iter().position(|it| it.right > word.left)?;
    let tallest =
        letters.boxes.iter().filter(|it| it.touches(word)).max_by_key(|it| it.height())?;
    let (own, height) = (letters.boxes[first], tallest.height());
    let sign = |it: Bounds| {
        let is_central = 4 * (it.middle() - tallest.middle()).abs() <= height + 2;
        let is_flat = 4 * it.height() <= height.max(8) && 2 * it.width() >= 3 * it.height();
        let is_minus = is_flat.then_some(Start::Minus);
        is_minus
            .or(is_cross(&letters, it).then_some(Start::Plus))
            .filter(|_| is_central)
            .map(|sign| (sign, it))
    };
    let before = letters.boxes[..first].last().filter(|it| it.gap_across(own) <= 2 * height / 3);
    match (sign(own), before) {
        (Some(sign), _) => Some(sign),
        _ if 4 * own.height() < 3 * height => None,
        (None, Some(&before)) if 4 * before.height() < 3 * height => sign(before),
        (None, before) => before.copied().and_then(sign).or(Some((Start::Unsigned, own))),
    }
}

/// Whether a character is about square, with a bar across its middle and nothing in its corners.
fn is_cross(letters: &Letters, it: Bounds) -> bool {
    let (width, height) = (it.width(), it.height());
    let (across, down) = ((width - 1) / 3, (height - 1) / 3);
    let corner = |(left, top)| Bounds::new(left, top, left + across, top + down);
    let corners = [it.left, it.right - across].map(|x| [(x, it.top), (x, it.bottom - down)]);
    width.min(height) >= 4
        && 2 * width.max(height) <= 3 * width.min(height)
        && letters.fullest_row(it.grow(0, -down)) >= 0.99
        && corners.concat().into_iter().all(|at| letters.cover(corner(at)) <= 0.1)
}

/// The screenshot's number, if it has a comma where the page's has a point, or the reverse.
pub(super) fn with_other_separator(renderings: &Renderings, pair: &Pair) -> Option<String> {
    let Renderings { source, page, .. } = renderings;
    let live: Vec<char> = page.text(&pair.words).chars().collect();
    let is_separator =
        |it: &[char]| it[0].is_ascii_digit() && ".,".contains(it[1]) && it[2].is_ascii_digit();
    if pair.source.height() <= SMALL_TYPE || !live.windows(3).any(is_separator) {
        return None;
    }
    let [theirs, ours] = [(&source.pixels, pair.source), (&page.render, pair.render)]
        .map(|(image, word)| Letters::exactly(live.len(), image, word.grow(0, word.height() / 4)));
    let (theirs, ours) = (theirs?, ours?);
    // A point stands on the baseline, and a comma hangs below it.
    let told = |boxes: &[Bounds]| {
        let (digit, own) = (boxes[0], boxes[1]);
        let is_plain = (digit.bottom - boxes[2].bottom).abs() <= 1 && own.top > digit.middle();
        match 100 * (own.bottom - digit.bottom) / digit.height() {
            ..=4 if is_plain => Some('.'),
            12.. if is_plain => Some(','),
            _ => None,
        }
    };
    let mut text = live.clone();
    for at in (1..live.len() - 1).filter(|&at| is_separator(&live[at - 1..=at + 1])) {
        if told(&ours[at - 1..]) == Some(live[at]) {
            text[at] = told(&theirs[at - 1..]).unwrap_or(live[at]);
        }
    }
    (text != live).then(|| String::from_iter(text))
}

/// The screenshot's whole number, if it goes on with a digit where the page's ends.
pub(super) fn with_further_digit(
    renderings: &Renderings,
    pair: &Pair,
    is_free: impl Fn(Bounds) -> bool,
) -> Option<Bounds> {
    let Renderings { source, page, .. } = renderings;
    let live = page.text(&pair.words);
    if !live.chars().all(|it| it.is_ascii_digit() || ".,".contains(it)) {
        return None;
    }
    let beside = |image: &RgbImage, word: Bounds| {
        let boxes = Letters::of(image, word, 2 * word.height()).boxes;
        let (own, others): (Vec<_>, Vec<_>) =
            boxes.into_iter().partition(|it| word.holds_centre_of(*it));
        let ends = [own.first().copied(), own.last().copied()];
        ends.map(|end| {
            let end = end?;
            let (height, slack) = (end.height(), end.height() / 12);
            let is_digit = |it: &Bounds| {
                2 * it.gap_across(end) < height
                    && (it.top - end.top).abs().max((it.bottom - end.bottom).abs()) <= slack + 1
                    && (2..height).contains(&it.width())
                    && !has_rule_through(image, *it, Colour::behind(image, word))
            };
            others.iter().copied().find(is_digit)
        })
    };
    let (theirs, ours) = (beside(&source.pixels, pair.source), beside(&page.render, pair.render));
    let further =
        (0..2).find_map(|end| theirs[end].filter(|&it| ours[end].is_none() && is_free(it)));
    further.map(|digit| digit.union(pair.source))
}
