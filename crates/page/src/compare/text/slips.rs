//! The ways in which the screenshot has only part of a word when the page is right.

use super::letters::{Letters, has_rule_through};
use super::locate::SAME_WORD;
use super::trial::Trial;
use super::{MARKED, Pair};
use crate::bounds::{Bounds, BoxIndex};
use crate::colour::Colour;
use crate::compare::Renderings;
use crate::glyphs::Glyphs;
use crate::ink::Ink;
use crate::reading::text_of;
use crate::spelling::{counts, folded, shared_share};

/// In the screenshot's pixels: the height of type in which the tail of a comma is a pixel or two.
pub(super) const SMALL_TYPE: i32 = 16;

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
    pair.source.right >= canvas.right
        || pair.source.bottom >= canvas.bottom
        || pair.source.top <= 0
        || pair.source.left <= 0 && pair.render.left <= 0
        || pair.render.right >= canvas.right
        || (has_ellipsis || is_clipped && ends_line) && begins(&live, &read)
        || is_cut && shared + 2 >= read.len() && shared < live.len()
        || is_broken_word(renderings, pair, &read, &live)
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
        && meets_side_of_box(renderings, pair)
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

/// Whether `said` is only one end of the page's word, and the screenshot's ink goes on unread where the
/// rest belongs. The rest may have another colour, or a drawing may touch it, as in a logo.
pub(super) fn is_partly_read(renderings: &Renderings, pair: &Pair, said: &str) -> bool {
    let (said, live) = (folded(said), folded(&renderings.page.text(&pair.words)));
    let (Some(line), 2..) = (pair.line, live.len().saturating_sub(said.len())) else {
        return false;
    };
    let word = pair.longer.unwrap_or(pair.source);
    let rest = pair.render.width() * (live.len() - said.len()) as i32 / live.len() as i32 * 3 / 4;
    let room = if live.ends_with(&said) && pair.said.start == 0 {
        Bounds { left: word.left - rest, right: word.left, ..word }
    } else if live.starts_with(&said) && pair.said.end == renderings.reading.lines[line].words.len()
    {
        Bounds { left: word.right, right: word.right + rest, ..word }
    } else {
        return false;
    };
    let pixels = &renderings.source.pixels;
    let paper = Colour::behind(pixels, word);
    let ink = Ink::of(pixels, room, paper);
    let heights: Vec<usize> = (room.left..room.right).map(|x| ink.strokes_in_column(x)).collect();
    // Letters follow each other closely, and unlike a panel or a rule they vary in height.
    let widest_gap = heights.split(|&it| it > 0).map(<[usize]>::len).max().unwrap_or(0) as i32;
    let changes = heights.windows(2).filter(|it| it[0] != it[1]).count();
    ink.peak >= f32::from(2 * MARKED)
        && 5 * widest_gap <= 2 * word.height()
        && 3 * changes >= heights.len()
}

/// Whether `said` lacks the first or the last character of the page's word, and the screenshot has it
/// beside what was read. A thin 1 can stand too far from the next letter to be joined to its line.
pub(super) fn has_unread_end(renderings: &Renderings, pair: &Pair, said: &str) -> bool {
    let Renderings { source, page, .. } = renderings;
    let (live, word) = (page.text(&pair.words), pair.source);
    let (own, said) = (folded(&live), folded(said));
    let further = |reach: i32| {
        let letters = Letters::of(&source.pixels, word, reach).boxes;
        if own.len() != said.len() + 1 {
            None
        } else if own.ends_with(&said) {
            letters.into_iter().rfind(|it| it.right <= word.left)
        } else if own.starts_with(&said) {
            letters.into_iter().find(|it| it.left >= word.right)
        } else {
            None
        }
    };
    let cost = |bounds: Bounds| {
        let ink = Glyphs::of(&source.pixels, bounds);
        Trial::new(&page.specimens, &ink, &live).map_or(1.0, |it| it.own_cost())
    };
    let fits = |letter: &Bounds| {
        cost(letter.union(word)) <= (0.9 * cost(word)).clamp(0.6 * SAME_WORD, SAME_WORD)
    };
    // A character that touches the side of its badge is joined to all that lies beyond.
    let own_room = pair.render.width() / live.chars().count().max(1) as i32;
    let mut found = [2 * word.height(), own_room].into_iter().filter_map(further);
    found.any(|it| 2 * it.gap_across(word) <= word.height() && fits(&it))
}

/// Whether `said` differs from the page's number only in a point for a comma, in type so small and so
/// compressed that the comma has lost its tail.
pub(super) fn blurs_a_comma(renderings: &Renderings, pair: &Pair, said: &str) -> bool {
    renderings.source.lossy
        && pair.source.height() <= SMALL_TYPE
        && renderings.page.text(&pair.words).replace(',', ".") == said.replace(',', ".")
}

/// Whether `said` is a piece of the page's word, in ink so faint that its letters are found only here and there.
pub(super) fn is_piece_of_faint_word(renderings: &Renderings, pair: &Pair, said: &str) -> bool {
    let (pixels, live) = (&renderings.source.pixels, renderings.page.text(&pair.words));
    let contrast = Colour::behind(pixels, pair.source).contrast(pixels, pair.source);
    contrast < 2 * MARKED && live.contains(said) && !live.contains(char::is_numeric)
}

/// Whether `said` has a point for the page's comma, and the comma's tail hangs out of the box that was read.
pub(super) fn leaves_out_a_comma(renderings: &Renderings, pair: &Pair, said: &str) -> bool {
    let (pixels, word) = (&renderings.source.pixels, pair.source);
    let below = Bounds { top: word.bottom + 1, bottom: word.bottom + 2, ..word };
    let (paper, live) = (Colour::behind(pixels, word), renderings.page.text(&pair.words));
    let least = paper.contrast(pixels, word) / 2;
    let is_inked = |&(x, y): &(i32, i32)| Colour::at(pixels, x, y).distance(paper) >= least;
    let commas = live.matches(',').count();
    live.replace(',', ".") == said.replace(',', ".")
        && said.matches(',').count() < commas
        && (1..=commas * word.height() as usize / 4)
            .contains(&below.points().filter(is_inked).count())
}

/// Whether `said` is the page's word with a character or two more, where an upright line runs past the
/// word. The axis of a chart and its tick read as a 1 or a 4.
pub(super) fn takes_in_axis(renderings: &Renderings, pair: &Pair, said: &str) -> bool {
    let (own, said) = (folded(&renderings.page.text(&pair.words)), folded(said));
    let (pixels, word) = (&renderings.source.pixels, pair.longer.unwrap_or(pair.source));
    let end = match (own.len() + 1..=own.len() + 2).contains(&said.len()) {
        true if said.starts_with(&own) => Bounds { left: word.right - word.height() / 2, ..word },
        true if said.ends_with(&own) => Bounds { right: word.left + word.height() / 2, ..word },
        _ => return false,
    };
    has_rule_through(pixels, end.grow(2, 0), Colour::behind(pixels, pair.source))
}

/// Whether `said` is nearly the page's words, and those lie in several badges. The gap between two badges
/// has more ink than their letters, and spoils both the reading and the trial.
pub(super) fn spans_badges(renderings: &Renderings, pair: &Pair, said: &str) -> bool {
    let (page, live) = (&renderings.page, renderings.page.text(&pair.words));
    let first = &page.words[pair.words[0]];
    let digits = |text: &str| text.matches(char::is_numeric).collect::<String>();
    pair.words.iter().any(|&it| page.words[it].holder != first.holder)
        && Colour::behind(&page.textless, first.bounds).contrast(&page.textless, pair.render)
            >= 2 * MARKED
        && digits(&live) == digits(said)
        && shared_share(&live, &said.replace('|', "")) >= 0.75
}

/// Whether `said` has a word that comes next in the page, where the first reading had nothing. The pair was
/// then made by place alone, and with the wrong ink.
pub(super) fn reads_a_neighbour(renderings: &Renderings, pair: &Pair, said: &str) -> bool {
    const NEAR_WORDS: usize = 2;
    let words = &renderings.page.words;
    let (first, last) = (pair.words[0], pair.words[pair.words.len() - 1]);
    let mut near = (words[..first].iter().rev().take(NEAR_WORDS))
        .chain(words[last + 1..].iter().take(NEAR_WORDS));
    pair.line.is_none()
        && near.any(|it| {
            it.bounds.same_row(pair.render)
                && it.text.matches(char::is_alphabetic).count() >= 4
                && said.contains(&it.text)
        })
}

/// Whether `said` is the page's word with one more character, and its ink is as wide as the page's word
/// with the symbol beside it. The © before a year has the size of a digit.
pub(super) fn takes_in_symbol(renderings: &Renderings, pair: &Pair, said: &str) -> bool {
    let (page, live) = (&renderings.page, renderings.page.text(&pair.words));
    let (previous, next) = (pair.words[0].checked_sub(1), pair.words.last().map(|it| it + 1));
    let ink = pair.longer.unwrap_or(pair.source);
    let explains = |(rest, index): (Option<&str>, Option<usize>)| {
        let word = page.words.get(index?).filter(|it| !it.text.contains(counts))?;
        let both = word.bounds.union(pair.render);
        let heights = [[ink, both], [pair.source, pair.render]].map(|it| it.map(Bounds::height));
        let fits = heights.iter().any(|[theirs, ours]| {
            8 * (both.width() * theirs - ink.width() * ours).abs() <= both.width() * theirs
        });
        Some(rest?.trim().chars().count() == 1 && word.bounds.same_row(pair.render) && fits)
    };
    [(said.strip_suffix(&live), previous), (said.strip_prefix(&live), next)]
        .into_iter()
        .any(|it| explains(it) == Some(true))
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
        // Of a paler word right before it, only the last letters may have been read.
        || read.strip_suffix(&live).zip(beside(previous)).is_some_and(|(rest, word)| {
            let touches = |it: usize| 4 * page.words[it].bounds.gap_across(pair.render) <= pair.render.height();
            rest.len() >= 2 && word.ends_with(rest) && previous.is_some_and(touches)
        })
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
