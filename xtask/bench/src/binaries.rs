//! Every binary on its sample event: start-up time, processor time, peak memory and zip size.

use std::fs;
use std::io::{Cursor, Write};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::Value;
use simulator::aws::Function;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::backend::with_worker;
use crate::endpoint::{Endpoint, Latency};
use crate::report::{Report, median, megabytes, milliseconds, table};
use crate::runtime::{Instance, bootstrap};
use crate::tls::Authority;

/// A binary, and its sample under events/.
const SAMPLES: [(&str, &str); 9] = [
    ("version-resource", "create"),
    ("alias-resource", "create"),
    ("invoke-resource", "create"),
    ("release-resource", "create"),
    ("version-action", "functions"),
    ("alias-action", "promote"),
    ("invoke-action", "invoke"),
    ("release-action", "release"),
    ("template-macro", "transform"),
];

/// The worker is measured on the release that this binary starts.
const STARTS_THE_WORKER: &str = "release-resource";

/// A manual release spends most of its time waiting to be polled, so more rounds would only take long.
const MOST_ROUNDS: u16 = 7;

struct Sample {
    start_up: Duration,
    cpu: Duration,
    memory: u64,
}

impl Sample {
    fn of(instance: &Instance) -> Result<Self> {
        Ok(Self {
            start_up: instance.start_up()?,
            cpu: instance.cpu_time()?,
            memory: instance.peak_memory()?,
        })
    }
}

pub async fn measure(authority: &Authority, rounds: u16, report: &mut Report) -> Result<()> {
    let rounds = rounds.min(MOST_ROUNDS);
    eprintln!("Running each binary on its sample event {rounds} times, in turn");
    let mut samples: [Vec<Sample>; SAMPLES.len()] = Default::default();
    let mut worker_samples = Vec::new();
    for _ in 0..rounds {
        for ((binary, event), samples) in SAMPLES.into_iter().zip(&mut samples) {
            let endpoint = Endpoint::start(authority, Latency::default()).await?;
            endpoint
                .cloud
                .world()
                .home_site()
                .functions
                .insert("hello".to_owned(), Function::with_versions(1));
            let event: Value =
                serde_json::from_slice(&fs::read(format!("events/{binary}/{event}.json"))?)?;
            let mut instance = Instance::of(binary, &endpoint).await?;
            let (result, worker) = with_worker(&endpoint, instance.invoke(&event)).await?;
            ensure!(
                succeeded(&result),
                "{binary} failed on its sample: {result}"
            );
            samples.push(Sample::of(&instance)?);
            if let Some(worker) = worker
                && binary == STARTS_THE_WORKER
            {
                worker_samples.push(Sample::of(&worker)?);
            }
        }
    }

    let binaries = SAMPLES
        .iter()
        .map(|(binary, _)| *binary)
        .zip(&samples)
        .chain([("release-worker", &worker_samples)]);
    let rows = binaries.map(|(binary, samples)| {
        Ok([
            format!("`{binary}`"),
            milliseconds(median(samples.iter().map(|sample| sample.start_up))),
            milliseconds(median(samples.iter().map(|sample| sample.cpu))),
            megabytes(median(samples.iter().map(|sample| sample.memory))),
            megabytes(zip_size(binary)?),
        ])
    });
    let table = table(
        ["Binary", "Start-up", "CPU time", "Peak memory", "Zip"],
        rows.collect::<Result<Vec<_>>>()?,
    );
    report.section(
        "Every binary",
        format!("Medians of {rounds} starts.\n\n{table}"),
    );
    Ok(())
}

/// Resources, actions and the macro each spell success their own way.
fn succeeded(result: &Value) -> bool {
    result["Status"] == "SUCCESS"
        || result["status"] == "Succeeded"
        || result["status"] == "success"
}

fn zip_size(binary: &str) -> Result<u64> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file("bootstrap", SimpleFileOptions::default())?;
    zip.write_all(&fs::read(bootstrap(binary))?)?;
    Ok(zip.finish()?.into_inner().len() as u64)
}
