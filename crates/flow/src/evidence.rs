//! A walk as claims, findings and pictures.

use veri_error::phrase::{excerpt, listed, word};
use veri_gate::Observations;
use veri_kernel::Finding;
use veri_store::{Exhibit, FlowStep, StepResult};

use crate::walk::{RANKS_OF_A_STEP, Taken, capital, rect};
use crate::{Fault, FaultKind, Walk};

/// Each kind of fault has a claim: its id, its statement, and the rank of its findings. Failed
/// requests and exceptions come before the steps, whose failures they explain.
#[rustfmt::skip]
const CLAIMS: [(FaultKind, &str, &str, u32); 4] = [
    (FaultKind::FailedRequest, "requests", "No request for the site's own files fails.", 1),
    (FaultKind::Exception, "exceptions", "No script throws an exception that nothing catches.", 2),
    (FaultKind::BlankPage, "content", "No page is blank.", 3),
    (FaultKind::SidewaysScroll, "widths", "No page scrolls sideways.", u32::MAX / 2),
];
/// Findings of one kind of fault. More of them bury the first.
const MOST_OF_A_KIND: usize = 5;
/// Pictures that go with the findings to an agent.
const MOST_SHOWN: usize = 3;

impl Walk {
    /// `original` is the walk on the site before the change, if there was one that could be used.
    pub fn observe(&self, original: Option<&Walk>, wants_proof: bool, out: &mut Observations) {
        let mut shown = Vec::new();
        for (rank, taken) in (1..).map(|it| it * RANKS_OF_A_STEP).zip(&self.steps) {
            taken.observe(rank, out);
            if taken.result == StepResult::Failed {
                let marked = taken.similarity.map(|_| format!("{}: marked", taken.name()));
                shown.extend(marked.or(taken.after.clone()));
            }
        }
        let is_old = |fault: &&Fault| {
            original.is_some_and(|it| it.faults.iter().any(|old| fault.is_covered_by(old)))
        };
        let (old, new): (Vec<&Fault>, Vec<&Fault>) = self.faults.iter().partition(is_old);
        for (kind, id, statement, rank) in CLAIMS {
            let own = new.iter().filter(|it| it.kind == kind).take(MOST_OF_A_KIND);
            let findings: Vec<Finding> = own.clone().map(|it| self.finding(it, rank)).collect();
            shown.extend(own.filter_map(|it| Some(it.picture.as_ref()?.0.clone())));
            if kind == FaultKind::BlankPage
                && findings.is_empty()
                && self.shows_nothing
                && self.steps.len() == 1
            {
                let message = format!(
                    "{} shows a blank page or an error, so nothing was seen",
                    self.steps[0].title()
                );
                out.unknown(id, statement, "nothing_shown", message);
            } else {
                out.settle(id, statement, findings);
            }
        }
        old.iter()
            .take(MOST_OF_A_KIND * CLAIMS.len())
            .for_each(|it| out.note(format!("the original has this fault too: {}", it.message)));
        self.notes.iter().for_each(|it| out.note(it));
        if !self.blocked.is_empty() {
            out.note(format!(
                "there is no outside network, so the page did not get {}",
                self.blocked_addresses()
            ));
        }

        self.pictures.iter().for_each(|(name, png)| out.picture(name, png.clone()));
        shown.dedup();
        shown.iter().take(MOST_SHOWN).for_each(|name| out.show_with_feedback(name));
        let drawn = self.steps.iter().filter(|it| it.number != Some(0));
        out.exhibit("Steps", Exhibit::Flow { steps: drawn.map(Taken::exhibit).collect() });
        if self.steps.len() > 1 {
            out.set_closeness(
                self.steps.iter().map(Taken::closeness).sum::<f64>() / self.steps.len() as f64,
            );
        }
        if let Some(original) =
            original.filter(|_| wants_proof && new.is_empty() && !self.has_failed_step())
        {
            self.prove(original, out);
        }
    }

    /// Whether [`observe`](Self::observe) could make use of the original's walk.
    pub fn needs_original(&self, wants_proof: bool) -> bool {
        !self.faults.is_empty() || wants_proof && !self.has_failed_step()
    }

    fn prove(&self, original: &Walk, out: &mut Observations) {
        for (now, before) in self.steps.iter().zip(&original.steps) {
            if (before.result, now.result) == (StepResult::Failed, StepResult::Passed) {
                out.proof(now.title());
            }
        }
        if original.shows_nothing && !self.shows_nothing {
            out.proof(self.steps[0].title());
            return;
        }
        let is_gone = |old: &&Fault| !self.faults.iter().any(|it| it.is_like(old));
        original
            .faults
            .iter()
            .filter(is_gone)
            .filter_map(Fault::name_as_proof)
            .for_each(|it| out.proof(it));
    }

    fn finding(&self, fault: &Fault, rank: u32) -> Finding {
        let mut message = fault.message.clone();
        if matches!(fault.kind, FaultKind::Exception | FaultKind::BlankPage)
            && !self.blocked.is_empty()
        {
            message += &format!(
                " There is no outside network, so the page did not get {}.",
                self.blocked_addresses()
            );
        }
        message += &fault.detail;
        let place = fault.picture.clone().and_then(|(name, sides)| Some((name, rect(sides?))));
        Finding {
            rank,
            boxes: place.into_iter().collect(),
            ..Finding::new(word(fault.kind), message)
        }
    }

    pub(crate) fn blocked_addresses(&self) -> String {
        listed(self.blocked.iter().map(|it| excerpt(it)))
    }
}

impl Taken {
    fn observe(&self, rank: u32, out: &mut Observations) {
        let (id, statement) =
            (self.name().replace(' ', "-"), format!("{} succeeds.", capital(&self.title())));
        let ranked = self.findings.iter().map(|it| Finding { rank: rank + it.rank, ..it.clone() });
        match self.result {
            StepResult::Passed | StepResult::Failed => out.settle(&id, &statement, ranked),
            StepResult::Unknown => out.unknown(
                &id,
                &statement,
                "not_measured",
                format!("in {}, {}", self.title(), self.doubt),
            ),
            StepResult::NotReached => {
                out.unknown(&id, &statement, "not_reached", "an earlier step failed")
            }
        }
        if self.similarity.is_some() {
            let [expected, actual] =
                ["source", "render"].map(|it| format!("{}: {it}", self.name()));
            out.exhibit(&capital(&self.title()), Exhibit::Comparison { expected, actual });
        }
    }

    fn exhibit(&self) -> FlowStep {
        let message = match (self.result, self.findings.first()) {
            (StepResult::Unknown, _) => Some(self.doubt.clone()),
            (_, first) => first.map(|it| it.message.clone()),
        };
        let (before, after) = (self.before.clone(), self.after.clone());
        FlowStep { title: capital(&self.title()), result: self.result, message, before, after }
    }

    fn closeness(&self) -> f64 {
        self.similarity.unwrap_or(f64::from(u8::from(self.result == StepResult::Passed)))
    }
}
