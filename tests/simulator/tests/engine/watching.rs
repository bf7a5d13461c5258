//! Alarms, aborts, the deadline and other writers are heeded whatever the release is busy with.

use model::Ending::{Released, RolledBack, Stuck};
use model::{FailureCode, Stop};
use rollout::Follower;
use simulator::aws::{Fault, Routing, place};
use simulator::{Backend, HUB, REGION, simulate};
use tokio::time::sleep;

use crate::executions::due_in;
use crate::fleets::open;
use crate::support::*;

fn set_alarm(backend: &Backend, state: &'static str) {
    backend
        .world()
        .set_alarm(&place(HUB, REGION), "errors", state);
}

#[test]
fn an_alarm_is_heeded_while_a_write_is_being_retried() {
    for fault in [Fault::Throttled, Fault::Hangs] {
        simulate(async |backend| {
            shop(&backend);
            let hits = inject(&backend, fault, usize::MAX, |call| {
                call.writes_alias() && call.text("FunctionName") == Some("billing")
            });
            let id = backend
                .start(backend.order(&format!("{ALL}Alarms: errors")))
                .await;
            backend
                .until(|world| live(world, "orders") == Some(Routing::to(2)))
                .await;
            fire(&mut backend.world());
            sleep(seconds(7)).await;

            assert!(all_on(&mut backend.world(), &Routing::to(1)));
            assert_ends(
                &backend.finish(&id).await,
                RolledBack,
                &["alarm errors fired"],
            );
            assert_fired(&hits);
        });
    }
}

#[test]
fn a_short_deadline_gets_a_true_answer_in_time_whatever_a_write_meets() {
    for (fault, ending) in [(Fault::Throttled, RolledBack), (Fault::Hangs, Stuck)] {
        simulate(async |backend| {
            shop(&backend);
            let hits = inject(&backend, fault, usize::MAX, |call| {
                call.writes_alias() && call.text("FunctionName") == Some("billing")
            });
            let release = backend.run(due_in(&backend, 60, ALL).await).await;

            assert_ends(&release, ending, &["ServiceTimeout"]);
            assert!(backend.answers(&release.id)[0].at < seconds(60));
            assert_all_on(&backend, 1);
            assert_fired(&hits);
        });
    }
}

#[test]
fn an_alarm_is_heeded_in_the_middle_of_a_wide_shift_and_beside_a_region_that_hangs() {
    simulate(async |backend| {
        let places: Vec<_> = (0..60)
            .map(|index| place(&format!("4000000000{index:02}"), REGION))
            .collect();
        places.iter().for_each(|place| open(&backend, place));
        let accounts: Vec<_> = places
            .iter()
            .map(|place| format!("{{AccountId: {}}}", place.account))
            .collect();
        let manifest = format!(
            "{{Alias: live, Functions: orders, Alarms: errors, Accounts: [{}]}}",
            accounts.join(",")
        );
        let id = backend.start(backend.order(&manifest)).await;
        let sick = places[30].clone();
        backend.cloud.intercept(move |call, world| {
            (call.place == sick && !world.alias_writes.is_empty() && call.service() != "sts")
                .then_some(Fault::Hangs)
        });
        backend.until(|world| world.alias_writes.len() == 49).await;
        sleep(seconds(6)).await;
        backend.world().set_alarm(&places[0], "errors", "ALARM");
        sleep(seconds(7)).await;

        assert!(places.iter().all(|place| {
            backend.world().function_in(place, "orders").routing("live") == Some(Routing::to(1))
        }));
        assert_eq!(
            backend.finish(&id).await.failure_code(),
            Some(FailureCode::Alarm)
        );
    });
}

#[test]
fn time_in_which_alarms_went_unread_does_not_count_and_an_alarm_that_fired_in_it_does() {
    for (blip, ending, version) in [
        (None, Released, 2),
        (Some("INSUFFICIENT_DATA"), Released, 2),
        (Some("ALARM"), RolledBack, 1),
    ] {
        simulate(async |backend| {
            shop(&backend);
            let id = backend.start(backend.order(&canary())).await;
            reach_ten_percent(&backend).await;
            sleep(seconds(20)).await;
            let outage = inject(&backend, Fault::ServerError, usize::MAX, |call| {
                call.service() == "dynamodb" && call.at < seconds(620)
            });
            for state in blip.into_iter().chain(["OK"]) {
                sleep(seconds(120)).await;
                set_alarm(&backend, state);
            }

            assert_ends(
                &backend.finish(&id).await,
                ending,
                if ending == Released {
                    &[]
                } else {
                    &["errors, which has cleared since, fired"]
                },
            );
            assert_fired(&outage);
            assert_all_on(&backend, version);
            let promoted = backend.world().alias_writes.last().unwrap().at;
            assert!(
                ending != Released || (seconds(895)..seconds(960)).contains(&promoted),
                "{promoted:?}"
            );
        });
    }
}

#[test]
fn a_role_that_may_not_read_an_alarms_history_is_refused_before_any_write() {
    simulate(async |backend| {
        shop(&backend);
        let denied = inject(&backend, Fault::Rejected, usize::MAX, |call| {
            call.action == "cloudwatch:DescribeAlarmHistory"
        });
        let release = backend.release(&canary()).await;

        assert_ends(
            &release,
            RolledBack,
            &["DescribeAlarmHistory", "spoke-role.yaml"],
        );
        assert_eq!(written(&backend), [""; 0]);
        assert_fired(&denied);
    });
}

#[test]
fn an_alarm_that_may_have_fired_unseen_undoes_the_release_if_its_history_is_denied_later() {
    simulate(async |backend| {
        shop(&backend);
        let id = backend.start(backend.order(&canary())).await;
        reach_ten_percent(&backend).await;
        let denied = inject(&backend, Fault::Rejected, usize::MAX, |call| {
            call.action == "cloudwatch:DescribeAlarmHistory"
        });
        set_alarm(&backend, "INSUFFICIENT_DATA");

        assert_ends(
            &backend.finish(&id).await,
            RolledBack,
            &["DescribeAlarmHistory"],
        );
        assert_all_on(&backend, 1);
        assert_fired(&denied);
    });
}

#[test]
fn an_ignored_alarm_that_clears_and_fires_again_during_a_hook_counts_however_briefly_it_cleared() {
    for cleared_for in [1, 30] {
        simulate(async |backend| {
            shop(&backend);
            fire(&mut backend.world());
            backend.world().function("smoke").run_time = seconds(300);
            let traffic =
                "Alarms: errors\nIgnoreAlarmsAtStart: true\nAfterTraffic: {FunctionName: smoke}";
            let id = backend
                .start(backend.order(&format!("{ALL}{traffic}")))
                .await;
            backend.until(|world| !world.invocations.is_empty()).await;
            sleep(seconds(6)).await;
            set_alarm(&backend, "OK");
            sleep(seconds(cleared_for)).await;
            set_alarm(&backend, "ALARM");

            assert_ends(
                &backend.finish(&id).await,
                RolledBack,
                &["alarm errors fired"],
            );
            assert_all_on(&backend, 1);
        });
    }
}

#[test]
fn an_alias_moved_by_hand_in_a_long_step_is_noticed_within_a_minute() {
    for after in [10, 1500] {
        simulate(async |backend| {
            shop(&backend);
            let manifest = format!("{ALL}Steps: {{Weight: 10, Wait: 1h}}");
            let id = backend.start(backend.order(&manifest)).await;
            sleep(seconds(after)).await;
            backend
                .world()
                .function("orders")
                .point("live", Routing::to("$LATEST"));
            sleep(seconds(60)).await;

            assert_eq!(live(&mut backend.world(), "billing"), Some(Routing::to(1)));
            let release = backend.finish(&id).await;
            assert!(
                summary(&release).starts_with("orders: alias live was changed by someone else")
            );
        });
    }
}

#[test]
fn a_hooks_outcome_outlasts_an_outage_of_the_journal() {
    for outage in [8, 120] {
        simulate(async |backend| {
            shop(&backend);
            backend.world().function("smoke").run_time = seconds(3);
            backend.cloud.intercept(move |call, world| {
                let down = world
                    .invocations
                    .first()
                    .is_some_and(|run| call.at < run.at + seconds(3 + outage));
                (down && call.service() == "dynamodb").then_some(Fault::Throttled)
            });
            let release = backend
                .release(&format!("{ALL}AfterTraffic: {{FunctionName: smoke}}"))
                .await;

            assert_ends(&release, Released, &[]);
            assert!(
                backend.answers(&release.id)[0].at > seconds(3 + outage),
                "the fault never fired"
            );
            assert_eq!(backend.world().invocations.len(), 1);
        });
    }
}

#[test]
fn a_lost_release_is_undone_at_once_by_an_abort_and_within_minutes_by_any_follower() {
    for (aborted, within, code) in [
        (true, 15, FailureCode::Aborted),
        (false, 150, FailureCode::Lost),
    ] {
        simulate(async |backend| {
            shop(&backend);
            let id = lose_a_canary(&backend).await;
            sleep(seconds(10)).await;
            let releases = backend.releases().await;
            if aborted {
                releases.stop(&id, Stop::asked("a test")).await.unwrap();
            } else {
                Follower::new(&releases, &id)
                    .wait(seconds(600))
                    .await
                    .unwrap();
            }

            assert_eq!(backend.finish(&id).await.failure_code(), Some(code));
            assert!(backend.answers(&id)[0].at < seconds(within));
            assert_all_on(&backend, 1);
        });
    }
}
