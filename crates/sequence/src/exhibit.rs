//! A run's frames, for a person to look at. The record holds no truth, so that is read from its file.

use veri_store::{Exhibit, Moment, Run, StoreError, Track};

use crate::definition::Definition;
use crate::{Row, Setup, rows, step};

/// The run's timeline, once it has a frame.
pub fn exhibits(run: &Run) -> Result<Vec<(String, Exhibit)>, StoreError> {
    let rows = rows(run)?;
    let Some(setup) = run.steps::<Setup>(step::SETUP)?.pop().filter(|_| !rows.is_empty()) else {
        return Ok(Vec::new());
    };
    // Only an ended run is scored. The account says so if the truth cannot be read.
    let has_ended = run.summary()?.outcome.is_some();
    let truths = has_ended.then(|| Definition::of(run).ok()?.truths().ok()?).flatten();
    let scored = |row: &Row| {
        let rank = truths.as_ref().and_then(|(truth, _)| truth.at(&row.subject, row.frame));
        moment(row, rank.and_then(|rank| setup.task.stages.names().get(rank)))
    };
    let track = |rows: &[Row]| Track {
        name: rows[0].subject.clone(),
        frames: rows.iter().map(scored).collect(),
    };
    let timeline = Exhibit::Timeline {
        stages: setup.task.stages.names().to_vec(),
        tracks: rows.chunk_by(|a, b| a.subject == b.subject).map(track).collect(),
    };
    Ok(vec![("Stages".into(), timeline)])
}

/// The viewer marks a frame that has a remark labelled "wrong".
fn moment(row: &Row, truth: Option<&String>) -> Moment {
    let Row { frame, file, more_files, time, pictures, is_blank, staged, .. } = row;
    let missed = truth.filter(|truth| staged.stage.as_ref().is_some_and(|it| it != *truth));
    let findings = staged.decision.iter().flat_map(|decision| &decision.findings);
    let mut source = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
    source.extend((!more_files.is_empty()).then(|| format!(" and {} more", more_files.len())));
    source.extend(time.map(|time| format!(", time {time}")));
    let doubts = [
        (staged.provisional, "provisional", "Too few later frames bear this stage out."),
        (*is_blank, "blank", "The frame shows only noise."),
    ];
    let remarks = (staged.failure.iter().map(|failure| ("no answer", failure.message.clone())))
        .chain(missed.map(|truth| ("wrong", format!("The true stage is {truth}."))))
        .chain(findings.map(|finding| ("finding", finding.message.clone())))
        .chain(doubts.into_iter().filter(|it| it.0).map(|(_, label, text)| (label, text.into())))
        .chain(staged.reasoning.clone().map(|text| ("reasoning", text)))
        .chain([("file", source)]);
    Moment {
        number: *frame,
        stage: staged.stage.clone(),
        overruled: staged.raw.clone().filter(|_| staged.raw != staged.stage),
        remarks: remarks.map(|(label, text)| (label.into(), text)).collect(),
        pictures: pictures.iter().map(|shot| (shot.caption.clone(), shot.picture)).collect(),
    }
}
