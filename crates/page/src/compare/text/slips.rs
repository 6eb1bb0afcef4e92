//! The ways in which the screenshot has only part of a word when the page is right.

use super::Pair;
use super::wording::SURE;
use crate::bounds::{Bounds, BoxIndex};
use crate::colour::Colour;
use crate::compare::Renderings;
use crate::reading::text_of;
use crate::spelling::folded;

/// Whether an edge, an ellipsis or the end of a line cuts the word off in either picture.
pub(super) fn is_cut_off(renderings: &Renderings, pair: &Pair) -> bool {
    let page = &renderings.page;
    let (read, live) = (text_of(pair.read(renderings)), page.text(&pair.words));
    let canvas = renderings.source.bounds().grow(-1, -1);
    let has_ellipsis = read.ends_with("..") || read.ends_with('…');
    let is_clipped = pair.words.iter().any(|&word| page.holder(word).clipped);
    let (read, live) = (folded(&read), folded(&live));
    // The last letter before a cut is often half of one.
    let begins = |whole: &[char], part: &[char]| {
        part.len() < whole.len() && whole.starts_with(&part[..part.len().saturating_sub(1)])
    };
    // Where the page cuts a word off, its last letters and an ellipsis are read as anything.
    let shared = read.iter().zip(&live).take_while(|(a, b)| a == b).count();
    let is_cut = pair.words.iter().any(|&word| page.words[word].cut);
    let line = pair.line.map(|line| &renderings.reading.lines[line]);
    let ends_line = line.is_some_and(|line| pair.said.end == line.words.len());
    // At the bottom edge, only the tail of a comma may be lost.
    let shows_whole = || {
        let em = page.px(page.holder(pair.words[0]).size as i32);
        4 * pair.source.height().min(pair.render.height()) >= 3 * em
            && pair.read(renderings).iter().all(|it| it.confidence >= SURE)
    };
    pair.source.right >= canvas.right
        || pair.source.bottom >= canvas.bottom && !shows_whole()
        || pair.source.top <= 0
        || pair.source.left <= 0 && pair.render.left <= 0
        || pair.render.right >= canvas.right
        || (has_ellipsis || is_clipped && ends_line) && begins(&live, &read)
        || is_cut && shared + 2 >= read.len() && shared < live.len()
        || is_broken_word(renderings, pair, &read, &live)
}

/// Whether the screenshot's ink lies where the page has a picture, and the page's words lie elsewhere. The
/// lettering on an album's cover is not the title in a list.
pub(super) fn lies_in_picture(renderings: &Renderings, pair: &Pair) -> bool {
    let picture = renderings.page.element_at(pair.source).filter(|it| it.tag == "img");
    picture.is_some_and(|it| {
        it.bounds.contains(pair.source) && it.bounds.distance(pair.render) > it.bounds.height()
    })
}

/// Whether the page prints other text over the words, as the crowded labels of a chart do. Such ink
/// spells nothing.
pub(super) fn is_overprinted(renderings: &Renderings, pair: &Pair, index: &BoxIndex) -> bool {
    let words = &renderings.page.words;
    pair.words.iter().map(|&it| &words[it]).any(|own| {
        index.touching(own.bounds).map(|it| &words[it]).any(|other| {
            let shared = own.bounds.clip(other.bounds);
            other.holder != own.holder
                && other.text != own.text
                && 2 * shared.height() > own.bounds.height()
                && 2 * shared.width() >= own.bounds.height()
        })
    })
}

/// Whether `said` differs from the page's words only in a last letter that the side of a box cuts
/// through. What is left of a "d" or an "o" is a good "c".
pub(super) fn has_last_letter_cut(renderings: &Renderings, pair: &Pair, said: &str) -> bool {
    let live = renderings.page.text(&pair.words);
    // The last character of an amount is a digit, a unit or a currency, which must be right.
    let is_amount = [said, &live].iter().any(|it| it.contains(char::is_numeric));
    let (said, live) = (folded(said), folded(&live));
    let shared = said.iter().zip(&live).take_while(|(a, b)| a == b).count();
    said != live
        && shared > 0
        && shared + 1 >= said.len().max(live.len())
        && !is_amount
        && (meets_side_of_box(renderings, pair) || fills_its_field(renderings, pair))
}

/// Whether the page's word ends at the end of a field, whose side may not show.
fn fills_its_field(renderings: &Renderings, pair: &Pair) -> bool {
    let page = &renderings.page;
    let field = page.holder(pair.words[0]).element.map(|it| &page.elements[it]);
    field.is_some_and(|it| {
        it.tag == "input" && it.bounds.right - pair.render.right <= pair.render.height()
    })
}

/// Whether the screenshot's word ends right at the side of a box.
fn meets_side_of_box(renderings: &Renderings, pair: &Pair) -> bool {
    /// In CSS pixels: the most blank that is left between a cut letter and the side.
    const TOUCHING: i32 = 4;
    /// Of 255: the faintest side of a box, in a clean picture and in a compressed one.
    const SIDE: [u8; 2] = [5, 20];
    let source = &renderings.source;
    let word = pair.longer.unwrap_or(pair.source);
    // Above and below the word there is no ink, so a step there is the side of its box.
    [word.top - source.px(3), word.bottom + source.px(2)].into_iter().all(|y| {
        let inside = Colour::at(&source.pixels, word.right - source.px(TOUCHING), y);
        let row = Bounds::new(word.right - 1, y, word.right + source.px(TOUCHING), y + 1);
        inside.contrast(&source.pixels, row) >= SIDE[usize::from(source.lossy)]
    })
}

/// Whether a reading is the page's word run together with the word beside it, as in "©2023".
pub(super) fn takes_in_neighbour(renderings: &Renderings, pair: &Pair, read: &str) -> bool {
    let (page, live) = (&renderings.page, renderings.page.text(&pair.words));
    let beside = |index: Option<usize>| {
        let word = page.words.get(index?)?;
        let is_close = word.bounds.gap_across(pair.render) <= pair.render.height();
        (word.bounds.same_row(pair.render) && is_close).then_some(&*word.text)
    };
    let (previous, next) = (pair.words[0].checked_sub(1), pair.words.last().map(|it| it + 1));
    [(read.strip_suffix(&live), previous), (read.strip_prefix(&live), next)]
        .into_iter()
        .any(|(rest, word)| rest.is_some() && rest.map(str::trim) == beside(word))
}

/// Whether one picture breaks a word over two lines that the other keeps whole, or breaks elsewhere.
fn is_broken_word(renderings: &Renderings, pair: &Pair, read: &[char], live: &[char]) -> bool {
    /// Lines are in order of height, so a neighbour is among this many, even in a wide table.
    const NEAR_LINES: usize = 48;
    let (lines, words) = (&renderings.reading.lines, &renderings.page.words);
    let Some(index) = pair.line.filter(|_| !read.is_empty()) else { return false };
    let line = &lines[index];
    // The page's own word beside the pair may hold the other part.
    let beside =
        |index: Option<usize>| folded(index.and_then(|it| words.get(it)).map_or("", |it| &it.text));
    let (previous, next) =
        (beside(pair.words[0].checked_sub(1)), beside(pair.words.last().map(|it| it + 1)));
    // The page breaks a word that the screenshot has whole.
    let wraps = |a: Option<usize>, b: Option<usize>| {
        let [a, b] = [a, b].map(|it| words.get(it?));
        a.zip(b).is_some_and(|(a, b)| a.holder == b.holder && !a.bounds.same_row(b.bounds))
    };
    let (first, last) = (pair.words[0], pair.words[pair.words.len() - 1]);
    if wraps(first.checked_sub(1), Some(first))
        && read.ends_with(live)
        && [&previous, live].concat().ends_with(read)
        || wraps(Some(last), Some(last + 1))
            && read.starts_with(live)
            && [live, &next].concat().starts_with(read)
    {
        return read != live;
    }
    let zone = line.bounds.grow(0, 2 * line.bounds.height());
    let near = lines.iter().skip(index.saturating_sub(NEAR_LINES)).take(2 * NEAR_LINES);
    near.filter(|it| it.bounds.touches(zone) && !it.bounds.same_row(line.bounds)).any(
        |other| match (other.bounds.top > line.bounds.top, &other.words[..]) {
            (true, [first, ..]) if pair.said.end == line.words.len() => {
                let whole = [read, &folded(&first.text)].concat();
                whole == [live, &next].concat() || whole.starts_with(live) && live.starts_with(read)
            }
            (false, [.., last]) if pair.said.start == 0 => {
                let whole = [&folded(&last.text), read].concat();
                whole == [&previous, live].concat() || whole.ends_with(live) && live.ends_with(read)
            }
            _ => false,
        },
    ) && read != live
}
