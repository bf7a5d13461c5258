//! A release moves, and locks, only what has changed.

use model::Ending::{Released, RolledBack};
use simulator::simulate;
use tokio::time::sleep;

use super::*;

#[test]
fn the_same_zip_again_moves_nothing_unless_its_version_is_named() {
    simulate(async |backend| {
        shop(&backend);
        deploy(&backend, "orders", "same");
        backend.release(ALL).await;
        deploy(&backend, "orders", "same");
        let again = backend
            .release(&format!(
                "{}BeforeTraffic: {{FunctionName: smoke}}",
                canary()
            ))
            .await;

        assert_ends(&again, Released, &["0 of 3"]);
        assert_eq!(
            backend.world().function("orders").version_numbers(),
            [1, 2, 3]
        );
        assert_eq!(backend.world().invocations.len(), 0);
        assert_ends(
            &backend
                .release("{Alias: live, Functions: {orders: {Version: 3}}}")
                .await,
            Released,
            &["1 of 1"],
        );
    });
}

/// All three land on version 2, and then a canary of `billing` alone waits for approval.
async fn wait_at_gate(backend: &Backend, functions: &str) -> (Release, Release) {
    shop(backend);
    let landed = from_stack(backend, ALL).await;
    deploy(backend, "billing", "newer");
    let manifest =
        format!("Alias: live\nFunctions: {functions}\nSteps: {{Weight: 10, Approval: 30m}}");
    let id = backend.start(as_stack(backend.order(&manifest))).await;
    (
        landed,
        backend
            .release_when(&id, |release| release.gate().is_some())
            .await,
    )
}

async fn roll_orders_back(backend: &Backend, landed: &Release) -> Release {
    let options = RollbackOptions {
        only: vec!["orders".to_owned()],
        ..RollbackOptions::default()
    };
    let plan = Plan::Restore {
        release: landed.id.clone(),
        unclaim: false,
        options,
    };
    let id = backend.start(backend.order_plan(plan)).await;
    backend.release_when(&id, Release::is_over).await
}

async fn approve(backend: &Backend, waiting: &Release) -> Release {
    sleep(seconds(120)).await;
    let releases = backend.releases().await;
    releases
        .approve(&waiting.id, waiting.gate().unwrap(), &Actor::default())
        .await
        .unwrap();
    backend.finish(&waiting.id).await
}

#[test]
fn a_function_that_stays_can_be_rolled_back_or_fixed_beside_the_canary() {
    simulate(async |backend| {
        let (landed, waiting) = wait_at_gate(&backend, "[orders, billing, search]").await;
        assert_ends(
            &roll_orders_back(&backend, &landed).await,
            Released,
            &["orders:live to version 1"],
        );
        deploy(&backend, "search", "hotfix");
        let hotfix = backend
            .start(backend.order("{Alias: live, Functions: search}"))
            .await;
        assert_ends(
            &backend.release_when(&hotfix, Release::is_over).await,
            Released,
            &["1 of 1"],
        );

        assert_ends(&approve(&backend, &waiting).await, Released, &["1 of 3"]);
        assert_live(&backend, [1, 3, 3]);
        assert_eq!(locks(&backend.world()), [""; 0]);
        let record = backend
            .releases()
            .await
            .journal()
            .get(&keys::alias(&alias("orders", "live")))
            .await
            .unwrap()
            .unwrap();
        assert_eq!(
            record.expected.as_ref().unwrap().routing,
            Some(model::Routing::to("1"))
        );
        assert!(!record.holds[0].replaced);
    });
}

#[test]
fn a_release_is_undone_if_what_it_depends_on_goes_back_but_not_if_that_goes_forward() {
    for (goes_back, ending, versions) in
        [(true, RolledBack, [1, 2, 2]), (false, Released, [3, 3, 2])]
    {
        simulate(async |backend| {
            let (landed, waiting) =
                wait_at_gate(&backend, "{orders: {}, billing: {DependsOn: orders}}").await;
            if goes_back {
                roll_orders_back(&backend, &landed).await;
            } else {
                deploy(&backend, "orders", "hotfix");
                backend
                    .start(backend.order("{Alias: live, Functions: orders}"))
                    .await;
            }
            let words: &[&str] = if goes_back {
                &["orders: alias live went back"]
            } else {
                &[]
            };
            assert_ends(&approve(&backend, &waiting).await, ending, words);
            assert_live(&backend, versions);
        });
    }
}

#[test]
fn a_rollback_that_needs_a_locked_alias_is_refused_at_once() {
    simulate(async |backend| {
        let (landed, waiting) = wait_at_gate(&backend, "[orders, billing, search]").await;
        let asked_at = backend.world().now();
        let id = backend
            .start(backend.order_plan(Plan::restore(landed.id)))
            .await;
        let refused = backend.release_when(&id, Release::is_over).await;

        assert_refused(&refused, FailureCode::Locked, &["billing", &waiting.id]);
        assert!(backend.world().now() < asked_at + seconds(10));
    });
}

#[test]
fn an_alias_that_is_only_to_be_created_does_not_mind_a_canary() {
    simulate(async |backend| {
        shop(&backend);
        let canary = backend.start(backend.order(&canary())).await;
        reach_ten_percent(&backend).await;
        let id = backend
            .start(as_stack(backend.order(
                "{Alias: live, Functions: {orders: {CreateOnly: true}}}",
            )))
            .await;

        assert_ends(
            &backend.release_when(&id, Release::is_over).await,
            Released,
            &["0 of 1"],
        );
        assert_ends(&backend.finish(&canary).await, Released, &["3 of 3"]);
    });
}
