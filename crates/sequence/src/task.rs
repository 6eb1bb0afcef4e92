use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};
use veri_volume::Selection;

use crate::Stages;

/// How to read and stage a series. It has no field for truth.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub stages: Stages,
    pub selection: Selection,
    /// Each time point of a file is a frame.
    pub all_times: bool,
    pub window: Window,
}

/// The frames to stage. The others keep their numbers, and are not looked at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub first: usize,
    pub last: Option<usize>,
    pub every: Option<NonZeroUsize>,
}

impl Window {
    pub(crate) fn holds(&self, frame: usize) -> bool {
        let step = self.every.map_or(1, usize::from);
        frame >= self.first
            && self.last.is_none_or(|last| frame <= last)
            && (frame - self.first).is_multiple_of(step)
    }
}
