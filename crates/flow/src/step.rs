//! One step, as the user writes it and in words.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use veri_browser::Key;

use crate::flow::{Width, site_path};

const STEPS: &str =
    "click, hover, fill, type, press, goto, resize, expect_text, expect_no_text or design";

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Click(Target),
    Hover(Target),
    Fill {
        field: Target,
        text: String,
    },
    /// Into whatever has the focus.
    Type(String),
    Press {
        name: String,
        key: Key,
    },
    Goto(String),
    Resize(Width),
    ExpectText(String),
    ExpectNoText(String),
    Design {
        file: String,
        element: Option<Target>,
    },
}

/// An element. Words that do not say which they are get tried as both.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    text: Option<String>,
    selector: Option<String>,
}

impl Target {
    fn read(step: &str, value: &Value) -> Result<Self, String> {
        let target = match value.as_str().map(str::trim) {
            Some(words) => match (words.strip_prefix("text="), words.strip_prefix("css=")) {
                (Some(text), _) => Self { text: Some(text.trim_matches(['"', '\'']).into()), selector: None },
                (_, Some(selector)) => Self { text: None, selector: Some(selector.into()) },
                // As a selector, "Menu" would match the element <menu>.
                _ if words.starts_with(char::is_uppercase) => Self { text: Some(words.into()), selector: None },
                _ => Self { text: Some(words.into()), selector: Some(words.into()) },
            },
            None => Self::deserialize(value).ok().filter(|it| it.text.is_some() != it.selector.is_some()).ok_or(
                format!(r##"`{step}` takes visible text or a selector: "Sign in", "#menu", {{ text = "…" }} or {{ selector = "…" }}"##),
            )?,
        };
        match target.words().trim().is_empty() {
            true => Err(format!("`{step}` names no element")),
            false => Ok(target),
        }
    }

    fn words(&self) -> &str {
        self.text.as_deref().or(self.selector.as_deref()).unwrap_or_default()
    }

    /// The selector, if the words were plainly meant as one.
    pub(crate) fn meant_selector(&self) -> Option<&str> {
        let selector = self.selector.as_deref()?;
        let after_tag = selector.trim_start_matches(|it: char| it.is_ascii_lowercase());
        let mut next = after_tag.chars();
        let is_selector = next.next().is_some_and(|it| "#.[:".contains(it))
            && next.next().is_some_and(|it| it.is_ascii_alphabetic());
        (self.text.is_none() || is_selector || selector.starts_with("//")).then_some(selector)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.meant_selector() {
            Some(selector) => write!(f, "`{selector}`"),
            None => write!(f, "{:?}", self.words()),
        }
    }
}

impl TryFrom<Map<String, Value>> for Step {
    type Error = String;

    fn try_from(mut table: Map<String, Value>) -> Result<Self, String> {
        let element = table.contains_key("design").then(|| table.remove("element")).flatten();
        let [(name, value)] = Vec::from_iter(&table)[..] else {
            let keys = Vec::from_iter(table.keys().map(|it| format!("`{it}`"))).join(" and ");
            let keys = if keys.is_empty() { "none".into() } else { keys };
            return Err(format!(
                "a step has one key, and this has {keys}. Write each as a step of its own: {STEPS}"
            ));
        };
        let text = || match value {
            Value::String(text) if !text.trim().is_empty() => Ok(text.clone()),
            Value::Number(number) => Ok(number.to_string()),
            _ => Err(format!("`{name}` takes a text that is not empty")),
        };
        Ok(match name.as_str() {
            "click" => Self::Click(Target::read(name, value)?),
            "hover" => Self::Hover(Target::read(name, value)?),
            "fill" => {
                let typed = match &value["text"] {
                    Value::Number(number) => Some(number.to_string()),
                    text => text.as_str().map(String::from),
                };
                let is_whole = value.as_object().is_some_and(|it| it.len() == 2)
                    && !value["selector"].is_null();
                let text = typed.filter(|_| is_whole).ok_or(
                    r##"`fill` takes a field, by its selector or label, and a text: { selector = "#email", text = "…" }"##,
                )?;
                Self::Fill { field: Target::read(name, &value["selector"])?, text }
            }
            "type" => Self::Type(text()?),
            "press" => {
                let name = if value == " " { "Space".into() } else { text()? };
                Self::Press { key: name.parse()?, name }
            }
            "goto" => Self::Goto(site_path(&text()?)?),
            "resize" => Self::Resize(
                Width::deserialize(value).map_err(|it| format!("`resize` takes a width: {it}"))?,
            ),
            "expect_text" => Self::ExpectText(text()?),
            "expect_no_text" => Self::ExpectNoText(text()?),
            "design" => Self::Design {
                file: text()?,
                element: element.map(|it| Target::read("element", &it)).transpose()?,
            },
            "wait" | "sleep" | "wait_for" => {
                return Err(format!(
                    "there is no step `{name}`, since waiting is automatic. To wait for something, use expect_text"
                ));
            }
            _ => return Err(format!("there is no step `{name}`. Use {STEPS}")),
        })
    }
}

impl Step {
    /// The error says which step is wrong, and how.
    pub fn read_all(written: &[Value]) -> Result<Vec<Self>, String> {
        let read = |(number, step): (usize, &Value)| {
            let table = step
                .as_object()
                .ok_or(r#"a step is a table, such as { click = "Sign in" }"#.to_owned());
            table
                .cloned()
                .and_then(Self::try_from)
                .map_err(|problem| format!("in step {number}, {problem}"))
        };
        (1..).zip(written).map(read).collect()
    }

    pub(crate) fn target(&self) -> Option<&Target> {
        match self {
            Self::Click(target) | Self::Hover(target) | Self::Fill { field: target, .. } => {
                Some(target)
            }
            Self::Design { element, .. } => element.as_ref(),
            _ => None,
        }
    }

    /// Whether it acts on the page, rather than only looks at it.
    pub(crate) fn is_action(&self) -> bool {
        !matches!(self, Self::ExpectText(_) | Self::ExpectNoText(_) | Self::Design { .. })
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Click(target) => write!(f, "click {target}"),
            Self::Hover(target) => write!(f, "hover over {target}"),
            Self::Fill { field, text } => write!(f, "fill {field} with {text:?}"),
            Self::Type(text) => write!(f, "type {text:?}"),
            Self::Press { name, .. } => write!(f, "press {name}"),
            Self::Goto(path) => write!(f, "go to {path}"),
            Self::Resize(width) => write!(f, "resize to {} px", width.0),
            Self::ExpectText(text) => write!(f, "expect {text:?}"),
            Self::ExpectNoText(text) => write!(f, "expect no {text:?}"),
            Self::Design { file, element: None } => write!(f, "compare the page with {file}"),
            Self::Design { file, element: Some(it) } => write!(f, "compare {it} with {file}"),
        }
    }
}
