//! How long `doctor` takes over a large account, on the simulator's paused clock.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, ensure};
use doctor::{FindingCode, Subjects};
use simulator::aws::{Function, Routing};
use simulator::simulate;

use crate::account::{CALLS_A_SECOND, is_control_plane};
use crate::report::{Report, seconds};

const FUNCTIONS: usize = 1000;
/// One function in so many has a caller that bypasses its alias, and that no policy or mapping shows.
const BYPASSED_EVERY: usize = 7;

pub fn measure(report: &mut Report) -> Result<()> {
    let (time, calls) = examine_account()?;
    let ratio = time.div_duration_f64(Duration::from_secs(calls as u64) / CALLS_A_SECOND);
    report.goal(
        "`doctor` of 1,000 functions, 50 ms to every service, simulated",
        "at most 1.15 times calls / 15 a second",
        format!("{ratio:.2} times ({} for {calls} calls)", seconds(time)),
        ratio <= 1.15,
    );
    Ok(())
}

/// Gives the time, and the calls in Lambda's quota.
fn examine_account() -> Result<(Duration, usize)> {
    simulate(async |backend| {
        let mut bypassed = BTreeSet::new();
        for number in 0..FUNCTIONS {
            let name = format!("f{number}");
            let mut function = Function::with_versions(1);
            function.point("live", Routing::to("1"));
            let mut world = backend.world();
            world.home_site().functions.insert(name.clone(), function);
            world.count_earlier_calls(&name, "live", 10_000, 1.0);
            if number % BYPASSED_EVERY == 0 {
                world.count_earlier_calls(&name, "", 1, 2.0);
                bypassed.insert(name);
            }
        }
        let aws = backend.operator().await;
        backend.world().latency = Duration::from_millis(50);
        let began = backend.world().now();

        let checkup = doctor::examine(&aws, &Subjects::default()).await?;
        ensure!(checkup.functions.len() == FUNCTIONS);
        let mut named = BTreeSet::new();
        for function in checkup.functions {
            let mut codes = function.findings.iter().map(|finding| finding.code);
            if codes.any(|code| code == FindingCode::Bypass) {
                named.insert(function.function_name);
            }
        }
        ensure!(named == bypassed, "doctor named the wrong functions");
        let world = backend.world();
        let calls = world.calls.iter().filter(|call| is_control_plane(call));
        Ok((world.now() - began, calls.count()))
    })
}
