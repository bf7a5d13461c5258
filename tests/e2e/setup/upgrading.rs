//! Today's `setup` upgrades a backend of format 1 under its running releases.

use std::path::Path;

use serde_json::{Value, json};
use testbed::codepipeline::Action;
use testbed::{Cli, Function, Testbed, eventually};
use tokio::sync::RwLock;

use super::{assert_refused, cli, earlier_build, is_protected, json, parameters, setup};
use crate::releases::{all_on, changed, live, reach_ten_percent};

const LAST_OF_FORMAT_1: &str = "e4d1a81";

/// As [`cli`], with another program.
fn earlier_cli<'a>(bed: &'a Testbed, program: &Path, arguments: &[&str]) -> Cli<'a> {
    let mut cli = cli(bed, arguments);
    let mut command = bed.emulator().command(program);
    command.args(cli.command.get_args());
    for (name, value) in cli.command.get_envs() {
        command.env(name, value.unwrap());
    }
    cli.command = command;
    cli
}

fn manifest(function: &Function, step: Value) -> Value {
    json!({"Alias": "live", "Functions": {"Only": function.name()}, "Steps": [step]})
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "builds an earlier commit: `cargo xtask test --slow`"]
async fn slow_releases_that_span_the_upgrade_land_and_the_old_command_line_stops() {
    let tree = earlier_build::build(LAST_OF_FORMAT_1);
    let binaries = tree.join("target/debug");
    let old_program = binaries.join("lambda-release");
    let mut bed = Testbed::start().await;
    bed.deploy_backend_from(&tree.join("template.yaml"), &binaries)
        .await;
    let kept = parameters(&bed).await;
    let functions = [
        changed(&bed, "by-hand").await,
        changed(&bed, "by-stack").await,
        changed(&bed, "by-pipeline").await,
    ];
    let [by_hand, by_stack, by_pipeline] = &functions;
    let canary = json!({"Weight": 10, "Wait": "30m"});

    let gated = manifest(by_hand, json!({"Weight": 10, "Approval": "1h"}));
    let file = bed.file("release.json", gated.to_string());
    let started = json(earlier_cli(
        &bed,
        &old_program,
        &["apply", &file, "--detach"],
    ))
    .await;
    let gated_id = started["ReleaseId"].as_str().unwrap();

    let mut properties = manifest(by_stack, canary.clone());
    properties["ServiceToken"] = bed.backend().output("ReleaseToken").into();
    let template = json!({
        "Resources": {"Release": {"Type": "Custom::LambdaRelease", "Properties": properties}},
        "Outputs": {"Version": {"Value": {"Fn::GetAtt": ["Release", "Only.Version"]}}},
    });
    let template = template.to_string();
    let stack = bed.stack("app");

    let pipeline = bed.pipeline().await;
    let release_action = bed.function_named(&bed.backend().function("release-action"));
    let action = Action::new(release_action.name()).parameters(manifest(by_pipeline, canary));
    // The proxy learns the new roles only after the upgrade, so no job is delivered during it.
    let upgrading = RwLock::new(());
    let deliver = async |job: Value| {
        let _not_upgrading = upgrading.read().await;
        release_action.invoke("$LATEST", &job).await;
        Ok(())
    };

    let upgrade = async {
        reach_ten_percent(&functions).await;
        let at_the_gate = async || {
            let mut events = bed.events().into_iter();
            events.find(|event| event["State"] == "AwaitingApproval")
        };
        eventually("the gate", at_the_gate).await;

        let upgrading = upgrading.write().await;
        let upgraded = json(setup(&bed, &bed.stage_functions(), &["--yes"])).await;
        assert_eq!(upgraded["Outcome"], "Upgraded");
        bed.read_own_roles().await;
        drop(upgrading);

        reach_ten_percent(&functions).await;
        json(cli(&bed, &["approve", gated_id])).await;
        json(cli(&bed, &["promote", by_stack.name()])).await;
        json(cli(&bed, &["promote", by_pipeline.name()])).await;
        json(cli(&bed, &["show", gated_id, "--follow"])).await
    };
    let (deployed, job, followed) = tokio::join!(
        stack.deploy(&template, &[]),
        pipeline.run_with(&action, deliver),
        upgrade
    );

    assert_eq!(followed["Status"], "Released");
    deployed.unwrap();
    assert_eq!(stack.output("Version").await, "2");
    let job = job.unwrap();
    assert!(job.succeeded, "{}", job.message);
    assert_eq!(job.variables["Only"], "2");
    assert_eq!(live(&functions).await, all_on("2", &functions));

    let now = parameters(&bed).await;
    for (name, value) in &kept {
        let expected = if name == "WorkerConcurrency" {
            "25"
        } else {
            value
        };
        assert_eq!(now[name], expected, "{name}");
    }
    assert_eq!(now["ExternalId"], testbed::EXTERNAL_ID);
    assert!(is_protected(&bed).await);

    let old_writes = || {
        let calls = bed.calls().into_iter();
        calls
            .filter(|call| call.binary == "lambda-release" && call.is_write())
            .count()
    };
    let before = old_writes();
    by_hand.set_code("return 'newer'").await;
    for arguments in [
        &["apply", &file][..],
        &["rollback", by_hand.name()],
        &["freeze", by_hand.name(), "--reason", "Too late"],
    ] {
        let stopped = earlier_cli(&bed, &old_program, arguments).run().await;
        assert_refused(&stopped, "StateMachine");
    }
    assert_eq!(old_writes(), before);
}
