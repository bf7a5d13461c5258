//! How the engine's costs grow from 1,000 alias moves to 10,000, on the simulator's paused clock.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use simulator::aws::SOCKET_LIMIT;
use simulator::scale::Figures;
use simulator::{HISTORY_LIMIT, PAYLOAD_LIMIT};

use crate::report::{Report, megabytes, seconds, table};

const ITEM_LIMIT: usize = 400 * 1024;
const INVOCATION_LIMIT_SECONDS: u64 = 900;
/// The default of `WorkerMemory` in template.yaml.
const WORKER_MEMORY: u64 = 512 << 20;

pub fn measure(report: &mut Report) -> Result<()> {
    eprintln!("Simulating releases to 25 and to 250 accounts");
    let (small, large) = side_by_side()?;
    let growth = |of: fn(&Figures) -> f64| of(&large) / of(&small);
    let calls = growth(|run| run.calls as f64);
    let bytes = growth(|run| run.journal_bytes as f64);
    let cpu = growth(|run| run.cpu_time.unwrap_or_default().as_secs_f64());
    report.goal(
        "10,000 alias moves against 1,000",
        "at most 12 times the calls, journal bytes and CPU time",
        format!("{calls:.1}, {bytes:.1} and {cpu:.1} times"),
        [calls, bytes, cpu].iter().all(|growth| *growth <= 12.0),
    );

    let shares = [
        large.largest_item_bytes as f64 / ITEM_LIMIT as f64,
        large.largest_payload_bytes as f64 / PAYLOAD_LIMIT as f64,
        large.history_events as f64 / HISTORY_LIMIT as f64,
        large.longest_invocation.as_secs_f64() / INVOCATION_LIMIT_SECONDS as f64,
        large.most_sockets as f64 / SOCKET_LIMIT as f64,
        large.peak_memory_bytes.unwrap_or(u64::MAX) as f64 / WORKER_MEMORY as f64,
    ];
    let nearest = shares.into_iter().fold(0.0, f64::max);
    report.goal(
        "10,000 alias moves",
        "inside the limits of DynamoDB, Step Functions and the worker",
        format!("at most {:.0}% of any", nearest * 100.0),
        nearest < 1.0,
    );

    let row = |name: &str, of: fn(&Figures) -> String| [name.to_owned(), of(&small), of(&large)];
    let rows = [
        row("AWS calls", |run| run.calls.to_string()),
        row("Of those, to Lambda", |run| run.lambda_calls.to_string()),
        row("Throttled", |run| run.throttled_calls.to_string()),
        row("Most calls under way at once", |run| {
            run.most_sockets.to_string()
        }),
        row("Journal, written and read", |run| {
            megabytes(run.journal_bytes as u64)
        }),
        row("Largest journal item", |run| {
            format!("{} bytes", run.largest_item_bytes)
        }),
        row("Largest state payload", |run| {
            format!("{} bytes", run.largest_payload_bytes)
        }),
        row("Events in the longest execution", |run| {
            run.history_events.to_string()
        }),
        row("Worker invocations", |run| {
            run.worker_invocations.to_string()
        }),
        row("Longest invocation, simulated", |run| {
            seconds(run.longest_invocation)
        }),
        row("Whole release, simulated", |run| {
            seconds(run.simulated_time)
        }),
        row("CPU time, unoptimised, with the fake", |run| {
            seconds(run.cpu_time.unwrap_or_default())
        }),
        row("Peak memory, with the fake", |run| {
            megabytes(run.peak_memory_bytes.unwrap_or_default())
        }),
        row("Projected price", |run| format!("${:.4}", run.dollars)),
    ];
    report.section("Fleets", table(["", "1,000 moves", "10,000 moves"], rows));
    Ok(())
}

/// Repeats the small release for as long as the large one runs, and gives it their mean CPU time, so that a machine
/// whose speed drifts treats both alike.
fn side_by_side() -> Result<(Figures, Figures)> {
    let large = std::thread::spawn(|| in_a_new_process(250));
    let mut small = in_a_new_process(25)?;
    let mut times = vec![small.cpu_time];
    while !large.is_finished() {
        times.push(in_a_new_process(25)?.cpu_time);
    }
    small.cpu_time = times
        .iter()
        .copied()
        .sum::<Option<Duration>>()
        .map(|total| total / times.len() as u32);
    Ok((
        small,
        large.join().expect("starting a process does not panic")?,
    ))
}

/// Peak memory can only be read for a whole process.
fn in_a_new_process(accounts: usize) -> Result<Figures> {
    let mut bench = Command::new("/proc/self/exe");
    let output = bench
        .args(["--one-fleet", &accounts.to_string()])
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(
        output.status.success(),
        "the release to {accounts} accounts failed"
    );
    Ok(serde_json::from_slice(&output.stdout)?)
}
