//! What a rollback would do if it started now. It takes no lock and writes nothing.

use futures::{StreamExt, TryStreamExt, stream};
use journal::keys;
use model::{
    AliasChange, Choice, Destination, Ending, Failure, Purpose, Release, RollbackOptions, Routing,
};
use operations::Aws;

use super::{look, moved};
use crate::{Error, Releases, locks};

const SIDE_BY_SIDE: usize = 25;

#[derive(Default)]
pub struct RollbackPreview {
    /// Each with the wave that moved it. It goes from where it is now to its destination.
    pub changes: Vec<(u32, AliasChange)>,
    /// Why the rollback would be refused, or would leave an alias behind.
    pub problems: Vec<String>,
}

/// `undone` and `options` are from [`Releases::release_to_roll_back`].
pub async fn preview_rollback(
    aws: &Aws,
    releases: &Releases,
    undone: &Release,
    options: &RollbackOptions,
) -> Result<RollbackPreview, Error> {
    let targets = releases.targets(&undone.id, undone.targets()).await?;
    let written = targets
        .iter()
        .flat_map(|target| target.changes.iter().map(|change| (target.wave, change)));
    let looks = stream::iter(written.filter(|(_, it)| it.is_written() && options.covers(it))).map(
        async |(wave, it)| {
            let mut change = it.reversed(0);
            let problem = foresee(aws, releases, undone, options.force, &mut change)
                .await?
                .err();
            Ok::<_, Error>(((wave, change), problem.map(|failure| failure.to_string())))
        },
    );
    let (changes, problems): (_, Vec<_>) = looks.buffered(SIDE_BY_SIDE).try_collect().await?;
    Ok(RollbackPreview {
        changes,
        problems: problems.into_iter().flatten().collect(),
    })
}

/// The outer error is the journal's.
async fn foresee(
    aws: &Aws,
    releases: &Releases,
    undone: &Release,
    forced: bool,
    change: &mut AliasChange,
) -> Result<Result<(), Failure>, Error> {
    let read = async {
        let function = aws.function_of(&change.alias).await?;
        look(&function, change, forced).await.map(|_| function)
    };
    let function = match read.await {
        Ok(function) => function,
        Err(failure) => return Ok(Err(failure)),
    };
    let to = match &change.purpose {
        Purpose::Restore { to, .. } if !change.is_taken_over() => to.clone(),
        Purpose::Restore { .. } | Purpose::Advance | Purpose::Stay => {
            change.choice = Choice::Made(Destination::Keep);
            let refused = undone.ending == Some(Ending::Released);
            return Ok(if refused {
                Err(moved(&function, change))
            } else {
                Ok(())
            });
        }
    };
    let is_claimed = releases
        .journal()
        .get(&keys::alias(&change.alias))
        .await?
        .is_some_and(|it| !it.claims.is_empty());
    let otherwise = if is_claimed || !forced {
        Destination::Keep
    } else {
        Destination::Delete
    };
    change.choice = Choice::Made(to.clone().map_or(otherwise, Destination::Point));
    if !change.moves_traffic() {
        return Ok(Ok(()));
    }
    if let Some(holder) = locks::running_holder(releases.journal(), &change.alias).await? {
        return Ok(Err(locks::locked_by(
            aws,
            releases.journal(),
            &change.alias,
            &holder,
        )
        .await?
        .failure));
    }
    for version in to.iter().flat_map(Routing::versions) {
        if let Err(error) = function
            .describe(Some(version))
            .await
            .and_then(|it| function.check_awake(&it))
        {
            return Ok(Err(error.into()));
        }
    }
    Ok(Ok(()))
}
