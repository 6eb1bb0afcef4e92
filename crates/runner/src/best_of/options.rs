//! From the options of a best-of run to those of each candidate.

use veri_error::{Error, Result};

use crate::kind::Kind;
use crate::options::Options;

/// Candidates of one task. Each has a copy of the project, and may have a browser or a build.
const MOST_CANDIDATES: u32 = 32;
/// Between the seeds of two candidates. An experiment adds 1 for each trial, and must not repeat a seed.
const SEED_STRIDE: u32 = 10_000;

impl Options {
    /// The agents that `using` names, with commas between them.
    pub fn agents(&self) -> Vec<&str> {
        self.using.iter().flat_map(|it| it.split(',')).map(str::trim).collect()
    }

    /// The options of each candidate, or `None` if these ask for one run of `kind`. The candidates
    /// take the agents in turn, and equal shares of the cost limit.
    pub fn candidates(&self, kind: &dyn Kind) -> Result<Option<Vec<Self>>> {
        if !kind.honours("best_of") {
            return Ok(None);
        }
        let (count, agents) = (self.best_of.map_or(1, u32::from), self.agents());
        if agents.len() > count as usize {
            let named = agents.len();
            return Err(Error::bad_input(format!(
                "{named} agents are named, and best_of is {count}"
            ))
            .help(format!("pass --best-of {named} or more, or name one agent")));
        } else if self.first_accept == Some(true) && self.best_of.is_none() {
            return Err(Error::bad_input("first_accept needs best_of").help("pass --best-of N"));
        } else if count == 1 {
            return Ok(None);
        } else if count > MOST_CANDIDATES {
            return Err(Error::bad_input(format!("best_of can be at most {MOST_CANDIDATES}")));
        } else if self.gate == Some(false) {
            return Err(Error::bad_input(
                "with the gate off, best_of has no evidence to choose by",
            )
            .help("turn the gate on; --epochs 1 gives the agents no feedback"));
        }
        let candidate = |index: u32| Self {
            using: agents.iter().cycle().nth(index as usize).map(|it| (*it).to_owned()),
            max_cost: self.max_cost.map(|total| share(total, count)),
            seed: self.seed.map(|seed| seed.wrapping_add(index * SEED_STRIDE)),
            best_of: None,
            first_accept: None,
            ..self.clone()
        };
        Ok(Some((0..count).map(candidate).collect()))
    }
}

/// Dollars, rounded down to a hundredth of a cent so that messages can show them.
fn share(total: f64, count: u32) -> f64 {
    let exact = total / f64::from(count);
    Some((exact * 1e4).floor() / 1e4).filter(|it| *it > 0.0).unwrap_or(exact)
}
