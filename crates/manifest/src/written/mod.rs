//! Input as users write it. Doc comments on keys become descriptions in the JSON Schema.

pub(crate) mod alias;
mod analysis;
mod fleet;
mod functions;
pub(crate) mod invocation;
pub(crate) mod release;
mod samples;
pub(crate) mod scalars;
mod traffic;
pub(crate) mod version;

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use crate::error::{Blame, Error, Origin};
use crate::reader::At;

/// The JSON Schema of a manifest file.
pub fn schema() -> serde_json::Value {
    SchemaSettings::draft07()
        .into_generator()
        .into_root_schema_for::<WholeManifest>()
        .to_value()
}

/// Which Lambda aliases to move, to which versions, and how carefully.
#[derive(JsonSchema)]
#[schemars(title = "lambda-release manifest", deny_unknown_fields)]
#[expect(
    dead_code,
    reason = "only describes: a manifest is read section by section"
)]
struct WholeManifest {
    #[schemars(flatten)]
    release: release::ReleaseKeys,
    #[schemars(flatten)]
    traffic: traffic::TrafficKeys,
    #[schemars(flatten)]
    fleet: fleet::FleetKeys,
}

/// A list, or one value that stands for a list of one.
#[derive(Deserialize)]
struct Many<T>(Vec<T>);

impl<T> Default for Many<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Many<T> {
    fn map<U, C: FromIterator<U>>(self, each: impl FnMut(T) -> U) -> C {
        self.0.into_iter().map(each).collect()
    }
}

impl<T: JsonSchema> JsonSchema for Many<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("ListOf{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let item = generator.subschema_for::<T>();
        json_schema!({"anyOf": [{"type": ["array", "null"], "items": item}, item]})
    }
}

/// A list without its repeats, in the order of first mention.
fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut distinct = Vec::new();
    for item in items {
        if !distinct.contains(&item) {
            distinct.push(item);
        }
    }
    distinct
}

fn at_most<T>(limit: usize, what: &str, items: &[At<T>]) -> Result<(), Error> {
    match items.get(limit) {
        Some(extra) => Err(over_limit(&extra.origin, limit, what)),
        None => Ok(()),
    }
}

fn over_limit(first_too_many: &Origin, limit: usize, what: &str) -> Error {
    first_too_many.error(format!("over the limit of {limit} {what}"))
}
