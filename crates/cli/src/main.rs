//! `lambda-release`: checks, starts and follows releases. The backend's worker runs them, so they outlive this process.
//!
//! It only parses and prints. The rules are in `rollout::operator`, and each command has a file in `commands`.

mod backend;
mod commands;
mod confirm;
mod error;
mod file;
mod follow;
mod help;
mod options;
mod outcome;
mod output;
mod pinning;
mod pins;
mod preview;
mod queue;
mod samples;
mod signals;
mod template;
mod traffic;
mod uploads;
mod view;

use std::process::ExitCode;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments = help::parse::<commands::Arguments>();
    match arguments.run().await {
        Ok(report) => report.print(arguments.json),
        Err(error) => error::print(&error, arguments.json),
    }
}
