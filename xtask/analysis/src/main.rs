//! Measures the canary judge on simulated traffic, and prints the tables of docs/analysis.md.

mod baselines;
mod faulty;
mod healthy;
mod look;
mod release;
mod report;
mod traffic;

use std::process::ExitCode;
use std::time::Duration;

use crate::report::Report;

fn main() -> ExitCode {
    let mut report = Report::default();
    healthy::measure(&mut report);
    faulty::measure(&mut report);
    faulty::measure_predictions(&mut report);

    let look = look::measure();
    let (case, milliseconds) = ("A look at 300 functions", look.cpu.as_secs_f64() * 1e3);
    report.goal(
        case,
        "at most 1 s of CPU",
        &format!("{milliseconds:.0} ms"),
        look.cpu <= Duration::from_secs(1),
    );
    report.goal(
        case,
        "at most 10 CloudWatch calls",
        &look.calls.to_string(),
        look.calls <= 10,
    );
    let sizes = format!(
        "{} KB | {} KB",
        look.carried_bytes / 1000,
        look.evidence_bytes / 1000
    );
    let note = "As JSON, for 300 functions after an hour.";
    report.section(
        "Size",
        note,
        "Carried between looks | With the open minutes",
        &[sizes],
    );

    print!("{report}");
    if report.missed > 0 {
        eprintln!("error: goals missed: {}", report.missed);
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
