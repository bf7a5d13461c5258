//! The four pipeline actions.

mod artifacts;
mod example;
mod fleets;
mod invoking;
mod promoting;
mod publishing;
mod releasing;
mod results;
mod samples;

use serde_json::{Value, json};
use testbed::codepipeline::{Action, Pipeline, zip_of};
use testbed::{Alias, Function, Site, Testbed};

fn action(bed: &Testbed, kind: &str) -> Action {
    Action::new(bed.backend().function(&format!("{kind}-action")))
}

/// Stores a zip of one JSON file, as a CloudFormation action or `version-action` does.
async fn put_json(pipeline: &Pipeline, artifact: &str, content: Value) {
    pipeline
        .put(
            artifact,
            zip_of(&[("output.json", content.to_string().as_bytes())]),
        )
        .await
        .unwrap();
}

/// A function whose alias `live` is on version 1, and whose code has changed since.
async fn changed_function(site: &Site, short: &str) -> Function {
    let function = site.function(short, "return 'old'").await;
    function
        .set_alias("live", Alias::on(&function.publish().await))
        .await;
    function.set_code("return 'new'").await;
    function
}

/// Publishes the functions, and stores the artifact `Versions`.
async fn put_versions(pipeline: &Pipeline, functions: &[&Function]) {
    let mut list = Vec::new();
    for function in functions {
        list.push(json!({"FunctionName": function.name(), "Version": function.publish().await}));
    }
    put_json(pipeline, "Versions", list.into()).await;
}

/// One field of each entry of a list of versions.
fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|entry| entry[field].as_str().unwrap_or("none"))
        .collect()
}

fn lambda_writes(bed: &Testbed) -> usize {
    bed.calls_to("lambda:*")
        .iter()
        .filter(|call| call.is_write())
        .count()
}
