//! The five views, drawn from one pass over the volume.

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8;
use fast_image_resize::{ResizeOptions, Resizer};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::format::Sample;
use crate::framing::Framing;
use crate::level::Level;
use crate::projection::{self, Field, Plane, Projections, Window};
use crate::{Volume, Voxel, contrast};

/// The depths of the z-stack's slices, as shares of the volume's.
const DEPTHS: [f64; 5] = [0.25, 0.4, 0.5, 0.6, 0.75];
/// The lines between the three-view's panels: their width in pixels, and their grey.
const DIVIDER: (usize, u8) = (3, 128);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum View {
    /// Maximum projections around the specimen: XY, YZ to its right, and XZ below.
    ThreeView,
    /// The maximum along Z.
    Top,
    /// The maximum along Y.
    Side,
    Midplane,
    /// Five slices.
    ZStack,
}

impl View {
    pub const ALL: [Self; 5] =
        [Self::ThreeView, Self::Top, Self::Side, Self::Midplane, Self::ZStack];

    pub fn name(self) -> &'static str {
        match self {
            Self::ThreeView => "three-view",
            Self::Top => "top",
            Self::Side => "side",
            Self::Midplane => "midplane",
            Self::ZStack => "z-stack",
        }
    }

    /// Pixels. Providers shrink larger pictures, and charge by area.
    fn longest_side(self) -> f64 {
        match self {
            Self::ThreeView => 1500.0,
            Self::Top | Self::Side => 1000.0,
            Self::Midplane | Self::ZStack => 800.0,
        }
    }

    /// For each of its pictures, the slice that it shows, if it shows one.
    fn slices(self, depth: usize) -> Vec<Option<usize>> {
        let at = |share: f64| Some((share * (depth - 1) as f64).round_ties_even() as usize);
        match self {
            Self::Midplane => vec![Some(depth / 2)],
            Self::ZStack => DEPTHS.map(at).into(),
            _ => vec![None],
        }
    }
}

/// One 8-bit grey picture of a view.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    pub view: View,
    /// Differs for each picture of a volume, such as `top` or `z-stack-2`.
    pub name: String,
    /// What it shows, in words. It holds nothing of the file's name or its metadata.
    pub caption: String,
    pub width: usize,
    pub height: usize,
    pub greys: Vec<u8>,
}

impl Picture {
    pub fn png(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.greys.len());
        let mut encoder = png::Encoder::new(&mut bytes, self.width as u32, self.height as u32);
        // Camera noise does not compress, however long one tries.
        encoder.set_compression(png::Compression::Fast);
        encoder.set_filter(png::Filter::Up);
        let written = encoder.write_header().and_then(|mut it| it.write_image_data(&self.greys));
        written.expect("a picture has a grey for each pixel, and memory takes any write");
        bytes
    }
}

/// Pictures of a volume, and what was found in drawing them.
pub struct Drawing<T> {
    pub pictures: Vec<T>,
    /// It shows nothing but noise on an even ground.
    pub is_blank: bool,
    /// What was assumed. Each reads on from the file's name.
    pub notes: Vec<String>,
}

/// A picture to draw: its view, its number within that, and the slice that it shows.
type Wanted = (View, usize, Option<usize>);

impl Volume {
    /// The pictures of these views in order, each passed through `finish` on the thread that drew it.
    pub fn draw<T: Send>(
        &self,
        views: &[View],
        finish: impl Fn(Picture) -> T + Sync,
    ) -> Result<Drawing<T>> {
        let wanted = views.iter().flat_map(|view| {
            view.slices(self.depth()).into_iter().enumerate().map(|(index, z)| (*view, index, z))
        });
        let Drawing { pictures, is_blank, notes } = self.draw_each(wanted.collect())?;
        Ok(Drawing { pictures: pictures.into_par_iter().map(&finish).collect(), is_blank, notes })
    }

    /// Slices counted from 0, each as the z-stack would show it.
    pub fn draw_slices(&self, slices: &[usize]) -> Result<Vec<Picture>> {
        if let Some(z) = slices.iter().find(|z| **z >= self.depth()) {
            return Err(Error::Choice(format!("has no slice {z}: it has {}", self.depth())));
        }
        Ok(self.draw_each(slices.iter().map(|z| (View::ZStack, *z, Some(*z))).collect())?.pictures)
    }

    fn draw_each(&self, wanted: Vec<Wanted>) -> Result<Drawing<Picture>> {
        let draw = match self.format.sample {
            Sample::Bool | Sample::U8 | Sample::I8 | Sample::U16 | Sample::I16 => draw::<u16>,
            Sample::F16 | Sample::F32 => draw::<f32>,
            Sample::U32 | Sample::I32 | Sample::U64 | Sample::I64 | Sample::F64 => draw::<f64>,
        };
        draw(self, wanted)
    }
}

fn draw<L: Level>(volume: &Volume, wanted: Vec<Wanted>) -> Result<Drawing<Picture>> {
    let Framing { field, projections, crop, is_blank, notes } = Framing::<L>::of(volume)?;
    let voxel = volume.voxel.unwrap_or(Voxel::ASSUMED);
    let pixel = voxel.x.min(voxel.y);
    let renderer = Renderer {
        stretch: [voxel.z / pixel, voxel.y / pixel, voxel.x / pixel],
        is_calibrated: volume.voxel.is_some(),
        depth: volume.depth(),
        field,
        projections,
        crop,
    };
    let picture = |(view, index, z): Wanted| {
        let (caption, Panel { width, height, greys }) = match (view, z) {
            (_, Some(z)) => renderer.slice(view, z)?,
            (View::ThreeView, _) => renderer.three_view(),
            (View::Side, _) => renderer.side(),
            _ => renderer.top(),
        };
        let name = match view {
            View::ZStack => format!("{}-{}", view.name(), index + 1),
            _ => view.name().into(),
        };
        Ok(Picture { view, name, caption, width, height, greys })
    };
    let pictures = wanted.into_par_iter().with_max_len(1).map(picture).collect::<Result<_>>()?;
    Ok(Drawing { pictures, is_blank, notes: [volume.notes.clone(), notes].concat() })
}

struct Renderer<'a, L> {
    field: Field<'a>,
    projections: Projections<L>,
    crop: Window,
    depth: usize,
    /// Pixels of a picture to one voxel, along Z, Y and X, before any shrinking.
    stretch: [f64; 3],
    is_calibrated: bool,
}

impl<L: Level> Renderer<'_, L> {
    /// Normalised alone, and then resized with a Lanczos filter.
    fn panel(&self, plane: &Plane<L>, window: &Window, (width, height): (usize, usize)) -> Panel {
        let mut greys = contrast::greys(plane, window);
        if self.field.is_negative {
            greys.iter_mut().for_each(|grey| *grey = !*grey);
        }
        let panel = Panel { width: window.columns.len(), height: window.rows.len(), greys };
        if (panel.width, panel.height) == (width, height) {
            panel
        } else {
            panel.resized(width, height)
        }
    }

    /// What a projection keeps, for its caption.
    fn extreme(&self) -> &'static str {
        if self.field.is_negative { "minimum" } else { "maximum" }
    }

    /// The width and height that keep a window of the XY plane in proportion.
    fn size_of(&self, window: &Window) -> (f64, f64) {
        (window.columns.len() as f64 * self.stretch[2], window.rows.len() as f64 * self.stretch[1])
    }

    fn top(&self) -> (String, Panel) {
        let top = &self.projections.top;
        let size = within(self.size_of(&top.whole()), View::Top);
        let caption = format!("{} projection along Z, seen from above", self.extreme());
        (caption, self.panel(top, &top.whole(), size))
    }

    fn slice(&self, view: View, z: usize) -> Result<(String, Panel)> {
        let slice = projection::slice::<L>(&self.field, z, &self.crop)?;
        let panel = self.panel(&slice, &slice.whole(), within(self.size_of(&self.crop), view));
        Ok((format!("slice {} of {}", z + 1, self.depth), panel))
    }

    fn side(&self) -> (String, Panel) {
        let whole = self.projections.top.whole();
        let height = if self.is_calibrated {
            self.depth as f64 * self.stretch[0]
        } else {
            (whole.rows.len() / 3).max(3 * self.depth) as f64
        };
        let side = self.projections.along_y(&whole);
        let panel =
            self.panel(&side, &side.whole(), within((self.size_of(&whole).0, height), View::Side));
        (format!("{} projection along Y, seen from the side", self.extreme()), panel)
    }

    fn three_view(&self) -> (String, Panel) {
        let (Self { projections, crop, .. }, (width, height)) = (self, self.size_of(&self.crop));
        if self.depth == 1 {
            let size = within((width, height), View::ThreeView);
            return ("the only plane".into(), self.panel(&projections.top, crop, size));
        }
        let (gap, depth) = (DIVIDER.0, self.depth as f64 * self.stretch[0]);
        let room = View::ThreeView.longest_side() - gap as f64;
        let scale = (room / (width.max(height) + depth)).min(1.0);
        let [width, height, depth] = [width, height, depth].map(|side| pixels(side * scale));
        let (right, below) = (projections.along_x(crop), projections.along_y(crop));
        let mut sheet = Panel::even(width + gap + depth, height + gap + depth, DIVIDER.1);
        sheet.paste(&self.panel(&projections.top, crop, (width, height)), 0, 0);
        sheet.paste(&self.panel(&right, &right.whole(), (depth, height)), width + gap, 0);
        sheet.paste(&self.panel(&below, &below.whole(), (width, depth)), 0, height + gap);
        sheet.paste(&Panel::even(depth + gap, depth + gap, 0), width, height);
        let places = "XY at the top left, YZ to its right, and XZ below";
        (format!("{} projections: {places}", self.extreme()), sheet)
    }
}

/// Rounded down to keep within a limit, but not by a rounding error.
fn pixels(length: f64) -> usize {
    ((length + 1e-6) as usize).max(1)
}

fn within((width, height): (f64, f64), view: View) -> (usize, usize) {
    let scale = (view.longest_side() / width.max(height)).min(1.0);
    (pixels(width * scale), pixels(height * scale))
}

struct Panel {
    width: usize,
    height: usize,
    greys: Vec<u8>,
}

impl Panel {
    fn even(width: usize, height: usize, grey: u8) -> Self {
        Self { width, height, greys: vec![grey; width * height] }
    }

    fn resized(&self, width: usize, height: usize) -> Self {
        const FITS: &str = "a panel has a grey for each pixel";
        let mut resized = Self::even(width, height, 0);
        let from =
            TypedImageRef::<U8>::from_buffer(self.width as u32, self.height as u32, &self.greys);
        let to = TypedImage::<U8>::from_buffer(width as u32, height as u32, &mut resized.greys);
        let options = ResizeOptions::new();
        Resizer::new()
            .resize_typed(&from.expect(FITS), &mut to.expect(FITS), &options)
            .expect(FITS);
        resized
    }

    fn paste(&mut self, panel: &Self, left: usize, top: usize) {
        for (y, row) in panel.greys.chunks_exact(panel.width).enumerate() {
            self.greys[(top + y) * self.width + left..][..row.len()].copy_from_slice(row);
        }
    }
}
