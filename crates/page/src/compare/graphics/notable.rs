//! Which marks are worth a finding. Most small things on a sheet are left over from text, or from compression.

use super::edges::Edge;
use super::marks::Mark;
use super::{Side, Sides};
use crate::bounds::Bounds;
use crate::capture::{Element, Word};
use crate::compare::text::runs::Run;
use crate::ink::TextColour;
use crate::spelling::{counts, has_shape_of_icon, is_pictogram};

/// In CSS pixels: the smallest mark that is reported, and the shortest upright rule.
const SMALLEST: i32 = 5;
const DIVIDER: i32 = 20;
/// In CSS pixels: the lengths of a level stroke that is reported. A longer one is a stretch of a dashed rule.
const DASHES: std::ops::RangeInclusive<i32> = 8..=56;
/// The contrast, of 255, that a reported mark has: in a clean picture, and in a compressed one.
const CLEAN_CONTRAST: u8 = 12;
const NOISY_CONTRAST: u8 = 36;

pub(super) fn seen_whole(side: &Side, mark: &Mark) -> bool {
    side.sheet.bounds().grow(-1, -1).contains(mark.bounds)
}

/// Whether a mark is worth a finding. A caret, punctuation and the remains of a letter are not.
pub(super) fn is_notable(sides: &Sides, side: &Side, mark: &Mark) -> bool {
    let (sheet, bounds) = (&side.sheet, mark.bounds);
    let is_punctuation = sheet.erased_in(bounds.grow(sheet.px(10), 1)).any(|text| {
        let is_slight = 2 * bounds.height() <= text.height() || 3 * bounds.width() <= text.height();
        let is_vivid = mark.ink.chroma() > 60 && bounds.width().min(bounds.height()) >= sheet.px(6);
        // No punctuation is as large as a chevron, and stands apart from its word.
        let is_chevron = mark.size() >= sheet.px(7).max(3 * text.height() / 8)
            && bounds.width().min(bounds.height()) >= sheet.px(4)
            && text.gap_across(bounds) >= sheet.px(2)
            && std::ptr::eq(side, &sides.theirs);
        is_slight && !is_vivid && !is_chevron && mark.size() <= 3 * text.height() / 2
            || text.distance(bounds) <= 1 && bounds.height() <= text.height()
    });
    let is_underscore = bounds.height() <= sheet.px(2)
        && sheet
            .erased_in(bounds.grow(sheet.px(2), sheet.px(4)))
            .any(|text| text.top < bounds.top && bounds.width() <= 2 * text.height());
    // Compression leaves specks in its blocks of 8 px, most of all at the corners of boxes.
    let is_ripple = sheet.lossy
        && (mark.size() <= sheet.px(7)
            || mark.size() <= sheet.px(16) && bounds.height() <= sheet.px(2))
        && (mark.contrast < 2 * NOISY_CONTRAST
            || side.edges_in(bounds.grow(2, 2)).next().is_some());
    // A faint outline is a mark only where it turns, as at the corner of a button.
    let is_corner = mark.contrast < 2 * CLEAN_CONTRAST
        && mark.size() <= sheet.px(12)
        && side.edges_in(bounds.grow(3, 3)).any(|it| it.track.length() > 2 * mark.size());
    // Compression joins some bars of a close row and leaves others apart.
    let is_bar_beside = |it: &Edge| {
        it.track.upright
            && !bounds.grow(2, 2).holds_centre_of(it.track.bounds())
            && 4 * (it.track.length() - bounds.height()).abs() <= bounds.height()
    };
    let is_in_row_of_bars = sheet.lossy
        && 3 * bounds.width() <= bounds.height()
        && side.edges_in(bounds.grow(2 * bounds.width(), 0)).any(is_bar_beside);
    mark.stands_free
        && !is_in_row_of_bars
        && !is_corner
        && mark.size() >= sheet.px(SMALLEST)
        && (bounds.width() > sheet.px(2) || is_divider(sides, side, mark))
        && (bounds.height() > sheet.px(2) || DASHES.contains(&sheet.css(bounds.width())))
        && mark.contrast >= if sheet.lossy { NOISY_CONTRAST } else { CLEAN_CONTRAST }
        && seen_whole(side, mark)
        && (!is_punctuation || has_own_colour(sides, side, mark))
        && !is_underscore
        && !sheet.is_within_text(bounds)
        && !is_letters(sides, side, mark)
        && !is_ripple
        && !is_grip(sides, side, mark)
        && !sides.is_out_of_view(side, bounds)
}

/// Whether a mark of the screenshot has a colour that the text beside it lacks, and so is no part of it.
fn has_own_colour(sides: &Sides, side: &Side, mark: &Mark) -> bool {
    let sheet = &side.sheet;
    let has_it = |text: Bounds| {
        let own = TextColour::of(&sheet.with_text, text, mark.paper).colour();
        !own.has_other_name(mark.ink)
    };
    let mut beside = sheet.erased_in(mark.bounds.grow(sheet.px(10), 1)).peekable();
    std::ptr::eq(side, &sides.theirs)
        && mark.ink.chroma() >= 48
        && mark.ink.has_other_name(mark.paper)
        && mark.bounds.width().min(mark.bounds.height()) >= sheet.px(7)
        && beside.peek().is_some()
        && !beside.any(has_it)
}

/// Whether a mark is the grip that the browser draws in the corner of a `<textarea>`.
fn is_grip(sides: &Sides, side: &Side, mark: &Mark) -> bool {
    let (page, own) = (&sides.renderings.page, sides.enlarged(mark.bounds));
    let holds_it = |it: &Element| {
        let corner = Bounds::pixel(it.bounds.right, it.bounds.bottom);
        it.tag == "textarea" && corner.grow(page.px(16), page.px(16)).contains(own)
    };
    std::ptr::eq(side, &sides.ours) && page.elements.iter().any(holds_it)
}

/// Whether a thin upright mark of the screenshot is a rule between two things, and so neither a caret nor a
/// piece of a chart's axis.
fn is_divider(sides: &Sides, side: &Side, mark: &Mark) -> bool {
    let (sheet, bounds) = (&side.sheet, mark.bounds);
    let there = sides.enlarged(side.expected(bounds));
    let is_field_or_chart = |it: &Element| {
        (it.picture || it.control && it.tag != "a" && it.tag != "button")
            && it.bounds.holds_centre_of(there)
    };
    std::ptr::eq(side, &sides.theirs)
        && bounds.height() >= sheet.px(DIVIDER)
        && mark.contrast >= 2 * CLEAN_CONTRAST
        && sheet.erased_in(bounds.grow(sheet.px(4), 0)).next().is_none()
        && !sides.renderings.page.elements.iter().any(is_field_or_chart)
}

/// Whether a mark is letters that no word was paired with. The checks of text answer for those.
fn is_letters(sides: &Sides, side: &Side, mark: &Mark) -> bool {
    let (renderings, bounds) = (sides.renderings, sides.enlarged(mark.bounds));
    let is_under = |word: Bounds| {
        word.grow(2, 2).holds_centre_of(bounds) && bounds.height() <= 2 * word.height()
    };
    if std::ptr::eq(side, &sides.ours) {
        let mut words = sides.words.touching(bounds).map(|it| &renderings.page.words[it]);
        // Punctuation wraps with its text, and may join a scrap of the box before it.
        let is_punctuation = |word: &Word| word.text.chars().all(|it| it.is_ascii_punctuation());
        return !mark.is_frame
            && words
                .any(|it| is_punctuation(it) || it.text.contains(counts) && is_under(it.bounds));
    }
    // A bracket or a quote is part of the page's word, and may be no part of the word that was read.
    let there = sides.enlarged(side.expected(mark.bounds));
    let is_wide = 3 * mark.bounds.width() >= 2 * mark.size() && mark.size() >= side.sheet.px(10);
    let is_sign = |it: char| !(counts(it) || is_wide && ".,:;!?()[]".contains(it));
    let has_it = |word: &Word| {
        let is_before = there.centre() < word.bounds.centre();
        (if is_before { word.text.starts_with(is_sign) } else { word.text.ends_with(is_sign) })
            && !is_pictogram(&word.text)
            && there.width() <= word.bounds.height()
            && 2 * there.height() <= 3 * word.bounds.height()
    };
    let mut near = sides.words.touching(there.grow(renderings.source.px(3), 0));
    // The same, by the text that the mark goes on from, wherever the page has that text.
    let goes_on_from = |run: &Run| {
        let text = || renderings.page.text(&run.words);
        run.source.same_row(bounds)
            && 2 * run.source.gap_across(bounds) <= run.source.height()
            && bounds.height() <= 3 * run.source.height() / 2
            && if bounds.centre() < run.source.centre() {
                text().starts_with(is_sign)
            } else {
                text().ends_with(is_sign)
            }
    };
    if near.any(|it| has_it(&renderings.page.words[it])) || sides.text.runs.iter().any(goes_on_from)
    {
        return true;
    }
    // OCR skips some words of a row that the page lacks, and those come back with the rest.
    let is_among = |text: &Bounds| {
        text.same_row(bounds)
            && 4 * (text.height() - bounds.height()).abs() <= text.height()
            && text.gap_across(bounds) <= 24 * text.height()
            && 2 * bounds.width() >= 3 * bounds.height()
    };
    if !mark.is_frame && sides.text.missing.iter().any(is_among) {
        return true;
    }
    let mut prose = sides
        .lines
        .touching(bounds)
        .map(|it| &renderings.reading.lines[it])
        .filter(|it| it.words.len() >= 3);
    // The box of a word that was read may take in the check box or icon beside it.
    let shorter = mark.bounds.width().min(mark.bounds.height());
    let is_square = shorter >= side.sheet.px(10) && 4 * shorter >= 3 * mark.size();
    let is_beside = |word: Bounds| {
        let word = word.shrunk(sides.shrink);
        is_square && side.sheet.erased_in(word).any(|text| word.holds_centre_of(text))
    };
    !mark.is_frame
        && !has_own_colour(sides, side, mark)
        && prose.any(|line| {
            line.words.iter().any(|it| {
                it.confidence >= 85
                    && it.length() > 0
                    && !(has_shape_of_icon(&it.text) && 2 * bounds.width() > bounds.height())
                    && is_under(it.bounds)
                    && !is_beside(it.bounds)
            }) && 10 * bounds.height() <= 9 * line.bounds.height()
        })
}
