//! The holds that a rollback places and lifts.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use journal::keys;
use model::{
    AliasChange, AliasRecord, Choice, Destination, Hold, HoldRule, Purpose, Rejection, Release,
    Routing,
};
use operations::Tries;

use crate::context::{Context, Halt};
use crate::schedule;

/// A hold works without its hash too, so a read that fails is not waited for.
const GLANCE: Tries = Tries::Once(Duration::from_secs(3));
const SIDE_BY_SIDE: usize = 50;

/// What is to change in one alias's record.
#[derive(Default)]
pub(crate) struct HoldEdit {
    placed: Vec<Hold>,
    /// Where the alias went, and the code of that. Neither is held any longer.
    restored: Option<(Routing, Option<String>)>,
}

impl HoldEdit {
    /// A rollback that is stuck holds too: the person has rejected that code, whether or not it is gone yet.
    pub async fn of(context: &Context<'_>, rule: &HoldRule, change: &AliasChange) -> Self {
        let Purpose::Restore { from, to } = &change.purpose else {
            return Self::default();
        };
        let is_kept = change.choice == Choice::Made(Destination::Keep);
        let is_back = to.is_some() && change.before() == to.as_ref();
        let is_left_in_service = is_kept && !is_back;
        if *rule == HoldRule::Leave
            || !context.release.course.is_way_back()
            || change.is_taken_over()
            || is_left_in_service
        {
            return Self::default();
        }
        let restored_code = match to {
            Some(to) => code_of(context, change, &to.version).await,
            None => None,
        };
        let mut placed = Vec::new();
        if let Some(rejection) = rule.rejection_of(change) {
            let left = from.iter().flatten().chain(change.before());
            for version in rejected_versions(left, to.as_ref()) {
                placed.push(Hold {
                    code_sha256: code_of(context, change, version).await,
                    restored_code_sha256: restored_code.clone(),
                    ..Hold::new(version, &context.release.id, &rejection)
                });
            }
        }
        Self {
            placed,
            restored: to.clone().map(|to| (to, restored_code)),
        }
    }

    pub fn apply(&self, record: &mut AliasRecord) {
        if let Some((routing, code_sha256)) = &self.restored {
            record.lift_holds(routing, code_sha256.as_deref());
        }
        for hold in &self.placed {
            record.hold(hold.clone());
        }
    }

    pub fn is_empty(&self) -> bool {
        self.placed.is_empty() && self.restored.is_none()
    }
}

/// Holds the new code of a release that a person has rejected before it landed. This does not wait for that release's
/// undo, or whoever waits for its locks could release the same code first.
pub(crate) async fn hold_unlanded(
    context: &Context<'_>,
    rejected: &Release,
    named: Option<&str>,
) -> Result<(), Halt> {
    for batch in schedule::batches(rejected.targets()) {
        let targets = context.releases.targets(&rejected.id, batch).await?;
        let mut rejections = Vec::new();
        for target in &targets {
            let rule = HoldRule::rejecting(named, &target.changes);
            let movers = target
                .changes
                .iter()
                .filter(|change| change.moves_traffic());
            rejections
                .extend(movers.filter_map(|change| Some((change, rule.rejection_of(change)?))));
        }
        let placings = stream::iter(rejections)
            .map(|(change, rejection)| hold_new_code(context, change, rejection));
        placings
            .buffer_unordered(SIDE_BY_SIDE)
            .try_collect::<()>()
            .await?;
    }
    Ok(())
}

async fn hold_new_code(
    context: &Context<'_>,
    change: &AliasChange,
    rejection: Rejection,
) -> journal::Result<()> {
    let place = |record: &mut AliasRecord| {
        for version in rejected_versions(change.after(), change.before()) {
            let mut hold = Hold::new(version, &context.release.id, &rejection);
            hold.restored_code_sha256 = change.old_code_sha256.clone();
            if change.version() == Some(version) {
                hold.code_sha256 = change.code_sha256.clone();
            }
            record.hold(hold);
        }
    };
    context
        .journal()
        .modify(&keys::alias(&change.alias), place)
        .await
}

fn rejected_versions<'a>(
    left: impl IntoIterator<Item = &'a Routing>,
    restored: Option<&Routing>,
) -> BTreeSet<&'a str> {
    let mut versions: BTreeSet<_> = left.into_iter().flat_map(Routing::versions).collect();
    // `$LATEST` is other code tomorrow.
    versions.retain(|version| version.parse::<u64>().is_ok());
    versions.retain(|version| restored.is_none_or(|restored| !restored.uses(version)));
    versions
}

async fn code_of(context: &Context<'_>, change: &AliasChange, version: &str) -> Option<String> {
    let function = context
        .aws
        .function_with(&change.alias, GLANCE)
        .await
        .ok()?;
    let version = function.describe(Some(version)).await.ok()?;
    Some(version.code_sha256().to_owned())
}
