//! The input of `invoke_model`, and its strict reading. What is not understood is an error: an
//! image that went out as a line of text would make every answer about it worthless.

use serde::Deserialize;
use serde_json::{Value, json};
use veri_agents::{ToolSpec, Workspace, arguments};
use veri_models::{Capability, Content, Contract, Image, Input, Profile, Question, Schema};

use super::recipe::{RECIPES, Recipe, catalogue};

/// Past 20 images in a request, Anthropic lowers the size that it takes.
const MOST_INPUTS: usize = 16;
/// Bytes of one text input, about 60,000 tokens.
const LONGEST_TEXT: usize = 200_000;
const IMAGE_INPUT: &str = r#"{"type": "image", "path": "source.png", "label": "reference"}"#;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    capability: Capability,
    recipe: Option<String>,
    instruction: String,
    #[serde(default)]
    inputs: Vec<Value>,
    output_kind: Option<OutputKind>,
    output_schema: Option<Value>,
    model_profile: Option<Profile>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum OutputKind {
    Text,
    Json,
    Image,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Declared {
    #[serde(rename = "type")]
    kind: InputKind,
    path: Option<String>,
    text: Option<String>,
    label: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum InputKind {
    Image,
    Text,
}

pub(super) struct Invocation {
    pub question: Question,
    pub profile: Profile,
    /// For each input, the file that it came from.
    pub paths: Vec<Option<String>>,
}

pub(super) fn spec() -> ToolSpec {
    let text = json!({"type": "string"});
    let input = json!({
        "type": "object",
        "properties": {
            "type": {"type": "string", "enum": ["image", "text"]},
            "path": {"type": "string", "description": "A file, relative to the workspace."},
            "text": {"type": "string", "description": "For the type text, in place of a path."},
            "label": text,
        },
        "required": ["type", "label"],
    });
    let fields = json!({
        "capability": {"type": "string", "enum": Capability::ALL},
        "recipe": {"type": "string", "enum": RECIPES.map(|recipe| recipe.name)},
        "instruction": text,
        "inputs": {"type": "array", "items": input},
        "output_kind": {"type": "string", "enum": ["text", "json", "image"]},
        "output_schema": {"type": "object", "description": "A JSON Schema. A recipe brings its own."},
        "model_profile": {"type": "string", "enum": Profile::ALL},
    });
    let description = "Asks a fresh model that sees only this call's instruction, inputs and \
                       output contract, and nothing of this conversation.";
    ToolSpec::new("invoke_model", description, fields, &["capability", "instruction", "inputs"])
}

impl Invocation {
    pub(super) fn read(input: Value, workspace: &Workspace) -> Result<Self, String> {
        let fields: Fields = arguments(without_blanks(input))?;
        let capability = fields.capability;
        let recipe = fields.recipe.as_deref().map(|name| find(name, capability)).transpose()?;
        if fields.inputs.len() > MOST_INPUTS {
            return Err(format!("A call takes at most {MOST_INPUTS} inputs."));
        }
        let contract = contract(&fields, recipe)?;
        let (mut inputs, mut paths) = (Vec::<Input>::new(), Vec::new());
        for (number, declared) in (1..).zip(fields.inputs) {
            let (input, path) = load(declared, number, workspace)
                .map_err(|problem| format!("Input {number}: {problem} Nothing was sent."))?;
            if inputs.iter().any(|other| other.label == input.label) {
                return Err(format!("Two inputs have the label {:?}.", input.label));
            }
            inputs.push(input);
            paths.push(path);
        }
        check_images(capability, &inputs)?;
        let usual = if matches!(contract, Contract::Image) {
            Profile::Image
        } else {
            Profile::VisionPrimary
        };
        let recipe = recipe.map(|recipe| (recipe.name, recipe.method));
        let question =
            Question { capability, recipe, instruction: fields.instruction, inputs, contract };
        Ok(Self { question, profile: fields.model_profile.unwrap_or(usual), paths })
    }
}

/// Models often fill in a field that they mean to leave out.
fn without_blanks(mut value: Value) -> Value {
    let is_blank = |it: &Value| {
        it.is_null() || *it == json!({}) || it.as_str().is_some_and(|it| it.trim().is_empty())
    };
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, field| !is_blank(field));
    }
    value
}

fn find(name: &str, capability: Capability) -> Result<&'static Recipe, String> {
    let recipe =
        RECIPES.iter().find(|recipe| recipe.name == name && recipe.capability == capability);
    recipe.ok_or_else(|| format!("{capability} has no recipe {name:?}. There are {}.", catalogue()))
}

fn contract(fields: &Fields, recipe: Option<&Recipe>) -> Result<Contract, String> {
    let parse = |text: &str| {
        serde_json::from_str(text).map_err(|error| format!("output_schema is not JSON: {error}."))
    };
    let own = match &fields.output_schema {
        Some(Value::String(text)) => Some(parse(text)?),
        other => other.clone(),
    };
    let of_recipe = recipe.and_then(|recipe| recipe.schema).map(parse).transpose()?;
    let makes_image = matches!(fields.capability, Capability::Generate | Capability::Edit);
    match (fields.output_kind, own) {
        (None | Some(OutputKind::Image), None) if makes_image => Ok(Contract::Image),
        (kind, _) if makes_image || kind == Some(OutputKind::Image) => Err(
            "The output_kind image, with no schema, goes with image_generate and image_edit alone."
                .into(),
        ),
        (Some(OutputKind::Text), Some(_)) => {
            Err("An output_schema needs the output_kind json.".into())
        }
        (Some(OutputKind::Text), None) => Ok(Contract::Text),
        (None, None) if of_recipe.is_none() => Ok(Contract::Text),
        (_, own) => Schema::new(own.or(of_recipe).unwrap_or_else(|| json!({"type": "object"})))
            .map(Contract::Json)
            .map_err(|error| format!("output_schema is not a usable JSON Schema: {error}.")),
    }
}

fn load(
    declared: Value,
    number: usize,
    workspace: &Workspace,
) -> Result<(Input, Option<String>), String> {
    let Declared { kind, path, text, label } = serde_json::from_value(without_blanks(declared))
        .map_err(|error| format!("{error}. An image is declared as {IMAGE_INPUT}."))?;
    let content = match (kind, &path, text) {
        (InputKind::Image, Some(path), None) => Content::Image(
            Image::new(workspace.read(path)?)
                .map_err(|error| format!("Cannot send {path:?}: {error}."))?,
        ),
        (InputKind::Image, ..) => return Err(format!("An image is declared as {IMAGE_INPUT}.")),
        (InputKind::Text, Some(path), None) => {
            Content::Text(String::from_utf8(workspace.read(path)?).map_err(|_| {
                format!("{path:?} is not UTF-8 text. An image needs the type image.")
            })?)
        }
        (InputKind::Text, None, Some(text)) => Content::Text(text),
        (InputKind::Text, ..) => return Err("A text needs either `text` or `path`.".into()),
    };
    if matches!(&content, Content::Text(text) if text.len() > LONGEST_TEXT) {
        return Err(format!("A text may have at most {LONGEST_TEXT} bytes."));
    }
    let label = label.or_else(|| path.clone()).unwrap_or_else(|| format!("input {number}"));
    Ok((Input { label, content }, path.map(|path| workspace.relative(&path))))
}

fn check_images(capability: Capability, inputs: &[Input]) -> Result<(), String> {
    let images = inputs.iter().filter(|input| matches!(input.content, Content::Image(_))).count();
    let needed = match capability {
        Capability::Generate if images > 0 => {
            return Err("To start from an image, use image_edit.".into());
        }
        Capability::Generate | Capability::Custom => 0,
        Capability::Locate | Capability::Inspect | Capability::Align | Capability::Edit => 1,
        Capability::Compare => 2,
    };
    if images >= needed {
        return Ok(());
    }
    Err(format!(
        "{capability} needs at least {needed} of the inputs to be an image, such as {IMAGE_INPUT}. \
         A path in the instruction attaches nothing."
    ))
}
