//! Where the command's credentials come from, and what it says of bad ones.

use serde_json::json;
use sha2::{Digest, Sha256};
use testbed::{ACCOUNT, REGION, Testbed};

use super::{assert_exit, run};

#[tokio::test]
async fn a_session_from_aws_login_is_used() {
    let bed = Testbed::start().await;
    let session = format!("arn:aws:iam::{ACCOUNT}:user/ada");
    let keys = json!({
        "accessKeyId": ACCOUNT,
        "secretAccessKey": "none",
        "sessionToken": "from-login",
        "accountId": ACCOUNT,
        "expiresAt": "2999-01-01T00:00:00Z",
    });
    // The rest is for renewing the session, which is far from its end.
    let cached = json!({"accessToken": keys, "refreshToken": "unused", "clientId": "unused", "dpopKey": "unused"});
    bed.file(
        &format!("{}.json", hex::encode(Sha256::digest(&session))),
        cached.to_string(),
    );
    let config = bed.file(
        "config",
        format!("[profile ada]\nregion = {REGION}\nlogin_session = {session}\n"),
    );

    let orders = bed.function("orders", "return 1").await;
    let mut cli = bed.cli(&["history", orders.name(), "--profile", "ada"]);
    cli.command
        .env("AWS_CONFIG_FILE", config)
        .env("AWS_LOGIN_CACHE_DIRECTORY", bed.folder());
    cli.run().await.succeeded();
    assert_eq!(
        bed.calls()[0].header("x-amz-security-token"),
        Some("from-login")
    );
}

#[tokio::test]
async fn an_expired_token_is_not_taken_for_a_missing_permission() {
    let bed = Testbed::start().await;
    let expired = bed
        .on("cloudformation:DescribeStacks")
        .reject(403, "ExpiredToken");
    let output = run(&bed, &["history", "orders"]).await;
    assert_exit(
        &output,
        1,
        "cloudformation:DescribeStacks failed with ExpiredToken",
    );
    assert!(!output.stderr.contains("allow that action"));
    expired.assert_fired();
}
