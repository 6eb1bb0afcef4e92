//! Text that style sheets generate: list numbers, `::before` and `::after`. It is in no text node,
//! so only the browser's own layout knows where it is.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde_json::json;
use veri_browser::{BrowserError, Tab};

use super::{Holder, Word};
use crate::bounds::{Bounds, BoxIndex};

#[derive(Deserialize)]
struct Snapshot {
    documents: Vec<Document>,
    strings: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    nodes: Nodes,
    layout: Layout,
    text_boxes: TextBoxes,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Nodes {
    pseudo_type: Marked,
}

#[derive(Deserialize)]
struct Marked {
    index: HashSet<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layout {
    node_index: Vec<usize>,
    text: Vec<isize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TextBoxes {
    layout_index: Vec<usize>,
    bounds: Vec<[f64; 4]>,
    start: Vec<usize>,
    length: Vec<usize>,
}

pub(super) async fn words(tab: &Tab, scale: f64) -> Result<Vec<(String, Bounds)>, BrowserError> {
    let reply = tab.call("DOMSnapshot.captureSnapshot", json!({"computedStyles": []})).await?;
    let Snapshot { documents, strings } = serde_json::from_value(reply)
        .map_err(|error| BrowserError(format!("the layout has an unexpected form: {error}")))?;
    let Some(Document { nodes, layout, text_boxes: boxes }) = documents.first() else {
        return Ok(Vec::new());
    };
    let word = |index: usize| {
        let object = *boxes.layout_index.get(index)?;
        nodes.pseudo_type.index.get(layout.node_index.get(object)?)?;
        let whole = strings.get(usize::try_from(*layout.text.get(object)?).ok()?)?;
        let units =
            whole.encode_utf16().skip(*boxes.start.get(index)?).take(*boxes.length.get(index)?);
        let text = String::from_utf16_lossy(&units.collect::<Vec<_>>()).trim().to_owned();
        let [x, y, width, height] = *boxes.bounds.get(index)?;
        let [left, top, right, bottom] =
            [x, y, x + width, y + height].map(|side| (side * scale).round() as i32);
        (!text.is_empty()).then_some((text, Bounds::new(left, top, right, bottom)))
    };
    Ok((0..boxes.layout_index.len()).filter_map(word).collect())
}

/// Puts each generated text next to the word that it stands beside, or last.
pub(super) fn merge(
    words: Vec<Word>,
    generated: Vec<(String, Bounds)>,
    canvas: Bounds,
    holders: &mut Vec<Holder>,
) -> Vec<Word> {
    let box_index = BoxIndex::new(words.iter().map(|word| word.bounds));
    let mut before: BTreeMap<usize, Vec<Word>> = BTreeMap::new();
    for (count, (text, bounds)) in generated.into_iter().enumerate() {
        let bounds = bounds.clip(canvas);
        let beside = box_index
            .touching(bounds.grow(2 * bounds.height(), 0))
            .filter(|&index| words[index].bounds.same_row(bounds))
            .min_by_key(|&index| words[index].bounds.gap_across(bounds));
        // Alone, it is a block of its own, and nothing in the flow is known to hold it.
        let own = usize::MAX - count;
        let alone = Holder {
            selector: "::before".into(),
            block: own,
            font: String::new(),
            family: String::new(),
            size: 0.0,
            weight: 400.0,
            italic: false,
            monospace: false,
            bold_step: 0.0,
            underlined: false,
            struck: false,
            colour: None,
            element: None,
            pin: Some(own),
            clipped: false,
        };
        let like =
            |index: usize| Holder { font: String::new(), ..holders[words[index].holder].clone() };
        holders.push(beside.map_or(alone, like));
        let place = beside.map_or(words.len(), |index| {
            index + usize::from(words[index].bounds.centre() < bounds.centre())
        });
        let word = Word {
            text,
            bounds,
            holder: holders.len() - 1,
            attached: false,
            cut: false,
            lacks_glyph: false,
        };
        before.entry(place).or_default().push(word);
    }
    let mut merged = Vec::new();
    for (index, word) in words.into_iter().enumerate() {
        merged.extend(before.remove(&index).into_iter().flatten());
        merged.push(word);
    }
    merged.extend(before.into_values().flatten());
    merged
}
