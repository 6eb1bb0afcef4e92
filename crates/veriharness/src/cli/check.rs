//! `veri check`: one attempt with no agent, on a page or else on the working tree.

mod findings;
mod github;
mod junit;
mod markdown;
mod output;
mod place;
mod sarif;

use veri_error::Result;

pub(crate) use self::output::Output;
use self::output::OutputFlags;
use crate::exit::Exit;
use crate::{Format, code, page};

#[derive(clap::Args)]
#[command(mut_arg("screenshot", |it| it.required(false).requires("page").conflicts_with("tree")))]
#[command(mut_arg("page", |it| it.required(false)))]
#[command(after_help = "Examples:
  veri check
  veri check --check \"pytest -q\" --base origin/main
  veri check --base origin/main --format github --report junit=veri.xml
  veri check shot.png answer.html")]
pub(crate) struct Arguments {
    #[command(flatten)]
    page: page::Check,
    #[command(flatten)]
    code: code::Check,
    #[command(flatten)]
    output: OutputFlags,
}

pub(crate) async fn check(arguments: Arguments, format: Format) -> Result<Exit> {
    let Arguments { page, code, output } = arguments;
    let output = Output::new(output, format)?;
    let exit = match page.without_files() {
        Ok(Some(flags)) => code::check(code, flags, &output).await,
        Ok(None) => page::check(page, &output).await,
        Err(error) => Err(error),
    };
    exit.inspect_err(|error| output.failure(error))
}
