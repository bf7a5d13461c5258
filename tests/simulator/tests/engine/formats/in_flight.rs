//! Releases that an earlier backend left unfinished, and what people had told it.

use journal::keys;
use model::Ending::{Released, RolledBack};
use model::{Actor, FailureCode, Gate, Phase, Plan, Waiting};
use rollout::StartRequest;
use serde_json::json;
use simulator::aws::{Alarm, Behaviour, Function, Routing};
use simulator::{Backend, simulate};
use tokio::time::sleep;

use super::{RUNNING, items, load, text};
use crate::support::*;

/// Gives a running execution back to a release, with the state that an earlier worker would have left in it.
fn resume(backend: &Backend, id: &str) {
    let state = json!({"release": id, "run": 0, "rescues": 0, "tick": 1, "wait": 5, "done": false});
    backend.world().executions.add(id, &state.to_string());
}

fn put_function(backend: &Backend, name: &str, versions: u64, live: Routing) {
    let mut function = Function::with_versions(versions);
    function.point("live", live);
    backend
        .world()
        .home_site()
        .functions
        .insert(name.to_owned(), function);
}

fn ten_percent() -> Routing {
    Routing::to(1).and(2, 0.1)
}

#[test]
fn a_canary_that_an_earlier_backend_began_is_finished_or_undone_by_this_one() {
    for format in 1..=journal::FORMAT {
        for (healthy, ending, version) in [(true, Released, 2), (false, RolledBack, 1)] {
            simulate(async |backend| {
                shop(&backend);
                for name in SHOP {
                    put_function(&backend, name, 2, ten_percent());
                }
                load(&backend, &format.to_string());
                resume(&backend, RUNNING);
                if !healthy {
                    fire(&mut backend.world());
                }
                assert_ends(&backend.finish(RUNNING).await, ending, &[]);
                assert_all_on(&backend, version);
                let invocations = backend.world().invocations.len();
                assert_eq!(
                    invocations,
                    usize::from(healthy),
                    "only AfterTraffic was left to run"
                );

                let releases = backend.releases().await;
                for head in items(&format.to_string())
                    .iter()
                    .filter(|item| text(item, "sk") == "head")
                {
                    let release = releases
                        .status(text(head, "pk").trim_start_matches("release#"))
                        .await
                        .unwrap();
                    releases.plan(&release.id).await.unwrap();
                    releases
                        .targets(&release.id, release.targets())
                        .await
                        .unwrap();
                    assert_eq!(
                        releases.trail(&release, 0).await.unwrap().len(),
                        release.events as usize
                    );
                }
            });
        }
    }
}

#[test]
fn a_judged_canary_that_waits_for_its_second_approval_is_finished_by_this_backend() {
    simulate(async |backend| {
        shop(&backend);
        sleep(seconds(300)).await;
        put_function(&backend, "orders", 2, Routing::to(1).and(2, 0.5));
        load(&backend, "1-steered");
        let releases = backend.releases().await;
        let trial = releases
            .journal()
            .get(&keys::trial(RUNNING, 0))
            .await
            .unwrap()
            .unwrap();
        assert_eq!(
            judge::judge(&trial.evidence).verdict,
            judge::Verdict::NoWorse
        );
        let gate = releases.status(RUNNING).await.unwrap().gate().unwrap();
        releases
            .approve(RUNNING, gate, &Actor::default())
            .await
            .unwrap();
        assert_ends(&backend.finish(RUNNING).await, Released, &[]);
        assert_eq!(live(&mut backend.world(), "orders"), Some(Routing::to(2)));
    });
}

/// The world as it was when e4d1a81 left the journal `1-in-flight`. Each function is named after its release.
async fn upgrade(backend: &Backend) {
    for (name, versions, live) in [
        ("before-wave", 2, Routing::to(1)),
        ("after-step", 2, Routing::to(1).and(2, 0.5)),
        ("after-bake", 2, Routing::to(2)),
        ("on-trial", 2, ten_percent()),
        ("last-look", 2, ten_percent()),
        ("piped", 2, ten_percent()),
        ("stuck", 2, Routing::to(2)),
        ("held", 2, Routing::to(1)),
        ("frozen", 1, Routing::to(1)),
        ("claimed", 3, Routing::to(1)),
    ] {
        put_function(backend, name, versions, live);
    }
    backend
        .world()
        .function("claimed")
        .point("blue", Routing::to(2).and(3, 0.1));
    backend
        .world()
        .home_site()
        .alarms
        .insert("errors".to_owned(), Alarm::OK);
    backend.send_traffic(600, |_, _| Behaviour::HEALTHY);
    sleep(seconds(411)).await;
    load(backend, "1-in-flight");
}

#[test]
fn a_release_at_each_kind_of_gate_waits_there_under_the_same_name_and_lands_once_approved() {
    for (id, gate, name) in [
        ("before-wave", Gate::BeforeWave { wave: 0 }, "1.0"),
        ("after-step", Gate::AfterStep { wave: 0, taken: 2 }, "1.2"),
        ("after-bake", Gate::AfterBake { wave: 0, taken: 2 }, "1.2"),
    ] {
        simulate(async |backend| {
            upgrade(&backend).await;
            let releases = backend.releases().await;
            backend
                .world()
                .executions
                .add(id, &json!({"release": id}).to_string());
            sleep(seconds(300)).await;
            assert_eq!(releases.status(id).await.unwrap().gate(), Some(gate));
            assert_eq!(gate.to_string(), name);
            assert_eq!(written(&backend), [""; 0]);

            releases.approve(id, gate, &Actor::default()).await.unwrap();
            assert_ends(&backend.finish(id).await, Released, &[]);
            assert_eq!(live(&mut backend.world(), id), Some(Routing::to(2)));
        });
    }
}

#[test]
fn a_release_on_trial_is_judged_to_its_end() {
    for id in ["on-trial", "last-look"] {
        simulate(async |backend| {
            upgrade(&backend).await;
            let release = backend.releases().await.status(id).await.unwrap();
            if id == "last-look" {
                assert_eq!(release.phase, Phase::Judge { wave: 0 });
                assert!(matches!(release.held_up_by, Some(Waiting::MoreCalls(_))));
            }
            resume(&backend, id);
            assert_ends(&backend.finish(id).await, Released, &["Analysis"]);
            assert_eq!(live(&mut backend.world(), id), Some(Routing::to(2)));
        });
    }
}

#[test]
fn a_stack_whose_release_spans_the_upgrade_gets_its_true_answer() {
    for (healthy, status, version) in [(true, "SUCCESS", 3), (false, "FAILED", 2)] {
        simulate(async |backend| {
            upgrade(&backend).await;
            resume(
                &backend,
                &rollout::release_id(&[&resource("").unwrap().stack_id, "request-1"]),
            );
            if !healthy {
                fire(&mut backend.world());
            }
            backend.fall_quiet().await;

            let mut world = backend.world();
            let [(_, reply)] = &world.replies[..] else {
                panic!("{:?}", world.replies)
            };
            assert_eq!(
                json!([reply["RequestId"], reply["Status"]]),
                json!(["request-1", status])
            );
            assert_eq!(
                world.function("claimed").routing("blue"),
                Some(Routing::to(version))
            );
        });
    }
}

#[test]
fn a_claim_still_lets_its_resource_delete_the_alias() {
    simulate(async |backend| {
        upgrade(&backend).await;
        resume(
            &backend,
            &rollout::release_id(&[&resource("").unwrap().stack_id, "request-1"]),
        );
        backend.fall_quiet().await;
        let delete = StartRequest {
            owner: resource("Release"),
            ..backend.order_plan(Plan::Remove { only: None })
        };
        assert_ends(&backend.run(delete).await, Released, &["Deleted 1 of 1"]);
        assert_eq!(backend.world().function("claimed").routing("blue"), None);
    });
}

#[test]
fn a_stuck_release_keeps_its_reason_and_can_be_mended() {
    simulate(async |backend| {
        upgrade(&backend).await;
        let stuck = backend.releases().await.status("stuck").await.unwrap();
        assert_ends(
            &stuck,
            model::Ending::Stuck,
            &["AfterTraffic", "> a secret result"],
        );
        assert_eq!(stuck.failure_code(), Some(FailureCode::Hook));
        assert_ends(
            &backend
                .run(backend.order_plan(Plan::restore("stuck")))
                .await,
            Released,
            &[],
        );
        assert_eq!(live(&mut backend.world(), "stuck"), Some(Routing::to(1)));
    });
}

#[test]
fn a_hold_and_a_freeze_still_bind() {
    simulate(async |backend| {
        upgrade(&backend).await;
        let frozen = backend.release("{Alias: live, Functions: frozen}").await;
        assert_eq!(frozen.failure_code(), Some(FailureCode::Frozen));

        let held = backend.order("{Alias: live, Functions: {held: {Version: 2}}}");
        let held = backend
            .run(StartRequest {
                automatic: true,
                ..held
            })
            .await;
        assert!(
            summary(&held).contains("was rolled back"),
            "{}",
            summary(&held)
        );
        assert_eq!(written(&backend), [""; 0]);
    });
}
