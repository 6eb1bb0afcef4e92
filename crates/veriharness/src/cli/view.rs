//! `veri view`.

use crate::Format;
use crate::problem::{Exit, Problem, Result};

#[derive(clap::Args)]
pub(crate) struct Arguments {}

pub(crate) async fn open(_: Arguments, _: Format) -> Result<Exit> {
    Err(Problem::bad_input("this command is not built yet"))
}
