//! The functions that went back with a rejected one wait for its fix, and no longer.

use model::Ending::Released;
use simulator::simulate;

use super::*;

const BILLING: &str = "{Alias: live, Functions: billing}";

async fn reject_orders(backend: &Backend) {
    shop(backend);
    let bad = from_stack(backend, ALL).await;
    assert_ends(
        &reject(backend, &bad.id, "orders", false).await,
        Released,
        &[],
    );
    assert_live(backend, [1, 1, 1]);
}

#[test]
fn neighbours_stay_with_the_rejected_function_and_go_on_with_its_fix() {
    simulate(async |backend| {
        reject_orders(&backend).await;
        deploy(&backend, "search", "unrelated");
        let unrelated = from_stack(&backend, ALL).await;
        assert_ends(
            &unrelated,
            Released,
            &["billing: alias live stays on version 1, as version 2 was rolled back with orders"],
        );
        assert_live(&backend, [1, 1, 3]);
        assert_refused(
            &backend.release(BILLING).await,
            FailureCode::Held,
            &["with orders"],
        );

        deploy(&backend, "orders", "mended");
        assert_eq!(from_stack(&backend, ALL).await.counts.warnings.count, 0);
        assert_live(&backend, [3, 2, 3]);
    });
}

#[test]
fn a_neighbour_is_free_once_the_rejected_function_is_fixed_reverted_or_unheld_without_it() {
    for remedy in ["fix", "revert", "unhold"] {
        simulate(async |backend| {
            reject_orders(&backend).await;
            if remedy == "unhold" {
                unhold(&backend, "orders").await;
            } else {
                deploy(
                    &backend,
                    "orders",
                    if remedy == "fix" { "mended" } else { "first" },
                );
                assert_ends(
                    &backend.release("{Alias: live, Functions: orders}").await,
                    Released,
                    &[],
                );
            }
            assert_ends(&backend.release(BILLING).await, Released, &["1 of 1"]);
        });
    }
}

#[test]
fn a_rollback_by_id_rejects_every_function_in_its_own_right() {
    simulate(async |backend| {
        shop(&backend);
        roll_back(&backend, &backend.release(ALL).await, &[], false).await;
        deploy(&backend, "orders", "mended");
        assert_ends(
            &backend.release(ALL).await,
            Released,
            &["billing: alias live stays"],
        );
        assert_live(&backend, [3, 1, 1]);
    });
}
