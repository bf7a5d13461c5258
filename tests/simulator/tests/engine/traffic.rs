//! Publishing, steps, order and pace.

use std::time::Duration;

use model::Ending::{Released, RolledBack};
use model::{Phase, Plan};
use simulator::aws::{Function, Routing, StackResource};
use simulator::{Backend, simulate};
use tokio::time::sleep;

use crate::support::*;

#[test]
fn all_functions_take_each_step_together_and_keep_its_wait() {
    simulate(async |backend| {
        shop(&backend);
        let release = backend
            .release(&format!(
                "{ALL}Strategy: Linear25PercentEvery1Minute\nBake: 2m"
            ))
            .await;

        assert_ends(&release, Released, &["3 of 3"]);
        let writes = backend.world().alias_writes.clone();
        let steps = [0.25, 0.5, 0.75]
            .map(|weight| Routing::to(1).and(2, weight))
            .into_iter()
            .chain([Routing::to(2)]);
        assert_eq!(writes.len(), 12);
        for (index, (step, routing)) in (0..).zip(writes.chunks(3).zip(steps)) {
            let due = writes[0].at + seconds(60 * index);
            assert!(
                step.iter()
                    .all(|write| write.after.as_ref() == Some(&routing)),
                "{step:?}"
            );
            assert!(
                step.iter()
                    .all(|write| (due..due + seconds(5)).contains(&write.at)),
                "{step:?}"
            );
        }
        assert!(backend.answers(&release.id)[0].at >= writes[11].at + seconds(120));

        let trail = backend.releases().await.trail(&release, 0).await.unwrap();
        assert!(trail.is_sorted_by_key(|event| event.at));
        // Each shift is recorded when it begins, and when it is done.
        let shifts = trail
            .iter()
            .filter(|event| matches!(event.phase, Phase::Shift { .. }));
        assert_eq!(
            shifts
                .map(|event| event
                    .what
                    .to_string()
                    .rsplit(' ')
                    .next()
                    .unwrap()
                    .to_owned())
                .collect::<Vec<_>>(),
            ["25%", "25%", "50%", "50%", "75%", "75%", "100%", "100%"]
        );
    });
}

#[test]
fn a_function_moves_after_what_it_depends_on_and_is_undone_before_it() {
    simulate(async |backend| {
        shop(&backend);
        backend.world().function("smoke").result = Err("no".to_owned());
        let functions = "Functions: {orders: {DependsOn: billing}, billing: {DependsOn: search}, search: search}";
        let manifest = format!(
            "Alias: live\n{functions}\nSteps: {{Weight: 5, Wait: 1}}\nAfterTraffic: {{FunctionName: smoke}}"
        );

        assert_ends(
            &backend.release(&manifest).await,
            RolledBack,
            &["AfterTraffic"],
        );
        let (forward, back) = (
            ["search", "billing", "orders"],
            ["orders", "billing", "search"],
        );
        assert_eq!(written(&backend), [forward, forward, back].concat());
    });
}

#[test]
fn a_canary_that_lambda_would_refuse_is_refused_before_any_alias_moves() {
    let changes: [(fn(&mut Function), _); 2] = [
        (
            |function| function.latest.role = "other".to_owned(),
            "execution roles",
        ),
        (
            |function| function.latest.dead_letter_queue = Some("queue".to_owned()),
            "dead-letter queues",
        ),
    ];
    for (change, words) in changes {
        simulate(async |backend| {
            shop(&backend);
            change(backend.world().function("search"));

            assert_ends(
                &backend.release(&canary()).await,
                RolledBack,
                &["search", words, "AllAtOnce"],
            );
            assert!(written(&backend).is_empty());
            assert_ends(&backend.release(ALL).await, Released, &[]);
        });
    }
}

#[test]
fn an_alias_on_latest_cannot_be_split() {
    simulate(async |backend| {
        shop(&backend);
        backend
            .world()
            .function("search")
            .point("live", Routing::to("$LATEST"));
        assert_ends(
            &backend.release(&canary()).await,
            RolledBack,
            &["search", "published versions"],
        );
        assert!(written(&backend).is_empty());
    });
}

#[test]
fn no_alias_moves_until_every_version_is_active() {
    for (fails, ending) in [(false, Released), (true, RolledBack)] {
        simulate(async |backend| {
            shop(&backend);
            backend.world().function("orders").updating_until = seconds(60);
            backend.world().function("search").pending_for = seconds(26 * 60);
            backend.world().function("search").versions_fail = fails;

            assert_ends(
                &backend.release(ALL).await,
                ending,
                if fails { &["search", "failed"] } else { &[] },
            );
            assert_all_on(&backend, if fails { 1 } else { 2 });
            assert!(
                backend
                    .world()
                    .alias_writes
                    .iter()
                    .all(|write| write.at >= seconds(26 * 60))
            );
        });
    }
}

#[test]
fn promoting_and_pinning_publish_nothing() {
    simulate(async |backend| {
        shop(&backend);
        for name in SHOP {
            *backend.world().function(name) = Function::with_versions(3);
        }
        backend
            .world()
            .function("orders")
            .point("staging", Routing::to(2));
        let release = backend
            .release(
                "Alias: live\nFunctions: {orders: {FromAlias: staging}, billing: {Version: 1}}",
            )
            .await;

        assert_ends(&release, Released, &[]);
        let mut world = backend.world();
        assert_eq!(
            SHOP.map(|name| live(&mut world, name).unwrap().version),
            ["2", "1", "3"]
        );
        assert_eq!(world.count("lambda:PublishVersion"), 0);
    });
}

#[test]
fn restoring_returns_to_the_recorded_routing_at_once() {
    simulate(async |backend| {
        shop(&backend);
        *backend.world().function("orders") = Function::with_versions(5);
        backend
            .world()
            .function("orders")
            .point("live", Routing::to(2).and(4, 0.3));
        backend.world().function("search").delete_alias("live");
        let release = backend
            .release(&format!(
                "{}AfterTraffic: {{FunctionName: smoke}}",
                canary()
            ))
            .await;
        fire(&mut backend.world());
        let (writes, began) = (written(&backend).len(), backend.world().now());

        let restore = backend
            .run(backend.order_plan(Plan::restore(release.id)))
            .await;

        assert_ends(&restore, Released, &[]);
        let mut world = backend.world();
        assert_eq!(
            SHOP.map(|name| live(&mut world, name)),
            [Routing::to(2).and(4, 0.3), Routing::to(1), Routing::to(2)].map(Some),
            "the alias that the release created stays"
        );
        assert_eq!(
            (world.alias_writes.len() - writes, world.invocations.len()),
            (2, 1)
        );
        assert!(world.now() - began < seconds(5));
    });
}

#[test]
fn a_stack_brings_its_functions_from_every_page_and_nested_stack() {
    simulate(async |backend| {
        shop(&backend);
        let entry = |id: &str, kind, physical: &str| StackResource {
            logical_id: id.into(),
            kind,
            physical_id: physical.into(),
        };
        let mut outer: Vec<_> = (0..150)
            .map(|index| entry(&format!("Queue{index}"), "AWS::SQS::Queue", "queue"))
            .collect();
        outer.push(entry("Orders", "AWS::Lambda::Function", "orders"));
        outer.push(entry(
            "Inner",
            "AWS::CloudFormation::Stack",
            "arn:aws:cloudformation:eu-west-1:111111111111:stack/inner/1",
        ));
        let inner = vec![
            entry("Billing", "AWS::Lambda::Function", "billing"),
            entry("Search", "AWS::Lambda::Function", "search"),
        ];
        backend
            .world()
            .home_site()
            .stacks
            .extend([("shop".to_owned(), outer), ("inner".to_owned(), inner)]);

        assert_ends(
            &backend
                .release("{Alias: live, StackName: shop, Exclude: Search}")
                .await,
            Released,
            &[],
        );
        assert_eq!(
            SHOP.map(|name| live(&mut backend.world(), name).unwrap().version),
            ["2", "2", "1"]
        );
    });
}

/// Gives the manifest.
fn many_functions(backend: &Backend, count: usize) -> String {
    let names: Vec<_> = (0..count)
        .map(|index| format!("function-{index:055}"))
        .collect();
    let mut world = backend.world();
    world.latency = Duration::from_millis(50);
    world.home_site().functions.extend(
        names
            .iter()
            .map(|name| (name.clone(), Function::with_versions(1))),
    );
    format!("Alias: live\nFunctions: {names:?}\n")
}

fn control_plane_calls(backend: &Backend) -> usize {
    let world = backend.world();
    world
        .calls
        .iter()
        .filter(|call| call.service() == "lambda" && call.action != "lambda:GetFunction")
        .count()
}

#[test]
fn the_most_functions_allowed_cost_four_calls_each_and_are_never_throttled() {
    simulate(async |backend| {
        let release = backend.release(&many_functions(&backend, 300)).await;
        assert_ends(&release, Released, &["300 of 300"]);
        assert_eq!(
            (
                control_plane_calls(&backend),
                backend.world().count("lambda:UpdateAlias")
            ),
            (1200, 300)
        );
        assert_eq!(backend.world().throttled, 0);
    });
}

#[test]
fn the_writes_of_a_small_release_leave_together() {
    simulate(async |backend| {
        backend.release(&many_functions(&backend, 10)).await;
        let writes = &backend.world().alias_writes;
        assert_eq!((writes.len(), writes[9].at), (10, writes[0].at));
    });
}

#[test]
fn a_release_that_shares_the_quota_slows_down_and_finishes() {
    simulate(async |backend| {
        let (manifest, cloud) = (many_functions(&backend, 40), backend.cloud.clone());
        backend.spawn(async move {
            let home = cloud.world().home.clone();
            loop {
                cloud.world().admit(&home, "lambda:ListFunctions");
                sleep(Duration::from_millis(80)).await;
            }
        });
        assert_ends(&backend.release(&manifest).await, Released, &["40 of 40"]);
        assert!(backend.world().throttled > 0);
    });
}

#[test]
fn traffic_is_not_moved_to_a_version_that_has_gone_idle() {
    simulate(async |backend| {
        shop(&backend);
        backend.release(ALL).await;
        backend
            .world()
            .function("orders")
            .inactive
            .insert("1".to_owned());
        let pinned = backend
            .release("Alias: live\nFunctions: {orders: {Version: 1}}")
            .await;

        assert_ends(
            &pinned,
            model::Ending::RolledBack,
            &["version 1 is Inactive", "Invoke it once"],
        );
        assert_all_on(&backend, 2);
    });
}
