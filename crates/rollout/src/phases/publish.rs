//! Publishes versions, and waits until each can take traffic.

use model::{AliasChange, Choice, Target};
use operations::Publish;

use crate::checks::check_version;
use crate::context::{Context, Halt, side_by_side};

pub(crate) async fn publish(context: &Context<'_>, target: &mut Target) -> Result<(), Halt> {
    side_by_side(target.changes.iter_mut().map(|change| make_ready(context, change))).await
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
            function.try_publish(request).await?.map_err(|busy| Halt::NotReady(format!("{function}: {busy}")))?.version
        }
    };
    check_version(&function, context.traffic(), change, &version).await?;
    match change.choice {
        Choice::Made(_) => Ok(()),
        Choice::Open | Choice::Starting(_) => Err(Halt::NotReady(format!("{function}: its new version is Pending"))),
    }
}
