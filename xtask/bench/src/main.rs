//! Measures the release binaries, checks them against their goals, and prints the tables of docs/contributing/performance.md.
//! Needs Linux, Python 3 and Node.js.

mod account;
mod backend;
mod baselines;
mod binaries;
mod calls;
mod cold_start;
mod doctor;
mod endpoint;
mod fleet;
mod large_results;
mod large_templates;
mod releases;
mod report;
mod rollback;
mod runtime;
mod safety;
mod status;
mod template_macro;
mod tls;
mod upload;

use std::path::Path;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};

use crate::baselines::Baselines;
use crate::report::Report;

#[derive(Parser)]
#[command(
    bin_name = "cargo xtask bench",
    about = "Measures the release binaries against their goals"
)]
struct Arguments {
    /// What to measure [default: everything]
    parts: Vec<Part>,
    /// How many times to start each program
    #[arg(long, default_value_t = 21, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Print the figures of one fleet of this many accounts, as JSON
    #[arg(long, hide = true)]
    one_fleet: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    ColdStart,
    Binaries,
    LargeResults,
    Releases,
    Calls,
    Fleet,
    Safety,
    Rollback,
    Status,
    Doctor,
    Analysis,
    Macro,
    Upload,
}

/// The other parts need neither the binaries nor the baselines.
const ON_RELEASE_BUILDS: [Part; 6] = [
    Part::ColdStart,
    Part::Releases,
    Part::Binaries,
    Part::LargeResults,
    Part::Macro,
    Part::Upload,
];

fn main() -> Result<()> {
    let Arguments {
        parts,
        rounds,
        one_fleet,
    } = Arguments::parse();
    if let Some(accounts) = one_fleet {
        let figures = simulator::scale::measure(accounts, 20);
        return Ok(serde_json::to_writer(std::io::stdout(), &figures)?);
    }
    let wanted = |part| parts.is_empty() || parts.contains(&part);
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."))?;
    let mut report = Report::default();

    let mut machine = String::new();
    if ON_RELEASE_BUILDS.into_iter().any(wanted) {
        let baselines = Baselines::install()?;
        machine = baselines.describe_machine()? + "\n\n";
        let parts: Vec<_> = ON_RELEASE_BUILDS
            .into_iter()
            .filter(|part| wanted(*part))
            .collect();
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        runtime.block_on(measure_release_builds(
            &parts,
            &baselines,
            rounds,
            &mut report,
        ))?;
    }
    if wanted(Part::Calls) {
        calls::measure(&mut report);
    }
    if wanted(Part::Status) {
        status::measure(&mut report)?;
    }
    if wanted(Part::Doctor) {
        doctor::measure(&mut report)?;
    }
    if wanted(Part::Safety) {
        safety::measure(&mut report)?;
    }
    if wanted(Part::Rollback) {
        rollback::measure(&mut report)?;
    }
    if wanted(Part::Fleet) {
        fleet::measure(&mut report)?;
    }
    if wanted(Part::Analysis) {
        // It is a program of its own, as it must be optimised, and prints its own tables.
        let met = std::process::Command::new("cargo")
            .args(["xtask", "bench", "analysis"])
            .status()?
            .success();
        report.goal(
            "Judging canaries",
            "every goal of its own",
            "in its own tables".to_owned(),
            met,
        );
    }

    println!("{machine}{report}");
    ensure!(report.missed() == 0, "goals missed: {}", report.missed());
    Ok(())
}

async fn measure_release_builds(
    parts: &[Part],
    baselines: &Baselines,
    rounds: u16,
    report: &mut Report,
) -> Result<()> {
    let authority = tls::Authority::new(&baselines.usual_roots()?)?;
    if parts.contains(&Part::ColdStart) {
        cold_start::measure(&authority, baselines, rounds, report).await?;
    }
    if parts.contains(&Part::Releases) {
        releases::measure(&authority, report).await?;
    }
    if parts.contains(&Part::Binaries) {
        binaries::measure(&authority, rounds, report).await?;
    }
    if parts.contains(&Part::LargeResults) {
        large_results::measure(&authority, report).await?;
    }
    if parts.contains(&Part::Macro) {
        template_macro::measure(&authority, report).await?;
    }
    if parts.contains(&Part::Upload) {
        upload::measure(&authority, report).await?;
    }
    Ok(())
}
