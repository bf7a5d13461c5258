//! `Strategy: Auto`: each function gets weights that fit its traffic, and the release lands when the evidence allows.

use std::time::Duration;

use model::Ending::{Released, RolledBack};
use model::{Actor, FailureCode, Release};
use simulator::aws::{Behaviour, Function, place};
use simulator::{Backend, HUB, REGION, Stack, simulate};
use tokio::time::sleep;

use crate::support::*;

/// The hour of traffic before each release.
const START: Duration = Duration::from_mins(61);
const AUTO: &str = "Strategy: Auto\n";
const ORDERS: &str = "Alias: live\nFunctions: orders\nStrategy: Auto\n";

/// Makes `calls` to each of the shop's functions, everywhere. `new` is how version 2 of `orders` behaves.
fn call(backend: &Backend, calls: [u64; 3], new: Behaviour) {
    let mut world = backend.world();
    for place in Vec::from_iter(world.sites.keys().cloned()) {
        for (name, calls) in SHOP.into_iter().zip(calls) {
            if calls > 0 {
                world.call_live(&place, name, calls, |version| match (name, version) {
                    ("orders", "2") => new,
                    _ => Behaviour::HEALTHY,
                });
            }
        }
    }
}

/// An hour with these calls a minute. Nobody reads its logs, so none are kept.
async fn history(backend: &Backend, calls: [u64; 3]) {
    backend.world().keep_logs = false;
    for _ in 0..START.as_secs() / 60 {
        call(backend, calls, Behaviour::HEALTHY);
        sleep(seconds(60)).await;
    }
    backend.world().keep_logs = true;
}

/// That hour, and the same calls from then on.
async fn traffic(backend: &Backend, calls: [u64; 3], new: Behaviour) {
    history(backend, calls).await;
    let caller = backend.clone();
    backend.spawn(async move {
        loop {
            call(&caller, calls.map(|calls| calls / 3), new);
            sleep(seconds(20)).await;
        }
    });
}

/// The new version's percentage after each write to the function's alias.
fn percents(backend: &Backend, function: &str) -> Vec<u32> {
    let world = backend.world();
    let writes = world
        .alias_writes
        .iter()
        .filter(|write| write.function == function);
    let routings = writes.filter_map(|write| write.after.clone());
    let percent = |routing: simulator::aws::Routing| match routing.extra {
        Some((_, weight)) => (weight * 100.0).round() as u32,
        None if routing.version == "2" => 100,
        None => 0,
    };
    routings.map(percent).collect()
}

fn minutes(backend: &Backend, release: &Release) -> u64 {
    (backend.answers(&release.id)[0].at - START).as_secs() / 60
}

async fn trail(backend: &Backend, release: &Release) -> String {
    let trail = backend.releases().await.trail(release, 0).await.unwrap();
    trail
        .iter()
        .map(|event| format!("{}\n", event.what))
        .collect()
}

#[test]
fn each_function_climbs_from_its_own_weight_and_all_land_together_once_cleared() {
    simulate(async |backend| {
        shop(&backend);
        traffic(&backend, [2100, 600, 0], Behaviour::HEALTHY).await;
        let release = backend.release(&format!("{ALL}{AUTO}")).await;

        assert_ends(&release, Released, &["ruled out for 2 of 3 functions"]);
        assert_eq!(percents(&backend, "orders")[..3], [1, 3, 9]);
        assert_eq!(percents(&backend, "billing")[..3], [4, 12, 36]);
        assert_eq!(percents(&backend, "search"), [50, 100]);
        assert!((4..=7).contains(&minutes(&backend, &release)));
        assert_all_on(&backend, 2);
        let trail = trail(&backend, &release).await;
        assert!(trail.contains("Shifted to between 1% and 50%\n"), "{trail}");
        assert!(trail.contains("Analysis: "), "{trail}");
    });
}

#[test]
fn a_function_that_is_too_quiet_to_clear_lands_at_minute_12() {
    simulate(async |backend| {
        shop(&backend);
        traffic(&backend, [2100, 30, 0], Behaviour::HEALTHY).await;
        let release = backend.release(&format!("{ALL}{AUTO}")).await;

        assert_ends(&release, Released, &["ruled out for 1 of 3 functions"]);
        assert_eq!(percents(&backend, "orders"), [1, 3, 9, 27, 50, 100]);
        assert_eq!(minutes(&backend, &release), 12);
    });
}

#[test]
fn a_broken_version_of_a_busy_function_never_gets_more_than_one_percent() {
    simulate(async |backend| {
        shop(&backend);
        traffic(&backend, [2100, 0, 0], Behaviour::failing(1.0)).await;
        let release = backend.release(ORDERS).await;

        assert_ends(&release, RolledBack, &["the new version is worse"]);
        assert_eq!(percents(&backend, "orders"), [1, 0]);
    });
}

#[test]
fn without_metrics_no_weight_rises_and_nothing_lands() {
    simulate(async |backend| {
        shop(&backend);
        history(&backend, [2100, 0, 0]).await;
        let release = backend.release(ORDERS).await;

        assert_ends(&release, RolledBack, &["metrics are missing"]);
        assert_eq!(percents(&backend, "orders"), [1, 0]);
    });
}

#[test]
fn too_few_calls_still_undo_a_release_that_asks_for_that() {
    simulate(async |backend| {
        shop(&backend);
        sleep(START).await;
        let strict = format!("{ORDERS}Analysis: {{WhenTooFewCalls: Undo}}");
        assert_ends(
            &backend.release(&strict).await,
            RolledBack,
            &["WhenTooFewCalls is Undo"],
        );
    });
    simulate(async |backend| {
        shop(&backend);
        sleep(START).await;
        let release = backend.release(ORDERS).await;
        assert_ends(&release, Released, &["it went on unjudged"]);
        assert_eq!(minutes(&backend, &release), 4);
    });
}

#[test]
fn it_works_beside_hooks_order_no_canary_and_provisioned_concurrency() {
    simulate(async |backend| {
        shop(&backend);
        {
            let mut world = backend.world();
            let orders = world.function("orders");
            orders.warm_up = seconds(40);
            orders.switches.interim_weights = true;
            orders.provision("live", 2);
        }
        traffic(&backend, [2100, 600, 600], Behaviour::HEALTHY).await;
        let manifest = "
Alias: live
Strategy: Auto
Functions: {orders: orders, billing: {DependsOn: orders, Analysis: false}, search: {Canary: false}}
Alarms: errors
BeforeTraffic: {FunctionName: smoke}
AfterTraffic: {FunctionName: smoke}";
        let release = backend.release(manifest).await;

        assert_ends(&release, Released, &["ruled out for 1 of 1 function"]);
        assert_eq!(written(&backend)[..2], ["orders", "billing"]);
        assert_eq!(percents(&backend, "billing")[..2], [1, 3]);
        assert_eq!(percents(&backend, "search"), [100]);
        assert_eq!(backend.world().invocations.len(), 2);
        assert!(minutes(&backend, &release) < 12);
        assert_all_on(&backend, 2);
    });
}

#[test]
fn an_alarm_undoes_it_and_promote_lands_it() {
    for promotes in [false, true] {
        simulate(async |backend| {
            shop(&backend);
            traffic(&backend, [2100, 0, 0], Behaviour::HEALTHY).await;
            let id = backend
                .start(backend.order(&format!("{ORDERS}Alarms: errors")))
                .await;
            sleep(seconds(20)).await;
            if promotes {
                let releases = backend.releases().await;
                releases.promote(&id, 0, &Actor::default()).await.unwrap();
            } else {
                fire(&mut backend.world());
            }
            let release = backend.finish(&id).await;

            assert_eq!(minutes(&backend, &release), 0);
            if promotes {
                assert_eq!(percents(&backend, "orders"), [1, 100]);
            } else {
                assert_eq!(release.failure_code(), Some(FailureCode::Alarm));
                assert_eq!(percents(&backend, "orders"), [1, 0]);
            }
        });
    }
}

#[test]
fn each_wave_starts_low_again() {
    simulate(async |backend| {
        shop(&backend);
        let spoke = place("222222222222", REGION);
        backend.add_spoke(&spoke.account);
        let orders = ("orders".to_owned(), Function::with_versions(1));
        backend.world().site(&spoke).functions.extend([orders]);
        traffic(&backend, [2100, 0, 0], Behaviour::HEALTHY).await;
        let waves = format!(
            "Waves: [{{Targets: {{AccountId: 222222222222}}}}, {{Targets: {{AccountId: {HUB}}}}}]"
        );
        let release = backend.release(&format!("{ORDERS}{waves}")).await;

        assert_eq!(release.ending, Some(Released));
        let percents = percents(&backend, "orders");
        let waves: Vec<_> = percents
            .split_inclusive(|percent| *percent == 100)
            .collect();
        assert_eq!([&waves[0][..2], &waves[1][..2]], [[1, 3], [1, 3]]);
        assert!((8..=14).contains(&minutes(&backend, &release)));
    });
}

#[test]
fn one_wave_fits_a_stacks_hour_and_five_are_refused() {
    simulate(async |backend| {
        shop(&backend);
        traffic(&backend, [600, 0, 0], Behaviour::HEALTHY).await;
        Stack::new(&backend).create(ORDERS).succeeds(&backend).await;
        assert_eq!(percents(&backend, "orders").last(), Some(&100));

        let wave = |number| format!("{{Targets: {{AccountId: {HUB}, Regions: us-test-{number}}}}}");
        let waves = (1..=5).map(wave).collect::<Vec<_>>().join(", ");
        let mut order = backend.order(&format!("{ORDERS}Waves: [{waves}]"));
        let now = backend.operator().await.clock().now();
        order.answer_by = Some(now + Duration::from_hours(1));
        assert_ends(
            &backend.run(order).await,
            RolledBack,
            &["can take 3600 seconds"],
        );
    });
}
