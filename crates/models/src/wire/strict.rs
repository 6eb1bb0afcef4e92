//! A JSON Schema in the narrower forms that providers enforce. The reply is still checked against
//! the whole schema.

use serde_json::Value;

use super::items;

/// Keywords that Anthropic's structured outputs reject.
#[rustfmt::skip]
const NOT_FOR_ANTHROPIC: [&str; 11] = [
    "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength",
    "minItems", "maxItems", "uniqueItems", "pattern",
];

/// Calls `change` on each schema within `schema`, and on itself.
fn each(schema: &mut Value, change: &mut impl FnMut(&mut serde_json::Map<String, Value>)) {
    let Value::Object(fields) = schema else { return };
    change(fields);
    for (keyword, value) in fields {
        match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(|inner| each(inner, change));
            }
            ("anyOf" | "allOf" | "oneOf", Value::Array(choices)) => {
                choices.iter_mut().for_each(|inner| each(inner, change));
            }
            ("items", inner) => each(inner, change),
            _ => {}
        }
    }
}

fn is_object(fields: &serde_json::Map<String, Value>) -> bool {
    fields.contains_key("properties") || fields.get("type").is_some_and(|it| it == "object")
}

/// Absent if it has an object with unnamed fields, which closing would leave empty.
pub(crate) fn for_anthropic(schema: &Value) -> Option<Value> {
    let (mut schema, mut fits) = (schema.clone(), true);
    each(&mut schema, &mut |fields| {
        fields.retain(|keyword, _| !NOT_FOR_ANTHROPIC.contains(&keyword.as_str()));
        if is_object(fields) {
            fits &= fields.contains_key("properties");
            fields.insert("additionalProperties".into(), false.into());
        }
    });
    fits.then_some(schema)
}

/// Absent unless it is of an object, and every field at every depth is named and required.
pub(crate) fn for_openai(schema: &Value) -> Option<Value> {
    let (mut fits, mut schema) = (schema["type"] == "object", schema.clone());
    each(&mut schema, &mut |fields| {
        fields.shift_remove("uniqueItems");
        if is_object(fields) {
            let required = fields.get("required").unwrap_or(&Value::Null);
            let named = fields.get("properties").and_then(Value::as_object);
            fits &=
                named.is_some_and(|it| it.keys().all(|name| items(required).any(|it| it == name)));
            fields.insert("additionalProperties".into(), false.into());
        }
    });
    fits.then_some(schema)
}

/// `schema` as OpenAI enforces one, with its optional fields required. What meets that meets `schema`.
/// One that has no such form is left as it is, which other servers take.
pub fn with_every_field_required(schema: &Value) -> Value {
    let mut required = schema.clone();
    each(&mut required, &mut |fields| {
        if let Some(Value::Object(named)) = fields.get("properties") {
            let names = named.keys().cloned().collect();
            fields.insert("required".into(), names);
        }
    });
    for_openai(&required).unwrap_or_else(|| schema.clone())
}
