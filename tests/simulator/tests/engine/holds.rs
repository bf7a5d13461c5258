//! A rollback sticks, a freeze refuses, and a rollback can be narrowed or forced.

use journal::keys;
use model::Ending::{Released, RolledBack, Stuck};
use model::{Actor, AliasId, AliasRecord, FailureCode, Freeze, Plan, Release, RollbackOptions};
use simulator::aws::{Fault, Routing};
use simulator::{Backend, simulate};
use tokio::time::sleep;

use crate::support::*;

async fn from_pipeline(backend: &Backend, manifest: &str) -> Release {
    let mut order = backend.order(manifest);
    order.automatic = true;
    backend.run(order).await
}

async fn roll_back(backend: &Backend, release: &Release, only: &[&str], force: bool) -> Release {
    let options = RollbackOptions {
        only: only.iter().map(ToString::to_string).collect(),
        force,
    };
    backend
        .run(backend.order_plan(Plan::Restore {
            release: release.id.clone(),
            unclaim: false,
            options,
        }))
        .await
}

fn deploy(backend: &Backend, function: &str, code: &str) {
    backend.world().function(function).latest.code = code.to_owned();
}

#[track_caller]
fn assert_live(backend: &Backend, versions: [u64; 3]) {
    assert_eq!(
        SHOP.map(|name| live(&mut backend.world(), name)),
        versions.map(|it| Some(Routing::to(it)))
    );
}

async fn freeze(backend: &Backend, function: &str, time: u64) {
    let (aws, releases) = (backend.operator().await, backend.releases().await);
    let alias = AliasId {
        place: aws.backend().home.clone(),
        function: function.to_owned(),
        name: "live".to_owned(),
    };
    let freeze = Freeze {
        actor: Actor::new(Some("the operator"), Some("a sale")),
        until: Some(aws.clock().now() + seconds(time)),
    };
    releases
        .journal()
        .modify(&keys::alias(&alias), |it: &mut AliasRecord| {
            it.freeze = Some(freeze.clone())
        })
        .await
        .unwrap();
}

#[test]
fn a_pipeline_leaves_alone_what_a_person_rolled_back_until_there_is_a_newer_version() {
    simulate(async |backend| {
        shop(&backend);
        let bad = from_pipeline(&backend, ALL).await;
        assert_ends(
            &roll_back(&backend, &bad, &["orders"], false).await,
            Released,
            &["Rolled back: orders:live"],
        );
        assert_live(&backend, [1, 2, 2]);

        deploy(&backend, "billing", "unrelated");
        let unrelated = from_pipeline(&backend, &canary()).await;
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

        deploy(&backend, "orders", "mended");
        assert_eq!(from_pipeline(&backend, ALL).await.counts.warnings.count, 0);
        assert_live(&backend, [3, 3, 2]);
    });
}

#[test]
fn a_person_may_release_it_again_with_a_warning_and_that_lifts_the_hold() {
    simulate(async |backend| {
        shop(&backend);
        roll_back(&backend, &backend.release(ALL).await, &[], false).await;
        assert_ends(
            &backend.release(ALL).await,
            Released,
            &["version 2 was rolled back", "again"],
        );
        assert_live(&backend, [2, 2, 2]);
        from_pipeline(&backend, "Alias: live\nFunctions: {orders: {Version: 1}}").await;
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
fn a_freeze_refuses_whatever_would_move_the_alias_until_it_ends_but_no_way_back() {
    simulate(async |backend| {
        shop(&backend);
        freeze(&backend, "billing", 3600).await;
        let refused = from_pipeline(&backend, ALL).await;
        assert_ends(
            &refused,
            RolledBack,
            &[
                "billing: alias live is frozen by the operator until 2027-",
                "a sale",
            ],
        );
        assert_eq!(
            (
                refused.failure_code(),
                backend.world().count("lambda:PublishVersion")
            ),
            (Some(FailureCode::Frozen), 0)
        );

        sleep(seconds(3600)).await;
        let landed = backend.release(ALL).await;
        freeze(&backend, "billing", 3600).await;
        deploy(&backend, "orders", "unrelated");
        let unrelated = backend.release(ALL).await;
        assert_live(&backend, [3, 2, 2]);

        backend
            .world()
            .function("billing")
            .latest
            .variables
            .insert("ONLY".to_owned(), "settings".to_owned());
        assert_eq!(
            backend.release(ALL).await.failure_code(),
            Some(FailureCode::Frozen)
        );
        for release in [unrelated, landed] {
            assert_ends(
                &roll_back(&backend, &release, &[], false).await,
                Released,
                &[],
            );
        }
        assert_live(&backend, [1, 1, 1]);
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

#[test]
fn a_rollback_that_is_stuck_or_deletes_its_alias_holds_the_version_too() {
    simulate(async |backend| {
        shop(&backend);
        let manifest = "Alias: live\nFunctions: [orders, smoke]\nDescription: new";
        let release = from_pipeline(&backend, manifest).await;
        let hits = inject(&backend, Fault::Rejected, usize::MAX, |call| {
            call.action == "lambda:UpdateAlias"
        });
        assert_ends(
            &roll_back(&backend, &release, &[], false).await,
            Stuck,
            &["orders"],
        );
        assert_fired(&hits);
        backend.cloud.intercept(|_, _| None);
        backend
            .world()
            .function("orders")
            .point("live", Routing::to(1));

        let writes = written(&backend).len();
        assert_ends(
            &from_pipeline(&backend, manifest).await,
            Released,
            &["live stays on version 1", "live stays deleted"],
        );
        let mut from_stack = backend.order(manifest);
        (from_stack.owner, from_stack.automatic) = (resource("Release"), true);
        assert_ends(
            &backend.run(from_stack).await,
            RolledBack,
            &["smoke: cannot create alias live"],
        );
        assert_eq!(written(&backend).len(), writes);
    });
}
