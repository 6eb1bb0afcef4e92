//! A warm, confined Chromium that shows an untrusted page and nothing else.
//!
//! The page's files are served from memory or by its own server, every other request is refused and
//! reported, and each visit has a time and a memory cap. The crate tells a page that misbehaves from a
//! browser that is broken. It knows nothing of screenshots to match, claims or agents.

mod activity;
mod browser;
mod connection;
mod files;
mod key;
mod memory;
mod server;
mod site;
mod tab;

pub use activity::{Failure, Incident};
pub use browser::{Browser, Visit, VisitError};
pub use connection::BrowserError;
pub use files::{EmptyPage, Files, Folder};
pub use key::Key;
pub use server::{LARGEST_FILE_BYTES, Refused, Traffic};
pub use site::{Site, escaped, path_of};
pub use tab::{Tab, Viewport};
