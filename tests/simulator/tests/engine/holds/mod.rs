//! Code that a person has rolled back stays back, and no alias that is in use is deleted.

mod code;
mod freezes;
mod neighbours;
mod promotion;
mod returns;
mod staying;

use journal::keys;
use model::{Actor, AliasId, AliasRecord, FailureCode, Freeze, Plan, Release, RollbackOptions};
use rollout::StartRequest;
use simulator::aws::{Routing, place};
use simulator::{Backend, HUB, REGION};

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
        ..RollbackOptions::default()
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
    backend.world().function(function).upload(code);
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

async fn from_stack(backend: &Backend, manifest: &str) -> Release {
    backend.run(as_stack(backend.order(manifest))).await
}

fn as_stack(order: StartRequest) -> StartRequest {
    StartRequest {
        owner: resource("Release"),
        automatic: true,
        ..order
    }
}

/// As `lambda-release rollback FUNCTION` does.
async fn reject(backend: &Backend, release: &str, function: &str, while_running: bool) -> Release {
    let options = RollbackOptions {
        named: Some(function.to_owned()),
        while_running,
        ..RollbackOptions::default()
    };
    let plan = Plan::Restore {
        release: release.to_owned(),
        unclaim: false,
        options,
    };
    backend.run(backend.order_plan(plan)).await
}

fn alias(function: &str, name: &str) -> AliasId {
    AliasId {
        place: place(HUB, REGION),
        function: function.to_owned(),
        name: name.to_owned(),
    }
}

async fn unhold(backend: &Backend, function: &str) {
    let key = keys::alias(&alias(function, "live"));
    let unhold = |record: &mut AliasRecord| record.unhold(&Actor::default());
    let lifted = backend
        .releases()
        .await
        .journal()
        .modify(&key, unhold)
        .await
        .unwrap();
    assert!(!lifted.is_empty());
}

fn configure(backend: &Backend, function: &str, level: &str) {
    let mut world = backend.world();
    world
        .function(function)
        .latest
        .variables
        .insert("LOG_LEVEL".to_owned(), level.to_owned());
}

#[track_caller]
fn assert_refused(release: &Release, code: FailureCode, words: &[&str]) {
    assert_ends(
        release,
        model::Ending::RolledBack,
        &[words, &["moved no alias"]].concat(),
    );
    assert_eq!(release.failure_code(), Some(code), "{}", summary(release));
}
