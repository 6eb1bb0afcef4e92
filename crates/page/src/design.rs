//! A screenshot as the design of a page that is being used.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use veri_browser::{BrowserError, Tab, Viewport};
use veri_error::{Error, Result};
use veri_flow::{Compared, Design};
use veri_kernel::Finding;

use crate::compare::{Comparison, Examined};
use crate::reference::Reference;
use crate::source::{density, encode};
use crate::verifier::marks;
use crate::{Instruments, Match, Settings, Source, annotation, capture, fault, off_thread};

/// An element may differ from its design's size by so many CSS pixels, which a crop's margin and
/// a shadow take, and by this share besides.
const MARGIN_PX: f64 = 12.0;
const SIZE_SHARE: f64 = 0.1;
/// Timers that a page sets when its window changes, to lay itself out anew.
const RESIZE_TIMERS: Duration = Duration::from_millis(500);

struct PageDesign {
    reference: Reference,
    mode: Match,
}

impl Settings {
    /// Reads a design's text. `name` is what an error calls the picture.
    pub async fn design(
        &self,
        name: &str,
        picture: &[u8],
        instruments: Arc<Instruments>,
    ) -> Result<Arc<dyn Design>> {
        let mut file = tempfile::NamedTempFile::new().map_err(Error::infrastructure)?;
        file.write_all(picture).map_err(Error::infrastructure)?;
        let source = self.source(file.path()).map_err(|error| Error {
            message: error.message.replace(&*file.path().to_string_lossy(), name),
            ..error
        })?;
        self.design_of(source, instruments).await
    }

    pub(crate) async fn design_of(
        &self,
        source: Source,
        instruments: Arc<Instruments>,
    ) -> Result<Arc<dyn Design>> {
        let reference = Reference::read(source, self.lang.as_deref(), instruments).await?;
        Ok(Arc::new(PageDesign { reference, mode: self.matching.unwrap_or_default() }))
    }
}

impl PageDesign {
    async fn align(
        &self,
        tab: &mut Tab,
        scale: f64,
        element: Option<[f64; 4]>,
    ) -> Result<Result<Comparison, BrowserError>> {
        let window = match element {
            Some(_) => Viewport { scale, ..tab.viewport() },
            None => self.reference.source.viewport_at(scale),
        };
        let shots = async {
            if tab.viewport() != window {
                tab.resize(window).await?;
                tab.rest(RESIZE_TIMERS).await?;
            }
            tab.enter_world("").await?;
            let shots = capture::take(tab, self.reference.frame(scale, self.mode), element).await?;
            capture::restore(tab).await.map(|()| shots)
        };
        match shots.await {
            Ok(shots) => self.reference.align(shots, self.mode).await.map(Ok),
            Err(error) => Ok(Err(error)),
        }
    }

    /// A small picture has too little text to tell its density, but the element's width does.
    fn scale_for(&self, element: Option<[f64; 4]>) -> f64 {
        let source = &self.reference.source;
        match element.filter(|_| !source.scale_is_given) {
            Some([_, _, width, _]) => density::nearest(f64::from(source.pixels.width()) / width),
            None => source.scale,
        }
    }

    fn wrong_size(&self, [_, _, width, height]: [f64; 4], scale: f64) -> Option<Finding> {
        let wanted = self.reference.source.viewport_at(scale);
        let is_off =
            |own: f64, wanted: u32| (own - f64::from(wanted)).abs() > MARGIN_PX + SIZE_SHARE * own;
        let message = format!(
            "The element is {width:.0} × {height:.0} px, and {} × {} px in the reference.",
            wanted.width, wanted.height
        );
        (is_off(width, wanted.width) || is_off(height, wanted.height))
            .then(|| Finding::new("size", message))
    }
}

#[async_trait]
impl Design for PageDesign {
    fn window(&self) -> Viewport {
        self.reference.source.viewport()
    }

    async fn compare(
        &self,
        tab: &mut Tab,
        element: Option<[f64; 4]>,
    ) -> Result<Result<Compared, BrowserError>> {
        let (source, scale) = (self.reference.source.clone(), self.scale_for(element));
        let mut closest = match self.align(tab, scale, element).await? {
            Ok(comparison) => comparison,
            Err(error) => return Ok(Err(error)),
        };
        if let Some(other) =
            closest.suggested_scale().filter(|_| !source.scale_is_given && element.is_none())
        {
            match self.align(tab, other, None).await? {
                Ok(second) if second.fits_better_than(&closest) => {
                    closest = second.at_scale_of_page();
                }
                Ok(_) => {}
                Err(error) => return Ok(Err(error)),
            }
        }
        let examined = self.reference.conclude(closest).await?;
        let page = examined.page.ok_or(Error::infrastructure("a capture has no picture"))?;
        let mut findings = fault::findings(&examined.faults);
        let marks = marks(&examined.faults, &findings);
        findings.extend(element.and_then(|it| self.wrong_size(it, scale)));
        findings.sort();
        findings.dedup();
        let Examined { doubt, notes, similarity, .. } = examined;
        let draw = move || {
            let both = annotation::side_by_side(&source, &page.render, &marks);
            let marked = encode(&annotation::excerpt(&both, &marks).unwrap_or(both));
            let (source, render) = (source.png().to_vec(), encode(&page.render));
            Compared { findings, doubt, notes, similarity, source, render, marked }
        };
        Ok(Ok(off_thread(draw).await))
    }
}
