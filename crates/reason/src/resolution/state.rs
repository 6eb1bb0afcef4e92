//! A thread's state is its steps, applied in order. Applying one calls nothing, so a start, a resume,
//! a replay and a fork all come to the same state.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::request::{Budget, Cost, Goal, Limit, Request};
use crate::runtime::{Candidate, Case, CausalRecord, Class, Input, Layer, Receipt, Record};

/// Where the user sets none: enough for a few dozen open claims, and for a person to answer.
const DEFAULT_BUDGET: Budget = Budget {
    max_attempts: Some(50),
    max_added_tokens: Some(200_000),
    max_elapsed_ms: Some(600_000),
};

/// What resolution may do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    pub budget: Budget,
    pub request_budget: Budget,
    /// Without it, every class that has a resolver.
    pub allowed_resolver_classes: Option<BTreeSet<Class>>,
    /// Evidence of a lower class is not admitted.
    pub required_authority_class: Option<String>,
    pub revise_refuted: bool,
    pub allow_human_review: bool,
    /// These take the place of the requests that the diagnostics would give.
    pub requests: Vec<Request>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step {
    /// Always the first.
    Opened {
        input: Box<Input>,
        candidate: Candidate,
        rules: Box<Rules>,
        layers: Vec<Layer>,
    },
    Attempted(Box<Trial>),
    Tightened {
        layer: Layer,
    },
    /// A fork has budgets of its own, and may ask again.
    Forked,
}

/// One resolver's attempt at one request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trial {
    pub request: Request,
    pub resolver: String,
    pub cost: Cost,
    pub effect: Effect,
    /// What was not let in, and why.
    pub refusals: Vec<String>,
}

/// What passed admission.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Effect {
    Nothing,
    Evidence { evidence: Vec<Record> },
    CausalEvidence { evidence: Vec<CausalRecord> },
    Revision { candidate: Candidate },
    Receipt { receipt: Receipt },
}

#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    pub case: Case,
    pub rules: Rules,
    /// Since the thread was opened or forked.
    pub trials: Vec<Trial>,
    by_request: BTreeMap<String, Cost>,
    pub spent: Cost,
}

impl State {
    pub(crate) fn apply(&mut self, step: &Step) {
        let case = &mut self.case;
        match step.clone() {
            Step::Opened { input, candidate, rules, layers } => {
                *case = Case::new(*input, candidate);
                case.policy.0 = layers;
                for request in &rules.requests {
                    if let Goal::EvidenceQualification { requirement } = &request.target
                        && !case.input.evidence_requirements.contains(requirement)
                    {
                        case.input.evidence_requirements.push(requirement.clone());
                    }
                }
                self.rules = *rules;
            }
            Step::Tightened { layer } => case.policy.0.push(layer),
            Step::Forked => (self.trials, self.by_request, self.spent) = Default::default(),
            Step::Attempted(trial) => {
                trial.effect.clone().apply(case);
                self.spent += trial.cost;
                *self.by_request.entry(trial.request.id.clone()).or_default() += trial.cost;
                self.trials.push(*trial);
            }
        }
    }

    /// Each budget that binds a request, with what has been spent against it.
    fn budgets(&self, request: &Request) -> Vec<(Budget, Cost)> {
        let Budget { max_attempts, max_added_tokens, max_elapsed_ms } = self.rules.budget;
        let whole = Budget {
            max_attempts: max_attempts.or(DEFAULT_BUDGET.max_attempts),
            max_added_tokens: max_added_tokens.or(DEFAULT_BUDGET.max_added_tokens),
            max_elapsed_ms: max_elapsed_ms.or(DEFAULT_BUDGET.max_elapsed_ms),
        };
        let layers = self.case.policy.0.iter().map(
            |&Layer { max_attempts, max_added_tokens, max_elapsed_ms, .. }| Budget {
                max_attempts,
                max_added_tokens,
                max_elapsed_ms,
            },
        );
        let own = self.by_request.get(&request.id).copied().unwrap_or_default();
        let run = layers.chain([whole]).map(|budget| (budget, self.spent));
        run.chain([(self.rules.request_budget, own), (request.budget, own)]).collect()
    }

    /// The limit that spending `more` on a request would pass.
    pub(crate) fn would_exceed(&self, request: &Request, more: Cost) -> Option<Limit> {
        self.budgets(request).into_iter().find_map(|(budget, mut spent)| {
            spent += more;
            budget.exceeded(spent)
        })
    }

    pub(crate) fn milliseconds_left(&self, request: &Request) -> u64 {
        let left = self.budgets(request).into_iter().flat_map(|(budget, spent)| {
            Some(budget.max_elapsed_ms?.saturating_sub(spent.elapsed_ms))
        });
        left.min().unwrap_or_default()
    }

    pub(crate) fn allows(&self, class: Class) -> bool {
        self.case.policy.allows(class)
            && self.rules.allowed_resolver_classes.as_ref().is_none_or(|it| it.contains(&class))
            && (class != Class::HumanReview || self.rules.allow_human_review)
    }
}

impl Effect {
    pub(crate) fn apply(self, case: &mut Case) {
        match self {
            Self::Nothing => {}
            Self::Evidence { mut evidence } => case.input.evidence.append(&mut evidence),
            Self::CausalEvidence { mut evidence } => {
                case.input.causal_evidence.append(&mut evidence)
            }
            Self::Revision { candidate } => case.candidate = candidate,
            Self::Receipt { receipt } => case.receipts.push(receipt),
        }
    }
}
