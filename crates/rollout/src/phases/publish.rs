//! Publishes versions, and waits until each can take traffic.

use journal::keys;
use model::{AliasChange, Choice, Destination, Target};
use operations::{Function, Publish};
use platform::Fault;
use tokio::sync::Semaphore;

use crate::checks::check_version;
use crate::context::{Context, Halt, side_by_side};
use crate::restraint::Restraint;

/// As many as the quota publishes in a second. Reading more functions ahead would only open more connections.
const SIDE_BY_SIDE: usize = 15;

pub(crate) async fn publish(context: &Context<'_>, target: &mut Target) -> Result<(), Halt> {
    let turns = &Semaphore::new(SIDE_BY_SIDE);
    let jobs = target.changes.iter_mut().map(|change| async move {
        let _turn = turns.acquire().await;
        make_ready(context, change).await
    });
    side_by_side(jobs).await
}

async fn make_ready(context: &Context<'_>, change: &mut AliasChange) -> Result<(), Halt> {
    let function = context.aws.function_of(&change.alias).await?;
    let version = match &change.choice {
        Choice::Made(_) => return Ok(()),
        Choice::Starting(routing) => function.describe(Some(&routing.version)).await?,
        Choice::Open => {
            let request = Publish {
                code_sha256: change.settings.code_sha256.as_deref(),
                description: change.settings.version_description.as_deref(),
                prove_new: false,
            };
            function
                .try_publish(request)
                .await?
                .map_err(|busy| Halt::NotReady(format!("{function}: {busy}")))?
                .version
        }
    };
    check_version(
        &function,
        context.traffic(),
        &restraint(context, change).await?,
        change,
        &version,
    )
    .await?;
    match change.choice.clone() {
        Choice::Made(_) => Ok(()),
        Choice::Starting(routing) if function.is_ready(&version)? => {
            copy_scaling(&function, change, &routing.version).await?;
            change.choice = Choice::Made(Destination::Point(routing));
            Ok(())
        }
        Choice::Open | Choice::Starting(_) => Err(Halt::NotReady(format!(
            "{function}: its new version is Pending"
        ))),
    }
}

async fn restraint(context: &Context<'_>, change: &AliasChange) -> Result<Restraint, Halt> {
    let record = context.journal().get(&keys::alias(&change.alias)).await?;
    Ok(record
        .map(|record| Restraint::of(&record, Some(context.release), context.now()))
        .unwrap_or_default())
}

/// On Managed Instances a new version starts small, and would throttle the traffic that the live one has.
async fn copy_scaling(
    function: &Function,
    change: &mut AliasChange,
    new: &str,
) -> Result<(), Halt> {
    let numbered = |version: &&str| version.parse::<u64>().is_ok();
    let live = change
        .before()
        .map(|before| before.version.as_str())
        .filter(numbered);
    let Some(live) = live.filter(|_| numbered(&new)) else {
        return Ok(());
    };
    match function.copy_scaling(live, new).await {
        Ok(true) => Ok(()),
        Ok(false) => Err(Halt::NotReady(format!(
            "{function}: version {new} is scaling up to match version {live}"
        ))),
        // The live version is not on Managed Instances.
        Err(error)
            if error.fault() == Some(Fault::Rejected)
                && !function
                    .describe(Some(live))
                    .await?
                    .is_on_managed_instances() =>
        {
            Ok(())
        }
        Err(error) => Err(error.into()),
    }
}
