//! What template.yaml promises: its outputs, and the limits of its roles.

use testbed::{ACCOUNT, BINARIES, REGION, SPOKE_ROLE, Testbed};

fn function_arn(name: &str) -> String {
    format!("arn:aws:lambda:{REGION}:{ACCOUNT}:function:{name}")
}

#[tokio::test]
async fn tokens_actions_and_policies_are_exported_under_the_stack_name() {
    let bed = Testbed::start().await;
    let pages = bed
        .cloudformation()
        .list_exports()
        .into_paginator()
        .items()
        .send();
    let exports = pages.try_collect().await.unwrap();
    let export = |output: &str| {
        let name = format!("lambda-release-{output}");
        exports
            .iter()
            .find(|export| export.name() == Some(&name))
            .and_then(|export| export.value())
            .unwrap()
    };
    for kind in ["Version", "Alias", "Invoke", "Release"] {
        let stem = format!("lambda-release-{}", kind.to_lowercase());
        assert_eq!(
            export(&format!("{kind}Token")),
            function_arn(&format!("{stem}-resource"))
        );
        assert_eq!(export(&format!("{kind}Action")), format!("{stem}-action"));
    }
    for policy in ["DeployerPolicy", "OperatorPolicy"] {
        assert!(export(policy).starts_with(&format!("arn:aws:iam::{ACCOUNT}:policy/")));
    }
    assert!(
        bed.backend()
            .output("StateMachineArn")
            .ends_with(":stateMachine:lambda-release-releases")
    );
}

#[tokio::test]
async fn every_function_has_a_log_group_with_retention() {
    let bed = Testbed::start().await;
    let describe = bed
        .raw("logs")
        .header("x-amz-target", "Logs_20140328.DescribeLogGroups");
    let answer = describe
        .body(r#"{"logGroupNamePrefix": "/aws/lambda/lambda-release-"}"#)
        .send()
        .await
        .unwrap();
    let answer: serde_json::Value = answer.json().await.unwrap();
    for binary in BINARIES {
        let name = format!("/aws/lambda/{}", bed.backend().function(binary));
        let group = answer["logGroups"]
            .as_array()
            .unwrap()
            .iter()
            .find(|group| group["logGroupName"] == name);
        assert_eq!(group.unwrap()["retentionInDays"], 90, "{name}");
    }
}

#[tokio::test]
async fn no_role_can_delete_a_whole_function_touch_the_backend_or_assume_another_role() {
    let bed = Testbed::start().await;
    let backend = bed.backend();
    assert!(backend.allows(
        "release-worker",
        "lambda:DeleteFunction",
        &function_arn("orders:7")
    ));
    assert!(backend.allows(
        "release-worker",
        "sts:AssumeRole",
        &format!("arn:aws:iam::222222222222:role/{SPOKE_ROLE}")
    ));
    for binary in BINARIES {
        assert!(
            !backend.allows(binary, "lambda:DeleteFunction", &function_arn("orders")),
            "{binary}"
        );
        assert!(
            !backend.allows(
                binary,
                "sts:AssumeRole",
                "arn:aws:iam::222222222222:role/admin"
            ),
            "{binary}"
        );
        for own in BINARIES.map(|own| function_arn(&backend.function(own))) {
            for action in [
                "lambda:InvokeFunction",
                "lambda:PublishVersion",
                "lambda:DeleteFunction",
            ] {
                assert!(
                    !backend.allows(binary, action, &own),
                    "{binary} {action} {own}"
                );
                assert!(
                    !backend.allows(binary, action, &format!("{own}:1")),
                    "{binary} {action} {own}:1"
                );
            }
        }
    }
}

#[tokio::test]
#[ignore = "`cargo xtask test` runs it after all the others, whose calls it reads"]
async fn afterwards_no_role_holds_an_action_that_its_binary_never_called() {
    let called = std::fs::read_to_string(std::env::var("TESTBED_ACTIONS").unwrap()).unwrap();
    let bed = Testbed::start().await;
    // Lambda itself writes the logs, with the function's role.
    let grants = bed
        .backend()
        .grants()
        .filter(|(_, action)| !action.starts_with("logs:"));
    let grants = grants.map(|(binary, action)| format!("{binary} {action}"));
    let unused: Vec<_> = grants
        .filter(|grant| !called.lines().any(|line| line == grant))
        .collect();
    assert!(
        unused.is_empty(),
        "remove these from template.yaml, or test what needs them: {unused:#?}"
    );

    // The same code works at home and in a spoke, so a call in either counts.
    for action in bed.spoke_grants().await {
        assert!(
            called
                .lines()
                .any(|line| line.ends_with(&format!(" {action}"))),
            "spoke-role.yaml holds {action}"
        );
    }
}
