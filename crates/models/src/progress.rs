//! Tells the user that a model is still working, or why a call waits.
//!
//! One model serves many runs at once, so the run that a call belongs to is a property of the task
//! that awaits it.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use veri_store::{Activity, Lack, Recorder, Usage};

use crate::price::{self, Tiers};
use crate::{BYTES_PER_TOKEN, Budget, ModelSpec};

/// A quicker reply needs no word. The time to the next word doubles, up to the longest.
const FIRST_REPORT: Duration = Duration::from_secs(15);
const LONGEST_BETWEEN_REPORTS: Duration = Duration::from_secs(60);

tokio::task_local! {
    static RUN: (Recorder, Budget);
}

static PRINT: OnceLock<fn(&str)> = OnceLock::new();

/// The calls that `work` awaits put their progress in this record, and try a broken reply again
/// only within this budget.
pub async fn recording<T>(recorder: &Recorder, budget: Budget, work: impl Future<Output = T>) -> T {
    RUN.scope((recorder.clone(), budget), work).await
}

/// Where the progress of a call goes that belongs to no run. Only the first call of this counts.
pub fn print_progress_with(print: fn(&str)) {
    PRINT.get_or_init(|| print);
}

pub(crate) fn current_budget() -> Budget {
    RUN.try_with(|(_, budget)| *budget).unwrap_or_default()
}

pub(crate) fn tell(message: &str) {
    // If the record cannot be written, the run's next event says so.
    if RUN.try_with(|(recorder, _)| drop(recorder.activity(Activity::notice(message)))).is_err() {
        PRINT.get().inspect(|print| print(message));
    }
}

/// Records that a model did not get an image, by which an experiment doubts the run.
pub(crate) fn tell_of_refused_image(model: &ModelSpec) {
    let (message, lack) = (format!("{model} was not shown an image"), Some(Lack::Images));
    let _ = RUN.try_with(|(recorder, _)| recorder.activity(Activity::Notice { message, lack }));
}

/// Says why the run may not pay for another try, with `lost` spent and not yet recorded.
pub(crate) fn check_budget(lost: Usage) -> Result<(), String> {
    RUN.try_with(|(recorder, budget)| budget.check_with(recorder, lost)).unwrap_or(Ok(()))
}

/// Records what a call has used if the call is dropped, as at the time limit of an epoch.
pub(crate) struct UsageIfDropped<F: Fn() -> Option<Usage>>(Option<F>);

impl<F: Fn() -> Option<Usage>> UsageIfDropped<F> {
    pub(crate) fn new(estimate: F) -> Self {
        Self(Some(estimate))
    }

    /// The call has ended, and its result has its usage.
    pub(crate) fn dismiss(mut self) {
        self.0 = None;
    }
}

impl<F: Fn() -> Option<Usage>> Drop for UsageIfDropped<F> {
    fn drop(&mut self) {
        if let Some(usage) = self.0.as_ref().and_then(|estimate| estimate()) {
            let _ = RUN.try_with(|(recorder, _)| recorder.activity(Activity::Usage(usage)));
        }
    }
}

/// How many bytes of text, thinking and arguments have arrived of one reply.
#[derive(Default)]
pub struct Meter(AtomicUsize);

impl Meter {
    pub fn add(&self, bytes: usize) {
        self.0.fetch_add(bytes, Relaxed);
    }

    pub fn tokens(&self) -> u64 {
        self.0.load(Relaxed).div_ceil(BYTES_PER_TOKEN) as u64
    }

    pub(crate) fn reset(&self) {
        self.0.store(0, Relaxed);
    }

    /// What the reply has used so far at these prices, if any of it has arrived.
    pub(crate) fn estimate(&self, input_tokens: u64, prices: &Tiers) -> Option<Usage> {
        let tokens = self.tokens();
        (tokens > 0).then(|| price::completed(Usage::default(), input_tokens, tokens, prices))
    }

    /// Whether the reply is past `tokens`, even in a language with twice as many bytes to each.
    pub fn is_past(&self, tokens: u64) -> bool {
        self.tokens() > tokens.saturating_mul(2)
    }

    /// Awaits `work`, which feeds this meter, and reports on it while it lasts.
    pub(crate) async fn watch<T>(&self, model: &ModelSpec, work: impl Future<Output = T>) -> T {
        let (start, mut due, mut work) = (Instant::now(), FIRST_REPORT, std::pin::pin!(work));
        loop {
            if let Ok(result) = timeout_at(start + due, &mut work).await {
                return result;
            }
            let seconds = due.as_secs();
            tell(&match self.tokens() {
                0 => format!("waiting for {model}: {seconds} s, and no words yet"),
                tokens => format!("{model} is writing: about {tokens} tokens in {seconds} s"),
            });
            due += due.min(LONGEST_BETWEEN_REPORTS);
        }
    }
}
