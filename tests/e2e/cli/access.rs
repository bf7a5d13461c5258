use testbed::{ACCOUNT, REGION, Testbed};

use super::{assert_exit, run};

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
    // The first search of a backend notes that it has no earlier releases to list.
    run(&bed, &["list"]).await.succeeded();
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
