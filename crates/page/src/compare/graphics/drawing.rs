//! Whether two marks are drawings of the same thing. Icon sets differ in stroke, fill and detail,
//! so only the outer shape and the directions of the strokes are compared.

use super::marks::Mark;
use super::sheet::Sheet;

/// The unlikeness of two drawings of different things, and the most between copies of one drawing.
pub(super) const OTHER_THING: f32 = 0.3;
pub(super) const SAME_DRAWING: f32 = 0.03;

const SIDE: usize = 16;
/// The zones across a drawing, and the directions of a stroke.
const ZONES: usize = 3;
const DIRECTIONS: usize = 4;

/// For each zone, how much of the outline runs in each direction. Its length as a vector is 1.
pub(super) struct Drawing([f32; ZONES * ZONES * DIRECTIONS]);

impl Drawing {
    pub(super) fn of(sheet: &Sheet, mark: &Mark) -> Self {
        let bounds = mark.bounds;
        // Proportions are kept halfway, since icon sets differ in them too.
        let longest = mark.size() as f32;
        let pitch = [bounds.width(), bounds.height()]
            .map(|side| longest.midpoint(side as f32) / (SIDE - 3) as f32);
        let centre =
            [bounds.left + bounds.right, bounds.top + bounds.bottom].map(|sum| sum as f32 / 2.0);
        let ink = |column: usize, row: usize| {
            let place = |axis: usize, at: usize, part: usize| {
                (centre[axis]
                    + (at as f32 + (part as f32 - 1.0) * 0.45 + 0.5 - SIDE as f32 / 2.0)
                        * pitch[axis])
                    .floor() as i32
            };
            let parts = (0..9).map(|part| (place(0, column, part % 3), place(1, row, part / 3)));
            let inside =
                parts.filter(|&(x, y)| bounds.contains(crate::bounds::Bounds::pixel(x, y)));
            inside.map(|(x, y)| f32::from(sheet.at(x, y).distance(mark.paper))).sum::<f32>()
        };
        let inks: Vec<f32> = (0..SIDE * SIDE).map(|at| ink(at % SIDE, at / SIDE)).collect();
        let at = |x: usize, y: usize| inks[y * SIDE + x];
        let mut sums = [0.0; ZONES * ZONES * DIRECTIONS];
        for (x, y) in (1..SIDE - 1).flat_map(|y| (1..SIDE - 1).map(move |x| (x, y))) {
            let across = |y| at(x + 1, y) - at(x - 1, y);
            let down = |x| at(x, y + 1) - at(x, y - 1);
            let across = across(y - 1) + 2.0 * across(y) + across(y + 1);
            let down = down(x - 1) + 2.0 * down(x) + down(x + 1);
            let turn = down.atan2(across).rem_euclid(std::f32::consts::PI) / std::f32::consts::PI
                * DIRECTIONS as f32;
            let near = |at: usize, zone: usize| {
                (1.0 - ((at as f32 - 1.0) / (SIDE - 3) as f32 * (ZONES - 1) as f32 - zone as f32)
                    .abs())
                .max(0.0)
            };
            for (index, sum) in sums.iter_mut().enumerate() {
                let (zone, apart) =
                    (index / DIRECTIONS, (turn - (index % DIRECTIONS) as f32).abs());
                let along = (1.0 - apart.min(DIRECTIONS as f32 - apart)).max(0.0);
                *sum += across.hypot(down) * along * near(x, zone % ZONES) * near(y, zone / ZONES);
            }
        }
        let length = sums.iter().map(|sum| sum * sum).sum::<f32>().sqrt().max(f32::EPSILON);
        Self(sums.map(|sum| sum / length))
    }

    /// From 0 for the same drawing to 1.
    pub(super) fn unlikeness(&self, other: &Self) -> f32 {
        1.0 - self.0.iter().zip(&other.0).map(|(a, b)| a * b).sum::<f32>()
    }
}
