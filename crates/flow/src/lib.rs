//! Steps that use a page as a person does, and the evidence that they give.
//!
//! A [`Flow`] is walked on a site in the browser. The [`Walk`] says what came of each step and what
//! else went wrong, and becomes claims or the answer of an agent's tool. The crate knows neither
//! how a site is built nor how a page is compared with a [`Design`].

mod aim;
mod design;
mod evidence;
mod faults;
mod flow;
mod patience;
mod pixels;
mod portrait;
mod render;
mod step;
mod text;
mod walk;
mod walker;

pub use design::{Compared, Design};
pub use faults::{Fault, FaultKind};
pub use flow::{Flow, Width, site_path};
pub use pixels::Difference;
pub use portrait::{Portrait, portraits};
pub use render::Render;
pub use step::{Step, Target};
pub use walk::Walk;

/// What the other scripts of this crate build on.
macro_rules! with_tree {
    ($script:literal) => {
        concat!(include_str!("scripts/tree.js"), include_str!($script))
    };
}
use with_tree;
