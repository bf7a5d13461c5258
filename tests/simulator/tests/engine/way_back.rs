//! Every alias that can go back does, first, whatever keeps another from going.

use std::time::Duration;

use model::Ending::{Released, RolledBack, Stuck};
use model::{FailureCode, Plan, Release, Stop};
use rollout::StartRequest;
use simulator::aws::{Call, Fault, Function, Routing, place};
use simulator::{Backend, REGION, simulate};
use tokio::time::sleep;

use crate::fleets::open;
use crate::support::*;

const LASTING: [Fault; 4] = [
    Fault::Throttled,
    Fault::Hangs,
    Fault::Rejected,
    Fault::ServerError,
];
const CHAIN: &str = "Alias: live\nFunctions: {orders: orders, billing: {DependsOn: orders}, search: {DependsOn: billing}}\n";

fn writes_to(function: &'static str) -> impl Fn(&Call) -> bool + Send {
    move |call| call.writes_alias() && call.text("FunctionName") == Some(function)
}

fn versions(backend: &Backend) -> [String; 3] {
    SHOP.map(|name| format!("{:?}", live(&mut backend.world(), name).unwrap()))
}

/// How long it takes until these functions are all on version 1.
async fn time_to_safety(backend: &Backend, functions: &[&str]) -> Duration {
    let began = backend.world().now();
    backend
        .until(|world| {
            functions
                .iter()
                .all(|name| live(world, name) == Some(Routing::to(1)))
        })
        .await;
    backend.world().now() - began
}

fn rollback_of(backend: &Backend, release: &Release) -> StartRequest {
    backend.order_plan(Plan::restore(release.id.clone()))
}

#[test]
fn an_abort_does_not_wait_for_a_throttled_write_and_an_alias_that_never_moved_is_not_stuck() {
    simulate(async |backend| {
        shop(&backend);
        let throttled = inject(&backend, Fault::Throttled, usize::MAX, writes_to("billing"));
        let id = backend.start(backend.order(CHAIN)).await;
        backend
            .until(|world| live(world, "orders") == Some(Routing::to(2)))
            .await;
        sleep(seconds(2)).await;
        backend
            .releases()
            .await
            .stop(&id, Stop::asked("a test"))
            .await
            .unwrap();

        assert!(time_to_safety(&backend, &SHOP).await < seconds(6));
        let release = backend.finish(&id).await;
        assert_ends(&release, RolledBack, &["Undone: orders."]);
        assert_eq!(release.failure_code(), Some(FailureCode::Aborted));
        assert!(backend.answers(&id)[0].at < seconds(12));
        assert_fired(&throttled);
    });
}

#[test]
fn healthy_aliases_are_back_in_seconds_whichever_rank_is_sick_for_good() {
    for (fault, sick) in LASTING
        .into_iter()
        .flat_map(|fault| SHOP.map(|sick| (fault, sick)))
    {
        simulate(async |backend| {
            shop(&backend);
            let id = backend
                .start(backend.order(&format!(
                    "{CHAIN}Strategy: Canary10Percent5Minutes\nAlarms: errors"
                )))
                .await;
            reach_ten_percent(&backend).await;
            sleep(seconds(1)).await;
            let hits = inject(&backend, fault, usize::MAX, move |call| {
                call.text("FunctionName") == Some(sick)
            });
            fire(&mut backend.world());

            let healthy: Vec<_> = SHOP.into_iter().filter(|name| *name != sick).collect();
            assert!(
                time_to_safety(&backend, &healthy).await < seconds(9),
                "{fault:?} in {sick}"
            );
            let named = format!("1 alias could not be put back: {sick} alias live");
            assert_ends(
                &backend.finish(&id).await,
                Stuck,
                &[&named, &format!("lambda-release rollback {id}")],
            );
            assert_fired(&hits);
        });
    }
}

#[test]
fn many_waves_that_hang_add_only_seconds_to_the_undo_of_the_first() {
    simulate(async |backend| {
        let places: Vec<_> = (0..12)
            .map(|index| place(&format!("4000000000{index:02}"), REGION))
            .collect();
        places.iter().for_each(|place| open(&backend, place));
        let waves: Vec<_> = places
            .iter()
            .map(|place| format!("{{Targets: {{AccountId: {}}}}}", place.account))
            .collect();
        let manifest = format!(
            "{{Alias: live, Functions: orders, Alarms: errors, Bake: 6, Waves: [{}]}}",
            waves.join(",")
        );
        let id = backend.start(backend.order(&manifest)).await;
        backend.until(|world| world.alias_writes.len() == 12).await;
        let (first, began) = (places[0].clone(), backend.world().now());
        let hits = inject(&backend, Fault::Hangs, usize::MAX, move |call| {
            call.place != first && call.service() != "dynamodb" && call.service() != "states"
        });
        backend.world().set_alarm(&places[0], "errors", "ALARM");

        backend
            .until(|world| {
                world.function_in(&places[0], "orders").routing("live") == Some(Routing::to(1))
            })
            .await;
        assert!(backend.world().now() - began < seconds(11));
        assert_ends(&backend.finish(&id).await, Stuck, &["11 aliases"]);
        assert_fired(&hits);
    });
}

#[test]
fn a_wide_wave_that_hangs_is_put_off_until_the_wave_before_it_is_back() {
    simulate(async |backend| {
        shop(&backend);
        let places: Vec<_> = (0..250)
            .map(|index| place(&format!("400000000{index:03}"), REGION))
            .collect();
        places.iter().for_each(|place| open(&backend, place));
        let wide: Vec<_> = places
            .iter()
            .map(|place| format!("{{AccountId: {}}}", place.account))
            .collect();
        let waves = format!(
            "[{{Targets: {{AccountId: 111111111111}}}}, {{Targets: [{}]}}]",
            wide.join(",")
        );
        let id = backend
            .start(backend.order(&format!(
                "{{Alias: live, Functions: orders, Bake: 3, Waves: {waves}}}"
            )))
            .await;
        backend.until(|world| world.alias_writes.len() == 251).await;
        let hits = inject(&backend, Fault::Hangs, usize::MAX, |call| {
            call.place.account.starts_with('4')
        });
        backend
            .releases()
            .await
            .stop(&id, Stop::asked("a test"))
            .await
            .unwrap();

        let took = time_to_safety(&backend, &["orders"]).await;
        assert!(took < seconds(8), "{took:?}");
        // Each still gets its try.
        backend.cloud.intercept(|_, _| None);
        backend
            .until(|world| world.alias_writes.len() == 2 * 251)
            .await;
        assert_fired(&hits);
    });
}

#[test]
fn a_region_that_hangs_in_every_account_is_put_off_until_the_rest_of_its_wave_is_back() {
    simulate(async |backend| {
        shop(&backend);
        let accounts: Vec<_> = (0..200)
            .map(|index| format!("400000000{index:03}"))
            .collect();
        for account in &accounts {
            [REGION, "us-east-1"]
                .into_iter()
                .for_each(|region| open(&backend, &place(account, region)));
        }
        let targets: Vec<_> = accounts
            .iter()
            .map(|it| format!("{{AccountId: {it}, Regions: [{REGION}, us-east-1]}}"))
            .collect();
        let manifest = format!(
            "{{Alias: live, Functions: orders, Bake: 3, Targets: [{}]}}",
            targets.join(",")
        );
        let id = backend.start(backend.order(&manifest)).await;
        backend.until(|world| world.alias_writes.len() == 400).await;
        let hits = inject(&backend, Fault::Hangs, usize::MAX, |call| {
            call.place.region == "us-east-1"
        });
        backend
            .releases()
            .await
            .stop(&id, Stop::asked("a test"))
            .await
            .unwrap();

        let began = backend.world().now();
        backend.until(|world| world.alias_writes.len() == 600).await;
        let took = backend.world().now() - began;
        assert!(took < seconds(8), "{took:?}");
        // Each still gets its try.
        backend.cloud.intercept(|_, _| None);
        backend.until(|world| world.alias_writes.len() == 800).await;
        assert_fired(&hits);
    });
}

#[test]
fn a_wide_rank_that_is_throttled_does_not_use_up_the_quota_of_the_rank_before_it() {
    simulate(async |backend| {
        shop(&backend);
        let names: Vec<_> = (0..200).map(|index| format!("f{index}")).collect();
        let functions = names
            .iter()
            .map(|name| (name.clone(), Function::with_versions(1)));
        backend.world().home_site().functions.extend(functions);
        let wide: String = names
            .iter()
            .map(|name| format!("{name}: {{DependsOn: orders}}, "))
            .collect();
        let id = backend
            .start(backend.order(&format!(
                "{{Alias: live, Functions: {{{wide}orders: orders}}, Bake: 1m}}"
            )))
            .await;
        backend.until(|world| world.alias_writes.len() == 201).await;
        let hits = inject(&backend, Fault::Throttled, usize::MAX, |call| {
            call.text("FunctionName")
                .is_some_and(|name| name != "orders")
        });
        backend
            .releases()
            .await
            .stop(&id, Stop::asked("a test"))
            .await
            .unwrap();

        let took = time_to_safety(&backend, &["orders"]).await;
        assert!(took < seconds(8), "{took:?}");
        assert_fired(&hits);
    });
}

#[test]
fn a_rollback_is_never_undone_and_rolling_back_either_id_again_finishes_it() {
    for fault in LASTING {
        simulate(async |backend| {
            shop(&backend);
            let release = backend.release(CHAIN).await;
            let hits = inject(&backend, fault, usize::MAX, writes_to("billing"));
            let id = backend.start(rollback_of(&backend, &release)).await;
            backend
                .releases()
                .await
                .stop(&id, Stop::asked("a test"))
                .await
                .unwrap();

            assert!(time_to_safety(&backend, &["orders", "search"]).await < seconds(5));
            let stuck = backend.finish(&id).await;
            assert_ends(
                &stuck,
                Stuck,
                &["billing alias live is on version 2", "was on version 1"],
            );
            assert_eq!(versions(&backend), ["1", "2", "1"]);
            assert_fired(&hits);

            backend.cloud.intercept(|_, _| None);
            let again = if fault == Fault::Rejected {
                &release
            } else {
                &stuck
            };
            assert_ends(
                &backend.run(rollback_of(&backend, again)).await,
                Released,
                &["Rolled back: billing:live to version 1"],
            );
            assert_all_on(&backend, 1);
        });
    }
}

#[test]
fn the_rollback_of_a_stuck_release_takes_back_what_it_can_and_names_what_was_moved_by_hand() {
    simulate(async |backend| {
        shop(&backend);
        let id = backend.start(backend.order(&canary())).await;
        reach_ten_percent(&backend).await;
        inject(&backend, Fault::Rejected, usize::MAX, Call::writes_alias);
        fire(&mut backend.world());
        let stuck = backend.finish(&id).await;
        backend.cloud.intercept(|_, _| None);
        backend
            .world()
            .function("billing")
            .point("live", Routing::to(2));

        let rollback = backend.run(rollback_of(&backend, &stuck)).await;
        assert_ends(
            &rollback,
            Released,
            &["billing alias live is on version 2, as someone else left it"],
        );
        assert_eq!(versions(&backend), ["1", "2", "1"]);
    });
}

#[test]
fn the_rollback_of_a_release_that_landed_is_refused_with_the_true_reason_if_an_alias_has_moved() {
    for mover in ["hand", "release", "canary"] {
        simulate(async |backend| {
            shop(&backend);
            let release = backend.release(ALL).await;
            backend.world().function("search").change_code();
            let later = "Alias: live\nFunctions: search\n";
            let words = match mover {
                "hand" => {
                    backend
                        .world()
                        .function("search")
                        .point("live", Routing::to("$LATEST"));
                    "add --force".to_owned()
                }
                "release" => {
                    backend.release(later).await;
                    "name them with --only".to_owned()
                }
                _ => {
                    let id = backend
                        .start(backend.order(&format!("{later}Strategy: Canary10Percent5Minutes")))
                        .await;
                    backend
                        .until(|world| live(world, "search").unwrap().extra.is_some())
                        .await;
                    format!("lambda-release abort {id}")
                }
            };
            assert_ends(
                &backend.run(rollback_of(&backend, &release)).await,
                RolledBack,
                &["search", &words],
            );
            assert_eq!(versions(&backend)[..2], ["2", "2"]);
        });
    }
}

#[test]
fn a_rollback_passes_over_a_lock_a_missing_function_and_an_idle_version() {
    for (trouble, words) in [
        ("lock", "is locked by release"),
        ("gone", "has been deleted"),
        ("idle", "Inactive"),
    ] {
        simulate(async |backend| {
            shop(&backend);
            let release = backend.release(ALL).await;
            match trouble {
                "lock" => {
                    backend.world().function("search").change_code();
                    backend.world().function("smoke").run_time = seconds(700);
                    backend
                        .start(backend.order("{Alias: live, Functions: search, BeforeTraffic: {FunctionName: smoke}}"))
                        .await;
                    backend.until(|world| !world.invocations.is_empty()).await;
                }
                "gone" => _ = backend.world().home_site().functions.remove("search"),
                _ => {
                    _ = backend
                        .world()
                        .function("search")
                        .inactive
                        .insert("1".to_owned())
                }
            }
            let mut rollback = rollback_of(&backend, &release);
            if trouble == "lock" {
                // A person's would be refused.
                rollback.owner = resource("Release");
            }
            let id = backend.start(rollback).await;

            assert!(time_to_safety(&backend, &["orders", "billing"]).await < seconds(6));
            assert_ends(
                &backend.finish(&id).await,
                Stuck,
                &["search alias live", words],
            );
        });
    }
}

#[test]
fn two_rollbacks_of_one_release_at_once_both_succeed() {
    simulate(async |backend| {
        shop(&backend);
        let release = backend.release(ALL).await;
        backend.world().latency = Duration::from_millis(20);
        let ids = tokio::join!(
            backend.start(rollback_of(&backend, &release)),
            backend.start(rollback_of(&backend, &release))
        );

        for id in [ids.0, ids.1] {
            assert_ends(&backend.finish(&id).await, Released, &[]);
        }
        assert_all_on(&backend, 1);
    });
}

#[test]
fn a_hotfix_need_not_wait_for_an_alias_that_is_still_being_retried() {
    simulate(async |backend| {
        shop(&backend);
        backend.start(backend.order(&canary())).await;
        reach_ten_percent(&backend).await;
        inject(&backend, Fault::Throttled, usize::MAX, writes_to("search"));
        fire(&mut backend.world());
        time_to_safety(&backend, &["orders"]).await;

        let hotfix = backend.release("Alias: live\nFunctions: orders").await;
        assert_ends(&hotfix, Released, &[]);
        assert!(backend.answers(&hotfix.id)[0].at < seconds(30));
    });
}

#[test]
fn a_conflict_in_an_undo_gets_the_patience_of_an_outage_and_lambdas_own_words() {
    for (lasts, ending, words) in [
        (30, RolledBack, "Undone"),
        (3600, Stuck, "ResourceConflictException"),
    ] {
        simulate(async |backend| {
            shop(&backend);
            let id = backend.start(backend.order(&canary())).await;
            reach_ten_percent(&backend).await;
            let busy = inject(&backend, Fault::Conflict, usize::MAX, move |call| {
                call.writes_alias() && call.at < seconds(lasts)
            });
            fire(&mut backend.world());

            let release = backend.finish(&id).await;
            assert_ends(&release, ending, &[words]);
            assert!(!summary(&release).contains("someone else"));
            assert_fired(&busy);
        });
    }
}

#[test]
fn an_alias_that_someone_else_put_back_is_not_listed_as_rolled_back_by_the_release() {
    simulate(async |backend| {
        shop(&backend);
        let id = backend.start(backend.order(&canary())).await;
        reach_ten_percent(&backend).await;
        backend
            .world()
            .function("orders")
            .point("live", Routing::to(1));

        assert_ends(
            &backend.finish(&id).await,
            RolledBack,
            &["orders: alias live was changed", "Undone: billing, search."],
        );
        assert_all_on(&backend, 1);
    });
}
