//! Turns a plan into its targets, in waves.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use journal::keys;
use manifest::FleetTarget;
use model::{
    AliasChange, AliasId, AliasSettings, Failure, FailureCode, Fleet, HoldRule, Parameters, Plan,
    Purpose, Release, Return, Target, Traffic, Wave,
};
use operations::Aws;

use crate::context::{Context, Halt};
use crate::schedule::{self, BATCH};

/// Aliases that a plan names one by one go this many to a target, wherever they are.
const ALIASES_PER_TARGET: usize = 100;

/// A wave whose targets are not numbered yet.
struct Draft {
    targets: Vec<Target>,
    approval: Option<Duration>,
}

pub(crate) async fn expand(context: &Context<'_>, release: &mut Release) -> Result<(), Halt> {
    let drafts = match context.plan {
        Plan::Release(_) | Plan::Invoke(_) => of_fleet(context, release).await?,
        Plan::Remove { only } => {
            let claimed = claimed(context, only.as_ref()).await?;
            vec![of_aliases(context, claimed, &HoldRule::Leave)]
        }
        Plan::Return { aliases } => {
            let mut changes: Vec<_> = aliases.iter().map(Return::change).collect();
            changes.sort_by_key(|change| change.rank);
            vec![of_aliases(context, changes, &HoldRule::Reject)]
        }
        Plan::Restore { .. } => return crate::way_back::expand_rollback(context, release).await,
    };
    let mut waves = Vec::new();
    let mut targets = Vec::new();
    for (wave, draft) in (0..).zip(drafts) {
        let first = targets.len() as u32;
        let numbered = (first..).zip(draft.targets);
        targets.extend(numbered.map(|(index, target)| Target {
            index,
            wave,
            ..target
        }));
        waves.push(Wave {
            first,
            end: targets.len() as u32,
            approval: draft.approval,
            ..Wave::default()
        });
    }
    release.counts.aliases = context.store_targets(targets).await?;
    release.waves = waves;
    Ok(())
}

pub(crate) struct Places {
    pub waves: Vec<Vec<FleetTarget>>,
    /// The active accounts of each organizational unit that the fleet names.
    members: BTreeMap<String, Vec<String>>,
}

impl Places {
    /// For the way forward: refuses a mistake in `fleet`, or returns a warning of the accounts that it leaves out.
    pub fn check(&self, fleet: Option<&Fleet>) -> Result<Option<String>, Halt> {
        let Some(fleet) = fleet else {
            return Ok(None);
        };
        manifest::check_accounts(fleet, &self.members)?;
        Ok(manifest::unselected_accounts(
            fleet,
            &self.members,
            &self.waves,
        ))
    }
}

/// The accounts and Regions of each wave; without a fleet, the backend's own.
pub(crate) async fn places(aws: &Aws, fleet: Option<&Fleet>) -> Result<Places, Halt> {
    let home = &aws.backend().home;
    let mut members = BTreeMap::new();
    let Some(fleet) = fleet else {
        let only = FleetTarget {
            place: home.clone(),
            parameters: Parameters::new(),
            written_wave: 0,
        };
        let waves = vec![vec![only]];
        return Ok(Places { waves, members });
    };
    for unit in fleet.units() {
        let accounts = aws.unit_accounts(&unit).await?;
        members.insert(unit, accounts);
    }
    let waves = manifest::expand(fleet, home, &members)?;
    Ok(Places { waves, members })
}

async fn of_fleet(context: &Context<'_>, release: &mut Release) -> Result<Vec<Draft>, Halt> {
    let fleet = context
        .journal()
        .get_large(&keys::fleet(&context.release.id))
        .await?;
    let places = places(context.aws, fleet.as_ref()).await?;
    let is_way_back = matches!(context.plan, Plan::Invoke(invocation) if invocation.is_way_back());
    if !is_way_back && let Some(warning) = places.check(fleet.as_ref())? {
        release.counts.warnings.push_new(warning);
    }
    let waves = places.waves;
    check_strategy_fits(context, waves.len())?;
    let mut drafts = Vec::new();
    let mut first_unguarded = 0;
    for wave in waves {
        let written = wave[0].written_wave;
        let target = |FleetTarget {
                          place, parameters, ..
                      }| Target {
            parameters,
            ..Target::new(place)
        };
        drafts.push(Draft {
            approval: longest_approval(context.traffic(), first_unguarded, written),
            targets: wave.into_iter().map(target).collect(),
        });
        first_unguarded = written + 1;
    }
    Ok(drafts)
}

/// A wave that only repeats earlier ones is dropped, and its approval then guards the next.
fn longest_approval(traffic: &Traffic, first: u32, last: u32) -> Option<Duration> {
    traffic
        .wave_approvals
        .range(first..=last)
        .map(|(_, time)| *time)
        .max()
}

fn check_strategy_fits(context: &Context<'_>, waves: usize) -> Result<(), Failure> {
    let Some(cutoff) = schedule::cutoff(context.release) else {
        return Ok(());
    };
    let traffic = context.traffic();
    let needed = traffic.longest(waves);
    let left = context.aws.clock().until(cutoff);
    if needed < left {
        return Ok(());
    }
    let what_takes = if traffic.has_approval() || traffic.is_judged() {
        "the steps, bake, Approval and Analysis can take"
    } else {
        "the steps and bake take"
    };
    let message = format!(
        "{what_takes} {} seconds, and ServiceTimeout leaves {} after the time kept for an undo",
        needed.as_secs(),
        left.as_secs(),
    );
    Err(Failure::new(FailureCode::Invalid, message)
        .advise("Shorten them, raise ServiceTimeout (3600 at most), or release from a pipeline"))
}

async fn claimed(context: &Context<'_>, only: Option<&AliasId>) -> Result<Vec<AliasChange>, Halt> {
    let Some(owner) = &context.release.owner else {
        return Ok(Vec::new());
    };
    let mut changes = Vec::new();
    for claim in context.journal().list(&keys::claims(owner)).await? {
        let alias = claim.into_inner();
        if only.is_none_or(|only| alias == *only) {
            let settings = AliasSettings::of_alias(&alias.name);
            changes.push(AliasChange::new(
                alias.function.clone(),
                alias,
                0,
                settings,
                Purpose::Stay,
            ));
        }
    }
    Ok(changes)
}

fn of_aliases(context: &Context<'_>, changes: Vec<AliasChange>, hold_rule: &HoldRule) -> Draft {
    let target = |changes: &[AliasChange]| Target {
        changes: changes.to_vec(),
        hold_rule: hold_rule.clone(),
        ..Target::new(context.aws.backend().home.clone())
    };
    Draft {
        targets: changes.chunks(ALIASES_PER_TARGET).map(target).collect(),
        approval: None,
    }
}

impl Context<'_> {
    /// Gives the number of their aliases.
    pub async fn store_targets(&self, targets: Vec<Target>) -> Result<u32, Halt> {
        let aliases = targets
            .iter()
            .map(|target| target.changes.len() as u32)
            .sum();
        let puts = stream::iter(targets).map(async |target| {
            let key = keys::target(&self.release.id, target.index);
            self.journal().put(&key, target).await.map(drop)
        });
        puts.buffer_unordered(BATCH as usize)
            .try_collect::<()>()
            .await?;
        Ok(aliases)
    }
}
