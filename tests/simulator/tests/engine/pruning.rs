//! `KeepVersions`.

use manifest::Document;
use model::Ending::{Released, RolledBack};
use simulator::aws::{Fault, Function, Routing};
use simulator::{Backend, simulate};

use crate::support::*;

const KEEP_THREE: &str = "Alias: live\nFunctions: orders\nKeepVersions: 3\n";

fn old_shop(backend: &Backend, versions: u64) {
    shop(backend);
    for name in ["orders", "billing"] {
        *backend.world().function(name) = Function::with_versions(versions);
    }
}

fn versions(backend: &Backend, name: &str) -> Vec<u64> {
    backend.world().function(name).version_numbers()
}

#[test]
fn of_130_versions_the_newest_and_those_in_use_are_kept() {
    simulate(async |backend| {
        old_shop(&backend, 129);
        {
            let mut world = backend.world();
            let orders = world.function("orders");
            orders.point("live", Routing::to(100).and(101, 0.5));
            orders.point("staging", Routing::to(7));
            for index in 0..60 {
                orders.point(&format!("branch-{index}"), Routing::to(20));
            }
            orders.point("trial", Routing::to(30).and(31, 0.1));
            orders.mappings.insert("55".to_owned());
            orders.provision("60", 1);
            orders.policies.insert("99".to_owned());
        }
        backend
            .release("Alias: staging\nFunctions: {orders: {Version: 8}}")
            .await;

        assert_ends(
            &backend.release(KEEP_THREE).await,
            Released,
            &["Pruned 117 versions"],
        );

        let (left_by_staging, left_by_live) = ([7], [100, 101]);
        let kept = [
            &left_by_staging[..],
            &[8, 20, 30, 31, 55, 60, 99],
            &left_by_live,
            &[128, 129, 130],
        ]
        .concat();
        assert_eq!(versions(&backend, "orders"), kept);
        assert_eq!(versions(&backend, "billing").len(), 129);
        let world = backend.world();
        assert!(
            world
                .calls
                .iter()
                .filter_map(|call| call.text("FunctionName"))
                .all(|name| name.contains("orders"))
        );
        assert_eq!(
            (
                world.count("lambda:ListVersionsByFunction"),
                world.throttled
            ),
            (3, 0)
        );
    });
}

#[test]
fn keeping_no_version_is_refused() {
    let document = Document::parse(KEEP_THREE.replace('3', "0").as_bytes()).unwrap();
    let error = manifest::read_release(&document).unwrap_err().to_string();
    assert!(
        error.contains("KeepVersions") && error.contains('1'),
        "{error}"
    );
}

#[test]
fn nothing_is_deleted_without_keep_versions_or_after_a_failure() {
    simulate(async |backend| {
        old_shop(&backend, 9);
        backend.world().function("smoke").result = Err("no".to_owned());
        assert_ends(
            &backend
                .release(&format!(
                    "{KEEP_THREE}AfterTraffic: {{FunctionName: smoke}}"
                ))
                .await,
            RolledBack,
            &[],
        );
        assert_ends(&backend.release(ALL).await, Released, &[]);
        assert_eq!(backend.world().count("lambda:DeleteFunction"), 0);
    });
}

#[test]
fn a_function_that_another_release_holds_is_skipped() {
    simulate(async |backend| {
        old_shop(&backend, 9);
        backend
            .start(backend.order("Alias: staging\nFunctions: orders\nBake: 5m"))
            .await;
        backend
            .until(|world| world.function("orders").routing("staging").is_some())
            .await;

        let release = backend
            .release("Alias: live\nFunctions: [orders, billing]\nKeepVersions: 3")
            .await;
        assert_ends(&release, Released, &["Warning: orders", "another release"]);
        assert_eq!(
            (
                versions(&backend, "orders").len(),
                versions(&backend, "billing")
            ),
            (10, vec![8, 9, 10])
        );
    });
}

#[test]
fn a_use_that_cannot_be_read_keeps_every_version_and_is_only_a_warning() {
    let reads = [
        "ListVersionsByFunction",
        "ListAliases",
        "ListProvisionedConcurrencyConfigs",
        "GetPolicy",
        "ListEventSourceMappings",
    ];
    for action in reads.into_iter().chain(["DeleteFunction"]) {
        simulate(async |backend| {
            old_shop(&backend, 9);
            inject(&backend, Fault::Rejected, usize::MAX, move |call| {
                call.action.ends_with(action)
            });
            assert_ends(
                &backend.release(KEEP_THREE).await,
                Released,
                &["Warning", action],
            );
            assert_eq!(versions(&backend, "orders").len(), 10);
        });
    }
}

#[test]
fn pruning_carries_on_after_the_workers_death() {
    simulate(async |backend| {
        old_shop(&backend, 9);
        let death = inject(&backend, Fault::Kills, 1, |call| {
            call.action == "lambda:DeleteFunction"
        });
        assert_ends(&backend.release(KEEP_THREE).await, Released, &[]);
        assert_fired(&death);
        assert_eq!(versions(&backend, "orders"), [8, 9, 10]);
    });
}

#[test]
fn a_version_that_comes_into_use_while_its_deletion_is_throttled_is_kept() {
    let uses: [fn(&mut Function); 3] = [
        |function| _ = function.policies.insert("2".to_owned()),
        |function| _ = function.mappings.insert("2".to_owned()),
        |function| function.provision("2", 1),
    ];
    for take_up in uses {
        simulate(async |backend| {
            old_shop(&backend, 5);
            let mut throttled = false;
            backend.cloud.intercept(move |call, world| {
                (call.action == "lambda:DeleteFunction"
                    && call.text("Qualifier") == Some("2")
                    && !throttled)
                    .then(|| {
                        take_up(world.function("orders"));
                        throttled = true;
                        Fault::Throttled
                    })
            });
            assert_ends(&backend.release(KEEP_THREE).await, Released, &[]);
            assert_eq!(versions(&backend, "orders"), [2, 4, 5, 6]);
        });
    }
}

#[test]
fn pruning_goes_on_past_a_version_that_it_cannot_delete() {
    for fault in [Fault::Rejected, Fault::Conflict, Fault::Throttled] {
        simulate(async |backend| {
            old_shop(&backend, 5);
            let kept = inject(&backend, fault, usize::MAX, |call| {
                call.action == "lambda:DeleteFunction" && call.text("Qualifier") == Some("2")
            });
            assert_ends(
                &backend.release(KEEP_THREE).await,
                Released,
                &["Warning", "cannot delete version 2"],
            );
            assert_eq!(versions(&backend, "orders"), [2, 4, 5, 6]);
            assert_fired(&kept);
        });
    }
}

#[test]
fn a_lock_that_arrives_after_its_release_has_ended_does_not_stop_pruning() {
    simulate(async |backend| {
        old_shop(&backend, 5);
        let ended = backend
            .release("Alias: staging\nFunctions: {orders: {Version: 5}}")
            .await
            .id;
        let alias = model::AliasId {
            place: backend.world().home.clone(),
            function: "orders".to_owned(),
            name: "staging".to_owned(),
        };
        let late_lock = |record: &mut model::AliasRecord| record.holder = Some(ended.clone());
        backend
            .releases()
            .await
            .journal()
            .modify(&journal::keys::alias(&alias), late_lock)
            .await
            .unwrap();

        assert_ends(
            &backend.release(KEEP_THREE).await,
            Released,
            &["Pruned 3 versions"],
        );
    });
}
