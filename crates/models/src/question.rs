use serde_json::Value;

use crate::spec::words;
use crate::{Image, Schema};

words!(
    /// The kind of thing that an isolated call does.
    Capability, "capability" {
        Locate = "visual_locate",
        Inspect = "visual_inspect",
        Align = "visual_align",
        Compare = "visual_compare",
        Generate = "image_generate",
        Edit = "image_edit",
        Custom = "custom",
    }
);

/// All that an isolated call sees.
pub struct Question {
    pub capability: Capability,
    /// The name of the method, and its text.
    pub recipe: Option<(&'static str, &'static str)>,
    pub instruction: String,
    pub inputs: Vec<Input>,
    pub contract: Contract,
}

#[derive(Clone)]
pub struct Input {
    pub label: String,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    Image(Image),
    Text(String),
}

type Check = Box<dyn Fn(&Value) -> Result<(), String> + Send + Sync>;

/// The form that the answer must take.
pub enum Contract {
    Text,
    /// Anybody's schema. It is given in words, so that the model stays free to say `insufficient`.
    Json(Schema),
    /// A verifier's own schema, which the provider enforces too, and its own rule of admission.
    Form(Schema, Check),
    Image,
}

impl Contract {
    pub(crate) fn schema(&self) -> Option<&Schema> {
        match self {
            Self::Json(schema) | Self::Form(schema, _) => Some(schema),
            Self::Text | Self::Image => None,
        }
    }
}

impl Question {
    /// What follows the inputs: the method, the instruction and the contract.
    pub(crate) fn brief(&self) -> String {
        let method = self.recipe.map(|(_, text)| format!("# Method\n\n{}\n\n", text.trim()));
        let task = format!("{}# Instruction\n\n{}", method.unwrap_or_default(), self.instruction);
        let form = match &self.contract {
            Contract::Image => return task,
            Contract::Text => include_str!("../prompts/contract_text_v1.md").to_owned(),
            Contract::Json(schema) => include_str!("../prompts/contract_json_v1.md")
                .replace("{{SCHEMA}}", &schema.json().to_string()),
            Contract::Form(schema, _) => include_str!("../prompts/contract_form_v1.md")
                .replace("{{SCHEMA}}", &schema.json().to_string()),
        };
        format!("{task}\n\n{}", form.trim())
    }
}
