//! Waiting for something that a page may yet do.

use std::time::Duration;

use veri_browser::{BrowserError, Tab};

/// A timer this short is part of what a page does at once, as a debounce is. A longer one ends a
/// state that a person sees, as a toast's does.
pub(crate) const BRIEF_TIMER: Duration = Duration::from_millis(500);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// Only the pauses count, and not the page's requests or work, so a busy machine uses none of it up.
pub(crate) struct Patience {
    left: Duration,
    pause: Duration,
}

impl Patience {
    pub(crate) fn new(left: Duration) -> Self {
        Self { left, pause: FIRST_PAUSE }
    }

    /// Waits a little, and returns whether it is worth another look.
    pub(crate) async fn wait(&mut self, tab: &mut Tab) -> Result<bool, BrowserError> {
        if self.left.is_zero() {
            return Ok(false);
        }
        tokio::time::sleep(self.pause.min(self.left)).await;
        (self.left, self.pause) =
            (self.left.saturating_sub(self.pause), LONGEST_PAUSE.min(self.pause * 2));
        tab.rest(Duration::ZERO).await.map(|()| true)
    }
}
