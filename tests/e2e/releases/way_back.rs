//! What the command line and a stack make of a way back that meets trouble.

use serde_json::json;
use testbed::{Alias, Answer, Function, Testbed};

use super::{all_on, apply_detached, live, manifest, manifest_file, reach_ten_percent, shop};

const CANARY: &str = "Canary10Percent30Minutes";

fn says(output: &testbed::CliOutput, code: i32, function: &Function, words: &str) {
    let named = format!("{} alias live {words}", function.name());
    assert!(
        output.code == Some(code) && output.stdout.contains(&named),
        "wanted {code} and {named:?}: {output:#?}"
    );
}

#[tokio::test]
async fn a_rollback_that_is_denied_one_alias_leaves_the_others_back_and_can_be_repeated() {
    let bed = Testbed::start().await;
    let shop = shop(&bed).await;
    let applied = bed
        .cli(&["apply", &manifest_file(&bed, &shop, json!({})), "--json"])
        .run()
        .await
        .succeeded()
        .json();
    let rollback = ["rollback", applied["ReleaseId"].as_str().unwrap()];

    let denied = bed
        .on("lambda:UpdateAlias")
        .about(shop[1].name())
        .always()
        .deny();
    says(
        &bed.cli(&rollback).run().await,
        4,
        &shop[1],
        "is on version 2",
    );
    assert_eq!(live(&shop).await, ["1", "2", "1"].map(Alias::on));

    denied.lift();
    bed.cli(&rollback).run().await.succeeded();
    assert_eq!(live(&shop).await, all_on("1", &shop));
}

#[tokio::test]
async fn a_stack_s_rollback_that_is_denied_one_alias_leaves_the_others_back() {
    let bed = Testbed::start().await;
    let shop = shop(&bed).await;
    let create = bed.request(
        "release-resource",
        manifest(&shop, json!({"CreateOnly": true})),
    );
    let update = create.update(&create.send().await.succeeded(), manifest(&shop, json!({})));
    let updated = update.send().await.succeeded();

    bed.on("lambda:UpdateAlias")
        .about(shop[1].name())
        .always()
        .deny();
    update
        .swap_back(&updated)
        .send()
        .await
        .failed_with(&["Stuck", &format!("{} alias live", shop[1].name())]);
    assert_eq!(live(&shop).await, ["1", "2", "1"].map(Alias::on));
}

#[tokio::test]
async fn the_rollback_of_a_stuck_release_frees_what_it_can_and_names_what_was_moved_by_hand() {
    let bed = Testbed::start().await;
    let shop = shop(&bed).await;
    let id = apply_detached(&bed, &shop, json!({"Strategy": CANARY})).await;
    reach_ten_percent(&shop).await;
    let denied = bed.on("lambda:UpdateAlias").always().deny();
    says(
        &bed.cli(&["abort", &id]).run().await,
        4,
        &shop[0],
        "is on version 1 with 10% on version 2",
    );
    denied.lift();
    shop[1].set_alias("live", Alias::on("2")).await;

    // The version that the release brought still serves there, so this is no success.
    says(
        &bed.cli(&["rollback", &id]).run().await,
        1,
        &shop[1],
        "is on version 2, as someone else left it",
    );
    assert_eq!(live(&shop).await, ["1", "2", "1"].map(Alias::on));
}

#[tokio::test]
async fn abort_undoes_a_canary_whose_execution_is_lost() {
    let bed = Testbed::start().await;
    let shop = shop(&bed).await;
    let id = apply_detached(&bed, &shop, json!({"Strategy": CANARY})).await;
    reach_ten_percent(&shop).await;
    // A worker that finds no release ends its execution without an error, so nothing comes to the rescue.
    let head = bed
        .on("dynamodb:GetItem")
        .by("release-worker")
        .when(|call| call.body["Key"]["sk"]["S"] == "head");
    head.answer(|_| Answer::json(200, &json!({})));
    let execution = bed
        .sfn()
        .describe_execution()
        .execution_arn(&bed.executions()[0]);
    testbed::eventually("the execution to end", async || {
        execution.clone().send().await.unwrap().stop_date
    })
    .await;
    reach_ten_percent(&shop).await;

    assert_eq!(
        bed.cli(&["abort", &id, "--json"])
            .run()
            .await
            .succeeded()
            .json()["Status"],
        "RolledBack"
    );
    assert_eq!(live(&shop).await, all_on("1", &shop));
}
