//! The page task's tools for the agent: render the workspace, and crop an image. They show what is
//! there and judge nothing, so they are the same with the gate on or off.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use image::imageops::FilterType;
use serde::Deserialize;
use serde_json::{Value, json};
use veri_agents::{ToolOutput, ToolSpec, Toolbox, Workspace, arguments};
use veri_browser::{Files, Site};
use veri_flow::{Flow, Render};
use veri_gate::files_shown_by;
use veri_kernel::Digest;
use veri_models::Image;
use veri_store::{Event, Recorder, SCRATCH, Snapshot};

use crate::{ENTRY, Instruments, off_thread};

const MOST_ZOOM: u32 = 8;
/// Pixels. No provider shows a model more of one side.
const LONGEST_ZOOMED_SIDE: u32 = 4096;

type Shown = BTreeMap<String, Option<Digest>>;

pub(crate) struct PageTools {
    pub(crate) flow: Flow,
    pub(crate) instruments: Arc<Instruments>,
    pub(crate) workspace: Workspace,
    pub(crate) recorder: Recorder,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Crop {
    path: String,
    bbox: [u32; 4],
    zoom: Option<u32>,
    save_as: Option<String>,
}

/// A snapshot that notes what a page loads from it.
struct Watched {
    snapshot: Snapshot,
    read: Mutex<Shown>,
}

impl Files for Watched {
    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        let mut read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        read.insert(path.to_owned(), self.snapshot.digest(path));
        self.snapshot.read(path).map_err(io::Error::other)
    }
}

impl PageTools {
    async fn render(&self, render: Render) -> Result<ToolOutput, String> {
        let flow = render.flow(&self.flow)?;
        let snapshot =
            self.recorder.snapshot(self.workspace.folder()).map_err(|it| it.to_string())?;
        if snapshot.digest(ENTRY).is_none() {
            return Err(format!("There is no {ENTRY} in the workspace yet."));
        }
        let files = Watched { snapshot, read: Mutex::default() };
        let browser = self.instruments.browser().map_err(|it| it.message)?;
        let walk = flow.walk(browser, Site::Workspace(&files)).await;
        let walk = walk.map_err(|error| format!("Cannot render: {}.", error.message))?;
        let shown = files.read.into_inner().unwrap_or_else(PoisonError::into_inner);
        walk.answer(&flow, |png| {
            let image = Image::new(png).map_err(|it| it.to_string())?;
            Ok(self.save(&image, scratch("render", &image), shown.clone())?.text)
        })
    }

    async fn crop(&self, Crop { path, bbox, zoom, save_as }: Crop) -> Result<ToolOutput, String> {
        let bytes = self.workspace.read(&path)?;
        // A crop of a render is as old as the render.
        let shown =
            files_shown_by(&self.recorder, &self.workspace.relative(&path), Digest::of(&bytes));
        let cut = off_thread(move || cut(bytes, bbox, zoom.unwrap_or(1))).await;
        let image = cut.map_err(|problem| format!("Cannot crop {path:?}: {problem}."))?;
        let target =
            match save_as.filter(|it| !it.is_empty()).map(|it| self.workspace.relative(&it)) {
                Some(target) if !target.ends_with(".png") => {
                    return Err("save_as must end in .png.".into());
                }
                Some(target) if target == crate::verifier::SOURCE => {
                    return Err("That would replace the reference.".into());
                }
                target => target.unwrap_or_else(|| scratch("crop", &image)),
            };
        self.save(&image, target, shown.unwrap_or_default())
    }

    fn save(&self, image: &Image, path: String, files: Shown) -> Result<ToolOutput, String> {
        self.workspace.write(&path, image.bytes())?;
        let (width, height) = image.size();
        let text = format!("Saved {path}, of {width}×{height} pixels.");
        let picture = self.recorder.put_exact(image.bytes()).map_err(|it| it.to_string())?;
        self.recorder
            .append(Event::Pictured { path, picture, files })
            .map_err(|it| it.to_string())?;
        Ok(ToolOutput::text(text).with_image(image.into()))
    }
}

/// Named by its content, so that a new picture never replaces an earlier one.
fn scratch(kind: &str, image: &Image) -> String {
    format!("{SCRATCH}/{kind}-{:.8}.png", image.digest())
}

fn cut(bytes: Vec<u8>, [left, top, right, bottom]: [u32; 4], zoom: u32) -> Result<Image, String> {
    let pixels = Image::new(bytes).and_then(|image| image.pixels()).map_err(|it| it.to_string())?;
    let (width, height) = (pixels.width(), pixels.height());
    if left >= right || top >= bottom || right > width || bottom > height {
        return Err(format!(
            "bbox must be [left, top, right, bottom] within its {width}×{height} pixels"
        ));
    }
    let (width, height) = (right - left, bottom - top);
    let most = (LONGEST_ZOOMED_SIDE / width.max(height)).clamp(1, MOST_ZOOM);
    if !(1..=most).contains(&zoom) {
        return Err(format!("zoom must be from 1 to {most} for this box"));
    }
    let part = pixels.crop_imm(left, top, width, height);
    let part = part.resize_exact(width * zoom, height * zoom, FilterType::CatmullRom);
    Image::from_pixels(&part).map_err(|it| it.to_string())
}

#[async_trait]
impl Toolbox for PageTools {
    fn specs(&self) -> Vec<ToolSpec> {
        let text = |description: &str| json!({"type": "string", "description": description});
        let render = format!(
            "Loads {ENTRY} afresh at the reference's size. Pictures go in {SCRATCH}/, which is no part of the result."
        );
        let crop = json!({
            "path": text("An image, relative to the workspace."),
            "bbox": {"type": "array", "items": {"type": "integer"}, "description": "[left, top, right, bottom], in the file's pixels."},
            "zoom": {"type": "integer", "description": "How many times to enlarge it. The default is 1."},
            "save_as": text("A .png path, for a picture that the page is to use."),
        });
        vec![
            Render::spec(&render),
            ToolSpec::new(
                "crop",
                "Cuts a box out of an image, and shows and saves it.",
                crop,
                &["path", "bbox"],
            ),
        ]
    }

    async fn call(&self, name: &str, input: Value) -> ToolOutput {
        let output = async {
            match name {
                "render" => self.render(arguments(input)?).await,
                _ => self.crop(arguments(input)?).await,
            }
        };
        output.await.unwrap_or_else(ToolOutput::error)
    }
}
