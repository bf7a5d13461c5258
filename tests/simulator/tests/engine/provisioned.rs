//! Aliases with provisioned concurrency, whose traffic Lambda itself holds back while a version warms up.

use model::Ending::{Released, RolledBack};
use simulator::aws::{Fault, Routing};
use simulator::{Backend, simulate};

use crate::support::*;

const FIVE: &str = "ProvisionedConcurrencyConfig: {ProvisionedConcurrentExecutions: 5}\n";
const SMOKE: &str = "AfterTraffic: {FunctionName: smoke}\n";

/// `orders` has two executions provisioned, and takes two minutes to warm up.
fn warm_shop(backend: &Backend) {
    shop(backend);
    backend.world().function("orders").provision("live", 2);
    backend.world().function("orders").warm_up = seconds(120);
}

fn provisioned(backend: &Backend) -> [Option<u64>; 3] {
    SHOP.map(|name| backend.world().function(name).provisioned("live"))
}

#[test]
fn a_move_is_done_only_when_lambdas_own_weights_have_cleared() {
    for steps in ["", "Steps: {Weight: 10, Wait: 1}"] {
        simulate(async |backend| {
            warm_shop(&backend);
            let functions =
                "Functions: {orders: orders, billing: {DependsOn: orders}, search: search}";
            assert_ends(
                &backend
                    .release(&format!("Alias: live\n{functions}\n{SMOKE}{steps}"))
                    .await,
                Released,
                &[],
            );

            assert_all_on(&backend, 2);
            let world = backend.world();
            let last = world.alias_writes.last().unwrap();
            assert!(
                last.function == "billing"
                    && last.at > seconds(120)
                    && world.invocations[0].at > seconds(120)
            );
        });
    }
}

#[test]
fn warm_up_weights_are_not_taken_for_someone_elses_canary() {
    simulate(async |backend| {
        warm_shop(&backend);
        let lost = inject(&backend, Fault::ReplyLost, 3, |call| call.writes_alias());
        let release = backend.release(ALL).await;

        assert_ends(&release, Released, &[]);
        assert_fired(&lost);
        assert!(backend.answers(&release.id)[0].at > seconds(120));
    });
}

#[test]
fn a_failed_warm_up_puts_every_alias_back() {
    simulate(async |backend| {
        warm_shop(&backend);
        backend.world().function("orders").warm_up_fails = true;
        assert_ends(
            &backend.release(ALL).await,
            RolledBack,
            &["orders", "FUNCTION_ERROR_INIT_FAILURE"],
        );
        assert_all_on(&backend, 1);
    });
}

#[test]
fn an_alias_whose_last_warm_up_failed_is_refused_with_the_version_to_go_back_to() {
    simulate(async |backend| {
        warm_shop(&backend);
        backend.world().function("orders").warm_up_fails = true;
        let no_way_back = inject(&backend, Fault::Rejected, usize::MAX, |it| {
            it.writes_alias() && it.input["FunctionVersion"] == "1"
        });
        backend.release("Alias: live\nFunctions: orders").await;
        assert_fired(&no_way_back);
        let writes = written(&backend).len();
        assert_ends(
            &backend.release(&canary()).await,
            RolledBack,
            &["Point the alias back at version 1 first"],
        );
        assert_eq!(written(&backend).len(), writes);
    });
}

#[test]
fn an_alarm_during_the_warm_up_puts_every_alias_back() {
    simulate(async |backend| {
        warm_shop(&backend);
        let id = backend
            .start(backend.order(&format!("{ALL}Alarms: errors")))
            .await;
        backend
            .until(|world| live(world, "orders") == Some(Routing::to(2).and(1, 1.0)))
            .await;
        fire(&mut backend.world());

        assert_ends(&backend.finish(&id).await, RolledBack, &["alarm errors"]);
        assert_all_on(&backend, 1);
        assert!(backend.answers(&id)[0].at < seconds(30));
    });
}

#[test]
fn it_is_set_changed_and_removed_as_the_manifest_says() {
    simulate(async |backend| {
        warm_shop(&backend);
        backend.world().function("search").delete_alias("live");
        let release = backend.release(&format!("{}{FIVE}", canary())).await;
        assert_ends(&release, Released, &[]);
        assert_all_on(&backend, 2);
        assert_eq!(provisioned(&backend), [Some(5); 3]);
        assert!(backend.answers(&release.id)[0].at > seconds(300 + 120 + 120));

        assert_ends(&backend.release(ALL).await, Released, &[]);
        assert_eq!(provisioned(&backend), [Some(5); 3]);
        assert_ends(
            &backend
                .release(&format!("{ALL}{}", FIVE.replace('5', "0")))
                .await,
            Released,
            &[],
        );
        assert_eq!(provisioned(&backend), [None; 3]);
    });
}

#[test]
fn an_undo_restores_it_and_is_answered_once_the_old_version_is_warm() {
    simulate(async |backend| {
        warm_shop(&backend);
        backend.world().function("smoke").result = Err("no".to_owned());
        let id = backend
            .start(backend.order(&format!("{ALL}{FIVE}{SMOKE}")))
            .await;

        assert_ends(&backend.finish(&id).await, RolledBack, &["AfterTraffic"]);
        assert_all_on(&backend, 1);
        assert_eq!(provisioned(&backend), [Some(2), None, None]);
    });
}

#[test]
fn a_worker_that_dies_after_any_lambda_call_still_ends_whole() {
    for doomed in [false, true] {
        for survived in 0.. {
            let died = simulate(async |backend| {
                warm_shop(&backend);
                backend.world().function("orders").warm_up = seconds(3);
                backend.world().function("smoke").result = if doomed {
                    Err("no".to_owned())
                } else {
                    Ok(1.into())
                };
                let mut calls = 0;
                backend.cloud.intercept(move |call, _| {
                    calls += usize::from(call.service() == "lambda");
                    (call.service() == "lambda" && calls == survived + 1).then_some(Fault::Kills)
                });
                let release = backend
                    .release(&format!("Alias: live\nFunctions: orders\n{FIVE}{SMOKE}"))
                    .await;

                let landed = release.ending == Some(Released);
                assert_ends(
                    &release,
                    if landed && !doomed {
                        Released
                    } else {
                        RolledBack
                    },
                    &[],
                );
                let (version, executions) = if landed { (2, 5) } else { (1, 2) };
                assert_eq!(
                    provisioned(&backend)[0],
                    Some(executions),
                    "after {survived} calls"
                );
                assert_eq!(
                    live(&mut backend.world(), "orders"),
                    Some(Routing::to(version)),
                    "after {survived} calls"
                );
                backend
                    .world()
                    .calls
                    .iter()
                    .filter(|call| call.service() == "lambda")
                    .count()
                    > survived
            });
            if !died {
                assert!(survived > 10);
                break;
            }
        }
    }
}

#[test]
fn someone_elses_canary_is_not_taken_for_a_warm_up() {
    simulate(async |backend| {
        shop(&backend);
        let mut orders = simulator::aws::Function::with_versions(2);
        orders.provision("live", 2);
        backend
            .world()
            .home_site()
            .functions
            .insert("orders".to_owned(), orders);
        backend.world().function("smoke").run_time = seconds(60);
        let id = backend
            .start(backend.order(&format!("{ALL}BeforeTraffic: {{FunctionName: smoke}}")))
            .await;
        backend.until(|world| !world.invocations.is_empty()).await;
        backend
            .world()
            .function("orders")
            .point("live", Routing::to(2).and(1, 0.1));

        assert_ends(&backend.finish(&id).await, RolledBack, &["someone else"]);
        assert_eq!(
            live(&mut backend.world(), "orders"),
            Some(Routing::to(2).and(1, 0.1))
        );
    });
}
