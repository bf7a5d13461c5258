//! Recognises an exception in a JSON record: a runtime's own, or any logger's that has a stack.

use serde_json::{Map, Value};

use super::exception::{Found, could_be_type};
use super::frames::{Frame, place_of};
use super::text;

const STACK_KEYS: [&str; 9] = [
    "stack",
    "stackTrace",
    "StackTrace",
    "stacktrace",
    "stack_trace",
    "backtrace",
    "extendedStackTrace",
    "error.stack_trace",
    "exception.stacktrace",
];
/// Keys that hold nothing but an exception's type.
const TYPE_KEYS: [&str; 4] = [
    "errorType",
    "exception_name",
    "error.type",
    "exception.type",
];
/// Keys that may hold it, or something else.
const NAME_KEYS: [&str; 3] = ["name", "type", "class"];
const MESSAGE_KEYS: [&str; 3] = ["errorMessage", "message", "msg"];

/// The JSON object in a record, after whatever the runtime or a logger has put before it.
pub(super) fn object_in(record: &str) -> Option<Value> {
    let json = &record[record.find('{')?..];
    serde_json::Deserializer::from_str(json)
        .into_iter()
        .next()?
        .ok()
}

/// Recognises an exception in a record of any kind.
pub(super) fn recognise(record: &str) -> Option<Found> {
    let in_json = object_in(record).and_then(|object| in_value(&object));
    in_json.or_else(|| text::recognise(record))
}

fn in_value(value: &Value) -> Option<Found> {
    match value {
        Value::Object(fields) => of_fields(fields).or_else(|| fields.values().find_map(in_value)),
        Value::Array(items) => items.iter().find_map(in_value),
        Value::String(text) => recognise(text),
        _ => None,
    }
}

fn of_fields(fields: &Map<String, Value>) -> Option<Found> {
    let stack = STACK_KEYS.iter().find_map(|key| fields.get(*key));
    let frames = stack.map(frames_in).unwrap_or_default();
    let is_runtimes_record =
        fields.contains_key("errorType") && fields.contains_key("errorMessage");
    if frames.is_empty() && !is_runtimes_record {
        return None;
    }
    let text_at = |key: &&str| fields.get(*key)?.as_str();
    let printed = stack.and_then(Value::as_str).and_then(text::recognise);
    let printed = printed.filter(|printed| printed.exception.is_named());
    let kind = TYPE_KEYS
        .iter()
        .find_map(text_at)
        .or(printed
            .as_ref()
            .map(|printed| printed.exception.kind.as_str()))
        .or_else(|| {
            NAME_KEYS
                .iter()
                .filter_map(text_at)
                .find(|name| could_be_type(name))
        });
    let message = match &printed {
        Some(printed) => &printed.message,
        None => MESSAGE_KEYS.iter().find_map(text_at).unwrap_or_default(),
    };
    Some(Found::new(kind, place_of(frames), message))
}

fn frames_in(stack: &Value) -> Vec<Frame> {
    match stack {
        Value::String(printed) => text::lines(printed).filter_map(Frame::parse).collect(),
        Value::Array(items) => items.iter().flat_map(listed_frames).collect(),
        Value::Object(fields) => fields.get("frames").map(frames_in).unwrap_or_default(),
        _ => Vec::new(),
    }
}

fn listed_frames(item: &Value) -> Option<Frame> {
    if let Some(printed) = item.as_str() {
        return Frame::parse_listed(text::lines(printed).next()?);
    }
    let path = ["path", "file", "filename"]
        .iter()
        .find_map(|key| item[key].as_str())?;
    let line = ["line", "lineno"]
        .iter()
        .find_map(|key| item[key].as_u64())?;
    Some(Frame::at(path, &line.to_string()))
}
