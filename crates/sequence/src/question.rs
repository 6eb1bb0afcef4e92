//! What a model is asked about a frame, and the one form in which it may answer.

use serde::Serialize;
use serde_json::{Value, json};
use veri_kernel::Digest;
use veri_models::{Fitted, Message, Part, Request, Said, Tool};

use crate::Stages;
use crate::record::{Answer, Cause, Failure, Shot};
use crate::variant::Single;

const TOOL: &str = "classify_stage";
const CONTRACT: &str = include_str!("../prompts/contract_v1.md");
const FRAME: &str = include_str!("../prompts/frame_v1.md");
/// The harness's own words around every variant's.
pub const PROMPTS: [&str; 2] = [CONTRACT, FRAME];
/// Characters of a model's words that an error quotes.
const QUOTED: usize = 120;

/// All that a variant is given. It has no field for truth, for the subject or for a file's name.
#[derive(Clone, Copy)]
pub(crate) struct FrameInput<'a> {
    pub frame: usize,
    pub pictures: &'a [Shot],
    /// Oldest first.
    pub history: &'a [Earlier],
}

/// The variant's own raw answer for an earlier frame.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Earlier {
    pub frame: usize,
    pub stage: String,
}

/// A request with each picture as its hash, which is how it is recorded.
#[derive(Serialize)]
pub(crate) struct Question<'a> {
    system: String,
    stages: &'a Stages,
    /// The same for every frame, and so marked for the provider's cache.
    references: Vec<Item>,
    frame: Vec<Item>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Item {
    Text(String),
    Picture(Digest),
}

fn fill(template: &str, values: Value) -> String {
    let filled = minijinja::Environment::new().render_str(template, values);
    filled.expect("a built-in template is given all that it names")
}

impl<'a> Question<'a> {
    pub(crate) fn new(
        single: &Single,
        stages: &'a Stages,
        input: FrameInput,
        opinions: &[Answer],
    ) -> Self {
        let routed = input.history.last().and_then(|last| single.routes.get(&last.stage));
        let contract = fill(CONTRACT, json!({"stages": stages}));
        let references = single.references.iter().flat_map(|(stage, picture)| {
            [Item::Text(format!("A reference for the stage {stage}:")), Item::Picture(*picture)]
        });
        let history = &input.history[input.history.len().saturating_sub(single.history)..];
        let opinions: Vec<String> = opinions.iter().map(|it| json!(it).to_string()).collect();
        let values = json!({"frame": input.frame, "history": history, "opinions": opinions});
        let mut frame = vec![Item::Text(fill(FRAME, values))];
        for view in &single.views {
            let mut shots: Vec<&Shot> =
                input.pictures.iter().filter(|it| it.view == *view).collect();
            // A shallow stack has fewer than five slices to show.
            shots.dedup();
            for Shot { caption, picture, .. } in shots {
                frame.extend([
                    Item::Text(format!("{}, {caption}:", view.name())),
                    Item::Picture(*picture),
                ]);
            }
        }
        Self {
            system: format!("{}\n\n{contract}", routed.unwrap_or(&single.prompt).trim()),
            stages,
            references: references.collect(),
            frame,
        }
    }

    pub(crate) fn pictures(&self) -> Vec<Digest> {
        let picture = |item: &Item| if let Item::Picture(it) = item { Some(*it) } else { None };
        self.references.iter().chain(&self.frame).filter_map(picture).collect()
    }

    /// `fitted` has one image for each of [`Self::pictures`], in that order.
    pub(crate) fn request(&self, fitted: Vec<Fitted>) -> Request {
        let mut fitted = fitted.into_iter();
        let mut part = |item: &Item| match item {
            Item::Text(text) => Some(Part::Text(text.clone())),
            Item::Picture(_) => fitted.next().map(Part::Image),
        };
        let messages =
            [&self.references, &self.frame].into_iter().filter(|items| !items.is_empty());
        let messages =
            messages.map(|items| Message::User(items.iter().filter_map(&mut part).collect()));
        let schema = json!({
            "type": "object",
            "properties": {
                // Claude refuses a request for its reasoning.
                "evidence": {"type": "string", "description": "What you see that decides it, briefly."},
                "stage": {"type": "string", "enum": self.stages},
            },
            "required": ["evidence", "stage"],
        });
        let description = "Gives the stage of the current frame.".into();
        Request {
            system: Some(self.system.clone()),
            messages: messages.collect(),
            tools: vec![Tool { name: TOOL.into(), description, schema }],
            cache: true,
            repeated: Some(usize::from(!self.references.is_empty())),
            must_call: true,
            ..Request::default()
        }
    }
}

/// A stage named in prose, or nearly named, is no answer.
pub(crate) fn answer(said: &Said, stages: &Stages) -> Result<Answer, Failure> {
    let quote = |words: String| words.chars().take(QUOTED).collect::<String>();
    let why = match said.calls().collect::<Vec<_>>()[..] {
        [call] if call.name == TOOL => match call.arguments["stage"].as_str() {
            Some(stage) if stages.rank(stage).is_some() => {
                // Replies that the first release stored have the second name.
                let given =
                    ["evidence", "reasoning"].iter().find_map(|it| call.arguments[it].as_str());
                let reasoning = given.unwrap_or_default().into();
                return Ok(Answer { stage: stage.into(), reasoning });
            }
            Some(other) => format!("answered {:?}, which is not a stage", quote(other.into())),
            None => format!("called {TOOL} with no stage: {}", quote(call.arguments.to_string())),
        },
        [call] => format!("called {:?} in place of {TOOL}", quote(call.name.clone())),
        [] => format!("did not call {TOOL}, and said {:?}", quote(said.text())),
        ref calls => format!("made {} tool calls in place of one", calls.len()),
    };
    Err(Failure::new(Cause::Reply, format!("the model {why}")))
}
