//! The weight, slant and class of typeface of some lettering.

use super::Lettering;
use crate::bounds::Bounds;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Typeface {
    Sans,
    Serif,
    Monospace,
}

/// Probabilities, as sums over `frames` frames. Styles of several words can be added.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Style {
    frames: f32,
    weights: [f32; 5],
    typefaces: [f32; 3],
    italic: f32,
    rules: [f32; 3],
}

impl Lettering {
    /// The style of the letters in a box.
    pub(crate) fn style(&self, words: Bounds) -> Style {
        let frames = self.frames[self.frames_in(words)].iter().map(|it| Style {
            frames: 1.0,
            weights: it.weights,
            typefaces: it.typefaces,
            italic: it.slants[1],
            rules: it.rules,
        });
        frames.sum()
    }
}

impl std::iter::Sum for Style {
    fn sum<I: Iterator<Item = Self>>(styles: I) -> Self {
        fn add<const N: usize>(a: [f32; N], b: [f32; N]) -> [f32; N] {
            std::array::from_fn(|at| a[at] + b[at])
        }
        styles.fold(Self::default(), |a, b| Self {
            frames: a.frames + b.frames,
            weights: add(a.weights, b.weights),
            typefaces: add(a.typefaces, b.typefaces),
            italic: a.italic + b.italic,
            rules: add(a.rules, b.rules),
        })
    }
}

impl Style {
    fn mean(self, sum: f32) -> f32 {
        sum / self.frames.max(1.0)
    }

    /// From 300 to 700, as in CSS.
    pub(crate) fn weight(self) -> f32 {
        let steps = self.weights.iter().enumerate().map(|(step, share)| step as f32 * share);
        300.0 + 100.0 * self.mean(steps.sum())
    }

    /// The likeliest class.
    pub(crate) fn typeface(self) -> Typeface {
        let classes = [Typeface::Sans, Typeface::Serif, Typeface::Monospace].into_iter();
        classes
            .max_by(|&a, &b| self.probability(a).total_cmp(&self.probability(b)))
            .unwrap_or(Typeface::Sans)
    }

    pub(crate) fn probability(self, class: Typeface) -> f32 {
        self.mean(self.typefaces[class as usize])
    }

    pub(crate) fn italic(self) -> f32 {
        self.mean(self.italic)
    }

    pub(crate) fn underlined(self) -> f32 {
        self.mean(self.rules[1])
    }

    pub(crate) fn struck(self) -> f32 {
        self.mean(self.rules[2])
    }
}
