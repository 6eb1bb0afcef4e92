//! Chooses what of a volume is drawn: which half, which window, and which projection.

use std::ops::Range;

use crate::error::Result;
use crate::format::Colour;
use crate::level::Level;
use crate::projection::{Field, Projections, Window};
use crate::survey::Survey;
use crate::{Half, Volume, contrast};

const TWO_CAMERAS: &str = "is over twice as wide as it is high and looks like two camera views, so \
                           only the left half is drawn; `half` chooses left, right or both";
const DARK: &str = "shows something dark on a bright ground, so its projections are of the minimum";

pub(crate) struct Framing<'a, L> {
    pub field: Field<'a>,
    pub projections: Projections<L>,
    pub crop: Window,
    pub is_blank: bool,
    pub notes: Vec<String>,
}

struct Surveyed<'a, L> {
    field: Field<'a>,
    projections: Projections<L>,
    survey: Survey,
}

fn survey<L: Level>(
    volume: &Volume,
    columns: Range<usize>,
    is_negative: bool,
) -> Result<Surveyed<'_, L>> {
    let field = Field { volume, columns, is_negative };
    let projections = Projections::gather(&field)?;
    // The level of a sample of 0.
    let (mut spare, zeros, sample) = (Vec::new(), [0u64], volume.format.sample);
    let black = L::of_row(bytemuck::cast_slice(&zeros), sample, 1, &mut spare)[0];
    let survey =
        Survey::of(&projections, if is_negative { black.negative() } else { black }.into());
    Ok(Surveyed { field, projections, survey })
}

impl<'a, L: Level> Framing<'a, L> {
    pub(crate) fn of(volume: &'a Volume) -> Result<Self> {
        let (width, mut notes) = (volume.format.width, Vec::new());
        let half = |half| {
            let columns = match half {
                Half::Left => 0..(width / 2).max(1),
                Half::Right => width / 2..width,
                Half::Both => 0..width,
            };
            survey::<L>(volume, columns, false)
        };
        let mut seen = match volume.half {
            None if volume.depth() > 1 && width > 2 * volume.format.height => {
                let left = half(Half::Left)?;
                if left.survey.suffices_without(&half(Half::Right)?.survey) {
                    notes.push(TWO_CAMERAS.into());
                    left
                } else {
                    half(Half::Both)?
                }
            }
            chosen => half(chosen.unwrap_or(Half::Both))?,
        };
        if volume.depth() > 1 && seen.survey.is_dark_on_bright()
            || volume.format.colour == Colour::Rgb && seen.survey.is_stained()
        {
            notes.push(DARK.into());
            seen = survey(volume, seen.field.columns, true)?;
        }
        let Surveyed { field, projections, survey } = seen;
        let is_blank = survey.is_blank();
        let crop = match is_blank {
            true => projections.top.whole(),
            false => survey.widen(contrast::around_brightest(&projections.top)),
        };
        Ok(Self { field, projections, crop, is_blank, notes })
    }
}
