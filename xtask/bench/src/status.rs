//! What `status --stack` and `list` cost, on the simulator's paused clock. The calls are the command line's.

use std::time::Duration;

use anyhow::{Result, ensure};

use rollout::operator::{ListFilter, Operator};
use simulator::aws::{Function, StackResource, World};
use simulator::{Backend, simulate};

use crate::account::{CALLS_A_SECOND, is_control_plane};
use crate::report::{Report, seconds};

/// The command line's default for `--limit`.
const LIMIT: usize = 20;

pub fn measure(report: &mut Report) -> Result<()> {
    let (time, calls) = status_of_stack(100)?;
    let ratio = time.div_duration_f64(Duration::from_secs(calls as u64) / CALLS_A_SECOND);
    report.goal(
        "`status --stack` of 100 functions, 50 ms to every service, simulated",
        "at most 1.2 times calls / 15 a second",
        format!("{ratio:.2} times ({} for {calls} calls)", seconds(time)),
        ratio <= 1.2,
    );
    let ((few_calls, few_bytes), (calls, bytes)) = (list_among(100)?, list_among(100_000)?);
    report.goal(
        "`list` and `list --running`, with 100,000 releases in the journal",
        "read no more than with 100",
        format!("{calls} calls and {bytes} bytes, against {few_calls} and {few_bytes}"),
        calls <= few_calls && bytes <= few_bytes,
    );
    Ok(())
}

/// Gives the time, and the calls in Lambda's quota.
fn status_of_stack(count: usize) -> Result<(Duration, usize)> {
    simulate(async |backend| {
        release_stack(&backend, count).await;
        let operator = Operator::new(backend.operator().await, backend.releases().await);
        backend.world().latency = Duration::from_millis(50);
        backend.world().calls.clear();
        let began = backend.world().now();

        let functions = operator.functions_of_stack("shop").await?;
        let aliases = operator.status(&functions).await?.aliases;
        ensure!(
            aliases.len() == count
                && aliases
                    .iter()
                    .all(|it| it.record.expected.is_some() && !it.has_drifted())
        );
        let world = backend.world();
        Ok((
            world.now() - began,
            world
                .calls
                .iter()
                .filter(|call| is_control_plane(call))
                .count(),
        ))
    })
}

/// Gives the calls made and the bytes read. All the releases are copies of one.
fn list_among(count: usize) -> Result<(usize, usize)> {
    simulate(async |backend| {
        let id = release_stack(&backend, 1).await;
        backend.patrol("").await;
        let items = Vec::from_iter(backend.world().table.items());
        // Its trail and its targets are left out to save memory: a query cannot reach another release's partition.
        let is_copied =
            |pk: &str, sk: &str| (pk.ends_with(&id) && sk == "head") || sk.contains(&id);
        for item in items
            .iter()
            .filter(|it| is_copied(&text(&it["pk"]), &text(&it["sk"])))
        {
            let item = item.to_string();
            for number in 1..count {
                backend
                    .world()
                    .table
                    .insert(&item.replace(&id, &format!("{number:020x}")).parse()?);
            }
        }

        let operator = Operator::new(backend.operator().await, backend.releases().await);
        let cost = |world: &World| (world.calls.len(), world.table.bytes_read);
        let filter = |running| ListFilter {
            running,
            stuck: false,
        };
        let before = cost(&backend.world());
        ensure!(operator.list(filter(false), LIMIT).await?.len() == LIMIT);
        ensure!(operator.list(filter(true), LIMIT).await?.is_empty());
        let after = cost(&backend.world());
        Ok((after.0 - before.0, after.1 - before.1))
    })
}

/// Makes the stack `shop` with so many functions, and gives the id of their release.
async fn release_stack(backend: &Backend, count: usize) -> String {
    let names: Vec<_> = (0..count).map(|number| format!("f{number}")).collect();
    let resource = |name: &String| StackResource {
        logical_id: name.clone(),
        kind: "AWS::Lambda::Function",
        physical_id: name.clone(),
    };
    backend
        .world()
        .home_site()
        .stacks
        .insert("shop".to_owned(), names.iter().map(resource).collect());
    backend.world().home_site().functions.extend(
        names
            .iter()
            .map(|it| (it.clone(), Function::with_versions(1))),
    );
    let id = backend
        .release(&format!("Alias: live\nFunctions: {names:?}"))
        .await
        .id;
    // The quota recovers.
    tokio::time::sleep(Duration::from_secs(2)).await;
    id
}

fn text(attribute: &serde_json::Value) -> String {
    attribute["S"].as_str().unwrap_or_default().to_owned()
}
