//! `Code` and `CodeFrom`, when something is wrong.

use std::fs::File;

use serde_json::json;
use testbed::codepipeline::Action;
use testbed::{Alias, Answer, BINARIES, Testbed};

use super::super::{apply, assert_exit, run};
use super::{answer, built, is_upload, manifest_of, released, uploads, with_upload_rights};

#[tokio::test]
async fn a_release_that_would_be_refused_uploads_nothing() {
    let bed = with_upload_rights().await;
    let (orders, billing) = (
        released(&bed, "orders").await,
        released(&bed, "billing").await,
    );
    let (alarm, abroad) = (
        bed.alarm("errors").await,
        bed.spoke().await.function("abroad", "pass").await,
    );
    alarm.fire().await;
    billing.set_code("return 2").await;
    billing
        .set_alias("split", Alias::on("1").with(&billing.publish().await, 0.1))
        .await;
    billing.set_alias("latest", Alias::on("$LATEST")).await;
    File::create(bed.folder().join("large.zip"))
        .unwrap()
        .set_len((250 << 20) + 1)
        .unwrap();
    let bucket = bed.upload("empty", "").await;

    let name = billing.name();
    for (entry, keys, words) in [
        (
            json!(name),
            format!("Alarms: {}", alarm.name()),
            alarm.name(),
        ),
        (json!(bed.name("missing")), String::new(), "Check the name"),
        (
            json!({"FunctionName": name, "Code": "nowhere"}),
            String::new(),
            "no such file or folder",
        ),
        (
            json!({"FunctionName": name, "Code": "dist/index.py"}),
            String::new(),
            "it is not a zip",
        ),
        (
            json!({"FunctionName": name, "Code": "large.zip"}),
            String::new(),
            "limit of 250 MB",
        ),
        (
            json!({"FunctionName": name, "Code": format!("s3://{bucket}/gone.zip")}),
            String::new(),
            "NoSuchKey",
        ),
        (
            json!({"FunctionName": name, "Code": "dist", "CodeSha256": "0".repeat(64)}),
            String::new(),
            "CodeSha256 asks",
        ),
        (
            json!({"FunctionName": name, "CodeFrom": format!("{name}:split")}),
            String::new(),
            "on one version",
        ),
        (
            json!({"FunctionName": name, "CodeFrom": format!("{name}:gone")}),
            String::new(),
            "does not exist",
        ),
        (
            json!({"FunctionName": name, "Code": "dist", "Alias": "latest"}),
            String::new(),
            "would go live unchecked",
        ),
        (
            json!({"FunctionName": abroad.arn(), "Code": "dist"}),
            String::new(),
            "your own credentials",
        ),
    ] {
        let file = manifest_of(
            &bed,
            "release.yaml",
            &[built(&bed, &orders, "dist", "new"), entry],
            &keys,
        );
        assert_exit(&run(&bed, &["apply", &file]).await, 1, words);
    }
    assert!(!bed.calls().iter().any(|call| call.is_write()));

    // Only the new code would move this alias.
    run(&bed, &["freeze", orders.name(), "--reason", "Stocktaking"])
        .await
        .succeeded();
    let file = manifest_of(
        &bed,
        "release.yaml",
        &[built(&bed, &orders, "dist", "new")],
        "",
    );
    assert_exit(&run(&bed, &["apply", &file]).await, 1, "Stocktaking");
    assert!(uploads(&bed).is_empty());
}

#[tokio::test]
async fn a_function_that_may_not_be_changed_or_a_bad_download_is_found_before_any_upload() {
    let bed = with_upload_rights().await;
    let (orders, billing) = (
        released(&bed, "orders").await,
        released(&bed, "billing").await,
    );
    let from =
        json!({"FunctionName": billing.name(), "CodeFrom": format!("{}:live", orders.name())});
    let file = manifest_of(
        &bed,
        "release.yaml",
        &[built(&bed, &orders, "dist", "new"), from],
        "",
    );

    let denied = bed
        .on("lambda:UpdateFunctionCode")
        .about(billing.name())
        .deny();
    let refused = run(&bed, &["apply", &file]).await;
    assert_exit(&refused, 1, "The operator policy alone cannot change code");
    assert_exit(&refused, 1, "No alias has moved, and no code was changed.");
    denied.assert_fired();

    let other = bed.on("lambda:GetFunction").about("Qualifier=1").always();
    let other =
        other.edit(|it| it["Configuration"]["CodeSha256"] = format!("{}=", "A".repeat(43)).into());
    assert_exit(
        &run(&bed, &["apply", &file]).await,
        1,
        "the download has the hash",
    );
    other.assert_fired();
    assert!(uploads(&bed).is_empty());
}

#[tokio::test]
async fn a_failed_upload_moves_no_alias_and_says_which_functions_have_new_code() {
    let bed = with_upload_rights().await;
    let (orders, billing) = (
        released(&bed, "orders").await,
        released(&bed, "billing").await,
    );
    let entries = [
        built(&bed, &orders, "dist", "new"),
        built(&bed, &billing, "dist", "new"),
    ];
    let file = manifest_of(&bed, "release.yaml", &entries, "");
    let full = bed
        .on("lambda:UpdateFunctionCode")
        .about(billing.name())
        .when(is_upload)
        .times(2);
    let full = full.reject(400, "CodeStorageExceededException");

    let failed = run(&bed, &["apply", &file, "--json"]).await;
    assert_exit(
        &failed,
        1,
        &format!("These have new code on $LATEST: {}.", orders.name()),
    );
    let error = &failed.json()["Error"];
    assert_eq!(
        (&error["NewCode"], &error["MaybeNewCode"]),
        (&json!([orders.arn()]), &json!([]))
    );
    assert_eq!(
        [
            answer(&orders, "$LATEST").await,
            answer(&billing, "$LATEST").await
        ],
        ["new", "old"]
    );
    assert_eq!(
        [orders.alias("live").await, billing.alias("live").await],
        [Some(Alias::on("1")), Some(Alias::on("1"))]
    );
    assert!(bed.executions().is_empty());
    full.assert_fired();
    full.lift();

    apply(&bed, &file).await;
    assert_eq!(
        uploads(&bed)
            .iter()
            .filter(|call| call.function == orders.name())
            .count(),
        1
    );
    assert_eq!(
        [
            answer(&orders, "live").await,
            answer(&billing, "live").await
        ],
        ["new", "new"]
    );
}

#[tokio::test]
async fn an_upload_that_outlasts_its_signature_is_told_to_go_through_s3() {
    let bed = with_upload_rights().await;
    let orders = released(&bed, "orders").await;
    let file = manifest_of(
        &bed,
        "release.yaml",
        &[built(&bed, &orders, "dist", "new")],
        "",
    );
    let late = bed.on("lambda:UpdateFunctionCode").always().answer(|call| {
        let message = "Signature expired: 20270101T000000Z is now earlier than 20270101T000100Z";
        Answer::error(call, 403, "InvalidSignatureException", message)
    });
    assert_exit(&run(&bed, &["apply", &file]).await, 1, "Copy the zip to S3");
    late.assert_fired();
}

#[tokio::test]
async fn someone_elses_code_is_neither_overwritten_nor_released() {
    let bed = with_upload_rights().await;
    let orders = released(&bed, "orders").await;
    let file = manifest_of(
        &bed,
        "release.yaml",
        &[built(&bed, &orders, "dist", "new")],
        "",
    );
    let deploy_before = async |action: &str, word: &str| {
        let held = bed.on(action).always().hold();
        let applying = bed.cli(&["apply", &file]).spawn();
        held.fired().await;
        orders.set_code(&format!("return '{word}'")).await;
        held.lift();
        applying.finish().await
    };

    let refused = deploy_before("lambda:UpdateFunctionCode", "theirs").await;
    assert_exit(
        &refused,
        1,
        "someone else changed the function since it was checked",
    );
    assert_eq!(answer(&orders, "$LATEST").await, "theirs");

    assert_exit(
        &deploy_before("states:StartExecution", "theirs again").await,
        3,
        "CodeSha256 asks for",
    );
    assert_eq!(
        (orders.alias("live").await, orders.versions().await),
        (Some(Alias::on("1")), vec![1])
    );
}

#[tokio::test]
async fn code_that_lambda_cannot_use_and_an_interrupted_upload_start_no_release() {
    let bed = with_upload_rights().await;
    let orders = released(&bed, "orders").await;
    let file = manifest_of(
        &bed,
        "release.yaml",
        &[built(&bed, &orders, "dist", "new")],
        "",
    );

    let hung = bed.on("lambda:UpdateFunctionCode").hang();
    let applying = bed.cli(&["apply", &file]).spawn();
    hung.fired().await;
    applying.terminate();
    assert_exit(
        &applying.finish().await,
        1,
        &format!("These may have new code on $LATEST: {}.", orders.name()),
    );

    let failed = bed.on("lambda:GetFunction").always().edit(|it| {
        it["Configuration"]["LastUpdateStatus"] = "Failed".into();
        it["Configuration"]["LastUpdateStatusReason"] = "The zip is not signed.".into();
    });
    assert_exit(
        &run(&bed, &["apply", &file]).await,
        1,
        "Lambda could not use the code: The zip is not signed",
    );
    failed.assert_fired();
    assert!(bed.executions().is_empty());
}

#[tokio::test]
async fn stacks_and_pipelines_refuse_code_and_no_role_of_the_backend_may_change_it() {
    let bed = Testbed::start().await;
    let (orders, pipeline) = (released(&bed, "orders").await, bed.pipeline().await);
    let words = ["works only with lambda-release apply"];
    let settings = json!({"Alias": "live", "Functions": {orders.name(): {"Code": "dist"}}});
    bed.request("release-resource", settings.clone())
        .send()
        .await
        .failed_with(&words);
    pipeline
        .fail(
            &Action::new(bed.backend().function("release-action")).parameters(settings),
            &words,
        )
        .await;
    let settings = json!({"Functions": {orders.name(): {"CodeFrom": "staging:live"}}});
    pipeline
        .fail(
            &Action::new(bed.backend().function("version-action")).parameters(settings),
            &words,
        )
        .await;

    for binary in BINARIES.into_iter().chain(["lambda-release"]) {
        assert!(
            !bed.backend()
                .allows(binary, "lambda:UpdateFunctionCode", &orders.arn()),
            "{binary}"
        );
    }
    assert!(
        !bed.spoke_grants()
            .await
            .iter()
            .any(|action| action.contains("UpdateFunction") || action.contains('*'))
    );
}
