//! A box that looks like a text field must be one. It has the same pixels either way, so this goes
//! by the page's markup.

use std::collections::BTreeMap;

use super::Renderings;
use super::text::MARKED;
use crate::bounds::{Bounds, BoxIndex};
use crate::capture::{Capture, Element};
use crate::colour::Colour;
use crate::fault::{Fault, Kind, Part};

/// In CSS pixels: the heights of a field, its least width, and how far above it its label is.
const HEIGHTS: std::ops::RangeInclusive<i32> = 24..=80;
const NARROWEST: i32 = 120;
const LABEL_GAP: i32 = 20;
/// In CSS pixels: how far to the left of a field its label ends.
const LABEL_REACH: i32 = 160;
/// In CSS pixels: the widest button that a field has at its end.
const ICON_BUTTON: i32 = 48;
/// Of 255: the most chroma in the fill of a field. A notice is tinted.
const NEUTRAL: u8 = 24;
/// Words that only a placeholder starts with. The first three ask for typing.
const PROMPTS: [&str; 7] = ["search", "enter ", "type ", "filter", "password", "email", "your "];

pub(super) fn check(renderings: &Renderings) -> Vec<Fault> {
    let (page, px) = (&renderings.page, |css| renderings.page.px(css));
    let mut in_control = vec![false; page.elements.len()];
    let (mut has_control, mut has_icon_button) = (in_control.clone(), in_control.clone());
    for (index, element) in page.elements.iter().enumerate() {
        in_control[index] = element.control || element.parent.is_some_and(|it| in_control[it]);
        let is_icon_button = element.tag == "button" && element.bounds.width() <= px(ICON_BUTTON);
        let holds = if is_icon_button { &mut has_icon_button } else { &mut has_control };
        page.ancestors(Some(index).filter(|_| element.control)).for_each(|it| holds[it] = true);
    }
    let mut words: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    let is_box = |&index: &usize| {
        let (element, bounds) = (&page.elements[index], page.elements[index].bounds);
        let is_shaped = HEIGHTS.contains(&page.css(bounds.height()))
            && bounds.width() >= px(NARROWEST).max(3 * bounds.height());
        let is_other =
            ["td", "th", "tr", "li", "pre", "code", "table", "img", "svg"].contains(&&*element.tag);
        element.painted && is_shaped && !is_other && !in_control[index] && !has_control[index]
    };
    words.extend((0..page.elements.len()).filter(is_box).map(|index| (index, Vec::new())));
    for word in 0..page.words.len() {
        page.ancestors(page.holder(word).element)
            .for_each(|it| words.get_mut(&it).into_iter().for_each(|own| own.push(word)));
    }
    let index = page.word_index();
    let is_field = |(element, own): &(&usize, &Vec<usize>)| {
        // Beside a button, only a prompt to type tells a field from a notice that can be closed.
        let asks = || PROMPTS[..3].iter().any(|it| page.text(own).to_lowercase().starts_with(it));
        // Without a border, so may a selected item of a menu.
        let is_like_neighbour = || {
            let own = &page.elements[**element];
            let alike = page.elements.iter().filter(|it| {
                (it.parent, &it.tag, it.bounds.height())
                    == (own.parent, &own.tag, own.bounds.height())
            });
            alike.count() >= 3
        };
        (!has_icon_button[**element] || asks())
            && (page.elements[**element].outlined || asks() && !is_like_neighbour())
            && looks_like_a_field(renderings, &index, **element, own)
    };
    let mut fields: Vec<usize> = words.iter().filter(is_field).map(|it| *it.0).collect();
    for element in bare_placeholders(page).filter(|&it| !in_control[it]) {
        if !page.ancestors(Some(element)).any(|it| fields.contains(&it)) {
            fields.push(element);
        }
    }
    let part = |&element: &usize| {
        let Element { bounds, selector, .. } = &page.elements[element];
        Part::new(*bounds, *bounds, selector)
    };
    let message = |first: usize| {
        let element = &page.elements[fields[first]];
        let (place, around) = (renderings.place(element.bounds), renderings.around(element.bounds));
        format!(
            "The box at {place}{around} looks like a text field, but nobody can type into this <{}>. Use an <input>, a <select> or a <button>",
            element.tag
        )
    };
    Fault::for_each(Kind::FakeControl, fields.iter().map(part).collect(), message)
}

/// The elements that say only "Search…" or the like, and have no control under that text. Whatever box
/// they lie in, that is a placeholder.
fn bare_placeholders(page: &Capture) -> impl Iterator<Item = usize> {
    const MOST_WORDS: usize = 6;
    let all: Vec<usize> = (0..page.words.len()).collect();
    let is_placeholder = |words: &&[usize]| {
        let said = page.text(words).to_lowercase();
        let Some(said) = said.strip_suffix("...").or(said.strip_suffix('…')) else {
            return false;
        };
        let is_over =
            |it: &Element| it.control && it.bounds.holds_centre_of(page.words[words[0]].bounds);
        said.split(' ').next() == Some(PROMPTS[0])
            && words.len() <= MOST_WORDS
            && page.is_whole_block(words)
            && !page.elements.iter().any(is_over)
    };
    let texts = all.chunk_by(|&a, &b| page.words[a].holder == page.words[b].holder);
    let found = texts.filter(is_placeholder).filter_map(|it| page.holder(it[0]).element);
    found.collect::<Vec<_>>().into_iter()
}

/// A field has one short text at its left, or none. That text is a prompt, or there is a label:
/// above it, to its left, or around it.
fn looks_like_a_field(
    renderings: &Renderings,
    index: &BoxIndex,
    element: usize,
    words: &[usize],
) -> bool {
    let (page, px) = (&renderings.page, |css| renderings.page.px(css));
    let field = page.elements[element].bounds;
    let above = Bounds { top: field.top - px(LABEL_GAP), bottom: field.top + px(2), ..field };
    let over: Vec<usize> = index.touching(above).collect();
    let first = over.iter().copied().min_by_key(|&it| page.words[it].bounds.left);
    let label: Vec<usize> = over
        .iter()
        .copied()
        .filter(|&it| first.is_some_and(|first| page.words[it].holder == page.words[first].holder))
        .collect();
    let is_label = |it: Bounds| {
        (it.left - field.left).abs().min(4 * (it.centre() - field.centre()).abs()) <= px(16)
            && 2 * it.width() <= field.width() + px(60)
            && it.height() <= px(18)
    };
    let has_label = page.around(&label).is_some_and(is_label) && label.len() <= 4;
    let is_marked_up = |tag: &str, word: usize| {
        page.ancestors(page.holder(word).element).any(|it| page.elements[it].tag == tag)
    };
    let is_idle_label = |it: usize| page.elements[it].idle_label;
    let left = Bounds { left: field.left - px(LABEL_REACH), right: field.left, ..field };
    let before = index.touching(left).max_by_key(|&it| page.words[it].bounds.right);
    let is_labelled = page.ancestors(page.elements[element].parent).any(is_idle_label)
        || before.is_some_and(|it| page.ancestors(page.holder(it).element).any(is_idle_label))
        || has_label
            && label.iter().any(|&it| is_marked_up("label", it) || is_marked_up("form", it));
    // A search field shows its shortcut at its right end.
    let is_shortcut = |it: &usize| {
        let key = page.words[*it].text.to_lowercase();
        let is_key = key.chars().count() <= 4 && key.matches(char::is_alphanumeric).count() <= 1;
        (is_key && !key.contains(char::is_numeric)
            || ["ctrl", "cmd", "alt"].iter().any(|it| key.starts_with(it)))
            && field.right - page.words[*it].bounds.left <= px(LABEL_REACH / 2)
    };
    let words: Vec<usize> =
        words.iter().copied().filter(|it| !label.contains(it) && !is_shortcut(it)).collect();
    // Whatever its label's markup is, a grey outline with a label is a field, unless it is one of a list.
    let is_listed = page.elements.iter().any(|it| {
        (it.parent, &it.tag) == (page.elements[element].parent, &page.elements[element].tag)
            && (it.outlined || it.bounds.height() == field.height())
            && (-2..=px(LABEL_GAP / 2)).contains(&it.bounds.distance(field))
            && it.bounds != field
    });
    let is_bare = page.elements[element].outlined
        && !is_listed
        && page.elements[element].tag != "a"
        && Colour::commonest(&page.textless, field).chroma() <= NEUTRAL;
    let Some(text) = page.around(&words) else {
        let is_empty = Colour::commonest(&page.render, field)
            .contrast(&page.render, field.grow(-px(12), -px(6)))
            < MARKED;
        return is_labelled || is_bare && is_empty && (has_label || before.is_some());
    };
    let is_short = is_bare && words.len() <= 5 && !page.holder(words[0]).monospace;
    let is_plain = words.iter().all(|&it| page.words[it].holder == page.words[words[0]].holder)
        && page.holder(words[0]).weight <= 500.0;
    let is_at_left = text.left - field.left <= px(48)
        && field.right - text.right > text.left - field.left + px(16);
    let is_one_line = text.height() <= px(22) && (text.middle() - field.middle()).abs() <= px(5);
    // Behind a dialog's backdrop even black text has little contrast.
    let paper = Colour::behind(&page.render, text);
    let is_pale = f32::from(paper.contrast(&page.render, text))
        <= 0.67 * paper.luma().max(255.0 - paper.luma());
    let said = page.text(&words).to_lowercase();
    let is_prompt = PROMPTS.iter().any(|it| said.starts_with(it))
        || said.contains("@example")
        || said.starts_with("https://") && (said.contains("example") || !said.contains('.'))
        || said.ends_with("...")
        || said.ends_with('…');
    // A card that holds a link, and a note that a list is empty, have pale text in an outline too.
    let is_card = is_marked_up("a", words[0]) || said.starts_with("no ");
    is_plain
        && (!is_card || is_labelled || is_prompt)
        && is_at_left
        && is_one_line
        && (is_labelled
            || is_short && (has_label || is_pale && 2 * text.width() <= field.width())
            || is_pale && (has_label || is_prompt && words.len() <= 5))
}
