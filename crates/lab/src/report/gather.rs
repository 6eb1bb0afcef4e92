//! From an experiment's results to its report.

use std::collections::{BTreeMap, BTreeSet};

use super::{Condition, Dimension, Record, Report, Warning, outcomes};
use crate::experiment::LoadedCell;
use crate::stats::{Sample, Series};
use crate::{Cell, Experiment, Pin, Stop};

/// Reasons for unavailable scores that are listed for a condition. `results.csv` has them all.
const REASONS_SHOWN: usize = 3;

impl Experiment {
    /// The highest score, if it is the same for all cases. If not, scores are shares of the highest.
    pub(crate) fn common_best(&self) -> Option<f64> {
        let cases = &self.design.cases;
        cases.first().map(|it| it.best).filter(|best| cases.iter().all(|it| it.best == *best))
    }

    /// A condition's cells as samples for the statistics.
    pub(crate) fn samples<'a>(
        &'a self,
        loaded: &'a [LoadedCell],
        condition: usize,
    ) -> impl Iterator<Item = Sample> + 'a {
        let is_mixed = self.common_best().is_none();
        self.design.cells_of(condition).map(move |cell| {
            let (loaded, best) =
                (&loaded[self.design.index(cell)], self.design.cases[cell.case].best);
            let bounds = loaded.state.score.as_ref().map_or([0.0, best], |score| score.bounds);
            let bounds = if is_mixed { bounds.map(|it| it / best) } else { bounds };
            let value = loaded.score().map(|_| bounds[0]);
            Sample { case: cell.case, trial: cell.trial, value, bounds: Some(bounds) }
        })
    }

    /// Each dimension's name, and whether the gate enforces it, in the evaluators' own order.
    pub(crate) fn dimension_names(loaded: &[LoadedCell]) -> Vec<(String, bool)> {
        let mut names: Vec<(String, bool)> = Vec::new();
        for part in loaded.iter().flat_map(|it| &it.state.score).flat_map(|it| &it.dimensions) {
            if names.iter().all(|(name, _)| *name != part.name) {
                names.push((part.name.clone(), part.gated));
            }
        }
        names
    }

    fn dimension(&self, loaded: &[LoadedCell], (name, gated): (String, bool)) -> Dimension {
        let part = |cell: Cell| {
            let score = loaded[self.design.index(cell)].state.score.as_ref()?;
            score.dimensions.iter().find(|part| part.name == name)
        };
        // A case of another kind has no such dimension, which is not the same as lacking it.
        let having = self.design.cells().filter(|cell| part(*cell).is_some());
        let having: BTreeSet<usize> = having.map(|cell| cell.case).collect();
        let series = |condition| {
            let cells = self.design.cells_of(condition).filter(|cell| having.contains(&cell.case));
            let sample = |cell: Cell| {
                let value = part(cell).and_then(|part| part.value);
                Sample {
                    case: cell.case,
                    trial: cell.trial,
                    value,
                    bounds: value.map(|it| [it; 2]),
                }
            };
            cells.map(sample).collect()
        };
        Dimension { figures: (0..self.names.len()).map(series).collect(), name, gated }
    }

    pub fn report(&self, pin: Option<&Pin>) -> Report {
        let loaded = self.loaded();
        let totals: Vec<Series> =
            (0..self.names.len()).map(|it| self.samples(&loaded, it).collect()).collect();
        let dimensions =
            Self::dimension_names(&loaded).into_iter().map(|it| self.dimension(&loaded, it));
        let dimensions: Vec<Dimension> = dimensions.collect();
        let is_complete = totals.iter().all(|series| series.summary.unavailable == 0);
        let mut report = Report {
            id: Some(self.id.clone()),
            cases: self.design.cases.len(),
            trials: self.design.trials,
            best: Some(self.common_best().unwrap_or(1.0)),
            usage: Some(self.progress().usage),
            stopped: self.meter.stop().filter(|stop| !is_complete || *stop == Stop::Interrupted),
            ..Report::analyse(&self.design, &self.names, &totals, &dimensions)
        };
        for (index, condition) in report.conditions.iter_mut().enumerate() {
            let cells = self.design.cells_of(index).map(|cell| &loaded[self.design.index(cell)]);
            let cells: Vec<&LoadedCell> = cells.collect();
            let warnings = self.examine(condition, &cells);
            let name = Some(condition.condition.clone());
            let warning = |(kind, message)| Warning { kind, condition: name.clone(), message };
            report.warnings.extend(warnings.into_iter().map(warning));
        }
        if self.common_best().is_none() {
            let message =
                "the cases have different scales, so each score is a share of its highest";
            report.warn("mixed_scales", message);
        }
        if let Some(pin) = pin {
            pin.compare(self, &loaded, &mut report);
        }
        report
    }

    /// Fills in a condition's record, and returns the warnings about it.
    fn examine(
        &self,
        condition: &mut Condition,
        cells: &[&LoadedCell],
    ) -> Vec<(&'static str, String)> {
        let (mut record, mut hashes) = (Record::default(), BTreeSet::new());
        let (mut flags, mut reasons) =
            (BTreeMap::<_, usize>::new(), BTreeMap::<&str, usize>::new());
        for loaded in cells {
            let (state, passed) = (&loaded.state, loaded.score().and_then(|score| score.passed));
            record.usage += state.usage;
            record.passed += usize::from(passed == Some(true));
            record.failed += usize::from(passed == Some(false));
            hashes.extend(state.configuration.filter(|_| state.finished));
            if let Some(observed) = &state.observed {
                observed.flags.iter().for_each(|flag| *flags.entry(*flag).or_default() += 1);
                if state.finished && observed.behaviour.runs > 0 {
                    let all = record.behaviour.get_or_insert_default();
                    all.add(&observed.behaviour, observed.outcome, passed);
                }
            }
            let reason = match &state.score {
                Some(score) => score.unavailable.as_deref(),
                None if state.finished => Some("not scored yet"),
                None => Some("not run yet"),
            };
            reason.into_iter().for_each(|reason| *reasons.entry(reason).or_default() += 1);
        }
        record.configurations = hashes.into_iter().map(|hash| self.configuration(hash)).collect();
        record.valid = flags.is_empty();
        record.outcomes = outcomes::count(cells);

        let (n, mut warnings) = (cells.len(), Vec::new());
        for (flag, count) in flags {
            let [kind, short, meaning] = flag.words();
            condition.doubts.push(short);
            warnings.push((kind, format!("in {count} of {n} runs {meaning}")));
        }
        warnings.extend(outcomes::warning(cells));
        let mut reasons: Vec<(&str, usize)> = reasons.into_iter().collect();
        reasons.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let rest: usize = reasons.iter().skip(REASONS_SHOWN).map(|(_, count)| count).sum();
        reasons.truncate(REASONS_SHOWN);
        reasons.extend(Some(("for other reasons", rest)).filter(|_| rest > 0));
        let unavailable =
            |(reason, count)| ("unavailable", format!("{count} of {n} unavailable: {reason}"));
        warnings.extend(reasons.into_iter().map(unavailable));
        let scores = cells.iter().filter_map(|loaded| loaded.state.score.as_ref());
        let doubts: BTreeSet<&String> = scores.flat_map(|score| &score.warnings).collect();
        warnings.extend(doubts.into_iter().map(|message| ("task", message.clone())));
        let asked_again =
            cells.iter().filter(|it| it.state.finished && it.state.unusable.is_some()).count();
        if asked_again > 0 {
            let message = format!(
                "{asked_again} of {n} were asked again after a cut-off, empty or refused reply, which favours this condition"
            );
            warnings.push(("asked_again", message));
        }
        warnings.extend(drift(&record).map(|message| ("model_changed", message)));
        condition.record = Some(record);
        warnings
    }
}

/// Warns if one model's name stood for two versions or two servers.
fn drift(record: &Record) -> Option<String> {
    let mut sources = BTreeMap::<_, BTreeSet<String>>::new();
    for about in &record.configurations {
        let source = ["served_by", "source"].map(|key| about[key].as_str()).into_iter().flatten();
        let source = source.collect::<Vec<_>>().join(" at ");
        if let (Some(model), true) = (about["model"].as_str(), about["served_by"].is_string()) {
            sources.entry(model).or_default().insert(source);
        }
    }
    let (model, sources) = sources.into_iter().find(|(_, sources)| sources.len() > 1)?;
    Some(format!("{model} was answered by {}", Vec::from_iter(sources).join(", and by ")))
}
