//! However wide a release is, the worker stays inside Lambda's file descriptors.

use model::Ending::Released;
use model::Plan;
use simulator::aws::{Call, Fault, Routing, SOCKET_LIMIT};
use simulator::scale::build_fleet;
use simulator::{Backend, simulate};

use crate::support::*;

/// With two Regions each, their 1,200 aliases are more than there are sockets.
const ACCOUNTS: usize = 12;
const FUNCTIONS: usize = 50;

fn on_version(backend: &Backend, version: u64) -> usize {
    let world = backend.world();
    let functions = world
        .sites
        .values()
        .flat_map(|site| site.functions.values());
    functions
        .filter(|function| function.routing("live") == Some(Routing::to(version)))
        .count()
}

#[track_caller]
fn assert_sockets_to_spare(backend: &Backend) {
    let most = backend.world().most_sockets;
    assert!(
        most < SOCKET_LIMIT - 100,
        "{most} calls were under way at once"
    );
}

#[test]
fn a_wide_fleet_is_released_and_rolled_back_with_sockets_to_spare_though_all_but_one_account_hang()
{
    simulate(async |backend| {
        let release = backend
            .release(&build_fleet(&backend, ACCOUNTS, FUNCTIONS))
            .await;
        assert_ends(&release, Released, &["1200 of 1200"]);
        assert_sockets_to_spare(&backend);

        let is_sick = |call: &Call| call.writes_alias() && !call.place.account.ends_with("00");
        let hung = inject(&backend, Fault::Hangs, usize::MAX, is_sick);
        let id = backend
            .start(backend.order_plan(Plan::restore(release.id)))
            .await;
        tokio::time::sleep(seconds(30)).await;
        assert_fired(&hung);
        assert_eq!(on_version(&backend, 1), 2 * FUNCTIONS);
        assert_sockets_to_spare(&backend);

        backend.cloud.intercept(|_, _| None);
        assert_ends(&backend.finish(&id).await, Released, &[]);
        assert_eq!(on_version(&backend, 1), ACCOUNTS * 2 * FUNCTIONS);
    });
}
