//! `KeepVersions`.

use journal::Ending::{Released, RolledBack};
use manifest::Document;
use model::Manifest;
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
        backend.release("Alias: staging\nFunctions: {orders: {Version: 8}}").await;

        assert_ends(&backend.release(KEEP_THREE).await, Released, &["Pruned 117 versions"]);

        let (left_by_staging, left_by_live) = ([7], [100, 101]);
        let kept = [&left_by_staging[..], &[8, 20, 30, 31, 55, 60, 99], &left_by_live, &[128, 129, 130]].concat();
        assert_eq!(versions(&backend, "orders"), kept);
        assert_eq!(versions(&backend, "billing").len(), 129);
        let world = backend.world();
        assert!(world.calls.iter().filter_map(|call| call.text("FunctionName")).all(|name| name.contains("orders")));
        assert_eq!((world.count("lambda:ListVersionsByFunction"), world.throttled), (3, 0));
    });
}

#[test]
fn keeping_no_version_is_refused() {
    let document = Document::parse(KEEP_THREE.replace('3', "0").as_bytes()).unwrap();
    let error = manifest::read_release(&document).unwrap_err().to_string();
    assert!(error.contains("KeepVersions") && error.contains('1'), "{error}");
}

#[test]
fn nothing_is_deleted_without_keep_versions_or_after_a_failure() {
    simulate(async |backend| {
        old_shop(&backend, 9);
        backend.world().function("smoke").result = Err("no".to_owned());
        assert_ends(
            &backend.release(&format!("{KEEP_THREE}AfterTraffic: {{FunctionName: smoke}}")).await,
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
        backend.start(backend.order("Alias: staging\nFunctions: orders\nBake: 5m")).await;
        backend.until(|world| world.function("orders").routing("staging").is_some()).await;

        let release = backend.release("Alias: live\nFunctions: [orders, billing]\nKeepVersions: 3").await;
        assert_ends(&release, Released, &["Warning: orders", "another release"]);
        assert_eq!((versions(&backend, "orders").len(), versions(&backend, "billing")), (10, vec![8, 9, 10]));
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
            inject(&backend, Fault::Rejected, usize::MAX, move |call| call.action.ends_with(action));
            assert_ends(&backend.release(KEEP_THREE).await, Released, &["Warning", action]);
            assert_eq!(versions(&backend, "orders").len(), 10);
        });
    }
}

#[test]
fn pruning_carries_on_after_the_workers_death() {
    simulate(async |backend| {
        old_shop(&backend, 9);
        let death = inject(&backend, Fault::Kills, 1, |call| call.action == "lambda:DeleteFunction");
        assert_ends(&backend.release(KEEP_THREE).await, Released, &[]);
        assert_fired(&death);
        assert_eq!(versions(&backend, "orders"), [8, 9, 10]);
    });
}
