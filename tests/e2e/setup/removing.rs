//! `setup --remove`.

use serde_json::json;
use testbed::{Alias, Testbed};

use super::{NO_MACRO, assert_refused, cli, describe, is_protected, json, setup};
use crate::releases::{changed, reach_ten_percent};

#[tokio::test]
async fn a_backend_goes_only_once_nothing_needs_it_and_leaves_its_journal() {
    let mut bed = Testbed::start().await;
    json(setup(&bed, &bed.stage_functions(), &["--yes", NO_MACRO])).await;
    bed.use_own_backend().await;
    let name = bed.own_backend_name();
    let remove = || cli(&bed, &["setup", "--remove", "--yes"]).as_owner();

    let orders = [changed(&bed, "orders").await];
    let manifest = json!({"Alias": "live", "Functions": [orders[0].name()], "Strategy": "Canary10Percent30Minutes"});
    let file = bed.file("release.json", manifest.to_string());
    let started = json(cli(&bed, &["apply", &file, "--detach"])).await;
    let id = started["ReleaseId"].as_str().unwrap();
    reach_ten_percent(&orders).await;
    assert_refused(&remove().run().await, id);
    json(cli(&bed, &["abort", id])).await;

    let app = bed.stack("app");
    let alias = json!({
        "Type": "Custom::LambdaAlias",
        "DeletionPolicy": "Retain",
        "Properties": {"ServiceToken": bed.backend().output("AliasToken"), "FunctionName": orders[0].name(), "Name": "live"},
    });
    app.deploy(&json!({"Resources": {"Live": alias}}).to_string(), &[])
        .await
        .unwrap();
    assert_refused(
        &remove().run().await,
        &format!("Live of stack {}", app.name()),
    );

    // The retained resource sends no Delete, so the journal still has its claim.
    let import = json!({"Fn::ImportValue": format!("{name}-ReleaseAction")});
    let importer =
        json!({"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": import}});
    app.deploy(&json!({"Resources": {"Action": importer}}).to_string(), &[])
        .await
        .unwrap();
    assert_refused(&remove().run().await, app.name());
    assert!(is_protected(&bed).await);
    app.delete().await.unwrap();

    let removed = remove().run().await.succeeded();
    let journal = bed.backend().output("JournalTable");
    assert!(
        removed
            .stderr
            .contains(bed.backend().output("OperatorPolicy"))
    );
    assert!(removed.stdout.contains(journal));
    assert!(describe(&bed).await.is_none());
    let items = bed
        .dynamodb()
        .scan()
        .table_name(journal)
        .send()
        .await
        .unwrap();
    assert!(items.count() > 0);
    assert_eq!(orders[0].alias("live").await, Some(Alias::on("2")));
    let bucket = format!("lambda-release-{}-{}-an", bed.account(), bed.region());
    match bed
        .s3()
        .list_objects_v2()
        .bucket(bucket)
        .prefix(&name)
        .send()
        .await
    {
        Ok(listing) => assert_eq!(listing.contents().len(), 0),
        Err(error) => assert!(error.into_service_error().is_no_such_bucket()),
    }
    remove().run().await.succeeded();
}
