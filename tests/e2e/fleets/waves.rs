use futures::future::join_all;
use serde_json::{Value, json};
use testbed::{Function, Site, Testbed};

use crate::releases::{all_on, changed, live};

const ABROAD: &str = "eu-west-1";

/// Three accounts and two Regions: the first target is staging, and the other four are production.
async fn fleet(bed: &Testbed) -> (Vec<Site>, Vec<Function>, Value) {
    let (staging, one, two) = tokio::join!(bed.spoke(), bed.spoke(), bed.spoke());
    let manifest = json!({
        "Alias": "live", "Functions": bed.name("orders"), "Alarms": bed.name("errors"),
        "Accounts": [
            {"AccountId": one.account(), "Tags": "prod", "Regions": [bed.region(), ABROAD]},
            {"AccountId": two.account(), "Tags": "prod", "Regions": [bed.region(), ABROAD]},
            {"AccountId": staging.account(), "Tags": "staging", "Regions": ABROAD},
        ],
        "Waves": [{"Targets": {"Tag": "staging"}}, {"Targets": {"Tag": "prod"}}],
    });
    let sites = vec![
        staging.in_region(ABROAD),
        one.in_region(ABROAD),
        one,
        two.in_region(ABROAD),
        two,
    ];
    join_all(sites.iter().map(|site| site.alarm("errors"))).await;
    let functions = join_all(sites.iter().map(|site| changed(site, "orders"))).await;
    (sites, functions, manifest)
}

/// For each alias write: whether it was in staging, and the version.
fn writes(bed: &Testbed, staging: &Site) -> Vec<(bool, u8)> {
    let writes = bed
        .calls_to("lambda:UpdateAlias")
        .into_iter()
        .filter(|call| call.status == Some(200));
    writes
        .map(|call| {
            (
                call.account == staging.account(),
                call.body["FunctionVersion"]
                    .as_str()
                    .unwrap()
                    .parse()
                    .unwrap(),
            )
        })
        .collect()
}

/// Staging moves, `count` production targets move and go back, and staging goes back.
fn there_and_back(count: usize) -> Vec<(bool, u8)> {
    [
        vec![(true, 2)],
        vec![(false, 2); count],
        vec![(false, 1); count],
        vec![(true, 1)],
    ]
    .concat()
}

#[tokio::test]
async fn two_waves_release_in_order_with_hooks_concurrency_and_pruning_in_each_target() {
    let bed = Testbed::start().await;
    let (sites, functions, mut manifest) = fleet(&bed).await;
    manifest["BeforeTraffic"] = json!({"Function": bed.name("orders")});
    manifest["ProvisionedConcurrencyConfig"] = json!({"ProvisionedConcurrentExecutions": 1});
    manifest["KeepVersions"] = json!(1);
    functions[0].publish_many(2).await;

    bed.request("release-resource", manifest)
        .send()
        .await
        .succeeded();

    assert_eq!(
        writes(&bed, &sites[0]),
        [vec![(true, 3)], vec![(false, 2); 4]].concat()
    );
    assert_eq!(live(&functions[1..]).await, all_on("2", &functions[1..]));
    assert_eq!(functions[0].versions().await, [1, 3]);
    assert!(functions.iter().all(|function| function.runs().len() == 1));
}

#[tokio::test]
async fn a_failure_in_the_second_wave_puts_both_back_the_last_first() {
    let bed = Testbed::start().await;
    let (sites, functions, manifest) = fleet(&bed).await;
    bed.on("lambda:UpdateAlias").at(&sites[3]).deny();

    let place = format!("{}/{ABROAD}", sites[3].account());
    bed.request("release-resource", manifest)
        .send()
        .await
        .failed_with(&[&place, "Undone"]);

    assert_eq!(writes(&bed, &sites[0]), there_and_back(3));
    assert_eq!(live(&functions).await, all_on("1", &functions));
}

#[tokio::test]
async fn an_alarm_in_the_second_wave_puts_both_back_the_last_first() {
    let bed = Testbed::start().await;
    let (sites, functions, manifest) = fleet(&bed).await;
    let alarm = sites[1].alarm_named(&bed.name("errors"));
    bed.on("lambda:UpdateAlias").at(&sites[1]).before(move || {
        let alarm = alarm.clone();
        async move { alarm.fire().await }
    });

    let named = format!("{} in {}/{ABROAD}", bed.name("errors"), sites[1].account());
    bed.request("release-resource", manifest)
        .send()
        .await
        .failed_with(&[&named, "Undone"]);

    assert_eq!(writes(&bed, &sites[0]), there_and_back(4));
    assert_eq!(live(&functions).await, all_on("1", &functions));
}

#[tokio::test]
async fn a_spoke_role_that_cannot_be_assumed_is_named_before_any_alias_moves() {
    let bed = Testbed::start().await;
    let (staging, stranger) = tokio::join!(bed.spoke(), bed.stranger());
    tokio::join!(changed(&staging, "orders"), changed(&stranger, "orders"));
    let waves = [&staging, &stranger].map(|site| json!({"Targets": {"AccountId": site.account()}}));
    let request = bed.request(
        "release-resource",
        json!({"Alias": "live", "Functions": bed.name("orders"), "Waves": waves}),
    );

    request.send().await.failed_with(&[&format!(
        "{}:role/{}",
        stranger.account(),
        testbed::SPOKE_ROLE
    )]);
    assert!(bed.calls_to("lambda:*").iter().all(|call| !call.is_write()));
}

#[tokio::test]
async fn the_hubs_own_account_is_a_target_without_any_role_alone_or_among_others() {
    let bed = Testbed::start().await;
    let (spoke, abroad) = (bed.spoke().await, bed.in_region(ABROAD));
    let functions: [_; 3] = tokio::join!(
        changed(&bed, "orders"),
        changed(&abroad, "orders"),
        changed(&spoke, "orders")
    )
    .into();
    let release = |targets| {
        bed.request(
            "release-resource",
            json!({"Alias": "live", "Functions": bed.name("orders"), "Targets": targets}),
        )
    };

    release(json!({"AccountId": bed.account()}))
        .send()
        .await
        .succeeded();
    assert_eq!(live(&functions[..1]).await, all_on("2", &functions[..1]));
    assert!(bed.calls_to("sts:AssumeRole").is_empty());

    let both =
        json!([{"AccountId": bed.account(), "Regions": ABROAD}, {"AccountId": spoke.account()}]);
    release(both).send().await.succeeded();
    assert_eq!(live(&functions).await, all_on("2", &functions));
    let roles = bed.calls_to("sts:AssumeRole");
    assert!(
        !roles.is_empty()
            && roles
                .iter()
                .all(|call| call.resource.contains(spoke.account()))
    );
}
