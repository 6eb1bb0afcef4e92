//! Reads an operator, an arrow or a chevron that stands alone.

use image::RgbImage;

use super::Lettering;
use crate::bounds::Bounds;

/// The probability from which a symbol is taken as read.
pub(crate) const SURE_OF_SYMBOL: f32 = 0.9;

/// The way that an arrow, a triangle or a chevron points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Way {
    Up,
    Down,
    Left,
    Right,
}

impl Way {
    /// A trend's arrow points up or down.
    pub(crate) fn of(symbol: char) -> Option<Self> {
        match symbol {
            '↑' | '↗' | '▲' => Some(Self::Up),
            '↓' | '↘' | '▼' => Some(Self::Down),
            '←' | '◀' | '<' => Some(Self::Left),
            '→' | '▶' | '>' => Some(Self::Right),
            _ => None,
        }
    }

    /// The way that the ink in a tight box points, if it plainly does.
    pub(crate) fn at(image: &RgbImage, bounds: Bounds) -> Option<Self> {
        let lettering = alone(image, bounds);
        let ways = [Self::Up, Self::Down, Self::Left, Self::Right];
        ways.into_iter().find(|&way| lettering.is_only(|it| Self::of(it) == Some(way)))
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Up => "up",
            Self::Down => "down",
            Self::Left => "left",
            Self::Right => "right",
        }
    }
}

/// The one of some symbols that the ink in a tight box plainly is.
pub(crate) fn symbol_at(image: &RgbImage, bounds: Bounds, symbols: &str) -> Option<char> {
    let lettering = alone(image, bounds);
    let has_its_shape = |symbol: char, read: char| match symbol {
        '×' => "×xX".contains(read),
        '<' => "<◀".contains(read),
        '>' => ">▶".contains(read),
        _ => read == super::spelling::read_as(symbol),
    };
    symbols.chars().find(|&symbol| lettering.is_only(|it| has_its_shape(symbol, it)))
}

fn alone(image: &RgbImage, bounds: Bounds) -> Lettering {
    /// In ems.
    const USUAL_SIZE: f32 = 0.68;
    Lettering::of(image, bounds, bounds.width().max(bounds.height()) as f32 / USUAL_SIZE, 0.12)
}

impl Lettering {
    /// Whether it is one symbol, and surely one of a kind.
    fn is_only(&self, is_of_kind: impl Fn(char) -> bool) -> bool {
        let letters = self.letters();
        let mut inked = letters.iter().filter(|it| it.read != ' ');
        inked.next().is_some_and(|it| self.probability(it, is_of_kind) >= SURE_OF_SYMBOL)
            && inked.next().is_none()
    }
}
