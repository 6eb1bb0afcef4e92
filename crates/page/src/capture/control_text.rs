//! Cuts the text of a form control into words. The browser gives it only one box.

use super::Holder;
use super::specimens::Specimens;
use crate::bounds::Bounds;
use crate::ink::Ink;

/// In ems: the narrowest space, and how far one may be from where the usual widths of letters put it.
const NARROWEST_SPACE: f32 = 0.2;
const SLACK: f32 = 0.6;

/// Each word with the box of its ink. `None` unless the ink has a gap for every space, which a text
/// that is cut off does not have. `ink` is tight around the text, and `em` is in its pixels.
pub(super) fn words<'a>(
    text: &'a str,
    ink: &Ink,
    holder: &Holder,
    em: f32,
    specimens: &Specimens,
) -> Option<Vec<(&'a str, Bounds)>> {
    let width = |text: &str| -> Option<f32> {
        let advance = |it| specimens.advance(if holder.monospace { '0' } else { it });
        text.chars().map(advance).sum()
    };
    let (texts, space) = (text.split_whitespace().collect::<Vec<_>>(), width(" ")?);
    let widths: Vec<f32> = texts.iter().map(|it| width(it)).collect::<Option<_>>()?;
    let whole = ink.bounds;
    let stretch = whole.width() as f32 / (widths.iter().map(|it| it + space).sum::<f32>() - space);
    let inked: Vec<i32> =
        (whole.left..whole.right).filter(|&x| ink.strokes_in_column(x) > 0).collect();
    let blanks = inked.windows(2).map(|it| (it[0] + 1, it[1]));
    let gaps: Vec<(i32, i32)> =
        blanks.filter(|(from, to)| (to - from) as f32 >= NARROWEST_SPACE * em).collect();

    let (mut words, mut left) = (Vec::new(), whole.left);
    for (index, (text, width)) in texts.iter().zip(widths).enumerate() {
        let expected = left as f32 + (width + space / 2.0) * stretch;
        let is_near = |&&(from, to): &&(i32, i32)| {
            from > left && (from.midpoint(to) as f32 - expected).abs() <= SLACK * em
        };
        let (right, next) = match index + 1 == texts.len() {
            true => (whole.right, whole.right),
            false => *gaps.iter().filter(is_near).max_by_key(|(from, to)| to - from)?,
        };
        words.push((*text, ink.tight_within(Bounds { left, right, ..whole })?));
        left = next;
    }
    Some(words)
}
