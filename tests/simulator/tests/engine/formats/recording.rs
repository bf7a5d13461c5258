//! Records the fixture of the current format, the first time that the tests run after `journal::FORMAT` has risen.

use std::collections::BTreeSet;
use std::fs;

use journal::keys;
use model::Ending::{Released, Stuck};
use model::{AliasId, Plan};
use operations::Aws;
use rollout::StartRequest;
use serde_json::Value;
use simulator::aws::{Fault, Function, Parameter, Process, Routing, Unit, place};
use simulator::{Backend, HUB, REGION, simulate};

use super::{RUNNING, fixture, items, kind};
use crate::fleet_invocations::plan;
use crate::fleets::open;
use crate::support::*;

#[test]
fn the_current_format_has_a_fixture_with_every_kind_of_item() {
    let name = journal::FORMAT.to_string();
    let today = simulate(async |backend| fill_journal(&backend).await);
    if !fixture(&name).exists() {
        let lines: String = today.iter().map(|item| format!("{item}\n")).collect();
        fs::write(fixture(&name), lines).unwrap();
        panic!("recorded {}: commit it", fixture(&name).display());
    }
    let stored = items(&name);
    assert_eq!(
        BTreeSet::from_iter(today.iter().map(kind)),
        BTreeSet::from_iter(stored.iter().map(kind))
    );
}

const EVERY_SETTING: &str = "
Alias: blue
Functions:
  Orders: {FunctionName: orders, Description: stable, ProvisionedConcurrencyConfig: {ProvisionedConcurrentExecutions: 2}}
  Billing: {FunctionName: '111111111111:function:billing', FromAlias: live, DependsOn: Orders}
  Search: {FunctionName: search, Version: 1, CreateOnly: true}
VersionDescription: a commit
Alarms: arn:aws:cloudwatch:eu-west-1:111111111111:alarm:errors
Bake: 1s
KeepVersions: 5
";

const FLEET: &str = "
FunctionName: orders
Payload: {n: 1}
Parameters: {tier: {Ssm: tier}}
Accounts:
  - {AccountId: 222222222222, Name: test, Parameters: {tier: gold}}
  - {OrganizationalUnit: ou-ab12-cdef3456, Tags: prod, Exclude: 444444444444, Regions: eu-west-1}
Targets: [{Name: test}, {Tag: prod}, {AccountId: 222222222222}, {OrganizationalUnit: ou-ab12-cdef3456}]
";

/// One release of each kind and each ending, then the canary.
async fn fill_journal(backend: &Backend) -> Vec<Value> {
    shop(backend);
    backend
        .world()
        .home_site()
        .stacks
        .insert("shop".to_owned(), Vec::new());
    let owned = |order: StartRequest, id: &str| StartRequest {
        id: id.to_owned(),
        owner: resource("Blue"),
        ..order
    };
    let order = StartRequest {
        source: Some(EVERY_SETTING.to_owned()),
        ..owned(backend.order(EVERY_SETTING), "released")
    };
    assert_ends(&backend.run(order).await, Released, &[]);
    let only = Some(AliasId {
        place: place(HUB, REGION),
        function: "search".to_owned(),
        name: "blue".to_owned(),
    });
    assert_ends(
        &backend
            .run(owned(backend.order_plan(Plan::Remove { only }), "removed"))
            .await,
        Released,
        &[],
    );

    let stuck = backend
        .start(StartRequest {
            id: "stuck".to_owned(),
            ..backend.order(&canary())
        })
        .await;
    reach_ten_percent(backend).await;
    backend
        .world()
        .function("orders")
        .point("live", Routing::to(2));
    inject(backend, Fault::Rejected, usize::MAX, |call| {
        call.writes_alias() && call.text("FunctionName") == Some("billing")
    });
    backend
        .releases()
        .await
        .stop(&stuck, model::Stop::asked("a test"))
        .await
        .unwrap();
    assert_ends(&backend.finish(&stuck).await, Stuck, &[]);
    backend.cloud.intercept(|_, _| None);
    backend
        .world()
        .function("orders")
        .point("live", Routing::to(1));
    let restore = backend.order_plan(Plan::restore(stuck));
    assert_ends(
        &backend
            .run(StartRequest {
                id: "restored".to_owned(),
                ..restore
            })
            .await,
        Released,
        &[],
    );

    watch_and_hold(backend).await;
    invoke(backend).await;
    let (releases, owner) = (backend.releases().await, resource("Version").unwrap());
    let version = model::VersionRecord {
        claims: [owner].into(),
        made_by_resource: true,
    };
    releases
        .journal()
        .put(&keys::version(&place(HUB, REGION), "orders", 1), version)
        .await
        .unwrap();

    let hooks = "BeforeTraffic: {Function: orders, Expect: {/statusCode: 200}}\nAfterTraffic: {FunctionName: smoke, Payload: [1]}";
    backend
        .start(StartRequest {
            id: RUNNING.to_owned(),
            ..backend.order(&format!("{}{hooks}", canary()))
        })
        .await;
    reach_ten_percent(backend).await;
    backend.world().table.items().collect()
}

async fn watch_and_hold(backend: &Backend) {
    for name in ["watched", "held"] {
        let function = Function::with_versions(1);
        backend
            .world()
            .home_site()
            .functions
            .insert(name.to_owned(), function);
    }
    let watched = backend
        .release("{Alias: live, Functions: watched, Analysis: true}")
        .await;
    assert_ends(&watched, Released, &[]);
    let bad = backend.release("{Alias: live, Functions: held}").await;
    let rollback = backend.run(backend.order_plan(Plan::restore(bad.id))).await;
    assert_ends(&rollback, Released, &["held:live to version 1"]);
}

async fn invoke(backend: &Backend) {
    let (test, prod) = (place("222222222222", REGION), place("333333333333", REGION));
    [&test, &prod]
        .into_iter()
        .for_each(|place| open(backend, place));
    {
        let mut world = backend.world();
        let unit = Unit {
            accounts: vec![
                (prod.account.clone(), "ACTIVE"),
                ("444444444444".to_owned(), "ACTIVE"),
            ],
            units: Vec::new(),
        };
        world.units.insert("ou-ab12-cdef3456".to_owned(), unit);
        world.site(&prod).parameters.insert(
            "tier".to_owned(),
            Parameter {
                kind: "String",
                value: "basic".to_owned(),
            },
        );
        world.function_in(&prod, "orders").result = Err("no table".to_owned());
    }
    let release = backend
        .run(StartRequest {
            id: "invoked".to_owned(),
            ..backend.order_plan(plan(FLEET))
        })
        .await;
    assert_ends(&release, model::Ending::Failed, &["1 of 2"]);

    let Plan::Invoke(single) = plan("{FunctionName: smoke, Outputs: {Status: /statusCode}}") else {
        unreachable!()
    };
    let hub = operations::Backend::new(&resource("").unwrap().stack_id, "", "").unwrap();
    let aws = Aws::new(Process::new(&backend.cloud).sdk_config().await, hub);
    let releases = backend.releases().await;
    let call = rollout::SingleCall {
        aws: &aws,
        journal: releases.journal(),
        request: "single",
        resource: None,
        invocation: &single,
    };
    assert!(call.once(seconds(60)).await.unwrap().is_ok());
}
