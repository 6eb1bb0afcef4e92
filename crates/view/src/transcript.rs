//! A run's conversation and what happened around it, in order.

use serde_json::{Value, json};
use veri_agents::{Picture, Turn};
use veri_kernel::Digest;
use veri_models::Piece;
use veri_store::{Activity, Attempt, Blobs, CallResult, Entry, Event};

use crate::Presenter;
use crate::record::Document;
use crate::search::strings_in;

pub(crate) fn document(entries: &[Entry], store: &Blobs, presenter: Presenter) -> Document {
    let (mut events, mut blobs) = (Vec::new(), Vec::new());
    let (mut kind, mut is_builtin) = ("", false);
    for entry in entries {
        let named = named_by(&entry.event);
        blobs.extend(&named);
        let mut shown = match &entry.event {
            Event::Queued(spec) => {
                kind = &spec.task.kind;
                continue;
            }
            Event::Started { agent, .. } => {
                is_builtin = agent["kind"] == "builtin";
                json!({"type": "started"})
            }
            Event::Transcript { piece } if is_builtin => turn(store, *piece, &mut blobs),
            Event::Briefed { .. } | Event::Transcript { .. } => continue,
            Event::Attempt(Attempt { number, decision, .. }) => json!({
                "type": "attempt", "number": number, "verdict": decision.verdict,
                "findings": decision.findings.len(),
            }),
            Event::Merged { attempt: Attempt { decision, .. }, .. } => json!({
                "type": "merged", "verdict": decision.verdict, "findings": decision.findings,
            }),
            Event::Step { name, data, usage } => json!({
                "type": "step", "name": name, "data": data, "usage": usage,
                "lines": (presenter.step)(kind, name, data),
            }),
            event => json!(event),
        };
        (shown["seq"], shown["at"]) = (entry.seq.into(), entry.at.as_millisecond().into());
        shown["blobs"] = json!(named);
        events.push(shown);
    }
    Document { json: events.into(), blobs }
}

/// What a piece of the built-in agent's transcript adds to the activities, which have its words.
fn turn(store: &Blobs, piece: Digest, blobs: &mut Vec<Digest>) -> Value {
    let mut shown = |call: Option<String>, pictures: Vec<Picture>| {
        let digests: Vec<Digest> = pictures.into_iter().map(|it| it.digest).collect();
        blobs.extend(&digests);
        json!({"type": "shown", "call": call, "pictures": digests})
    };
    match store.get_json(piece) {
        Ok(Turn::Message { pictures, .. }) => shown(None, pictures),
        Ok(Turn::Result { call, pictures, .. }) => shown(Some(call), pictures),
        Ok(Turn::Model { said, .. }) => {
            let thoughts = said.0.into_iter().filter_map(|piece| match piece {
                Piece::Reasoning(text) => Some(text),
                _ => None,
            });
            json!({"type": "reasoning", "text": thoughts.collect::<Vec<_>>().join("\n\n")})
        }
        Ok(Turn::Note { text }) => json!({"type": "note", "text": text}),
        Err(error) => json!({"type": "damage", "text": error.to_string()}),
    }
}

/// The blobs of an event that the page can show.
fn named_by(event: &Event) -> Vec<Digest> {
    match event {
        Event::EpochStarted { instructions, message, .. } => vec![*instructions, *message],
        Event::Agent { activity: Activity::Exited { stdout, stderr, .. } } => {
            vec![*stdout, *stderr]
        }
        Event::Pictured { picture, .. } => vec![*picture],
        Event::ModelCall(call) => {
            let result = match call.result {
                CallResult::Admitted { answer } => Some(answer),
                CallResult::Artifact { image } => Some(image),
                CallResult::Insufficient { .. } | CallResult::Failed { .. } => None,
            };
            let inputs = call.inputs.iter().map(|input| input.digest);
            inputs.chain([call.request, call.replies]).chain(result).collect()
        }
        Event::Step { data, .. } => hashes_in(data),
        _ => Vec::new(),
    }
}

/// A step has its package's own shape, and names anything large by its hash.
fn hashes_in(value: &Value) -> Vec<Digest> {
    strings_in(value).into_iter().flat_map(str::parse).collect()
}
