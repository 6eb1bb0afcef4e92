//! Whether a reply that arrived, and met its schema, can support anything.
//!
//! These rules catch the known ways in which a model fails to answer, in English. They cannot
//! catch an answer that is fluent, relevant and wrong.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::wire::items;
use crate::{Capability, Question};

macro_rules! pattern {
    ($name:ident, $($piece:literal),+) => {
        static $name: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(concat!("(?i)", $($piece),+)).expect("a fixed pattern"));
    };
}

pattern!(
    BLIND,
    r"\bI(['’]m| am)? (can(no|['’])t|do(n['’]| no)t|did(n['’]| no)t|unable to|not able to|have not|haven['’]t) ",
    r"(actually |directly )?(see|view|access|open|receive|have access to)d? ",
    r"((any|an|the|this|these|those|your|attached|actual|provided) )*(image|picture|screenshot|attachment|file)s?",
    r"\s*($|[.,;!]|(you|that|which|attached|here|so|directly|to)\b|in (this|your|the) (chat|message|conversation))",
    r"|\bno (actual )?(image|picture|screenshot|attachment)s? (data )?((was|were|is|are|has been|have been) )?",
    r"(provided|attached|supplied|received|uploaded)",
    r"|\b(image|picture|screenshot)s? (was|were|is|are)( not|n['’]t) (provided|attached|supplied)",
    r"|\bplease (provide|attach|upload|share|resend) (the |an? )?(actual )?(image|picture|screenshot)",
    r"|\b(received|was given|see) only (an? |the )?(placeholder|file ?(path|name))",
    r"|\bonly (received|see) (an? |the )?(placeholder|file ?(path|name))"
);
pattern!(
    PROMISE,
    r"\b(I['’]ll|I will|I['’]m going to|I am going to|I need to|I would|let me|let['’]s|we will)\b",
    r"( \w+){0,3} (look|inspect|check|examine|analy[sz]e|compare|review|read|transcribe|locate|verify|",
    r"report|get back|start|begin|identify|zoom)[^:]*:?$"
);
pattern!(
    FILLER,
    r"^(sure|ok(ay)?|certainly|of course|understood|(just )?(one|a) moment( please)?)$"
);
pattern!(SAYS_SO, r"^\W*insufficient\b");
pattern!(
    VERDICT,
    r"\b((mis)?match\w*|yes|no|not|same|identical|differ\w*|(in)?consistent|(in)?correct|true|false|",
    r"(mis)?aligned|equal|pass(es)?|fail(s)?)\b"
);
pattern!(VERDICT_FIELD, r"verdict|match|same|equal|align|result|answer|status|differ|correct");
pattern!(PLACE, r"\d|\b(none|no|not|top|bottom|left|right|cent(re|er)|middle|above|below)\b");

/// Fields that quote the image, and so may hold any words at all.
const QUOTING: [&str; 4] = ["text", "texts", "lines", "transcription"];
/// Words. A bare verdict need not repeat the question, but a longer reply will touch on it.
const BARE_VERDICT: usize = 8;
/// Characters of a word that are compared, so that "colours" finds "colour".
const STEM: usize = 4;
const COMMON: [&str; 10] =
    ["that", "this", "with", "from", "have", "what", "does", "ther", "imag", "show"];

/// The evasion of a model that says that it was sent no image or file.
pub const SAW_NO_INPUTS: &str = "the model did not see its inputs";

/// Says how a model's words dodge the question, if they do.
pub fn evasion(words: &str) -> Option<&'static str> {
    let sentences = words.split(['.', '!', '\n', '…']).map(|sentence| sentence.trim());
    let mut sentences = sentences.filter(|it| !it.is_empty() && !FILLER.is_match(it)).peekable();
    if BLIND.is_match(words) {
        Some(SAW_NO_INPUTS)
    } else if sentences.peek().is_some() && sentences.all(|sentence| PROMISE.is_match(sentence)) {
        Some("the model only promised to look")
    } else {
        None
    }
}

/// The model's own statement that the inputs do not settle the question.
pub(crate) fn declined(answer: &Value) -> Option<String> {
    let says_so = |value: &Value| value.as_str().is_some_and(|text| SAYS_SO.is_match(text));
    let is_set = |value: &Value| value == true || value.as_str().is_some_and(|it| !it.is_empty());
    let declines = says_so(answer)
        || is_set(&answer["insufficient"])
        || fields(answer)
            .iter()
            .any(|(name, value)| VERDICT_FIELD.is_match(name) && says_so(value));
    let reasons = [answer, &answer["insufficient"], &answer["reason"]];
    let reason = reasons.into_iter().find_map(Value::as_str).unwrap_or("it gave no reason");
    declines.then(|| format!("the model could not tell: {reason}"))
}

pub(crate) fn admit(question: &Question, answer: &Value) -> Result<(), String> {
    let fields = fields(answer);
    let own_words = fields.iter().filter(|(name, _)| !QUOTING.contains(name));
    let dodge = own_words.filter_map(|(_, value)| value.as_str()).find_map(evasion);
    if let Some(reason) = declined(answer).or(dodge.map(str::to_owned)) {
        return Err(reason);
    }
    if answer["saw"].is_array() {
        let seen = |label: &str| {
            items(&answer["saw"]).any(|it| it.as_str().is_some_and(|it| it.contains(label)))
        };
        if let Some(input) = question.inputs.iter().find(|input| !seen(&input.label)) {
            return Err(format!("the model did not see the input {:?}", input.label));
        }
    }
    if !has_verdict(question.capability, answer, &fields) {
        return Err("the reply has no verdict".into());
    }
    if is_beside_the_point(question, answer) {
        return Err("the reply is about something else".into());
    }
    Ok(())
}

fn has_verdict(capability: Capability, answer: &Value, fields: &[(&str, &Value)]) -> bool {
    let is_blank =
        |value: &Value| value.is_null() || value.as_str().is_some_and(|it| it.trim().is_empty());
    let decides = |(name, value): &(&str, &Value)| {
        value.is_boolean()
            || VERDICT_FIELD.is_match(name) && !is_blank(value)
            || value.as_str().is_some_and(|text| VERDICT.is_match(text))
    };
    match (capability, answer.as_str()) {
        (Capability::Align | Capability::Compare, _) => fields.iter().any(decides),
        (Capability::Locate, Some(text)) => PLACE.is_match(text),
        _ => !fields.iter().all(|(_, value)| is_blank(value)),
    }
}

/// A description or a transcription may share no word with its question, so only the object that
/// an answer names, and the prose of a verdict, are held to this.
fn is_beside_the_point(question: &Question, answer: &Value) -> bool {
    let judges = matches!(question.capability, Capability::Align | Capability::Compare);
    let prose = answer.as_str().filter(|it| judges && it.split_whitespace().count() > BARE_VERDICT);
    let labels: Vec<&str> = question.inputs.iter().map(|input| input.label.as_str()).collect();
    let asked = stems(&format!("{} {}", question.instruction, labels.join(" ")));
    let about = answer["object"].as_str().or(prose).map(stems).unwrap_or_default();
    let echoes = answer.as_str().is_some_and(|text| text.trim() == question.instruction.trim());
    echoes || !about.is_empty() && about.is_disjoint(&asked)
}

fn stems(text: &str) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| word.len() >= STEM);
    let stems = words.map(|word| word[..STEM].to_ascii_lowercase());
    stems.filter(|stem| !COMMON.contains(&stem.as_str())).collect()
}

/// Every leaf of an answer, with the name of the field that holds it. An empty list is a leaf.
fn fields(answer: &Value) -> Vec<(&str, &Value)> {
    let (mut leaves, mut open) = (Vec::new(), vec![("", answer)]);
    while let Some((name, value)) = open.pop() {
        match value {
            Value::Object(map) => open.extend(map.iter().map(|(name, it)| (name.as_str(), it))),
            Value::Array(list) if !list.is_empty() => open.extend(list.iter().map(|it| (name, it))),
            leaf => leaves.push((name, leaf)),
        }
    }
    leaves
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Capability::{Compare, Inspect, Locate};
    use crate::{Content, Contract, Input};

    fn judge(capability: Capability, answer: &Value) -> Result<(), String> {
        let input = |label: &str| Input { label: label.into(), content: Content::Text("".into()) };
        let question = Question {
            capability,
            recipe: None,
            instruction: "Is the title the same colour in both?".into(),
            inputs: vec![input("reference"), input("candidate")],
            contract: Contract::Text,
        };
        admit(&question, answer)
    }

    #[test]
    fn what_does_not_answer_is_insufficient() {
        for (capability, answer, reason) in [
            (Inspect, json!("I can't see any image in this conversation."), "did not see"),
            (Inspect, json!("I'm unable to view images."), "did not see"),
            (Inspect, json!("No image was attached. Please upload the image."), "did not see"),
            (Inspect, json!("I only received a file path."), "did not see"),
            (Compare, json!({"match": true, "note": "The image was not provided"}), "did not see"),
            (Compare, json!({"saw": ["reference"], "match": true}), "\"candidate\""),
            (Inspect, json!("Sure. I will inspect the image and report back."), "promised"),
            (Compare, json!({"observed": "Let me take a closer look.", "match": true}), "promised"),
            (Compare, json!("The title is large and bold."), "no verdict"),
            (Compare, json!({"expected": "blue", "observed": "red"}), "no verdict"),
            (Inspect, json!({}), "no verdict"),
            (Locate, json!("A lovely page."), "no verdict"),
            (Compare, json!({"object": "footer links", "match": true}), "something else"),
            (
                Compare,
                json!("Yes, a cat sits on a red sofa beside an open window."),
                "something else",
            ),
            (Inspect, json!("Is the title the same colour in both?"), "something else"),
            (Inspect, json!("Insufficient: too small to read."), "too small"),
            (Compare, json!({"verdict": "insufficient", "reason": "blurred"}), "blurred"),
        ] {
            let refusal = judge(capability, &answer).expect_err(&answer.to_string());
            assert!(refusal.contains(reason), "{answer}: {refusal}");
        }
    }

    #[test]
    fn an_answer_is_admitted_whatever_it_finds() {
        for (capability, answer) in [
            (Compare, json!("Mismatch.")),
            (Compare, json!("Let me compare them. The titles differ: one is blue, the other red.")),
            (
                Compare,
                json!("I don't see an image in the header of the candidate, so they differ."),
            ),
            (
                Compare,
                json!({"saw": ["reference", "candidate"], "object": "Title", "match": false}),
            ),
            (Inspect, json!("Quarterly results")),
            (
                Inspect,
                json!({"lines": [{"text": "Please upload an image"}, {"text": "Let me check"}]}),
            ),
            (Inspect, json!({"text": "Insufficient funds"})),
            (Locate, json!({"found": []})),
        ] {
            assert_eq!(judge(capability, &answer), Ok(()), "{answer}");
        }
    }
}
