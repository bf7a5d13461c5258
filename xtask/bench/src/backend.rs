//! Plays Step Functions: runs each execution on a cold `release-worker`.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use tokio::time::sleep;

use crate::endpoint::Endpoint;
use crate::runtime::Instance;

/// Runs `work` and the executions that it starts, and gives its result and the worker, if one was needed.
pub async fn with_worker<T>(
    endpoint: &Endpoint,
    work: impl Future<Output = Result<T>>,
) -> Result<(T, Option<Instance>)> {
    let mut worker = None;
    let result = tokio::select! {
        result = work => result?,
        Err(error) = run_executions(endpoint, &mut worker) => return Err(error),
    };
    Ok((result, worker))
}

async fn run_executions(endpoint: &Endpoint, worker: &mut Option<Instance>) -> Result<Infallible> {
    let mut next = 0;
    loop {
        let input = endpoint
            .cloud
            .world()
            .executions
            .all
            .get(next)
            .map(|execution| execution.input.clone());
        let Some(input) = input else {
            sleep(Duration::from_millis(5)).await;
            continue;
        };
        next += 1;
        let worker = match worker {
            Some(warm) => warm,
            None => worker.insert(Instance::of("release-worker", endpoint).await?),
        };
        let mut state: Value = serde_json::from_str(&input)?;
        loop {
            state = worker.invoke(&state).await?;
            if state["done"] == true {
                break;
            }
            sleep(Duration::from_secs(
                state["wait"].as_u64().unwrap_or_default(),
            ))
            .await;
        }
    }
}
