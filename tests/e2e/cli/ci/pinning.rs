//! `plan --out`.

use serde_json::json;
use testbed::{Alias, Testbed};

use super::super::{apply, assert_exit, changed, json, run};
use super::{answer, built, manifest_of, released, uploads, with_upload_rights};

#[tokio::test]
async fn a_pinned_manifest_releases_the_code_that_the_plan_saw_or_nothing() {
    let bed = with_upload_rights().await;
    let (orders, billing) = (
        released(&bed, "orders").await,
        changed(&bed, "billing").await,
    );
    let search = changed(&bed, "search").await;
    search
        .set_alias("staging", Alias::on(&search.publish().await))
        .await;
    let entries = [
        built(&bed, &orders, "dist", "planned"),
        json!({"FunctionName": billing.name(), "DependsOn": [orders.name(), "left-out"]}),
        json!({"FunctionName": search.name(), "FromAlias": "${FROM}"}),
        json!({"FunctionName": "left-out", "Code": "never-built"}),
    ];
    let file = manifest_of(&bed, "release.yaml", &entries, "Exclude: left-out");
    let pinned = bed.file("plans/pinned.json", "");
    let plan = async |out: &str| {
        run(
            &bed,
            &["plan", &file, "--var", "FROM=staging", "--out", out],
        )
        .await
    };
    assert_exit(
        &plan("release.yaml").await,
        1,
        "--out names the manifest itself",
    );
    assert_exit(
        &plan("plans/pinned.json").await,
        0,
        "lambda-release apply plans/pinned.json",
    );
    let functions = json(&bed, &["check", &pinned]).await["Functions"].take();
    assert_eq!(functions[orders.name()]["Code"], "../dist");
    assert_eq!(
        functions[billing.name()]["DependsOn"],
        json!([orders.name(), search.name()])
    );

    built(&bed, &orders, "dist", "rebuilt");
    billing.set_code("return 3").await;
    let refused = run(&bed, &["apply", &pinned]).await;
    assert_exit(
        &refused,
        1,
        &format!("{}: ../dist has the hash", orders.name()),
    );
    assert_exit(
        &refused,
        1,
        &format!("{}: version $LATEST has the code", billing.name()),
    );
    assert!(uploads(&bed).is_empty());

    built(&bed, &orders, "dist", "planned");
    billing.set_code("return 2").await;
    search.set_code("return 3").await;
    search
        .set_alias("staging", Alias::on(&search.publish().await))
        .await;
    apply(&bed, &pinned).await;
    let answers = [
        answer(&orders, "live").await,
        answer(&billing, "live").await,
        answer(&search, "live").await,
    ];
    assert_eq!(json!(answers), json!(["planned", 2, 2]));
}

#[tokio::test]
async fn a_stack_is_pinned_function_by_function_and_a_refused_plan_writes_nothing() {
    let bed = Testbed::start().await;
    let app = bed.stack("app");
    app.deploy(
        include_str!("../../../../examples/app/template.yaml"),
        &[("Revision", "first")],
    )
    .await
    .unwrap();
    let function = bed.function_named(&app.output("Function").await);
    let file = bed.file(
        "release.yaml",
        format!("Alias: blue\nStackName: {}\nAlarms: ${{ALARM}}", app.name()),
    );
    let alarm = format!("ALARM={}", bed.name("errors"));
    let arguments = ["plan", &file, "--var", &alarm, "--out", "pinned.json"];

    assert_exit(&run(&bed, &arguments).await, 1, "would be refused");
    assert!(!bed.folder().join("pinned.json").exists());
    bed.alarm("errors").await;
    json(&bed, &arguments).await;
    let pinned = json(&bed, &["check", "pinned.json"]).await;
    let mut entries = pinned["Functions"].as_object().unwrap().values();
    let entry = entries
        .find(|entry| entry["FunctionName"] == function.name())
        .unwrap();
    assert_eq!(
        entry["CodeSha256"].as_str(),
        function.configuration().await.code_sha256()
    );
    assert!(pinned["StackName"].is_null());
    assert_exit(
        &run(&bed, &["status", "--manifest", &file, "--var", &alarm]).await,
        0,
        function.name(),
    );
}

#[tokio::test]
async fn a_fleet_is_pinned_only_if_every_target_has_the_same_code() {
    let bed = Testbed::start().await;
    let (here, there) = (
        bed.function("orders", "pass").await,
        bed.in_region("eu-west-1")
            .function("orders", "return 2")
            .await,
    );
    let targets = format!(
        "Targets: {{AccountId: '{}', Regions: [{}, eu-west-1]}}",
        bed.account(),
        bed.region()
    );
    let file = manifest_of(&bed, "release.yaml", &[json!(here.name())], &targets);
    let arguments = ["plan", &file, "--out", "pinned.json"];
    assert_exit(
        &run(&bed, &arguments).await,
        1,
        "does not have the same code in every target",
    );

    let same = testbed::zip(&[("index.py", b"def handler(event, context): pass")]);
    for site in [bed.in_region(bed.region()), bed.in_region("eu-west-1")] {
        let update = site
            .lambda()
            .update_function_code()
            .function_name(here.name());
        update.zip_file(same.clone().into()).send().await.unwrap();
    }
    json(&bed, &arguments).await;
    apply(&bed, "pinned.json").await;
    assert_eq!(
        [here.alias("live").await, there.alias("live").await],
        [Some(Alias::on("1")), Some(Alias::on("1"))]
    );
}

#[tokio::test]
async fn a_pinned_manifest_is_not_written_into_the_folder_that_it_pins() {
    let bed = Testbed::start().await;
    let orders = released(&bed, "orders").await;
    let file = manifest_of(
        &bed,
        "release.yaml",
        &[built(&bed, &orders, "dist", "new")],
        "",
    );
    assert_exit(
        &run(&bed, &["plan", &file, "--out", "dist/pinned.json"]).await,
        1,
        "lies inside the folder dist",
    );
    assert!(!bed.folder().join("dist/pinned.json").exists());
}
