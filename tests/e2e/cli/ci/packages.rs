//! What is looked at before an upload: the package, the function that gets it, and the callers of `$LATEST`.

use serde_json::{Value, json};
use testbed::{ACCOUNT, Alias, Function, Testbed, zip};

use super::super::{apply, assert_exit, json, run};
use super::{answer, built, manifest_of, released, uploads, with_upload_rights};

const HOOK: &str = "BeforeTraffic: {Function: Orders}";

fn keyed(bed: &Testbed, entry: &Value, keys: &str) -> String {
    let text = format!("Alias: live\nFunctions: {{Orders: {entry}}}\n{keys}\n");
    bed.file("release.yaml", text)
}

async fn grant(bed: &Testbed, function: &Function, qualifier: Option<&str>, rule: &str) {
    bed.lambda()
        .add_permission()
        .function_name(function.name())
        .set_qualifier(qualifier.map(From::from))
        .statement_id(format!("{}{rule}", qualifier.unwrap_or_default()))
        .action("lambda:InvokeFunction")
        .principal("events.amazonaws.com")
        .source_arn(format!("arn:aws:events:us-east-1:{ACCOUNT}:rule/{rule}"))
        .send()
        .await
        .unwrap();
}

#[tokio::test]
async fn a_secret_is_refused_until_it_is_left_out_and_plan_lists_what_is_shipped() {
    let bed = with_upload_rights().await;
    let orders = released(&bed, "orders").await;
    let file = keyed(&bed, &built(&bed, &orders, "dist", "new"), "");
    bed.file("dist/.env", "PASSWORD=1");
    assert_exit(&run(&bed, &["apply", &file]).await, 1, ": .env. List them");
    assert!(uploads(&bed).is_empty());

    bed.file("dist/.lambdaignore", ".env\n");
    let planned = json(&bed, &["plan", &file, "--files"]).await;
    assert_eq!(planned["Files"], json!({"dist": ["index.py"]}));
    let planned = run(&bed, &["plan", &file, "--files"]).await;
    assert_exit(&planned, 0, "dist holds 1 file:\n  index.py");

    bed.file("orders.zip", zip(&[("index.py", b""), (".env", b"A=1")]));
    let entry = json!({"FunctionName": orders.name(), "Code": "orders.zip"});
    let planned = run(&bed, &["plan", &keyed(&bed, &entry, "")]).await;
    assert_exit(&planned, 0, "may hold secrets");
}

#[tokio::test]
async fn code_that_cannot_start_is_refused_from_every_source() {
    let bed = with_upload_rights().await;
    let orders = released(&bed, "orders").await;
    let staging = bed.function("staging", "return 1").await;
    let request = bed.lambda().update_function_configuration();
    let request = request.function_name(staging.name()).handler("app.main");
    request.send().await.unwrap();
    let nested = zip(&[("orders/index.py", b"")]);
    bed.file("dist/orders/index.py", "");
    bed.file("nested.zip", &nested);
    let bucket = bed.upload("nested.zip", nested).await;
    let misplaced = "no index.py for the handler index.handler, but it has orders/index.py";
    for (key, source, words) in [
        ("Code", "dist".to_owned(), misplaced),
        ("Code", "nested.zip".to_owned(), misplaced),
        ("Code", format!("s3://{bucket}/nested.zip"), misplaced),
        (
            "CodeFrom",
            format!("{}:$LATEST", staging.name()),
            "starts at the handler app.main",
        ),
    ] {
        let entry = json!({"FunctionName": orders.name(), key: source});
        let file = manifest_of(&bed, "release.yaml", &[entry], "");
        assert_exit(&run(&bed, &["apply", &file]).await, 1, words);
    }
    assert!(uploads(&bed).is_empty());
}

#[tokio::test]
async fn only_a_variable_that_loads_code_excuses_a_missing_handler() {
    let bed = with_upload_rights().await;
    let orders = released(&bed, "orders").await;
    bed.file("dist/other.py", "");
    let file = keyed(
        &bed,
        &json!({"FunctionName": orders.name(), "Code": "dist"}),
        "",
    );
    for (name, value, exit_code) in [
        ("NODE_OPTIONS", "--enable-source-maps", 1),
        (
            "JAVA_TOOL_OPTIONS",
            "-XX:+TieredCompilation -XX:TieredStopAtLevel=1",
            1,
        ),
        ("NODE_OPTIONS", "--enable-source-maps --import=tsx", 0),
        ("JAVA_TOOL_OPTIONS", "-Xbootclasspath/a:/mnt/app.jar", 0),
        ("PYTHONPATH", "/mnt/code", 0),
    ] {
        orders.set_environment(&[(name, value)]).await;
        assert_exit(
            &run(&bed, &["plan", &file]).await,
            exit_code,
            "it has no index.py",
        );
    }
}

#[tokio::test]
async fn code_from_a_function_that_reads_its_code_from_s3_names_that_object() {
    let bed = with_upload_rights().await;
    let orders = released(&bed, "orders").await;
    let staging = bed.function("staging", "return 1").await;
    let code = zip(&[("index.py", b"def handler(e, c): return 'staged'")]);
    let bucket = bed.upload("staged.zip", code.clone()).await;
    let update = bed
        .lambda()
        .update_function_code()
        .function_name(staging.name());
    update.zip_file(code.into()).send().await.unwrap();
    let source = format!("{}:{}", staging.name(), staging.publish().await);
    let location = json!({"ResolvedS3Object": {"S3Bucket": bucket, "S3Key": "staged.zip"}});
    let reads = bed.on("lambda:GetFunction").about(staging.name()).always();
    let referenced = reads.edit(move |found| found["Code"] = location.clone());

    let entry = json!({"FunctionName": orders.name(), "CodeFrom": source});
    apply(&bed, &keyed(&bed, &entry, "")).await;
    referenced.assert_fired();
    assert_eq!(uploads(&bed)[0].body["S3Key"], "staged.zip");
    assert_eq!(answer(&orders, "live").await, "staged");
}

#[tokio::test]
async fn code_from_warns_of_another_runtime_and_names_a_key_that_withholds_the_code() {
    let bed = with_upload_rights().await;
    let orders = released(&bed, "orders").await;
    let staging = bed.function("staging", "return 1").await;
    let source = format!("{}:{}", staging.name(), staging.publish().await);
    let file = keyed(
        &bed,
        &json!({"FunctionName": orders.name(), "CodeFrom": source}),
        "",
    );
    let trap = bed.on("lambda:GetFunction").about(staging.name()).always();
    let edited = trap.edit(|found| {
        found["Configuration"]["Runtime"] = "python3.9".into();
        found["Code"] =
            json!({"Error": {"ErrorCode": "KMSAccessDenied", "Message": "The key is denied."}});
    });
    let planned = run(&bed, &["plan", &file]).await;
    assert_exit(&planned, 0, "that code runs on python3.9");
    let refused = run(&bed, &["apply", &file]).await;
    assert_exit(&refused, 1, "Lambda withholds it: The key is denied");
    edited.assert_fired();
}

#[tokio::test]
async fn an_upload_that_would_bypass_a_hook_is_refused_unless_its_entry_allows_that() {
    let bed = with_upload_rights().await;
    let orders = released(&bed, "orders").await;
    let queues = bed.stack("queues");
    let template = "{Resources: {Jobs: {Type: 'AWS::SQS::Queue'}}, Outputs: {Jobs: {Value: !GetAtt Jobs.Arn}}}";
    queues
        .deploy(&format!("---\n{template}"), &[])
        .await
        .unwrap();
    let queue = queues.output("Jobs").await;
    let mapping = bed.lambda().create_event_source_mapping();
    let mapping = mapping
        .function_name(orders.name())
        .event_source_arn(&queue);
    let mapping = mapping.enabled(false).send().await.unwrap();
    grant(&bed, &orders, None, "moved").await;
    grant(&bed, &orders, Some("live"), "moved").await;
    let mut entry = built(&bed, &orders, "dist", "new");
    let planned = json(&bed, &["plan", &keyed(&bed, &entry, HOOK)]).await;
    assert_eq!(planned["Warnings"], json!([]));

    let update = bed.lambda().update_event_source_mapping();
    let update = update.set_uuid(mapping.uuid).enabled(true);
    update.send().await.unwrap();
    grant(&bed, &orders, None, "nightly").await;
    orders.set_alias("dev", Alias::on("$LATEST")).await;
    let callers = format!(
        "the event source {queue}, the alias dev, events.amazonaws.com by the permission nightly"
    );
    let refused = run(&bed, &["apply", &keyed(&bed, &entry, HOOK)]).await;
    assert_exit(&refused, 1, &format!("{callers}. Point them at the alias"));
    assert!(uploads(&bed).is_empty());
    let unprotected = run(&bed, &["plan", &keyed(&bed, &entry, "")]).await;
    assert_exit(&unprotected, 0, &callers);

    entry["AllowLatest"] = "True".into();
    let file = keyed(&bed, &entry, HOOK);
    json(&bed, &["plan", &file, "--out", "pinned.json"]).await;
    apply(&bed, "pinned.json").await;
    assert_eq!(answer(&orders, "live").await, "new");
}

#[tokio::test]
async fn a_zip_over_50_mb_goes_through_the_bucket() {
    let bed = with_upload_rights().await;
    let orders = released(&bed, "orders").await;
    let code = zip(&[("index.py", b"def handler(e, c): return 'large'")]);
    // A zip may begin with anything, as a self-extracting one does.
    bed.file("large.zip", [vec![0; 50 << 20], code].concat());
    let file = keyed(
        &bed,
        &json!({"FunctionName": orders.name(), "Code": "large.zip"}),
        "",
    );
    assert_exit(&run(&bed, &["apply", &file]).await, 1, "Pass --bucket NAME");

    let bucket = bed.upload("empty", "").await;
    for _ in 0..2 {
        run(&bed, &["apply", &file, "--bucket", &bucket])
            .await
            .succeeded();
    }
    assert_eq!(answer(&orders, "live").await, "large");
    assert_eq!(bed.calls_to("s3:PutObject").len(), 1);
    assert_eq!(uploads(&bed)[0].body["S3Bucket"], bucket);
}

#[tokio::test]
async fn a_function_that_reads_its_code_from_s3_keeps_doing_so() {
    let bed = with_upload_rights().await;
    let orders = released(&bed, "orders").await;
    let file = keyed(&bed, &built(&bed, &orders, "dist", "new"), "");
    let referenced = bed.on("lambda:GetFunction").always().edit(|found| {
        found["Code"]["ResolvedS3Object"] = json!({"S3Bucket": "code", "S3Key": "old.zip"});
    });
    assert_exit(
        &run(&bed, &["apply", &file]).await,
        1,
        "REFERENCE. Pass --bucket",
    );
    let bucket = bed.upload("empty", "").await;
    run(&bed, &["apply", &file, "--bucket", &bucket])
        .await
        .succeeded();
    assert_eq!(uploads(&bed)[0].body["S3ObjectStorageMode"], "REFERENCE");
    referenced.assert_fired();
}

#[tokio::test]
async fn a_function_that_can_have_no_provisioned_concurrency_is_released() {
    let bed = with_upload_rights().await;
    let orders = released(&bed, "orders").await;
    let file = keyed(&bed, &built(&bed, &orders, "dist", "new"), "");
    let reads = bed.on("lambda:GetProvisionedConcurrencyConfig").always();
    let rejected = reads.reject(400, "InvalidParameterValueException");
    apply(&bed, &file).await;
    rejected.assert_fired();
    assert_eq!(answer(&orders, "live").await, "new");
}
