//! The macro on the largest templates that CloudFormation takes.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::endpoint::{Endpoint, Latency};
use crate::large_templates::CASES;
use crate::report::{Report, megabytes, milliseconds, table};
use crate::runtime::Instance;
use crate::tls::Authority;

pub async fn measure(authority: &Authority, report: &mut Report) -> Result<()> {
    eprintln!("Running the macro on {} large templates", CASES.len());
    let endpoint = Endpoint::start(authority, Latency::default()).await?;
    let mut slowest = Duration::ZERO;
    let mut largest = 0;
    let mut rows = Vec::new();
    for (name, build) in CASES {
        let template = build();
        let size = template.to_string().len() as u64;
        let mut instance = Instance::of("template-macro", &endpoint).await?;
        let answer = instance
            .invoke(&json!({"requestId": "1", "fragment": template}))
            .await?;
        let reason = answer["errorMessage"].as_str();
        ensure!(
            reason.is_none_or(|reason| reason.contains("with what the macro adds")),
            "{name}: {reason:?}"
        );
        let cpu = instance.cpu_time()?;
        let memory = instance.peak_memory()?;
        slowest = slowest.max(cpu);
        largest = largest.max(memory);
        let outcome = if reason.is_none() {
            "processed"
        } else {
            "refused: over 1 MB"
        };
        rows.push([
            name.to_owned(),
            megabytes(size),
            outcome.to_owned(),
            milliseconds(cpu),
            megabytes(memory),
        ]);
    }
    report.goal(
        "The macro, on a template at CloudFormation's limits",
        "under 1 s and 100 MB",
        format!(
            "at most {} and {}",
            milliseconds(slowest),
            megabytes(largest)
        ),
        slowest < Duration::from_secs(1) && largest < 100 << 20,
    );
    report.section(
        "The macro",
        table(
            ["Template", "Size", "Outcome", "CPU time", "Peak memory"],
            rows,
        ),
    );
    Ok(())
}
