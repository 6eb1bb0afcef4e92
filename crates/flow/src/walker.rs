//! Takes a flow's steps in a tab, one after another.

use std::collections::BTreeSet;
use std::time::Duration;

use veri_browser::{BrowserError, Incident, Tab, Viewport};
use veri_error::Result;
use veri_error::phrase::excerpt;
use veri_store::StepResult;

use crate::aim::{self, Purpose, Tried};
use crate::faults::Health;
use crate::patience::{BRIEF_TIMER, Patience};
use crate::pixels::is_one_colour;
use crate::text::{self, Extent, Sighting};
use crate::walk::{Obstacle, Taken, capital};
use crate::{Compared, Fault, Flow, Step, Target, Walk, Width};

/// After the last step, timers this long are waited for, since they may still throw.
const LAST_TIMERS: Duration = Duration::from_secs(2);

pub(crate) struct Walker<'a> {
    flow: &'a Flow,
    tab: Tab,
    walk: &'a mut Walk,
    /// The names of the pictures before the last action, and after it.
    around_action: [Option<String>; 2],
    /// The picture in which an expectation's text was seen.
    sighted: Option<Vec<u8>>,
    /// Each path with a width at which it was measured as it loads.
    measured: BTreeSet<(String, Width)>,
}

/// What a step needs before it can be finished.
enum Ready {
    Done,
    At([f64; 2]),
    Element([f64; 4]),
}

impl<'a> Walker<'a> {
    pub(crate) fn new(flow: &'a Flow, tab: Tab, walk: &'a mut Walk) -> Self {
        let (around_action, sighted, measured) = Default::default();
        Self { flow, tab, walk, around_action, sighted, measured }
    }

    /// The outer error is the page's doing, and the inner one the harness's.
    pub(crate) async fn walk(mut self) -> Result<Result<()>, BrowserError> {
        let mut is_stopped = false;
        for index in 0..self.walk.steps.len() {
            self.walk.current = index;
            let step = self.taken().step.clone();
            let element = match self.take(&step).await? {
                Ok(element) => element,
                Err(()) => {
                    is_stopped = true;
                    break;
                }
            };
            if let Step::Design { file, .. } = &step
                && let Err(error) = self.compare(file, element).await?
            {
                return Ok(Err(error));
            }
        }
        if !is_stopped {
            self.look_at_last_page().await?;
        }
        self.look_at_other_widths().await.map(Ok)
    }

    fn taken(&mut self) -> &mut Taken {
        &mut self.walk.steps[self.walk.current]
    }

    /// Returns the box of the element that a design shows. After an error no later step makes sense.
    async fn take(&mut self, step: &Step) -> Result<Result<Option<[f64; 4]>, ()>, BrowserError> {
        let mut patience = Patience::new(self.flow.wait);
        let ready = loop {
            // An error is most often a page that is replacing itself.
            let tried = self.get_ready(step).await;
            if matches!(tried, Ok(Ok(_))) || !patience.wait(&mut self.tab).await? {
                break tried?;
            }
        };
        let outcome = match ready {
            Ok(Ready::Element(place)) => Ok(Some(place)),
            Ok(ready) => self.act(step, ready).await?.map(|()| None),
            Err(obstacle) => Err(obstacle),
        };
        if step.is_action() {
            self.tab.rest(BRIEF_TIMER).await?;
        }
        let png = match (self.sighted.take(), step) {
            (_, Step::Goto(path)) => self.look_at_new_page(path).await?,
            (Some(png), _) => png,
            (None, _) => self.tab.screenshot(0).await?,
        };
        let name = self.taken().name();
        self.walk.pictures.insert(name.clone(), png);
        if step.is_action() {
            let before = self.around_action[1].replace(name.clone());
            self.around_action[0] = before;
        }
        (self.taken().before, self.taken().after) = (self.around_action[0].clone(), Some(name));
        self.note_incidents(matches!(step, Step::Goto(_)));
        self.taken().result = StepResult::Passed;
        Ok(outcome.map_err(|obstacle| {
            let (obstacle, scale) = (self.with_cause(step, obstacle), self.tab.viewport().scale);
            self.taken().fail(obstacle, scale);
        }))
    }

    async fn get_ready(&mut self, step: &Step) -> Tried<Ready> {
        let (target, purpose): (&Target, _) = match step {
            Step::Click(target) => (target, Purpose::Click),
            Step::Hover(target) => (target, Purpose::Hover),
            Step::Fill { field, .. } => (field, Purpose::Fill),
            Step::ExpectText(text) => return self.expect(text, true).await,
            Step::ExpectNoText(text) => return self.expect(text, false).await,
            Step::Design { element: Some(element), .. } => {
                return Ok(aim::place_of(&self.tab, element).await?.map(Ready::Element));
            }
            _ => return Ok(Ok(Ready::Done)),
        };
        Ok(aim::reach(&mut self.tab, target, purpose).await?.map(Ready::At))
    }

    async fn act(&mut self, step: &Step, ready: Ready) -> Tried<()> {
        match (step, ready) {
            (Step::Click(_), Ready::At(point)) => self.tab.click(point).await?,
            (Step::Fill { text, .. }, Ready::At(point)) => {
                return aim::fill(&mut self.tab, point, text).await;
            }
            (Step::Type(text), _) => self.tab.type_text(text).await?,
            (Step::Press { key, .. }, _) => self.tab.press(key).await?,
            (Step::Goto(path), _) => {
                self.tab.go(path).await?;
                return Ok(self.error_page().map_or(Ok(()), Err));
            }
            (Step::Resize(width), _) => self.resize(*width).await?,
            _ => {}
        }
        Ok(Ok(()))
    }

    /// A page that answers with an error fails its step, whatever the original did, unless the next
    /// step says what that page should show. A flow without steps has only its faults.
    fn error_page(&self) -> Option<Obstacle> {
        let status = self.tab.status().filter(|it| *it >= 400)?;
        let next = self.walk.steps.get(self.walk.current + 1).map(|it| &it.step);
        let is_described = matches!(next, Some(Step::ExpectText(_) | Step::Design { .. }));
        (!is_described && self.walk.steps.len() > 1)
            .then(|| Obstacle::new("error_page", format!("the page answers with {status}")))
    }

    async fn resize(&mut self, Width(width): Width) -> Result<(), BrowserError> {
        self.tab.resize(Viewport { width, ..self.tab.viewport() }).await
    }

    async fn expect(&mut self, text: &str, is_wanted: bool) -> Tried<Ready> {
        self.sighted = None;
        let extent = if is_wanted { Extent::Whole } else { Extent::Recognisable };
        let obstacle = match (text::look_for(&mut self.tab, text, extent).await?, is_wanted) {
            (Sighting::Painted { png, place }, _) => {
                self.sighted = Some(png);
                let around = |a: [f64; 4], b: [f64; 4]| {
                    [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])]
                };
                let message = format!("the page shows that text, in {}", place.element);
                (!is_wanted).then(|| Obstacle {
                    r#box: place.letters.into_iter().reduce(around),
                    selector: Some(place.element),
                    ..Obstacle::new("unwanted_text", message)
                })
            }
            (_, false) => None,
            (Sighting::Unpainted(element), true) => {
                let message = format!(
                    "that text is in the markup, in {element}, but is hidden, covered or cut off"
                );
                Some(Obstacle { selector: Some(element), ..Obstacle::new("hidden_text", message) })
            }
            (Sighting::Absent(like), true) => {
                let like =
                    like.map(|it| format!("; it has {:?}", excerpt(&it))).unwrap_or_default();
                Some(Obstacle::new(
                    "missing_text",
                    format!("the page does not have that text{like}"),
                ))
            }
        };
        Ok(obstacle.map_or(Ok(Ready::Done), Err))
    }

    /// Says which action an expectation follows, since that is most often what is at fault.
    fn with_cause(&self, step: &Step, obstacle: Obstacle) -> Obstacle {
        let earlier = &self.walk.steps[1..self.walk.current.max(1)];
        match earlier.iter().rfind(|it| it.step.is_action()).filter(|_| !step.is_action()) {
            Some(action) => Obstacle {
                message: format!("after {}, {}", action.title(), obstacle.message),
                ..obstacle
            },
            None => obstacle,
        }
    }

    async fn compare(
        &mut self,
        file: &str,
        element: Option<[f64; 4]>,
    ) -> Result<Result<()>, BrowserError> {
        let Some(design) = self.flow.designs.get(file).filter(|_| self.flow.compares_designs)
        else {
            self.taken().result = StepResult::Unknown;
            return Ok(Ok(()));
        };
        let window = self.tab.viewport();
        let Compared { mut findings, doubt, notes, similarity, source, render, marked } =
            match design.compare(&mut self.tab, element).await {
                Ok(compared) => compared?,
                Err(error) => return Ok(Err(error)),
            };
        self.tab.resize(window).await?;
        self.tab.rest(Duration::ZERO).await?;

        let (name, number) = (self.taken().name(), self.taken().number);
        let named = |picture: &str| format!("{name}: {picture}");
        for finding in &mut findings {
            let boxes = std::mem::take(&mut finding.boxes).into_iter();
            finding.boxes = boxes.map(|(picture, place)| (named(&picture), place)).collect();
            let step = number.filter(|it| *it > 0).map(|it| format!("At step {it}, against"));
            finding.message =
                format!("{} {file}: {}", step.as_deref().unwrap_or("Against"), finding.message);
        }
        self.walk.notes.extend(notes.iter().map(|it| format!("Against {file}: {it}")));
        let pictures = [("source", source), ("render", render), ("marked", marked)];
        self.walk.pictures.extend(pictures.map(|(picture, png)| (named(picture), png)));
        let taken = self.taken();
        taken.result = match (findings.is_empty(), &doubt) {
            (false, _) => StepResult::Failed,
            (true, Some(_)) => StepResult::Unknown,
            (true, None) => StepResult::Passed,
        };
        (taken.findings, taken.doubt, taken.similarity) =
            (findings, doubt.unwrap_or_default(), Some(similarity));
        Ok(Ok(()))
    }

    /// The start of a sentence on something that has just happened.
    fn when(&self) -> String {
        let mut so_far = self.walk.steps[..=self.walk.current].iter();
        match so_far.rfind(|it| it.step.is_action()) {
            Some(action) if action.number.is_some() => format!("After {}", action.title()),
            _ => capital(&format!("on {}", self.walk.steps[0].title())),
        }
    }

    fn note_incidents(&mut self, was_asked_for: bool) {
        let when = self.when();
        for incident in self.tab.take_incidents() {
            Fault::of(incident, &when, was_asked_for)
                .into_iter()
                .for_each(|it| self.walk.add_fault(it));
        }
    }

    /// Waits for the page to show something. Returns its picture, and whether it is blank.
    async fn wait_for_content(&mut self) -> Result<(Vec<u8>, bool), BrowserError> {
        let mut patience = Patience::new(self.flow.wait);
        loop {
            let health = Health::of(&self.tab).await;
            let (is_empty, png) =
                (health.as_ref().map_or(true, |it| it.is_empty), self.tab.screenshot(0).await?);
            let is_blank = is_empty || is_one_colour(&png)?;
            let has_failed = self.tab.status().is_some_and(|it| it >= 400);
            if !is_blank || has_failed || !patience.wait(&mut self.tab).await? {
                self.walk.size = health?.size;
                return Ok((png, is_blank && !has_failed));
            }
        }
    }

    async fn look_at_new_page(&mut self, path: &str) -> Result<Vec<u8>, BrowserError> {
        let (png, is_blank) = self.wait_for_content().await?;
        if is_blank {
            let name = self.taken().name();
            self.walk.add_fault(Fault::blank(path, &self.when(), name));
        }
        if self.walk.current == 0 {
            self.walk.shows_nothing = is_blank || self.tab.status().is_none_or(|it| it >= 400);
        }
        self.measured.insert((path.into(), Width(self.tab.viewport().width)));
        self.measure_width(path, "").await.map(|()| png)
    }

    async fn look_at_last_page(&mut self) -> Result<(), BrowserError> {
        self.tab.rest(LAST_TIMERS).await?;
        self.note_incidents(false);
        let mut actions = self.flow.steps.iter().filter(|it| it.is_action());
        let path = self.tab.path().await?;
        let Some(path) =
            path.filter(|_| actions.next_back().is_some_and(|it| !matches!(it, Step::Goto(_))))
        else {
            return Ok(());
        };
        if let (png, true) = self.wait_for_content().await? {
            self.walk.pictures.insert("end".into(), png);
            self.walk.add_fault(Fault::blank(&path, &self.when(), "end".into()));
        }
        let own = Width(self.tab.viewport().width);
        let (first, others): (Vec<Width>, Vec<Width>) =
            self.flow.widths.iter().partition(|it| **it == own);
        for width in first.into_iter().chain(others) {
            if width != own {
                self.resize(width).await?;
                self.tab.rest(BRIEF_TIMER).await?;
            }
            self.measure_width(&path, " after the steps").await?;
        }
        self.note_incidents(false);
        Ok(())
    }

    /// Loads each page that the flow went to at the other widths. This comes last, since a narrow
    /// window changes the state of some apps.
    async fn look_at_other_widths(&mut self) -> Result<(), BrowserError> {
        let paths: BTreeSet<String> = self.measured.iter().map(|it| it.0.clone()).collect();
        let mut views = Vec::new();
        paths.iter().for_each(|path| views.extend(self.flow.widths.iter().map(|it| (path, *it))));
        for (path, width) in views {
            if !self.measured.insert((path.clone(), width)) {
                continue;
            }
            self.resize(width).await?;
            self.tab.go(path).await?;
            self.tab.rest(BRIEF_TIMER).await?;
            self.measure_width(path, "").await?;
            // The steps may have signed out, or deleted what the page showed.
            let when = format!("On opening {path} at {} px", width.0);
            let is_document =
                |it: &Incident| matches!(it, Incident::Request { kind, .. } if kind == "Document");
            let incidents = self.tab.take_incidents().into_iter().filter(|it| !is_document(it));
            incidents
                .filter_map(|it| Fault::of(it, &when, false))
                .for_each(|it| self.walk.add_fault(it));
        }
        Ok(())
    }

    async fn measure_width(&mut self, path: &str, state: &str) -> Result<(), BrowserError> {
        let Viewport { width, height, scale } = self.tab.viewport();
        if !self.flow.widths.contains(&Width(width)) {
            return Ok(());
        }
        if let Some(overflow) = Health::of(&self.tab).await?.overflow {
            let name = format!("{path} at {width} px{state}");
            let (overflow, area) = overflow.pictured(width, height, scale);
            self.walk.pictures.insert(name.clone(), self.tab.screenshot_of(area).await?);
            self.walk.add_fault(Fault::sideways(path, state, width, overflow, name));
        }
        Ok(())
    }
}
