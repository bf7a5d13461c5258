//! One function, invoked once for each account and Region.

use std::collections::BTreeSet;

use manifest::Document;
use model::Ending::{Failed, Released};
use model::{Place, Plan, Release};
use serde_json::json;
use simulator::aws::{Fault, Parameter, place};
use simulator::{Backend, HUB, REGION, simulate};

use crate::fleets::open;
use crate::support::*;

pub fn plan(settings: &str) -> Plan {
    Plan::Invoke(Box::new(
        manifest::read_invocation(&Document::parse(settings.as_bytes()).unwrap()).unwrap(),
    ))
}

fn accounts(backend: &Backend, count: usize) -> Vec<Place> {
    let places: Vec<_> = (0..count)
        .map(|index| place(&format!("4000000000{index:02}"), REGION))
        .collect();
    places.iter().for_each(|place| open(backend, place));
    places
}

async fn invoke(backend: &Backend, places: &[Place], settings: &str) -> Release {
    let accounts: Vec<_> = places
        .iter()
        .map(|place| json!({"AccountId": place.account}))
        .collect();
    backend
        .run(backend.order_plan(plan(&format!(
            "FunctionName: orders\nAccounts: {}\n{settings}",
            json!(accounts)
        ))))
        .await
}

/// How many targets ran, none of them twice.
fn runs(backend: &Backend) -> usize {
    let world = backend.world();
    let places: BTreeSet<_> = world.invocations.iter().map(|run| &run.place).collect();
    assert_eq!(places.len(), world.invocations.len(), "a target ran twice");
    places.len()
}

#[test]
fn failures_are_counted_and_named_and_do_not_stop_the_other_targets() {
    simulate(async |backend| {
        let places = accounts(&backend, 30);
        backend.world().function_in(&places[3], "orders").result = Err("no table".to_owned());
        backend.world().function_in(&places[27], "orders").result = Ok(json!({"statusCode": 500}));

        let release = invoke(&backend, &places, "Expect: {/statusCode: 200}").await;
        assert_ends(
            &release,
            Failed,
            &[
                "28 of 30",
                "400000000003/eu-west-1",
                "no table",
                "400000000027/eu-west-1",
            ],
        );
        assert_eq!(runs(&backend), 30);
    });
}

#[test]
fn a_workers_death_repeats_no_invocation_and_the_rest_still_run() {
    simulate(async |backend| {
        let places = accounts(&backend, 60);
        let victim = places[30].clone();
        let death = inject(&backend, Fault::Kills, 1, move |call| {
            call.action == "lambda:Invoke" && call.place == victim
        });

        let release = invoke(&backend, &places, "").await;
        assert_fired(&death);
        assert_ends(
            &release,
            Failed,
            &["400000000030/eu-west-1", "outcome unknown"],
        );
        assert_eq!(release.counts.invoked + release.counts.problems.count, 60);
        assert!(release.counts.invoked >= 35 && runs(&backend) > release.counts.invoked as usize);
    });
}

#[test]
fn a_death_after_any_call_runs_no_target_twice_and_reports_each_truly() {
    for survived in 0.. {
        let died = simulate(async |backend| {
            let places = accounts(&backend, 2);
            let mut calls = 0;
            backend.cloud.intercept(move |_, world| {
                calls += usize::from(!world.executions.all.is_empty());
                (calls == survived + 1).then_some(Fault::Kills)
            });
            let before = backend.world().calls.len();
            let counts = invoke(&backend, &places, "").await.counts;

            assert!(
                counts.invoked + counts.problems.count == 2
                    && runs(&backend) >= counts.invoked as usize
            );
            assert!(
                counts
                    .problems
                    .first
                    .iter()
                    .all(|problem| problem.contains("outcome unknown")),
                "{counts:?}"
            );
            let world = backend.world();
            world.calls[before..]
                .iter()
                .skip_while(|call| call.service() != "states")
                .count()
                > survived + 1
        });
        if !died {
            assert!(survived > 20);
            break;
        }
    }
}

#[test]
fn slow_targets_take_as_many_invocations_of_the_worker_as_they_need() {
    simulate(async |backend| {
        let places = accounts(&backend, 30);
        for place in &places {
            backend.world().function_in(place, "orders").run_time = seconds(600);
        }
        assert_ends(
            &invoke(&backend, &places, "").await,
            Released,
            &["30 of 30"],
        );
        assert_eq!(runs(&backend), 30);
    });
}

#[test]
fn parameters_are_read_where_they_say_and_a_secure_string_stops_every_target() {
    simulate(async |backend| {
        let places = accounts(&backend, 2);
        let store = |place: &Place, kind, value: &str| {
            backend.world().site(place).parameters.insert(
                "/tier".to_owned(),
                Parameter {
                    kind,
                    value: value.to_owned(),
                },
            );
        };
        store(&place(HUB, "us-east-1"), "String", "hub");
        store(&places[0], "String", "gold");
        store(&places[1], "SecureString", "secret");
        let settings = "Parameters: {own: {Ssm: /tier}, shared: {Ssm: /tier, AccountId: 111111111111, Region: us-east-1}}";

        assert_ends(
            &invoke(&backend, &places, settings).await,
            Failed,
            &["/tier in 400000000001/eu-west-1", "SecureString"],
        );
        assert_eq!(runs(&backend), 0);
        assert_ends(
            &invoke(&backend, &places[..1], settings).await,
            Released,
            &[],
        );
        let sent = json!({"account_id": places[0].account, "region": REGION, "parameters": {"own": "gold", "shared": "hub"}});
        assert_eq!(backend.world().invocations[0].payload, sent);
    });
}
