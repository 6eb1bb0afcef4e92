//! What came of a flow on one version of a site.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use veri_browser::{Refused, Traffic};
use veri_kernel::{Finding, Rect};
use veri_store::StepResult;

use crate::{Fault, FaultKind, Flow, Step};

/// Between the ranks of two steps. A design has a dozen findings at most.
pub(crate) const RANKS_OF_A_STEP: u32 = 100;

#[derive(Clone)]
pub struct Walk {
    /// The first is the opening of the first page.
    pub(crate) steps: Vec<Taken>,
    /// The step that is under way, or was the last to be.
    pub(crate) current: usize,
    pub faults: Vec<Fault>,
    /// PNG images by name.
    pub(crate) pictures: BTreeMap<String, Vec<u8>>,
    /// The outside addresses that the page asked for.
    pub(crate) blocked: BTreeSet<String>,
    /// The differences from the designs that are too slight to count.
    pub(crate) notes: Vec<String>,
    /// Whether the first page was blank or an error.
    pub(crate) shows_nothing: bool,
    /// The last page's width and height in CSS pixels.
    pub(crate) size: [u32; 2],
}

#[derive(Clone)]
pub(crate) struct Taken {
    /// `None` for the opening, and 0 for the design of the first page.
    pub(crate) number: Option<usize>,
    pub(crate) step: Step,
    pub(crate) result: StepResult,
    pub(crate) findings: Vec<Finding>,
    /// Why the result is unknown.
    pub(crate) doubt: String,
    pub(crate) before: Option<String>,
    pub(crate) after: Option<String>,
    /// How like its design the page is, if it was compared with one.
    pub(crate) similarity: Option<f64>,
}

/// Why a step failed.
#[derive(Deserialize)]
pub(crate) struct Obstacle {
    pub(crate) kind: String,
    pub(crate) message: String,
    pub(crate) selector: Option<String>,
    /// Left, top, right and bottom, in CSS pixels from the window's corner.
    pub(crate) r#box: Option<[f64; 4]>,
}

impl Obstacle {
    pub(crate) fn new(kind: &str, message: String) -> Self {
        Self { kind: kind.into(), message, selector: None, r#box: None }
    }
}

pub(crate) fn rect(sides: [f64; 4]) -> Rect {
    let [x, y, right, bottom] = sides.map(|side| side.round() as i32);
    Rect { x, y, width: right - x, height: bottom - y }
}

impl Taken {
    /// What the names of its claim and its pictures start with.
    pub(crate) fn name(&self) -> String {
        match self.number {
            None => "start".into(),
            Some(0) => "first page".into(),
            Some(number) => format!("step {number}"),
        }
    }

    /// It can be the subject of a sentence, once it has its capital.
    pub(crate) fn title(&self) -> String {
        match (self.number, &self.step) {
            (None, Step::Goto(path)) => format!("opening {path}"),
            (Some(0), Step::Design { file, .. }) => format!("the comparison with {file}"),
            (_, step) => format!("{} ({step})", self.name()),
        }
    }

    pub(crate) fn fail(&mut self, obstacle: Obstacle, scale: f64) {
        let Obstacle { kind, message, selector, r#box } = obstacle;
        let boxes = self.after.clone().zip(r#box.map(|it| rect(it.map(|side| side * scale))));
        let finding = Finding::new(kind, format!("{} failed: {message}.", capital(&self.title())));
        self.findings = vec![Finding { selector, boxes: boxes.into_iter().collect(), ..finding }];
        self.result = StepResult::Failed;
    }
}

pub(crate) fn capital(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

impl Walk {
    pub(crate) fn of(flow: &Flow) -> Self {
        let numbered = flow.numbered().into_iter().map(|(number, step)| (Some(number), step));
        let steps = [(None, Step::Goto(flow.path.clone()))].into_iter().chain(numbered);
        let untaken = |(number, step)| {
            let (findings, doubt, before, after, similarity) = Default::default();
            Taken {
                number,
                step,
                result: StepResult::NotReached,
                findings,
                doubt,
                before,
                after,
                similarity,
            }
        };
        let (faults, pictures, blocked) = Default::default();
        let steps = steps.map(untaken).collect();
        let (notes, size) = (Vec::new(), [0; 2]);
        Self { steps, current: 0, faults, pictures, blocked, notes, shows_nothing: false, size }
    }

    pub(crate) fn add_fault(&mut self, fault: Fault) {
        if !self.faults.iter().any(|it| fault.is_covered_by(it)) {
            self.faults.push(fault);
        }
    }

    /// `fault` completes "the page …".
    pub(crate) fn break_off(&mut self, fault: &str) {
        self.steps[self.current]
            .fail(Obstacle::new("page_broke", format!("the page {fault}")), 1.0);
    }

    pub(crate) fn note_blocked(&mut self, traffic: Traffic) {
        self.blocked.extend(traffic.refused.into_iter().map(|refused| match refused {
            Refused::Remote(address) | Refused::Above { path: address, .. } => address,
        }));
    }

    pub fn forget(&mut self, kind: FaultKind) {
        self.faults.retain(|it| it.kind != kind);
    }

    pub fn has_failed_step(&self) -> bool {
        self.steps.iter().any(|it| it.result == StepResult::Failed)
    }

    /// A sentence on each step that failed.
    pub fn failures(&self) -> Vec<String> {
        let failed = self.steps.iter().filter(|it| it.result == StepResult::Failed);
        let failed = failed.map(|it| match (it.similarity, it.findings.first()) {
            (None, Some(finding)) => finding.message.clone(),
            _ => format!("{} failed.", capital(&it.title())),
        });
        failed.collect()
    }
}
