//! Rollbacks and Deletes that find the world changed.

use model::Ending::{Released, Stuck};
use model::Plan;
use rollout::StartRequest;
use simulator::aws::{Fault, Routing, place};
use simulator::{HUB, REGION, simulate};

use crate::fleets::open;
use crate::support::*;

#[test]
fn a_rollback_whose_version_is_gone_is_refused_and_one_that_is_forced_passes_over_it() {
    simulate(async |backend| {
        shop(&backend);
        let release = backend.release(ALL).await.id;
        backend.world().function("search").remove_version(1);
        let refused = backend
            .run(backend.order_plan(Plan::restore(&release)))
            .await;
        assert_ends(
            &refused,
            model::Ending::RolledBack,
            &["search: version 1 has been deleted", "--only"],
        );
        assert_all_on(&backend, 2);

        let options = model::RollbackOptions {
            force: true,
            ..Default::default()
        };
        let rollback = backend
            .run(backend.order_plan(Plan::Restore {
                release,
                unclaim: false,
                options,
            }))
            .await;
        assert_ends(&rollback, Stuck, &["search", "version 1 has been deleted"]);
        assert_eq!(
            SHOP.map(|name| live(&mut backend.world(), name)),
            [1, 1, 2].map(|version| Some(Routing::to(version)))
        );
    });
}

#[test]
fn a_rollback_does_not_wait_for_a_release_that_could_not_be_started() {
    simulate(async |backend| {
        shop(&backend);
        let denied = inject(&backend, Fault::Rejected, 1, |call| {
            call.action == "states:StartExecution"
        });
        let order = backend.order(ALL);
        let release = order.id.clone();
        assert!(backend.releases().await.start(order).await.is_err());
        let rollback = backend
            .run(backend.order_plan(Plan::restore(release)))
            .await;

        assert_fired(&denied);
        assert_ends(&rollback, Released, &[]);
        assert!(backend.answers(&rollback.id)[0].at < seconds(30));
        assert_all_on(&backend, 1);
    });
}

#[test]
fn an_account_that_can_no_longer_be_reached_does_not_block_a_delete() {
    simulate(async |backend| {
        let (home, closed) = (place(HUB, REGION), place("222222222222", REGION));
        open(&backend, &home);
        open(&backend, &closed);
        let owned = |order| StartRequest {
            owner: resource("Release"),
            ..order
        };
        let fleet = "Alias: blue\nFunctions: orders\nTargets: [{AccountId: 111111111111}, {AccountId: 222222222222}]";
        assert_ends(
            &backend.run(owned(backend.order(fleet))).await,
            Released,
            &[],
        );
        backend.world().roles.trusting.clear();
        tokio::time::sleep(seconds(3600)).await;

        let delete = backend
            .run(owned(backend.order_plan(Plan::Remove { only: None })))
            .await;
        assert_ends(&delete, Released, &["Warning", "222222222222"]);
        assert_eq!(
            backend.world().function_in(&home, "orders").routing("blue"),
            None
        );
        assert_eq!(
            backend
                .world()
                .function_in(&closed, "orders")
                .routing("blue"),
            Some(Routing::to(2))
        );
    });
}
