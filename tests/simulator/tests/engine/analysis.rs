//! The worker feeds the judge, and acts on what it says.

pub mod after_landing;

use judge::Verdict;
use model::Ending::{Released, RolledBack};
use model::{Actor, FailureCode, Release};
use simulator::aws::{Behaviour, Fault, Function, Outcome, Routing, place};
use simulator::{Backend, REGION, simulate};
use tokio::time::sleep;

use crate::support::*;

const SLOW: Behaviour = Behaviour {
    milliseconds: 200.0,
    ..Behaviour::HEALTHY
};

fn judged(analysis: &str) -> String {
    format!("{ALL}Strategy: Canary10Percent5Minutes\nAnalysis: {analysis}\n")
}

/// The shop after ten minutes of traffic, which goes on. The new version of `billing` behaves as `new`.
async fn busy_shop(backend: &Backend, calls: u64, new: Behaviour) {
    shop(backend);
    backend.send_traffic(calls, move |name, version| {
        if (name, version) == ("billing", "2") {
            new
        } else {
            Behaviour::HEALTHY
        }
    });
    sleep(seconds(600)).await;
}

fn verdict(release: &Release) -> Option<Verdict> {
    release.judged.as_ref().map(|judged| judged.verdict)
}

fn took(backend: &Backend, release: &Release) -> u64 {
    backend.answers(&release.id)[0].at.as_secs() - 600
}

#[test]
fn a_version_that_fails_or_is_slower_is_undone_and_the_counts_say_why() {
    let counted = Behaviour {
        failure: Outcome::Counted("Http500"),
        ..Behaviour::failing(0.2)
    };
    for (new, analysis, words) in [
        (
            Behaviour::failing(0.2),
            "true",
            "billing: version 2 failed ",
        ),
        (SLOW, "true", "billing: version 2 is slower"),
        (
            counted,
            "{Failures: {Namespace: Shop, MetricName: Http500}}",
            "billing: version 2 failed ",
        ),
    ] {
        simulate(async |backend| {
            busy_shop(&backend, 600, new).await;
            let release = backend.release(&judged(analysis)).await;

            assert_ends(&release, RolledBack, &[words, "version 1 "]);
            assert_eq!(release.failure_code(), Some(FailureCode::Analysis));
            assert!(took(&backend, &release) < 200);
            assert_all_on(&backend, 1);
            assert!(
                backend.world().bus.of(&release.id).last().unwrap()["Summary"]
                    .as_str()
                    .unwrap()
                    .contains(words)
            );
            let trial = backend
                .releases()
                .await
                .journal()
                .get(&journal::keys::trial(&release.id, 0))
                .await
                .unwrap()
                .unwrap();
            assert_eq!(judge::judge(&trial.evidence).verdict, Verdict::Worse);
        });
    }
}

#[test]
fn an_outage_that_hits_both_versions_undoes_nothing_and_the_last_look_is_two_minutes_late() {
    simulate(async |backend| {
        shop(&backend);
        backend.send_traffic(600, |_, _| Behaviour::failing(0.3));
        sleep(seconds(600)).await;
        let release = backend.release(&judged("true")).await;

        assert_ends(&release, Released, &["All 3 functions are no worse"]);
        assert!((420..430).contains(&took(&backend, &release)));
        // One to see that it may, three for the history, and one a minute.
        assert!((11..=13).contains(&backend.world().count("cloudwatch:GetMetricData")));
    });
}

#[test]
fn a_functions_own_settings_take_the_place_of_the_releases() {
    for own in ["false", "{LatencyTolerance: off}", "{LatencyTolerance: 3}"] {
        simulate(async |backend| {
            busy_shop(&backend, 600, SLOW).await;
            let functions = format!("Functions: {{orders: , billing: {{Analysis: {own}}}}}");
            let release = backend
                .release(&format!(
                    "Alias: live\n{functions}\nSteps: {{Weight: 10, Wait: 3m}}\nAnalysis: true"
                ))
                .await;
            assert_eq!(
                (release.ending, verdict(&release)),
                (Some(Released), Some(Verdict::NoWorse)),
                "{own}"
            );
        });
    }
}

#[test]
fn too_few_calls_or_no_metrics_at_all_never_pass_for_no_worse() {
    for calls in [0, 60] {
        simulate(async |backend| {
            busy_shop(&backend, calls, Behaviour::HEALTHY).await;
            let undone = backend.release(&judged("{WhenTooFewCalls: Undo}")).await;
            assert_ends(
                &undone,
                RolledBack,
                &["too few calls to tell", "WhenTooFewCalls"],
            );
            let landed = backend.release(&judged("true")).await;
            assert_ends(&landed, Released, &["Warning", "too few calls to tell"]);
            assert!(
                !summary(&landed).contains("no worse")
                    && verdict(&landed) == Some(Verdict::TooFewCalls)
            );
        });
    }
}

#[test]
fn wait_prolongs_the_last_step_until_there_are_calls_enough_or_max_wait_is_over() {
    for (max_wait, ending, time) in [("30m", Released, 960..1100), ("5m", RolledBack, 720..790)] {
        simulate(async |backend| {
            busy_shop(&backend, 60, Behaviour::HEALTHY).await;
            let release = backend
                .release(&judged(&format!(
                    "{{WhenTooFewCalls: Wait, MaxWait: {max_wait}}}"
                )))
                .await;
            assert_ends(
                &release,
                ending,
                &[if ending == Released {
                    "no worse"
                } else {
                    "waited 5m"
                }],
            );
            assert!(
                time.contains(&took(&backend, &release)),
                "{}",
                took(&backend, &release)
            );
        });
    }
}

#[test]
fn late_and_paged_metrics_give_the_same_verdict() {
    for (lag, page_size) in [(170.0, None), (0.0, Some(7))] {
        simulate(async |backend| {
            busy_shop(&backend, 600, Behaviour::failing(1.0)).await;
            {
                let mut world = backend.world();
                let metrics = &mut world.home_site().metrics;
                (metrics.lag, metrics.page_size) = (lag, page_size);
            }
            // With the lag, only the last look sees anything.
            let release = backend
                .release(&format!(
                    "{ALL}Steps: {{Weight: 10, Wait: 100s}}\nAnalysis: true"
                ))
                .await;
            assert_ends(&release, RolledBack, &["billing: version 2 failed"]);
            assert_eq!(
                backend
                    .world()
                    .calls
                    .iter()
                    .any(|call| call.text("NextToken").is_some()),
                page_size.is_some()
            );
        });
    }
}

#[test]
fn metrics_that_are_partial_forbidden_or_out_of_reach_are_no_proof_of_health() {
    for trouble in [
        Ok("PartialData"),
        Ok("Forbidden"),
        Ok("InternalError"),
        Err(Fault::Hangs),
        Err(Fault::Throttled),
    ] {
        simulate(async |backend| {
            busy_shop(&backend, 600, Behaviour::HEALTHY).await;
            let id = backend.start(backend.order(&judged("true"))).await;
            sleep(seconds(100)).await;
            match trouble {
                Ok(status) => backend.world().home_site().metrics.broken = Some(status),
                Err(fault) => drop(inject(&backend, fault, usize::MAX, |call| {
                    call.action == "cloudwatch:GetMetricData"
                })),
            }
            assert_ends(
                &backend.finish(&id).await,
                RolledBack,
                &["cannot read the metrics"],
            );
            assert_all_on(&backend, 1);
        });
    }
}

#[test]
fn a_spoke_role_that_may_not_read_metrics_is_refused_before_any_write() {
    simulate(async |backend| {
        shop(&backend);
        let hits = inject(&backend, Fault::Rejected, usize::MAX, |call| {
            call.action == "cloudwatch:GetMetricData"
        });
        assert_ends(
            &backend.release(&judged("true")).await,
            RolledBack,
            &["cloudwatch:GetMetricData", "spoke-role.yaml"],
        );
        assert_fired(&hits);
        assert_eq!(
            (
                written(&backend).len(),
                backend.world().count("lambda:PublishVersion")
            ),
            (0, 0)
        );
    });
}

#[test]
fn the_judge_keeps_watching_during_an_approval_after_old_minutes_are_settled() {
    simulate(async |backend| {
        shop(&backend);
        let began = tokio::time::Instant::now();
        let turns_bad = move |version: &str| version == "2" && began.elapsed() > seconds(2400);
        backend.send_traffic(600, move |_, version| {
            Behaviour::failing(f64::from(turns_bad(version)))
        });
        let id = backend
            .start(backend.order(
                "Alias: live\nFunctions: orders\nSteps: {Weight: 10, Approval: 4h}\nAnalysis: true",
            ))
            .await;
        backend.release_when(&id, |it| it.gate().is_some()).await;
        assert_ends(
            &backend.finish(&id).await,
            RolledBack,
            &["orders: version 2 failed"],
        );
        assert!((2400..2600).contains(&backend.world().now().as_secs()));
    });
}

#[test]
fn promote_waits_for_no_more_calls_but_takes_a_last_look() {
    for (new, ending) in [
        (Behaviour::HEALTHY, Released),
        (Behaviour::failing(1.0), RolledBack),
    ] {
        simulate(async |backend| {
            busy_shop(&backend, 300, new).await;
            let id = backend
                .start(backend.order(&judged("{WhenTooFewCalls: Wait}")))
                .await;
            sleep(seconds(50)).await;
            backend
                .releases()
                .await
                .promote(&id, 0, &Actor::default())
                .await
                .unwrap();
            let release = backend.finish(&id).await;
            assert_ends(&release, ending, &[]);
            assert!(took(&backend, &release) < 60);
        });
    }
}

#[test]
fn a_version_that_is_worse_in_one_target_undoes_them_all() {
    simulate(async |backend| {
        let places = [place(simulator::HUB, REGION), place("222222222222", REGION)];
        backend.add_spoke("222222222222");
        for place in &places {
            backend
                .world()
                .site(place)
                .functions
                .insert("orders".to_owned(), Function::with_versions(1));
        }
        let targets = "Targets: [{AccountId: 111111111111}, {AccountId: 222222222222}]";
        let manifest = format!(
            "Alias: live\nFunctions: orders\nSteps: {{Weight: 10, Wait: 5m}}\nAnalysis: true\n{targets}"
        );
        let id = backend.start(backend.order(&manifest)).await;
        sleep(seconds(5)).await;
        backend
            .world()
            .call_live(&places[1], "orders", 600, |version| {
                Behaviour::failing(f64::from(version == "2"))
            });

        assert_ends(
            &backend.finish(&id).await,
            RolledBack,
            &["In 222222222222/eu-west-1, orders: version 2 failed 60 of 60"],
        );
        assert!(places.iter().all(
            |it| backend.world().function_in(it, "orders").routing("live") == Some(Routing::to(1))
        ));
    });
}

#[test]
fn a_look_at_300_functions_takes_at_most_ten_calls() {
    simulate(async |backend| {
        let names: Vec<_> = (0..300).map(|index| format!("f{index}")).collect();
        backend.world().home_site().functions.extend(
            names
                .iter()
                .map(|it| (it.clone(), Function::with_versions(1))),
        );
        let home = backend.world().home.clone();
        names.iter().for_each(|name| {
            backend
                .world()
                .call_live(&home, name, 10, |_| Behaviour::HEALTHY)
        });
        sleep(seconds(60)).await;
        let manifest = format!(
            "Alias: live\nFunctions: {names:?}\nSteps: {{Weight: 10, Wait: 1h}}\nAnalysis: true"
        );
        let id = backend.start(backend.order(&manifest)).await;
        backend
            .release_when(&id, |it| it.watch.next_look.is_some())
            .await;
        let before = backend.world().count("cloudwatch:GetMetricData");
        backend.release_when(&id, |it| it.judged.is_some()).await;
        assert_eq!(
            backend.world().count("cloudwatch:GetMetricData") - before,
            10
        );
    });
}

#[test]
fn a_look_that_takes_longer_than_a_minute_still_lets_the_release_end() {
    simulate(async |backend| {
        busy_shop(&backend, 600, Behaviour::HEALTHY).await;
        let id = backend
            .start(backend.order(&format!(
                "{ALL}Steps: {{Weight: 10, Wait: 3m, Approval: 1h}}\nAnalysis: true"
            )))
            .await;
        reach_ten_percent(&backend).await;
        // Each save of the trial hangs five times, and each read of the metrics twice: over 70 seconds in all.
        let mut hung = [0, 0];
        backend.cloud.intercept(move |call, _| {
            let saves_trial = call.input["Item"]["sk"]["S"]
                .as_str()
                .is_some_and(|sk| sk.starts_with("trial#"));
            let (count, of) = match call.action.as_str() {
                "cloudwatch:GetMetricData" => (&mut hung[0], 3),
                _ if saves_trial => (&mut hung[1], 6),
                _ => return None,
            };
            *count += 1;
            (*count % of != 0).then_some(Fault::Hangs)
        });
        let gate = backend
            .release_when(&id, |it| {
                it.gate().is_some() || backend.world().now() > seconds(3000)
            })
            .await
            .gate();
        backend
            .releases()
            .await
            .approve(&id, gate.expect("the gate"), &Actor::default())
            .await
            .unwrap();
        assert_ends(&backend.finish(&id).await, Released, &["no worse"]);
        assert!(backend.longest_call() > seconds(60));
    });
}
