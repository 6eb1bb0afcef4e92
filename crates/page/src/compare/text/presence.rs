//! Text that one picture has and the other lacks.

use super::locate::{self, SAME_WORD, Wanted};
use super::pictured::{self, SHORTEST_TEXT};
use super::search::Stream;
use super::trial::Trial;
use super::wording::SURE;
use super::{Agreement, Binding, MARKED, Pair, extra};
use crate::bounds::{Bounds, BoxIndex, Shift, clusters};
use crate::capture::{Element, Word};
use crate::colour::Colour;
use crate::compare::Renderings;
use crate::compare::layout::LAYOUT_PX;
use crate::compare::slight::REPEATED;
use crate::fault::{Fault, Kind, Part};
use crate::glyphs::Glyphs;
use crate::lettering::{self, Lettering, is_readable};
use crate::reading::{ReadWord, confident_length, text_of};
use crate::spelling::{folded, has_shape_of_icon, joined, quoted, shared_share};

/// If less than this share of what looks like text, in percent, can be checked, nothing is accepted.
const LEAST_CHECKED_PERCENT: i64 = 50;
/// From this share, the rest is icons and shapes, and no text in another script.
const MOSTLY_CHECKED_PERCENT: i64 = 70;
/// The confidence, of 100, that a word of one or two characters needs.
const SURE_OF_A_SHORT_WORD: u8 = 90;
/// In CSS pixels: the width of an icon, which OCR may read as three letters.
const ICON: i32 = 18;
/// In CSS pixels. What cannot be read, and is taller than this and far taller than all that can, is a chart.
const TALLEST_TEXT: i32 = 72;
/// The most characters of a label, and the labels that one finding lists.
const LABEL: usize = 24;
const MOST_LISTED: usize = 12;
/// After this many lines that the page lacks, the rest are not searched for in its pixels.
const MOST_SEARCHES: usize = 120;

pub(in crate::compare) struct Presence {
    pub(in crate::compare) faults: Vec<Fault>,
    /// The text that is reported as missing, and as extra.
    pub(in crate::compare) missing: Vec<Bounds>,
    pub(in crate::compare) extra: Vec<Bounds>,
    /// Whether too little of the text could be checked.
    pub(in crate::compare) is_unread: bool,
    /// Whether most of it could, so that no language is lacking.
    pub(in crate::compare) is_mostly_read: bool,
    /// The share of the legible characters that the page has as live text.
    pub(in crate::compare) live_share: f64,
}

/// Words of one line that were read, and that none of the page's words stands for.
struct Unclaimed<'a> {
    line: usize,
    words: &'a [ReadWord],
    bounds: Bounds,
}

pub(in crate::compare) fn check(renderings: &Renderings, binding: &Binding) -> Presence {
    let (lines, pairs) = (&renderings.reading.lines, &binding.pairs);
    let (pictured, baked) = pictured::check(renderings, binding);
    let boxes: Vec<Bounds> = pairs.iter().map(|pair| pair.longer.unwrap_or(pair.source)).collect();
    let (claimed, in_pictures) = (BoxIndex::new(boxes.iter().copied()), BoxIndex::new(pictured));
    let paired =
        BoxIndex::new(pairs.iter().filter(|it| it.on_one_row).map(|it| it.render.grow(-1, -1)));
    let is_claimed = |word: &ReadWord| {
        // The box of a word may reach into the line below it.
        let level =
            claimed.touching(word.bounds).map(|it| boxes[it]).filter(|it| it.same_row(word.bounds));
        let covered: i32 = level.map(|it| it.clip(word.bounds).width()).sum();
        3 * covered >= word.bounds.width()
    };
    let tallest = pairs.iter().map(|it| it.source.height()).max().unwrap_or(i32::MAX / 4);
    let is_chart = |line: Bounds| {
        line.height() > renderings.source.px(TALLEST_TEXT).max(3 * tallest)
            || is_strip_of_bars(renderings, binding, line)
    };
    let mut missing: Vec<Unclaimed> = Vec::new();
    let (mut wordy, mut checked, mut all, mut live) = (0, 0, 0, 0);
    for (index, line) in lines.iter().enumerate() {
        let is_pictured = |bounds| in_pictures.touching(bounds).next().is_some();
        let sure =
            claimed.touching(line.bounds).filter(|&it| pairs[it].agreement != Agreement::Unsure);
        let mut width: i32 = sure.map(|it| boxes[it].clip(line.bounds).width()).sum();
        let mut unclaimed = 0;
        for words in line
            .words
            .chunk_by(|a, b| is_claimed(a) == is_claimed(b))
            .filter(|it| !is_claimed(&it[0]))
        {
            unclaimed += confident_length(words);
            let Some(group) =
                as_text(renderings, index, words).filter(|it| !line.cut && !is_pictured(it.bounds))
            else {
                continue;
            };
            width += group.bounds.width();
            if missing.len() > MOST_SEARCHES || !is_painted(renderings, binding, &group, &paired) {
                missing.push(group);
            }
        }
        if line.looks_like_text() && !line.cut && (width != 0 || !is_chart(line.bounds)) {
            wordy += i64::from(line.bounds.width());
            checked +=
                i64::from(if is_pictured(line.bounds) { line.bounds.width() } else { width });
        }
        if !line.pictorial {
            all += confident_length(&line.words);
            live += confident_length(&line.words).saturating_sub(unclaimed);
        }
    }
    if !renderings.has_its_fonts(pairs) {
        // What follows the end of an excerpt in the page is in its markup, and cut off.
        let goes_on = |group: &Unclaimed| {
            let before = claimed
                .touching(group.bounds.grow(4 * group.bounds.height(), group.bounds.height()));
            before.into_iter().any(|it| renderings.page.ends_excerpt(pairs[it].words[0]))
        };
        missing.retain(|group| !goes_on(group));
    }
    let missing_boxes: Vec<Bounds> = missing.iter().map(|it| it.bounds).collect();
    // A reading that is far wider than its words has taken in the words beside them.
    let is_own_ink = |(own, pair): &(&Bounds, &Pair)| {
        !pair.on_one_row
            || 2 * own.width() * pair.render.height() <= 3 * pair.render.width() * own.height()
    };
    let explained = boxes.iter().zip(pairs).filter(is_own_ink).map(|it| it.0).chain(&missing_boxes);
    let extra = extra::find(renderings, binding, explained.copied().collect());
    let mut faults = missing_faults(renderings, binding, &missing);
    faults.extend(baked);
    faults.extend(extra.iter().filter_map(|words| extra::fault(renderings, binding, words)));
    Presence {
        faults,
        missing: missing_boxes,
        extra: extra.iter().flatten().map(|&word| renderings.page.words[word].bounds).collect(),
        is_unread: checked * 100 < wordy * LEAST_CHECKED_PERCENT,
        is_mostly_read: checked * 100 >= wordy * MOSTLY_CHECKED_PERCENT,
        live_share: if all == 0 { 1.0 } else { live as f64 / all as f64 },
    }
}

/// Whether the page has a row of painted boxes where the screenshot seems to have a line of text. A picture
/// does not count, since it could show text that nobody can read.
fn is_strip_of_bars(renderings: &Renderings, binding: &Binding, line: Bounds) -> bool {
    let (page, there) = (&renderings.page, line.shift(binding.drift.near(line)[0]));
    let at = |x: i32| Colour::at(&page.textless, x, there.middle());
    let sides = (there.left..there.right).filter(|&x| at(x).distance(at(x - 2)) >= MARKED);
    let is_picture = |it: &Element| (it.picture || it.tag == "svg") && it.bounds.touches(there);
    5 * sides.count() as i32 >= there.width() && !page.elements.iter().any(is_picture)
}

/// The words without the icons at their ends, if they are text: read with confidence, and shaped
/// like what was read.
fn as_text<'a>(
    renderings: &Renderings,
    line: usize,
    words: &'a [ReadWord],
) -> Option<Unclaimed<'a>> {
    let is_word = |word: &ReadWord| {
        let needed = if word.length() >= SHORTEST_TEXT { 0 } else { SURE_OF_A_SHORT_WORD };
        let is_icon = words.len() == 1 && has_shape_of_icon(&word.text);
        word.length() > 0 && word.confidence >= needed && !is_icon
    };
    let words = &words[words.iter().position(is_word)?..=words.iter().rposition(is_word)?];
    let longest = words.iter().max_by_key(|word| word.length())?;
    let (pixels, row) = (&renderings.source.pixels, &renderings.reading.lines[line].words);
    let ends_row =
        |word: &ReadWord| row.len() > 1 && row.last().is_some_and(|it| it.bounds == word.bounds);
    let is_text = match confident_length(words) {
        8.. => true,
        // A letter at the end of a row may be the start of a word that the page breaks elsewhere.
        1 if longest.text.chars().all(char::is_lowercase) && ends_row(longest) => false,
        _ if is_readable(&longest.text) => {
            let again = Lettering::of_text(pixels, longest.bounds, &longest.text).text();
            let least = if longest.length() > SHORTEST_TEXT { 0.75 } else { 1.0 };
            !again.contains(lettering::ICON) && shared_share(&again, &longest.text) >= least
        }
        confident => {
            let ink = Glyphs::of(pixels, longest.bounds);
            let cost =
                Trial::new(&renderings.page.specimens, &ink, &longest.text).map(|it| it.own_cost());
            match confident >= SHORTEST_TEXT {
                true => cost.is_none_or(|cost| cost <= 2.0 * SAME_WORD),
                false => {
                    cost.is_some_and(|cost| cost <= SAME_WORD / 2.0)
                        && (longest.length() > 3 || longest.confidence >= 80)
                }
            }
        }
    };
    let bounds = Bounds::around(words.iter().map(|word| word.bounds))?;
    is_text.then_some(Unclaimed { line, words, bounds })
}

/// Whether the page paints the words all the same, as a logo or a form control does. One or two
/// characters may be an icon, so any ink at their place will do.
fn is_painted(
    renderings: &Renderings,
    binding: &Binding,
    group: &Unclaimed,
    paired: &BoxIndex,
) -> bool {
    let Renderings { source, page, .. } = renderings;
    let Some(longest) = group.words.iter().max_by_key(|word| word.length()) else { return false };
    let glyphs = Glyphs::of(&source.pixels, longest.bounds);
    let contrast =
        Colour::behind(&source.pixels, longest.bounds).contrast(&source.pixels, longest.bounds);
    let is_short = group.words.iter().map(ReadWord::length).sum::<usize>() < SHORTEST_TEXT
        || source.css(group.bounds.width()) <= ICON && !longest.text.contains(char::is_numeric);
    // The lettering in a picture goes where the picture goes, which no live text may show.
    let is_picture = |it: &Element| it.tag == "img" && it.bounds.contains(group.bounds);
    let times = if !is_short && page.elements.iter().any(is_picture) { 6 } else { 1 };
    let reach = Shift { x: source.px(times * LAYOUT_PX), y: source.px(times * LAYOUT_PX / 2) };
    binding.drift.near(group.bounds).into_iter().any(|shift| {
        let expected = longest.bounds.shift(shift);
        // The lettering of a logo has no common shapes, and faint text is read in pieces.
        let is_lettering = page.element_at(expected).is_some_and(|it| it.tag == "img")
            && renderings.is_in_logo(expected);
        let holds_it = |it: &Word| it.bounds.touches(expected) && it.text.contains(&longest.text);
        if is_lettering || is_short && contrast < 2 * MARKED && page.words.iter().any(holds_it) {
            return true;
        }
        let wanted = Wanted { glyphs: &glyphs, expected, contrast: contrast.into(), reach };
        let is_free = |bounds| paired.touching(bounds).next().is_none();
        let found = locate::find(&page.render, &wanted, is_free);
        found.is_some_and(|it| is_short || it.cost <= SAME_WORD)
            || is_short
                && Colour::behind(&page.textless, expected).contrast(&page.textless, expected)
                    >= MARKED
    })
}

/// The text of some words, with each that Tesseract was unsure of as the network reads it, if that is plain.
fn respelt(renderings: &Renderings, words: &[ReadWord]) -> String {
    let spelling = |word: &ReadWord| {
        let again =
            || Lettering::of_text(&renderings.source.pixels, word.bounds, &word.text).plain_text();
        let better = (word.confidence < SURE && is_readable(&word.text)).then(again).flatten();
        better.filter(|it| shared_share(it, &word.text) >= 0.7).unwrap_or_else(|| word.text.clone())
    };
    joined(words.iter().map(spelling).collect::<Vec<_>>().iter().map(String::as_str))
}

/// One fault for each block of missing lines.
fn missing_faults(renderings: &Renderings, binding: &Binding, missing: &[Unclaimed]) -> Vec<Fault> {
    let page = &renderings.page;
    let boxes: Vec<Bounds> = missing.iter().map(|it| it.bounds).collect();
    let hidden = Stream::new(&page.hidden);
    let reach = |bounds: Bounds| bounds.grow(3 * bounds.height(), 3 * bounds.height() / 2);
    let fault = |group: Vec<usize>| {
        let bounds = Bounds::around(group.iter().map(|&index| boxes[index]))?;
        let texts: Vec<String> =
            group.iter().map(|&index| respelt(renderings, missing[index].words)).collect();
        let (text, place) = (quoted(&texts.join(" "), 400), renderings.place(bounds));
        let longest = texts.iter().map(|text| folded(text)).max_by_key(Vec::len)?;
        let there = bounds.shift(binding.drift.near(bounds)[0]);
        let hits = hidden.find(&longest, there.top);
        let unpainted = hits.first().filter(|_| longest.len() > SHORTEST_TEXT);
        let (kind, message, selector) = match unpainted.map(|hit| &page.hidden[hit.words.start]) {
            Some(word) => {
                let cause = match word.bounds.top >= page.render.height().cast_signed() {
                    true => "below the end of the canvas, so something above it is too tall",
                    false => {
                        "in the markup, but it is transparent, in the colour of its background, covered or outside the canvas"
                    }
                };
                let message = format!("{text} should show at {place}; yours has it {cause}");
                (Kind::HiddenText, message, &*page.holders[word.holder].selector)
            }
            None => {
                let whole = text_of(&renderings.reading.lines[missing[group[0]].line].words);
                let is_part = group.len() == 1 && folded(&whole).len() > longest.len() + 2;
                let context =
                    if is_part { format!(" from {}", quoted(&whole, 110)) } else { String::new() };
                let message =
                    format!("The text {text} is missing{context}: the reference has it at {place}");
                (Kind::MissingText, message, renderings.selector_at(there))
            }
        };
        let fault = Fault::new(kind, message).at(Part::new(bounds, there, selector));
        Some((fault.on_lines(group.iter().map(|&index| missing[index].line)), text))
    };
    let faults = clusters(&boxes, reach, |_, _| true).into_iter().filter_map(fault);
    let is_label =
        |it: &(Fault, String)| it.0.kind == Kind::MissingText && it.1.chars().count() <= LABEL;
    let (labels, others): (Vec<_>, Vec<_>) = faults.partition(is_label);
    let mut faults: Vec<Fault> = others.into_iter().map(|it| it.0).collect();
    faults.extend(listed(renderings, labels));
    faults
}

/// Many short texts, such as the labels of a chart's axes, are told together. `labels` has the fault and the text of each.
fn listed(renderings: &Renderings, labels: Vec<(Fault, String)>) -> Vec<Fault> {
    if labels.len() < REPEATED {
        return labels.into_iter().map(|it| it.0).collect();
    }
    let fault = |some: &[(Fault, String)]| {
        let name = |(own, text): &(Fault, String)| {
            format!("{text} at {}", renderings.place(own.source().unwrap_or_default()))
        };
        let names: Vec<String> = some.iter().map(name).collect();
        let message = format!("These texts of the reference are missing: {}", names.join("; "));
        let parts = some.iter().flat_map(|it| it.0.parts.clone());
        Fault::new(Kind::MissingText, message)
            .at_each(parts)
            .on_lines(some.iter().flat_map(|it| it.0.lines.clone()))
    };
    labels.chunks(labels.len().div_ceil(labels.len().div_ceil(MOST_LISTED))).map(fault).collect()
}
