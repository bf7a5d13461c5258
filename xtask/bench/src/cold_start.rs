//! `version-resource` and the two baselines, each from the start of its process to its reply.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;
use simulator::aws::Function;

use crate::baselines::Baselines;
use crate::endpoint::{Endpoint, Latency};
use crate::report::{Report, median, megabytes, milliseconds, table};
use crate::runtime::{Instance, bootstrap};
use crate::tls::Authority;

const NAMES: [&str; 3] = [
    "`version-resource`",
    "crhelper and boto3",
    "cfn-lambda and the v3 SDK",
];
/// One run's ratio is noisy, so the median run is the one that counts.
const RUNS: usize = 5;

struct Sample {
    to_reply: Duration,
    cpu: Duration,
    memory: u64,
    calls: usize,
}

/// The samples of each program, in the order of `NAMES`.
struct Run([Vec<Sample>; 3]);

pub async fn measure(
    authority: &Authority,
    baselines: &Baselines,
    rounds: u16,
    report: &mut Report,
) -> Result<()> {
    eprintln!(
        "Starting version-resource and the baselines in turn, in {RUNS} runs of {rounds} rounds"
    );
    let mut runs = Vec::new();
    for _ in 0..RUNS {
        runs.push(Run::of(authority, baselines, rounds).await?);
    }
    runs.sort_by(|a, b| a.speed_up().total_cmp(&b.speed_up()));
    let run = &runs[RUNS / 2];

    let worst = runs[0].speed_up();
    let faster = run.speed_up();
    let best = runs[RUNS - 1].speed_up();
    report.goal(
        "`version-resource`, process start to reply",
        "at least 10 times as fast as the faster baseline",
        format!("{faster:.0} times, the median of {RUNS} runs that gave {worst:.0} to {best:.0}"),
        faster >= 10.0,
    );

    let times = run.medians(|sample| sample.to_reply);
    let cpu = run.medians(|sample| sample.cpu);
    let memory = run.medians(|sample| sample.memory);
    let calls = run.medians(|sample| sample.calls);
    let rows = run.0.iter().enumerate().map(|(index, samples)| {
        let all = || samples.iter().map(|sample| sample.to_reply);
        let range = [all().min(), all().max()].map(|time| milliseconds(time.unwrap_or_default()));
        [
            NAMES[index].to_owned(),
            milliseconds(times[index]),
            range.join(" to "),
            milliseconds(cpu[index]),
            megabytes(memory[index]),
            calls[index].to_string(),
        ]
    });
    let header = [
        "Program",
        "Start to reply",
        "Range",
        "CPU time",
        "Peak memory",
        "AWS calls",
    ];
    report.section(
        "Cold start",
        format!(
            "Medians of {rounds} starts, in the median run.\n\n{}",
            table(header, rows)
        ),
    );
    Ok(())
}

impl Run {
    async fn of(authority: &Authority, baselines: &Baselines, rounds: u16) -> Result<Self> {
        let mut samples: [Vec<Sample>; 3] = Default::default();
        for round in 0..=rounds {
            let programs = [
                Command::new(bootstrap("version-resource")),
                baselines.python(),
                baselines.node(),
            ];
            for (program, samples) in programs.into_iter().zip(&mut samples) {
                let sample = publish_once(authority, program).await?;
                // The first round only brings every program's files into the page cache.
                if round > 0 {
                    samples.push(sample);
                }
            }
        }
        Ok(Self(samples))
    }

    fn medians<T: Ord>(&self, figure: fn(&Sample) -> T) -> [T; 3] {
        self.0
            .each_ref()
            .map(|samples| median(samples.iter().map(figure)))
    }

    /// Against the faster baseline.
    fn speed_up(&self) -> f64 {
        let [ours, python, node] = self.medians(|sample| sample.to_reply);
        python.min(node).div_duration_f64(ours)
    }
}

async fn publish_once(authority: &Authority, program: Command) -> Result<Sample> {
    let endpoint = Endpoint::start(authority, Latency::default()).await?;
    endpoint
        .cloud
        .world()
        .home_site()
        .functions
        .insert("hello".to_owned(), Function::with_versions(1));
    let request =
        endpoint.create_request("Custom::LambdaVersion", json!({"FunctionName": "hello"}));

    let mut instance = Instance::start(program, &endpoint).await?;
    instance.invoke(&request).await?;
    let (replied, reply) = endpoint.reply().await?;
    ensure!(
        reply["Status"] == "SUCCESS" && reply["Data"]["Version"] == "2",
        "version 2 was not published: {reply}"
    );
    let calls = endpoint.cloud.world().calls.len();
    Ok(Sample {
        to_reply: replied - instance.started,
        cpu: instance.cpu_time()?,
        memory: instance.peak_memory()?,
        calls,
    })
}
