//! The watch after landing takes back a version that has never worked, and tells of a suspect one.

use std::cell::Cell;
use std::rc::Rc;

use journal::keys;
use model::Ending::Released;
use model::{Actor, AliasId, AliasRecord, Freeze, Release};
use simulator::aws::{Behaviour, Fault, Routing};
use simulator::{Backend, simulate};
use tokio::time::sleep;

use crate::support::*;

/// `billing` depends on `orders`, and `search` on nothing.
const DEPENDENT: &str =
    "Alias: live\nFunctions: {orders: , billing: {DependsOn: orders}, search: }\n";

/// Releases the shop all at once, after an hour of three calls a minute. Returns what sets how `orders` 2 behaves.
async fn land(backend: &Backend, analysis: &str, new: Behaviour) -> (Release, Rc<Cell<Behaviour>>) {
    shop(backend);
    let switch = Rc::new(Cell::new(new));
    let behaviour = switch.clone();
    backend.send_traffic(3, move |name, version| match (name, version) {
        ("orders", "2") => behaviour.get(),
        _ => Behaviour::HEALTHY,
    });
    sleep(seconds(3600)).await;
    let release = backend
        .release(&format!("{DEPENDENT}Analysis: {analysis}"))
        .await;
    assert_ends(&release, Released, &[]);
    assert_all_on(backend, 2);
    (release, switch)
}

/// Lets the patrol come every five minutes.
async fn watch_for(backend: &Backend, minutes: u64) {
    for _ in 0..minutes / 5 {
        sleep(seconds(300)).await;
        backend.patrol("").await;
        backend.fall_quiet().await;
    }
}

fn versions(backend: &Backend) -> [String; 3] {
    SHOP.map(|name| live(&mut backend.world(), name).unwrap().version)
}

fn suspect_events(backend: &Backend, release: &Release) -> Vec<String> {
    let events = backend.world().bus.of(&release.id);
    let suspect = events.iter().filter(|event| event["State"] == "Suspect");
    suspect.map(|event| event["Summary"].to_string()).collect()
}

fn alias(backend: &Backend, function: &str) -> AliasId {
    AliasId {
        place: backend.world().home.clone(),
        function: function.to_owned(),
        name: "live".to_owned(),
    }
}

pub async fn record(backend: &Backend, function: &str) -> AliasRecord {
    let releases = backend.releases().await;
    let record = releases
        .journal()
        .get(&keys::alias(&alias(backend, function)))
        .await;
    record.unwrap().unwrap().into_inner()
}

async fn watches(backend: &Backend) -> usize {
    let releases = backend.releases().await;
    let entries = releases.journal().list(&keys::all_watch_entries()).await;
    entries.unwrap().len()
}

#[test]
fn a_version_that_has_never_worked_goes_back_with_its_dependents_and_only_its_code_is_held() {
    for (new, words) in [
        (Behaviour::failing(1.0), "orders: version 2 failed"),
        (
            Behaviour::throwing_unseen(1.0),
            "threw TypeError at cart.js:41",
        ),
    ] {
        simulate(async |backend| {
            let (release, _) = land(&backend, "true", new).await;
            watch_for(&backend, 15).await;

            assert_eq!(versions(&backend), ["1", "1", "2"]);
            let last = suspect_events(&backend, &release).pop().unwrap();
            assert!(
                last.contains(words) && last.contains("takes it back"),
                "{last}"
            );
            assert_eq!(record(&backend, "orders").await.holds.len(), 1);
            assert_eq!(record(&backend, "billing").await.holds, []);
        });
    }
}

#[test]
fn a_version_that_has_worked_is_only_called_suspect_and_only_once() {
    simulate(async |backend| {
        let (release, orders) = land(&backend, "true", Behaviour::HEALTHY).await;
        watch_for(&backend, 5).await;
        orders.set(Behaviour::failing(1.0));
        watch_for(&backend, 60).await;

        assert_all_on(&backend, 2);
        assert_eq!(suspect_events(&backend, &release).len(), 1);
        let suspicion = record(&backend, "orders").await.suspect.unwrap();
        assert!(
            suspicion
                .reason
                .contains("where the week before gives at most")
        );
        assert_eq!(record(&backend, "search").await.suspect, None);
    });
}

#[test]
fn when_suspect_rollback_takes_the_whole_release_back() {
    simulate(async |backend| {
        let (_, orders) = land(&backend, "{WhenSuspect: Rollback}", Behaviour::HEALTHY).await;
        watch_for(&backend, 5).await;
        orders.set(Behaviour::failing(1.0));
        watch_for(&backend, 5).await;
        assert_all_on(&backend, 1);
    });
}

#[test]
fn the_watch_only_notifies_if_an_alias_that_would_go_back_is_frozen_or_has_moved() {
    for words in ["is frozen", "has been moved since"] {
        simulate(async |backend| {
            let (release, _) = land(&backend, "true", Behaviour::failing(1.0)).await;
            if words == "is frozen" {
                let freeze = |record: &mut AliasRecord| {
                    record.freeze = Some(Freeze {
                        actor: Actor::default(),
                        until: None,
                    });
                };
                let releases = backend.releases().await;
                let key = keys::alias(&alias(&backend, "billing"));
                releases.journal().modify(&key, freeze).await.unwrap();
            } else {
                let by_hand = Routing::to(2).and(1, 0.5);
                backend.world().function("billing").point("live", by_hand);
            }
            watch_for(&backend, 20).await;

            assert_eq!(versions(&backend), ["2", "2", "2"]);
            let last = suspect_events(&backend, &release).pop().unwrap();
            assert!(last.contains(words), "{last}");
        });
    }
}

#[test]
fn a_healthy_version_is_looked_at_twelve_times_and_then_forgotten() {
    simulate(async |backend| {
        let (release, _) = land(&backend, "true", Behaviour::HEALTHY).await;
        let before = backend.world().count("cloudwatch:GetMetricData");
        watch_for(&backend, 70).await;

        // Three of the reads are for the history.
        let reads = backend.world().count("cloudwatch:GetMetricData") - before;
        assert_eq!(reads, 3 + 12);
        assert_eq!(watches(&backend).await, 0);
        assert_eq!(suspect_events(&backend, &release), [""; 0]);
    });
}

#[test]
fn the_watch_ends_when_a_later_release_moves_the_alias_and_off_means_none() {
    simulate(async |backend| {
        let (release, _) = land(&backend, "true", Behaviour::failing(1.0)).await;
        for name in SHOP {
            backend.world().function(name).change_code();
        }
        let fix = backend
            .release(&format!("{DEPENDENT}Analysis: {{Watch: off}}"))
            .await;
        assert_ends(&fix, Released, &[]);
        watch_for(&backend, 5).await;

        assert_eq!(watches(&backend).await, 0);
        assert_eq!(suspect_events(&backend, &release), [""; 0]);
        assert_all_on(&backend, 3);
    });
}

#[test]
fn a_watch_that_can_never_read_moves_nothing_and_is_given_up() {
    simulate(async |backend| {
        land(&backend, "true", Behaviour::failing(1.0)).await;
        let reads_metrics = |call: &simulator::aws::Call| call.action == "cloudwatch:GetMetricData";
        let hits = inject(&backend, Fault::Rejected, usize::MAX, reads_metrics);
        watch_for(&backend, 15).await;
        assert_fired(&hits);
        assert_eq!(watches(&backend).await, 1);
        sleep(seconds(26 * 3600)).await;
        watch_for(&backend, 5).await;
        assert_eq!(watches(&backend).await, 0);
        assert_all_on(&backend, 2);
    });
}
