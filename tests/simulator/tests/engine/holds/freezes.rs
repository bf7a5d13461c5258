//! A freeze refuses whatever would move an alias forward or delete it, and no way back.

use model::Ending::{Released, RolledBack};
use simulator::simulate;
use tokio::time::sleep;

use super::*;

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
fn a_frozen_alias_is_deleted_by_nobody() {
    for way in [
        "Delete",
        "the rollback of a Create",
        "the rollback of an Update",
        "--force",
    ] {
        simulate(async |backend| {
            shop(&backend);
            let manifest = "{Alias: live, Functions: smoke}";
            let created = if way == "--force" {
                backend.release(manifest).await
            } else {
                from_stack(&backend, manifest).await
            };
            freeze(&backend, "smoke", 3600).await;
            let restore = |unclaim| Plan::Restore {
                release: created.id.clone(),
                unclaim,
                options: RollbackOptions::default(),
            };
            let answer = match way {
                "Delete" => {
                    backend
                        .run(as_stack(backend.order_plan(Plan::Remove { only: None })))
                        .await
                }
                "the rollback of a Create" => {
                    backend
                        .run(as_stack(backend.order_plan(restore(true))))
                        .await
                }
                "the rollback of an Update" => {
                    backend
                        .run(as_stack(backend.order_plan(restore(false))))
                        .await
                }
                _ => roll_back(&backend, &created, &[], true).await,
            };
            assert_ends(
                &answer,
                Released,
                &["Warning: smoke: alias live was left: it is frozen"],
            );
            assert_eq!(
                live(&mut backend.world(), "smoke"),
                Some(Routing::to(1)),
                "{way}"
            );
        });
    }
}
