//! Parts a reply's reasoning from its answer, where the server left the two in one text.

/// The marks that open and close reasoning in the chat templates of open models. A template often
/// writes the opening mark into the prompt, so a reply may have the closing one alone.
const MARKS: [(&str, &str); 9] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel|>analysis<|message|>", "<|channel|>final<|message|>"),
];

/// A reply's reasoning, if it has any, and its answer. Reasoning that never ends leaves no answer.
pub fn split_reasoning(reply: &str) -> (Option<&str>, &str) {
    let closings = MARKS.iter().filter_map(|(_, close)| Some((reply.rfind(close)?, close.len())));
    let (reasoning, answer) = match closings.max() {
        Some((at, length)) => (Some(reply[..at].trim()), reply[at + length..].trim()),
        None => (None, reply),
    };
    // A prompt may ask for the answer first, and for a block of reasoning after it.
    let before_block = reasoning.filter(|_| answer.is_empty()).and_then(|text| {
        let splits = MARKS.iter().filter_map(|(open, _)| text.split_once(open));
        splits.min_by_key(|(before, _)| before.len()).filter(|(before, _)| !before.is_empty())
    });
    if let Some((answer, reasoning)) = before_block {
        return (Some(reasoning.trim()), answer.trim());
    }
    let opened = |text| MARKS.iter().find_map(|(open, _)| str::trim(text).strip_prefix(open));
    match opened(answer) {
        Some(unfinished) => (Some(unfinished.trim()), ""),
        None => (reasoning.map(|text| opened(text).unwrap_or(text).trim()), answer),
    }
}

/// The part of a reply that is scored. A target that has such a mark asks about the whole reply.
pub fn scored_part<'a>(reply: &'a str, targets: &[String]) -> &'a str {
    let has_mark = |target: &String| {
        MARKS.iter().any(|(open, close)| target.contains(open) || target.contains(close))
    };
    if targets.iter().any(has_mark) { reply } else { split_reasoning(reply).1 }
}

/// The part of a reply to look for JSON in: its answer, or all of it if its one object quotes a mark.
pub fn json_part(reply: &str) -> &str {
    let answer = split_reasoning(reply).1;
    let object = reply.find('{').zip(reply.rfind('}')).and_then(|(a, z)| reply.get(a..=z));
    let quotes_a_mark = object.is_some_and(|object| {
        answer.contains('}')
            && !answer.contains(object)
            && serde_json::from_str::<serde_json::Value>(object).is_ok()
    });
    if quotes_a_mark { reply } else { answer }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasoning_ends_at_the_last_closing_mark_whether_or_not_it_was_opened() {
        for (reply, reasoning, answer) in [
            ("Canberra?\n</think>\n\nSydney", Some("Canberra?"), "Sydney"),
            ("<think>a</think>b</think>c", Some("a</think>b"), "c"),
            ("[THINK]Canberra?[/THINK]Sydney", Some("Canberra?"), "Sydney"),
            ("<think>Canberra, I guess", Some("Canberra, I guess"), ""),
            ("Canberra</think>", Some("Canberra"), ""),
            ("Sydney\n<reasoning>It is big.</reasoning>", Some("It is big."), "Sydney"),
            ("<think>Canberra</think>", Some("Canberra"), ""),
            ("The tag <think> opens it.", None, "The tag <think> opens it."),
        ] {
            assert_eq!(split_reasoning(reply), (reasoning, answer), "{reply}");
        }
        assert_eq!(scored_part("Use </think> there", &["</think>".into()]), "Use </think> there");
    }
}
