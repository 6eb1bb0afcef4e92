use veri_store::{Recorder, Usage};

/// The most that a run may spend on models, in dollars. It is read against the run's record, so
/// it covers the agent and every isolated call, before a resume as well as after.
#[derive(Clone, Copy, Debug, Default)]
pub struct Budget(pub Option<f64>);

impl Budget {
    /// Says why no further call may be made, if that is so.
    pub fn check(self, recorder: &Recorder) -> Result<(), String> {
        self.check_with(recorder, Usage::default())
    }

    /// How many calls may be in flight, so that at the mean cost so far only the last passes the limit.
    pub fn calls_at_once(self, recorder: &Recorder) -> usize {
        let Some(limit) = self.0 else { return usize::MAX };
        let calls = recorder.spending();
        let costs: Vec<f64> = calls.iter().filter_map(|usage| usage.cost_usd).collect();
        if costs.is_empty() {
            // One call shows the cost. Each that failed for free lets one more start.
            return calls.len() + 1;
        }
        let spent: f64 = costs.iter().sum();
        (((limit - spent) * costs.len() as f64 / spent).ceil() as usize).max(1)
    }

    /// As [`check`](Self::check), with `more` spent than the record says.
    pub(crate) fn check_with(self, recorder: &Recorder, more: Usage) -> Result<(), String> {
        let Some(limit) = self.0 else { return Ok(()) };
        let mut spent = 0.0;
        for usage in recorder.spending().into_iter().chain([more]) {
            match usage.cost_usd {
                Some(cost) => spent += cost,
                None if usage.input_tokens + usage.output_tokens == 0 => {}
                None => {
                    return Err(format!(
                        "a reply came with no cost, so the limit of ${limit} cannot be kept"
                    ));
                }
            }
        }
        if spent < limit {
            Ok(())
        } else {
            Err(format!("spent ${spent:.4} of the limit of ${limit}"))
        }
    }
}
