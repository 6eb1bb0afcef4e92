//! Runs and experiments as data for training: ATIF trajectories, and chat transcripts for SFT.

mod atif;
mod conversation;
mod pictures;
mod rows;
mod sft;

use std::path::PathBuf;

use serde_json::{Value, json};
use veri_error::Result;
use veri_runner::Score;
use veri_store::{Run, Store};

use self::conversation::Conversation;
use self::pictures::Pictures;
use crate::{Observed, Stored};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Atif,
    Sft,
}

/// Which episodes to keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Only {
    /// The gate accepted it or the evaluator passed it, neither says otherwise, and it is valid.
    Good,
    /// Good, and evidence led to a repair that was then checked.
    Repaired,
}

pub struct Export<'a> {
    pub format: Format,
    pub only: Option<Only>,
    /// A folder to copy images into. Without one, ATIF names them in the store and SFT embeds them.
    pub images: Option<PathBuf>,
    pub emit: &'a mut dyn FnMut(Value),
}

/// What became of the episodes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub exported: usize,
    pub filtered: usize,
    /// Those that are unfinished, were pruned, or hold no words of a model's.
    pub empty: usize,
    /// Those that were exported for SFT, and in which every weight is 0.
    pub unweighted: usize,
}

/// A prompt task's run has a conversation for each row, and any other run has one.
fn conversations(run: &Run) -> Result<Vec<Conversation>> {
    match run.spec()?.task.kind.as_str() {
        veri_prompt::NAME => rows::conversations(run),
        _ => Ok(vec![Conversation::of(run)?]),
    }
}

impl Export<'_> {
    /// `id` is an experiment's, or enough of the start or the end of a run's.
    pub fn by_id(&mut self, store: &Store, id: &str) -> Result<Tally> {
        match Stored::find(store, id) {
            Some(experiment) => self.experiment(&experiment),
            None => self.run(&store.run(id)?),
        }
    }

    fn run(&mut self, run: &Run) -> Result<Tally> {
        let (mut tally, observed) = (Tally::default(), Observed::of(run)?);
        for conversation in conversations(run)? {
            self.offer(conversation, run.store(), Some(&observed), &mut tally)?;
        }
        Ok(tally)
    }

    fn experiment(&mut self, stored: &Stored) -> Result<Tally> {
        let (mut tally, (entries, configurations)) = (Tally::default(), stored.entries()?);
        for entry in entries {
            let entry = entry?;
            let state = &entry.state;
            let about = state.configuration.and_then(|hash| configurations.get(&hash));
            let run = state.run.as_ref().and_then(|id| stored.store.existing(id));
            let conversations = match (&run, &entry.exchange) {
                _ if !state.finished => Vec::new(),
                (Some(run), _) => conversations(run)?,
                (None, Some(exchange)) => {
                    let model = about.and_then(|about| about["model"].as_str());
                    vec![Conversation::of_call(
                        format!("{:.16}", entry.key),
                        model,
                        exchange,
                        Some(state.usage),
                    )]
                }
                (None, None) => Vec::new(),
            };
            tally.empty += usize::from(conversations.is_empty());
            for mut conversation in conversations {
                conversation.score.clone_from(&state.score);
                conversation.extra["experiment"] = json!({
                    "id": stored.id, "condition": entry.condition, "case": entry.case,
                    "trial": entry.trial, "configuration": about,
                });
                self.offer(conversation, &stored.store, state.observed.as_deref(), &mut tally)?;
            }
        }
        Ok(tally)
    }

    fn keeps(&self, score: Option<&Score>, observed: Option<&Observed>) -> bool {
        let passed = score.and_then(|score| score.passed);
        let observed = observed.filter(|it| it.behaviour.runs > 0 || score.is_none());
        let is_good = observed.map_or(passed == Some(true), |it| it.is_good(passed));
        match self.only {
            None => true,
            Some(Only::Good) => is_good,
            Some(Only::Repaired) => is_good && observed.is_some_and(Observed::shows_repair),
        }
    }

    fn offer(
        &mut self,
        mut conversation: Conversation,
        store: &Store,
        observed: Option<&Observed>,
        tally: &mut Tally,
    ) -> Result<()> {
        if !self.keeps(conversation.score.as_ref(), observed) {
            tally.filtered += 1;
            return Ok(());
        }
        conversation.extra["score"] = json!(conversation.score);
        conversation.extra["observed"] = json!(observed.filter(|it| it.behaviour.runs > 0));
        let pictures = Pictures { blobs: store.blobs(), folder: self.images.as_deref() };
        let document = match self.format {
            Format::Atif => atif::write(&conversation, &pictures)?,
            Format::Sft => sft::write(&conversation, &pictures)?,
        };
        *(if document.is_some() { &mut tally.exported } else { &mut tally.empty }) += 1;
        if let Some(mut document) = document {
            let teaches = conversation.steps.iter().any(|step| conversation.teaches(step));
            tally.unweighted += usize::from(self.format == Format::Sft && !teaches);
            // A record may be older than the redactor's knowledge of a secret.
            store.with_secrets(|secrets| secrets.redact_json(&mut document));
            (self.emit)(document);
        }
        Ok(())
    }
}
