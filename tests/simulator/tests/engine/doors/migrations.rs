//! `Custom::LambdaInvoke` as a migration.

use model::Ending::Released;
use serde_json::{Value, json};
use simulator::aws::{Routing, Unit};
use simulator::{Backend, HUB, simulate};

use super::cloudformation::Ending::{Complete, RolledBack, Stuck};
use super::cloudformation::{Stack, Template, template};
use super::schema::{self, ACCOUNTS, assert_no_overlap, calls, in_waves, migration, runs};
use crate::support::{assert_ends, seconds};

const UNDONE: &[&str] = &["Create", "Update", "Rollback"];
const ALL: &[&str] = &["Create", "Update", "Rollback", "Delete"];
const CREATE_AND_DELETE: &[&str] = &["Create", "Delete"];

fn to(version: u64, invoke_on: &[&str]) -> Value {
    migration(&json!({"to": version}), invoke_on)
}

fn slow(version: u64) -> Value {
    migration(&json!({"to": version, "seconds": 200}), UNDONE)
}

fn only(properties: &Value) -> Template {
    template("Migration", properties)
}

/// A stack with this one resource.
async fn deployed(backend: &Backend, properties: &Value) -> Stack {
    let mut stack = Stack::new(backend);
    assert_eq!(
        stack.deploy(&only(properties)).await,
        Complete,
        "{}",
        stack.last_reply
    );
    stack
}

/// Runs `scenario` with the call made by the front door, and again as a fleet of the backend's own account.
fn alone_and_as_a_fleet(scenario: impl AsyncFn(Backend, &dyn Fn(Value) -> Value)) {
    simulate(async |backend| scenario(backend, &|properties| properties).await);
    simulate(async |backend| scenario(backend, &|properties| in_waves(properties, &[HUB])).await);
}

#[test]
fn an_undo_waits_for_a_migration_that_is_still_running_whether_or_not_its_caller_lives() {
    for kills_caller in [false, true] {
        alone_and_as_a_fleet(async |backend, shape| {
            let weather = schema::install(&backend);
            let mut stack = deployed(&backend, &shape(to(1, UNDONE))).await;
            weather.lock().unwrap().kills_caller = kills_caller;

            let ending = stack
                .deploy_and_fail(&only(&shape(slow(2))), seconds(30))
                .await;

            assert!(!weather.lock().unwrap().kills_caller);
            assert_eq!(ending, RolledBack);
            assert_eq!(calls(&backend), ["1 create", "1 update", "1 rollback"]);
            assert_no_overlap(&backend);
            assert_eq!(schema::schemas(&backend)[HUB], 1);
        });
    }
}

#[test]
fn the_next_deployment_starts_no_second_copy_beside_one_that_outlasted_its_service_timeout() {
    alone_and_as_a_fleet(async |backend, shape| {
        schema::install(&backend);
        let properties = |version, service_timeout: &str| {
            let mut properties = shape(slow(version));
            properties["InvokeOn"] = json!(["Update"]);
            properties["ServiceTimeout"] = json!(service_timeout);
            properties
        };
        let mut stack = deployed(&backend, &properties(1, "60")).await;
        assert_eq!(stack.deploy(&only(&properties(2, "60"))).await, RolledBack);

        assert_eq!(stack.deploy(&only(&properties(2, "3600"))).await, Complete);

        assert_eq!(calls(&backend), ["1 update", "1 update"]);
        assert_no_overlap(&backend);
    });
}

#[test]
fn nothing_is_undone_where_nothing_ran() {
    for (key, value) in [("Paylod", "{}"), ("Qualifier", "missing")] {
        alone_and_as_a_fleet(async |backend, shape| {
            schema::install(&backend);
            let mut stack = deployed(&backend, &shape(to(1, UNDONE))).await;
            let mut mistaken = shape(to(2, UNDONE));
            mistaken[key] = json!(value);

            assert_eq!(stack.deploy(&only(&mistaken)).await, RolledBack);
            assert_eq!(calls(&backend), ["1 create"]);
        });
    }
}

#[test]
fn a_migration_that_a_failed_deployment_added_gets_its_delete_or_else_its_rollback() {
    let mut keyless = to(1, UNDONE);
    keyless.as_object_mut().unwrap().remove("LifecycleKey");
    let raising = migration(&json!({"to": 1, "fails_in": HUB}), ALL);
    let cases = [
        (to(1, UNDONE), &["1 create", "1 rollback"][..]),
        (to(1, ALL), &["1 create", "1 delete"]),
        (raising, &["1 create", "1 rollback"]),
        (keyless, &["1 none"]),
    ];
    for (properties, expected) in cases {
        alone_and_as_a_fleet(async |backend, shape| {
            schema::install(&backend);
            let added = only(&shape(properties.clone()));
            let ending = Stack::new(&backend)
                .deploy_and_fail(&added, seconds(60))
                .await;
            assert_eq!(ending, RolledBack);
            assert_eq!(calls(&backend), expected);
        });
    }
}

#[test]
fn a_call_of_latest_waits_for_the_functions_update() {
    alone_and_as_a_fleet(async |backend, shape| {
        schema::install(&backend);
        backend.world().function("migrate").updating_until = seconds(100);
        deployed(&backend, &shape(to(1, UNDONE))).await;
        assert!(runs(&backend)[0].began >= seconds(100));
    });
}

#[test]
fn a_create_that_is_cancelled_while_it_waits_never_runs() {
    alone_and_as_a_fleet(async |backend, shape| {
        schema::install(&backend);
        backend.world().function("migrate").updating_until = seconds(100);
        let added = only(&shape(to(1, ALL)));
        let ending = Stack::new(&backend)
            .deploy_and_fail(&added, seconds(20))
            .await;
        tokio::time::sleep(seconds(200)).await;
        assert_eq!(ending, RolledBack);
        assert_eq!(calls(&backend), [""; 0]);
    });
}

#[test]
fn a_failure_stops_the_later_waves_and_the_undo_goes_last_wave_first() {
    simulate(async |backend| {
        schema::install(&backend);
        let mut stack = deployed(&backend, &in_waves(to(1, UNDONE), &ACCOUNTS[1..])).await;
        let raising = migration(&json!({"to": 2, "fails_in": ACCOUNTS[2]}), UNDONE);

        let ending = stack
            .deploy(&only(&in_waves(raising, &ACCOUNTS[1..])))
            .await;

        assert_eq!(ending, RolledBack);
        let reason = stack.last_reply["Reason"].as_str().unwrap();
        assert!(reason.contains("wave 3 was not invoked"), "{reason}");
        assert_eq!(
            calls(&backend)[3..],
            ["2 update", "3 update", "3 rollback", "2 rollback"]
        );
        let runs = runs(&backend);
        assert!(runs.windows(2).all(|pair| pair[0].ended <= pair[1].began));
    });
}

#[test]
fn an_edit_that_does_not_change_the_call_does_not_repeat_it() {
    alone_and_as_a_fleet(async |backend, shape| {
        schema::install(&backend);
        let mut properties = shape(to(1, UNDONE));
        let mut stack = deployed(&backend, &properties).await;
        let attributes = stack.last_reply["Data"].clone();
        for (key, value) in [
            ("ServiceTimeout", json!("900")),
            ("NoEcho", json!("true")),
            ("InvokeOn", json!(ALL)),
        ] {
            properties[key] = value;
            assert_eq!(stack.deploy(&only(&properties)).await, Complete);
            assert_eq!(stack.last_reply["Data"], attributes);
        }
        assert_eq!(calls(&backend), ["1 create"]);

        properties["Triggers"] = json!("new");
        assert_eq!(stack.deploy(&only(&properties)).await, Complete);
        assert_eq!(calls(&backend), ["1 create", "1 update"]);
    });
}

#[test]
fn a_new_output_comes_from_the_stored_result_or_fails_the_update() {
    simulate(async |backend| {
        schema::install(&backend);
        let mut properties = to(1, &["Create"]);
        let mut stack = deployed(&backend, &properties).await;
        // More deployments than a resource remembers requests.
        for commit in 0..12 {
            properties["Triggers"] = json!(commit.to_string());
            assert_eq!(stack.deploy(&only(&properties)).await, Complete);
        }
        properties["Outputs"] = json!({"Host": "/host"});
        assert_eq!(stack.deploy(&only(&properties)).await, Complete);
        assert_eq!(stack.last_reply["Data"]["Host"], "db.internal");

        properties["Outputs"]["Port"] = json!("/port");
        assert_eq!(stack.deploy(&only(&properties)).await, RolledBack);
        assert!(
            stack.last_reply["Reason"]
                .as_str()
                .unwrap()
                .contains("the output Port")
        );
        assert_eq!(calls(&backend), ["1 create"]);
    });
}

#[test]
fn a_renamed_resource_keeps_its_data_and_only_the_last_holder_of_a_call_deletes() {
    alone_and_as_a_fleet(async |backend, shape| {
        schema::install(&backend);
        let properties = shape(to(1, ALL));
        let mut stack = deployed(&backend, &properties).await;
        let mut renamed = template("Renamed", &properties);
        assert_eq!(
            stack.deploy_and_fail(&renamed, seconds(60)).await,
            RolledBack
        );
        renamed.insert("Twin".to_owned(), properties);
        assert_eq!(stack.deploy(&renamed).await, Complete);
        assert_eq!(calls(&backend), ["1 create"; 4]);

        assert_eq!(stack.deploy(&Template::new()).await, Complete);
        assert_eq!(calls(&backend)[4..], ["1 delete"]);
    });
}

#[test]
fn an_account_that_joins_is_created_and_one_that_leaves_is_deleted_only_in_the_clean_up() {
    for updates_replaced in [false, true] {
        simulate(async |backend| {
            schema::install(&backend);
            let before = in_waves(to(1, ALL), &ACCOUNTS[1..3]);
            let mut stack = deployed(&backend, &before).await;
            stack.updates_replaced = updates_replaced;
            let swapped = only(&in_waves(to(2, ALL), &ACCOUNTS[2..]));

            assert_eq!(
                stack.deploy_and_fail(&swapped, seconds(60)).await,
                RolledBack
            );
            assert_eq!(
                calls(&backend)[2..],
                ["3 update", "4 create", "4 delete", "3 rollback"]
            );
            assert_eq!(runs(&backend)[5].payload["to"], 1);

            assert_eq!(stack.deploy(&swapped).await, Complete);
            assert_eq!(calls(&backend)[6..], ["3 update", "4 create", "2 delete"]);
        });
    }
}

#[test]
fn a_units_accounts_join_and_leave_with_the_next_deployment_and_a_closed_one_is_skipped() {
    simulate(async |backend| {
        schema::install(&backend);
        let set_unit = |accounts: &[&str]| {
            let accounts = accounts
                .iter()
                .map(|id| (id.to_string(), "ACTIVE"))
                .collect();
            let unit = Unit {
                accounts,
                units: Vec::new(),
            };
            backend
                .world()
                .units
                .insert("ou-ab12-cdef3456".to_owned(), unit);
        };
        let mut properties = to(1, CREATE_AND_DELETE);
        properties["Accounts"] = json!([{"OrganizationalUnit": "ou-ab12-cdef3456"}]);
        set_unit(&ACCOUNTS[1..3]);
        let mut stack = deployed(&backend, &properties).await;

        set_unit(&ACCOUNTS[2..]);
        properties["Triggers"] = json!("new");
        assert_eq!(stack.deploy(&only(&properties)).await, Complete);
        assert_eq!(calls(&backend)[2..], ["4 create", "2 delete"]);

        // Until the worker's sessions have ended.
        tokio::time::sleep(seconds(3600)).await;
        backend
            .world()
            .roles
            .trusting
            .retain(|role| !role.contains(ACCOUNTS[3]));
        assert_eq!(stack.deploy(&Template::new()).await, Complete);
        assert_eq!(calls(&backend)[4..], ["3 delete"]);
        let request = stack.awaited.last().unwrap();
        let stack_id = stack.replies(request)[0]["StackId"].clone();
        let release = rollout::release_id(&[stack_id.as_str().unwrap(), request]);
        assert_ends(
            &backend.finish(&release).await,
            Released,
            &["444444444444/eu-west-1 was skipped"],
        );
    });
}

#[test]
fn pruning_spares_the_version_that_a_delete_will_call_and_one_that_is_gone_fails_the_delete() {
    simulate(async |backend| {
        schema::install(&backend);
        let mut properties = to(1, CREATE_AND_DELETE);
        properties["Qualifier"] = json!("1");
        let mut stack = deployed(&backend, &properties).await;
        let prune = async || {
            backend.world().function("migrate").change_code();
            backend
                .release("Alias: live\nFunctions: migrate\nKeepVersions: 1")
                .await;
            backend.world().function("migrate").version_numbers()
        };
        prune().await;
        prune().await;
        assert_eq!(prune().await, [1, 3, 4]);
        assert_eq!(stack.deploy(&Template::new()).await, Complete);
        assert_eq!(prune().await, [4, 5]);

        properties["Qualifier"] = json!("4");
        assert_eq!(stack.deploy(&only(&properties)).await, Complete);
        backend.world().function("migrate").remove_version(4);
        let Stuck(reason) = stack.deploy(&Template::new()).await else {
            panic!("the clean-up cannot have run");
        };
        assert!(
            reason.contains("Qualifier 4") && reason.contains("--retain-resources"),
            "{reason}"
        );
        assert_eq!(
            backend.world().function("migrate").routing("live"),
            Some(Routing::to(5))
        );
    });
}

#[test]
fn a_reply_is_tried_for_as_long_as_the_function_has_time() {
    alone_and_as_a_fleet(async |backend, shape| {
        let weather = schema::install(&backend);
        weather.lock().unwrap().replies_fail_until = seconds(600);
        deployed(&backend, &shape(to(1, UNDONE))).await;
        assert!(weather.lock().unwrap().replies_failed > 0);
        assert_eq!(calls(&backend), ["1 create"]);
    });
}

#[test]
fn an_account_that_a_typing_mistake_leaves_out_is_refused_or_named() {
    simulate(async |backend| {
        schema::install(&backend);
        let tagged = |second_tag: &str| {
            let mut properties = to(1, UNDONE);
            properties["Targets"] = json!([{"Tag": "prod"}]);
            properties["Accounts"] = json!([
                {"AccountId": ACCOUNTS[1], "Tags": "prod"},
                {"AccountId": ACCOUNTS[2], "Tags": second_tag},
            ]);
            only(&properties)
        };
        let mut stack = Stack::new(&backend);
        assert_eq!(stack.deploy(&tagged("Prod")).await, RolledBack);
        let reason = stack.last_reply["Reason"].as_str().unwrap();
        assert!(reason.contains("letter case"), "{reason}");

        assert_eq!(stack.deploy(&tagged("prdo")).await, Complete);
        let release = stack.last_reply["Data"]["ReleaseId"].as_str().unwrap();
        assert_ends(&backend.finish(release).await, Released, &[ACCOUNTS[2]]);
        assert_eq!(calls(&backend), ["2 create"]);
    });
}
