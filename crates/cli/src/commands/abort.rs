use anyhow::{Result, bail};
use clap::Args;
use model::{Ending, Stop};

use crate::backend::{actor, connect, origin};
use crate::options::{Access, Following, WhichRelease, Why, examples};
use crate::outcome::Waiter;
use crate::output::{Exit, Report};

/// Stop a running release, and put its aliases back
#[derive(Args)]
#[command(after_help = examples!("abort orders --reason 'Checkout is failing'"))]
pub struct Options {
    #[command(flatten)]
    which: WhichRelease,
    #[command(flatten)]
    why: Why,
    #[command(flatten)]
    following: Following,
}

pub async fn run(options: &Options, access: &Access) -> Result<Report> {
    let operator = &connect(access).await?;
    let (release, actor) = tokio::join!(
        operator.find_running(options.which.get(), "abort"),
        actor(operator, options.why.reason.as_deref())
    );
    let release = release?;
    let id = &release.id;
    let waiter = Waiter::new(operator, &options.following)?;
    let stop = Stop::asked(format!("{}{actor}", origin("abort")));
    operator.abort(&release, stop).await?;
    let outcome = waiter.wait_for(id).await?;
    let report = outcome.report(operator);
    match outcome.ending() {
        Some(Ending::Released) => bail!(
            "release {id} landed before it could be stopped. {}",
            operator.too_late_to_abort(id)
        ),
        Some(Ending::RolledBack | Ending::Failed) => Ok(report.exit(Exit::Done)),
        Some(Ending::Stuck) | None => Ok(report),
    }
}
