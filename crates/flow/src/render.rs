//! The agent's tool `render`: its input, and a walk as its answer. It compares no design.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use veri_agents::{Image, ToolOutput, ToolSpec};
use veri_browser::Viewport;
use veri_store::StepResult;

use crate::{FaultKind, Flow, Step, Walk, Width, site_path};

/// Pictures of pages that are too wide, besides those of the steps.
const MOST_WIDE_PICTURES: usize = 2;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Render {
    #[serde(alias = "actions")]
    steps: Option<Vec<Map<String, Value>>>,
    path: Option<String>,
    width: Option<u32>,
}

impl Render {
    /// `start` is the first sentence of the description, which says what is shown.
    pub fn spec(start: &str) -> ToolSpec {
        let text = |description: &str| json!({"type": "string", "description": description});
        let fill = json!({"type": "object", "properties": {
            "selector": text("The field's label, or a CSS selector."),
            "text": text("What to type, or the option to choose."),
        }});
        let step = json!({"type": "object", "description": "A step has one of these keys.", "properties": {
            "click": text("Visible text, or a CSS selector."),
            "hover": text("Visible text, or a CSS selector."),
            "fill": fill,
            "type": text("Text to type into whatever has the focus."),
            "press": text("A key, such as Enter or Control+K."),
            "goto": text("A path of the site."),
            "resize": {"type": "integer", "description": "The window's new width."},
            "expect_text": text("Text that must be visible."),
            "expect_no_text": text("Text that must not be visible."),
        }});
        let description = format!(
            "{start} It takes the steps in a fresh browser, says what came of each and what else went wrong, \
             and shows and saves a picture. With no arguments it takes the task's own steps, at the task's widths."
        );
        let fields = json!({
            "steps": {"type": "array", "items": step, "description": "In place of the task's. Give [] for none."},
            "path": text("Where to start, in place of the task's page."),
            "width": {"type": "integer", "description": "The window's width in CSS pixels."},
        });
        ToolSpec::new("render", &description, fields, &[])
    }

    /// The task's flow, with what the agent asks for in its place. The error is words for the agent.
    pub fn flow(self, own: &Flow) -> Result<Flow, String> {
        // A model that must fill in every key leaves the others empty.
        let is_empty = |it: &Value| it.is_null() || *it == "" || *it == 0;
        let used = |mut table: Map<String, Value>| {
            table.retain(|_, it| !(is_empty(it) || it.is_object() && is_empty(&it["selector"])));
            Value::Object(table)
        };
        let path = self.path.filter(|it| !it.is_empty()).map(|it| site_path(&it)).transpose()?;
        let steps = match self.steps {
            Some(steps) => Step::read_all(&Vec::from_iter(steps.into_iter().map(used)))?,
            None if path.as_ref().is_some_and(|it| *it != own.path) => Vec::new(),
            None => own.steps.clone(),
        };
        let width = self.width.filter(|it| *it != 0).map(Width::try_from).transpose()?;
        let widths = width.map_or(own.widths.clone(), |it| vec![it]);
        let window = own.first_window();
        Ok(Flow {
            window: Some(Viewport { width: width.map_or(window.width, |it| it.0), ..window }),
            wait: own.wait,
            compares_designs: false,
            ..Flow::new(path.unwrap_or(own.path.clone()), steps, widths)?
        })
    }
}

impl Walk {
    /// The tool's output. `save` keeps a picture for the agent, and returns a sentence on that.
    pub fn answer(
        &self,
        flow: &Flow,
        save: impl Fn(&[u8]) -> Result<String, String>,
    ) -> Result<ToolOutput, String> {
        let (mut output, pictures) = (ToolOutput::default(), self.pictures_to_show());
        for (name, png) in &pictures {
            let label =
                if pictures.len() > 1 { format!(" It shows: {name}.") } else { String::new() };
            output.text += &format!("{}{label}\n", save(png)?);
            output.images.push(Image::png(*png));
        }
        output.text += &self.in_words(flow);
        Ok(output)
    }

    fn in_words(&self, flow: &Flow) -> String {
        let (Viewport { width, height, .. }, [page_width, page_height]) =
            (flow.first_window(), self.size);
        let mut lines = vec![format!(
            "The window was opened at {width}×{height} CSS pixels, and the page is {page_width}×{page_height}."
        )];
        let passed = self.steps[1..].iter().filter(|it| it.result == StepResult::Passed).count();
        let designs = flow.steps.iter().filter(|it| matches!(it, Step::Design { .. })).count();
        if !flow.steps.is_empty() {
            lines.push(format!("{passed} of {} steps passed.", flow.steps.len() - designs));
        }
        lines.extend(
            (designs > 0).then(|| "No design was compared; look at the pictures for that.".into()),
        );
        lines.extend(self.failures());
        lines.extend(self.faults.iter().map(|it| format!("{}{}", it.message, it.detail)));
        if !self.blocked.is_empty() {
            lines.push(format!(
                "These were blocked, since they are outside the site: {}.",
                self.blocked_addresses()
            ));
        }
        lines.join("\n")
    }

    /// Each with its name, and none twice. The first is the last step's.
    fn pictures_to_show(&self) -> Vec<(&str, &[u8])> {
        let last = self.steps.iter().rev().find_map(|it| it.after.as_ref());
        let at_designs = self.steps.iter().filter(|it| matches!(it.step, Step::Design { .. }));
        let first = self.steps[0].after.as_ref().filter(|_| at_designs.clone().next().is_some());
        let wide = self.faults.iter().filter(|it| it.kind == FaultKind::SidewaysScroll);
        let wide = wide.filter_map(|it| Some(&it.picture.as_ref()?.0)).take(MOST_WIDE_PICTURES);
        let mut pictures: Vec<(&str, &[u8])> = Vec::new();
        for name in
            last.into_iter().chain(first).chain(at_designs.flat_map(|it| &it.after)).chain(wide)
        {
            let png = self.pictures.get(name).filter(|png| pictures.iter().all(|it| it.1 != *png));
            pictures.extend(png.map(|png| (name.as_str(), png.as_slice())));
        }
        pictures
    }
}
