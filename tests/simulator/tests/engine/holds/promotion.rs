//! Only settled code is promoted.

use model::Ending::{Released, Stuck};
use simulator::aws::Fault;
use simulator::simulate;
use tokio::time::sleep;

use super::*;

const STAGING: &str = "Alias: staging\nFunctions: orders\n";
const PROMOTE: &str = "Alias: live\nFunctions: {orders: {FromAlias: staging}}\n";

fn with_staging(backend: &Backend) {
    shop(backend);
    backend
        .world()
        .function("orders")
        .point("staging", Routing::to(1));
}

async fn answer(backend: &Backend, manifest: &str) -> Release {
    let id = backend.start(backend.order(manifest)).await;
    backend.release_when(&id, Release::is_over).await
}

#[test]
fn nothing_is_promoted_from_an_alias_until_its_release_has_landed() {
    simulate(async |backend| {
        with_staging(&backend);
        let staging = backend
            .start(backend.order(&format!("{STAGING}Bake: 10m\nAlarms: errors")))
            .await;
        sleep(seconds(60)).await;
        assert_refused(
            &answer(&backend, PROMOTE).await,
            FailureCode::Locked,
            &[&staging, "still moving it"],
        );

        assert_ends(&backend.finish(&staging).await, Released, &[]);
        assert_ends(&backend.release(PROMOTE).await, Released, &["1 of 1"]);
    });
}

#[test]
fn nothing_is_promoted_from_an_alias_that_is_stuck_on_a_rejected_version() {
    simulate(async |backend| {
        with_staging(&backend);
        backend.world().function("smoke").result = Err("no".to_owned());
        let denied = inject(&backend, Fault::Rejected, usize::MAX, |call| {
            call.writes_alias() && call.input["FunctionVersion"] == "1"
        });
        let stuck = backend
            .release(&format!("{STAGING}AfterTraffic: {{FunctionName: smoke}}"))
            .await;
        assert_ends(&stuck, Stuck, &[]);
        assert_fired(&denied);
        assert_refused(
            &backend.release(PROMOTE).await,
            FailureCode::Invalid,
            &[&stuck.id, "is stuck"],
        );
    });
}

#[test]
fn code_that_is_held_at_its_source_is_refused_however_it_is_promoted() {
    simulate(async |backend| {
        with_staging(&backend);
        roll_back(&backend, &backend.release(STAGING).await, &[], false).await;
        let (aws, releases) = (backend.operator().await, backend.releases().await);
        let source = alias("orders", "staging");
        let pinned = rollout::check_settled(&aws, &releases, &source, "2").await;
        assert_eq!(pinned.unwrap_err().code, FailureCode::Held);
        assert_eq!(
            rollout::check_settled(&aws, &releases, &source, "1").await,
            Ok(())
        );

        let listed =
            from_pipeline(&backend, "{Alias: live, Functions: {orders: {Version: 2}}}").await;
        assert_refused(&listed, FailureCode::Held, &["unhold orders:staging"]);
        backend
            .world()
            .function("orders")
            .point("staging", Routing::to(2));
        assert_refused(
            &backend.release(PROMOTE).await,
            FailureCode::Held,
            &["held there"],
        );
    });
}

#[test]
fn a_source_that_is_rolled_back_while_the_promotion_waits_stops_it() {
    simulate(async |backend| {
        with_staging(&backend);
        let staged = backend.release(STAGING).await;
        let gated =
            format!("{PROMOTE}Waves: [{{Targets: [{{AccountId: 111111111111}}], Approval: 1h}}]");
        let id = backend.start(backend.order(&gated)).await;
        let gate = backend
            .release_when(&id, |release| release.gate().is_some())
            .await
            .gate();
        let rollback = backend
            .start(backend.order_plan(Plan::restore(staged.id)))
            .await;
        backend.release_when(&rollback, Release::is_over).await;
        backend
            .releases()
            .await
            .approve(&id, gate.unwrap(), &Actor::default())
            .await
            .unwrap();

        assert_refused(
            &backend.finish(&id).await,
            FailureCode::Held,
            &["held there"],
        );
        assert_live(&backend, [1, 1, 1]);
    });
}
