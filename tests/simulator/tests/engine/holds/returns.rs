//! How far a rollback goes: to a given version, narrowed, forced, and never deleting an alias unasked.

use model::Ending::{Released, RolledBack, Stuck};
use model::Return;
use simulator::aws::{Fault, Function};
use simulator::simulate;

use super::*;

fn to_version(version: u64) -> Plan {
    let orders = Return {
        key: "orders".to_owned(),
        alias: alias("orders", "live"),
        version: version.to_string(),
        rank: 0,
        from: None,
    };
    Plan::Return {
        aliases: vec![orders],
    }
}

#[test]
fn a_return_goes_to_any_version_and_holds_what_it_leaves() {
    simulate(async |backend| {
        shop(&backend);
        *backend.world().function("orders") = Function::with_versions(3);
        assert_refused(
            &backend.run(backend.order_plan(to_version(9))).await,
            FailureCode::NotFound,
            &["version 9"],
        );
        assert_ends(
            &backend.run(backend.order_plan(to_version(1))).await,
            Released,
            &["orders:live to version 1"],
        );

        let named =
            |version| format!("{{Alias: live, Functions: {{orders: {{Version: {version}}}}}}}");
        assert_refused(&backend.release(&named(3)).await, FailureCode::Held, &[]);
        let of_pipeline = StartRequest {
            automatic: true,
            ..backend.order_plan(to_version(3))
        };
        assert_refused(
            &backend.run(of_pipeline).await,
            FailureCode::Held,
            &["unhold orders:live"],
        );
        assert_ends(&backend.release(&named(2)).await, Released, &["1 of 1"]);
        assert_ends(
            &backend.run(backend.order_plan(to_version(3))).await,
            Released,
            &["Warning", "live again"],
        );
    });
}

#[test]
fn a_stuck_return_is_mended_by_trying_it_again() {
    simulate(async |backend| {
        shop(&backend);
        *backend.world().function("orders") = Function::with_versions(3);
        let denied = inject(&backend, Fault::Rejected, usize::MAX, |call| {
            call.writes_alias()
        });
        let stuck = backend.run(backend.order_plan(to_version(1))).await;
        assert_ends(&stuck, Stuck, &[]);
        assert_fired(&denied);
        backend.cloud.intercept(|_, _| None);
        assert_ends(
            &roll_back(&backend, &stuck, &[], false).await,
            Released,
            &[],
        );
        assert_live(&backend, [1, 1, 1]);
    });
}

#[test]
fn a_rollback_leaves_an_alias_that_the_release_created_unless_it_is_forced() {
    simulate(async |backend| {
        shop(&backend);
        let manifest = "{Alias: live, Functions: [orders, smoke]}";
        let release = backend.release(manifest).await;
        let rollback = reject(&backend, &release.id, "orders", false).await;
        assert_ends(
            &rollback,
            Released,
            &[
                "orders:live to version 1",
                "smoke: alias live was left",
                "--force",
            ],
        );
        assert_eq!(live(&mut backend.world(), "smoke"), Some(Routing::to(1)));

        assert_ends(
            &roll_back(&backend, &release, &["smoke"], true).await,
            Released,
            &["smoke:live deleted"],
        );
        deploy(&backend, "orders", "mended");
        assert_ends(
            &from_pipeline(&backend, manifest).await,
            Released,
            &["smoke: alias live stays absent"],
        );
        assert_refused(
            &from_stack(&backend, manifest).await,
            FailureCode::Held,
            &["cannot be created"],
        );
        assert_eq!(live(&mut backend.world(), "smoke"), None);
    });
}

#[test]
fn force_takes_back_an_alias_that_has_moved_since() {
    simulate(async |backend| {
        shop(&backend);
        let first = backend.release(ALL).await;
        deploy(&backend, "orders", "later");
        backend.release(ALL).await;
        assert_ends(
            &roll_back(&backend, &first, &[], false).await,
            RolledBack,
            &["has been changed since"],
        );
        assert_ends(&roll_back(&backend, &first, &[], true).await, Released, &[]);
        assert_live(&backend, [1, 1, 1]);
        from_pipeline(&backend, ALL).await;
        assert_live(&backend, [1, 1, 1]);
    });
}

#[test]
fn a_stuck_rollback_of_one_function_is_retried_for_that_function_alone() {
    simulate(async |backend| {
        shop(&backend);
        let release = backend.release(ALL).await;
        let hits = inject(&backend, Fault::Rejected, usize::MAX, |call| {
            call.writes_alias()
        });
        let stuck = roll_back(&backend, &release, &["search"], false).await;
        assert_fired(&hits);
        assert_ends(&stuck, Stuck, &["search"]);
        backend.cloud.intercept(|_, _| None);
        roll_back(&backend, &stuck, &[], false).await;
        assert_live(&backend, [2, 2, 1]);
    });
}
