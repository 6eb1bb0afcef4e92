//! When a failed call is tried again.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use veri_store::Usage;

use crate::{ModelError, Outage, price, progress};

/// Doubles at each retry, with jitter, up to the longest.
const FIRST_WAIT: Duration = Duration::from_millis(400);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// Rate limits count by the minute, so five retries from this wait outlast one.
const FIRST_WAIT_AT_A_RATE_LIMIT: u32 = 5;
/// A provider that asks for more has run out of a daily quota, and the user should hear of it.
const LONGEST_ASKED_WAIT: Duration = Duration::from_secs(300);
/// Tries that are paid for and bring nothing.
const MOST_BROKEN_TRIES: usize = 3;

/// Gives the result, and what the tries before it used. An error includes that in its usage.
pub(crate) async fn persist<T, F: Future<Output = Result<T, ModelError>>>(
    retries: usize,
    once: impl Fn() -> F,
) -> Result<(T, Option<Usage>), ModelError> {
    let waits = ExponentialBuilder::new().with_min_delay(FIRST_WAIT).with_max_delay(LONGEST_WAIT);
    let mut waits = waits.with_max_times(retries).with_jitter().build();
    let (mut made, mut broken, mut lost) = (0, 0, None);
    loop {
        made += 1;
        let mut error = match once().await {
            Ok(result) => return Ok((result, lost)),
            Err(error) => error,
        };
        broken += usize::from(error.usage().is_some());
        lost = price::total(lost, error.usage());
        error.set_usage(lost);
        let ModelError::Unavailable { model, tries, retry_after, message, outage, .. } = &mut error
        else {
            return Err(error);
        };
        *tries = made;
        if let Some(asked) = retry_after.filter(|asked| *asked > LONGEST_ASKED_WAIT) {
            message.push_str(&format!(" (it asks for a wait of {} s)", asked.as_secs()));
            return Err(error);
        }
        if let Some(Err(reason)) = lost.map(progress::check_budget) {
            message.push_str(&format!("; {reason}"));
            return Err(error);
        }
        let Some(usual) = waits.next().filter(|_| broken < MOST_BROKEN_TRIES) else {
            return Err(error);
        };
        let (why, usual) = match outage {
            Outage::RateLimit => {
                ("is at its rate limit", (usual * FIRST_WAIT_AT_A_RATE_LIMIT).min(LONGEST_WAIT))
            }
            Outage::Unreachable => ("cannot be reached", usual),
            Outage::Silence => ("fell silent", usual),
            Outage::BrokenReply => ("broke off its reply", usual),
            Outage::Server => ("has an error at its server", usual),
        };
        let wait = retry_after.unwrap_or(usual);
        let seconds = wait.as_secs_f64().ceil();
        progress::tell(&format!("{model} {why}; trying again in {seconds} s"));
        tokio::time::sleep(wait).await;
    }
}
