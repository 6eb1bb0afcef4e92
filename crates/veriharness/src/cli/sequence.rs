//! `veri sequence`.

mod watch;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use veri_error::{Error, Result};
use veri_runner::Access;
use veri_sequence::Stages;
use veri_sequence::scoring::{self, Predictions, Truth};
use veri_volume::{Drawing, Half, ImageFile, Inspection, Selection, View, Voxel};

use crate::exit::Exit;
use crate::options::find_project;
use crate::terminal::{say, warn};
use crate::{Format, terminal};

#[derive(clap::Subcommand)]
#[command(
    after_help = "Examples:\n  veri sequence render t0.tif --out views\n  veri run embryos.toml --using anthropic/MODEL"
)]
pub(crate) enum Command {
    /// Show an image's axes, shape, type and range of values
    #[command(after_help = "Example:\n  veri sequence inspect t0.tif")]
    Inspect {
        /// A TIFF, PNG or JPEG file, or an OME-Zarr folder
        file: PathBuf,
    },
    /// Draw the five views of a volume, as nine PNG files
    #[command(after_help = "Example:\n  veri sequence render t0.tif --out views")]
    Render(Rendering),
    /// Show which files make which frames of which subjects, with no model call
    #[command(after_help = "Example:\n  veri sequence layout embryos.toml")]
    Layout {
        /// A task file with kind = "sequence"
        task: PathBuf,
    },
    /// Score a CSV file of predictions against the truth
    #[command(
        after_help = "Example:\n  veri sequence score out/predictions.csv --truth truth.json"
    )]
    Score(Scoring),
    /// Stage frames as the microscope writes them, and print a JSON line for each
    #[command(after_help = "Example:\n  veri sequence watch embryos.toml --using anthropic/MODEL")]
    Watch(Box<watch::Arguments>),
}

#[derive(clap::Args)]
pub(crate) struct Rendering {
    /// A TIFF, PNG or JPEG file, or an OME-Zarr folder
    file: PathBuf,
    /// The folder for the pictures. Those of an earlier render are replaced
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The channel, from 0. Needed if there are several
    #[arg(long, value_name = "N")]
    channel: Option<usize>,
    /// The time point, from 0. Needed if there are several
    #[arg(long, value_name = "N")]
    time: Option<usize>,
    /// The stage position or the series, from 0. Needed if there are several
    #[arg(long, value_name = "N")]
    position: Option<usize>,
    /// Name the axes that `inspect` shows anew, such as ZYX for a stack saved as TYX
    #[arg(long, value_name = "LETTERS")]
    axes: Option<String>,
    /// The voxel's size [default: the file's, or else 1,0.1625,0.1625]
    #[arg(long, value_name = "Z,Y,X")]
    voxel: Option<Voxel>,
    /// The half to draw [default: left for a wide stack with two camera views, or else both]
    #[arg(long, value_name = "left|right|both")]
    half: Option<Half>,
}

#[derive(clap::Args)]
pub(crate) struct Scoring {
    /// A CSV file with the columns embryo, timepoint and predicted
    predictions: PathBuf,
    /// A JSON file with the frame at which each stage begins in each subject
    #[arg(long, value_name = "FILE")]
    truth: PathBuf,
    /// The stages in order [default: C. elegans's, from early to hatched]
    #[arg(long, value_name = "A,B,..", value_delimiter = ',', num_args = 1..)]
    stages: Option<Vec<String>>,
    /// The truth from which the duration baseline learns [default: the other subjects of --truth]
    #[arg(long, value_name = "FILE")]
    durations_from: Option<PathBuf>,
}

pub(crate) async fn dispatch(command: Command, format: Format) -> Result<Exit> {
    match command {
        Command::Inspect { file } => inspect(&file, format)?,
        Command::Render(rendering) => render(rendering, format)?,
        Command::Layout { task } => layout(&task, format)?,
        Command::Score(scoring) => score(scoring, format)?,
        Command::Watch(arguments) => return watch::start(*arguments).await,
    }
    Ok(Exit::Success)
}

fn unusable(file: &Path, error: &veri_volume::Error) -> Error {
    let problem = Error::bad_input(format!("{} {error}", file.display()));
    match error {
        veri_volume::Error::Choice(_) => {
            problem.help("pass it as a flag, such as --channel 0 or --time 0")
        }
        _ => problem,
    }
}

fn inspect(file: &Path, format: Format) -> Result<()> {
    let found = ImageFile::open(file)
        .and_then(|image| image.inspect())
        .map_err(|error| unusable(file, &error))?;
    found.notes.iter().for_each(|note| warn(format_args!("{} {note}", file.display())));
    if format == Format::Json {
        terminal::json(&found);
        return Ok(());
    }
    let Inspection { axes, shape, dtype, min, max, sum, voxel, .. } = found;
    let shape: Vec<String> = shape.iter().map(usize::to_string).collect();
    let voxel = voxel.map(<[f64; 3]>::from).map_or("not given".into(), |[z, y, x]| {
        format!("{} × {} × {} µm (Z, Y, X)", z as f32, y as f32, x as f32)
    });
    say(format!("axes   {axes}\nshape  {}\ndtype  {dtype}", shape.join(" × ")));
    say(format!("min    {min}\nmax    {max}\nsum    {sum}\nvoxel  {voxel}"));
    Ok(())
}

fn render(
    Rendering { file, out, channel, time, position, axes, voxel, half }: Rendering,
    format: Format,
) -> Result<()> {
    let selection = Selection { channel, time, position, axes, voxel, half };
    let volume = ImageFile::open(&file).and_then(|image| image.volume(&selection));
    let drawn = volume.and_then(|it| it.draw(&View::ALL, |picture| (picture.png(), picture)));
    let Drawing { pictures: drawn, is_blank, mut notes } =
        drawn.map_err(|error| unusable(&file, &error))?;
    notes.extend(is_blank.then(|| "is blank: it shows only noise".into()));
    notes.iter().for_each(|note| warn(format_args!("{} {note}", file.display())));
    let (project, mut pictures) = (find_project()?, Vec::new());
    for (png, picture) in drawn {
        let path = out.join(format!("{}.png", picture.name));
        project.check_links(&path, Access::Write)?;
        fs::create_dir_all(&out).and_then(|()| fs::write(&path, png)).map_err(|error| {
            Error::bad_input(format!("cannot write {}: {error}", path.display()))
        })?;
        let (width, height) = (picture.width, picture.height);
        if format == Format::Text {
            say(format!("{}  {width}×{height}  {}", path.display(), picture.caption));
        }
        pictures.push(json!({"view": picture.view, "path": path.to_string_lossy(), "width": width, "height": height}));
    }
    if format == Format::Json {
        terminal::json(&json!({"pictures": pictures, "notes": notes, "blank": is_blank}));
    }
    Ok(())
}

fn layout(task: &Path, format: Format) -> Result<()> {
    let (outline, warnings) = veri_sequence::outline(&find_project()?, task)?;
    warnings.iter().for_each(warn);
    match format {
        Format::Json => terminal::json(&json!({"layout": outline.subjects, "warnings": warnings})),
        Format::Text => outline.lines().iter().for_each(say),
    }
    Ok(())
}

fn score(
    Scoring { predictions: file, truth, stages, durations_from }: Scoring,
    format: Format,
) -> Result<()> {
    let stages = stages.map(Stages::try_from).transpose()?.unwrap_or_default();
    let others = Truth::read(durations_from.as_ref().unwrap_or(&truth), &stages)?;
    let (predictions, truth) = (Predictions::read(&file, &stages)?, Truth::read(&truth, &stages)?);
    truth.check_subjects(predictions.0.keys())?;
    let report = scoring::score(&predictions, &truth, &others, &stages);
    if report.n + report.unanswered == 0 {
        return Err(Error::bad_input(format!("no row of {} has a true stage", file.display())));
    }
    report.warnings.iter().for_each(warn);
    match format {
        Format::Json => terminal::json(&report),
        Format::Text => report.lines().iter().for_each(say),
    }
    Ok(())
}
