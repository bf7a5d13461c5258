//! The functions that most tests release, and the checks that they share.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use model::{Ending, Owner, Release, Summary};
use simulator::Backend;
use simulator::aws::{Alarm, Call, Fault, Function, Routing, World};

pub const SHOP: [&str; 3] = ["orders", "billing", "search"];

/// The start of a manifest for [`shop`].
pub const ALL: &str = "Alias: live\nFunctions: [orders, billing, search]\n";

/// Three functions with `live` on version 1 and new code deployed, and the alarm `errors`.
pub fn shop(backend: &Backend) {
    let mut world = backend.world();
    let site = world.home_site();
    site.functions
        .extend(SHOP.map(|name| (name.to_owned(), Function::with_versions(1))));
    site.functions
        .insert("smoke".to_owned(), Function::default());
    site.alarms.insert("errors".to_owned(), Alarm::OK);
}

pub fn fire(world: &mut World) {
    world.set_alarm(&world.home.clone(), "errors", "ALARM");
}

pub fn live(world: &mut World, function: &str) -> Option<Routing> {
    world.function(function).routing("live")
}

pub fn all_on(world: &mut World, routing: &Routing) -> bool {
    SHOP.iter()
        .all(|name| live(world, name).as_ref() == Some(routing))
}

#[track_caller]
pub fn assert_all_on(backend: &Backend, version: u64) {
    let routings = SHOP.map(|name| live(&mut backend.world(), name));
    assert_eq!(routings, SHOP.map(|_| Some(Routing::to(version))));
    assert_eq!(locks(&backend.world()), [""; 0]);
}

pub fn summary(release: &Release) -> String {
    Summary::of(release).in_full()
}

#[track_caller]
pub fn assert_ends(release: &Release, ending: Ending, words: &[&str]) {
    let summary = summary(release);
    assert_eq!(release.ending, Some(ending), "{summary}");
    assert!(
        words.iter().all(|word| summary.contains(word)),
        "{words:?} should be in: {summary}"
    );
}

/// The functions with an alias that some release holds.
pub fn locks(world: &World) -> Vec<String> {
    let aliases = world.table.items().filter(|item| {
        item["sk"]["S"]
            .as_str()
            .is_some_and(|sk| sk.starts_with("alias#"))
    });
    let held = aliases.filter(|item| {
        let record: model::AliasRecord =
            serde_json::from_str(item["body"]["S"].as_str().unwrap()).unwrap();
        record.holder.is_some()
    });
    held.map(|item| item["pk"]["S"].to_string()).collect()
}

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub fn resource(logical_id: &str) -> Option<Owner> {
    let stack_id = "arn:aws:cloudformation:eu-west-1:111111111111:stack/shop/1".to_owned();
    Some(Owner {
        stack_id,
        logical_id: logical_id.to_owned(),
    })
}

/// A release that is at 10% after a moment, and stays there for five minutes.
pub fn canary() -> String {
    format!("{ALL}Strategy: Canary10Percent5Minutes\nAlarms: errors\n")
}

pub async fn reach_ten_percent(backend: &Backend) {
    backend
        .until(|world| all_on(world, &Routing::to(1).and(2, 0.1)))
        .await;
}

/// Stops a release's execution at 10%, with the rule that would notice switched off, and returns its id.
pub async fn lose_a_canary(backend: &Backend) -> String {
    let id = backend.start(backend.order(&canary())).await;
    reach_ten_percent(backend).await;
    backend.switch_rule(false);
    backend.stop_executions();
    id
}

/// The functions whose aliases were written, in order.
pub fn written(backend: &Backend) -> Vec<String> {
    backend
        .world()
        .alias_writes
        .iter()
        .map(|write| write.function.clone())
        .collect()
}

/// Gives `fault` to the next `times` calls that `chosen` picks. The counter says how many it has hit.
pub fn inject(
    backend: &Backend,
    fault: Fault,
    times: usize,
    chosen: impl Fn(&Call) -> bool + Send + 'static,
) -> Arc<AtomicUsize> {
    let hits = Arc::new(AtomicUsize::new(0));
    let counter = hits.clone();
    backend.cloud.intercept(move |call, _| {
        let hit = counter.load(Relaxed) < times && chosen(call);
        counter.fetch_add(usize::from(hit), Relaxed);
        hit.then_some(fault)
    });
    hits
}

#[track_caller]
pub fn assert_fired(hits: &AtomicUsize) {
    assert!(hits.load(Relaxed) > 0, "the fault never fired");
}

/// A number from the environment, by which a seeded test can be made to try more or other cases.
pub fn setting(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |value| value.parse().expect("a number"))
}
