//! `veri check` on a page, and `veri score`.

use std::path::PathBuf;

use veri_error::phrase::{count, excerpt};
use veri_error::{Error, Result};
use veri_models::{ModelSpec, Profile};
use veri_page::{Match, PageCheck, Settings, Visual};
use veri_runner::{Access, Assignment, Options, Project, pair};

use crate::check::Output;
use crate::exit::Exit;
use crate::options::find_project;
use crate::terminal::say;
use crate::{Format, terminal};

#[derive(clap::Args)]
pub(crate) struct Comparison {
    /// A PNG, JPEG or WebP file
    #[arg(required = true)]
    screenshot: Option<PathBuf>,
    /// An HTML file. It may load other files from its own folder
    #[arg(required = true)]
    page: Option<PathBuf>,
    /// How closely the page must match [default: layout]
    #[arg(long = "match", value_enum, value_name = "MODE")]
    matching: Option<Match>,
    /// Screenshot pixels to one CSS pixel, such as 2 for a Retina display [default: detected]
    #[arg(long, value_name = "FACTOR")]
    scale: Option<f64>,
    /// The Tesseract languages of the screenshot's text, such as eng+deu [default: detected]
    #[arg(long, value_name = "LANGS")]
    lang: Option<String>,
    /// Name a model: vision_primary or vision_independent for visual questions, judge to review or score
    #[arg(long = "profile", value_name = "NAME=PROVIDER/MODEL")]
    #[arg(value_parser = pair::<Profile, ModelSpec>)]
    profiles: Vec<Assignment>,

    /// Run without isolation
    #[arg(long)]
    no_sandbox: bool,
}

#[derive(clap::Args)]
pub(crate) struct Check {
    #[command(flatten)]
    comparison: Comparison,
    /// Save the screenshot and the page side by side, with each finding's number, as a PNG
    #[arg(long, value_name = "FILE")]
    picture: Option<PathBuf>,
}

impl Check {
    /// If no files are named: the flags that are not about a page.
    pub(crate) fn without_files(&self) -> Result<Option<Options>> {
        let Comparison { screenshot, matching, scale, lang, .. } = &self.comparison;
        let has_flags =
            matching.is_some() || scale.is_some() || lang.is_some() || self.picture.is_some();
        if screenshot.is_none() && has_flags {
            return Err(
                Error::bad_input("these flags are for a page").help("name a screenshot and a page")
            );
        }
        Ok(screenshot.is_none().then(|| self.comparison.common_flags()))
    }
}

impl Comparison {
    fn common_flags(&self) -> Options {
        let (profiles, no_sandbox) = (self.profiles.clone(), self.no_sandbox.then_some(true));
        Options { profiles, no_sandbox, ..Options::default() }
    }

    async fn open(self, project: &Project) -> Result<PageCheck> {
        let flags = self.common_flags();
        let Self { screenshot, page, matching, scale, lang, .. } = self;
        let flags = flags.with_group(&Settings { matching, scale, lang, ..Settings::default() })?;
        PageCheck::open(project, &flags, &screenshot.unwrap_or_default(), &page.unwrap_or_default())
            .await
    }
}

pub(crate) async fn check(Check { comparison, picture }: Check, output: &Output) -> Result<Exit> {
    let is_input = |path: &PathBuf| {
        let real = path.canonicalize().ok();
        real.is_some()
            && [&comparison.screenshot, &comparison.page]
                .iter()
                .any(|it| it.as_ref().and_then(|it| it.canonicalize().ok()) == real)
    };
    if picture.as_ref().is_some_and(is_input) {
        return Err(Error::bad_input("--picture would replace one of the files to compare")
            .help("give it another name"));
    }
    let project = find_project()?;
    picture.iter().try_for_each(|path| project.check_links(path, Access::Write))?;
    let (store, _temporary) = project.store_or_temporary()?;
    let page = project.here.join(comparison.page.clone().unwrap_or_default());
    let run = comparison.open(&project).await?.run(&store).await?;
    let summary = run.summary()?;
    let comparison = summary.attempts.last().and_then(|it| it.pictures.get("comparison"));
    if let Some((path, png)) = picture.zip(comparison) {
        std::fs::write(&path, store.blobs().get(*png)?).map_err(|error| {
            Error::bad_input(format!("cannot write {}: {error}", path.display()))
        })?;
        terminal::note(format!("The comparison is in {}.", path.display()));
    }
    output.result(&run, summary, &project.root, &page)
}

pub(crate) async fn score(comparison: Comparison, format: Format) -> Result<Exit> {
    let project = find_project()?;
    let evaluation = comparison.open(&project).await?.score(&project.store).await?;
    let score = evaluation.score;
    if format == Format::Json {
        terminal::json(&evaluation);
        return Ok(Exit::Success);
    }
    let figures = &score.dimensions;
    for (name, figure) in [
        ("canvas", figures.canvas),
        ("text geometry", figures.text_geometry),
        ("visual", figures.visual),
        ("structure", figures.structure),
    ] {
        say(format!("{name:14} {}", figure.map_or("unavailable".into(), |it| format!("{it:.2}"))));
    }
    let [low, high] = score.bounds;
    let range = if low < high { format!("{low:.2} to {high:.2}") } else { format!("{low:.2}") };
    let passed = match score.passed {
        Some(true) => "passed",
        Some(false) => "not passed",
        None => "what is unavailable would decide whether it passes",
    };
    say(format!("{:14} {range} of 5: {passed}", "total"));
    say(format!("{:14} {:.3} of 1", "similarity", evaluation.similarity));
    match evaluation.visual {
        Visual::Judged { bank, model, questions, missed } => {
            say(format!("{model} answered {} from bank {bank:.12}", count(questions, "question")));
            missed.iter().for_each(|question| say(format!("  missed: {}", excerpt(question))));
        }
        Visual::Unavailable { reason } => {
            say(format!("visual is unavailable: {}", excerpt(&reason)))
        }
        Visual::NotRendered => say("the page did not render"),
    }
    Ok(Exit::Success)
}
