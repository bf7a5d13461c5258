//! `Code` and `CodeFrom`, when all goes well.

use aws_sdk_lambda::types::{FunctionCode, PackageType};
use serde_json::json;
use testbed::{ACCOUNT, Alias, Function, REGION, Testbed, eventually, zip};

use super::super::{apply, assert_exit, json, run};
use super::{answer, built, manifest_of, released, uploads, with_upload_rights};

#[tokio::test]
async fn a_folder_goes_to_staging_and_exactly_that_code_on_to_production_and_neither_is_uploaded_twice()
 {
    let bed = with_upload_rights().await;
    let (staging, production) = (
        released(&bed, "staging").await,
        released(&bed, "production").await,
    );
    let first = manifest_of(
        &bed,
        "staging.yaml",
        &[built(&bed, &staging, "dist", "new")],
        "",
    );
    let from =
        json!({"FunctionName": production.name(), "CodeFrom": format!("{}:live", staging.name())});
    let second = manifest_of(&bed, "production.yaml", &[from], "");

    let planned = run(&bed, &["plan", &first]).await;
    assert!(
        !planned.stdout.contains("Warning"),
        "nothing calls $LATEST: {}",
        planned.stdout
    );
    assert_exit(&planned, 0, "1 of 1 alias would move");
    assert!(!bed.calls().iter().any(|call| call.is_write()));

    let applied = run(&bed, &["apply", &first, "--json"]).await.succeeded();
    assert!(
        applied
            .stderr
            .contains(&format!("{}: uploaded dist (1 KB)", staging.name())),
        "{}",
        applied.stderr
    );
    let hash = staging.configuration().await.code_sha256.unwrap();
    assert_eq!(
        applied.json()["Uploads"],
        json!([{"FunctionArn": staging.arn(), "From": "dist", "CodeSha256": hash}])
    );
    assert_eq!(
        bed.calls_to("lambda:PublishVersion")[0].body["CodeSha256"],
        hash
    );

    // The alias counts, and not what has been deployed since.
    staging.set_code("return 'untested'").await;
    apply(&bed, &second).await;
    assert_eq!(production.configuration().await.code_sha256, Some(hash));
    assert_eq!(answer(&production, "live").await, "new");
    apply(&bed, &second).await;
    assert_eq!(uploads(&bed).len(), 2);

    apply(&bed, &first).await;
    let versions = staging.versions().await;
    built(&bed, &staging, "dist", "new");
    assert_exit(
        &run(&bed, &["apply", &first]).await,
        0,
        "already has the code of dist",
    );
    assert_eq!(
        (uploads(&bed).len(), staging.versions().await),
        (3, versions)
    );
    assert_eq!(production.versions().await, [1, 2]);
    assert!(
        uploads(&bed)
            .iter()
            .all(|call| call.binary == "lambda-release" && call.body["RevisionId"].is_string())
    );
}

#[tokio::test]
async fn a_zip_an_object_and_another_accounts_version_are_shipped_together_and_only_once() {
    let bed = with_upload_rights().await;
    let code = |word: &str| {
        zip(&[(
            "index.py",
            format!("def handler(e, c): return '{word}'").as_bytes(),
        )])
    };
    let (zipped, stored) = (
        released(&bed, "zipped").await,
        released(&bed, "stored").await,
    );
    let far = bed
        .in_region("eu-west-1")
        .function("far", "return 'old'")
        .await;
    let abroad = bed
        .spoke()
        .await
        .function("source", "return 'abroad'")
        .await;
    bed.file("manifests/build output/orders.zip", code("zip"));
    let bucket = bed.upload("builds/a b.zip", code("object")).await;
    let entries = [
        json!({"FunctionName": zipped.name(), "code": "build output\\orders.zip"}),
        json!({"FunctionName": stored.name(), "Code": format!("s3://{bucket}/builds/a b.zip")}),
        json!({"FunctionName": far.arn(), "CodeFrom": format!("{}:{}", abroad.arn(), abroad.publish().await)}),
    ];
    let file = manifest_of(&bed, "manifests/release.yaml", &entries, "");

    apply(&bed, &file).await;
    apply(&bed, &file).await;
    for (function, word) in [(&zipped, "zip"), (&stored, "object"), (&far, "abroad")] {
        assert_eq!(answer(function, "live").await, word);
    }
    assert_eq!(uploads(&bed).len(), 3);
}

#[tokio::test]
async fn a_stacks_function_is_given_code_by_its_logical_id() {
    let bed = with_upload_rights().await;
    let app = bed.stack("app");
    app.deploy(
        include_str!("../../../../examples/app/template.yaml"),
        &[("Revision", "first")],
    )
    .await
    .unwrap();
    let function = bed.function_named(&app.output("Function").await);
    built(&bed, &function, "dist", "new");

    let first = run(&bed, &["init", "--stack", app.name()])
        .await
        .succeeded()
        .stdout;
    let key = first
        .lines()
        .find_map(|line| line.strip_suffix(&format!(" is {}", function.name())))
        .expect(&first);
    let key = key.trim_start_matches(['#', ' ']);
    let text = first.replace(
        "Alias: live",
        &format!("Alias: blue\nFunctions: {{{key}: {{Code: dist}}}}"),
    );
    apply(&bed, &bed.file("release.yaml", text)).await;
    assert_eq!(answer(&function, "blue").await, "new");
}

async fn image_function(bed: &Testbed, name: &str, image: &str) -> Function {
    let function = bed.function_named(&bed.name(name));
    let create = bed
        .lambda()
        .create_function()
        .function_name(function.name())
        .package_type(PackageType::Image);
    let create = create.role(format!("arn:aws:iam::{ACCOUNT}:role/target"));
    create
        .code(FunctionCode::builder().image_uri(image).build())
        .send()
        .await
        .unwrap();
    let is_active = async || {
        function
            .configuration()
            .await
            .state
            .filter(|state| state.as_str() == "Active")
    };
    eventually("the function to be created", is_active).await;
    function
}

#[tokio::test]
async fn an_image_is_shipped_by_tag_and_promoted_and_pinned_by_digest() {
    let bed = with_upload_rights().await;
    let repository = format!("{ACCOUNT}.dkr.ecr.{REGION}.amazonaws.com/orders");
    let old = format!("{repository}:old");
    let (staging, production) = tokio::join!(
        image_function(&bed, "staging", &old),
        image_function(&bed, "production", &old)
    );
    let tagged = json!({"FunctionName": staging.name(), "Code": format!("{repository}:ab")});
    let first = manifest_of(&bed, "staging.yaml", &[tagged], "");
    assert_exit(
        &run(&bed, &["plan", &first, "--out", "pinned.json"]).await,
        1,
        "Name the image by @sha256:DIGEST",
    );
    let digest = "6162".repeat(16);
    assert_eq!(
        json(&bed, &["apply", &first]).await["Uploads"][0]["CodeSha256"],
        digest
    );

    let from =
        json!({"FunctionName": production.name(), "CodeFrom": format!("{}:live", staging.name())});
    let second = manifest_of(&bed, "production.yaml", &[from], "");
    json(&bed, &["plan", &second, "--out", "pinned.json"]).await;
    apply(&bed, "pinned.json").await;
    // With no Code, it is the backend that compares Lambda's hex with the manifest's hash.
    let plain = json!({"FunctionName": production.name(), "CodeSha256": digest});
    apply(&bed, &manifest_of(&bed, "plain.yaml", &[plain], "")).await;
    apply(&bed, &second).await;
    let images: Vec<_> = uploads(&bed)
        .iter()
        .map(|call| call.body["ImageUri"].clone())
        .collect();
    assert_eq!(
        images,
        [
            format!("{repository}:ab"),
            format!("{repository}@sha256:{digest}")
        ]
    );
    assert_eq!(production.alias("live").await, Some(Alias::on("1")));

    let far = format!("{ACCOUNT}.dkr.ecr.ap-south-1.amazonaws.com/orders:ab");
    let far = json!({"FunctionName": staging.name(), "Code": far});
    let far = manifest_of(&bed, "far.yaml", &[far], "");
    let refused = run(&bed, &["plan", &far]).await;
    assert_exit(&refused, 1, "only from its own Region");

    let folder = manifest_of(
        &bed,
        "folder.yaml",
        &[built(&bed, &staging, "dist", "new")],
        "",
    );
    assert_exit(
        &run(&bed, &["apply", &folder]).await,
        1,
        "it is a zip, and the function takes an image",
    );
}

#[tokio::test]
async fn an_upload_shows_its_progress_and_survives_a_lost_answer() {
    let bed = with_upload_rights().await;
    let orders = released(&bed, "orders").await;
    let file = manifest_of(
        &bed,
        "release.yaml",
        &[built(&bed, &orders, "dist", "new")],
        "",
    );
    let (held, lost) = (
        bed.on("lambda:UpdateFunctionCode").hold(),
        bed.on("lambda:UpdateFunctionCode").lose_reply(),
    );
    let applying = bed.cli(&["apply", &file]).spawn();
    applying
        .wait_for(&format!("{}: uploading dist (1 KB): 100%", orders.name()))
        .await;
    held.fired().await;
    held.lift();
    applying.finish().await.succeeded();
    lost.assert_fired();
    assert_eq!(answer(&orders, "live").await, "new");
}

#[tokio::test]
async fn new_code_mends_a_function_whose_last_update_failed() {
    let bed = with_upload_rights().await;
    let orders = bed.function("orders", "return 'old'").await;
    let file = manifest_of(
        &bed,
        "release.yaml",
        &[built(&bed, &orders, "dist", "new")],
        "",
    );
    let broken = bed
        .on("lambda:GetFunction")
        .always()
        .edit(|it| it["Configuration"]["LastUpdateStatus"] = "Failed".into());
    bed.on("lambda:UpdateFunctionCode").before(move || {
        broken.lift();
        async {}
    });
    apply(&bed, &file).await;
    assert_eq!(answer(&orders, "live").await, "new");
}

#[tokio::test]
async fn on_a_terminal_an_upload_is_redrawn_in_place() {
    let bed = with_upload_rights().await;
    let orders = released(&bed, "orders").await;
    let file = manifest_of(
        &bed,
        "release.yaml",
        &[built(&bed, &orders, "dist", "new")],
        "",
    );
    let held = bed.on("lambda:UpdateFunctionCode").hold();
    let applying = bed.cli(&["apply", &file]).on_a_terminal().spawn();
    held.fired().await;
    applying.wait_for("uploading dist (1 KB): 100%").await;
    applying.wait_for("\x1b[2K").await;
    held.lift();
    assert_eq!(
        applying
            .finish()
            .await
            .stdout
            .matches("uploaded dist (1 KB)")
            .count(),
        1
    );
}
