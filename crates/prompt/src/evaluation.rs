//! A task's templates and scorer, found to fit its dataset.

use std::sync::Arc;

use minijinja::{Environment, UndefinedBehavior, Value};
use serde::{Deserialize, Serialize};
use veri_error::Error;
use veri_models::{Message, Model, ModelError, Part, Reply, Request, scored_part};
use veri_table::same_name;

use crate::dataset::TARGET;
use crate::scorer::{RULES, Rule};
use crate::{Dataset, Scorer};

/// What a task file says, apart from where its dataset is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Definition {
    #[serde(default = "just_the_input")]
    pub prompt: String,
    pub system: Option<String>,
    pub scorer: Scorer,
    pub ignore_case: Option<bool>,
    /// How far a number may be from its target.
    pub tolerance: Option<f64>,
}

fn just_the_input() -> String {
    "{{ input }}".into()
}

#[derive(Debug, thiserror::Error)]
pub enum BadTask {
    /// `word` is the part of the key's value that is at fault.
    #[error("{message}")]
    Key { key: &'static str, word: Option<String>, message: String, help: Option<String> },
    #[error(transparent)]
    Row(#[from] Error),
}

fn bad_key(key: &'static str, message: impl Into<String>, help: Option<String>) -> BadTask {
    BadTask::Key { key, word: None, message: message.into(), help }
}

/// All that the model is sent for one row.
#[derive(Clone, Debug, Serialize)]
pub struct Question {
    pub system: Option<String>,
    pub prompt: String,
}

impl Question {
    pub async fn ask(&self, model: &Model) -> Result<Reply, ModelError> {
        let messages = vec![Message::User(vec![Part::Text(self.prompt.clone())])];
        model.call(&Request { system: self.system.clone(), messages, ..Request::default() }).await
    }
}

pub struct Evaluation {
    pub definition: Definition,
    pub dataset: Arc<Dataset>,
    templates: Environment<'static>,
    /// Each name that a template uses, with its column.
    variables: Vec<(Value, usize)>,
    rule: Rule,
}

impl Evaluation {
    /// Tries every row, so that no fault is found after calls have been paid for.
    pub fn new(definition: Definition, dataset: Arc<Dataset>) -> Result<Self, BadTask> {
        let Definition { prompt, system, scorer, ignore_case, tolerance } = definition.clone();
        if tolerance.is_some_and(|it| scorer != Scorer::Number || !(it.is_finite() && it >= 0.0)) {
            return Err(bad_key(
                "tolerance",
                "a tolerance is 0 or more, and for the scorer number",
                None,
            ));
        }
        if ignore_case.is_some() && matches!(scorer, Scorer::Number | Scorer::Judge) {
            return Err(bad_key(
                "ignore_case",
                "ignore_case is for includes, exact and regex",
                None,
            ));
        }
        let rule = Rule {
            scorer,
            ignore_case: ignore_case.unwrap_or(scorer == Scorer::Includes),
            tolerance: tolerance.unwrap_or(0.0),
            decimal_commas: dataset.has_decimal_commas,
        };
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        templates.set_keep_trailing_newline(true);
        let mut this = Self { definition, dataset, templates, variables: Vec::new(), rule };
        this.add("prompt", prompt)?;
        system.map(|system| this.add("system", system)).transpose()?;
        if this.variables.is_empty() && this.dataset.rows().len() > 1 {
            let help = Some("put a column in double braces, such as {{ input }}".into());
            return Err(bad_key("prompt", "the prompt is the same for every row", help));
        }
        for (index, row) in this.dataset.rows().iter().enumerate() {
            if this.question(index)?.prompt.trim().is_empty() {
                return Err(this.dataset.error(row.line, "this row's prompt is empty").into());
            }
            let checked = row.targets.iter().try_for_each(|target| rule.check(target));
            checked.map_err(|message| this.dataset.error(row.line, message))?;
        }
        Ok(this)
    }

    fn add(&mut self, key: &'static str, source: String) -> Result<(), BadTask> {
        let unreadable = |error: minijinja::Error| {
            bad_key(key, format!("the {key} is not a template: {}", cause(&error)), None)
        };
        self.templates.add_template_owned(key, source).map_err(unreadable)?;
        let template = self.templates.get_template(key).map_err(unreadable)?;
        let mut names = Vec::from_iter(template.undeclared_variables(false));
        names.sort();
        let columns = &self.dataset.columns;
        for name in names {
            let (message, help) = match columns.iter().position(|column| same_name(column, &name)) {
                Some(column) => {
                    self.variables.push((name.into(), column));
                    continue;
                }
                None if self.templates.globals().any(|(global, _)| global == name) => continue,
                None if same_name(&name, TARGET) => {
                    (format!("the {key} would show the model the target"), "leave it out".into())
                }
                None => (
                    format!("unknown template variable {name:?}"),
                    format!("{} has {:.200}", self.dataset.file, columns.join(", ")),
                ),
            };
            return Err(BadTask::Key { key, word: Some(name), message, help: Some(help) });
        }
        Ok(())
    }

    pub fn question(&self, row: usize) -> Result<Question, BadTask> {
        let row = &self.dataset.rows()[row];
        let cell = |column: &usize| row.cells.get(*column).cloned().unwrap_or_default();
        let values: Value =
            self.variables.iter().map(|(name, it)| (name.clone(), cell(it))).collect();
        let render = |key: &'static str| {
            let rendered = self.templates.get_template(key).and_then(|it| it.render(&values));
            rendered.map_err(|error| {
                match self.variables.iter().find(|(_, it)| cell(it).is_undefined()) {
                    Some((name, _)) => {
                        self.dataset.error(row.line, format!("this row has no {name}")).into()
                    }
                    None => {
                        let (file, line) = (&self.dataset.file, row.line);
                        bad_key(
                            key,
                            format!("the {key} fails on {file}:{line}: {}", cause(&error)),
                            None,
                        )
                    }
                }
            })
        };
        let system = self.definition.system.as_ref().map(|_| render("system")).transpose()?;
        Ok(Question {
            system: system.filter(|it| !it.trim().is_empty()),
            prompt: render("prompt")?,
        })
    }

    pub fn is_judged(&self) -> bool {
        self.rule.scorer == Scorer::Judge
    }

    /// Whether a reply meets one of its row's targets. `None` where that is for the judge to say.
    pub fn passes(&self, row: usize, reply: &str) -> Option<bool> {
        let targets = &self.dataset.rows()[row].targets;
        let answer = scored_part(reply, targets);
        let mut each = targets.iter().map(|it| self.rule.passes(answer, it));
        each.try_fold(false, |any, passes| Some(any | passes?))
    }

    /// All that decides a score, besides the reply, the target and the judge's model.
    pub fn scoring(&self) -> String {
        let Rule { scorer, ignore_case, tolerance, decimal_commas } = self.rule;
        let prompt = if self.is_judged() { crate::JUDGE_PROMPT } else { "" };
        serde_json::json!([scorer, ignore_case, tolerance, decimal_commas, prompt, RULES])
            .to_string()
    }
}

fn cause(error: &minijinja::Error) -> String {
    error.detail().map_or_else(|| error.kind().to_string(), String::from)
}
