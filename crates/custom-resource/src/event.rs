//! Decodes an event however deeply it is nested. One that the runtime could not decode would get no reply.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;

/// More than any resource accepts, so that what is cut short is still refused.
const LEVELS_KEPT: usize = 80;

pub(crate) fn decode(event: &RawValue) -> Value {
    serde_json::from_str(event.get()).unwrap_or_else(|_| top_levels(event, LEVELS_KEPT))
}

/// What lies below those levels, or cannot be decoded at all, stays as JSON text.
fn top_levels(json: &RawValue, levels: usize) -> Value {
    let (text, inner) = (json.get(), |json| top_levels(json, levels - 1));
    let decoded = match text.as_bytes().first() {
        _ if levels == 0 => return text.into(),
        Some(b'[') => {
            serde_json::from_str(text).map(|items: Vec<_>| items.into_iter().map(inner).collect())
        }
        Some(b'{') => serde_json::from_str(text).map(|map: BTreeMap<String, _>| {
            map.into_iter()
                .map(|(key, value)| (key, inner(value)))
                .collect()
        }),
        _ => serde_json::from_str(text),
    };
    decoded.unwrap_or_else(|_| text.into())
}
