//! The timeline picture: for each subject, its stage against the frame.

use serde_json::json;

use crate::scoring::Truth;
use crate::{Row, Stages};

// In pixels.
const PLOT: f64 = 760.0;
const LANE: usize = 18;
const LETTER: usize = 8;
const ABOVE_PANELS: usize = 72;
const BETWEEN_PANELS: usize = 64;
const MOST_TICKS: usize = 15;

/// An SVG document. `rows` are by subject and then in order.
pub fn timeline(rows: &[Row], stages: &Stages, truth: Option<&Truth>) -> String {
    let frames = || rows.iter().map(|row| row.frame);
    let (first, last) = (frames().min().unwrap_or(0), frames().max().unwrap_or(0));
    // A frame is a cell from 0 to 1.
    let x = |frame: usize, within: f64| {
        (((frame - first) as f64 + within) / (last - first + 1) as f64 * PLOT * 10.0).round() / 10.0
    };
    let y = |rank: usize| (stages.names().len() - 1 - rank) * LANE;
    let rank = |stage: &Option<String>| stages.rank(stage.as_deref()?);
    let axis = stages.names().len() * LANE;
    let subjects: Vec<&[Row]> = rows.chunk_by(|a, b| a.subject == b.subject).collect();
    let panel = |(index, rows): (usize, &&[Row])| {
        let path = |rank_of: &dyn Fn(&Row) -> Option<usize>, joins: bool| {
            let (mut path, mut pen) = (String::new(), None);
            for row in *rows {
                let (from, to, rank) = (x(row.frame, 0.0), x(row.frame, 1.0), rank_of(row));
                match rank {
                    Some(at) if pen == rank || joins && pen.is_some() => {
                        path += &format!("H{from}V{}H{to}", y(at))
                    }
                    Some(at) => path += &format!("M{from} {}H{to}", y(at)),
                    None => {}
                }
                pen = rank;
            }
            path
        };
        let overruled = rows.iter().filter(|row| row.staged.raw != row.staged.stage);
        let overruled =
            overruled.filter_map(|row| Some((x(row.frame, 0.5), y(rank(&row.staged.raw)?))));
        let unanswered = rows.iter().filter(|row| row.staged.stage.is_none());
        json!({
            "subject": rows[0].subject.replace(char::is_control, " "),
            "top": ABOVE_PANELS + index * (axis + BETWEEN_PANELS),
            "line": path(&|row| rank(&row.staged.stage), true),
            "truth": path(&|row| truth?.at(&row.subject, row.frame), false),
            "overruled": overruled.collect::<Vec<_>>(),
            "unanswered": unanswered.map(|row| x(row.frame, 0.5)).collect::<Vec<_>>(),
        })
    };
    let mut steps = (0..18).flat_map(|power| [1, 2, 5].map(|step| step * 10usize.pow(power)));
    let step = steps.find(|step| (last - first) / step < MOST_TICKS).unwrap_or(usize::MAX);
    let ticks =
        (first.next_multiple_of(step)..=last).step_by(step).map(|frame| (x(frame, 0.5), frame));
    let longest = stages.names().iter().map(|name| name.chars().count()).max().unwrap_or(0);
    let left = LETTER * (longest.max("frame".len()) + 3);
    let lanes =
        stages.names().iter().enumerate().map(|(rank, name)| json!({"name": name, "y": y(rank)}));
    let values = json!({
        "width": left + PLOT as usize + 3 * LETTER,
        "height": ABOVE_PANELS + subjects.len() * (axis + BETWEEN_PANELS) - BETWEEN_PANELS / 2,
        "left": left, "plot": PLOT, "axis": axis, "has_truth": truth.is_some(),
        "stages": lanes.collect::<Vec<_>>(),
        "ticks": ticks.collect::<Vec<_>>(),
        "panels": subjects.iter().enumerate().map(panel).collect::<Vec<_>>(),
    });
    // The name's ending turns escaping on.
    let drawn = minijinja::Environment::new().render_named_str(
        "timeline.xml",
        include_str!("timeline.svg.j2"),
        values,
    );
    drawn.expect("a built-in template is given all that it names")
}
