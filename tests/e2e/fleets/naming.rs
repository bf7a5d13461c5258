//! How accounts are written, and chosen.

use aws_sdk_ssm::types::ParameterType;
use serde_json::json;
use testbed::Testbed;

use crate::releases::{all_on, changed, live};

#[tokio::test]
async fn unquoted_ids_with_leading_zeros_are_read_as_written_in_a_file_and_refused_short_in_properties()
 {
    let bed = Testbed::start().await;
    let mut functions = Vec::new();
    for id in ["012345678901", "001234567012"] {
        let site = bed.account_numbered(id).await;
        bed.add_spoke_role(&site).await;
        functions.push(changed(&site, "orders").await);
    }
    let short = json!({"Alias": "live", "Functions": bed.name("orders"), "Accounts": {"AccountId": 12_345_678_901_u64}});
    bed.request("release-resource", short)
        .send()
        .await
        .failed_with(&["AccountId", "12 digits", "uote"]);
    assert!(bed.calls_to("sts:AssumeRole").is_empty());

    let accounts = "Accounts:\n  - AccountId: 012345678901\n  - AccountId: 001234567012\n";
    let file = bed.file(
        "release.yaml",
        format!("Alias: live\nFunctions: {}\n{accounts}", bed.name("orders")),
    );
    bed.cli(&["apply", &file]).run().await.succeeded();

    assert_eq!(live(&functions).await, all_on("2", &functions));
}

#[tokio::test]
async fn an_id_means_the_same_as_a_number_and_as_a_string() {
    let bed = Testbed::start().await;
    let (target, keeper) = tokio::join!(bed.spoke(), bed.spoke());
    let report = target.function("report", "return 'ok'").await;
    let put = keeper
        .ssm()
        .put_parameter()
        .name(bed.name("tier"))
        .value("gold")
        .r#type(ParameterType::String);
    put.send().await.unwrap();
    let number = |id: &str| id.parse::<u64>().unwrap();
    let parameters = json!({
        "FunctionName": report.name(),
        "Accounts": [{"AccountId": number(target.account())}, {"AccountId": target.account()}],
        "Parameters": {
            "number": {"Ssm": bed.name("tier"), "AccountId": number(keeper.account())},
            "string": {"Ssm": bed.name("tier"), "AccountId": keeper.account()},
        },
    });

    let action = testbed::codepipeline::Action::new(bed.backend().function("invoke-action"))
        .parameters(parameters);
    bed.pipeline().await.succeed(&action).await;

    let sent: Vec<_> = report
        .runs()
        .into_iter()
        .map(|run| run.event["parameters"].clone())
        .collect();
    assert_eq!(sent, [json!({"number": "gold", "string": "gold"})]);
}

#[tokio::test]
async fn an_account_that_two_tags_match_is_released_once_in_its_first_wave() {
    let bed = Testbed::start().await;
    let (both, late) = tokio::join!(bed.spoke(), bed.spoke());
    let functions: [_; 2] = tokio::join!(changed(&both, "orders"), changed(&late, "orders")).into();
    let manifest = json!({
        "Alias": "live", "Functions": bed.name("orders"), "AfterTraffic": {"Function": bed.name("orders")},
        "Accounts": [{"AccountId": late.account(), "Tags": "prod"}, {"AccountId": both.account(), "Tags": ["early", "prod"]}],
        "Waves": [{"Targets": {"Tag": "early"}}, {"Targets": {"Tag": "prod"}}],
    });

    bed.request("release-resource", manifest)
        .send()
        .await
        .succeeded();

    let writers: Vec<_> = bed
        .calls_to("lambda:UpdateAlias")
        .into_iter()
        .map(|call| call.account)
        .collect();
    assert_eq!(writers, [both.account(), late.account()]);
    assert!(functions.iter().all(|function| function.runs().len() == 1));
}

#[tokio::test]
async fn conflicting_entries_and_a_tag_that_matches_nothing_are_errors_with_their_places() {
    let bed = Testbed::start().await;
    let (name, account) = (
        bed.name("orders"),
        json!({"AccountId": bed.account(), "Tags": "prod"}),
    );
    let unmatched = json!({"Alias": "live", "Functions": name, "Accounts": account, "Targets": [{"Tag": "prod"}, {"Tag": "prdo"}]});
    let versions = json!({"One": {"FunctionName": name, "Version": 1}, "Two": {"FunctionName": name, "Version": 2}});
    let colliding = json!({"Alias": "live", "Functions": versions, "Accounts": account});
    let tiers = ["gold", "basic"]
        .map(|tier| json!({"AccountId": bed.account(), "Parameters": {"tier": tier}}));
    let disagreeing = json!({"FunctionName": name, "Accounts": tiers});

    bed.request("release-resource", unmatched)
        .send()
        .await
        .failed_with(&["Targets[1]", "prdo"]);
    bed.request("release-resource", colliding)
        .send()
        .await
        .failed_with(&["Functions.One", "Functions.Two"]);
    bed.request("invoke-resource", disagreeing)
        .send()
        .await
        .failed_with(&["Accounts[0]", "Accounts[1]", "tier"]);

    assert!(bed.calls_to("lambda:*").is_empty());
}

#[tokio::test]
async fn a_unit_brings_the_active_accounts_in_and_below_it() {
    let bed = Testbed::start().await;
    let outer = bed.unit("outer", None).await;
    let inner = bed.unit("inner", Some(&outer)).await;
    let members = [
        bed.member(&outer).await,
        bed.member(&inner).await,
        bed.member(&inner).await,
    ];
    let functions =
        futures::future::join_all(members.iter().map(|member| changed(member, "orders"))).await;
    bed.close_account(&members[2]).await;
    let manifest = json!({"Alias": "live", "Functions": bed.name("orders"), "Accounts": {"OrganizationalUnit": outer}});

    bed.request("release-resource", manifest)
        .send()
        .await
        .succeeded();

    assert_eq!(
        live(&functions).await,
        ["2", "2", "1"].map(testbed::Alias::on)
    );
}
