//! Pipelines, over several executions.

use std::time::Duration;

use model::{Ending as ReleaseEnding, Stop};
use serde_json::json;
use simulator::aws::{Function, Routing, place};
use simulator::{Backend, REGION, simulate};
use tokio::time::{Instant, sleep};

use super::codepipeline::{Action, Ending, Kind, Pipeline};
use crate::fleets::open;
use crate::support::{assert_ends, fire, live, seconds, shop};

const CANARY: &str = "{Alias: live, Strategy: Canary10Percent5Minutes, Alarms: errors, \
                      BeforeTraffic: [{FunctionName: smoke}]}";

fn pipeline(backend: &Backend) -> Pipeline {
    shop(backend);
    Pipeline::new(backend)
}

/// Deploys new code and publishes it. Returns the list's key.
async fn new_list(backend: &Backend, pipeline: &Pipeline) -> String {
    backend.world().function("orders").change_code();
    let key = pipeline.new_key();
    let mut publish = Action::new(Kind::Version, "Functions: orders", &[]);
    publish.output = Some(key.clone());
    succeeded(pipeline.run(&publish).await);
    key
}

async fn promote(pipeline: &Pipeline, parameters: &str, list: &str) -> Ending {
    pipeline
        .run(&Action::new(Kind::Alias, parameters, &[list]))
        .await
}

#[track_caller]
fn succeeded(ending: Ending) -> Ending {
    assert!(ending.succeeded, "{ending:?}");
    ending
}

#[track_caller]
fn assert_fails(ending: &Ending, words: &[&str]) {
    assert!(!ending.succeeded, "{ending:?}");
    assert!(
        words.iter().all(|word| ending.message.contains(word)),
        "{words:?}: {ending:?}"
    );
}

#[track_caller]
fn assert_live(backend: &Backend, version: u64) {
    assert_eq!(
        live(&mut backend.world(), "orders"),
        Some(Routing::to(version))
    );
}

#[test]
fn a_stage_rollback_goes_back_at_once_through_its_alarm_and_holds_what_it_leaves() {
    simulate(async |backend| {
        let pipeline = pipeline(&backend);
        let good = new_list(&backend, &pipeline).await;
        succeeded(promote(&pipeline, CANARY, &good).await);
        let bad = new_list(&backend, &pipeline).await;
        succeeded(promote(&pipeline, CANARY, &bad).await);
        fire(&mut backend.world());
        let hooks = backend.world().invocations.len();
        let began = Instant::now();

        let ending = succeeded(promote(&pipeline, CANARY, &good).await);

        assert_live(&backend, 2);
        assert_eq!(ending.variables["orders"], "2");
        assert!(began.elapsed() < seconds(20));
        assert_eq!(backend.world().invocations.len(), hooks);
        assert_fails(&promote(&pipeline, CANARY, &bad).await, &["unhold"]);
        assert_live(&backend, 2);
    });
}

#[test]
fn a_job_whose_artifact_is_live_already_moves_nothing_whatever_is_deployed_now() {
    simulate(async |backend| {
        let pipeline = pipeline(&backend);
        let source = pipeline.put("{Alias: live, Functions: orders}");
        let release = Action::new(Kind::Release, "", &[&source]);
        succeeded(pipeline.run(&release).await);
        backend.world().function("orders").change_code();

        assert_eq!(
            succeeded(pipeline.run(&release).await).variables["orders"],
            "2"
        );

        assert_live(&backend, 2);
        let next = pipeline.put("{Alias: live, Functions: orders}");
        succeeded(
            pipeline
                .run(&Action::new(Kind::Release, "", &[&next]))
                .await,
        );
        assert_live(&backend, 3);
        succeeded(pipeline.run(&release).await);
        assert_live(&backend, 2);
    });
}

#[test]
fn a_stage_rollback_leaves_anyone_elses_hotfix_and_gives_the_command() {
    for hotfix in ["a person", "another pipeline", "the console"] {
        simulate(async |backend| {
            let pipeline = pipeline(&backend);
            let first = new_list(&backend, &pipeline).await;
            succeeded(promote(&pipeline, "live", &first).await);
            let neighbour = pipeline.neighbour();
            let fix = new_list(&backend, &neighbour).await;
            match hotfix {
                "a person" => _ = backend.release("Alias: live\nFunctions: orders").await,
                "another pipeline" => _ = succeeded(promote(&neighbour, "live", &fix).await),
                _ => backend
                    .world()
                    .function("orders")
                    .point("live", Routing::to(3)),
            }

            let ending = promote(&pipeline, "live", &first).await;

            assert_fails(&ending, &["rollback orders:live --to 2"]);
            assert_live(&backend, 3);
        });
    }
}

#[test]
fn a_later_stage_releases_only_the_code_that_its_artifact_released_before() {
    for from in ["", ", FromAlias: staging"] {
        simulate(async |backend| {
            let pipeline = pipeline(&backend);
            let stage = async |source: &str, parameters: &str| {
                pipeline
                    .run(&Action::new(Kind::Release, parameters, &[source]))
                    .await
            };
            let first = pipeline.put("Functions: orders");
            succeeded(stage(&first, "Alias: staging").await);
            backend.world().function("orders").change_code();
            let second = pipeline.put("Functions: orders");
            succeeded(stage(&second, "Alias: staging").await);
            let to_live = format!("{{Alias: live{from}}}");

            assert_fails(
                &stage(&first, &to_live).await,
                &["other code", "version-action"],
            );
            assert_live(&backend, 1);

            succeeded(stage(&second, &to_live).await);
            assert_live(&backend, 3);
        });
    }
}

#[test]
fn an_older_execution_that_finishes_last_is_refused_unless_its_version_has_been_live() {
    simulate(async |backend| {
        let pipeline = pipeline(&backend);
        let older = new_list(&backend, &pipeline).await;
        let newer = new_list(&backend, &pipeline).await;
        succeeded(promote(&pipeline, "live", &newer).await);

        assert_fails(&promote(&pipeline, "live", &older).await, &["superseded"]);
        assert_live(&backend, 3);

        let once_live = pipeline.put(r#"[{"FunctionName": "orders", "Version": 1}]"#);
        let ending = succeeded(promote(&pipeline, "live", &once_live).await);
        assert!(ending.message.contains("older"), "{ending:?}");
        assert_live(&backend, 1);

        backend
            .release("Alias: live\nFunctions: {orders: {FunctionName: orders, Version: 2}}")
            .await;
        let over_a_person = pipeline.put(r#"[{"FunctionName": "orders", "Version": 1}]"#);
        assert_fails(
            &promote(&pipeline, "live", &over_a_person).await,
            &["superseded"],
        );

        let named = "{Alias: live, Functions: {orders: {FunctionName: orders, Version: 1}}}";
        succeeded(pipeline.run(&Action::new(Kind::Release, named, &[])).await);
        assert_live(&backend, 1);
    });
}

#[test]
fn a_fleet_takes_a_list_by_its_hashes_and_without_one_names_the_targets_with_other_code() {
    simulate(async |backend| {
        let pipeline = pipeline(&backend);
        let [staging, production] = ["222222222222", "333333333333"].map(|id| place(id, REGION));
        open(&backend, &staging);
        open(&backend, &production);
        let waves =
            "Waves: [{Targets: {AccountId: 222222222222}}, {Targets: {AccountId: 333333333333}}]";
        let fleet = format!("{{Alias: live, {waves}}}");
        let list = new_list(&backend, &pipeline).await;
        let listed = backend.world().function("orders").latest.code.clone();
        backend.world().function_in(&staging, "orders").latest.code = listed.clone();

        assert_fails(
            &promote(&pipeline, &fleet, &list).await,
            &["333333333333", "CodeSha256"],
        );
        assert!(backend.world().alias_writes.is_empty());

        let unlisted = format!("{{Alias: other, Functions: orders, {waves}}}");
        let ending = succeeded(
            pipeline
                .run(&Action::new(Kind::Release, &unlisted, &[]))
                .await,
        );
        assert!(
            ending
                .message
                .contains("333333333333/eu-west-1 has other code"),
            "{ending:?}"
        );

        let production_code = |function: &mut Function| {
            function.change_code();
            function.latest.code = listed.clone();
        };
        production_code(backend.world().function_in(&production, "orders"));
        let output = pipeline.new_key();
        let mut action = Action::new(Kind::Alias, &fleet, &[&list]);
        action.output = Some(output.clone());
        succeeded(pipeline.run(&action).await);
        let hash = &pipeline.output(&list)[0]["CodeSha256"];
        let released = pipeline.output(&output);
        assert_eq!(
            json!([released[0]["CodeSha256"], released[1]["CodeSha256"]]),
            json!([hash, hash])
        );
    });
}

#[test]
fn a_fleets_stage_rollback_takes_each_target_to_its_own_version() {
    simulate(async |backend| {
        let pipeline = pipeline(&backend);
        let places = ["222222222222", "333333333333"].map(|id| place(id, REGION));
        places.iter().for_each(|place| open(&backend, place));
        backend
            .world()
            .site(&places[1])
            .functions
            .insert("orders".to_owned(), Function::with_versions(5));
        let manifest = "{Alias: live, Functions: orders, Accounts: [{AccountId: 222222222222}, {AccountId: 333333333333}]}";
        let executions =
            [(); 2].map(|()| Action::new(Kind::Release, "", &[&pipeline.put(manifest)]));
        for action in executions.iter().chain(&executions[..1]) {
            succeeded(pipeline.run(action).await);
            for place in &places {
                backend.world().function_in(place, "orders").change_code();
            }
        }
        let routings = places.map(|place| {
            backend
                .world()
                .function_in(&place, "orders")
                .routing("live")
        });
        assert_eq!(routings, [Some(Routing::to(2)), Some(Routing::to(6))]);
    });
}

#[test]
fn the_actions_invocation_waits_for_an_update_and_goes_wave_by_wave() {
    simulate(async |backend| {
        let pipeline = pipeline(&backend);
        backend.world().function("smoke").updating_until = seconds(100);
        succeeded(
            pipeline
                .run(&Action::new(Kind::Invoke, "FunctionName: smoke", &[]))
                .await,
        );
        assert!(backend.world().invocations[0].at >= seconds(100));

        let [staging, production] = ["222222222222", "333333333333"].map(|id| place(id, REGION));
        open(&backend, &staging);
        open(&backend, &production);
        backend.world().function_in(&staging, "orders").result = Ok(json!({"statusCode": 500}));
        let waves = "{FunctionName: orders, Waves: [{Targets: {AccountId: 222222222222}}, {Targets: {AccountId: 333333333333}}]}";
        let ending = pipeline.run(&Action::new(Kind::Invoke, waves, &[])).await;
        assert_fails(&ending, &["statusCode of 500", "wave 2 was not invoked"]);
        assert_eq!(backend.world().invocations.len(), 2);
    });
}

#[test]
fn a_hook_waits_for_one_that_an_undone_release_of_its_alias_left_running() {
    simulate(async |backend| {
        shop(&backend);
        backend.world().function("smoke").run_time = seconds(300);
        let manifest = |function: &str| {
            format!("Alias: live\nFunctions: {function}\nBeforeTraffic: [{{FunctionName: smoke}}]")
        };
        let undone = backend.start(backend.order(&manifest("orders"))).await;
        sleep(seconds(10)).await;
        backend
            .releases()
            .await
            .stop(&undone, Stop::asked("a test"))
            .await
            .unwrap();
        assert_ends(
            &backend.finish(&undone).await,
            ReleaseEnding::RolledBack,
            &[],
        );

        backend.start(backend.order(&manifest("billing"))).await;
        assert_ends(
            &backend.release(&manifest("orders")).await,
            ReleaseEnding::Released,
            &[],
        );

        let began: Vec<_> = backend
            .world()
            .invocations
            .iter()
            .map(|run| run.at)
            .collect();
        assert!(
            began[1] < seconds(60),
            "another alias's hook waited: {began:?}"
        );
        assert!(began[2] > began[0] + Duration::from_mins(15), "{began:?}");
    });
}

#[test]
fn a_download_that_stalls_and_a_result_that_cannot_be_sent_for_minutes_are_tried_again() {
    simulate(async |backend| {
        let pipeline = pipeline(&backend);
        let list = new_list(&backend, &pipeline).await;
        pipeline.service().stalls = 4;
        pipeline.service().down_until = Some(Instant::now() + seconds(600));

        succeeded(promote(&pipeline, "live", &list).await);

        assert_live(&backend, 2);
        assert_eq!(pipeline.service().stalls, 0);
        assert!(pipeline.service().calls_refused > 0);
    });
}

#[test]
fn version_actions_continuation_lists_the_code_that_its_first_job_found_or_fails() {
    for is_published in [true, false] {
        simulate(async |backend| {
            let pipeline = pipeline(&backend);
            // Longer than one job waits.
            if is_published {
                backend.world().function("orders").pending_for = seconds(700);
            } else {
                backend.world().function("orders").updating_until = seconds(700);
            }
            let publish = Action::new(Kind::Version, "Functions: orders", &[]);
            let deploy_between_jobs = async {
                sleep(seconds(615)).await;
                backend.world().function("orders").change_code();
            };

            let (ending, ()) = tokio::join!(pipeline.run(&publish), deploy_between_jobs);

            assert_eq!(pipeline.service().results.len(), 2);
            let versions = backend.world().function("orders").version_numbers();
            if is_published {
                assert_eq!(succeeded(ending).variables["orders"], "2");
                assert_eq!(versions, [1, 2]);
            } else {
                assert_fails(&ending, &["orders", "has the code"]);
                assert_eq!(versions, [1]);
            }
        });
    }
}
