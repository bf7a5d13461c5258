//! What earlier backends stored must open for ever. `fixtures/` holds a journal for each format, and none is ever edited.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs;
use std::path::PathBuf;

use journal::keys::LargeKey;
use journal::{Journal, Key, keys};
use model::Ending::{Released, RolledBack, Stuck};
use model::{Actor, AliasId, AliasRecord, Freeze, Plan, RollbackOptions};
use operations::Aws;
use rollout::StartRequest;
use serde_json::Value;
use simulator::aws::{Behaviour, Fault, Function, Parameter, Process, Routing, Unit, place};
use simulator::{Backend, HUB, REGION, simulate};

use crate::fleet_invocations::plan;
use crate::fleets::open;
use crate::support::*;

/// The id of the release that each fixture leaves at 10%, and the state that its execution then holds.
const RUNNING: &str = "running";
const TICK: &str = r#"{"release":"running","run":0,"rescues":0,"tick":1,"wait":5,"done":false}"#;

/// A journal with what format 1 has gained since its first fixture: lists, steering, trials, holds and freezes.
const ADDITIONS: &str = "1-steered";

fn fixture(format: impl Display) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR"))
        .join(format!("tests/engine/fixtures/format-{format}.jsonl"))
}

fn items(format: impl Display) -> Vec<Value> {
    fs::read_to_string(fixture(format))
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn text<'a>(item: &'a Value, attribute: &str) -> &'a str {
    item[attribute]["S"].as_str().unwrap()
}

fn kind(item: &Value) -> (String, String) {
    ["pk", "sk"]
        .map(|key| text(item, key).split('#').next().unwrap().to_owned())
        .into()
}

#[test]
fn every_stored_item_opens_and_loses_nothing() {
    simulate(async |backend| {
        let releases = backend.releases().await;
        let (here, owner) = (place(HUB, REGION), resource("").unwrap());
        let alias = AliasId {
            place: here.clone(),
            function: String::new(),
            name: String::new(),
        };
        // A trial is compressed, so the test of its release in mid-canary covers it.
        for item in items(journal::FORMAT)
            .into_iter()
            .chain(items(ADDITIONS))
            .filter(|it| kind(it).1 != "trial")
        {
            let body: Value = serde_json::from_str(text(&item, "body")).unwrap();
            let (partition, sort) = kind(&item);
            // The keys only say which type each kind of item has.
            let copy = Copy {
                backend: &backend,
                journal: releases.journal(),
                item,
            };
            let reopened = match (partition.as_str(), sort.as_str()) {
                ("release", "head") => copy.reopen(keys::release("")).await,
                ("release", "plan") => copy.reopen_large(keys::plan("")).await,
                ("release", "fleet") => copy.reopen_large(keys::fleet("")).await,
                ("release", "source") => copy.reopen_large(keys::source("")).await,
                ("release", "stop") => copy.reopen(keys::stop("")).await,
                ("release", "target") => copy.reopen(keys::target("", 0)).await,
                ("release", "trail") => copy.reopen(keys::event("", 0)).await,
                (_, "lease") => copy.reopen(keys::worker_lease("")).await,
                ("function", "alias") => copy.reopen(keys::alias(&alias)).await,
                ("function", "history") => {
                    copy.reopen(keys::history_entry(&alias, Default::default(), ""))
                        .await
                }
                ("function", "version") => copy.reopen(keys::version(&here, "", 0)).await,
                ("resource", "claim") => copy.reopen(keys::claim(&owner, &alias)).await,
                ("invocation", "outcome") => copy.reopen_large(keys::invocation("")).await,
                ("release", "steering") => copy.reopen(keys::steering("")).await,
                ("index", _) if text(&copy.item, "pk") == "index#open" => {
                    copy.reopen(keys::open("")).await
                }
                ("index", "release") => copy.reopen(keys::by_id("")).await,
                ("index", "listing" | "expiry") => copy.reopen(keys::listing_pass()).await,
                other => panic!("no type for {other:?}"),
            };
            assert!(holds(&reopened, &body), "{body}\nwas read as\n{reopened}");
        }
    });
}

/// Takes a stored item through the model and back, and gives the body that today's code writes for it.
struct Copy<'a> {
    backend: &'a Backend,
    journal: &'a Journal,
    item: Value,
}

impl Copy<'_> {
    async fn reopen<T>(mut self, key: Key<T>) -> Value {
        self.store_as(&key.name());
        self.journal
            .put(
                &key,
                self.journal.get(&key).await.unwrap().unwrap().into_inner(),
            )
            .await
            .unwrap();
        self.rewritten()
    }

    async fn reopen_large<T>(mut self, key: LargeKey<T>) -> Value {
        self.store_as(&key.name());
        self.journal
            .put_large(&key, &self.journal.get_large(&key).await.unwrap().unwrap())
            .await
            .unwrap();
        self.rewritten()
    }

    fn store_as(&mut self, name: &str) {
        let (pk, sk) = name.split_once(' ').unwrap();
        (self.item["pk"]["S"], self.item["sk"]["S"]) = (pk.into(), sk.into());
        self.backend.world().table.insert(&self.item);
    }

    fn rewritten(&self) -> Value {
        let world = self.backend.world();
        let item = world
            .table
            .items()
            .find(|it| (&it["pk"], &it["sk"]) == (&self.item["pk"], &self.item["sk"]))
            .unwrap();
        assert_ne!(
            item["rev"], self.item["rev"],
            "the item was not written again"
        );
        serde_json::from_str(text(&item, "body")).unwrap()
    }
}

/// A renamed field would open as its default, so each stored value must come back.
fn holds(reopened: &Value, stored: &Value) -> bool {
    match (reopened, stored) {
        (Value::Object(_), Value::Object(fields)) => fields
            .iter()
            .all(|(name, value)| holds(&reopened[name], value)),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| holds(a, b))
        }
        _ => reopened == stored,
    }
}

#[test]
fn a_canary_that_an_earlier_backend_began_is_finished_or_undone_by_this_one() {
    for format in 1..=journal::FORMAT {
        for (healthy, ending, version) in [(true, Released, 2), (false, RolledBack, 1)] {
            simulate(async |backend| {
                shop(&backend);
                {
                    let mut world = backend.world();
                    for name in SHOP {
                        *world.function(name) = Function::with_versions(2);
                        world
                            .function(name)
                            .point("live", Routing::to(1).and(2, 0.1));
                    }
                    items(format)
                        .iter()
                        .for_each(|item| world.table.insert(item));
                    world.executions.add(RUNNING, TICK);
                    if !healthy {
                        fire(&mut world);
                    }
                }
                assert_ends(&backend.finish(RUNNING).await, ending, &[]);
                assert_all_on(&backend, version);
                assert_eq!(
                    backend.world().invocations.len(),
                    usize::from(healthy),
                    "only AfterTraffic was left to run"
                );

                let releases = backend.releases().await;
                for head in items(format)
                    .iter()
                    .filter(|item| text(item, "sk") == "head")
                {
                    let release = releases
                        .status(text(head, "pk").trim_start_matches("release#"))
                        .await
                        .unwrap();
                    releases.plan(&release.id).await.unwrap();
                    releases
                        .targets(&release.id, release.targets())
                        .await
                        .unwrap();
                    assert_eq!(
                        releases.trail(&release, 0).await.unwrap().len(),
                        release.events as usize
                    );
                }
            });
        }
    }
}

#[test]
fn an_item_in_a_newer_format_is_refused() {
    simulate(async |backend| {
        for mut item in items(journal::FORMAT) {
            item["format"]["N"] = (journal::FORMAT + 1).to_string().into();
            backend.world().table.insert(&item);
        }
        let error = backend.releases().await.status(RUNNING).await.unwrap_err();
        assert!(
            error.to_string().contains("newer lambda-release") && !error.is_transient(),
            "{error}"
        );
    });
}

/// Records the fixture of a new format.
#[test]
fn the_current_format_has_a_fixture_with_every_kind_of_item() {
    let record = |name: &str, today: Vec<Value>| {
        if !fixture(name).exists() {
            fs::write(
                fixture(name),
                today
                    .iter()
                    .map(|item| format!("{item}\n"))
                    .collect::<String>(),
            )
            .unwrap();
            panic!("recorded {}: commit it", fixture(name).display());
        }
        (today, items(name))
    };
    let (today, stored) = record(
        &journal::FORMAT.to_string(),
        simulate(async |backend| fill_journal(&backend).await),
    );
    let (more, more_stored) = record(ADDITIONS, simulate(async |backend| steer(&backend).await));
    let kinds = |items: [Vec<Value>; 2]| items.iter().flatten().map(kind).collect::<BTreeSet<_>>();
    assert_eq!(kinds([today, more]), kinds([stored, more_stored]));
}

#[test]
fn a_judged_canary_that_waits_for_its_second_approval_is_finished_by_this_backend() {
    simulate(async |backend| {
        shop(&backend);
        tokio::time::sleep(seconds(300)).await;
        {
            let mut world = backend.world();
            *world.function("orders") = Function::with_versions(2);
            world
                .function("orders")
                .point("live", Routing::to(1).and(2, 0.5));
            items(ADDITIONS)
                .iter()
                .for_each(|item| world.table.insert(item));
        }
        let releases = backend.releases().await;
        let trial = releases
            .journal()
            .get(&keys::trial(RUNNING, 0))
            .await
            .unwrap()
            .unwrap();
        assert_eq!(
            judge::judge(&trial.evidence).verdict,
            judge::Verdict::NoWorse
        );
        let gate = releases.status(RUNNING).await.unwrap().gate().unwrap();
        releases
            .approve(RUNNING, gate, &Actor::default())
            .await
            .unwrap();
        assert_ends(&backend.finish(RUNNING).await, Released, &[]);
        assert_eq!(live(&mut backend.world(), "orders"), Some(Routing::to(2)));
    });
}

/// A rollback, a freeze and a patrol, then a judged canary that has been approved once and promoted.
async fn steer(backend: &Backend) -> Vec<Value> {
    shop(backend);
    backend.send_traffic(600, |_, _| Behaviour::HEALTHY);
    let (releases, actor) = (
        backend.releases().await,
        Actor::new(Some("an ARN"), Some("a reason")),
    );
    let held = backend
        .release("Alias: live\nFunctions: {billing: {Canary: false}}")
        .await;
    let options = RollbackOptions {
        only: vec!["billing".to_owned()],
        force: true,
    };
    backend
        .run(backend.order_plan(Plan::Restore {
            release: held.id,
            unclaim: false,
            options,
        }))
        .await;
    let billing = AliasId {
        place: place(HUB, REGION),
        function: "billing".to_owned(),
        name: "live".to_owned(),
    };
    let freeze = Freeze {
        actor: actor.clone(),
        until: Some(held.started),
    };
    releases
        .journal()
        .modify(&keys::alias(&billing), |it: &mut AliasRecord| {
            it.freeze = Some(freeze.clone())
        })
        .await
        .unwrap();
    backend.patrol("30").await;

    tokio::time::sleep(seconds(60)).await;
    let order = backend.order(
        "Alias: live\nFunctions: orders\nSteps: [{Weight: 10, Approval: 1h}, {Weight: 50, Wait: 1h, Approval: 1h}]\n\
         Analysis: {ErrorTolerance: 2, LatencyTolerance: 2, MinimumCalls: 10, WhenTooFewCalls: Wait, MaxWait: 1m, \
         Failures: {Namespace: Shop, MetricName: Failed}}",
    );
    backend
        .start(StartRequest {
            id: RUNNING.to_owned(),
            asker: actor.clone(),
            automatic: true,
            ..order
        })
        .await;
    let first = backend
        .release_when(RUNNING, |it| it.gate().is_some())
        .await
        .gate();
    releases
        .approve(RUNNING, first.unwrap(), &actor)
        .await
        .unwrap();
    tokio::time::sleep(seconds(100)).await;
    releases.promote(RUNNING, 0, &actor).await.unwrap();
    backend.release_when(RUNNING, |it| it.gate() > first).await;
    backend.world().table.items().collect()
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

async fn invoke(backend: &Backend) {
    let (test, prod) = (place("222222222222", REGION), place("333333333333", REGION));
    [&test, &prod]
        .into_iter()
        .for_each(|place| open(backend, place));
    {
        let mut world = backend.world();
        let unit = Unit {
            accounts: vec![(prod.account.clone(), "ACTIVE")],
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
    assert!(
        rollout::invoke_once(&aws, releases.journal(), "single", &single, seconds(60))
            .await
            .unwrap()
            .is_ok()
    );
}
