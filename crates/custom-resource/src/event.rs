//! An event as Lambda delivers it. Each field is read by itself, so that one that cannot be read still gets a reply.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

pub struct Event {
    /// Those that could be read.
    pub(crate) fields: Value,
    pub(crate) has_unreadable_properties: bool,
}

impl Event {
    pub(crate) fn parse(json: &RawValue) -> Self {
        let Ok(unread) = serde_json::from_str::<BTreeMap<String, &RawValue>>(json.get()) else {
            return Value::Null.into();
        };
        let mut fields = Map::new();
        let mut has_unreadable_properties = false;
        for (name, field) in unread {
            if let Ok(value) = serde_json::from_str(field.get()) {
                fields.insert(name, value);
            } else if name == "ResourceProperties" {
                has_unreadable_properties = true;
            }
        }
        Self {
            fields: fields.into(),
            has_unreadable_properties,
        }
    }
}

impl From<Value> for Event {
    fn from(fields: Value) -> Self {
        Self {
            fields,
            has_unreadable_properties: false,
        }
    }
}
