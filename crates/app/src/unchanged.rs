//! Pages that must look as they did. Both versions are rendered here and now, so no picture is kept.

use veri_browser::Viewport;
use veri_error::{Error, Result};
use veri_flow::{Difference, Portrait};
use veri_gate::Observations;
use veri_kernel::{Finding, Rect};
use veri_store::Exhibit;

/// The share of a page that may differ between two renders of the original, and be left out.
const MOST_RESTLESS: f64 = 0.2;

type Taken = Result<Portrait, String>;

/// Whether a second render of the original could explain a difference.
pub(crate) fn differs(old: &[Taken], new: &[Taken]) -> bool {
    old.iter().zip(new).any(|pair| match pair {
        (Ok(old), Ok(new)) => {
            old.png != new.png
                && Difference::between(&old.png, &new.png).is_ok_and(|it| it.bounds().is_some())
        }
        _ => false,
    })
}

/// `old` and `again` are two renders of the original, each of all views or of none.
pub(crate) fn observe(
    views: &[(String, Viewport)],
    [old, again, new]: [&[Taken]; 3],
    out: &mut Observations,
) -> Result<()> {
    for (index, ((path, window), new)) in views.iter().zip(new).enumerate() {
        let view = format!("{path} at {} px", window.width);
        let (id, statement) = (format!("unchanged {view}"), format!("{view} looks as it did."));
        let (old, new) = match (old.get(index), new) {
            (Some(Ok(old)), Ok(new)) => (old, new),
            (Some(Ok(_)), Err(fault)) => {
                out.fails(
                    &id,
                    &statement,
                    Finding::new("page_broke", format!("The page {path} {fault}.")),
                );
                continue;
            }
            _ => {
                let message = format!(
                    "the original could not show {path}, so there is nothing to compare it with"
                );
                out.unknown(&id, &statement, "not_compared", message);
                continue;
            }
        };
        let again = again.get(index).and_then(|it| it.as_ref().ok());
        match compare(&view, old, again, new, out)? {
            Some((kind, message)) => out.unknown(&id, &statement, kind, message),
            None => out.holds(&id, &statement),
        }
    }
    Ok(())
}

/// Returns the kind and the message of a review, if one is needed.
fn compare(
    view: &str,
    old: &Portrait,
    again: Option<&Portrait>,
    new: &Portrait,
    out: &mut Observations,
) -> Result<Option<(&'static str, String)>> {
    let (was, is) = (old.status.unwrap_or_default(), new.status.unwrap_or_default());
    if !(200..400).contains(&was) {
        return Ok(Some((
            "not_compared",
            format!("the original has no page {view}: it answers with {was}"),
        )));
    } else if new.is_cut {
        out.note(format!("only the top of {view} was compared, since the page is very long"));
    }
    if old.png == new.png && was == is {
        return Ok(None);
    }
    let between = |a: &Portrait, b: &Portrait| {
        Difference::between(&a.png, &b.png).map_err(Error::infrastructure)
    };
    let mut difference = between(old, new)?;
    let restless =
        again.map(|again| between(old, again)).transpose()?.filter(|it| it.share() > 0.0);
    let mut remark = "";
    match restless {
        Some(restless) if restless.share() <= MOST_RESTLESS => {
            out.note(format!("a part of {view} differs each time that the original is shown, and was not compared"));
            difference = difference.without(&restless);
        }
        Some(_) => remark = ", though much of it differs each time that the original is shown",
        None => {}
    }
    let message = match difference.bounds() {
        _ if was != is => format!("{view} answers with {is}, and did with {was}"),
        Some(Rect { x, y, width, height }) => {
            format!(
                "{view} no longer looks as it did, within {width} × {height} px at x={x}, y={y}{remark}"
            )
        }
        None => return Ok(None),
    };
    let [expected, actual] = ["original", "changed"].map(|it| format!("{view}: {it}"));
    out.picture(&expected, old.png.clone());
    out.picture(&actual, difference.marked_on(&new.png).map_err(Error::infrastructure)?);
    out.exhibit(view, Exhibit::Comparison { expected, actual });
    Ok(Some(("page_changed", format!("{message}; `veri view` shows both"))))
}
