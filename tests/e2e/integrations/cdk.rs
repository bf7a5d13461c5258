use std::process::Command;

use testbed::{Testbed, repository, tool};

use super::{assert_live, canaries, copy, edit, fail};
use crate::installing::{blocks, package, run};

const NPM_STAYS_QUIET: [(&str, &str); 3] = [
    ("npm_config_audit", "false"),
    ("npm_config_fund", "false"),
    ("npm_config_update_notifier", "false"),
];

#[tokio::test]
#[ignore = "installs and runs the CDK: `cargo xtask test --slow`"]
async fn slow_the_cdk_releases_each_change_and_fails_on_a_bad_one() {
    let bed = Testbed::start().await;
    let outside = tempfile::tempdir().unwrap();
    let (dist, app) = (package(outside.path()), copy("cdk/example", outside.path()));
    let stack = bed.stack("shop");
    edit(
        &app.join("app.ts"),
        "\"shop\"",
        &format!("\"{}\"", stack.name()),
    );
    edit(
        &app.join("app.ts"),
        "Duration.minutes(5)",
        "Duration.seconds(1)",
    );

    // npm alone keeps the user's environment, which says where packages come from.
    let lines = blocks(&repository().join("docs/cdk.md"), "sh").concat();
    let install = lines.lines().find(|line| line.contains("$DIST")).unwrap();
    let mut shell = Command::new("sh");
    shell
        .current_dir(&app)
        .envs(NPM_STAYS_QUIET)
        .env("npm_config_ignore_scripts", "true");
    run(shell.env("DIST", dist).args(["-c", install]));

    let cdk = |arguments: &[&str]| {
        let mut command = bed.emulator().command(tool("cdk", "cdk"));
        command
            .current_dir(&app)
            .envs(NPM_STAYS_QUIET)
            .env("npm_config_offline", "true");
        command.envs([
            ("CDK_DISABLE_CLI_TELEMETRY", "true"),
            ("CDK_DISABLE_VERSION_CHECK", "true"),
        ]);
        command
            .args(arguments)
            .args(["--no-notices", "--no-version-reporting"]);
        command
    };
    let deploy = || cdk(&["deploy", "--require-approval", "never"]);
    run(&mut cdk(&["bootstrap"]));
    run(&mut deploy());
    let resources = bed
        .cloudformation()
        .describe_stack_resources()
        .stack_name(stack.name())
        .send()
        .await
        .unwrap();
    let function = resources
        .stack_resources()
        .iter()
        .find(|it| it.resource_type() == Some("AWS::Lambda::Function"));
    let orders = bed.function_named(function.unwrap().physical_resource_id().unwrap());
    assert_live(&orders, "1", "Hello, world").await;
    let alias = format!("{}:live", orders.arn());
    let mappings = bed
        .lambda()
        .list_event_source_mappings()
        .send()
        .await
        .unwrap();
    assert!(
        mappings
            .event_source_mappings()
            .iter()
            .any(|it| it.function_arn() == Some(&alias)),
        "{mappings:?}"
    );

    edit(&app.join("app.ts"), "Hello", "Hi");
    run(&mut deploy());
    assert_live(&orders, "2", "Hi, world").await;
    assert_eq!(canaries(&bed), 1);
    assert!(!bed.calls_to("cloudwatch:DescribeAlarms").is_empty());

    let writes = bed.calls_to("lambda:UpdateAlias").len();
    edit(&app.join("orders/index.js"), "200", "500");
    let printed = fail(&mut deploy());
    assert!(printed.contains("not what Expect wants"), "{printed}");
    assert_eq!(stack.status().await, "UPDATE_ROLLBACK_COMPLETE");
    assert_live(&orders, "2", "Hi, world").await;
    assert_eq!(bed.calls_to("lambda:UpdateAlias").len(), writes);

    run(&mut cdk(&["destroy", "--force"]));
    assert_eq!(stack.status().await, "DELETE_COMPLETE");
}
