use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// No microscope's voxel is this many times longer than it is wide. A file that says so has mixed
/// its units, or holds a printer's resolution.
const MOST_STRETCH: f64 = 500.0;

/// The size of a voxel in micrometres, written as `[z, y, x]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "[f64; 3]", try_from = "[f64; 3]")]
pub struct Voxel {
    pub(crate) z: f64,
    pub(crate) y: f64,
    pub(crate) x: f64,
}

impl Voxel {
    /// For a file that gives none: a light-sheet stack taken at 40×.
    pub(crate) const ASSUMED: Self = Self { z: 1.0, y: 0.1625, x: 0.1625 };

    pub(crate) fn new(z: f64, y: f64, x: f64) -> Option<Self> {
        let is_sound = [z, y, x].iter().all(|side| side.is_normal() && *side > 0.0);
        (is_sound && z.max(y).max(x) / z.min(y).min(x) <= MOST_STRETCH).then_some(Self { z, y, x })
    }
}

/// Micrometres in one `unit`, as ImageJ and OME spell it.
pub(crate) fn micrometres(unit: &str) -> Option<f64> {
    Some(match unit.trim().to_lowercase().trim_end_matches('s') {
        "um" | "µm" | "μm" | "\\u00b5m" | "\u{fffd}m" => 1.0,
        "micron" | "micrometer" | "micrometre" => 1.0,
        "nm" | "nanometer" | "nanometre" => 1e-3,
        "mm" | "millimeter" | "millimetre" => 1e3,
        "cm" => 1e4,
        "m" | "meter" | "metre" => 1e6,
        "å" | "\\u00c5" => 1e-4,
        "pm" => 1e-6,
        _ => return None,
    })
}

impl From<Voxel> for [f64; 3] {
    fn from(Voxel { z, y, x }: Voxel) -> Self {
        [z, y, x]
    }
}

impl TryFrom<[f64; 3]> for Voxel {
    type Error = String;

    fn try_from([z, y, x]: [f64; 3]) -> Result<Self, String> {
        Self::new(z, y, x).ok_or(format!(
            "a voxel's sides must be above 0, and none over {MOST_STRETCH} times another"
        ))
    }
}

impl FromStr for Voxel {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let sides: Option<Vec<f64>> = text.split(',').map(|it| it.trim().parse().ok()).collect();
        let sides: Option<[f64; 3]> = sides.and_then(|sides| sides.try_into().ok());
        sides.ok_or("write three sizes as Z,Y,X, such as 1,0.1625,0.1625")?.try_into()
    }
}
