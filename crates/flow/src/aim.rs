//! Finding an element, and acting on it with the mouse and the keys.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use veri_browser::{BrowserError, Tab};

use crate::walk::Obstacle;
use crate::{Target, with_tree};

const SCRIPT: &str = with_tree!("scripts/aim.js");

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Purpose {
    Click,
    Hover,
    Fill,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Aim {
    Clear { point: [f64; 2] },
    Blocked(Obstacle),
}

/// The inner error is what kept it from being done, which may yet pass.
pub(crate) type Tried<T> = Result<Result<T, Obstacle>, BrowserError>;

async fn aim(tab: &Tab, target: &Target, purpose: Purpose, is_hovered: bool) -> Tried<[f64; 2]> {
    let call = format!("aim({}, {}, {is_hovered})", json!(target), json!(purpose));
    Ok(match tab.run(SCRIPT, &call).await? {
        Aim::Clear { point } => Ok(point),
        Aim::Blocked(obstacle) => Err(obstacle),
    })
}

/// Moves the mouse onto an element. Some controls show, or move, only once the mouse is there.
pub(crate) async fn reach(tab: &mut Tab, target: &Target, purpose: Purpose) -> Tried<[f64; 2]> {
    let first = match aim(tab, target, purpose, false).await? {
        Ok(point) => point,
        blocked => return Ok(blocked),
    };
    tab.hover(first).await?;
    if purpose == Purpose::Hover {
        return Ok(Ok(first));
    }
    tab.rest(Duration::ZERO).await?;
    let second = aim(tab, target, purpose, true).await?;
    if let Some(&moved) = second.as_ref().ok().filter(|it| **it != first) {
        tab.hover(moved).await?;
    }
    Ok(second)
}

/// Fills the field that [`reach`] has found, at `point`.
pub(crate) async fn fill(tab: &mut Tab, point: [f64; 2], text: &str) -> Tried<()> {
    if tab.run("", "isChosenFromList()").await? {
        let refusal: Option<Obstacle> = tab.run("", &format!("choose({})", json!(text))).await?;
        return Ok(refusal.map_or(Ok(()), Err));
    }
    tab.click(point).await?;
    if let Some(obstacle) = tab.run::<Option<Obstacle>>("", "selectContent()").await? {
        return Ok(Err(obstacle));
    }
    match text {
        "" => tab.press(&"Backspace".parse().map_err(BrowserError)?).await?,
        _ => tab.type_text(text).await?,
    }
    // The script is gone if typing has sent the form.
    let call = format!("refusal({})", json!(text));
    if !matches!(tab.run("", &call).await, Ok(Some(Obstacle { .. }))) {
        return Ok(Ok(()));
    }
    // Some fields get their text back from the app's state a moment later.
    tab.rest(Duration::ZERO).await?;
    Ok(tab.run::<Option<Obstacle>>("", &call).await.ok().flatten().map_or(Ok(()), Err))
}

/// An element's left, top, width and height, in CSS pixels from the page's corner.
pub(crate) async fn place_of(tab: &Tab, target: &Target) -> Tried<[f64; 4]> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Place {
        Found([f64; 4]),
        Absent(Obstacle),
    }
    Ok(match tab.run(SCRIPT, &format!("placeOf({})", json!(target))).await? {
        Place::Found(place) => Ok(place),
        Place::Absent(obstacle) => Err(obstacle),
    })
}
