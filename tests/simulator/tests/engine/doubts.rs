//! A release in doubt waits, and does not land blind.

use judge::Verdict;
use model::Ending::{Released, RolledBack};
use model::{Actor, FailureCode, Release, Waiting};
use simulator::aws::{Behaviour, Fault, Routing};
use simulator::{Backend, Stack, simulate};
use tokio::time::sleep;

use crate::support::*;

const CANARY: &str = "Alias: live\nFunctions: orders\nStrategy: Canary10Percent5Minutes\n";
/// When the release starts, and when its last look is due.
const START: u64 = 600;
const LAST_LOOK: u64 = 420;

/// Half again as slow, which is not gross.
const SLOWER: Behaviour = Behaviour {
    milliseconds: 150.0,
    ..Behaviour::HEALTHY
};

fn slower_when_thin(weight: f64) -> Behaviour {
    if weight < 0.5 {
        SLOWER
    } else {
        Behaviour::HEALTHY
    }
}

/// Sends `orders` 600 calls a minute. `new` says how version 2 behaves at its present weight.
async fn busy_orders(backend: &Backend, new: fn(f64) -> Behaviour) {
    shop(backend);
    let caller = backend.clone();
    backend.spawn(async move {
        loop {
            {
                let mut world = caller.world();
                let extra = live(&mut world, "orders").and_then(|routing| routing.extra);
                let weight = extra.map_or(1.0, |(_, weight)| weight);
                let home = world.home.clone();
                world.call_live(&home, "orders", 200, |version| match version {
                    "2" => new(weight),
                    _ => Behaviour::HEALTHY,
                });
            }
            sleep(seconds(20)).await;
        }
    });
    sleep(seconds(START)).await;
}

fn took(backend: &Backend, release: &Release) -> u64 {
    backend.answers(&release.id)[0].at.as_secs() - START
}

fn is_in_doubt(release: &Release) -> bool {
    matches!(release.held_up_by, Some(Waiting::InDoubt(_)))
}

fn states(backend: &Backend, release: &Release) -> Vec<String> {
    let events = backend.world().bus.of(&release.id);
    let state = |event: &serde_json::Value| event["State"].as_str().unwrap().to_owned();
    events.iter().map(state).collect()
}

/// The weights that version 2 of `orders` was given, in order.
async fn weights(backend: &Backend, release: &Release) -> Vec<f64> {
    let trail = backend.releases().await.trail(release, 0).await.unwrap();
    let weight = |event: &model::Event| match event.what {
        model::Happening::Shifted { weight, .. } => Some(weight),
        _ => None,
    };
    trail.iter().filter_map(weight).collect()
}

#[test]
fn metrics_that_stop_prolong_the_step_by_ten_minutes_and_then_undo_it() {
    simulate(async |backend| {
        busy_orders(&backend, |_| Behaviour::HEALTHY).await;
        let id = backend
            .start(backend.order(&format!("{CANARY}Analysis: true")))
            .await;
        sleep(seconds(30)).await;
        backend.world().home_site().metrics.lag = 1e6;
        let release = backend.finish(&id).await;

        assert_ends(
            &release,
            RolledBack,
            &["doubt was not settled", "metrics are missing"],
        );
        assert_eq!(release.failure_code(), Some(FailureCode::Analysis));
        let waited = took(&backend, &release) - LAST_LOOK;
        assert!((600..680).contains(&waited), "{waited}");
    });
}

#[test]
fn metrics_that_are_minutes_late_are_waited_for_and_then_judged() {
    let healthy: fn(f64) -> Behaviour = |_| Behaviour::HEALTHY;
    let failing: fn(f64) -> Behaviour = |_| Behaviour::failing(1.0);
    for (new, ending, words) in [
        (healthy, Released, "no worse"),
        (failing, RolledBack, "version 2 failed"),
    ] {
        simulate(async |backend| {
            busy_orders(&backend, new).await;
            let id = backend
                .start(backend.order(&format!("{CANARY}Analysis: true")))
                .await;
            sleep(seconds(30)).await;
            backend.world().home_site().metrics.lag = 480.0;
            backend.release_when(&id, is_in_doubt).await;
            assert_ends(&backend.finish(&id).await, ending, &[words]);
        });
    }
}

#[test]
fn silence_that_a_disabled_mapping_explains_is_no_doubt() {
    simulate(async |backend| {
        busy_orders(&backend, |_| Behaviour::HEALTHY).await;
        let id = backend
            .start(backend.order(&format!("{CANARY}Analysis: true")))
            .await;
        sleep(seconds(30)).await;
        backend.world().home_site().metrics.lag = 1e6;
        backend
            .world()
            .function("orders")
            .mappings
            .insert("live".into());
        backend.world().function("orders").mappings_are_disabled = true;
        let release = backend.finish(&id).await;
        assert_ends(&release, Released, &["too few calls"]);
        assert!(took(&backend, &release) < LAST_LOOK + 30);
    });
}

#[test]
fn promote_overrides_a_doubt_and_says_so() {
    simulate(async |backend| {
        busy_orders(&backend, |_| Behaviour::HEALTHY).await;
        let id = backend
            .start(backend.order(&format!("{CANARY}Analysis: true")))
            .await;
        sleep(seconds(30)).await;
        backend.world().home_site().metrics.lag = 1e6;
        backend.release_when(&id, is_in_doubt).await;
        let releases = backend.releases().await;
        releases.promote(&id, 0, &Actor::default()).await.unwrap();
        let release = backend.finish(&id).await;
        assert_ends(&release, Released, &["promote overrode the judge's doubt"]);
        assert!(took(&backend, &release) < LAST_LOOK + 30);
    });
}

#[test]
fn a_stacks_time_limit_shortens_a_doubt_and_never_refuses_the_manifest() {
    simulate(async |backend| {
        busy_orders(&backend, |_| Behaviour::HEALTHY).await;
        let properties = format!("{CANARY}Analysis: true\nServiceTimeout: 720");
        let sent = Stack::new(&backend).create(&properties);
        sleep(seconds(30)).await;
        backend.world().home_site().metrics.lag = 1e6;
        let release = backend.finish(&sent.release_id()).await;
        assert_ends(&release, RolledBack, &["doubt was not settled"]);
        assert!((LAST_LOOK + 60..660).contains(&took(&backend, &release)));
    });
}

#[test]
fn a_slowdown_at_ten_percent_is_settled_by_a_step_at_half() {
    let always: fn(f64) -> Behaviour = |_| SLOWER;
    for (new, ending, words, expected) in [
        (
            slower_when_thin as fn(f64) -> Behaviour,
            Released,
            "no worse",
            &[0.1, 0.5, 1.0][..],
        ),
        (always, RolledBack, "version 2 is slower", &[0.1, 0.5]),
    ] {
        simulate(async |backend| {
            busy_orders(&backend, new).await;
            let release = backend.release(&format!("{CANARY}Analysis: true")).await;
            assert_ends(&release, ending, &[words]);
            assert_eq!(weights(&backend, &release).await, expected);
            assert!(took(&backend, &release) <= LAST_LOOK + 300);
        });
    }
}

#[test]
fn the_minutes_before_a_late_step_at_half_still_count_as_thin() {
    simulate(async |backend| {
        busy_orders(&backend, slower_when_thin).await;
        backend.cloud.intercept(|call, world| {
            let is_late = (LAST_LOOK..LAST_LOOK + 150).contains(&(world.now().as_secs() - START));
            (call.writes_alias() && is_late).then_some(Fault::Throttled)
        });
        let release = backend.release(&format!("{CANARY}Analysis: true")).await;
        assert_ends(&release, Released, &["no worse"]);
        let world = backend.world();
        let step_at_half = world.alias_writes.iter().nth_back(1).unwrap();
        assert!(step_at_half.at >= seconds(START + LAST_LOOK + 150));
    });
}

#[test]
fn the_step_at_half_comes_only_after_the_last_steps_approval() {
    simulate(async |backend| {
        busy_orders(&backend, |_| SLOWER).await;
        let manifest = "Alias: live\nFunctions: orders\nSteps: {Weight: 10, Wait: 5m, Approval: 1h}\nAnalysis: true";
        let id = backend.start(backend.order(manifest)).await;
        let waiting = backend
            .release_when(&id, |release| release.gate().is_some())
            .await;
        sleep(seconds(900)).await;
        let at_ten = Routing::to(1).and(2, 0.1);
        assert_eq!(live(&mut backend.world(), "orders"), Some(at_ten));
        let releases = backend.releases().await;
        let gate = waiting.gate().unwrap();
        releases
            .approve(&id, gate, &Actor::default())
            .await
            .unwrap();
        let release = backend.finish(&id).await;
        assert_eq!(weights(&backend, &release).await[..2], [0.1, 0.5]);
    });
}

#[test]
fn a_slowdown_that_there_is_no_time_to_settle_lands_as_suspect() {
    simulate(async |backend| {
        busy_orders(&backend, |_| SLOWER).await;
        let properties = format!("{CANARY}Analysis: true\nServiceTimeout: 600");
        let sent = Stack::new(&backend).create(&properties);
        let release = backend.finish(&sent.release_id()).await;
        backend.fall_quiet().await;

        assert_ends(&release, Released, &["landed as suspect", "is slower"]);
        assert_eq!(release.judged.as_ref().unwrap().verdict, Verdict::InDoubt);
        assert!(states(&backend, &release).contains(&"Suspect".to_owned()));
        let record = crate::analysis::after_landing::record(&backend, "orders").await;
        assert_eq!(record.suspect.expect("status shows it").version, "2");
    });
}

#[test]
fn a_quiet_function_that_fails_its_few_calls_is_undone() {
    simulate(async |backend| {
        shop(&backend);
        let caller = backend.clone();
        backend.spawn(async move {
            loop {
                let home = caller.world().home.clone();
                let behaviour = |version: &str| Behaviour::failing(f64::from(version == "2"));
                caller.world().call_live(&home, "orders", 2, behaviour);
                sleep(seconds(60)).await;
            }
        });
        sleep(seconds(3600)).await;
        let manifest =
            "Alias: live\nFunctions: orders\nSteps: {Weight: 50, Wait: 1m}\nAnalysis: true";
        assert_ends(
            &backend.release(manifest).await,
            RolledBack,
            &["version 2 failed"],
        );
    });
}

#[test]
fn a_version_whose_calls_vanish_is_undone() {
    simulate(async |backend| {
        let refused = |_| Behaviour {
            failure: simulator::aws::Outcome::Refused,
            ..Behaviour::failing(1.0)
        };
        busy_orders(&backend, refused).await;
        let release = backend.release(&format!("{CANARY}Analysis: true")).await;
        assert_ends(&release, RolledBack, &["version 2 reported 0 calls"]);
    });
}

#[test]
fn calls_that_lambda_holds_back_for_a_warm_up_are_not_lost() {
    for (is_provisioned, ending) in [(true, Released), (false, RolledBack)] {
        simulate(async |backend| {
            shop(&backend);
            if is_provisioned {
                backend.world().function("orders").provision("live", 2);
                backend.world().function("orders").warm_up = seconds(300);
                backend.world().function("orders").switches.interim_weights = true;
            }
            let warm_at = tokio::time::Instant::now() + seconds(START + 300);
            backend.send_traffic(300, move |_, version| {
                let is_held_back = version == "2" && tokio::time::Instant::now() < warm_at;
                Behaviour {
                    failure: simulator::aws::Outcome::Refused,
                    ..Behaviour::failing(f64::from(is_held_back))
                }
            });
            sleep(seconds(START)).await;
            let manifest =
                "Alias: live\nFunctions: orders\nSteps: {Weight: 10, Wait: 8m}\nAnalysis: true";
            assert_ends(&backend.release(manifest).await, ending, &[]);
        });
    }
}
