//! Compares a screenshot with a capture of a page.
//!
//! Each of the page's words is first found in the screenshot (`text`). The words found are anchors:
//! they say where everything else is to be expected (`drift`). Their places are checked (`layout`),
//! they are painted out of both pictures, and what is left is compared (`graphics`). Every
//! measurement is made on both pictures by the same code. The markup only names the elements.

mod charts;
mod controls;
mod density;
mod displaced;
mod drift;
mod files;
mod fills;
mod graphics;
mod layout;
mod naming;
mod refutation;
mod similarity;
mod slight;
mod structure;
mod text;

use std::sync::Arc;

use self::text::other_scripts::{self, Dispute};
use self::text::style::Ratios;
use self::text::{
    Agreement, Binding, Likeness, Pair, badges, covered, empty_boxes, presence, runs, sequence,
    style, symbols, wording,
};
use crate::capture::Capture;
use crate::colour::Colour;
use crate::fault::{Fault, Kind, Part};
use crate::reading::{Cutting, Line, ReadWord, Reading};
use crate::spelling::is_latin;
use crate::{Match, Source};

/// The two things compared: the screenshot, and the rendered page.
pub(crate) struct Renderings {
    pub(crate) source: Arc<Source>,
    pub(crate) reading: Arc<Reading>,
    pub(crate) page: Capture,
    pub(crate) mode: Match,
}

/// A comparison up to the point where some words must be read again.
pub(crate) struct Comparison {
    renderings: Renderings,
    binding: Binding,
    disputes: Vec<Dispute>,
}

/// What the measurements made of one page.
#[derive(Default)]
pub(crate) struct Examined {
    pub(crate) faults: Vec<Fault>,
    /// The differences that are too slight to count, as notes for the user.
    pub(crate) notes: Vec<String>,
    /// Why the text or the regions could not be checked, if so.
    pub(crate) doubt: Option<String>,
    /// The share of the legible characters that the page has as live text.
    pub(crate) live_share: f64,
    pub(crate) similarity: f64,
    /// `None` if it did not render.
    pub(crate) page: Option<Capture>,
}

impl Renderings {
    /// How far a flat colour may be off in any channel, of 255. A vivid one is harder to judge by eye.
    fn fill_tolerance(&self, colour: Colour) -> u8 {
        let noise = if self.source.lossy { 4 } else { 0 };
        match self.mode {
            Match::Exact => 8 + noise + noise / 2,
            Match::Layout => 16 + noise + colour.chroma() / 12,
        }
    }

    /// Whether two fills differ in hue, as the pale red and the pale green of a status do, which are
    /// near in every channel.
    fn is_other_tint(&self, a: Colour, b: Colour) -> bool {
        let changes = [0, 1, 2].map(|c| i32::from(a.0[c]) - i32::from(b.0[c]));
        let spread = changes.iter().max().unwrap_or(&0) - changes.iter().min().unwrap_or(&0);
        let noise = if self.source.lossy { 8 } else { 0 };
        spread > 16 + noise + i32::from(a.chroma().min(b.chroma())) / 3
    }

    /// Whether most words have the screenshot's very pixels.
    fn has_its_fonts(&self, pairs: &[Pair]) -> bool {
        2 * pairs.iter().filter(|pair| pair.likeness == Likeness::Identical).count() > pairs.len()
    }
}

impl Comparison {
    pub(crate) fn new(renderings: Renderings) -> Self {
        let binding = Binding::new(&renderings);
        Self { renderings, binding, disputes: Vec::new() }
    }

    /// Another scale than the capture's, if the page seems written for it.
    pub(crate) fn suggested_scale(&self) -> Option<f64> {
        density::suggested(&self.renderings, &self.binding.pairs)
    }

    /// Tolerances are in CSS pixels, so an estimate of the density that was too low makes them too tight.
    /// A page may correct it only so far, or small type would buy it any tolerance.
    pub(crate) fn at_scale_of_page(mut self) -> Self {
        const MOST_CORRECTION: f64 = 1.5;
        let Renderings { source, page, .. } = &mut self.renderings;
        if page.scale > source.scale {
            *source = Arc::new(source.measured_at(page.scale.min(MOST_CORRECTION * source.scale)));
        }
        self
    }

    /// Whether the page suits this scale better than that of another comparison. A small change of scale must
    /// gain plainly, or a page whose type is a little too large would be judged at another scale each attempt.
    pub(crate) fn fits_better_than(&self, other: &Self) -> bool {
        /// As a logarithm.
        const SMALL_CHANGE: f64 = 0.2;
        const PLAIN_GAIN: f32 = 1.3;
        let change = (self.renderings.page.scale / other.renderings.page.scale).ln().abs();
        self.closeness() > other.closeness() * if change < SMALL_CHANGE { PLAIN_GAIN } else { 1.0 }
    }

    /// How near the page's words are to their places in the screenshot, in sum.
    fn closeness(&self) -> f32 {
        let tolerance = self.renderings.source.px(layout::LAYOUT_PX);
        let near =
            |pair: &Pair| similarity::nearness(pair.source.shift_to(pair.render), tolerance) - 0.5;
        let sized = |pair: &Pair| {
            pair.source.width().min(pair.render.width()).pow(2) as f32
                / pair.source.width().max(pair.render.width()).max(1) as f32
        };
        self.binding.pairs.iter().map(|pair| near(pair) * sized(pair)).sum()
    }

    /// The words in which only a second reading by Tesseract can tell a change from an OCR slip.
    pub(crate) fn disputed_words(&mut self) -> Vec<Cutting> {
        self.disputes = wording::settle(&self.renderings, &mut self.binding.pairs);
        other_scripts::cuttings(&self.renderings, &self.binding.pairs, &self.disputes)
    }

    /// `readings` are those of the disputed words.
    pub(crate) fn conclude(self, readings: &[Vec<ReadWord>]) -> Examined {
        let Self { renderings, mut binding, disputes } = self;
        other_scripts::settle(&renderings, &mut binding.pairs, &disputes, readings);
        binding.settle();
        let (pairs, drift) = (&binding.pairs, &binding.drift);
        let runs = runs::runs(&renderings, pairs);
        let passages = runs::passages(&renderings, &runs);
        let ratios: Vec<Ratios> = runs.iter().map(|run| Ratios::of(&renderings, run)).collect();
        let mut presence = presence::check(&renderings, &binding);
        let words =
            pairs.iter().flat_map(|pair| &pair.words).map(|&it| renderings.page.words[it].bounds);
        let boxes = [
            pairs.iter().map(|pair| pair.source).chain(presence.missing.clone()).collect(),
            words.chain(presence.extra.clone()).collect(),
        ];
        let mut graphics = graphics::check(
            &renderings,
            &graphics::Text {
                boxes,
                missing: &presence.missing,
                drift,
                runs: &runs,
                passages: &passages,
            },
        );

        let mut faults = structure::audit(&renderings);
        faults.extend(controls::check(&renderings));
        faults.extend(empty_boxes::check(&renderings, drift));
        faults.extend(wording::faults(&renderings, pairs));
        let mut other_symbols = symbols::check(&renderings, pairs, drift);
        other_symbols.extend(sequence::check(&renderings, pairs));
        let is_symbol = |part: &Part| other_symbols.iter().any(|it| it.covers(part.source));
        graphics.faults.retain(|it| it.kind != Kind::Region || !it.parts.iter().all(is_symbol));
        faults.append(&mut other_symbols);
        faults.extend(badges::check(&renderings, pairs));
        faults.append(&mut presence.faults);
        faults.extend(covered::check(&renderings, pairs));
        faults.extend(layout::check(&renderings, &runs, &passages));
        let mut styles = style::check(&renderings, pairs, &runs, &ratios);
        // The whole of a panel says more than the text on it.
        let is_panel = |own: &Fault| {
            let mut panels = graphics.faults.iter().filter(|it| it.kind == Kind::Background);
            own.kind == Kind::Background
                && own.parts.iter().all(|part| panels.clone().any(|it| it.covers(part.source)))
                && panels.next().is_some()
        };
        styles.retain(|own| !is_panel(own));
        faults.append(&mut styles);
        let arrows = symbols::beside_numbers(&renderings, pairs, &graphics.faults);
        faults.extend(arrows);
        faults.append(&mut graphics.faults);
        faults.retain(|fault| !refutation::is_refuted(&renderings, fault));
        fills::keep_one_for_each_element(&mut faults);
        files::explain(&renderings, &mut faults);
        // A blank screenshot is no ground for rejecting a page.
        if renderings.reading.lines.is_empty() && !graphics.has_shapes {
            faults.retain(|fault| fault.kind == Kind::OutsideResource);
        }

        let has_text = renderings.reading.lines.iter().any(Line::is_legible)
            || pairs.iter().any(|it| it.agreement == Agreement::Same);
        let has_other_script =
            !presence.is_mostly_read || renderings.page.words.iter().any(|it| !is_latin(&it.text));
        // Unread words are paired by shape alone, which in another font or size gives false findings.
        let lacks_language = renderings.reading.missing_language.is_some()
            && !renderings.page.words.is_empty()
            && !renderings.has_its_fonts(pairs)
            && has_other_script;
        if lacks_language {
            faults.retain(|fault| fault.kind < Kind::HiddenText);
        }
        let doubt = if presence.is_unread || lacks_language {
            let unread =
                "most of the screenshot's text could not be read; give its language with --lang";
            Some(renderings.reading.missing_language.clone().unwrap_or(unread.into()))
        } else {
            let unfit = "the screenshot has no readable text, and no shapes that tell a page from a picture of it";
            (!has_text && (!graphics.has_shapes || renderings.page.bare.is_some()))
                .then(|| unfit.into())
        };
        let text = similarity::of_text(&renderings, &runs, &ratios, &presence);
        let similarity = similarity::of_page(text, &graphics, &faults);
        charts::explain(&renderings, &mut faults);
        let slight = slight::set_aside(&renderings, &mut faults);
        displaced::postpone(&renderings, drift, &mut faults);
        if renderings.mode == Match::Layout && faults.iter().any(|it| it.kind >= Kind::HiddenText) {
            faults.extend(layout::gaps::advice(&renderings, &runs, &faults));
        }
        Examined {
            faults,
            notes: slight.iter().map(Fault::note).collect(),
            doubt,
            live_share: presence.live_share,
            similarity,
            page: Some(renderings.page),
        }
    }
}
