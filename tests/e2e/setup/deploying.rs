//! A first deployment, a second run, and what `setup` will not touch.

use std::fs;

use serde_json::json;
use testbed::{Alias, Cli, CliOutput, Testbed};

use super::{
    NO_MACRO, assert_refused, cli, describe, is_protected, json, parameters, setup, writes,
};
use crate::releases::changed;

#[tokio::test]
async fn it_asks_deploys_a_safe_backend_and_then_changes_only_what_it_is_told_to() {
    let mut bed = Testbed::start().await;
    let functions = bed.stage_functions();
    let declined = setup(&bed, &functions, &[]).run().await;
    assert_refused(&declined, "nothing was changed");
    assert_refused(&declined, "Nobody will hear");
    assert_eq!(writes(&bed), 0);

    let first = ["--yes", NO_MACRO, "--notify", "ops@example.com"];
    assert_eq!(
        json(setup(&bed, &functions, &first)).await["Outcome"],
        "Created"
    );
    bed.use_own_backend().await;
    assert!(is_protected(&bed).await);
    let worker = bed.backend().function("release-worker");
    let worker = bed
        .lambda()
        .get_function()
        .function_name(worker)
        .send()
        .await
        .unwrap();
    assert_eq!(worker.configuration().unwrap().memory_size(), Some(1024));
    assert_eq!(parameters(&bed).await["WorkerConcurrency"], "25");

    let stack = bed.stack_named(&bed.own_backend_name());
    let topic = stack.physical_id("OwnTopic").await;
    let form = format!("Action=ListSubscriptionsByTopic&TopicArn={topic}");
    let request = bed
        .raw("sns")
        .header("content-type", "application/x-www-form-urlencoded");
    let subscriptions = request
        .body(form)
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    assert!(subscriptions.contains("ops@example.com"), "{subscriptions}");
    let rule = json!({"Rule": stack.physical_id("Notifications").await});
    let targets = bed
        .call_json("events", "AWSEvents.ListTargetsByRule", &rule)
        .await;
    assert_eq!(targets["Targets"][0]["Arn"], topic);
    assert_eq!(
        targets["Targets"][0]["RoleArn"],
        stack.output("NotificationsRoleArn").await
    );

    let orders = changed(&bed, "orders").await;
    let manifest = json!({"Alias": "live", "Functions": [orders.name()]});
    let file = bed.file("release.json", manifest.to_string());
    cli(&bed, &["apply", &file]).run().await.succeeded();
    assert_eq!(orders.alias("live").await, Some(Alias::on("2")));

    assert_eq!(
        json(setup(&bed, &functions, &["--yes"])).await["Outcome"],
        "Unchanged"
    );
    let mut expected = parameters(&bed).await;
    expected.insert("LogRetentionDays".to_owned(), "7".to_owned());
    let change = ["--yes", "--parameter", "LogRetentionDays=7"];
    assert_eq!(
        json(setup(&bed, &functions, &change)).await["Outcome"],
        "Upgraded"
    );
    assert_eq!(parameters(&bed).await, expected);
}

/// Adds to the uploaded template a resource that cannot be created, just before CloudFormation reads it.
async fn with_a_failing_resource(bed: &Testbed, request: &str, setup: Cli<'_>) -> CliOutput {
    let held = bed.on(&format!("cloudformation:{request}")).hold();
    let running = setup.spawn();
    let call = held.fired().await;
    let url: url::Url = call.body["TemplateURL"].as_str().unwrap().parse().unwrap();
    let (bucket, key) = url.path()[1..].split_once('/').unwrap();
    let object = bed.s3().get_object().bucket(bucket).key(key).send().await;
    let template = object.unwrap().body.collect().await.unwrap().to_vec();
    let taken = json!({"Name": bed.name(request)});
    bed.call_json("events", "AWSEvents.CreateEventBus", &taken)
        .await;
    let failing = json!({"Type": "AWS::Events::EventBus", "Properties": taken});
    let resources = format!("\nResources:\n  Failing: {failing}\n");
    let template = String::from_utf8(template)
        .unwrap()
        .replace("\nResources:\n", &resources);
    let put = bed.s3().put_object().bucket(bucket).key(key);
    put.body(template.into_bytes().into()).send().await.unwrap();
    held.lift();
    running.finish().await
}

#[tokio::test]
async fn a_run_that_failed_or_was_interrupted_is_finished_by_the_next() {
    let bed = Testbed::start().await;
    let functions = bed.stage_functions();
    let again = || setup(&bed, &functions, &["--yes", NO_MACRO]);

    let upload = bed.on("s3:PutObject").about("release-worker.zip").deny();
    assert_refused(&again().run().await, "cannot upload release-worker.zip");
    upload.assert_fired();
    assert!(describe(&bed).await.is_none());

    let failed = with_a_failing_resource(&bed, "CreateStack", again()).await;
    assert_refused(&failed, "ended ROLLBACK_COMPLETE: Failing: ");

    let old_id = describe(&bed).await.unwrap().stack_id.unwrap();
    let created = move |call: &testbed::Call| !call.mentions(&old_id);
    let unanswered = bed
        .on("cloudformation:DescribeStackEvents")
        .when(created)
        .hang();
    let running = again().spawn();
    unanswered.fired().await;
    running.interrupt();
    let interrupted = running.finish().await;
    assert_eq!(interrupted.code, Some(130), "{interrupted:#?}");

    assert_eq!(json(again()).await["Outcome"], "Unchanged");
    let status = bed.stack_named(&bed.own_backend_name()).status().await;
    assert_eq!(status, "CREATE_COMPLETE");
    assert!(is_protected(&bed).await);

    let stack = bed.stack_named(&bed.own_backend_name());
    let outputs = stack.outputs().await;
    let newer = bed.stage_functions();
    let upgrade = || setup(&bed, &newer, &["--yes"]);
    let failed = with_a_failing_resource(&bed, "UpdateStack", upgrade()).await;
    assert_refused(&failed, "ended UPDATE_ROLLBACK_COMPLETE: Failing: ");
    assert_eq!(json(upgrade()).await["Outcome"], "Upgraded");
    assert_eq!(stack.outputs().await, outputs);
}

#[tokio::test]
async fn a_small_account_gets_no_reservation_and_no_more_memory_than_it_may_have() {
    let bed = Testbed::start().await;
    let small = bed
        .on("lambda:*")
        .when(|call| call.path.contains("account-settings"))
        .edit(|settings| settings["AccountLimit"]["UnreservedConcurrentExecutions"] = json!(10));
    let created = json(setup(&bed, &bed.stage_functions(), &["--yes", NO_MACRO])).await;
    small.assert_fired();
    assert!(
        created["Warnings"]
            .to_string()
            .contains("only 10 unreserved")
    );
    assert_eq!(parameters(&bed).await["WorkerConcurrency"], "");
    for binary in testbed::BINARIES {
        let function = bed.function_named(&format!("{}-{binary}", bed.own_backend_name()));
        let memory = function.configuration().await.memory_size().unwrap();
        assert!(memory <= 512, "{binary} has {memory}");
    }
}

#[tokio::test]
async fn a_stack_that_is_no_backend_or_a_newer_one_is_left_alone() {
    let bed = Testbed::start().await;
    let functions = bed.stage_functions();
    let stack = bed.stack_named(&bed.own_backend_name());
    let queue = "Resources: {Queue: {Type: 'AWS::SQS::Queue'}}\n";
    stack.deploy(queue, &[]).await.unwrap();
    let deploy = || setup(&bed, &functions, &["--yes"]).run();
    assert_refused(&deploy().await, "is not a backend");
    let remove = cli(&bed, &["setup", "--remove", "--yes"]).as_owner();
    assert_refused(&remove.run().await, "is not a backend");

    stack.delete().await.unwrap();
    let template = fs::read_to_string(testbed::repository().join("template.yaml")).unwrap();
    let description = template
        .lines()
        .find(|line| line.starts_with("Description:"));
    let newer = format!(
        "{}\n{queue}Outputs: {{Format: {{Value: '99'}}}}",
        description.unwrap()
    );
    stack.deploy(&newer, &[]).await.unwrap();
    assert_refused(&deploy().await, "Upgrade the command");
    assert_eq!(writes(&bed), 0);
}

#[tokio::test]
async fn functions_that_lambda_could_not_run_are_refused_before_any_write() {
    let bed = Testbed::start().await;
    let unpackaged = cli(&bed, &["setup", "--yes"]).as_owner().run().await;
    assert_refused(&unpackaged, "pass --from target/lambda");

    let functions = bed.stage_functions();
    let elf = |machine: u8| [&b"\x7fELF"[..], &[0; 14], &[machine, 0, 0, 0]].concat();
    let write = |binary: &str, content: &[u8]| {
        fs::write(functions.join(binary).join("bootstrap"), content).unwrap();
    };
    let deploy = |arguments| setup(&bed, &functions, arguments).run();
    write("release-worker", &elf(0xb7));
    assert_refused(
        &deploy(&["--yes"]).await,
        "Build them again, from the same commit",
    );
    write(
        "release-worker",
        &[&elf(0xb7), rollout::BUILD.as_bytes()].concat(),
    );
    let conflicting = deploy(&["--yes", "--parameter", "Architecture=x86_64"]).await;
    assert_refused(&conflicting, "built for arm64");
    assert_refused(
        &deploy(&["--yes", "--parameter", "Prefix=a"]).await,
        "no parameter Prefix",
    );
    write("alias-action", &elf(0x3e));
    assert_refused(&deploy(&["--yes"]).await, "Build them all again");
    write("alias-action", b"\xcf\xfa\xed\xfe for macOS");
    assert_refused(
        &deploy(&["--yes"]).await,
        "alias-action is not a program for Linux",
    );
    fs::remove_dir_all(functions.join("alias-action")).unwrap();
    assert_refused(&deploy(&["--yes"]).await, "neither alias-action/bootstrap");
    assert_eq!(writes(&bed), 0);
}
