//! MetaMorph's STK stacks: one directory, and a private tag with a record for each plane.

use super::container::{Directory, Source, tag};
use super::page::Page;
use crate::Voxel;
use crate::error::Result;
use crate::series::{Axis, Series};

/// Numbers in a plane's record: the Z step as a ratio, then the days and times made and changed.
const RECORD: usize = 6;
// Keys among the settings.
const IS_CALIBRATED: u64 = 3;
const PIXEL_WIDTH: u64 = 4;
const PIXEL_HEIGHT: u64 = 5;

pub(crate) fn read(source: &Source, directory: &Directory) -> Result<Option<Series>> {
    let Some((offset, count @ 2..)) = directory.table(source, tag::METAMORPH_PLANES) else {
        return Ok(None);
    };
    let records = source.longs(offset, count.saturating_mul(RECORD as u64))?;
    let records: Vec<&[u64]> = records.chunks_exact(RECORD).collect();
    let name = if records.iter().all(|record| record[0] != 0) {
        'Z'
    } else if records.windows(2).all(|pair| pair[0][3] != pair[1][3]) {
        'T'
    } else {
        'I'
    };
    let pages = Page::new(source, directory)?.and_followers(source, records.len())?;
    let mut series = Series::of_pages([Axis::new(name, pages.len())], pages)?;
    // A stack taken downwards has a negative step.
    let step = f64::from(records[0][0] as i32).abs() / records[0][1] as f64;
    series.voxel = voxel(source, directory, step);
    Ok(Some(series))
}

fn voxel(source: &Source, directory: &Directory, step: f64) -> Option<Voxel> {
    let (offset, count) = directory.table(source, tag::METAMORPH_SETTINGS)?;
    let settings = source.longs(offset, count.saturating_mul(2)).ok()?;
    let setting = |key| Some(settings.chunks_exact(2).find(|pair| pair[0] == key)?[1]);
    let ratio = |key| source.longs(setting(key)?, 2).ok().map(|it| it[0] as f64 / it[1] as f64);
    setting(IS_CALIBRATED).filter(|on| *on != 0)?;
    Voxel::new(step, ratio(PIXEL_HEIGHT)?, ratio(PIXEL_WIDTH)?)
}
