//! A picture as a grid of small tiles, each with the few colours that are really painted in it.

use image::RgbImage;

use crate::bounds::Bounds;
use crate::colour::Colour;

/// Of 255: how much one painted colour varies in a screenshot that was not compressed.
pub(super) const CLEAN: u8 = 4;

#[derive(Clone, Copy, Default)]
pub(super) struct Tile {
    pub(super) mean: Colour,
    /// Colours that run on for several pixels, and how many pixels have each, most first. The soft
    /// rims of letters and curves are not among them.
    palette: [(Colour, u16); 3],
}

pub(super) struct Tiles {
    pub(super) side: i32,
    pub(super) columns: i32,
    pub(super) rows: i32,
    tiles: Vec<Tile>,
}

impl Tile {
    /// `noise` is how much, of 255, one painted colour varies.
    fn of(image: &RgbImage, bounds: Bounds, noise: u8) -> Self {
        let at = |x, y| Colour::at(image, x, y);
        let first = at(bounds.left, bounds.top);
        let row = |y: i32| {
            let start = (y as usize * image.width() as usize + bounds.left as usize) * 3;
            &image.as_raw()[start..start + bounds.width() as usize * 3]
        };
        let mut tile = Self { mean: first, ..Self::default() };
        if (bounds.top..bounds.bottom)
            .all(|y| row(y).as_chunks().0.iter().all(|pixel| *pixel == first.0))
        {
            tile.palette[0] = (first, bounds.area() as u16);
            return tile;
        }
        let mut total = [0; 3];
        for (x, y) in bounds.points() {
            let here = at(x, y);
            total = [0, 1, 2].map(|c| total[c] + i64::from(here.0[c]));
            let like = |x, y| here.distance(at(x, y)) <= noise;
            let runs = like(x - 2, y) && like(x + 2, y) && like(x + 1, y)
                || like(x, y - 2) && like(x, y + 2) && like(x, y + 1);
            // Each dot of a dotted rule stands for the gap beside it too.
            let weight = if runs {
                1
            } else {
                2 * u16::from(noise <= CLEAN && is_dot(|across, down| like(x + across, y + down)))
            };
            let fits = |entry: &&mut (Colour, u16)| entry.1 == 0 || entry.0.distance(here) <= noise;
            if let Some(entry) = tile.palette.iter_mut().find(fits).filter(|_| weight > 0) {
                *entry = (if entry.1 == 0 { here } else { entry.0 }, entry.1 + weight);
            }
        }
        tile.palette.sort_by_key(|entry| std::cmp::Reverse(entry.1));
        tile.mean = Colour(total.map(|sum| (sum / bounds.area()) as u8));
        tile
    }

    pub(super) fn colours(&self) -> impl Iterator<Item = (Colour, i32)> + Clone {
        self.palette.iter().filter(|entry| entry.1 > 0).map(|entry| (entry.0, entry.1.into()))
    }
}

/// Whether a pixel is in a thin dotted or dashed rule, given which pixels around it are `like` it.
/// Unlike a row of letters, such a rule has nothing of its colour along either side.
fn is_dot(like: impl Fn(i32, i32) -> bool) -> bool {
    const REACH_PX: i32 = 15;
    let along = |like: &dyn Fn(i32, i32) -> bool| {
        let enough = |way: i32| {
            3 * (1..=REACH_PX).filter(|at| like(way * at, 0)).count() >= REACH_PX as usize
        };
        !like(0, -2)
            && !like(0, 2)
            && enough(-1)
            && enough(1)
            && !(-REACH_PX..=REACH_PX).any(|at| like(at, -2) || like(at, 2))
    };
    along(&like) || along(&|down, across| like(across, down))
}

impl Tiles {
    pub(super) fn of(image: &RgbImage, side: i32, noise: u8) -> Self {
        let whole = Bounds::of(image);
        let (columns, rows) = ((whole.right + side - 1) / side, (whole.bottom + side - 1) / side);
        let mut grid = Self { side, columns, rows, tiles: Vec::new() };
        let cells = grid.all().points().map(|(x, y)| grid.pixels(Bounds::pixel(x, y)).clip(whole));
        grid.tiles = cells.map(|cell| Tile::of(image, cell, noise)).collect();
        grid
    }

    /// Takes the tiles that touch some pixels from another picture of the same size.
    pub(super) fn repaint(&mut self, image: &RgbImage, pixels: Bounds, noise: u8) {
        for (x, y) in self.covering(pixels).points() {
            let cell = self.pixels(Bounds::pixel(x, y)).clip(Bounds::of(image));
            self.tiles[(y * self.columns + x) as usize] = Tile::of(image, cell, noise);
        }
    }

    pub(super) fn all(&self) -> Bounds {
        Bounds::new(0, 0, self.columns, self.rows)
    }

    pub(super) fn at(&self, x: i32, y: i32) -> &Tile {
        &self.tiles
            [(y.clamp(0, self.rows - 1) * self.columns + x.clamp(0, self.columns - 1)) as usize]
    }

    pub(super) fn pixels(&self, tiles: Bounds) -> Bounds {
        let side = self.side;
        Bounds::new(tiles.left * side, tiles.top * side, tiles.right * side, tiles.bottom * side)
    }

    pub(super) fn covering(&self, pixels: Bounds) -> Bounds {
        let (floor, ceiling) =
            (|at: i32| at.div_euclid(self.side), |at: i32| (at - 1).div_euclid(self.side) + 1);
        Bounds::new(
            floor(pixels.left),
            floor(pixels.top),
            ceiling(pixels.right),
            ceiling(pixels.bottom),
        )
        .clip(self.all())
    }
}
