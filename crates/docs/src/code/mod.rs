//! The code that pages speak of: what its files define, import and declare.

mod exports;
mod flags;
mod imports;
mod language;
mod lexer;
mod manifests;
mod modules;
mod outline;
mod parameters;
mod parser;
mod repository;
mod targets;
mod types;
mod value;

pub(crate) use flags::{Flag, flag_spellings};
pub(crate) use imports::{Import, imports};
pub(crate) use language::{FileType, Language};
pub(crate) use lexer::{is_word, lexemes, offsets, pattern, words};
pub(crate) use manifests::{Ecosystem, Manifest};
pub(crate) use modules::Resolution;
pub(crate) use outline::{Definition, Kind, Outline, Presence};
pub(crate) use parameters::{Parameter, Takes, closing, parameters, split_list};
pub(crate) use repository::{Repository, Site, is_own_code, is_vendored};
pub(crate) use targets::Runner;
pub(crate) use types::Signature;
pub(crate) use value::Value;
