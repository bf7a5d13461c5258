//! Measures the release binaries, and prints the tables of docs/performance.md. Needs Linux, Python 3 and Node.js.

mod account;
mod backend;
mod baselines;
mod binaries;
mod calls;
mod cold_start;
mod endpoint;
mod fleet;
mod large_templates;
mod releases;
mod report;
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
    Releases,
    Calls,
    Fleet,
    Safety,
    Status,
    Analysis,
    Macro,
    Upload,
}

fn main() -> Result<()> {
    let Arguments {
        parts,
        rounds,
        one_fleet,
    } = Arguments::parse();
    if let Some(accounts) = one_fleet {
        return Ok(serde_json::to_writer(
            std::io::stdout(),
            &simulator::scale::measure(accounts, 20),
        )?);
    }
    let wanted = |part| parts.is_empty() || parts.contains(&part);
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."))?;
    let mut report = Report::default();

    // The other parts run on the simulator, and need neither the binaries nor the baselines.
    let mut machine = String::new();
    if [
        Part::ColdStart,
        Part::Releases,
        Part::Binaries,
        Part::Macro,
        Part::Upload,
    ]
    .into_iter()
    .any(wanted)
    {
        let baselines = Baselines::install()?;
        machine = baselines.describe_machine()? + "\n\n";
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?
            .block_on(async {
                let authority = tls::Authority::new(&baselines.usual_roots()?)?;
                if wanted(Part::ColdStart) {
                    cold_start::measure(&authority, &baselines, rounds, &mut report).await?;
                }
                if wanted(Part::Releases) {
                    releases::measure(&authority, &mut report).await?;
                }
                if wanted(Part::Binaries) {
                    binaries::measure(&authority, rounds, &mut report).await?;
                }
                if wanted(Part::Macro) {
                    template_macro::measure(&authority, &mut report).await?;
                }
                if wanted(Part::Upload) {
                    upload::measure(&authority, &mut report).await?;
                }
                anyhow::Ok(())
            })?;
    }
    if wanted(Part::Calls) {
        calls::measure(&mut report);
    }
    if wanted(Part::Status) {
        status::measure(&mut report)?;
    }
    if wanted(Part::Safety) {
        safety::measure(&mut report)?;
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
            "every goal of docs/analysis.md",
            "in its own tables".to_owned(),
            met,
        );
    }

    println!("{machine}{report}");
    ensure!(report.missed() == 0, "goals missed: {}", report.missed());
    Ok(())
}
