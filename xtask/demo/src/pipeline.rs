//! A pipeline's stages: publish, point `staging` at the versions, smoke-test, promote.

use serde_json::json;
use testbed::codepipeline::Action;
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
    let pipeline = bed.pipeline().await;
    for (stage, action) in stages {
        let ending = step(&format!("Stage {stage}"), pipeline.run(&action))
            .await
            .expect("the action to end");
        println!("    {}", ending.message.replace('\n', "\n    "));
        assert!(ending.succeeded, "stage {stage} failed");
    }
    assert_eq!(greeter.alias("live").await, Some(Alias::on("3")));
}
