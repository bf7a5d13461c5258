//! Seeing what is live, approving, rolling back for good, and freezing, knowing only a name.

use std::time::Duration;

use serde_json::{Value, json};
use testbed::codepipeline::Action;
use testbed::{ACCOUNT, Alias, Testbed, eventually};

use super::{apply, assert_exit, changed, json, manifest, run};

async fn status(bed: &Testbed, function: &str) -> Value {
    json(bed, &["status", function]).await["Aliases"][0].clone()
}

#[tokio::test]
async fn a_functions_name_is_enough_to_see_what_is_live_and_to_take_it_back() {
    let bed = Testbed::start().await;
    let (orders, billing) = (
        changed(&bed, "orders").await,
        changed(&bed, "billing").await,
    );
    let file = manifest(&bed, &[&orders, &billing], "Description: ours");
    let released = json(&bed, &["apply", &file, "--reason", "ticket 7"]).await;
    assert!(released["By"].as_str().unwrap().contains(ACCOUNT) && released["Reason"] == "ticket 7");

    let live = status(&bed, orders.name()).await;
    assert_eq!(
        json!([
            live["Version"],
            live["LastRelease"],
            live["Drifted"],
            live["Running"],
            live["Frozen"],
            live["Description"]
        ]),
        json!(["2", released["ReleaseId"], false, null, null, "ours"])
    );
    assert_eq!(
        live["CodeSha256"].as_str(),
        orders.configuration().await.code_sha256()
    );
    assert_eq!(
        json(&bed, &["status", "--manifest", &file]).await["Aliases"]
            .as_array()
            .unwrap()
            .len(),
        2
    );

    let writes = bed.calls().iter().filter(|call| call.is_write()).count();
    assert_exit(
        &run(&bed, &["rollback", orders.name(), "--dry-run"]).await,
        0,
        "would move 2 aliases",
    );
    assert_exit(
        &run(
            &bed,
            &["rollback", orders.name(), "--only", "odrers\nforged"],
        )
        .await,
        1,
        "has no function odrers forged",
    );
    assert_eq!(
        bed.calls().iter().filter(|call| call.is_write()).count(),
        writes
    );

    let back = run(&bed, &["rollback", orders.name()]).await;
    assert_exit(
        &back,
        0,
        &format!("{}:live goes back to version 1", billing.name()),
    );
    let again = run(&bed, &["rollback", orders.name()]).await;
    assert_exit(&again, 0, "has been rolled back already");
    assert!(!again.stderr.contains("goes back"), "{}", again.stderr);
    assert_eq!(
        [orders.alias("live").await, billing.alias("live").await],
        [Some(Alias::on("1")), Some(Alias::on("1"))]
    );
    assert_exit(
        &run(&bed, &["status", orders.name()]).await,
        0,
        "version 2 was rolled back, and is held",
    );
    assert_exit(
        &run(&bed, &["plan", &file]).await,
        1,
        "version 2 was rolled back",
    );
    let rollback = json(&bed, &["history", orders.name()]).await[0]["ReleaseId"]
        .as_str()
        .unwrap()
        .to_owned();
    run(&bed, &["freeze", orders.name(), "--reason", "an incident"])
        .await
        .succeeded();
    assert_exit(
        &run(&bed, &["rollback", &rollback]).await,
        1,
        "this would undo a rollback",
    );
    assert_exit(
        &run(&bed, &["history", &bed.name("odrers")]).await,
        1,
        "there is no function",
    );
}

#[tokio::test]
async fn an_alias_that_was_moved_by_hand_has_drifted_and_only_force_takes_it_back() {
    let bed = Testbed::start().await;
    let (orders, billing) = (
        changed(&bed, "orders").await,
        changed(&bed, "billing").await,
    );
    let id = apply(&bed, &manifest(&bed, &[&orders, &billing], "")).await;
    orders.publish_many(1).await;
    orders.set_alias("live", Alias::on("3")).await;
    let live = status(&bed, &format!("{}:live", orders.name())).await;
    assert_eq!(
        json!([live["Version"], live["Drifted"]]),
        json!(["3", true])
    );

    assert_exit(
        &run(&bed, &["rollback", &id[..12], "--dry-run"]).await,
        1,
        "add --force",
    );
    run(
        &bed,
        &["rollback", &id[..12], "--only", orders.name(), "--force"],
    )
    .await
    .succeeded();
    assert_eq!(
        [orders.alias("live").await, billing.alias("live").await],
        [Some(Alias::on("1")), Some(Alias::on("2"))]
    );
    assert_eq!(status(&bed, orders.name()).await["Drifted"], false);
}

const STACK: &str = "
Parameters:
  Orders: {Type: String}
  Billing: {Type: String}
  Revision: {Type: String}
Resources:
  Release:
    Type: Custom::LambdaRelease
    Properties:
      ServiceToken: !ImportValue lambda-release-ReleaseToken
      Triggers: !Ref Revision
      Alias: live
      Functions: {Orders: !Ref Orders, Billing: !Ref Billing}
Outputs:
  Orders: {Value: !GetAtt Release.Orders.Version}
  Id: {Value: !GetAtt Release.ReleaseId}";

#[tokio::test]
async fn a_colleagues_unrelated_deployment_does_not_put_a_rolled_back_version_back() {
    let bed = Testbed::start().await;
    let (orders, billing, shop) = (
        changed(&bed, "orders").await,
        changed(&bed, "billing").await,
        bed.stack("shop"),
    );
    let deploy = async |revision| {
        shop.deploy(
            STACK,
            &[
                ("Orders", orders.name()),
                ("Billing", billing.name()),
                ("Revision", revision),
            ],
        )
        .await
        .unwrap()
    };
    deploy("bad").await;
    run(
        &bed,
        &["rollback", "--stack", shop.name(), "--only", "Orders"],
    )
    .await
    .succeeded();
    billing.set_code("return 3").await;
    deploy("unrelated").await;

    assert_eq!(
        [orders.alias("live").await, billing.alias("live").await],
        [Some(Alias::on("1")), Some(Alias::on("3"))]
    );
    assert_eq!(shop.output("Orders").await, "1");
    let shown = json(&bed, &["show", &shop.output("Id").await]).await;
    assert!(
        shown["Warnings"][0]
            .as_str()
            .unwrap()
            .contains("moved without it")
            && shown["By"] == shop.id().await
    );

    deploy("nothing new").await;
    let as_viewer = bed
        .cli(&["show", "--stack", shop.name(), "--json"])
        .as_viewer()
        .run()
        .await
        .succeeded();
    assert_eq!(as_viewer.json()["ReleaseId"], shop.output("Id").await);

    orders.set_code("return 'mended'").await;
    deploy("mended").await;
    assert_eq!(orders.alias("live").await, Some(Alias::on("3")));
}

#[tokio::test]
async fn a_canary_waits_until_a_person_approves_and_promote_skips_the_rest() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    assert_exit(
        &run(&bed, &["approve", orders.name()]).await,
        1,
        "there is no release",
    );
    let file = manifest(
        &bed,
        &[&orders],
        "Steps: [{Weight: 10, Approval: 1h}, {Weight: 50, Wait: 1h}]",
    );
    let applying = bed.cli(&["apply", &file]).spawn();
    applying
        .wait_for("To let it go on: lambda-release approve")
        .await;
    let id = status(&bed, orders.name()).await["Running"].clone();
    let running = json(&bed, &["list", "--running", "--limit", "100"]).await;
    assert!(
        running
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["ReleaseId"] == id && it["AwaitingApproval"] == true)
    );
    assert_eq!(
        orders.alias("live").await,
        Some(Alias::on("1").with("2", 0.1))
    );

    assert_exit(
        &run(&bed, &["approve", orders.name(), "--gate", "1.2"]).await,
        1,
        "waits at gate 1.1",
    );
    assert_eq!(
        json(&bed, &["approve", orders.name(), "--reason", "looks fine"]).await["AwaitingApproval"],
        false
    );
    applying.wait_for("Waiting 1h").await;
    assert_exit(
        &run(&bed, &["approve", orders.name()]).await,
        1,
        "is not waiting for approval now: its wait is not over",
    );
    run(&bed, &["promote", orders.name()]).await.succeeded();
    assert_exit(&applying.finish().await, 0, "(reason: looks fine)");
    assert_eq!(orders.alias("live").await, Some(Alias::on("2")));
    assert_exit(
        &run(&bed, &["abort", orders.name()]).await,
        1,
        "no release is running on",
    );

    let announced = async || {
        Some(bed.events()).filter(|events| events.iter().any(|it| it["State"] == "Released"))
    };
    let mut states: Vec<_> = eventually("the events", announced)
        .await
        .iter()
        .map(|it| (it["Sequence"].as_u64(), it["State"].to_string()))
        .collect();
    states.sort();
    states.dedup();
    let states: Vec<_> = states
        .iter()
        .map(|(_, state)| state.trim_matches('"'))
        .collect();
    assert_eq!(
        states,
        [
            "Started",
            "Shifted",
            "AwaitingApproval",
            "Shifted",
            "Shifted",
            "Released"
        ]
    );
}

#[tokio::test]
async fn a_pipeline_says_which_command_ends_its_wait_and_refuses_one_that_outlasts_it() {
    let bed = Testbed::start().await;
    let (orders, pipeline) = (changed(&bed, "orders").await, bed.pipeline().await);
    let action = |approval: &str| {
        let manifest = format!(
            "Alias: live\nFunctions: {}\nSteps: {{Weight: 10, Approval: {approval}}}",
            orders.name()
        );
        Action::new(bed.backend().function("release-action")).parameters(manifest)
    };
    pipeline
        .fail(&action("2d"), &["Approval", "24 hours"])
        .await;

    bed.shorten_deadline("release-action", Duration::from_secs(10));
    let operator = async {
        let said = || {
            bed.calls_to("codepipeline:PutJobSuccessResult")
                .into_iter()
                .find(|it| it.mentions("lambda-release approve"))
        };
        let summary = eventually("the pipeline to wait", async || said())
            .await
            .body["executionDetails"]["summary"]
            .to_string();
        let command = summary
            .trim_matches('"')
            .split_once("lambda-release ")
            .unwrap()
            .1;
        run(&bed, &command.split(' ').collect::<Vec<_>>())
            .await
            .succeeded();
    };
    let waiting = action("1h");
    tokio::join!(pipeline.succeed(&waiting), operator);
    assert_eq!(orders.alias("live").await, Some(Alias::on("2")));
}

#[tokio::test]
async fn a_freeze_stops_every_front_door_and_says_who_why_and_until_when() {
    let bed = Testbed::start().await;
    let (orders, pipeline) = (changed(&bed, "orders").await, bed.pipeline().await);
    let file = manifest(&bed, &[&orders], "");
    assert_exit(
        &run(
            &bed,
            &[
                "freeze",
                &format!("{}:lvie", orders.name()),
                "--reason",
                "x",
            ],
        )
        .await,
        1,
        "no alias lvie",
    );
    run(
        &bed,
        &[
            "freeze",
            orders.name(),
            "--reason",
            "Black Friday",
            "--for",
            "2d",
        ],
    )
    .await
    .succeeded();
    let frozen = status(&bed, orders.name()).await["Frozen"].clone();
    let words = [
        "Black Friday",
        frozen["By"].as_str().unwrap(),
        &frozen["Until"].as_str().unwrap()[..16],
    ];

    let refused = run(&bed, &["apply", &file, "--json"]).await;
    assert_eq!(
        (refused.code, &refused.json()["FailureCode"]),
        (Some(3), &json!("Frozen"))
    );
    assert_exit(&run(&bed, &["plan", &file]).await, 1, "Black Friday");
    let properties = json!({"Alias": "live", "Functions": orders.name()});
    bed.request("release-resource", properties.clone())
        .send()
        .await
        .failed_with(&words);
    bed.request(
        "alias-resource",
        json!({"FunctionName": orders.name(), "Name": "live"}),
    )
    .send()
    .await
    .failed_with(&words);
    pipeline
        .fail(
            &Action::new(bed.backend().function("release-action")).parameters(properties),
            &words,
        )
        .await;
    assert_eq!(orders.versions().await, [1]);

    run(&bed, &["unfreeze", orders.name(), "--reason", "it is over"])
        .await
        .succeeded();
    assert_exit(
        &run(&bed, &["status", orders.name()]).await,
        0,
        "it is over",
    );
    apply(&bed, &file).await;
}

#[tokio::test]
async fn a_stack_with_two_releases_is_not_rolled_back_by_half() {
    let bed = Testbed::start().await;
    let (orders, billing, shop) = (
        changed(&bed, "orders").await,
        changed(&bed, "billing").await,
        bed.stack("shop"),
    );
    let alias = |name: &str| {
        let token = json!({"Fn::ImportValue": "lambda-release-AliasToken"});
        json!({"Type": "Custom::LambdaAlias", "Properties": {"ServiceToken": token, "FunctionName": name, "Name": "live"}})
    };
    let template =
        json!({"Resources": {"Orders": alias(orders.name()), "Billing": alias(billing.name())}});
    shop.deploy(&template.to_string(), &[]).await.unwrap();
    assert_exit(
        &run(&bed, &["rollback", "--stack", shop.name()]).await,
        1,
        "moved live: resource Billing",
    );
    assert_eq!(
        [orders.alias("live").await, billing.alias("live").await],
        [Some(Alias::on("2")), Some(Alias::on("2"))]
    );

    let frozen = json(&bed, &["freeze", "--stack", shop.name(), "--reason", "x"]).await;
    assert_eq!(frozen["Aliases"].as_array().unwrap().len(), 2);
    assert_eq!(status(&bed, billing.name()).await["Frozen"]["Reason"], "x");
    json(&bed, &["unfreeze", "--stack", shop.name()]).await;
    assert_eq!(status(&bed, billing.name()).await["Frozen"], json!(null));
}
