//! The targets of a rollback: those of another release with every order reversed.

use futures::{StreamExt, TryStreamExt, stream};
use model::{Course, Ending, HoldRule, Kind, Plan, Release, RollbackOptions, Stop, Target, Wave};

use crate::context::{Context, Halt};
use crate::{holds, schedule};

const BATCHES_AT_ONCE: usize = 4;

/// What a rollback makes of each target of the release that it takes back.
struct Reversal<'a> {
    undone: &'a Release,
    options: &'a RollbackOptions,
    /// The aliases that were not written are in it too, for their claims.
    unclaims: bool,
    /// A person asks, and not to mend an earlier rollback.
    is_a_judgement: bool,
}

pub(crate) async fn expand_rollback(
    context: &Context<'_>,
    release: &mut Release,
) -> Result<(), Halt> {
    let Plan::Restore {
        release: asked_for,
        unclaim,
        options,
    } = context.plan
    else {
        return Ok(());
    };
    let Some((undone, options)) = context
        .releases
        .release_to_roll_back(asked_for, options)
        .await?
    else {
        // A resource records a release's id before it stores the release, which may then have failed.
        return Ok(());
    };
    let id = &undone.id;
    if undone.ending.is_none() {
        context
            .releases
            .stop(id, Stop::asked("it is being rolled back"))
            .await?;
        context.releases.recover_if_lost(&undone).await?;
    }
    let is_first_round = release.held_up_by.is_none();
    if options.while_running && is_first_round && undone.ending != Some(Ending::Released) {
        holds::hold_unlanded(context, &undone, options.named.as_deref()).await?;
    }
    if undone.ending.is_none() {
        release.waiting_for = Some(format!("release {id} is being undone"));
        return Ok(());
    }
    let reversal = Reversal {
        undone: &undone,
        options: &options,
        unclaims: *unclaim,
        is_a_judgement: release.owner.is_none() && id == asked_for,
    };
    let stored = stream::iter(schedule::batches(undone.targets())).map(async |batch| {
        let targets = context.releases.targets(id, batch).await?;
        let reversed = targets.into_iter().map(|target| reversal.target(target));
        context.store_targets(reversed.collect()).await
    });
    let aliases: Vec<_> = stored
        .buffer_unordered(BATCHES_AT_ONCE)
        .try_collect()
        .await?;
    release.counts.aliases = aliases.into_iter().sum();
    release.waves = undone
        .waves
        .iter()
        .rev()
        .map(|wave| reversal.wave(wave))
        .collect();
    if options.while_running {
        // What the abort took back is this rollback's doing.
        release.counts.restored = undone.counts.restored.clone();
    }
    Ok(())
}

impl Reversal<'_> {
    fn target(&self, target: Target) -> Target {
        let top_rank = target.ranks().last().copied().unwrap_or_default();
        let mut changes = Vec::new();
        for change in target
            .changes
            .iter()
            .filter(|change| self.options.covers(change))
        {
            if self.is_a_retry() {
                changes.push(change.again());
            } else if change.is_written() || self.unclaims {
                changes.push(change.reversed(top_rank - change.rank));
            }
        }
        Target {
            index: self.undone.targets().end - 1 - target.index,
            wave: self.undone.waves.len() as u32 - 1 - target.wave,
            changes,
            hold_rule: self.hold_rule(&target),
            ..Target::new(target.place)
        }
    }

    fn wave(&self, wave: &Wave) -> Wave {
        let targets = self.undone.targets().end;
        Wave {
            first: targets - wave.end,
            end: targets - wave.first,
            ..Wave::default()
        }
    }

    /// A stuck return to given versions has no earlier release to reverse, so its own changes are tried again.
    fn is_a_retry(&self) -> bool {
        self.undone.ending == Some(Ending::Stuck) && self.undone.course == Course::RollingBack
    }

    fn hold_rule(&self, undone: &Target) -> HoldRule {
        if !self.is_a_judgement || self.undone.ending != Some(Ending::Released) {
            return HoldRule::Leave;
        }
        if let Some(named) = &self.options.named
            && !self.options.aliases.is_empty()
        {
            return HoldRule::RejectOne {
                named: named.clone(),
                leader: None,
            };
        }
        match self.undone.kind {
            Kind::Release => HoldRule::rejecting(self.options.named.as_deref(), &undone.changes),
            Kind::Restore => HoldRule::Lift,
            Kind::Remove | Kind::Invoke => HoldRule::Leave,
        }
    }
}
