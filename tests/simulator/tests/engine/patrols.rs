//! The lists of releases, and what the patrol does for those that nobody is tending.

use model::Ending::{Released, RolledBack, Stuck};
use model::{Plan, Release};
use rollout::{Listing, is_mended};
use simulator::aws::Fault;
use simulator::{Backend, simulate};
use tokio::time::sleep;

use crate::support::*;

async fn listed(backend: &Backend, listing: Listing) -> Vec<String> {
    backend
        .releases()
        .await
        .list(listing)
        .await
        .unwrap()
        .into_iter()
        .map(|release| release.id)
        .collect()
}

/// Leaves `billing` on version 2.
async fn get_stuck(backend: &Backend) -> Release {
    backend.world().function("smoke").result = Err("no".to_owned());
    let hits = inject(backend, Fault::Rejected, usize::MAX, |call| {
        call.writes_alias()
            && call.input["FunctionName"] == "billing"
            && call.input["FunctionVersion"] == "1"
    });
    let release = backend
        .release(&format!("{ALL}AfterTraffic: {{FunctionName: smoke}}"))
        .await;
    assert_fired(&hits);
    assert_ends(&release, Stuck, &["billing"]);
    backend.cloud.intercept(|_, _| None);
    release
}

#[test]
fn a_stuck_release_stays_open_until_a_rollback_a_later_release_or_a_hand_mends_it() {
    for remedy in ["rollback", "release", "hand"] {
        simulate(async |backend| {
            shop(&backend);
            let (stuck, aws, releases) = (
                get_stuck(&backend).await,
                backend.operator().await,
                backend.releases().await,
            );
            // This finds `billing` on the version that it would release, and so leaves it there.
            assert_ends(&backend.release(ALL).await, Released, &["2 of 3"]);
            backend.patrol("").await;
            assert_eq!(listed(&backend, Listing::Open).await, [stuck.id.as_str()]);
            assert!(!is_mended(&aws, &releases, &stuck).await.unwrap());

            match remedy {
                "rollback" => drop(
                    backend
                        .run(backend.order_plan(Plan::restore(&stuck.id)))
                        .await,
                ),
                "release" => {
                    backend.world().function("billing").latest.code = "mended".to_owned();
                    backend.release(ALL).await;
                }
                _ => {
                    let billing = aws
                        .function(&model::FunctionRef::named("billing"), &aws.backend().home)
                        .await
                        .unwrap();
                    let revision = billing.alias("live").await.unwrap().unwrap().revision;
                    billing
                        .update_alias("live", &revision, &model::Routing::to("1"), None)
                        .await
                        .unwrap();
                }
            }
            assert!(
                is_mended(&aws, &releases, &stuck).await.unwrap(),
                "{remedy}"
            );
            backend.patrol("").await;
            assert_eq!(listed(&backend, Listing::Open).await, [""; 0]);
        });
    }
}

#[test]
fn the_patrol_lists_what_an_earlier_backend_stored_and_announces_none_of_it() {
    simulate(async |backend| {
        shop(&backend);
        let stuck = get_stuck(&backend).await;
        let later = backend.release("Alias: live\nFunctions: orders").await;
        backend.world().table.remove_partitions("index#");
        backend.world().bus.events.clear();
        assert_eq!(listed(&backend, Listing::Newest(5)).await, [""; 0]);

        for _ in 0..2 {
            backend.patrol("").await;
        }
        assert_eq!(
            listed(&backend, Listing::Newest(5)).await,
            [later.id.as_str(), &stuck.id]
        );
        assert_eq!(listed(&backend, Listing::Open).await, [stuck.id.as_str()]);
        assert_eq!(
            backend
                .releases()
                .await
                .starting_with(&later.id[..4])
                .await
                .unwrap()[0]
                .id,
            later.id
        );
        let world = backend.world();
        assert_eq!(
            (world.bus.events.len(), world.count("dynamodb:Scan")),
            (0, 1)
        );
    });
}

#[test]
fn a_request_that_is_delivered_again_is_listed_once() {
    simulate(async |backend| {
        shop(&backend);
        let (first, second) = (backend.release(ALL).await, backend.release(ALL).await);
        for _ in 0..3 {
            sleep(seconds(1)).await;
            backend
                .start(rollout::StartRequest {
                    id: second.id.clone(),
                    ..backend.order(ALL)
                })
                .await;
        }
        assert_eq!(
            listed(&backend, Listing::Newest(2)).await,
            [second.id, first.id]
        );
    });
}

#[test]
fn the_patrol_undoes_a_lost_release_that_nobody_follows() {
    simulate(async |backend| {
        shop(&backend);
        let id = lose_a_canary(&backend).await;
        sleep(seconds(300)).await;
        backend.patrol("").await;
        assert_ends(&backend.finish(&id).await, RolledBack, &["lost"]);
        assert_all_on(&backend, 1);
    });
}

#[test]
fn old_payloads_and_results_go_and_history_and_rollback_stay() {
    simulate(async |backend| {
        shop(&backend);
        let hook = |secret: &str| {
            format!("{ALL}AfterTraffic: {{FunctionName: smoke, Payload: {{key: {secret}}}}}")
        };
        backend.world().function("smoke").result = Err("old-secret result".to_owned());
        backend.release(&hook("old-secret")).await;
        backend.world().function("smoke").result = Ok("fine".into());
        let mut order = backend.order(&hook("old-secret"));
        // Large enough to be stored in parts.
        order.source = Some("old-secret ".repeat(70_000));
        let landed = backend.run(order).await;
        sleep(seconds(36 * 3600)).await;
        backend.release(&hook("new-secret")).await;
        let holds = |text: &str| {
            backend
                .world()
                .table
                .items()
                .any(|item| item.to_string().contains(text))
        };

        backend.patrol("").await;
        assert!(holds("old-secret"));
        backend.patrol("1").await;
        assert_eq!((holds("old-secret"), holds("new-secret")), (false, true));
        assert_eq!(listed(&backend, Listing::Newest(5)).await.len(), 3);
        assert_ends(
            &backend
                .run(backend.order_plan(Plan::restore(landed.id)))
                .await,
            Released,
            &[],
        );
        assert_all_on(&backend, 1);
    });
}

#[test]
fn a_damaged_item_is_passed_over_and_holds_up_neither_the_lists_nor_expiry() {
    for damaged in ["head", "plan", "target#000000", "trail#000001"] {
        simulate(async |backend| {
            shop(&backend);
            let hook = |secret: &str| {
                format!("{ALL}AfterTraffic: {{FunctionName: smoke, Payload: {{key: {secret}}}}}")
            };
            let broken = backend.release(ALL).await.id;
            let sound = backend.release(&hook("old-secret")).await.id;
            let is_it = |item: &serde_json::Value| {
                item["pk"]["S"] == format!("release#{broken}") && item["sk"]["S"] == damaged
            };
            let mut item = backend.world().table.items().find(is_it).unwrap();
            item["body"]["S"] = "{".into();
            backend.world().table.insert(&item);
            sleep(seconds(36 * 3600)).await;
            backend.patrol("1").await;

            let has_secret = backend
                .world()
                .table
                .items()
                .any(|item| item.to_string().contains("old-secret"));
            assert!(!has_secret, "{damaged}");
            assert!(listed(&backend, Listing::Newest(5)).await.contains(&sound));
        });
    }
}

#[test]
fn no_payload_parameter_or_result_lies_in_a_partition_that_a_viewer_may_read() {
    simulate(async |backend| {
        shop(&backend);
        crate::fleets::open(
            &backend,
            &simulator::aws::place("222222222222", simulator::REGION),
        );
        for site in backend.world().sites.values_mut() {
            for function in site.functions.values_mut() {
                function.result = Err("secret-result".to_owned());
            }
        }
        let manifest = format!(
            "{ALL}AfterTraffic: {{FunctionName: smoke, Payload: {{key: secret-payload}}, Expect: {{/a: secret-expected}}}}"
        );
        let order = rollout::StartRequest {
            source: Some(manifest.clone()),
            ..backend.order(&manifest)
        };
        assert_ends(&backend.run(order).await, RolledBack, &["secret-result"]);
        let invocation = crate::fleet_invocations::plan(
            "{FunctionName: orders, Payload: {key: secret-payload}, Parameters: {a: secret-parameter}, \
             Accounts: [{AccountId: 222222222222, Parameters: {b: secret-of-account}}]}",
        );
        assert_ends(
            &backend.run(backend.order_plan(invocation)).await,
            model::Ending::Failed,
            &["secret-result"],
        );

        let items: Vec<_> = backend.world().table.items().collect();
        for secret in [
            "secret-payload",
            "secret-expected",
            "secret-parameter",
            "secret-of-account",
            "secret-result",
        ] {
            let holders = items
                .iter()
                .filter(|item| item.to_string().contains(secret));
            let partitions: Vec<_> = holders
                .map(|item| item["pk"]["S"].as_str().unwrap())
                .collect();
            assert!(!partitions.is_empty(), "{secret} was never stored");
            assert!(
                partitions.iter().all(|pk| pk.starts_with("private#")),
                "{secret}: {partitions:?}"
            );
        }
    });
}
