use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use veri_store::Ending;

use crate::Image;

/// Tools that the harness carries out for an agent, outside the agent's sandbox.
///
/// The agent, not the toolbox, records each call and its result.
#[async_trait]
pub trait Toolbox: Send + Sync {
    fn specs(&self) -> Vec<ToolSpec>;

    /// An unknown name or bad input gives an error output, which the agent can act on.
    async fn call(&self, name: &str, input: Value) -> ToolOutput;
}

/// Several toolboxes as one. The empty list has no tools.
#[async_trait]
impl Toolbox for Vec<std::sync::Arc<dyn Toolbox>> {
    fn specs(&self) -> Vec<ToolSpec> {
        self.iter().flat_map(|toolbox| toolbox.specs()).collect()
    }

    async fn call(&self, name: &str, input: Value) -> ToolOutput {
        match self.iter().find(|toolbox| toolbox.specs().iter().any(|spec| spec.name == name)) {
            Some(toolbox) => toolbox.call(name, input).await,
            None => {
                let names: Vec<String> = self.specs().into_iter().map(|spec| spec.name).collect();
                ToolOutput::error(format!(
                    "There is no tool {name:?}. The tools are: {}.",
                    names.join(", ")
                ))
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// The JSON Schema of its input, which is an object.
    pub schema: Value,
}

impl ToolSpec {
    /// `fields` maps the name of each field of the input to its schema.
    pub fn new(name: &str, description: &str, fields: Value, required: &[&str]) -> Self {
        let schema = json!({"type": "object", "properties": fields, "required": required});
        Self { name: name.into(), description: description.into(), schema }
    }
}

/// Reads a tool's input. The error is words for the agent.
pub fn arguments<T: DeserializeOwned>(input: Value) -> Result<T, String> {
    serde_json::from_value(input).map_err(|error| format!("Bad arguments: {error}."))
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolOutput {
    pub text: String,
    pub images: Vec<Image>,
    pub is_error: bool,
    /// Set when the call ends the epoch.
    pub ending: Option<Ending>,
}

impl ToolOutput {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(text) }
    }

    pub fn with_image(mut self, image: Image) -> Self {
        self.images.push(image);
        self
    }

    pub fn ending(self, ending: Ending) -> Self {
        Self { ending: Some(ending), ..self }
    }
}
