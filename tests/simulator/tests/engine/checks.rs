//! Hooks and alarms.

use model::Ending::{Released, RolledBack};
use serde_json::json;
use simulator::aws::{Alarm, AlarmKind, Fault, Routing, place};
use simulator::{HUB, REGION, simulate};
use tokio::time::sleep;

use crate::support::*;

#[test]
fn a_failed_before_traffic_hook_moves_nothing_and_ends_the_hooks() {
    for (result, words) in [
        (Err("no database".to_owned()), "no database"),
        (Ok(json!({"statusCode": 500})), "500"),
    ] {
        simulate(async |backend| {
            shop(&backend);
            backend.world().function("orders").result = result;
            let hooks = "BeforeTraffic: [{Function: orders, Expect: {/statusCode: 200}}, {FunctionName: smoke}]";
            let release = backend.release(&format!("{ALL}{hooks}")).await;

            assert_ends(&release, RolledBack, &["BeforeTraffic", "orders", words]);
            assert_all_on(&backend, 1);
            assert!(written(&backend).is_empty());
            assert_eq!(backend.world().invocations.len(), 1);
        });
    }
}

#[test]
fn hooks_run_in_order_on_the_new_versions_before_and_after_the_writes() {
    simulate(async |backend| {
        shop(&backend);
        let hooks = "BeforeTraffic: [{Function: search, Payload: {n: 1}}, {Function: orders}]\nAfterTraffic: {FunctionName: smoke}";
        let release = backend.release(&format!("{ALL}{hooks}")).await;

        assert_ends(&release, Released, &[]);
        let world = backend.world();
        let runs: Vec<_> = world
            .invocations
            .iter()
            .map(|run| (run.function.as_str(), run.version.as_str()))
            .collect();
        assert_eq!(
            runs,
            [("search", "2"), ("orders", "2"), ("smoke", "$LATEST")]
        );
        assert_eq!(world.invocations[0].payload, json!({"n": 1}));
        let described = &world.invocations[2].payload;
        assert_eq!(
            (
                &described["release_id"],
                &described["functions"]["billing"]["version"]
            ),
            (&json!(release.id), &json!("2"))
        );
        let effects = world
            .calls
            .iter()
            .filter(|call| call.writes_alias() || call.action == "lambda:Invoke");
        assert_eq!(
            effects.map(|call| call.writes_alias()).collect::<Vec<_>>(),
            [false, false, true, true, true, false]
        );
    });
}

#[test]
fn slow_hooks_each_get_an_invocation_of_their_own_and_one_that_outlasts_it_is_not_repeated() {
    for (run_time, ending, runs) in [(700, Released, 2), (1000, RolledBack, 1)] {
        simulate(async |backend| {
            shop(&backend);
            backend.world().function("smoke").run_time = seconds(run_time);
            let release = backend
                .release(&format!(
                    "{ALL}AfterTraffic: [{{FunctionName: smoke}}, {{FunctionName: smoke}}]"
                ))
                .await;

            assert_ends(
                &release,
                ending,
                if ending == Released {
                    &[]
                } else {
                    &["outcome unknown"]
                },
            );
            assert_eq!(backend.world().invocations.len(), runs);
        });
    }
}

#[test]
fn a_release_that_moves_nothing_runs_no_hook_and_no_step() {
    simulate(async |backend| {
        shop(&backend);
        backend.release(ALL).await;
        let writes = written(&backend);
        let release = backend
            .release(&format!(
                "{}BeforeTraffic: {{FunctionName: smoke}}",
                canary()
            ))
            .await;

        assert_ends(&release, Released, &["0 of 3"]);
        assert_eq!(written(&backend), writes);
        assert!(
            backend.world().invocations.is_empty()
                && backend.answers(&release.id)[0].at < seconds(60)
        );
    });
}

#[test]
fn an_alarm_at_any_step_or_in_the_bake_puts_every_alias_back_within_one_poll() {
    let steps = "Steps: [{Weight: 10, Wait: 1m}, {Weight: 50, Wait: 1m}]\nBake: 1m\nAlarms: errors";
    for routing in [
        Routing::to(1).and(2, 0.1),
        Routing::to(1).and(2, 0.5),
        Routing::to(2),
    ] {
        for delay in [0, 31, 59] {
            simulate(async |backend| {
                shop(&backend);
                let id = backend.start(backend.order(&format!("{ALL}{steps}"))).await;
                backend.until(|world| all_on(world, &routing)).await;
                sleep(seconds(delay)).await;
                fire(&mut backend.world());
                let (writes, fired) = (written(&backend).len(), backend.world().now());

                assert_ends(&backend.finish(&id).await, RolledBack, &["alarm errors"]);
                assert_all_on(&backend, 1);
                let undo = &backend.world().alias_writes[writes..];
                assert!(
                    undo.len() == 3 && undo.iter().all(|write| write.at - fired < seconds(6)),
                    "{undo:?}"
                );
            });
        }
    }
}

#[test]
fn an_alarm_during_a_slow_hook_does_not_wait_for_the_hook() {
    simulate(async |backend| {
        shop(&backend);
        backend.world().function("smoke").run_time = seconds(600);
        let id = backend
            .start(backend.order(&format!(
                "{ALL}Alarms: errors\nAfterTraffic: {{FunctionName: smoke}}"
            )))
            .await;
        backend.until(|world| !world.invocations.is_empty()).await;
        fire(&mut backend.world());

        assert_ends(&backend.finish(&id).await, RolledBack, &["alarm errors"]);
        assert_all_on(&backend, 1);
        assert!(backend.answers(&id)[0].at < seconds(15));
    });
}

#[test]
fn an_alarm_of_any_kind_that_is_firing_or_misspelt_refuses_the_release_before_any_write() {
    let kinds = [AlarmKind::Metric, AlarmKind::Composite, AlarmKind::Log]
        .map(|kind| (kind, "health", "health is in ALARM"));
    for (kind, name, words) in
        kinds
            .into_iter()
            .chain([(AlarmKind::Metric, "helth", "helth was not found")])
    {
        simulate(async |backend| {
            shop(&backend);
            backend.world().home_site().alarms.insert(
                "health".to_owned(),
                Alarm {
                    kind,
                    state: "ALARM",
                },
            );

            assert_ends(
                &backend
                    .release(&format!("{ALL}Alarms: [errors, {name}]"))
                    .await,
                RolledBack,
                &[words],
            );
            assert_all_on(&backend, 1);
            assert_eq!(backend.world().count("lambda:PublishVersion"), 0);
        });
    }
}

#[test]
fn an_alarm_with_no_data_is_healthy() {
    simulate(async |backend| {
        shop(&backend);
        backend.world().home_site().alarms.insert(
            "errors".to_owned(),
            Alarm {
                state: "INSUFFICIENT_DATA",
                ..Alarm::OK
            },
        );
        assert_ends(&backend.release(&canary()).await, Released, &[]);
    });
}

#[test]
fn an_alarm_that_is_deleted_or_cannot_be_read_is_not_health() {
    for words in ["errors was not found", "cloudwatch:DescribeAlarms"] {
        simulate(async |backend| {
            shop(&backend);
            let id = backend.start(backend.order(&canary())).await;
            reach_ten_percent(&backend).await;
            if words.contains("not found") {
                backend.world().home_site().alarms.clear();
            } else {
                inject(&backend, Fault::Rejected, usize::MAX, |call| {
                    call.service() == "cloudwatch"
                });
            }

            assert_ends(&backend.finish(&id).await, RolledBack, &[words]);
            assert_all_on(&backend, 1);
        });
    }
}

#[test]
fn an_alarm_ignored_at_the_start_counts_once_it_has_cleared() {
    for (clears, ending) in [(false, Released), (true, RolledBack)] {
        simulate(async |backend| {
            shop(&backend);
            fire(&mut backend.world());
            let id = backend
                .start(backend.order(&format!("{}IgnoreAlarmsAtStart: true", canary())))
                .await;
            reach_ten_percent(&backend).await;
            if clears {
                backend
                    .world()
                    .set_alarm(&place(HUB, REGION), "errors", "OK");
                sleep(seconds(60)).await;
                fire(&mut backend.world());
            }
            assert_ends(&backend.finish(&id).await, ending, &[]);
        });
    }
}
