//! Where the macro's triggers go, beside the author's own.

use manifest::property as key;
use serde_json::{Value, json};

use crate::expression::plain_map;
use crate::template::Template;

pub const KEY: &str = "LambdaRelease";

pub fn slot<'a>(template: &'a mut Template, id: &str) -> &'a mut Value {
    &mut triggers_of(template, id)[KEY]
}

/// The resource's `Triggers`, as a map.
pub fn triggers_of<'a>(template: &'a mut Template, id: &str) -> &'a mut Value {
    let triggers = template
        .properties_mut(id)
        .entry(key::TRIGGERS)
        .or_insert(json!({}));
    if plain_map(triggers).is_none() {
        *triggers = json!({"Own": triggers.take()});
    }
    triggers
}
