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
