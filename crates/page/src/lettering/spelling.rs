//! What some lettering says, and how well another spelling would fit it.

use std::ops::Range;
use std::sync::LazyLock;

use super::Lettering;

/// What the network reads for any icon that is not a character.
pub(crate) const ICON: char = '□';

/// The first is the space, and the last is [`ICON`]. A character's class is its place here, counted from 1.
static ALPHABET: LazyLock<Vec<char>> =
    LazyLock::new(|| include_str!("alphabet.txt").trim_end().chars().collect());

/// A character, a space or an icon that was read.
#[derive(Clone, Debug)]
pub(crate) struct Letter {
    pub(crate) read: char,
    /// The column of the picture, somewhere on the character.
    pub(crate) x: i32,
    /// From 0 to 1.
    pub(crate) confidence: f32,
    pub(crate) frames: Range<usize>,
}

/// Whether the network knows every character of a text.
pub(crate) fn is_readable(text: &str) -> bool {
    classes(text).is_some()
}

/// The character of the alphabet that stands for one of like shape.
pub(super) fn read_as(letter: char) -> char {
    match letter {
        '–' | '—' | '−' | '‐' | '‑' => '-',
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        '•' | '∙' => '·',
        other => other,
    }
}

/// The classes of a text's characters but for its spaces.
fn classes(text: &str) -> Option<Vec<usize>> {
    let text = text.replace('…', "...");
    let letters = text.chars().filter(|it| !it.is_whitespace()).map(read_as);
    letters.map(|letter| Some(ALPHABET.iter().position(|&it| it == letter)? + 1)).collect()
}

impl Lettering {
    /// The likeliest class of each frame, with repeats joined.
    pub(crate) fn letters(&self) -> Vec<Letter> {
        let likeliest = |(at, frame): (usize, &super::Frame)| {
            let best = frame.classes.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1));
            best.map(|(class, &probability)| (at, class, probability))
        };
        let path: Vec<_> = self.frames.iter().enumerate().filter_map(likeliest).collect();
        let letter = |same: &[(usize, usize, f32)]| {
            let frames = same[0].0..same[0].0 + same.len();
            Some(Letter {
                read: *ALPHABET.get(same[0].1.checked_sub(1)?)?,
                x: self.column(frames.start).midpoint(self.column(frames.end - 1)),
                confidence: same.iter().map(|it| it.2).fold(0.0, f32::max),
                frames,
            })
        };
        path.chunk_by(|a, b| a.1 == b.1).filter_map(letter).collect()
    }

    pub(crate) fn text(&self) -> String {
        self.letters().iter().map(|it| it.read).collect::<String>().trim().into()
    }

    /// Its text, if that is plainly a number or a word, and no icon.
    pub(crate) fn plain_text(&self) -> Option<String> {
        let text = Some(self.text()).filter(|it| !it.contains(ICON))?;
        let is_wordy = text.matches(char::is_alphabetic).count() >= 2
            || text.contains(|it| ('2'..='9').contains(&it));
        (is_wordy && self.misfit(0..self.frames.len(), &text) < 0.3).then_some(text)
    }

    /// Minus the logarithm of the probability that some frames spell a text, with spaces and icons anywhere. It is the
    /// sum over all ways to lay the text over the frames (connectionist temporal classification).
    pub(crate) fn misfit(&self, frames: Range<usize>, text: &str) -> f32 {
        let Some(classes) = classes(text) else { return f32::INFINITY };
        // The states are each character, and the blanks before, between and after them.
        let class = |state: usize| (state % 2 == 1).then(|| classes[state / 2]);
        let mut chances = vec![0.0_f64; 2 * classes.len() + 1];
        chances[0] = 1.0;
        let mut misfit = 0.0;
        for frame in self.frames.iter().take(frames.end).skip(frames.start) {
            for state in (0..chances.len()).rev() {
                let may_skip =
                    state >= 2 && class(state).is_some() && class(state) != class(state - 2);
                let from = state.saturating_sub(1 + usize::from(may_skip));
                let blank = frame.classes[0] + frame.classes[1] + frame.classes[ALPHABET.len()];
                let own = class(state).map_or(blank, |it| frame.classes[it]);
                chances[state] = chances[from..=state].iter().sum::<f64>() * f64::from(own);
            }
            let sum = chances.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            chances.iter_mut().for_each(|it| *it /= sum);
            misfit -= sum.ln();
        }
        let ended: f64 = chances.iter().rev().take(2).sum();
        (misfit - ended.max(f64::MIN_POSITIVE).ln()) as f32
    }

    /// The probability that a letter is any of a kind, if there is one at all.
    pub(super) fn probability(&self, letter: &Letter, is_of_kind: impl Fn(char) -> bool) -> f32 {
        let of_frame = |frame: &super::Frame| {
            let own = ALPHABET.iter().zip(&frame.classes[1..]).filter(|it| is_of_kind(*it.0));
            own.map(|it| it.1).sum::<f32>() / (1.0 - frame.classes[0])
        };
        self.frames[letter.frames.clone()].iter().map(of_frame).fold(0.0, f32::max)
    }

    /// Whether a letter lies so near either end of what was read that another could be cut off there.
    pub(crate) fn is_at_end(&self, letter: &Letter) -> bool {
        const FRAMES: usize = 5;
        letter.frames.start < FRAMES || letter.frames.end + FRAMES > self.frames.len()
    }
}
