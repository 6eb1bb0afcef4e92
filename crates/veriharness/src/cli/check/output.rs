//! `--format` and `--report`: where a check's result goes, and in which form.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use veri_error::{Error, IoContext, Result};
use veri_runner::{Access, path_in, writable};
use veri_store::{Run, Summary};

use super::findings::Report;
use super::{github, junit, markdown, sarif};
use crate::exit::Exit;
use crate::options::find_project;
use crate::{Format, report, terminal};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum ReportFormat {
    /// Annotations for GitHub Actions, and a summary in $GITHUB_STEP_SUMMARY
    Github,
    /// JUnit XML
    Junit,
    /// SARIF 2.1.0
    Sarif,
    /// That summary alone
    Markdown,
}

impl ReportFormat {
    fn write(self, report: &Report) -> String {
        match self {
            Self::Github => github::write(report),
            Self::Junit => junit::write(report),
            Self::Sarif => sarif::write(report),
            Self::Markdown => markdown::write(report),
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct OutputFlags {
    /// Print the result for a CI system
    #[arg(long, value_enum, help_heading = "Output")]
    format: Option<ReportFormat>,
    /// Also write the result to a file, in one of those formats
    #[arg(long = "report", value_name = "FORMAT=FILE", value_parser = report_file, help_heading = "Output")]
    reports: Vec<(ReportFormat, PathBuf)>,
}

fn report_file(text: &str) -> Result<(ReportFormat, PathBuf), &'static str> {
    let pair = text.split_once('=').filter(|(_, path)| !path.is_empty());
    pair.and_then(|(name, path)| Some((ReportFormat::from_str(name, false).ok()?, path.into())))
        .ok_or("give github, junit, sarif or markdown, then `=` and a file, as in junit=veri.xml")
}

pub(crate) struct Output {
    flags: OutputFlags,
    /// What is printed if the flags name no format.
    usual: Format,
}

impl Output {
    /// Finds a file that cannot be written now, and not after the checks have run.
    pub(super) fn new(flags: OutputFlags, usual: Format) -> Result<Self> {
        if flags.format.is_some() && usual == Format::Json {
            return Err(Error::bad_input("--format and --json both want stdout")
                .help("keep --json, and write the other with --report FORMAT=FILE"));
        } else if flags.format == Some(ReportFormat::Github) {
            terminal::disarm_workflow_commands();
        }
        for (_, path) in &flags.reports {
            let project = find_project()?;
            project.check_links(path, Access::Write)?;
            let whole = project.here.join(path);
            let place = match whole.parent().filter(|_| !whole.is_dir()) {
                Some(folder) => writable(folder),
                None => Err(format!("{} is a folder", path.display())),
            };
            place.map_err(|cause| {
                Error::bad_input(format!("there is no place for the report: {cause}"))
            })?;
        }
        Ok(Self { flags, usual })
    }

    /// Whether the result is printed for a person.
    pub(crate) fn is_text(&self) -> bool {
        self.usual == Format::Text && matches!(self.flags.format, None | Some(ReportFormat::Github))
    }

    /// `subject` is the file that stands for what was checked, in the project at `root`.
    pub(crate) fn result(
        &self,
        run: &Run,
        summary: Summary,
        root: &Path,
        subject: &Path,
    ) -> Result<Exit> {
        let is_wanted = self.flags.format.is_some() || !self.flags.reports.is_empty();
        let report = is_wanted.then(|| Report::of(run, &summary, root, subject)).transpose()?;
        let exit = match self.flags.format {
            None | Some(ReportFormat::Github) => report::run(run, summary, self.usual),
            Some(_) => report::exit(&summary),
        };
        // The result is out, so a failure here must not be reported as the check's own.
        Ok(match report.iter().try_for_each(|report| self.publish(report)) {
            Ok(()) => exit,
            Err(error) => {
                terminal::complain(&error);
                Exit::Infrastructure
            }
        })
    }

    /// A check that could not start has a report too, so that an old or a missing one passes for nothing.
    pub(super) fn failure(&self, error: &Error) {
        self.publish(&Report::of_error(error)).unwrap_or_else(|it| terminal::warn(it.message));
    }

    fn publish(&self, report: &Report) -> Result<()> {
        if let Some(format) = self.flags.format {
            terminal::stream(|out| out.write_all(format.write(report).as_bytes()));
        }
        let is_github = self.flags.format == Some(ReportFormat::Github);
        if let Some(path) = path_in("GITHUB_STEP_SUMMARY").filter(|_| is_github) {
            let file = File::options().create(true).append(true).open(&path);
            file.and_then(|mut file| file.write_all(markdown::write(report).as_bytes()))
                .at("write", &path)?;
        }
        for (format, path) in &self.flags.reports {
            path.parent().into_iter().try_for_each(fs::create_dir_all).at("write", path)?;
            fs::write(path, format.write(report)).at("write", path)?;
        }
        Ok(())
    }
}
