//! examples/pipeline, with the Lambda actions run as pipeline.yaml declares them.

use std::fs::read_to_string;

use serde_json::{Value, json};
use testbed::{Alias, Testbed, repository};

use super::{action, put_json};

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

#[tokio::test]
async fn the_example_pipeline_takes_its_app_to_live() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let example = |file| read_to_string(repository().join("examples/pipeline").join(file)).unwrap();
    let app = bed.stack("app");
    app.deploy(&example("app.yaml"), &[]).await.unwrap();
    let outputs = app.outputs().await;
    put_json(&pipeline, "StackOutputs", json!(outputs)).await;
    let mut variables: Vec<_> = outputs
        .into_iter()
        .map(|(key, value)| (format!("#{{Stack.{key}}}"), value))
        .collect();

    let template: Value = serde_saphyr::from_str(&example("pipeline.yaml")).unwrap();
    let declared = list(&template["Resources"]["Pipeline"]["Properties"]["Stages"])
        .flat_map(|stage| list(&stage["Actions"]));
    for declared in declared.filter(|action| action["ActionTypeId"]["Provider"] == "Lambda") {
        let text = |pointer| {
            declared
                .pointer(pointer)
                .and_then(Value::as_str)
                .unwrap_or_default()
                .to_owned()
        };
        let kind = text("/Configuration/FunctionName/Fn::ImportValue")
            .replace("${Backend}-", "")
            .replace("Action", "");
        let paste = |text: String, (name, value): &(String, String)| text.replace(name, value);
        let parameters = variables
            .iter()
            .fold(text("/Configuration/UserParameters"), paste);
        let names = |key| list(&declared[key]).map(|artifact| artifact["Name"].as_str().unwrap());
        let run = action(&bed, &kind.to_lowercase()).parameters(parameters);
        let run = names("InputArtifacts").fold(run, |run, name| run.input(name));
        let ending = pipeline
            .succeed(&names("OutputArtifacts").fold(run, |run, name| run.output(name)))
            .await;
        let namespace = text("/Namespace");
        variables.extend(
            ending
                .variables
                .into_iter()
                .map(|(key, value)| (format!("#{{{namespace}.{key}}}"), value)),
        );
    }

    for key in ["Orders", "Billing"] {
        let function = bed.function_named(&app.physical_id(key).await);
        assert_eq!(function.alias("staging").await, Some(Alias::on("1")));
        assert_eq!(function.alias("live").await, Some(Alias::on("1")));
    }
    assert_eq!(
        bed.calls_to("lambda:InvokeFunction").len(),
        1,
        "the smoke test"
    );
}
