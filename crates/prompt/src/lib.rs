//! The prompt task: one model call for each row of a dataset, and a scorer for the reply.
//!
//! There is no agent and no gate. A row's target goes to the scorer alone: no template can name it.
//! This crate knows no other task, and nothing of experiments.

mod dataset;
mod evaluation;
mod judge;
mod kind;
mod number;
mod run;
mod scorer;

pub use dataset::{Dataset, Format, Row};
pub use evaluation::{BadTask, Definition, Evaluation, Question};
pub use judge::{JUDGE_PROMPT, Ruling, judge};
pub use kind::{NAME, PromptKind, evaluation_of, fingerprint, models, read_task};
pub use run::{Answer, End, PromptRun, Tally, answers};
pub use scorer::Scorer;
pub use veri_models::split_reasoning;
