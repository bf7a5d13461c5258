//! Managed Instances, durable functions, and the readings of AWS that only an account can choose between.

use model::Ending::{Released, RolledBack};
use simulator::aws::{Fault, Function, Switches};
use simulator::{Backend, simulate};

use crate::support::*;

async fn scale(backend: &Backend, version: &str, least: i32) -> Option<i32> {
    let client = aws_sdk_lambda::Client::new(backend.operator().await.config());
    let limits = aws_sdk_lambda::types::FunctionScalingConfig::builder()
        .min_execution_environments(least)
        .build();
    let found = client
        .get_function_scaling_config()
        .function_name("orders")
        .qualifier(version)
        .send()
        .await
        .unwrap();
    client
        .put_function_scaling_config()
        .function_name("orders")
        .qualifier(version)
        .function_scaling_config(limits)
        .send()
        .await
        .unwrap();
    found
        .applied_function_scaling_config?
        .min_execution_environments
}

#[test]
fn on_managed_instances_the_new_version_has_the_live_ones_scaling_before_traffic_moves() {
    simulate(async |backend| {
        shop(&backend);
        backend
            .world()
            .function("orders")
            .switches
            .managed_instances = true;
        scale(&backend, "1", 40).await;
        backend.world().function("orders").switches.scaling_takes = seconds(90);
        assert_ends(&backend.release(ALL).await, Released, &[]);

        assert!(
            backend
                .world()
                .alias_writes
                .iter()
                .all(|write| write.at >= seconds(90))
        );
        assert_eq!(backend.world().count("lambda:PutFunctionScalingConfig"), 2);
        assert_eq!(scale(&backend, "2", 1).await, Some(40));
    });
}

#[test]
fn a_version_whose_scaling_may_not_be_read_or_set_gets_no_traffic() {
    for action in [
        "lambda:GetFunctionScalingConfig",
        "lambda:PutFunctionScalingConfig",
    ] {
        simulate(async |backend| {
            shop(&backend);
            backend
                .world()
                .function("orders")
                .switches
                .managed_instances = true;
            backend.world().function("orders").scale(1, 10, 50);
            let denied = inject(&backend, Fault::Rejected, usize::MAX, move |call| {
                call.action == action
            });
            let release = backend.release(ALL).await;

            assert_fired(&denied);
            assert_ends(&release, RolledBack, &[action, "spoke-role.yaml"]);
            assert_eq!(written(&backend), [""; 0]);
        });
    }
}

#[test]
fn pruning_spares_a_durable_functions_versions_if_it_may_not_list_their_executions() {
    simulate(async |backend| {
        let mut billing = Function::with_versions(4);
        billing.switches.durable_timeout = Some(seconds(60));
        backend
            .world()
            .home_site()
            .functions
            .insert("billing".to_owned(), billing);
        let denied = inject(&backend, Fault::Rejected, usize::MAX, |call| {
            call.action.contains("Durable")
        });
        let release = backend
            .release("Alias: live\nFunctions: billing\nKeepVersions: 1")
            .await;

        assert_fired(&denied);
        assert_ends(&release, Released, &["ListDurableExecutionsByFunction"]);
        assert_eq!(backend.world().count("lambda:DeleteFunction"), 0);
    });
}

#[test]
fn pruning_spares_a_version_with_a_running_or_paused_durable_execution() {
    simulate(async |backend| {
        let mut orders = Function::with_versions(5);
        orders.switches.paused_executions.insert("4".to_owned());
        orders.switches.durable_timeout = Some(seconds(60));
        orders.switches.running_executions.insert("2".to_owned());
        backend
            .world()
            .home_site()
            .functions
            .insert("orders".to_owned(), orders);
        assert_ends(
            &backend
                .release("Alias: live\nFunctions: orders\nKeepVersions: 1")
                .await,
            Released,
            &["Pruned 2 versions"],
        );
        let world = backend.world();
        let deleted = world
            .calls
            .iter()
            .filter(|call| call.action == "lambda:DeleteFunction");
        assert_eq!(
            Vec::from_iter(deleted.filter_map(|call| call.text("Qualifier"))),
            ["1", "3"]
        );
    });
}

#[test]
fn stale_reads_rounded_weights_and_lambdas_interim_weights_are_not_taken_for_another_writer() {
    let readings: [fn(&mut Switches); 4] = [
        |it| it.stale_reads = 2,
        |it| it.weight_decimals = Some(2),
        |it| it.interim_weights = true,
        |it| it.warm_up_weight_in_reply = true,
    ];
    for (reading, fails) in readings
        .into_iter()
        .flat_map(|reading| [(reading, false), (reading, true)])
    {
        simulate(async |backend| {
            shop(&backend);
            backend.release("Alias: live\nFunctions: {orders: {Version: 1, ProvisionedConcurrencyConfig: {ProvisionedConcurrentExecutions: 2}}}").await;
            {
                let mut world = backend.world();
                world.function("orders").warm_up = seconds(100);
                SHOP.iter()
                    .for_each(|name| reading(&mut world.function(name).switches));
                world.function("smoke").result = if fails {
                    Err("no".to_owned())
                } else {
                    Ok("fine".into())
                };
            }
            let release = backend
                .release(&format!(
                    "{ALL}Steps: {{Weight: 12.3, Wait: 3m}}\nAfterTraffic: {{FunctionName: smoke}}"
                ))
                .await;
            assert_ends(&release, if fails { RolledBack } else { Released }, &[]);
            assert!(!summary(&release).contains("someone else"));
            assert_all_on(&backend, if fails { 1 } else { 2 });
        });
    }
}
