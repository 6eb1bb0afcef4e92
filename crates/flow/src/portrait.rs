//! Pictures of whole pages, made so that two versions of a site that are the same look the same.

use std::time::Duration;

use image::imageops::crop_imm;
use serde_json::json;
use veri_browser::{Browser, BrowserError, Site, Tab, Viewport, VisitError};
use veri_error::{Error, Result};

use crate::pixels::{decode, stacked};

/// CSS pixels of a page's top that are looked at: twenty windows.
const TALLEST: u32 = 16_000;
/// Pictures of one page's panes.
const MOST_PANE_VIEWS: usize = 40;
/// Nobody acts on the page, so what it shows after its first timers is what counts.
const FIRST_TIMERS: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Portrait {
    /// The page, and below it what each of its scrolling panes holds.
    pub png: Vec<u8>,
    pub status: Option<u16>,
    /// Whether the page goes on below the picture.
    pub is_cut: bool,
}

/// One for each path in its window, or else what the page did wrong, which completes "the page …".
/// Each page's clock starts at `clock_ms`, since 1970.
pub async fn portraits(
    browser: &Browser,
    site: Site<'_>,
    views: &[(String, Viewport)],
    clock_ms: u64,
) -> Result<Vec<Result<Portrait, String>>> {
    let mut all = Vec::new();
    for (path, window) in views {
        let take = |mut tab: Tab| async move {
            let source =
                format!("{{{}\npinChance({clock_ms});}}", include_str!("scripts/chance.js"));
            tab.call("Page.addScriptToEvaluateOnNewDocument", json!({"source": source})).await?;
            tab.go(path).await?;
            tab.rest(FIRST_TIMERS).await?;
            tab.run::<()>("", "for (const it of document.images) it.loading = 'eager'; void 0")
                .await?;
            tab.rest(Duration::ZERO).await?;
            tab.freeze().await?;
            let height: u32 =
                tab.run(crate::with_tree!("scripts/health.js"), "stillHeight()").await?;
            let png = tab.screenshot(height.min(TALLEST)).await?;
            let (png, has_more) = with_panes(&tab, png, TALLEST.saturating_sub(height)).await?;
            Ok(Portrait { png, status: tab.status(), is_cut: height > TALLEST || has_more })
        };
        all.push(match browser.browse(site, *window, take).await {
            Ok((portrait, _)) => Ok(portrait),
            Err(VisitError::Page(fault)) => Err(fault),
            Err(VisitError::Browser(error)) => return Err(Error::infrastructure(error)),
        });
    }
    Ok(all)
}

/// Puts the panes' views below the page, within `room` CSS pixels. Says whether any were left out.
async fn with_panes(tab: &Tab, page: Vec<u8>, room: u32) -> Result<(Vec<u8>, bool), BrowserError> {
    let (mut views, mut room, scale) = (Vec::new(), f64::from(room), tab.viewport().scale);
    let mut next: Option<[f64; 4]> =
        tab.run(crate::with_tree!("scripts/panes.js"), "nextPaneView()").await?;
    while let Some(sides) = next.filter(|_| room > 0.0 && views.len() < MOST_PANE_VIEWS) {
        let [left, top, right, bottom] = sides.map(|it| (it * scale).round().max(0.0) as u32);
        let window = decode(&tab.screenshot(0).await?)?;
        let view = crop_imm(&window, left, top, right - left, bottom - top).to_image();
        room -= f64::from(view.height()) / scale;
        views.push(view);
        next = tab.run("", "nextPaneView()").await?;
    }
    if views.is_empty() {
        return Ok((page, next.is_some()));
    }
    views.insert(0, decode(&page)?);
    Ok((stacked(&views)?, next.is_some()))
}
