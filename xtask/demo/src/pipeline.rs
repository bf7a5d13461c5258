//! A pipeline's stages: publish, point `staging` at the versions, smoke-test, promote, and roll a stage back.

use serde_json::json;
use testbed::codepipeline::{Action, Pipeline};
use testbed::{Alias, Stack, Testbed};

use crate::step;

pub async fn show(bed: &Testbed, app: &Stack) {
    println!("\nA pipeline (the emulator has no CodePipeline, so the demo plays its side)");
    let greeter = bed.function_named(&app.output("Function").await);
    let code =
        greeter.set_code("return {'ok': True, 'greeting': 'Good evening, ' + event['name']}");
    step("Deploying new code", code).await;

    let action = |binary| Action::new(bed.backend().function(binary));
    let smoke_test = json!({
        "FunctionName": greeter.name(), "Qualifier": "staging", "Payload": {"name": "pipeline"}, "Expect": {"/ok": true},
    });
    let stages = [
        (
            "Publish",
            action("version-action")
                .parameters(json!({"StackName": app.name()}))
                .output("Versions"),
        ),
        (
            "Staging",
            action("alias-action")
                .parameters("staging")
                .input("Versions"),
        ),
        ("SmokeTest", action("invoke-action").parameters(smoke_test)),
        (
            "Live",
            action("alias-action").parameters("live").input("Versions"),
        ),
    ];
    let first = bed.pipeline().await;
    for (stage, action) in &stages {
        run(&first, &format!("Stage {stage}"), action).await;
    }
    assert_eq!(greeter.alias("live").await, Some(Alias::on("3")));

    let code = greeter.set_code("return {'ok': True, 'greeting': 'Go away, ' + event['name']}");
    step("Deploying worse code", code).await;
    let second = first.next_execution();
    let [(_, publish), .., (_, live)] = &stages;
    run(&second, "The next execution's stage Publish", publish).await;
    run(&second, "The next execution's stage Live", live).await;
    assert_eq!(greeter.alias("live").await, Some(Alias::on("4")));

    // CodePipeline rolls a stage back by running it with an earlier execution's artifacts.
    run(&first, "Rolling stage Live back", live).await;
    assert_eq!(greeter.alias("live").await, Some(Alias::on("3")));
}

async fn run(pipeline: &Pipeline, title: &str, action: &Action) {
    let ending = step(title, pipeline.run(action)).await;
    let ending = ending.expect("the action to end");
    println!("    {}", ending.message.replace('\n', "\n    "));
    assert!(ending.succeeded, "{title} failed");
}
