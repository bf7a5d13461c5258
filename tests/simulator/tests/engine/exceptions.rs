//! The judge reads the logs, and so sees a failure that Lambda does not count.

use model::Ending::{Released, RolledBack};
use simulator::aws::{Behaviour, Fault, Routing, TYPE_ERROR};
use simulator::{Backend, simulate};
use tokio::time::sleep;

use crate::support::*;

const CANARY: &str =
    "Alias: live\nFunctions: orders\nStrategy: Canary10Percent5Minutes\nAnalysis: true";
const READS_LOGS: &str = "logs:FilterLogEvents";

/// Sends `orders` ten calls a second, from two minutes before the release. Logs are ten seconds late.
async fn busy_orders(backend: &Backend, old: Behaviour, new: Behaviour) {
    shop(backend);
    backend.world().home_site().logs.service.lag = 10.0;
    let caller = backend.clone();
    backend.spawn(async move {
        loop {
            let home = caller.world().home.clone();
            let behaviour = |version: &str| if version == "2" { new } else { old };
            caller.world().call_live(&home, "orders", 50, behaviour);
            sleep(seconds(5)).await;
        }
    });
    sleep(seconds(120)).await;
}

#[test]
fn a_version_whose_framework_hides_its_exceptions_is_undone_within_half_a_minute() {
    simulate(async |backend| {
        busy_orders(
            &backend,
            Behaviour::HEALTHY,
            Behaviour::throwing_unseen(1.0),
        )
        .await;
        let release = backend.release(CANARY).await;

        let words = [
            "version 2 threw TypeError at cart.js:41 in ",
            "Version 1 logged no exception in ",
        ];
        assert_ends(&release, RolledBack, &words);
        let world = backend.world();
        let [shift, undo] = &world.alias_writes[..] else {
            panic!("{} writes", world.alias_writes.len());
        };
        assert!(
            undo.at - shift.at <= seconds(30),
            "{:?}",
            undo.at - shift.at
        );
    });
}

#[test]
fn an_exceptions_message_reaches_neither_the_journal_nor_the_bus() {
    simulate(async |backend| {
        busy_orders(
            &backend,
            Behaviour::HEALTHY,
            Behaviour::throwing_unseen(1.0),
        )
        .await;
        let release = backend.release(CANARY).await;
        backend.fall_quiet().await;

        let message = "Cannot read properties";
        assert!(TYPE_ERROR.contains(message));
        let releases = backend.releases().await;
        let trial = releases
            .journal()
            .get(&journal::keys::trial(&release.id, 0))
            .await;
        let trial = serde_json::to_string(&*trial.unwrap().unwrap()).unwrap();
        let world = backend.world();
        let items = format!("{:?}", world.table.items().collect::<Vec<_>>());
        let events = format!("{:?}", world.bus.of(&release.id));
        for stored in [trial, items, events] {
            assert!(stored.contains("cart.js:41") && !stored.contains(message));
        }
    });
}

#[test]
fn exceptions_that_both_versions_log_are_no_worse() {
    simulate(async |backend| {
        let noisy = Behaviour::throwing_unseen(0.2);
        busy_orders(&backend, noisy, noisy).await;
        let words = [
            "no worse",
            "Version 2 threw TypeError",
            "Version 1 logged one in",
        ];
        assert_ends(&backend.release(CANARY).await, Released, &words);
    });
}

#[test]
fn logs_that_stay_throttled_or_hang_undo_nothing_and_are_named_as_unseen() {
    for fault in [Fault::Throttled, Fault::Hangs] {
        simulate(async |backend| {
            busy_orders(&backend, Behaviour::HEALTHY, Behaviour::HEALTHY).await;
            let hits = inject(&backend, fault, usize::MAX, |call| {
                call.action == READS_LOGS
            });
            let words = ["no worse", "Its logs are unseen"];
            assert_ends(&backend.release(CANARY).await, Released, &words);
            assert_fired(&hits);
        });
    }
}

#[test]
fn a_role_that_may_read_no_logs_is_refused_before_any_write() {
    simulate(async |backend| {
        shop(&backend);
        let hits = inject(&backend, Fault::Rejected, usize::MAX, |call| {
            call.action == READS_LOGS
        });
        assert_ends(&backend.release(CANARY).await, RolledBack, &["Logs: false"]);
        assert_fired(&hits);
        assert_eq!(written(&backend), [""; 0]);
    });
}

#[test]
fn exceptions_of_calls_through_another_alias_are_not_charged_to_the_canary() {
    simulate(async |backend| {
        busy_orders(&backend, Behaviour::HEALTHY, Behaviour::HEALTHY).await;
        let id = backend.start(backend.order(CANARY)).await;
        backend.until(|world| !world.alias_writes.is_empty()).await;
        backend
            .world()
            .function("orders")
            .point("staging", Routing::to(2));
        let tester = backend.clone();
        backend.spawn(async move {
            loop {
                let home = tester.world().home.clone();
                let throws = |_: &str| Behaviour::throwing_unseen(1.0);
                tester
                    .world()
                    .call_alias(&home, "orders", "staging", 20, throws);
                sleep(seconds(5)).await;
            }
        });
        assert_ends(
            &backend.finish(&id).await,
            Released,
            &["also serves staging"],
        );
    });
}
