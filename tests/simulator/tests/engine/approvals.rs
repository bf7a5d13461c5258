//! A release waits for a person where its manifest says so, and nowhere else.

use model::Ending::{Released, RolledBack};
use model::{Actor, Decision, FailureCode, Gate, Release, Stop};
use simulator::aws::{Function, Routing, place};
use simulator::{Backend, REGION, simulate};
use tokio::time::sleep;

use crate::support::*;

fn alice() -> Actor {
    Actor::new(
        Some("arn:aws:iam::111111111111:user/operator"),
        Some("it looks fine"),
    )
}

async fn next_gate(backend: &Backend, id: &str, after: Option<Gate>) -> Gate {
    backend
        .release_when(id, |it| it.gate().is_some() && it.gate() != after)
        .await
        .gate()
        .unwrap()
}

async fn approve(backend: &Backend, id: &str, gate: Gate) -> Option<Decision> {
    backend
        .releases()
        .await
        .approve(id, gate, &alice())
        .await
        .unwrap()
}

async fn trail(backend: &Backend, release: &Release) -> String {
    let events = backend.releases().await.trail(release, 0).await.unwrap();
    events
        .iter()
        .map(|event| format!("{}\n", event.what))
        .collect()
}

#[test]
fn each_gate_needs_an_approval_of_its_own_and_the_trail_says_whose() {
    simulate(async |backend| {
        shop(&backend);
        let steps = "Steps: [{Weight: 10, Wait: 1m, Approval: 4h}, {Weight: 50, Approval: 1h}, {Weight: 100, Approval: 1h}]";
        let id = backend.start(backend.order(&format!("{ALL}{steps}"))).await;
        let mut passed = None;
        for routing in [
            Routing::to(1).and(2, 0.1),
            Routing::to(1).and(2, 0.5),
            Routing::to(2),
        ] {
            let gate = next_gate(&backend, &id, passed).await;
            if let Some(earlier) = passed {
                approve(&backend, &id, earlier).await;
            }
            sleep(seconds(1800)).await;
            assert!(all_on(&mut backend.world(), &routing) && backend.answers(&id).is_empty());
            assert_eq!(
                approve(&backend, &id, gate).await,
                Some(Decision::Approved(alice()))
            );
            passed = Some(gate);
        }
        let approved_at = backend.world().now();
        let release = backend.finish(&id).await;

        assert_ends(&release, Released, &[]);
        assert!(
            backend.answers(&id)[0].at < approved_at + seconds(5),
            "an approval wakes the release"
        );
        let line = "Approved, as arn:aws:iam::111111111111:user/operator (reason: it looks fine)\n";
        assert_eq!(trail(&backend, &release).await.matches(line).count(), 3);
    });
}

#[test]
fn silence_undoes_and_a_late_approval_is_told_so() {
    simulate(async |backend| {
        shop(&backend);
        let id = backend
            .start(backend.order(&format!("{ALL}Steps: {{Weight: 10, Approval: 20m}}")))
            .await;
        let gate = next_gate(&backend, &id, None).await;
        let release = backend.finish(&id).await;

        assert_ends(&release, RolledBack, &["nobody approved it within 20m"]);
        assert_eq!(release.failure_code(), Some(FailureCode::NotApproved));
        assert_eq!(approve(&backend, &id, gate).await, Some(Decision::TimeUp));
        assert_all_on(&backend, 1);
    });
}

#[test]
fn an_alarm_or_an_abort_undoes_a_release_that_waits_for_approval() {
    for by_alarm in [true, false] {
        simulate(async |backend| {
            shop(&backend);
            let id = backend
                .start(backend.order(&format!(
                    "{ALL}Alarms: errors\nSteps: {{Weight: 10, Approval: 4h}}"
                )))
                .await;
            next_gate(&backend, &id, None).await;
            match by_alarm {
                true => fire(&mut backend.world()),
                false => backend
                    .releases()
                    .await
                    .stop(&id, Stop::asked("no"))
                    .await
                    .unwrap(),
            }
            sleep(seconds(10)).await;
            assert_all_on(&backend, 1);
        });
    }
}

#[test]
fn a_long_wait_for_approval_is_not_lost_and_is_read_about_once_a_minute() {
    simulate(async |backend| {
        shop(&backend);
        let id = backend
            .start(
                backend.order("Alias: live\nFunctions: orders\nSteps: {Weight: 10, Approval: 3d}"),
            )
            .await;
        let (gate, releases) = (
            next_gate(&backend, &id, None).await,
            backend.releases().await,
        );
        sleep(seconds(700)).await;
        let transitions = || {
            backend
                .world()
                .executions
                .all
                .iter()
                .map(|it| it.transitions)
                .sum::<usize>()
        };
        let before = transitions();
        for _ in 0..12 {
            sleep(seconds(300)).await;
            backend.patrol("").await;
            assert!(
                !releases
                    .is_lost(&releases.status(&id).await.unwrap())
                    .await
                    .unwrap()
            );
        }
        assert!(
            transitions() - before <= 3 * 75,
            "{} transitions in an hour",
            transitions() - before
        );
        approve(&backend, &id, gate).await;
        assert_ends(&backend.finish(&id).await, Released, &[]);
    });
}

#[test]
fn a_waves_approval_comes_before_its_hooks_and_guards_the_later_waves_if_it_has_nothing_to_do() {
    // The second wave is up to date, or only repeats the first.
    for second in ["Regions: eu-west-2", "Regions: eu-west-1"] {
        simulate(async |backend| {
            let places =
                [REGION, "eu-west-2", "eu-west-3"].map(|region| place(simulator::HUB, region));
            for place in &places {
                backend
                    .world()
                    .site(place)
                    .functions
                    .insert("orders".to_owned(), Function::with_versions(1));
            }
            backend
                .release("Alias: live\nFunctions: orders\nTargets: {AccountId: 111111111111, Regions: eu-west-2}")
                .await;
            let wave = |keys: &str, rest: &str| {
                format!("- {{Targets: {{AccountId: 111111111111, {keys}}}{rest}}}\n")
            };
            let waves = wave("Regions: eu-west-1", "")
                + &wave(second, ", Approval: 1h")
                + &wave("Regions: eu-west-3", "");
            let manifest = format!(
                "Alias: live\nFunctions: orders\nBeforeTraffic: {{Function: orders}}\nWaves:\n{waves}"
            );
            let id = backend.start(backend.order(&manifest)).await;
            let gate = next_gate(&backend, &id, None).await;
            let last = || {
                backend
                    .world()
                    .function_in(&places[2], "orders")
                    .routing("live")
            };
            assert_eq!(
                (last(), backend.world().invocations.len()),
                (Some(Routing::to(1)), 1)
            );

            approve(&backend, &id, gate).await;
            assert_ends(&backend.finish(&id).await, Released, &[]);
            assert_eq!(
                (last(), backend.world().invocations.len()),
                (Some(Routing::to(2)), 2)
            );
        });
    }
}

#[test]
fn promote_skips_waits_and_the_bake_but_no_hook_and_no_approval() {
    simulate(async |backend| {
        shop(&backend);
        let steps =
            "Steps: [{Weight: 10, Wait: 1h}, {Weight: 50, Wait: 1h, Approval: 4h}]\nBake: 1h\n";
        let id = backend
            .start(backend.order(&format!(
                "{ALL}{steps}AfterTraffic: {{FunctionName: smoke}}"
            )))
            .await;
        reach_ten_percent(&backend).await;
        backend
            .releases()
            .await
            .promote(&id, 0, &alice())
            .await
            .unwrap();
        let gate = next_gate(&backend, &id, None).await;
        assert!(all_on(&mut backend.world(), &Routing::to(1).and(2, 0.5)));
        approve(&backend, &id, gate).await;
        let release = backend.finish(&id).await;

        assert_ends(&release, Released, &[]);
        assert!(backend.world().now() < seconds(60));
        assert_eq!(backend.world().invocations.len(), 1);
        assert_eq!(
            trail(&backend, &release).await.matches("Promoted").count(),
            1
        );
    });
}

#[test]
fn a_function_without_a_canary_moves_with_the_last_step_and_still_waits_for_approval() {
    simulate(async |backend| {
        shop(&backend);
        // Lambda could not split this one.
        backend.world().function("billing").latest.role = "another".to_owned();
        let manifest =
            "Alias: live\nFunctions: {billing: {Canary: false}}\nSteps: {Weight: 10, Approval: 1h}";
        let id = backend.start(backend.order(manifest)).await;
        let gate = next_gate(&backend, &id, None).await;
        assert_eq!(written(&backend), [""; 0]);
        approve(&backend, &id, gate).await;

        assert_ends(&backend.finish(&id).await, Released, &[]);
        assert_eq!(written(&backend), ["billing"]);
        assert_eq!(live(&mut backend.world(), "billing"), Some(Routing::to(2)));
    });
}

#[test]
fn a_stack_refuses_an_approval_that_cannot_fit_its_time() {
    simulate(async |backend| {
        shop(&backend);
        let mut order = backend.order(&format!("{ALL}Steps: {{Weight: 10, Approval: 1h}}"));
        order.answer_by = Some(backend.operator().await.clock().now() + seconds(3600));
        assert_ends(
            &backend.run(order).await,
            RolledBack,
            &["Approval", "ServiceTimeout"],
        );
        assert!(
            backend
                .world()
                .calls
                .iter()
                .all(|call| call.service() != "lambda")
        );
    });
}

#[test]
fn a_change_of_weights_alone_waits_for_approval_too() {
    simulate(async |backend| {
        shop(&backend);
        backend.release("Alias: staging\nFunctions: orders").await;
        let orders =
            "{Version: 1, Canary: false, RoutingConfig: {AdditionalVersionWeights: {2: 0.9}}}";
        let manifest = format!(
            "Alias: live\nFunctions: {{orders: {orders}}}\nSteps: {{Weight: 10, Approval: 1m}}"
        );
        assert_ends(
            &backend.release(&manifest).await,
            RolledBack,
            &["nobody approved"],
        );
        assert_eq!(written(&backend), ["orders"]);
    });
}

#[test]
fn a_gate_holds_however_the_alias_spells_its_split() {
    let mostly_old = Routing::to(2).and(1, 0.95);
    let mostly_new = Routing::to(2).and(1, 0.3);
    let mostly_new_by_weight = Routing::to(1).and(2, 0.7);
    for (found, at_gate) in [
        (mostly_old, Routing::to(1).and(2, 0.1)),
        (mostly_new.clone(), mostly_new),
        (mostly_new_by_weight.clone(), mostly_new_by_weight),
    ] {
        simulate(async |backend| {
            shop(&backend);
            *backend.world().function("orders") = simulator::aws::Function::with_versions(2);
            backend.world().function("orders").point("live", found);
            let order = backend.order("{Alias: live, Functions: {orders: {Version: 2}}, Steps: {Weight: 10, Approval: 1h}}");
            let id = backend.start(order).await;
            let gate = next_gate(&backend, &id, None).await;
            assert_eq!(live(&mut backend.world(), "orders"), Some(at_gate));

            approve(&backend, &id, gate).await;
            assert_ends(&backend.finish(&id).await, Released, &[]);
            assert_eq!(live(&mut backend.world(), "orders"), Some(Routing::to(2)));
        });
    }
}
