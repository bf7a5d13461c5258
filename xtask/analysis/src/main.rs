//! Measures the canary judge on simulated and recorded traffic, and prints the tables of docs/contributing/judge.md.

mod auto;
mod baselines;
mod options;
mod parts;
mod release;
mod report;
mod tally;
mod traffic;
mod watch;

use std::process::ExitCode;

use crate::options::Options;
use crate::parts::PARTS;
use crate::report::Report;

fn main() -> ExitCode {
    let names = PARTS.map(|(name, _)| name);
    let options = match Options::parse(std::env::args().skip(1), &names) {
        Ok(options) => options,
        Err(problem) => {
            eprintln!("error: {problem}");
            return ExitCode::FAILURE;
        }
    };
    let mut report = Report::default();
    for (name, measure) in PARTS {
        if options.wants(name) {
            eprintln!("Measuring: {name}");
            measure(&options, &mut report);
        }
    }
    print!("{report}");
    if report.missed > 0 {
        eprintln!("error: goals missed: {}", report.missed);
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
