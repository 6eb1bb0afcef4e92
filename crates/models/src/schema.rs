use serde_json::Value;

/// Enough to correct a reply by, without burying the first fault.
const MOST_FAULTS: usize = 5;
/// Characters of each fault, which quotes the value at fault however long it is.
const LONGEST_FAULT: usize = 300;

/// A JSON Schema that is known to be one. References outside it are never fetched.
pub struct Schema {
    json: Value,
    validator: jsonschema::Validator,
}

impl Schema {
    pub fn new(json: Value) -> Result<Self, String> {
        let validator = jsonschema::validator_for(&json).map_err(|error| error.to_string())?;
        Ok(Self { json, validator })
    }

    pub fn json(&self) -> &Value {
        &self.json
    }

    /// Says where and how `value` breaks the schema.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        let faults = self.validator.iter_errors(value).take(MOST_FAULTS).map(|error| {
            match error.instance_path().as_str() {
                "" => format!("{:.LONGEST_FAULT$}", error.to_string()),
                place => format!("at {place}: {:.LONGEST_FAULT$}", error.to_string()),
            }
        });
        let faults: Vec<String> = faults.collect();
        if faults.is_empty() { Ok(()) } else { Err(faults.join("; ")) }
    }
}

/// Reads the JSON in a reply: all of it, or else its one fenced block, or else its one object.
/// A reply with two candidates is not read, since either choice could be the wrong one.
pub(crate) fn json_in(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).or_else(|_| json_among_words(crate::json_part(text)))
}

fn json_among_words(text: &str) -> Result<Value, String> {
    let fenced = || match text.split("```").collect::<Vec<_>>()[..] {
        [_, block, _] => Some(block.trim_start_matches(char::is_alphabetic)),
        _ => None,
    };
    let object = || text.get(text.find('{')?..=text.rfind('}')?);
    serde_json::from_str(text).or_else(|error| {
        let inner = [fenced(), object()].into_iter().flatten();
        let mut values = inner.filter_map(|text| serde_json::from_str(text).ok());
        values.next().ok_or_else(|| format!("it is not JSON ({error})"))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn json_is_found_as_models_wrap_it() {
        for text in [r#"{"a":1}"#, "```json\n{\"a\":1}\n```", r#"Here it is: {"a":1}. Done."#] {
            assert_eq!(json_in(text), Ok(json!({"a": 1})), "{text}");
        }
        assert!(json_in(r#"Either {"a":1} or {"a":2}"#).is_err());
        assert!(json_in("} {").is_err());
    }

    #[test]
    fn a_draft_in_the_reasoning_is_not_the_answer() {
        assert_eq!(json_in(r#"Maybe {"a":2}? No.</think>{"a":1}"#), Ok(json!({"a": 1})));
        assert!(json_in(r#"Maybe {"a":2}? No.</think>I cannot tell."#).is_err());
        assert_eq!(json_in(r#"Here: {"a":"</think>"}"#), Ok(json!({"a": "</think>"})));
    }

    #[test]
    fn a_schema_cannot_refer_to_a_file() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        std::io::Write::write_all(&mut file, b"{}").unwrap();
        assert!(Schema::new(json!({"$ref": format!("file://{}", file.path().display())})).is_err());
    }
}
