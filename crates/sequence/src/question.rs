//! What a model is asked about a frame, and the one form in which it may answer.

use serde::Serialize;
use serde_json::{Value, json};
use veri_kernel::Digest;
use veri_models::{Fitted, Message, Part, Request, Said, Tool, ToolResult};
use veri_volume::View;

use crate::Stages;
use crate::pipeline::{Round, Sequel};
use crate::record::{Answer, Cause, Failure, Shot};

const TOOL: &str = "classify_stage";
const SLICE_TOOL: &str = "view_slice";
const CONTRACT: &str = include_str!("../prompts/contract_v1.md");
const FRAME: &str = include_str!("../prompts/frame_v1.md");
const SLICES: &str = include_str!("../prompts/slices_v1.md");
/// The harness's own words around every variant's.
pub const PROMPTS: [&str; 3] = [CONTRACT, FRAME, SLICES];
/// Characters of a model's words that an error quotes.
const QUOTED: usize = 120;

/// All that a variant is given. It has no field for truth, for the subject or for a file's name.
#[derive(Clone, Copy)]
pub(crate) struct FrameInput<'a> {
    pub frame: usize,
    pub depth: usize,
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    dialogue: Vec<Exchange>,
    /// The frame's depth, if the model may ask for a slice.
    #[serde(skip_serializing_if = "Option::is_none")]
    offer: Option<usize>,
}

/// What the model said in an earlier call, the result of each of its tool calls, and what followed.
#[derive(Serialize)]
struct Exchange {
    said: Said,
    results: Vec<&'static str>,
    sequel: Vec<Item>,
}

/// What a reply does.
pub(crate) enum Move {
    Answer(Answer),
    /// It asks for these slices, numbered from 1.
    View(Vec<usize>),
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

/// The pictures of these views, each after its caption.
fn shown(views: &[View], pictures: &[Shot]) -> Vec<Item> {
    let mut shots: Vec<&Shot> =
        views.iter().flat_map(|view| pictures.iter().filter(move |it| it.view == *view)).collect();
    // A shallow stack has fewer than five slices to show.
    shots.dedup();
    let items = |Shot { view, caption, picture }: &Shot| {
        [Item::Text(format!("{}, {caption}:", view.name())), Item::Picture(*picture)]
    };
    shots.into_iter().flat_map(items).collect()
}

impl Exchange {
    fn new(said: &Said, sequel: &Sequel, pictures: &[Shot], slices: &[(usize, Shot)]) -> Self {
        let (results, sequel) = match sequel {
            Sequel::Turn(turn) => {
                let prompt = Item::Text(turn.prompt.trim().into());
                (vec!["Noted."], [prompt].into_iter().chain(shown(&turn.views, pictures)).collect())
            }
            Sequel::Slices(numbers) => {
                let result =
                    |it: &Option<usize>| it.map_or("You have no more slices.", |_| "It follows.");
                let shots = numbers
                    .iter()
                    .flatten()
                    .filter_map(|it| slices.iter().find(|(number, _)| number == it));
                let items = |(_, shot): &(usize, Shot)| {
                    [Item::Text(format!("{}:", shot.caption)), Item::Picture(shot.picture)]
                };
                (numbers.iter().map(result).collect(), shots.flat_map(items).collect())
            }
        };
        Self { said: said.clone(), results, sequel }
    }
}

impl<'a> Question<'a> {
    /// `slices` are those that the model has asked for, by their numbers.
    pub(crate) fn new(
        Round { single, opinions, dialogue, offer, .. }: &Round,
        stages: &'a Stages,
        input: FrameInput,
        slices: &[(usize, Shot)],
    ) -> Self {
        let routed = input.history.last().and_then(|last| single.routes.get(&last.stage));
        let mut system = vec![routed.unwrap_or(&single.prompt).trim().to_owned()];
        if single.slices > 0 && input.depth > 1 {
            system.push(fill(SLICES, json!({"depth": input.depth, "most": single.slices})));
        }
        system.push(fill(CONTRACT, json!({"stages": stages})));
        let references = single.references.iter().flat_map(|(stage, picture)| {
            [Item::Text(format!("A reference for the stage {stage}:")), Item::Picture(*picture)]
        });
        let history = &input.history[input.history.len().saturating_sub(single.history)..];
        let opinions: Vec<String> = opinions.iter().map(|it| json!(it).to_string()).collect();
        let values = json!({"frame": input.frame, "history": history, "opinions": opinions});
        let mut frame = vec![Item::Text(fill(FRAME, values))];
        frame.extend(shown(&single.views, input.pictures));
        let exchange =
            |(said, sequel): &(Said, Sequel)| Exchange::new(said, sequel, input.pictures, slices);
        Self {
            system: system.join("\n\n"),
            stages,
            references: references.collect(),
            frame,
            dialogue: dialogue.iter().map(exchange).collect(),
            offer: *offer,
        }
    }

    pub(crate) fn pictures(&self) -> Vec<Digest> {
        let picture = |item: &Item| if let Item::Picture(it) = item { Some(*it) } else { None };
        let later = self.dialogue.iter().flat_map(|exchange| &exchange.sequel);
        self.references.iter().chain(&self.frame).chain(later).filter_map(picture).collect()
    }

    /// `fitted` has one image for each of [`Self::pictures`], in that order.
    pub(crate) fn request(&self, fitted: Vec<Fitted>) -> Request {
        let mut fitted = fitted.into_iter();
        let mut user = |items: &[Item]| {
            let parts = items.iter().filter_map(|item| match item {
                Item::Text(text) => Some(Part::Text(text.clone())),
                Item::Picture(_) => fitted.next().map(Part::Image),
            });
            (!items.is_empty()).then(|| Message::User(parts.collect()))
        };
        let mut messages = Vec::from_iter(user(&self.references));
        messages.extend(user(&self.frame));
        for Exchange { said, results, sequel } in &self.dialogue {
            let results = said
                .calls()
                .zip(results)
                .map(|(call, text)| ToolResult { call_id: call.id.clone(), text: (*text).into() });
            messages.extend([Message::Model(said.clone()), Message::Results(results.collect())]);
            messages.extend(user(sequel));
        }
        Request {
            system: Some(self.system.clone()),
            messages,
            tools: self.tools(),
            cache: true,
            repeated: Some(usize::from(!self.references.is_empty())),
            must_call: true,
            ..Request::default()
        }
    }

    fn tools(&self) -> Vec<Tool> {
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
        let view = self.offer.map(|depth| Tool {
            name: SLICE_TOOL.into(),
            description: "Shows one slice of the current frame.".into(),
            schema: json!({
                "type": "object",
                "properties": {"slice": {"type": "integer", "minimum": 1, "maximum": depth}},
                "required": ["slice"],
            }),
        });
        [Tool { name: TOOL.into(), description, schema }].into_iter().chain(view).collect()
    }
}

/// A stage named in prose, or nearly named, is no answer. `offer` is the frame's depth, if the model
/// may ask for slices.
pub(crate) fn read(said: &Said, stages: &Stages, offer: Option<usize>) -> Result<Move, Failure> {
    let quote = |words: String| words.chars().take(QUOTED).collect::<String>();
    let why = match (&said.calls().collect::<Vec<_>>()[..], offer) {
        ([call], _) if call.name == TOOL => match call.arguments["stage"].as_str() {
            Some(stage) if stages.rank(stage).is_some() => {
                // Replies that the first release stored have the second name.
                let given =
                    ["evidence", "reasoning"].iter().find_map(|it| call.arguments[it].as_str());
                let reasoning = given.unwrap_or_default().into();
                return Ok(Move::Answer(Answer { stage: stage.into(), reasoning }));
            }
            Some(other) => format!("answered {:?}, which is not a stage", quote(other.into())),
            None => format!("called {TOOL} with no stage: {}", quote(call.arguments.to_string())),
        },
        ([], _) => format!("did not call {TOOL}, and said {:?}", quote(said.text())),
        (calls, Some(depth)) if calls.iter().all(|call| call.name == SLICE_TOOL) => {
            let numbers = calls.iter().map(|call| {
                let number = call.arguments["slice"].as_u64().map(|it| it as usize);
                number.filter(|it| (1..=depth).contains(it)).ok_or(&call.arguments)
            });
            match numbers.collect() {
                Ok(numbers) => return Ok(Move::View(numbers)),
                Err(wrong) => {
                    format!("asked for no slice from 1 to {depth}: {}", quote(wrong.to_string()))
                }
            }
        }
        ([call], _) => format!("called {:?} in place of {TOOL}", quote(call.name.clone())),
        (calls, _) => format!("made {} tool calls in place of one", calls.len()),
    };
    Err(Failure::new(Cause::Reply, format!("the model {why}")))
}
