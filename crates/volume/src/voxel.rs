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

/// The SI prefixes: each one's symbol, its name, and its power of ten.
#[rustfmt::skip]
const PREFIXES: [(&str, &str, i32); 21] = [
    ("Y", "yotta", 24), ("Z", "zetta", 21), ("E", "exa", 18), ("P", "peta", 15), ("T", "tera", 12),
    ("G", "giga", 9), ("M", "mega", 6), ("k", "kilo", 3), ("h", "hecto", 2), ("da", "deca", 1),
    ("", "", 0), ("d", "deci", -1), ("c", "centi", -2), ("m", "milli", -3), ("µ", "micro", -6),
    ("n", "nano", -9), ("p", "pico", -12), ("f", "femto", -15), ("a", "atto", -18),
    ("z", "zepto", -21), ("y", "yocto", -24),
];
/// In micrometres.
const INCH: f64 = 25_400.0;

/// Micrometres in one `unit`, as ImageJ, OME-XML and OME-Zarr spell it. OME's `pixel` and
/// `reference frame` are no lengths.
pub(crate) fn micrometres(unit: &str) -> Option<f64> {
    let metric = |is_it: &dyn Fn(&str, &str) -> bool| {
        let prefix = PREFIXES.iter().find(|(symbol, name, _)| is_it(symbol, name));
        prefix.map(|(_, _, power)| 10f64.powi(power + 6))
    };
    // Only its case tells Mm from mm, so a symbol is first tried as it is written.
    let by_symbol = |unit: &str| metric(&|symbol, _| unit.strip_suffix('m') == Some(symbol));
    let folded = unit.trim().to_lowercase();
    let singular = folded.trim_end_matches('s');
    let prefix = singular.strip_suffix("meter").or(singular.strip_suffix("metre"));
    let other = match singular {
        "um" | "μm" | "\\u00b5m" | "\u{fffd}m" | "micron" => Some(1.0),
        "å" | "\\u00c5" | "angstrom" => Some(1e-4),
        "thou" => Some(INCH / 1000.0),
        "pt" => Some(INCH / 72.0),
        "li" => Some(INCH / 12.0),
        "in" | "inch" | "inche" => Some(INCH),
        "ft" | "foot" | "feet" => Some(12.0 * INCH),
        "yd" | "yard" => Some(36.0 * INCH),
        "mi" | "mile" => Some(63_360.0 * INCH),
        "ua" => Some(1.495_978_707e17),
        "ly" => Some(9.460_730_472_580_8e21),
        "pc" | "parsec" => Some(3.085_677_581_491_367e22),
        _ => None,
    };
    (by_symbol(unit.trim()).or(other))
        .or_else(|| metric(&|_, name| prefix == Some(name)))
        .or_else(|| by_symbol(singular))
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
