//! A report for a person: validity first, then the scores, and then what they show.

use std::collections::BTreeSet;

use veri_error::phrase::count;

use super::page::{Page, Style};
use super::{Comparison, Condition, Part, Report, ReportStatus};
use crate::Stop;
use crate::behaviour::Behaviour;
use crate::stats::Test;

const NONE: &str = "-";

type Row = Vec<String>;
type Column<'a, T> = (&'a str, &'a dyn Fn(&T) -> String);

/// A column with nothing in it is left out.
fn grid<T>(items: &[T], columns: &[Column<T>]) -> Vec<Row> {
    let has_text = |(_, show): &&Column<T>| items.iter().any(|item| !show(item).is_empty());
    let columns: Vec<_> = columns.iter().filter(has_text).collect();
    let header = columns.iter().map(|(name, _)| (*name).to_owned()).collect();
    let rows = items.iter().map(|item| columns.iter().map(|(_, show)| show(item)).collect());
    std::iter::once(header).chain(rows).collect()
}

fn p_value(p: Option<f64>) -> String {
    match p {
        None => NONE.into(),
        Some(..0.001) => "<0.001".into(),
        Some(p) => format!("{p:.3}"),
    }
}

fn share(part: u32, whole: u32) -> String {
    if whole == 0 { NONE.into() } else { format!("{part} of {whole}") }
}

fn marked<T>(part: &Part<T>) -> String {
    format!("{}{}", part.name, if part.gated { "" } else { "†" })
}

/// Gives the reason for each test that could not be made.
fn explain<'a>(page: &mut Page, tests: impl IntoIterator<Item = (&'a str, &'a Test)>) {
    let reasons = tests.into_iter().filter_map(|(name, test)| Some((name, test.reason?)));
    for (name, reason) in reasons.collect::<BTreeSet<_>>() {
        page.note(&format!("No {name} where {NONE} stands; {reason}."));
    }
}

impl Report {
    pub fn render(&self, style: Style) -> String {
        let size =
            [(self.cases, "case"), (self.conditions.len(), "condition"), (self.trials, "trial")];
        let size = size.map(|(number, noun)| count(number, noun)).join(" × ");
        let name = self.id.as_ref().map_or("Scores".into(), |id| format!("Experiment {id}"));
        let scale = self.best.map(|best| format!(", scored from 0 to {best}")).unwrap_or_default();
        let mut page = Page::new(style, &format!("{name}: {size}{scale}"));
        self.validity(&mut page);
        self.scores(&mut page);
        self.abbreviations
            .iter()
            .for_each(|(short, value)| page.note(&format!("{short} is {value}")));
        self.outcomes(&mut page);
        self.comparisons(
            &mut page,
            &format!("Against the baseline, {}", self.baseline),
            &self.comparisons,
        );
        self.effects(&mut page);
        self.dimensions(&mut page);
        if let Some(pinned) = &self.pinned {
            let commit =
                pinned.commit.as_ref().map(|it| format!(" at {it:.8}")).unwrap_or_default();
            let (models, cases) = (pinned.models.join(", "), count(pinned.cases, "case"));
            let mean = self.number(pinned.mean);
            let title =
                format!("Against baseline.lock: {models}{commit}, mean {mean} over {cases}");
            self.comparisons(&mut page, &title, &pinned.comparisons);
        }
        self.behaviour(&mut page);
        if let Some(found) = &self.regressions {
            page.heading("Regressions");
            found.iter().for_each(|regression| page.item(regression));
            match self.status() {
                ReportStatus::Regression => {}
                ReportStatus::Complete => page.item("none"),
                ReportStatus::Incomplete | ReportStatus::Interrupted => {
                    page.item("unknown: scores are missing")
                }
            }
        }
        page.text
    }

    fn digits(&self) -> usize {
        if self.best.is_some_and(|best| best > 1.0) { 2 } else { 3 }
    }

    fn number(&self, value: Option<f64>) -> String {
        value.map_or(NONE.into(), |value| format!("{value:.*}", self.digits()))
    }

    fn signed(&self, value: Option<f64>) -> String {
        value.map_or(NONE.into(), |value| format!("{value:+.*}", self.digits()))
    }

    fn range(&self, range: Option<[f64; 2]>) -> String {
        range.map_or(NONE.into(), |it| it.map(|end| self.number(Some(end))).join(" to "))
    }

    fn validity(&self, page: &mut Page) {
        let stopped = self.stopped.map(|stop| match stop {
            Stop::CostLimit => "it stopped at the cost limit; a higher --max-cost carries it on",
            Stop::UnknownCost => {
                "it stopped because a reply had no cost, so the limit cannot be kept"
            }
            Stop::Interrupted => "it was interrupted; the same command carries it on",
        });
        if stopped.is_some() || !self.warnings.is_empty() {
            page.heading("Validity");
        }
        stopped.into_iter().for_each(|why| page.item(why));
        for warning in &self.warnings {
            match warning.condition.as_ref().filter(|_| self.conditions.len() > 1) {
                Some(name) => page.item(&format!("{name}: {}", warning.message)),
                None => page.item(&warning.message),
            }
        }
    }

    fn scores(&self, page: &mut Page) {
        let any = |test: fn(&Condition) -> bool| self.conditions.iter().any(test);
        let is_open = any(|it| it.summary.unavailable + it.summary.partial > 0);
        let (is_doubted, is_numbered) = (any(|it| !it.doubts.is_empty()), self.has_behaviour());
        let only = |is_shown: bool, text: String| if is_shown { text } else { String::new() };
        let numbered: Vec<_> = (1..).zip(&self.conditions).collect();
        page.heading("Scores");
        page.table(&grid::<(usize, &Condition)>(
            &numbered,
            &[
                ("condition", &|(n, it)| only(is_numbered, format!("{n}: ")) + &it.condition),
                ("mean", &|(_, it)| self.number(it.summary.mean)),
                ("sd", &|(_, it)| self.number(it.summary.sd)),
                ("95% interval", &|(_, it)| {
                    self.range(it.summary.interval.map(|ends| {
                        ends.map(|end| self.best.map_or(end, |best| end.clamp(0.0, best)))
                    }))
                }),
                ("scored", &|(_, it)| it.summary.scored.to_string()),
                ("unavailable", &|(_, it)| it.summary.unavailable.to_string()),
                ("bounds", &|(_, it)| only(is_open, self.range(it.summary.bounds))),
                ("cost", &|(_, it)| {
                    let cost = it.record.as_ref().and_then(|record| record.usage.cost_usd);
                    cost.map(|cost| format!("${cost:.*}", if cost < 1.0 { 4 } else { 2 }))
                        .unwrap_or_default()
                }),
                ("reading", &|(_, it)| match it.doubts.is_empty() {
                    true => only(is_doubted, "valid".into()),
                    false => it.doubts.join(", "),
                }),
            ],
        ));
        if any(|it| it.summary.partial > 0) {
            page.note("A part that could not be scored earns nothing in the mean; the bounds allow for it.");
        }
        if any(|it| it.summary.mean.is_some() && it.summary.interval.is_none()) {
            page.note("An interval takes at least 2 cases whose scores differ.");
        }
    }

    fn outcomes(&self, page: &mut Page) {
        let records = || self.conditions.iter().filter_map(|it| Some((it, it.record.as_ref()?)));
        let names: BTreeSet<&String> = records().flat_map(|(_, it)| it.outcomes.keys()).collect();
        if names.is_empty() {
            return;
        }
        let header = ["condition"].into_iter().chain(names.iter().map(|it| it.as_str()));
        let mut rows = vec![header.map(|name| name.replace('_', " ")).collect::<Row>()];
        for (condition, record) in records() {
            let counts = names.iter().map(|it| record.outcomes.get(*it).unwrap_or(&0).to_string());
            rows.push([condition.condition.clone()].into_iter().chain(counts).collect());
        }
        page.heading("Outcomes");
        page.table(&rows);
    }

    fn comparisons(&self, page: &mut Page, title: &str, all: &[Comparison]) {
        if all.is_empty() {
            return;
        }
        let corrected = |p| if all.len() > 1 { p_value(p) } else { String::new() };
        let is_open = all.iter().any(|it| !it.is_complete);
        page.heading(title);
        page.table(&grid::<Comparison>(
            all,
            &[
                ("condition", &|it| it.condition.clone()),
                ("difference", &|it| self.signed(it.difference)),
                ("bounds", &|it| if is_open { self.range(it.bounds) } else { String::new() }),
                ("95% interval", &|it| self.range(it.paired.interval)),
                ("paired p", &|it| p_value(it.paired.p)),
                ("Holm", &|it| corrected(it.paired.p_holm)),
                ("Welch p", &|it| p_value(it.welch.p)),
                ("Holm", &|it| corrected(it.welch.p_holm)),
            ],
        ));
        if is_open {
            page.note(
                "The interval and the paired test use the cases that are scored on both sides.",
            );
        }
        explain(
            page,
            all.iter().flat_map(|it| [("paired test", &it.paired), ("Welch test", &it.welch)]),
        );
    }

    fn effects(&self, page: &mut Page) {
        if self.effects.is_empty() {
            return;
        }
        page.heading("Main effects and interactions");
        page.table(&grid::<super::Effect>(
            &self.effects,
            &[
                ("effect", &|it| it.effect.clone()),
                ("size", &|it| self.signed(it.test.difference)),
                ("95% interval", &|it| self.range(it.test.interval)),
                ("cases", &|it| it.test.n.to_string()),
                ("p", &|it| p_value(it.test.p)),
                ("Holm", &|it| p_value(it.test.p_holm)),
            ],
        ));
        explain(page, self.effects.iter().map(|it| ("test", &it.test)));
    }

    fn dimensions(&self, page: &mut Page) {
        let names = self.conditions.first().map_or(&[][..], |it| &it.dimensions);
        if names.is_empty() {
            return;
        }
        let row = |first: &str, rest: Row| [vec![first.to_owned()], rest].concat();
        let header = |first: &str| row(first, names.iter().map(marked).collect());
        let mut rows = vec![header("condition")];
        for condition in &self.conditions {
            let means =
                condition.dimensions.iter().map(|Part { figures, .. }| match figures.mean {
                    None => "unavailable".into(),
                    mean if figures.unavailable == 0 => self.number(mean),
                    mean => format!("{} ({} of {})", self.number(mean), figures.scored, figures.n),
                });
            rows.push(row(&condition.condition, means.collect()));
        }
        page.heading("Dimensions");
        page.table(&rows);
        if names.iter().any(|it| it.gated) && names.iter().any(|it| !it.gated) {
            page.note("† The gate never saw this. It enforces the others, so a gain there is partly by construction.");
        } else if names.iter().any(|it| !it.gated) {
            page.note("† No gate enforces this.");
        }
        let changes: Vec<_> = match self.effects.is_empty() {
            true => self.comparisons.iter().map(|it| (&it.condition, &it.dimensions)).collect(),
            false => self.effects.iter().map(|it| (&it.effect, &it.dimensions)).collect(),
        };
        let mut rows = vec![header("effect")];
        for (name, parts) in changes {
            let cells = parts.iter().map(|Part { figures: test, .. }| match test.p_holm {
                None => self.signed(test.difference),
                p => format!("{} ({})", self.signed(test.difference), p_value(p)),
            });
            rows.push(row(name, cells.collect()));
        }
        if rows.len() > 1 {
            page.heading("Effect on each dimension (with Holm's p, where a test is possible)");
            page.table(&rows);
        }
    }

    fn behaviours(&self) -> impl Iterator<Item = Option<&Behaviour>> {
        self.conditions.iter().map(|it| it.record.as_ref()?.behaviour.as_ref())
    }

    fn has_behaviour(&self) -> bool {
        self.behaviours().any(|it| it.is_some())
    }

    fn behaviour(&self, page: &mut Page) {
        if !self.has_behaviour() {
            return;
        }
        let numbers = (1..=self.conditions.len()).map(|number| number.to_string());
        let mut rows =
            vec![std::iter::once("condition".to_owned()).chain(numbers).collect::<Row>()];
        let mut add = |name: &str, show: &dyn Fn(&Behaviour) -> String| {
            let cells: Row = self.behaviours().map(|it| it.map_or(NONE.into(), show)).collect();
            if cells.iter().any(|cell| cell != NONE) {
                rows.push([vec![name.to_owned()], cells].concat());
            }
        };
        let of_calls =
            |part: u32, it: &Behaviour| if it.calls == 0 { NONE.into() } else { part.to_string() };
        add("runs that called invoke_model", &|it| share(it.runs_with_calls, it.runs));
        add("calls", &|it| of_calls(it.calls, it));
        add("  before there was work to check", &|it| of_calls(it.calls_before_work, it));
        add("  during the first epoch's work", &|it| of_calls(it.calls_during_work, it));
        add("  after the gate's feedback", &|it| of_calls(it.calls_after_feedback, it));
        let capabilities = self.behaviours().flatten().flat_map(|it| it.capabilities.keys());
        for name in capabilities.collect::<BTreeSet<_>>() {
            let calls = |it: &Behaviour| it.capabilities.get(name).copied().unwrap_or(0);
            add(&format!("  to {name}"), &|it| of_calls(calls(it), it));
        }
        add("calls refused by the harness", &|it| match it.calls_refused {
            0 => NONE.into(),
            refused => refused.to_string(),
        });
        add("calls admitted", &|it| share(it.admitted, it.calls));
        add("checks that an edit followed", &|it| share(it.checks_followed_by_edit, it.checks));
        add("finishes on stale evidence", &|it| share(it.finishes_on_stale_evidence, it.finishes));
        add("finishes with no check of its own", &|it| share(it.finishes_unchecked, it.finishes));
        add("runs accepted", &|it| {
            if it.accepted == 0 { NONE.into() } else { share(it.accepted, it.runs) }
        });
        add("mean epochs to accept", &|it| match it.accepted {
            0 => NONE.into(),
            runs => format!("{:.2}", f64::from(it.epochs_to_accept) / f64::from(runs)),
        });
        add("accepted, but failed by the evaluator", &|it| {
            share(it.accepted_but_failed, it.compared)
        });
        add("rejected, but passed by the evaluator", &|it| {
            share(it.rejected_but_passed, it.compared)
        });
        page.heading("Verification behaviour");
        page.table(&rows);
    }
}
