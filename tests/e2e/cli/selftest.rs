//! `selftest`. It needs more than the operator policy, so it calls as the account's owner.

mod with_macro;

use std::io::{PipeWriter, Write};
use std::process::{Command, Stdio};

use aws_sdk_cloudformation::types::Tag;
use selftest::Template;
use serde_json::{Value, json};
use testbed::{Answer, Cli, CliOutput, RunningCli, Testbed, eventually, tool};

use super::{assert_exit, run};

fn selftest<'a>(bed: &'a Testbed, options: &[&str]) -> Cli<'a> {
    let arguments = [&["selftest", "--backend", bed.backend().name()], options].concat();
    bed.cli(&arguments).as_owner()
}

/// Lets the command ask its question, and returns the part that all names of this run share.
async fn agree(
    bed: &Testbed,
    printed: impl AsyncFn() -> String,
    mut keyboard: PipeWriter,
) -> String {
    let notice = eventually("the question", async || {
        Some(printed().await).filter(|it| it.contains("Go on?"))
    })
    .await;
    let name = notice
        .split_whitespace()
        .find_map(|word| word.strip_suffix("-land"))
        .unwrap();
    bed.claim(name);
    keyboard.write_all(b"yes\n").unwrap();
    name.to_owned()
}

async fn start<'a>(bed: &Testbed, mut cli: Cli<'a>) -> (RunningCli<'a>, String) {
    let (input, keyboard) = std::io::pipe().unwrap();
    cli.command.stdin(input);
    let running = cli.spawn();
    let name = agree(
        bed,
        async || running.wait_for("Go on?").await.stderr,
        keyboard,
    )
    .await;
    (running, name)
}

/// The kinds of thing that exist with `name` in their own.
async fn remains(bed: &Testbed, name: &str) -> Vec<&'static str> {
    let ask = async |service: &str, target: &str, body: Value| {
        let answer = bed
            .raw(service)
            .header("x-amz-target", target)
            .json(&body)
            .send()
            .await
            .unwrap();
        answer.error_for_status().unwrap().text().await.unwrap()
    };
    let roles = bed
        .raw("iam")
        .header("content-type", "application/x-www-form-urlencoded");
    let roles = roles
        .body("Action=ListRoles&Version=2010-05-08&MaxItems=1000")
        .send()
        .await
        .unwrap();
    let stacks = bed
        .cloudformation()
        .describe_stacks()
        .into_paginator()
        .items()
        .send()
        .try_collect()
        .await;
    let functions = bed
        .lambda()
        .list_functions()
        .into_paginator()
        .items()
        .send()
        .try_collect()
        .await;
    let mappings = bed
        .lambda()
        .list_event_source_mappings()
        .into_paginator()
        .items()
        .send()
        .try_collect()
        .await;
    let alarms = bed
        .cloudwatch()
        .describe_alarms()
        .alarm_name_prefix(name)
        .send()
        .await;
    let parameters = bed
        .ssm()
        .get_parameters_by_path()
        .path("/lambda-release-selftest")
        .into_paginator()
        .send();
    let groups = json!({"logGroupNamePrefix": format!("/aws/lambda/{name}")});
    let listings = [
        ("stack", format!("{:?}", stacks.unwrap())),
        ("function", format!("{:?}", functions.unwrap())),
        (
            "role",
            roles.error_for_status().unwrap().text().await.unwrap(),
        ),
        (
            "log group",
            ask("logs", "Logs_20140328.DescribeLogGroups", groups).await,
        ),
        ("alarm", format!("{:?}", alarms.unwrap())),
        (
            "parameter",
            format!("{:?}", parameters.try_collect().await.unwrap()),
        ),
        (
            "queue",
            ask(
                "sqs",
                "AmazonSQS.ListQueues",
                json!({"QueueNamePrefix": name}),
            )
            .await,
        ),
        ("mapping", format!("{:?}", mappings.unwrap())),
    ];
    listings
        .into_iter()
        .filter(|(_, listing)| listing.contains(name))
        .map(|(kind, _)| kind)
        .collect()
}

async fn assert_nothing_remains(bed: &Testbed, name: &str) {
    assert_eq!(remains(bed, name).await, [""; 0]);
}

/// The names of the checks with this outcome.
fn checks(output: &CliOutput, outcome: &str) -> Vec<String> {
    let all = output.json()["Checks"].as_array().unwrap().clone();
    assert!(all.iter().all(|check| {
        check["Detail"]
            .as_str()
            .is_some_and(|detail| !detail.is_empty())
    }));
    let chosen = all.iter().filter(|check| check["Outcome"] == outcome);
    chosen
        .map(|check| check["Name"].as_str().unwrap().to_owned())
        .collect()
}

#[tokio::test]
async fn a_sound_backend_passes_and_nothing_is_left() {
    let bed = Testbed::start().await;
    let pruning = bed.on("lambda:DeleteFunction").hold();
    let mut cli = selftest(&bed, &["--json", "--provisioned-concurrency"]);
    cli.command
        .env("AWS_ENDPOINT_URL", with_macro::endpoint(&bed).await);
    let (running, name) = start(&bed, cli).await;
    // Shows that `remains` can see what a run makes.
    pruning.fired().await;
    let made = remains(&bed, &name).await;
    pruning.lift();
    for kind in [
        "stack",
        "function",
        "role",
        "log group",
        "alarm",
        "queue",
        "mapping",
    ] {
        assert!(made.contains(&kind), "{made:?}");
    }

    let output = running.finish().await.succeeded();
    // The emulator deploys one resource at a time, so it never cancels one.
    assert_eq!(checks(&output, "Skipped"), ["cancelled-create"]);
    assert_eq!(
        checks(&output, "Held").join(" "),
        "create update canary pruning failing-hook alarm stack-rollback provisioned-concurrency \
         macro invocation change-set ssm-reference judge-logs judge-metrics clean-up"
    );
    assert_eq!(
        checks(&output, "Reported"),
        ["telemetry", "function-url", "policy-action", "same-zip"]
    );
    for answer in [
        "TC() of Duration answers",
        "for a call to an alias's URL, by ExecutedVersion",
        "in mid-update, the stack",
        "uploaded twice, was published as version 2",
    ] {
        assert!(output.stdout.contains(answer), "{}", output.stdout);
    }
    assert_nothing_remains(&bed, &name).await;
}

#[tokio::test]
async fn a_backend_that_cannot_write_aliases_fails_and_nothing_is_left() {
    let bed = Testbed::start().await;
    let denied = bed
        .on("lambda:*Alias")
        .when(|call| call.is_write())
        .always()
        .deny();
    let (running, name) = start(&bed, selftest(&bed, &[])).await;
    let output = running.finish().await;
    denied.assert_fired();

    assert_exit(&output, 1, "lambda:CreateAlias was denied");
    assert_exit(&output, 1, "the backend has no macro");
    for (check, outcome) in [
        ("create", "Failed"),
        ("canary", "Skipped"),
        ("invocation", "Held"),
        ("clean-up", "Held"),
    ] {
        let is_its_line = |line: &str| line.split_whitespace().take(2).eq([check, outcome]);
        assert!(
            output.stdout.lines().any(is_its_line),
            "{check}: {}",
            output.stdout
        );
    }
    assert_nothing_remains(&bed, &name).await;
}

#[tokio::test]
async fn a_backend_that_only_says_that_it_did_its_work_fails_and_nothing_is_left() {
    let bed = Testbed::start().await;
    let not_pruned = bed
        .on("lambda:DeleteFunction")
        .always()
        .answer(|_| Answer::json(200, &json!({})));
    let hook = bed
        .on("lambda:InvokeFunction")
        .by("release-worker")
        .when(|call| call.body["fail"] == "true");
    let not_heeded = hook.answer(|_| Answer::json(200, &json!({"step": "failing-hook"})));
    // This one fails the stack's deletion, too.
    let not_deleted = bed.on("lambda:DeleteAlias").about("-land").always().deny();
    let (running, name) = start(&bed, selftest(&bed, &["--json"])).await;
    let output = running.finish().await;
    [not_pruned, not_heeded, not_deleted]
        .iter()
        .for_each(|fault| fault.assert_fired());

    assert_exit(
        &output,
        1,
        "is gone, but at first the stack ended DELETE_FAILED",
    );
    assert_eq!(
        checks(&output, "Failed"),
        ["pruning", "failing-hook", "clean-up"]
    );
    assert_nothing_remains(&bed, &name).await;
}

#[tokio::test]
async fn a_question_that_aws_does_not_answer_is_reported_and_fails_nothing() {
    let bed = Testbed::start().await;
    let unanswered = bed
        .on("cloudwatch:GetMetricData")
        .by("owner")
        .always()
        .deny();
    let (running, _) = start(&bed, selftest(&bed, &["--json"])).await;
    let output = running.finish().await;
    unanswered.assert_fired();
    assert_exit(
        &output,
        0,
        "there is no answer: cloudwatch:GetMetricData was denied",
    );
    assert!(checks(&output, "Reported").contains(&"same-zip".to_owned()));
}

#[tokio::test]
async fn ctrl_c_in_the_middle_of_an_update_leaves_nothing() {
    let bed = Testbed::start().await;
    let moving = bed.on("lambda:UpdateAlias").about("-land").always().hold();
    let (running, name) = start(&bed, selftest(&bed, &["--json"])).await;
    moving.fired().await;
    running.interrupt();
    running.wait_for("Interrupted").await;
    moving.lift();

    let output = running.finish().await;
    assert_exit(&output, 130, "the run was interrupted");
    assert!(checks(&output, "Skipped").contains(&"canary".to_owned()));
    assert_nothing_remains(&bed, &name).await;
}

#[tokio::test]
async fn sigterm_in_the_middle_of_a_creation_leaves_nothing() {
    let bed = Testbed::start().await;
    let answering = bed.on("reply:Put").always().hold();
    // Started by hand, for its process id.
    let (mut command, (input, keyboard)) = (selftest(&bed, &[]).command, std::io::pipe().unwrap());
    let log = bed.file("stderr", "");
    command
        .stdin(input)
        .stdout(Stdio::null())
        .stderr(std::fs::File::create(&log).unwrap());
    let mut child = command.spawn().unwrap();
    let printed = async || std::fs::read_to_string(&log).unwrap();
    let name = agree(&bed, printed, keyboard).await;
    answering.fired().await;
    assert!(
        Command::new("sh")
            .args(["-c", r#"kill -s TERM "$0""#, &child.id().to_string()])
            .status()
            .unwrap()
            .success()
    );
    eventually("the signal to be heard", async || {
        printed().await.contains("Interrupted").then_some(())
    })
    .await;
    answering.lift();

    eventually("the command to end", async || child.try_wait().unwrap()).await;
    assert_eq!(
        child.wait().unwrap().code(),
        Some(130),
        "{}",
        printed().await
    );
    assert_nothing_remains(&bed, &name).await;
}

#[tokio::test]
async fn clean_removes_what_a_kill_or_a_second_ctrl_c_left_and_no_other_stack() {
    let mut bed = Testbed::start().await;
    let prefix = bed.name("");
    bed.deploy_backend(&[("FunctionPrefix", &prefix)]).await;
    let bystanders = [
        ("selftest-untagged", "team", bed.backend().name()),
        ("selftest-of", "lambda-release-selftest", "b"),
    ];
    for (short, key, value) in bystanders {
        let create = bed
            .cloudformation()
            .create_stack()
            .stack_name(bed.name(short));
        let create = create.template_body("Resources: {Queue: {Type: 'AWS::SQS::Queue'}}");
        create
            .tags(Tag::builder().key(key).value(value).build())
            .send()
            .await
            .unwrap();
    }
    let creating = bed.on("lambda:CreateAlias").always().hold();
    let held = async |name: &str| {
        let of_this_run = async || {
            creating
                .hits()
                .into_iter()
                .find(|call| call.function.starts_with(name))
        };
        assert!(
            eventually("a release to be held", of_this_run)
                .await
                .function
                .starts_with(&prefix)
        );
    };
    let (running, killed) = start(&bed, selftest(&bed, &[])).await;
    held(&killed).await;
    // Dropping it kills it.
    drop(running);
    let (running, abandoned) = start(&bed, selftest(&bed, &[])).await;
    held(&abandoned).await;
    running.interrupt();
    running.wait_for("Interrupted").await;
    running.interrupt();
    assert_exit(
        &running.finish().await,
        1,
        &format!("selftest --clean --backend {}", bed.backend().name()),
    );
    creating.lift();

    assert_exit(
        &selftest(&bed, &["--clean"]).run().await,
        1,
        "nothing was changed",
    );
    assert!(remains(&bed, &killed).await.contains(&"function"));
    assert_exit(
        &selftest(&bed, &["--clean", "--yes"]).run().await,
        0,
        "deleted",
    );
    assert_nothing_remains(&bed, &killed).await;
    assert_nothing_remains(&bed, &abandoned).await;
    for (short, ..) in bystanders {
        assert_eq!(bed.stack(short).status().await, "CREATE_COMPLETE");
    }
    assert_exit(
        &selftest(&bed, &["--clean"]).run().await,
        0,
        "there was no scratch stack",
    );
}

#[tokio::test]
async fn without_a_yes_it_says_what_it_would_create_and_writes_nothing() {
    let bed = Testbed::start().await;
    for answer in ["", "\n", "no\n"] {
        // Behind the proxy, which records its calls.
        let mut cli = bed.cli(&["selftest"]);
        cli.command
            .stdin(std::fs::File::open(bed.file("answer", answer)).unwrap());
        let output = cli.run().await;
        assert_exit(&output, 1, "nothing was changed: answer yes, or pass --yes");
        assert!(
            output.stderr.contains(bed.account()) && output.stderr.contains("-land\n"),
            "{}",
            output.stderr
        );
    }
    assert!(bed.calls().iter().all(|call| !call.is_write()) && !bed.calls().is_empty());
}

#[tokio::test]
async fn a_caller_with_only_the_operator_policy_is_told_what_was_denied() {
    let bed = Testbed::start().await;
    assert_exit(
        &run(&bed, &["selftest", "--yes"]).await,
        1,
        "cloudformation:CreateStack was denied",
    );
    let findings = bed.take_findings();
    assert!(
        !findings.is_empty() && findings.iter().all(|it| it.contains("CreateStack")),
        "{findings:?}"
    );
}

#[tokio::test]
async fn every_scratch_template_passes_cfn_lint() {
    let bed = Testbed::start().await;
    let all = [
        Template::Release,
        Template::Cancel,
        Template::Invoke,
        Template::Reference,
        Template::Judge,
        Template::Questions,
        Template::Macro("Releases"),
    ];
    let files = all
        .iter()
        .enumerate()
        .map(|(number, template)| bed.file(&format!("{number}.yaml"), template.body()));
    let linted = bed
        .emulator()
        .command(tool("build", "cfn-lint"))
        .args(files)
        .output()
        .unwrap();
    assert!(
        linted.status.success(),
        "{}",
        String::from_utf8_lossy(&linted.stdout)
    );
}
