//! Answers from a user's files. A model proposes values, each with a quote, a query or a calculation;
//! a verifier for each of the three checks them; and the harness words the answer.

mod answer;
mod briefing;
mod calculation;
mod checker;
mod constants;
mod dialogue;
mod expression;
mod figure;
mod files;
mod formula;
mod proposal;
mod quote;
mod scan;
mod spelling;
mod sql;
mod units;

pub use answer::{Answer, Source, Statement};
pub use checker::Checker;
pub use dialogue::{Dialogue, INSTRUCTIONS, advice, answer, narrate, replay};
pub use files::{Files, Place};
pub use proposal::Proposal;
