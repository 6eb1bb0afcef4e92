//! Looks in the screenshot's pixels for the page's words that OCR did not read there, such as a
//! digit in a badge or a label on a border.

use super::letters::Letters;
use super::locate::{self, Found, SAME_WORD, Wanted};
use super::pairs::{self, Agreement, Likeness, Pair};
use super::wording::SURE;
use crate::bounds::{Bounds, BoxIndex, Shift};
use crate::capture::Word;
use crate::colour::Colour;
use crate::compare::Renderings;
use crate::glyphs::Glyphs;
use crate::reading::ReadWord;
use crate::spelling::folded;

/// In CSS pixels: how far from where its neighbours put it a word is looked for, and how near other
/// ink must be to stand for it.
const REACH: Shift = Shift { x: 28, y: 14 };
const SAME_PLACE: i32 = 10;
/// In CSS pixels: how far its very shape is looked for, until so many words were not found.
const FAR_REACH: Shift = Shift { x: 140, y: 40 };
const MOST_FAR_MISSES: usize = 24;
/// A page that has this many words which the screenshot lacks is wrong whatever the rest are.
const MOST_MISSES: usize = 400;

pub(super) fn add(renderings: &Renderings, pairs: &mut Vec<Pair>) {
    let Renderings { source, page, .. } = renderings;
    let back = pairs::drift(pairs).reversed();
    let mut pair_of = vec![None; page.words.len()];
    for (index, pair) in pairs.iter().enumerate() {
        pair.words.iter().for_each(|&word| pair_of[word] = Some(index));
    }
    let free: Vec<usize> = (0..pair_of.len()).filter(|&word| pair_of[word].is_none()).collect();
    let mut taken = BoxIndex::new(pairs.iter().map(|pair| pair.source.grow(-1, -1)));
    let lines = BoxIndex::new(renderings.reading.lines.iter().map(|line| line.bounds));
    let (mut last, mut misses): (Option<Pair>, usize) = (None, 0);
    for token in pairs::tokens(page, &free) {
        let pair = Pair::new(page, token.to_vec(), Bounds::default());
        let follows = |it: &Pair| {
            it.render.same_row(pair.render) && it.words[it.words.len() - 1] + 1 == token[0]
        };
        let after = last.take().filter(follows).map(|it| Shift {
            x: it.source.right - it.render.right,
            ..it.render.shift_to(it.source)
        });
        let mut near = back.near(pair.render);
        // A word goes up or down with the word before it on its row, however far along the row that is.
        let before = token[0].checked_sub(1).and_then(|it| pair_of[it]).map(|it| &pairs[it]);
        if let Some(it) = before.filter(|it| it.on_one_row && it.render.same_row(pair.render)) {
            let y = it.render.shift_to(it.source).y;
            if (near[0].y - y).abs() > pair.render.height() {
                near = vec![Shift { y, ..near[0] }];
            }
        }
        let shifts: Vec<Shift> = after.into_iter().chain(near).collect();
        let is_on_canvas = pair.render.shift(shifts[0]).touches(source.bounds());
        if !pair.on_one_row || !is_on_canvas || misses > MOST_MISSES {
            continue;
        }
        let is_free = |bounds: Bounds| taken.touching(bounds).next().is_none();
        let beside = [token[0].checked_sub(1), token.last().map(|it| it + 1)];
        let beside = beside.map(|it| Some(&pairs[(*pair_of.get(it?)?)?]));
        last = look(renderings, pair.clone(), &shifts, misses < MOST_FAR_MISSES, is_free)
            .or_else(|| look_where_it_would_wrap(renderings, &pair, beside, is_free));
        last.iter_mut().for_each(|it| take_reading(renderings, it, &lines, is_free));
        misses += usize::from(last.is_none());
        if let Some(pair) = &last {
            taken.insert(pair.source.grow(-1, -1), pairs.len());
            pairs.push(pair.clone());
        }
    }
}

/// Looks beside the word before it and the word after it in its text, if the page has those on another line.
fn look_where_it_would_wrap(
    renderings: &Renderings,
    pair: &Pair,
    [before, after]: [Option<&Pair>; 2],
    is_free: impl Fn(Bounds) -> bool,
) -> Option<Pair> {
    let (page, own) = (&renderings.page, pair.render);
    let is_wrapped = |it: &&Pair| {
        page.holder(it.words[0]).block == page.holder(pair.words[0]).block
            && !it.render.same_row(own)
    };
    let space = own.height() / 3;
    let lefts = [
        before.filter(is_wrapped).map(|it| (it.source, it.source.right + space)),
        after.filter(is_wrapped).map(|it| (it.source, it.source.left - space - own.width())),
    ];
    let shifts = lefts
        .into_iter()
        .flatten()
        .map(|(other, left)| Shift { x: left - own.left, ..own.shift_to(other) });
    let mut found = shifts.filter_map(|it| look(renderings, pair.clone(), &[it], false, &is_free));
    found.find(|it| it.cost <= SAME_WORD)
}

/// Puts a pair in dispute if it is only the end of a longer word that was read, as "s" is of "ms".
fn take_reading(
    renderings: &Renderings,
    pair: &mut Pair,
    lines: &BoxIndex,
    is_free: impl Fn(Bounds) -> bool,
) {
    let page = &renderings.page;
    let own = folded(&page.text(&pair.words));
    // The rest of what was read may be the page's next word.
    let beside = [pair.words[0].checked_sub(1), pair.words.last().map(|it| it + 1)];
    let is_close = |it: &Word| {
        it.bounds.same_row(pair.render)
            && 3 * it.bounds.gap_across(pair.render) < pair.render.height()
    };
    if own.is_empty() || beside.into_iter().filter_map(|it| page.words.get(it?)).any(is_close) {
        return;
    }
    for line in lines.touching(pair.source) {
        let is_longer = |word: &ReadWord| {
            let read = folded(&word.text);
            word.confidence >= SURE
                && word.bounds.grow(1, 1).contains(pair.source)
                && 2 * (word.bounds.width() - pair.source.width()) >= pair.source.height()
                && read.len() > own.len()
                && (read.starts_with(&own) || read.ends_with(&own))
                && is_free(word.bounds)
        };
        let words = &renderings.reading.lines[line].words;
        if let Some(at) = words.iter().position(is_longer) {
            (pair.line, pair.said, pair.longer) = (Some(line), at..at + 1, Some(words[at].bounds));
            pair.agreement = Agreement::Unsure;
        }
    }
}

fn look(
    renderings: &Renderings,
    pair: Pair,
    shifts: &[Shift],
    looks_far: bool,
    is_free: impl Fn(Bounds) -> bool,
) -> Option<Pair> {
    let Renderings { source, page, .. } = renderings;
    let same = |shift: &Shift| {
        let (likeness, bounds) = pair.overlay(renderings, pair.render.shift(*shift).grow(2, 2))?;
        (likeness == Likeness::Identical && is_free(bounds)).then_some(bounds)
    };
    if let Some(source) = shifts.iter().find_map(same) {
        let (likeness, agreement) = (Likeness::Identical, Agreement::Same);
        return Some(Pair { source, likeness, cost: 0.0, agreement, ..pair });
    } else if pair.is_sign(page) {
        return None;
    }
    let glyphs = Glyphs::of(&page.render, pair.render);
    let contrast = Colour::behind(&page.textless, pair.render).contrast(&page.render, pair.render);
    let reach = Shift { x: source.px(REACH.x), y: source.px(REACH.y) };
    let near = |shift: &Shift| {
        let expected = pair.render.shift(*shift);
        let wanted = Wanted { glyphs: &glyphs, expected, contrast: contrast.into(), reach };
        let found = locate::find(&source.pixels, &wanted, &is_free)?;
        let is_in_place =
            found.bounds.grow(source.px(SAME_PLACE), source.px(SAME_PLACE)).contains(expected)
                && 3 * (found.bounds.height() - expected.height()).abs() <= expected.height() + 3;
        (found.cost <= SAME_WORD || is_in_place).then_some(found)
    };
    // A word that is set flush left for flush right is far from its place, but it is no extra text.
    let far = || {
        let reach = Shift { x: source.px(FAR_REACH.x), y: source.px(FAR_REACH.y) };
        let expected = pair.render.shift(shifts[0]);
        let wanted = Wanted { glyphs: &glyphs, expected, contrast: contrast.into(), reach };
        let is_as_tall =
            |it: Bounds| 5 * (it.height() - expected.height()).abs() <= expected.height();
        let found = locate::find(&source.pixels, &wanted, |it| is_as_tall(it) && is_free(it))?;
        (found.cost <= SAME_WORD / 2.0).then_some(found)
    };
    let found = shifts.iter().take(2).filter_map(near).min_by(|a, b| a.cost.total_cmp(&b.cost));
    // The screenshot may have a number without the page's sign, and OCR skips a lone digit.
    let unsigned = || {
        let has_sign = page.text(&pair.words).starts_with(['+', '-', '−', '–']);
        let letters = has_sign.then(|| Letters::of(&page.render, pair.render, 0).boxes)?;
        let digits = Bounds::around(letters.into_iter().skip(1))?;
        let (glyphs, expected) = (Glyphs::of(&page.render, digits), digits.shift(shifts[0]));
        let wanted = Wanted { glyphs: &glyphs, expected, contrast: contrast.into(), reach };
        // Only a reading can tell that this is the number.
        locate::find(&source.pixels, &wanted, &is_free).map(|it| Found { cost: 1.0, ..it })
    };
    let found = found.or_else(|| looks_far.then(far)?).or_else(unsigned)?;
    let mut pair = Pair { source: found.bounds, cost: found.cost, ..pair };
    if let Some((likeness, _)) = pair.overlay(renderings, found.bounds.grow(2, 2)) {
        pair.likeness = likeness;
    }
    if pair.likeness == Likeness::Identical {
        pair.agreement = Agreement::Same;
    }
    Some(pair)
}
