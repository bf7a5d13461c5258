//! Building what the benchmark's parts need, and running them.

use anyhow::Result;
use xshell::Shell;

use crate::cargo::{self, cargo};

/// The parts that run no release binary.
const SIMULATED: [&str; 6] = ["calls", "doctor", "fleet", "rollback", "safety", "status"];

pub fn run(sh: &Shell, arguments: &[String]) -> Result<()> {
    // The canary judge needs neither the SDK nor the Lambda binaries, and takes options of its own.
    if let [part, options @ ..] = arguments
        && part == "analysis"
        && options.first().is_none_or(|first| first.starts_with('-'))
    {
        return Ok(cargo(sh, "run --release -p analysis --")
            .args(options)
            .run()?);
    }
    let is_simulated = |part: &String| SIMULATED.contains(&part.as_str());
    if !arguments.is_empty() && arguments.iter().all(is_simulated) {
        cargo(sh, "build --workspace --bin bench").run()?;
    } else {
        cargo::build_for_lambda(sh)?;
        // The benchmark is the far end of every handshake that it times, so its TLS is optimised.
        let tls = ["aws-lc-sys", "aws-lc-rs", "rustls"];
        let optimised = tls.map(|name| format!("--config=profile.dev.package.{name}.opt-level=3"));
        cargo(sh, "build --workspace --bin bench --bin lambda-release")
            .args(optimised)
            .run()?;
    }
    Ok(sh.cmd(cargo::built("bench")).args(arguments).run()?)
}
