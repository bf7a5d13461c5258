//! Executions that run long, are stopped or die, and releases that run out of time.

use std::sync::atomic::Ordering::Relaxed;

use model::Ending::{Released, RolledBack, Stuck};
use platform::Clock;
use rollout::StartRequest;
use simulator::aws::{Fault, Process, Status};
use simulator::{Backend, HISTORY_LIMIT, simulate};
use tokio::time::sleep;

use crate::support::*;

fn statuses(backend: &Backend) -> Vec<Status> {
    backend
        .world()
        .executions
        .all
        .iter()
        .map(|execution| execution.status)
        .collect()
}

pub async fn due_in(backend: &Backend, time: u64, manifest: &str) -> StartRequest {
    let now = Clock::of(&Process::new(&backend.cloud).sdk_config().await).now();
    StartRequest {
        answer_by: Some(now + seconds(time)),
        ..backend.order(manifest)
    }
}

#[test]
fn a_release_that_outlasts_one_history_continues_in_new_executions() {
    release_slowly(
        "Strategy: Linear25PercentEvery10Hours\nBake: 10h",
        seconds(40 * 3600),
    );
}

#[test]
#[ignore = "reads its alarm 17,000 times, which takes minutes"]
fn slow_a_day_long_release_stays_within_the_history_limit() {
    release_slowly(
        "Strategy: Linear10PercentEvery2Hours\nBake: 6h\nAlarms: errors",
        seconds(24 * 3600),
    );
}

fn release_slowly(traffic: &str, length: std::time::Duration) {
    simulate(async |backend| {
        shop(&backend);
        backend.world().keep_logs = false;
        let release = backend.release(&format!("{ALL}{traffic}")).await;

        assert_ends(&release, Released, &[]);
        assert_all_on(&backend, 2);
        assert!(backend.answers(&release.id)[0].at >= length);
        let executions = &backend.world().executions.all;
        assert!(
            executions
                .iter()
                .map(|execution| execution.history_events)
                .sum::<usize>()
                > HISTORY_LIMIT
        );
        for execution in executions {
            assert!(
                execution.status == Status::Succeeded && execution.history_events < HISTORY_LIMIT,
                "{execution:?}"
            );
        }
    });
}

#[test]
fn a_stopped_execution_is_undone_and_answered_once_even_if_its_event_comes_twice() {
    simulate(async |backend| {
        shop(&backend);
        let id = backend.start(backend.order(&canary())).await;
        reach_ten_percent(&backend).await;
        backend.stop_executions();
        backend.deliver(backend.rule_events().remove(0));

        assert_ends(&backend.finish(&id).await, RolledBack, &["was stopped"]);
        assert_all_on(&backend, 1);
        assert_eq!(
            (backend.answers(&id).len(), statuses(&backend)),
            (1, vec![Status::Aborted, Status::Succeeded])
        );
    });
}

#[test]
fn an_execution_stopped_at_any_moment_still_ends_whole() {
    for tenths in 0..60 {
        simulate(async |backend| {
            shop(&backend);
            backend.world().latency = seconds(1) / 20;
            let id = backend
                .start(backend.order(&format!("{ALL}Steps: {{Weight: 10, Wait: 1}}")))
                .await;
            sleep(seconds(tenths) / 10).await;
            backend.stop_executions();

            let ending = backend.finish(&id).await.ending;
            assert_ne!(ending, Some(Stuck));
            assert_all_on(&backend, if ending == Some(Released) { 2 } else { 1 });
        });
    }
}

#[test]
fn a_worker_that_keeps_crashing_fails_the_execution_and_the_release_is_undone() {
    simulate(async |backend| {
        shop(&backend);
        let id = backend.start(backend.order(&canary())).await;
        reach_ten_percent(&backend).await;
        let deaths = inject(&backend, Fault::Kills, usize::MAX, |call| {
            call.service() == "cloudwatch"
        });

        assert_ends(&backend.finish(&id).await, RolledBack, &["FAILED"]);
        assert_all_on(&backend, 1);
        assert_eq!(
            (deaths.load(Relaxed), statuses(&backend)),
            (3, vec![Status::Failed, Status::Succeeded])
        );
    });
}

#[test]
fn when_the_undo_keeps_dying_too_the_release_is_answered_as_stuck() {
    simulate(async |backend| {
        shop(&backend);
        let id = backend.start(backend.order(&canary())).await;
        reach_ten_percent(&backend).await;
        let deaths = inject(&backend, Fault::KillsFirst, usize::MAX, |call| {
            call.writes_alias()
        });
        fire(&mut backend.world());

        assert_ends(
            &backend.finish(&id).await,
            Stuck,
            &[
                "3 aliases",
                "orders",
                "billing",
                "search",
                "10% on version 2",
            ],
        );
        assert_fired(&deaths);
        assert!(locks(&backend.world()).is_empty());
    });
}

#[test]
fn a_strategy_that_cannot_finish_in_time_is_refused_before_any_write() {
    simulate(async |backend| {
        shop(&backend);
        assert_ends(
            &backend.run(due_in(&backend, 300, &canary()).await).await,
            RolledBack,
            &["ServiceTimeout"],
        );
        assert!(
            backend
                .world()
                .calls
                .iter()
                .all(|call| call.service() != "lambda")
        );
        assert_ends(
            &backend.run(due_in(&backend, 400, &canary()).await).await,
            Released,
            &[],
        );
    });
}

#[test]
fn a_release_that_runs_late_is_undone_and_answered_in_time() {
    let delays: [fn(&Backend); 3] = [
        |backend| backend.world().function("smoke").run_time = seconds(800),
        |backend| backend.world().function("orders").pending_for = seconds(800),
        |backend| {
            let moves_on = |call: &simulator::aws::Call| {
                call.text("FunctionName") == Some("search")
                    && call.text("FunctionVersion") == Some("2")
            };
            inject(backend, Fault::Throttled, usize::MAX, moves_on);
        },
    ];
    for delay in delays {
        simulate(async |backend| {
            shop(&backend);
            delay(&backend);
            let release = backend
                .run(
                    due_in(
                        &backend,
                        120,
                        &format!("{ALL}AfterTraffic: {{FunctionName: smoke}}"),
                    )
                    .await,
                )
                .await;

            assert_ends(&release, RolledBack, &["ServiceTimeout"]);
            assert_all_on(&backend, 1);
            assert!(backend.answers(&release.id)[0].at < seconds(120));
        });
    }
}
