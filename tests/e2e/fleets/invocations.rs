use aws_sdk_ssm::types::ParameterType;
use futures::future::join_all;
use serde_json::{Value, json};
use testbed::{Function, Testbed};

fn events(function: &Function) -> Vec<Value> {
    let mut events: Vec<_> = function.runs().into_iter().map(|run| run.event).collect();
    events.sort_by_key(|event| {
        (
            event["parameters"]["tier"].to_string(),
            event["region"].to_string(),
        )
    });
    events
}

#[tokio::test]
async fn each_target_gets_its_account_region_and_merged_parameters_once_in_the_target_or_in_the_hub()
 {
    let bed = Testbed::start().await;
    let (basic, gold) = tokio::join!(bed.spoke(), bed.spoke());
    let targets = [
        (basic.clone(), "basic"),
        (gold.in_region("eu-west-1"), "gold"),
        (gold.clone(), "gold"),
    ];
    let in_hub = bed.function("report", "return 'ok'").await;
    let in_targets = join_all(
        targets
            .iter()
            .map(|(site, _)| site.function("report", "return 'ok'")),
    )
    .await;
    let mut expected = Vec::new();
    for (site, tier) in &targets {
        let bucket = format!("logs-{}-{}", site.account(), site.region());
        site.ssm()
            .put_parameter()
            .name(bed.name("bucket"))
            .value(&bucket)
            .r#type(ParameterType::String)
            .send()
            .await
            .unwrap();
        let parameters = json!({"tier": tier, "bucket": bucket});
        expected.push(
            json!({"job": "audit", "account_id": site.account(), "region": site.region(), "parameters": parameters}),
        );
    }
    let mut properties = json!({
        "FunctionName": in_hub.name(), "Payload": {"job": "audit"},
        "Parameters": {"tier": "basic", "bucket": {"Ssm": bed.name("bucket")}},
        "Accounts": [
            {"AccountId": basic.account(), "Tags": ["all", "small"]},
            {"AccountId": gold.account(), "Tags": "all", "Regions": ["eu-west-1", bed.region()], "Parameters": {"tier": "gold"}},
        ],
        "Targets": [{"Tag": "all"}, {"Tag": "small"}],
    });

    let request = bed.request("invoke-resource", properties.clone());
    tokio::join!(request.deliver(), request.deliver());
    assert_eq!(request.reply().await.succeeded().attribute("Count"), "3");
    assert!(in_hub.runs().is_empty());

    properties["RunIn"] = json!("Hub");
    bed.request("invoke-resource", properties)
        .send()
        .await
        .succeeded();
    assert_eq!(events(&in_hub), expected);
    assert_eq!(
        in_targets.iter().map(events).collect::<Vec<_>>(),
        expected.chunks(1).collect::<Vec<_>>()
    );
}

#[tokio::test]
async fn a_workers_death_runs_no_target_twice_and_names_the_one_in_doubt() {
    let bed = Testbed::start().await;
    let (first, second) = tokio::join!(bed.spoke(), bed.spoke());
    let functions =
        join_all([&first, &second].map(|site| site.function("migrate", "return 'ok'"))).await;
    let recorded = bed
        .on("dynamodb:PutItem")
        .about(first.account())
        .about("Succeeded")
        .delay(Default::default());
    let late = bed.on("lambda:InvokeFunction").at(&second).hold();
    bed.on("lambda:InvokeFunction").at(&second).kill_after();
    let accounts = [&first, &second].map(|site| json!({"AccountId": site.account()}));
    let request = bed.request(
        "invoke-resource",
        json!({"FunctionName": bed.name("migrate"), "Accounts": accounts}),
    );

    request.deliver_later().await;
    recorded.fired().await;
    late.lift();

    let doubt = format!("{}/{}", second.account(), second.region());
    request
        .reply()
        .await
        .failed_with(&["1 of 2", &doubt, "outcome unknown"]);
    assert!(functions.iter().all(|function| function.runs().len() == 1));
}
