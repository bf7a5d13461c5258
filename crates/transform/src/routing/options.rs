//! A resource's `RouteEvents` and `AllowLatest`.

use std::collections::HashSet;

use manifest::property as key;
use serde_json::Value;

use crate::Refusal;
use crate::expression::{flag, items};
use crate::properties::setting;
use crate::template::Template;

pub struct RoutingOptions {
    /// `RouteEvents: all`.
    pub every_caller: bool,
    pub allow_latest: HashSet<String>,
}

impl RoutingOptions {
    /// `None` for `RouteEvents: false`.
    pub fn of(template: &Template, id: &str) -> Result<Option<Self>, Refusal> {
        let every_caller = match template.resolve(&template.properties(id)[key::ROUTE_EVENTS]) {
            Value::Null => false,
            Value::String(word) if key::same_key(word, "all") => true,
            value => match flag(value) {
                Some(true) => false,
                Some(false) => return Ok(None),
                None => {
                    return Err(format!(
                        "{id}: RouteEvents must be true, false, all or a Ref to such a parameter"
                    ));
                }
            },
        };
        Ok(Some(Self {
            every_caller,
            allow_latest: allow_latest(template, id)?,
        }))
    }
}

fn allow_latest(template: &Template, id: &str) -> Result<HashSet<String>, Refusal> {
    let mut callers = HashSet::new();
    for item in items(setting(template.properties(id), key::ALLOW_LATEST)) {
        let Some(caller) = item.as_str() else {
            return Err(format!(
                "{id}: write the logical ids under AllowLatest as plain text, without Ref"
            ));
        };
        if !template.resource(caller.trim()).is_object() {
            let shown = &caller[..caller.floor_char_boundary(255)];
            return Err(format!(
                "{id}: AllowLatest lists {shown:?}, which is no resource of the template. \
                 `lambda-release macro` shows the logical ids of the callers"
            ));
        }
        callers.insert(caller.trim().to_owned());
    }
    Ok(callers)
}
