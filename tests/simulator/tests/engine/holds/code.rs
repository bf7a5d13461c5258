//! A hold is on code, whatever its version, and binds every front door.

use model::Ending::{Released, RolledBack, Stuck};
use simulator::aws::{Fault, Function};
use simulator::simulate;

use super::*;
use crate::fleets::open;

async fn through(door: &str, backend: &Backend, manifest: &str) -> Release {
    match door {
        "stack" => from_stack(backend, manifest).await,
        "pipeline" => from_pipeline(backend, manifest).await,
        _ => backend.release(manifest).await,
    }
}

/// Leaves `orders` on version 1, with the code "bad" held, and the others on version 2.
async fn reject_orders(backend: &Backend) {
    shop(backend);
    deploy(backend, "orders", "bad");
    let bad = backend.release(ALL).await;
    assert_ends(
        &roll_back(backend, &bad, &["orders"], false).await,
        Released,
        &["Rolled back: orders:live"],
    );
    assert_live(backend, [1, 2, 2]);
}

#[test]
fn the_same_code_stays_back_under_any_number_until_there_is_a_fix_and_the_others_go_on() {
    for door in ["stack", "pipeline", "apply"] {
        simulate(async |backend| {
            reject_orders(&backend).await;
            deploy(&backend, "orders", "bad");
            deploy(&backend, "billing", "unrelated");
            let unrelated = through(door, &backend, &canary()).await;
            assert_ends(
                &unrelated,
                Released,
                &["orders: alias live stays on version 1", "moved without it"],
            );
            assert_live(&backend, [1, 3, 2]);
            let targets = backend
                .releases()
                .await
                .targets(&unrelated.id, 0..1)
                .await
                .unwrap();
            assert_eq!(targets[0].changes[0].version(), Some("1"));
            let events = backend.world().bus.of(&unrelated.id);
            let held = events
                .iter()
                .find(|event| event["State"] == "Held")
                .unwrap();
            assert!(
                held["Message"].as_str().unwrap().contains("to orders:live"),
                "{held}"
            );

            deploy(&backend, "orders", "mended");
            assert_eq!(through(door, &backend, ALL).await.counts.warnings.count, 0);
            assert_live(&backend, [4, 3, 2]);

            deploy(&backend, "orders", "bad");
            through(door, &backend, ALL).await;
            assert_live(&backend, [4, 3, 2]);
        });
    }
}

#[test]
fn held_code_that_was_asked_for_refuses_the_whole_release_until_it_is_unheld() {
    let others = "billing: {}, search: {}";
    for (reason, functions) in [
        (
            "only its configuration has changed",
            format!("{{orders: {{}}, {others}}}"),
        ),
        (
            "asks for it by version",
            format!("{{orders: {{Version: 2}}, {others}}}"),
        ),
        (
            "asks for it by version",
            format!("{{orders: {{FromAlias: old}}, {others}}}"),
        ),
        (
            "billing, which would move, depends on it",
            "{orders: {}, billing: {DependsOn: orders}}".to_owned(),
        ),
        (
            "billing, which would move, depends on it",
            "{orders: {}, search: {DependsOn: orders}, billing: {DependsOn: search}}".to_owned(),
        ),
    ] {
        for door in ["stack", "pipeline", "apply"] {
            simulate(async |backend| {
                reject_orders(&backend).await;
                backend
                    .world()
                    .function("orders")
                    .point("old", Routing::to(2));
                deploy(&backend, "billing", "unrelated");
                if reason.contains("configuration") {
                    configure(&backend, "orders", "DEBUG");
                }
                let manifest = format!("Alias: live\nFunctions: {functions}");
                let refused = through(door, &backend, &manifest).await;
                assert_refused(
                    &refused,
                    FailureCode::Held,
                    &[
                        reason,
                        "revert orders, or leave it out",
                        "unhold orders:live",
                    ],
                );
                assert_live(&backend, [1, 2, 2]);

                unhold(&backend, "orders").await;
                assert_ends(
                    &through(door, &backend, &manifest).await,
                    Released,
                    &["2 of"],
                );
            });
        }
    }
}

#[test]
fn a_release_of_nothing_but_held_code_is_no_success_unless_a_stack_has_more_to_do() {
    for (door, ending) in [
        ("stack", Released),
        ("pipeline", RolledBack),
        ("apply", RolledBack),
    ] {
        simulate(async |backend| {
            reject_orders(&backend).await;
            assert_ends(
                &through(door, &backend, "{Alias: live, Functions: orders}").await,
                ending,
                &["was rolled back"],
            );
            assert_live(&backend, [1, 2, 2]);
        });
    }
}

#[test]
fn a_rollback_to_the_same_code_holds_only_that_configuration() {
    simulate(async |backend| {
        shop(&backend);
        backend.release(ALL).await;
        configure(&backend, "orders", "TRACE");
        roll_back(&backend, &backend.release(ALL).await, &[], false).await;
        assert_ends(
            &backend.release(ALL).await,
            Released,
            &["orders: alias live stays on version 2"],
        );

        configure(&backend, "orders", "INFO");
        assert_ends(&backend.release(ALL).await, Released, &["1 of 3"]);
        configure(&backend, "orders", "TRACE");
        assert_ends(
            &backend.release(ALL).await,
            Released,
            &["orders: alias live stays on version 4"],
        );
        assert_live(&backend, [4, 2, 2]);
    });
}

#[test]
fn a_hold_outlasts_pruning_and_the_deletion_of_its_version() {
    simulate(async |backend| {
        reject_orders(&backend).await;
        for code in ["a", "b", "c"] {
            deploy(&backend, "orders", code);
            backend.release(&format!("{ALL}KeepVersions: 1")).await;
        }
        assert!(
            backend
                .world()
                .function("orders")
                .version_numbers()
                .contains(&2)
        );
        backend.world().function("orders").remove_version(2);
        deploy(&backend, "orders", "bad");
        assert_refused(&backend.release(ALL).await, FailureCode::Held, &[]);
    });
}

#[test]
fn a_later_wave_gets_no_code_that_an_earlier_one_holds() {
    simulate(async |backend| {
        let production = place("222222222222", REGION);
        shop(&backend);
        open(&backend, &production);
        backend
            .world()
            .site(&production)
            .functions
            .insert("billing".to_owned(), Function::with_versions(1));
        *backend.world().function_in(&production, "orders") = Function::with_versions(1);
        roll_back(&backend, &backend.release(ALL).await, &["orders"], false).await;
        let waves = "Waves: [{Targets: [{AccountId: 111111111111}]}, {Targets: [{AccountId: 222222222222}]}]";
        let refused = backend
            .release(&format!(
                "Alias: live\nFunctions: [orders, billing]\n{waves}"
            ))
            .await;

        assert_refused(
            &refused,
            FailureCode::Held,
            &["222222222222/eu-west-1 would get it untried"],
        );
    });
}

#[test]
fn a_rollback_of_the_rollback_lifts_the_hold_and_holds_nothing() {
    simulate(async |backend| {
        shop(&backend);
        let rollback = roll_back(&backend, &backend.release(ALL).await, &[], false).await;
        assert_ends(
            &roll_back(&backend, &rollback, &[], false).await,
            Released,
            &[],
        );
        assert_live(&backend, [2, 2, 2]);
        assert_ends(
            &backend
                .release("{Alias: live, Functions: {orders: {Version: 1}}}")
                .await,
            Released,
            &[],
        );
        assert_eq!(from_pipeline(&backend, ALL).await.counts.warnings.count, 0);
        assert_live(&backend, [2, 2, 2]);
    });
}

#[test]
fn neither_an_undo_nor_a_stacks_rollback_holds_a_version() {
    simulate(async |backend| {
        shop(&backend);
        backend.world().function("smoke").result = Err("no".to_owned());
        assert_ends(
            &from_pipeline(
                &backend,
                &format!("{ALL}AfterTraffic: {{FunctionName: smoke}}"),
            )
            .await,
            RolledBack,
            &[],
        );
        let mut restore = backend.order_plan(Plan::restore(from_pipeline(&backend, ALL).await.id));
        (restore.owner, restore.automatic) = (resource("Release"), true);
        backend.run(restore).await;
        assert_live(&backend, [1, 1, 1]);
        from_pipeline(&backend, ALL).await;
        assert_live(&backend, [2, 2, 2]);
    });
}

#[test]
fn neither_the_mending_of_a_stuck_undo_nor_a_refused_rollback_holds_anything() {
    simulate(async |backend| {
        shop(&backend);
        backend.world().function("smoke").result = Err("no".to_owned());
        let denied = inject(&backend, Fault::Rejected, usize::MAX, |call| {
            call.writes_alias()
                && call.input["FunctionName"] == "orders"
                && call.input["FunctionVersion"] == "1"
        });
        let stuck = backend
            .release(&format!("{ALL}AfterTraffic: {{FunctionName: smoke}}"))
            .await;
        assert_ends(&stuck, Stuck, &[]);
        assert_fired(&denied);
        backend.cloud.intercept(|_, _| None);
        assert_ends(
            &roll_back(&backend, &stuck, &[], false).await,
            Released,
            &[],
        );
        let retried = from_stack(&backend, ALL).await;
        assert_ends(&retried, Released, &["3 of 3"]);

        backend
            .world()
            .function("search")
            .point("live", Routing::to(1));
        backend.world().function("billing").remove_version(1);
        assert_refused(
            &roll_back(&backend, &retried, &[], false).await,
            FailureCode::NotFound,
            &["version 1 has been deleted"],
        );
        assert_ends(&from_stack(&backend, ALL).await, Released, &["1 of 3"]);
    });
}

#[test]
fn a_stuck_rollback_holds_the_code_too_and_a_stacks_rollback_does_not_restore_it() {
    simulate(async |backend| {
        shop(&backend);
        let bad = from_stack(&backend, ALL).await;
        let denied = inject(&backend, Fault::Rejected, usize::MAX, |call| {
            call.writes_alias()
        });
        assert_ends(
            &roll_back(&backend, &bad, &["orders"], false).await,
            Stuck,
            &["orders"],
        );
        assert_fired(&denied);
        backend.cloud.intercept(|_, _| None);

        deploy(&backend, "orders", "mended");
        deploy(&backend, "billing", "unrelated");
        let fix = from_stack(&backend, ALL).await;
        let rollback = backend
            .run(as_stack(backend.order_plan(Plan::restore(fix.id))))
            .await;
        assert_ends(
            &rollback,
            Released,
            &["Warning: orders: alias live was left", "was rolled back"],
        );
        assert_live(&backend, [3, 2, 2]);
    });
}

#[test]
fn rejecting_a_canary_aborts_it_and_holds_its_code() {
    simulate(async |backend| {
        shop(&backend);
        let id = backend.start(backend.order(&canary())).await;
        reach_ten_percent(&backend).await;
        assert_ends(
            &reject(&backend, &id, "orders", true).await,
            Released,
            &["Rolled back: orders"],
        );
        assert_ends(
            &backend.finish(&id).await,
            RolledBack,
            &["it is being rolled back"],
        );
        assert_all_on(&backend, 1);

        assert_refused(
            &backend.release(ALL).await,
            FailureCode::Held,
            &["orders: its code is held"],
        );
        deploy(&backend, "orders", "mended");
        assert_ends(&backend.release(ALL).await, Released, &["3 of 3"]);
    });
}
