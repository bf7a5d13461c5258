//! `Samples`: answers are compared before any hook or traffic, and no value leaves the worker.

use model::Ending::{Released, RolledBack};
use model::{FailureCode, Release};
use serde_json::{Value, json};
use simulator::aws::{Fault, Function, Invoked, place};
use simulator::{Backend, HUB, REGION, simulate};

use crate::support::*;

const EVENTS: &str = "[{httpMethod: GET, token: secret event}, {httpMethod: HEAD}]";

/// The shop, with these `Samples` for `orders`.
fn manifest(samples: &str) -> String {
    format!("Alias: live\nFunctions: {{orders: {{Samples: {samples}}}, billing: billing}}\n")
}

fn answer(status: u32, total: u32) -> Result<Value, String> {
    let body = json!({"total": total, "notes": {"secret@example.com": format!("secret {total}")}});
    Ok(json!({"statusCode": status, "body": body.to_string()}))
}

/// Version 1 of `orders` is sound, and its version 2 will give `new`.
fn shop_with(backend: &Backend, new: Result<Value, String>) {
    shop(backend);
    let mut world = backend.world();
    let orders = world.function("orders");
    orders.result = answer(200, 10);
    orders.results.insert("2".to_owned(), new);
}

fn calls(backend: &Backend) -> Vec<String> {
    let describe = |run: &Invoked| format!("{}:{}", run.function, run.version);
    backend.world().invocations.iter().map(describe).collect()
}

fn assert_stopped(backend: &Backend, release: &Release, words: &[&str]) {
    assert_ends(release, RolledBack, words);
    assert_eq!(release.failure_code(), Some(FailureCode::Sample));
    assert_eq!(written(backend), [""; 0]);
    assert_all_on(backend, 1);
}

/// Only the partitions that a viewer cannot read may hold an event, and none holds an answer.
fn assert_keeps_secrets(backend: &Backend, release: &Release) {
    let world = backend.world();
    let mut private = String::new();
    for item in world.table.items() {
        let body = item["body"]["S"].as_str().unwrap();
        if item["pk"]["S"].as_str().unwrap().starts_with("private#") {
            private += body;
        } else {
            assert!(!body.contains("secret"), "{body}");
        }
    }
    assert!(private.contains("secret event"));
    assert!(!private.replace("secret event", "").contains("secret"));
    assert!(
        !json!(world.bus.of(&release.id))
            .to_string()
            .contains("secret")
    );
}

#[test]
fn each_sample_goes_to_the_old_version_the_new_and_the_old_before_any_hook() {
    simulate(async |backend| {
        shop_with(&backend, answer(200, 10));
        let hook = "BeforeTraffic: {FunctionName: smoke}";
        let release = backend.release(&(manifest(EVENTS) + hook)).await;

        assert_ends(&release, Released, &["Samples: 2 compared, 0 changed"]);
        let one = ["orders:1", "orders:2", "orders:1"];
        assert_eq!(
            calls(&backend),
            [&one[..], &one, &["smoke:$LATEST"]].concat()
        );
        let world = backend.world();
        assert_eq!(world.invocations[1].payload["token"], "secret event");
        assert_eq!(world.invocations[4].payload, json!({"httpMethod": "HEAD"}));
    });
}

#[test]
fn a_sample_that_fails_stops_the_release_before_any_hook_or_traffic() {
    let cases = [
        (Err("secret error".to_owned()), "an error"),
        (answer(500, 11), "a status of 500 or more"),
        (answer(404, 11), "a status from 400 to 499"),
        (
            Ok(json!({"batchItemFailures": [{"itemIdentifier": "secret"}]})),
            "batchItemFailures",
        ),
    ];
    for (new, words) in cases {
        simulate(async |backend| {
            shop_with(&backend, new);
            let hook = "BeforeTraffic: {FunctionName: smoke}";
            let release = backend.release(&(manifest(EVENTS) + hook)).await;

            let advice = "lambda-release try orders:1 FILE --against 2";
            assert_stopped(
                &backend,
                &release,
                &["orders: version 2 answered sample 1", words, advice],
            );
            assert_eq!(calls(&backend), ["orders:1", "orders:2", "orders:1"]);
            assert_keeps_secrets(&backend, &release);
        });
    }
}

#[test]
fn a_change_reaches_the_approver_and_the_trail_by_pointer_and_never_by_value() {
    simulate(async |backend| {
        shop_with(&backend, answer(200, 11));
        let gate = "Steps: [{Weight: 10%, Approval: 1m}]";
        let release = backend.release(&(manifest(EVENTS) + gate)).await;

        let words = "2 compared, 2 changed; orders, sample 1: /body/notes/*, /body/total";
        let events = backend.world().bus.of(&release.id);
        let asked = events
            .iter()
            .find(|event| event["State"] == "AwaitingApproval");
        let message = asked.unwrap()["Message"].as_str().unwrap();
        assert!(message.contains(words), "{message}");
        let trail = backend.releases().await.trail(&release, 0).await.unwrap();
        assert!(
            trail
                .iter()
                .any(|event| event.what.to_string().contains(words))
        );
        assert_keeps_secrets(&backend, &release);
    });
}

#[test]
fn with_same_answers_a_change_stops_the_release_unless_it_is_ignored() {
    simulate(async |backend| {
        shop_with(&backend, answer(200, 11));
        let strict = |ignore| {
            manifest(&format!(
                "{{Events: {EVENTS}, SameAnswers: true, Ignore: {ignore}}}"
            ))
        };

        let stopped = backend.release(&strict("/body/notes")).await;
        assert_stopped(&backend, &stopped, &["sample 1 differently: /body/total. "]);
        assert_keeps_secrets(&backend, &stopped);
        let landed = backend.release(&strict("[/body/notes, /body/total]")).await;
        assert_ends(&landed, Released, &["2 compared, 0 changed"]);
    });
}

#[test]
fn a_fix_gets_past_an_old_version_that_fails_or_cannot_start() {
    simulate(async |backend| {
        shop_with(&backend, answer(200, 10));
        backend.world().function("orders").result = Err("down".to_owned());
        let release = backend.release(&manifest(EVENTS)).await;
        assert_ends(
            &release,
            Released,
            &["2 prove little as the old version failed"],
        );
    });
    simulate(async |backend| {
        shop_with(&backend, answer(200, 10));
        backend.cloud.intercept(|call, world| {
            let is_old = call.action == "lambda:Invoke" && call.text("Qualifier") == Some("1");
            if is_old {
                let switches = &mut world.function("orders").switches;
                switches.start_errors.push_back("KMSDisabledException");
            }
            None
        });
        let release = backend.release(&manifest(EVENTS)).await;
        assert_ends(&release, Released, &["2 prove little"]);
        assert_eq!(calls(&backend), ["orders:2", "orders:2"]);
    });
}

#[test]
fn a_call_that_is_denied_or_lost_is_not_repeated_and_never_counts_as_a_pass() {
    let cases = [
        (Fault::Rejected, 0, "cannot invoke it"),
        (Fault::ReplyLost, 1, "outcome unknown"),
        (Fault::Kills, 1, "outcome unknown"),
    ];
    for (fault, runs, words) in cases {
        simulate(async |backend| {
            shop_with(&backend, answer(200, 10));
            let hits = inject(&backend, fault, usize::MAX, |call| {
                call.action == "lambda:Invoke"
            });
            let release = backend.release(&manifest(EVENTS)).await;

            assert_fired(&hits);
            assert_stopped(&backend, &release, &[words]);
            assert_eq!(calls(&backend).len(), runs);
        });
    }
}

#[test]
fn long_samples_go_on_in_the_workers_next_call_and_functions_go_side_by_side() {
    simulate(async |backend| {
        shop(&backend);
        for name in SHOP {
            backend.world().function(name).run_time = seconds(100);
        }
        let entry = json!({"Samples": (0..5).map(|n| json!({"httpMethod": "GET", "n": n})).collect::<Vec<_>>()});
        let functions = json!({"orders": entry, "billing": entry, "search": entry});
        let release = backend
            .release(&format!("Alias: live\nFunctions: {functions}"))
            .await;

        assert_ends(&release, Released, &["15 compared"]);
        assert_eq!(calls(&backend).len(), 45);
        assert!(backend.world().alias_writes[0].at < seconds(1600));
    });
}

#[test]
fn nothing_is_sent_without_two_versions_to_compare() {
    simulate(async |backend| {
        shop(&backend);
        backend.world().function("orders").delete_alias("live");
        let first = backend.release(&manifest(EVENTS)).await;
        assert_ends(&first, Released, &["2 not sent for want of an old version"]);

        backend.world().function("billing").change_code();
        let second = backend.release(&manifest(EVENTS)).await;
        assert_ends(&second, Released, &["1 of 2 aliases changed"]);
        assert_eq!(calls(&backend), [""; 0]);
    });
}

#[test]
fn a_later_wave_is_sampled_in_its_turn_and_its_failure_undoes_the_earlier_ones() {
    simulate(async |backend| {
        shop_with(&backend, answer(500, 10));
        let spoke = place("222222222222", REGION);
        backend.add_spoke(&spoke.account);
        let functions = SHOP.map(|name| (name.to_owned(), Function::with_versions(1)));
        backend.world().site(&spoke).functions.extend(functions);
        let waves = format!(
            "Bake: 10s\nWaves: [{{Targets: {{AccountId: 222222222222}}}}, {{Targets: {{AccountId: {HUB}}}}}]"
        );
        let release = backend.release(&(manifest(EVENTS) + &waves)).await;

        assert_ends(&release, RolledBack, &["answered sample 1", "Undone"]);
        let mut world = backend.world();
        let in_hub = world.invocations.iter().find(|run| run.place != spoke);
        assert!(in_hub.unwrap().at > world.alias_writes[0].at);
        assert!(world.alias_writes.iter().all(|write| write.place == spoke));
        assert_eq!(
            world
                .function_in(&spoke, "orders")
                .routing("live")
                .unwrap()
                .version,
            "1"
        );
    });
}

#[test]
fn the_record_of_many_changes_stays_small() {
    simulate(async |backend| {
        let letters = || {
            ('a'..='z').flat_map(|first| ('a'..='z').map(move |second| format!("{first}{second}")))
        };
        shop_with(&backend, Ok(letters().map(|key| (key, 1)).collect()));
        let release = backend.release(&manifest(EVENTS)).await;

        assert_eq!(release.ending, Some(Released));
        assert_eq!(release.samples.changes.len(), 20);
        assert!(release.samples.to_string().ends_with("; and more"));
    });
}
