//! What a release across a fleet costs: the same functions in two Regions of each account, moved all at once.

use std::time::Duration;

use model::Ending;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::aws::{Function, Routing, place};
use crate::{Backend, simulate};

const REGIONS: [&str; 2] = ["eu-west-1", "us-east-1"];
const LATENCY: Duration = Duration::from_millis(50);

/// List prices in us-east-1, in dollars, and the worker's `MemorySize`.
const PER_WRITE_UNIT: f64 = 0.625e-6;
const PER_READ_UNIT: f64 = 0.125e-6;
const PER_TRANSITION: f64 = 25e-6;
const PER_INVOCATION: f64 = 0.2e-6;
const PER_GB_SECOND: f64 = 16.6667e-6;
const WORKER_GB: f64 = 1.0;

#[derive(Debug, Serialize, Deserialize)]
pub struct Figures {
    pub moves: usize,
    /// To every service.
    pub calls: usize,
    pub lambda_calls: usize,
    pub throttled_calls: usize,
    pub most_sockets: usize,
    /// Written and read.
    pub journal_bytes: usize,
    pub largest_item_bytes: usize,
    /// The same, but for the manifest's own list of accounts.
    pub largest_record_bytes: usize,
    pub largest_payload_bytes: usize,
    pub history_events: usize,
    pub worker_invocations: usize,
    /// Simulated, with 50 ms for every call and no time for computing.
    pub longest_invocation: Duration,
    pub simulated_time: Duration,
    /// Of the engine and the fake together, as is the memory. `None` where there is no `/proc`.
    pub cpu_time: Option<Duration>,
    /// The whole process's, so measure each size in a process of its own, or the smaller first.
    pub peak_memory_bytes: Option<u64>,
    /// For DynamoDB, Step Functions and the worker, which is billed for the simulated time plus the CPU time.
    pub dollars: f64,
}

/// Releases to `accounts` accounts, each with `count` functions in each Region, and checks that every alias moved. Call it outside any runtime.
pub fn measure(accounts: usize, count: usize) -> Figures {
    simulate(async |backend| {
        let manifest = build_fleet(&backend, accounts, count);
        let cpu_before = cpu_time();
        let release = backend.release(&manifest).await;
        let cpu_time = cpu_time()
            .zip(cpu_before)
            .map(|(after, before)| after - before);
        assert_eq!(
            release.ending,
            Some(Ending::Released),
            "{}",
            model::Summary::of(&release)
        );

        let (world, workers) = (backend.world(), &backend.shared.workers);
        let functions = world
            .sites
            .values()
            .flat_map(|site| site.functions.values());
        let moves = functions
            .filter(|function| function.routing("live") == Some(Routing::to(2)))
            .count();
        assert_eq!(moves, accounts * REGIONS.len() * count);
        let (table, executions) = (&world.table, &world.executions.all);
        let billed = workers.time_spent.get() + cpu_time.unwrap_or_default();
        let calls_to = |prefix| {
            world
                .call_counts
                .iter()
                .filter(|(action, _)| action.starts_with(prefix))
                .map(|(_, count)| count)
                .sum()
        };
        Figures {
            moves,
            calls: calls_to(""),
            lambda_calls: calls_to("lambda:"),
            throttled_calls: world.throttled,
            most_sockets: world.most_sockets,
            journal_bytes: table.bytes_written + table.bytes_read,
            largest_item_bytes: table.largest_item,
            largest_record_bytes: table.largest_record,
            largest_payload_bytes: executions
                .iter()
                .map(|execution| execution.largest_payload)
                .max()
                .unwrap_or(0),
            history_events: executions
                .iter()
                .map(|execution| execution.history_events)
                .max()
                .unwrap_or(0),
            worker_invocations: workers.invocations.get(),
            longest_invocation: workers.longest.get(),
            simulated_time: backend.answers(&release.id)[0].at,
            cpu_time,
            peak_memory_bytes: peak_memory(),
            dollars: table.write_units as f64 * PER_WRITE_UNIT
                + table.read_units as f64 * PER_READ_UNIT
                + executions
                    .iter()
                    .map(|execution| execution.transitions)
                    .sum::<usize>() as f64
                    * PER_TRANSITION
                + workers.invocations.get() as f64 * PER_INVOCATION
                + billed.as_secs_f64() * WORKER_GB * PER_GB_SECOND,
        }
    })
}

/// Gives the manifest, as JSON.
pub fn build_fleet(backend: &Backend, accounts: usize, count: usize) -> String {
    let names: Vec<_> = (0..count)
        .map(|index| format!("function-{index:02}"))
        .collect();
    let accounts: Vec<_> = (0..accounts)
        .map(|index| format!("2000000{index:05}"))
        .collect();
    for account in &accounts {
        backend.add_spoke(account);
        for region in REGIONS {
            let functions = names
                .iter()
                .map(|name| (name.clone(), Function::with_versions(1)));
            backend
                .world()
                .site(&place(account, region))
                .functions
                .extend(functions);
        }
    }
    let mut world = backend.world();
    (world.latency, world.keep_logs) = (LATENCY, false);
    let accounts: Vec<_> = accounts
        .iter()
        .map(|id| json!({"AccountId": id, "Tags": "all", "Regions": REGIONS}))
        .collect();
    json!({"Alias": "live", "Functions": names, "Accounts": accounts, "Targets": [{"Tag": "all"}]})
        .to_string()
}

/// Of this thread, which runs the whole simulation.
fn cpu_time() -> Option<Duration> {
    let statistics = std::fs::read_to_string("/proc/thread-self/schedstat").ok()?;
    statistics
        .split(' ')
        .next()?
        .parse()
        .ok()
        .map(Duration::from_nanos)
}

fn peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?
        .trim()
        .strip_suffix(" kB")?;
    kilobytes
        .parse::<u64>()
        .ok()
        .map(|kilobytes| kilobytes * 1024)
}
