//! Each state of a release reaches the bus, and the bus holds no release up.

use model::Ending::{Released, RolledBack};
use serde_json::{Value, json};
use simulator::aws::Fault;
use simulator::{Backend, simulate};

use crate::support::*;

/// In the order of `Sequence`, without repeats.
fn states(backend: &Backend, id: &str) -> Vec<Value> {
    let mut events = backend.world().bus.of(id);
    events.sort_by_key(|event| event["Sequence"].as_u64());
    events.dedup_by_key(|event| event["Sequence"].clone());
    events.iter().map(|event| event["State"].clone()).collect()
}

#[test]
fn a_release_announces_its_start_each_shift_and_its_end() {
    simulate(async |backend| {
        shop(&backend);
        let release = backend.release(&canary()).await;

        assert_eq!(
            states(&backend, &release.id),
            ["Started", "Shifted", "Shifted", "Released"]
        );
        let events = backend.world().bus.of(&release.id);
        assert_eq!(events.len(), 4);
        assert!(
            events
                .iter()
                .all(|it| it["AliasCount"] == 3 && it["Aliases"][1]["FunctionName"] == "billing")
        );
        let last = &events[3];
        assert_eq!(
            json!([
                last["Backend"],
                last["Kind"],
                last["Origin"],
                last["FailureCode"]
            ]),
            json!(["backend", "Release", "a test", null])
        );
    });
}

#[test]
fn no_event_holds_a_payload_a_result_or_markup() {
    simulate(async |backend| {
        shop(&backend);
        backend.world().function("smoke").result = Err("secret result".to_owned());
        let mut order = backend.order(&format!(
            "{ALL}AfterTraffic: {{FunctionName: smoke, Payload: {{key: secret payload}}}}"
        ));
        order.origin = r#"a "test" <!channel> \ "#.to_owned();
        let release = backend.run(order).await;

        assert_ends(&release, RolledBack, &["secret result"]);
        assert_eq!(
            states(&backend, &release.id),
            ["Started", "Shifted", "Undoing", "RolledBack"]
        );
        let events = backend.world().bus.of(&release.id);
        assert!(!json!(events).to_string().contains("secret"));
        assert_eq!(events[3]["FailureCode"], "Hook");
        assert!(events.iter().all(|it| {
            !it["Message"]
                .as_str()
                .unwrap()
                .contains(['"', '<', '\\', '\n'])
        }));
    });
}

#[test]
fn a_dead_bus_delays_nothing_and_gets_every_event_from_the_patrol() {
    let answered_at = |fault: Option<Fault>| {
        simulate(async |backend| {
            shop(&backend);
            let hits = fault.map(|fault| {
                inject(&backend, fault, usize::MAX, |call| {
                    call.service() == "events"
                })
            });
            let release = backend.release(&canary()).await;
            assert_ends(&release, Released, &[]);
            hits.iter().for_each(|hits| assert_fired(hits));
            assert_eq!(backend.world().bus.events.is_empty(), fault.is_some());

            backend.cloud.intercept(|_, _| None);
            backend.patrol("").await;
            assert_eq!(
                states(&backend, &release.id),
                ["Started", "Shifted", "Shifted", "Released"]
            );
            backend.patrol("").await;
            assert_eq!(backend.world().bus.events.len(), 4);
            backend.answers(&release.id)[0].at
        })
    };
    let healthy = answered_at(None);
    for fault in [Fault::Hangs, Fault::Throttled, Fault::Rejected] {
        assert!(answered_at(Some(fault)) < healthy + seconds(1), "{fault:?}");
    }
}

#[test]
fn an_entry_that_fails_in_a_call_that_succeeds_is_sent_again() {
    simulate(async |backend| {
        shop(&backend);
        backend.world().bus.failing_entries = 2;
        let release = backend.release(&canary()).await;
        assert_eq!(backend.world().bus.failing_entries, 0);
        assert_eq!(
            states(&backend, &release.id),
            ["Started", "Shifted", "Shifted", "Released"]
        );
    });
}

#[test]
fn a_bus_whose_replies_are_lost_is_tried_less_and_less_often() {
    simulate(async |backend| {
        shop(&backend);
        let lost = inject(&backend, Fault::ReplyLost, usize::MAX, |call| {
            call.service() == "events"
        });
        let release = backend
            .release(&format!(
                "{ALL}Strategy: Linear10PercentEvery1Minute\nAlarms: errors"
            ))
            .await;

        assert_ends(&release, Released, &[]);
        assert_fired(&lost);
        let events = backend.world().bus.of(&release.id);
        let starts = events
            .iter()
            .filter(|event| event["State"] == "Started")
            .count();
        assert!(
            (1..=12).contains(&starts),
            "the start was delivered {starts} times"
        );
    });
}
