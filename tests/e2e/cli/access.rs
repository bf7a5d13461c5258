use testbed::{ACCOUNT, Answer, REGION, Testbed};

use super::{assert_exit, changed, manifest, run};

#[tokio::test]
async fn a_named_profile_gives_the_region_and_wins_over_keys_in_the_environment() {
    let bed = Testbed::start().await;
    let profile = format!(
        "[profile ops]\nregion = {REGION}\naws_access_key_id = {ACCOUNT}\naws_secret_access_key = none\n"
    );
    let (config, orders) = (
        bed.file("config", profile),
        bed.function("orders", "return 1").await,
    );
    let history_as = async |profile: &str| {
        let mut cli = bed.cli(&["history", orders.name(), "--profile", profile]);
        cli.command
            .env("AWS_CONFIG_FILE", &config)
            .env("AWS_ACCESS_KEY_ID", "555555555555");
        cli.command
            .env_remove("AWS_REGION")
            .env_remove("AWS_DEFAULT_REGION");
        cli.run().await
    };
    assert_exit(
        &history_as("ops").await,
        0,
        &format!("in {ACCOUNT}/{REGION}"),
    );
    assert_exit(&history_as("opps").await, 1, "cannot use the profile opps");
}

#[tokio::test]
async fn a_backend_or_release_that_is_not_there_is_named() {
    let bed = Testbed::start().await;
    assert_exit(
        &run(&bed, &["show", "1", "--backend", "nowhere"]).await,
        1,
        &format!("no stack nowhere in {REGION}"),
    );
    assert_exit(
        &run(&bed, &["show", "1", "--region", "eu-west-3"]).await,
        1,
        "no stack lambda-release in eu-west-3",
    );
    let earlier = bed.calls().len();
    for command in ["show", "abort", "rollback"] {
        let output = run(&bed, &[command, "0123", "--json"]).await;
        assert_eq!(
            (output.code, &output.json()["Error"]["Message"]),
            (Some(1), &"there is no release 0123".into())
        );
    }
    assert!(!bed.calls()[earlier..].iter().any(|call| call.is_write()));
}

#[tokio::test]
async fn a_denied_call_names_its_action() {
    let bed = Testbed::start().await;
    let denied = bed.on("dynamodb:Query").by("lambda-release").deny();
    assert_exit(
        &run(&bed, &["history", "orders"]).await,
        1,
        "dynamodb:Query was denied",
    );
    denied.assert_fired();
}

#[tokio::test]
async fn a_backend_of_another_format_is_refused_before_any_write_and_the_older_one_is_named() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    let file = manifest(&bed, &[&orders], "");
    let backend = bed.backend();
    let stack_id = bed.stack_named(backend.name()).id().await;
    let format: u32 = backend.output("Format").parse().unwrap();
    let machine = backend.output("StateMachineArn");
    let older = (format - 1).to_string();
    let newer = (format + 1).to_string();

    for (outputs, advice) in [
        (
            [("StateMachine", machine), ("Features", "List")],
            "Upgrade the backend",
        ),
        (
            [("StateMachineArn", machine), ("Format", &older)],
            "Upgrade the backend",
        ),
        (
            [("StateMachineArn", machine), ("Format", &newer)],
            "Upgrade the command",
        ),
    ] {
        let mut members = String::new();
        for (key, value) in [("JournalTable", backend.output("JournalTable"))]
            .into_iter()
            .chain(outputs)
        {
            members += &format!(
                "<member><OutputKey>{key}</OutputKey><OutputValue>{value}</OutputValue></member>"
            );
        }
        let body = format!(
            "<DescribeStacksResponse><DescribeStacksResult><Stacks><member>\
             <StackId>{stack_id}</StackId><Outputs>{members}</Outputs>\
             </member></Stacks></DescribeStacksResult></DescribeStacksResponse>"
        );
        let answer = Answer {
            status: 200,
            headers: Default::default(),
            body: body.into(),
        };
        let other = bed
            .on("cloudformation:DescribeStacks")
            .always()
            .answer(move |_| answer.clone());
        for arguments in [
            &["apply", &file][..],
            &["abort", orders.name()],
            &["freeze", orders.name(), "--reason", "x"],
        ] {
            assert_exit(&run(&bed, arguments).await, 1, advice);
        }
        other.assert_fired();
        other.lift();
    }
    assert!(!bed.calls().iter().any(|call| call.is_write()));
    run(&bed, &["plan", &file]).await.succeeded();
}
