//! How soon `rollback` has an alias back beside a canary of the rest of its stack, on the simulator's paused clock.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use model::Ending;
use rollout::operator::{Operator, RollbackDecision, RollbackRequest, Which};
use simulator::aws::{Function, Routing, StackResource};
use simulator::{Backend, simulate};

use crate::report::{Report, seconds};

const LATENCY: Duration = Duration::from_millis(50);
const ALLOWED: Duration = Duration::from_secs(10);
const OTHERS: usize = 100;
const STACK: &str = "Alias: live\nStackName: shop\n";

/// How far the canary has come when `rollback` is typed.
#[derive(Clone, Copy)]
enum Moment {
    /// Its writes are using up Lambda's quota.
    Shifting,
    Waiting,
}

pub fn measure(report: &mut Report) -> Result<()> {
    let shifting = time_to_safety(Moment::Shifting)?;
    let waiting = time_to_safety(Moment::Waiting)?;
    report.goal(
        "`rollback` beside a canary of 100 other functions of its stack, 50 ms to every service, simulated",
        "its alias is back within 10 s",
        format!("{} while the canary waits, and {} while it shifts", seconds(waiting), seconds(shifting)),
        shifting.max(waiting) <= ALLOWED,
    );
    Ok(())
}

fn time_to_safety(moment: Moment) -> Result<Duration> {
    simulate(async |backend| {
        let others = deploy_bad_code(&backend).await?;
        for name in &others {
            backend.world().function(name).change_code();
        }
        backend.world().latency = LATENCY;
        let canary = backend.order(&format!("{STACK}Strategy: Canary10Percent30Minutes"));
        let canary = backend.start(canary).await;
        let shifted = match moment {
            Moment::Shifting => 1,
            Moment::Waiting => OTHERS,
        };
        let written = backend.world().alias_writes.len();
        backend
            .until(|world| world.alias_writes.len() >= written + shifted)
            .await;

        let began = backend.world().now();
        let operator = Operator::new(backend.operator().await, backend.releases().await);
        let request = RollbackRequest {
            which: Some(Which::Named("orders")),
            only: &[],
            force: false,
            to: None,
            dry_run: false,
        };
        let RollbackDecision::Start(rollback) = operator.decide_rollback(request).await? else {
            bail!("the rollback did not start");
        };
        backend.start(backend.order_plan(rollback.plan)).await;
        backend
            .until(|world| world.function("orders").routing("live") == Some(Routing::to(1)))
            .await;
        let time = backend.world().now() - began;
        ensure!(
            operator
                .releases()
                .status(&canary)
                .await?
                .failure()
                .is_none(),
            "the canary was stopped"
        );
        Ok(time)
    })
}

/// Releases new code of `orders` alone, in the stack `shop`. Returns the stack's other functions.
async fn deploy_bad_code(backend: &Backend) -> Result<Vec<String>> {
    let others: Vec<_> = (0..OTHERS).map(|number| format!("f{number}")).collect();
    let mut resources = Vec::new();
    for name in others.iter().map(String::as_str).chain(["orders"]) {
        let mut world = backend.world();
        world
            .home_site()
            .functions
            .insert(name.to_owned(), Function::with_versions(1));
        resources.push(StackResource {
            logical_id: name.to_owned(),
            kind: "AWS::Lambda::Function",
            physical_id: name.to_owned(),
        });
    }
    backend
        .world()
        .home_site()
        .stacks
        .insert("shop".to_owned(), resources);
    let bad = backend.release("Alias: live\nFunctions: orders").await;
    ensure!(bad.ending == Some(Ending::Released));
    Ok(others)
}
