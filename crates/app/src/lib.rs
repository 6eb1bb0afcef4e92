//! The verifier `page`: it builds a project's front end, starts it, and uses it in a browser.
//!
//! This crate owns how an app is built and started, which faults are the change's doing, and finding
//! a project's front end. The steps are those of `flow`, a design is compared by the page job, and
//! the project's set-up is the code job's. It knows no agent, and never prints.

mod designs;
mod discovery;
mod failure;
mod inspector;
mod launch;
mod screenshot;
mod server;
mod table;
mod tool;
mod unchanged;
mod verifier;

pub use discovery::{FrontEnd, front_end};
pub use screenshot::{SCREENSHOT, screenshot_route, verifiers_for_screenshot};
pub use verifier::App;
