//! Turns a plan into its targets, in waves.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use journal::{Stored, keys};
use manifest::FleetTarget;
use model::{
    AliasChange, AliasId, AliasSettings, Failure, FailureCode, Fleet, Parameters, Plan, Purpose,
    Release, RollbackOptions, Stop, Target, Traffic, Wave,
};
use operations::Aws;

use crate::context::{Context, Halt};
use crate::schedule::{self, BATCH};

/// A resource's claims are dropped this many to a target.
const CLAIMS_PER_TARGET: usize = 100;

pub(crate) async fn expand(context: &Context<'_>, release: &mut Release) -> Result<(), Halt> {
    let mut approvals = Vec::new();
    let waves = match context.plan {
        Plan::Restore {
            release: undone,
            unclaim,
            options,
        } => {
            return reverse(context, release, undone, *unclaim, options).await;
        }
        Plan::Remove { only } => vec![claimed(context, only.as_ref()).await?],
        Plan::Release(_) | Plan::Invoke(_) => {
            let fleet = context
                .journal()
                .get_large(&keys::fleet(&release.id))
                .await?;
            let waves = places(context.aws, fleet.as_ref()).await?;
            check_strategy_fits(context, waves.len())?;
            approvals = wave_approvals(context.traffic(), &waves);
            let target = |FleetTarget {
                              place, parameters, ..
                          }| Target {
                parameters,
                ..Target::new(place)
            };
            waves
                .into_iter()
                .map(|wave| wave.into_iter().map(target).collect())
                .collect()
        }
    };
    let (mut bounds, mut targets) = (Vec::new(), Vec::new());
    for (wave, members) in (0..).zip(waves) {
        let first = targets.len() as u32;
        targets.extend((first..).zip(members).map(|(index, target)| Target {
            index,
            wave,
            ..target
        }));
        let approval = approvals.get(wave as usize).copied().flatten();
        bounds.push(Wave {
            first,
            end: targets.len() as u32,
            approval,
            ..Wave::default()
        });
    }
    release.counts.aliases = targets
        .iter()
        .map(|target| target.changes.len() as u32)
        .sum();
    store(context, targets).await?;
    release.waves = bounds;
    Ok(())
}

/// The accounts and Regions of each wave; without a fleet, the backend's own.
pub(crate) async fn places(
    aws: &Aws,
    fleet: Option<&Fleet>,
) -> Result<Vec<Vec<FleetTarget>>, Halt> {
    let home = &aws.backend().home;
    let Some(fleet) = fleet else {
        return Ok(vec![vec![FleetTarget {
            place: home.clone(),
            parameters: Parameters::new(),
            written_wave: 0,
        }]]);
    };
    let mut members = BTreeMap::new();
    for unit in fleet.units() {
        let accounts = aws.unit_accounts(&unit).await?;
        members.insert(unit, accounts);
    }
    Ok(manifest::expand(fleet, home, &members)?)
}

/// A wave that only repeats earlier ones is dropped, and its approval then guards the next.
fn wave_approvals(traffic: &Traffic, waves: &[Vec<FleetTarget>]) -> Vec<Option<Duration>> {
    let mut next = 0;
    let approval = |wave: &Vec<FleetTarget>| {
        let written = std::mem::replace(&mut next, wave[0].written_wave + 1)..=wave[0].written_wave;
        traffic
            .wave_approvals
            .range(written)
            .map(|(_, time)| *time)
            .max()
    };
    waves.iter().map(approval).collect()
}

fn check_strategy_fits(context: &Context<'_>, waves: usize) -> Result<(), Failure> {
    let needed = context.traffic().longest(waves);
    match schedule::cutoff(context.release).map(|cutoff| context.aws.clock().until(cutoff)) {
        Some(left) if needed >= left => Err(Failure::new(
            FailureCode::Invalid,
            format_args!(
                "{} {} seconds, and ServiceTimeout leaves {} after the time kept for an undo. \
                 Shorten them, raise ServiceTimeout (3600 at most), or release from a pipeline",
                match context.traffic().has_approval() || context.traffic().is_judged() {
                    true => "the steps, bake, Approval and Analysis can take",
                    false => "the steps and bake take",
                },
                needed.as_secs(),
                left.as_secs(),
            ),
        )),
        Some(_) | None => Ok(()),
    }
}

/// The targets of another release with every order reversed, each alias leading back to what that one found.
async fn reverse(
    context: &Context<'_>,
    release: &mut Release,
    id: &str,
    unclaim: bool,
    options: &RollbackOptions,
) -> Result<(), Halt> {
    // A resource records a release's id before it stores the release, which may then have failed.
    let Some((undone, options)) = context.releases.release_to_roll_back(id, options).await? else {
        return Ok(());
    };
    let id = &undone.id;
    if undone.ending.is_none() {
        context
            .releases
            .stop(id, Stop::asked("it is being rolled back"))
            .await?;
        context.releases.recover_if_lost(&undone).await?;
        release.waiting_for = Some(format!("release {id} is being undone"));
        return Ok(());
    }
    let (count, waves) = (undone.targets().end, undone.waves.len() as u32);
    let reversed = |target: Target| {
        let top = target.ranks().last().copied().unwrap_or_default();
        let changes = target
            .changes
            .iter()
            .filter(|change| (unclaim || change.is_written()) && options.covers(change));
        let changes = changes
            .map(|change| change.reversed(top - change.rank))
            .collect();
        Target {
            index: count - 1 - target.index,
            wave: waves - 1 - target.wave,
            changes,
            ..Target::new(target.place)
        }
    };
    let batches = stream::iter((0..count).step_by(BATCH as usize)).map(async |first| {
        let targets = context
            .releases
            .targets(id, first..count.min(first + BATCH))
            .await?;
        let stored = store(context, targets.into_iter().map(&reversed).collect()).await?;
        Ok::<_, Halt>(
            stored
                .iter()
                .map(|target| target.changes.len() as u32)
                .sum::<u32>(),
        )
    });
    release.counts.aliases = batches
        .buffer_unordered(4)
        .try_collect::<Vec<_>>()
        .await?
        .into_iter()
        .sum();
    let reversed = |wave: &Wave| Wave {
        first: count - wave.end,
        end: count - wave.first,
        ..Wave::default()
    };
    release.waves = undone.waves.iter().rev().map(reversed).collect();
    Ok(())
}

async fn claimed(context: &Context<'_>, only: Option<&AliasId>) -> Result<Vec<Target>, Halt> {
    let Some(owner) = &context.release.owner else {
        return Ok(Vec::new());
    };
    let mut claims = context.journal().list(&keys::claims(owner)).await?;
    claims.retain(|claim| only.is_none_or(|only| **claim == *only));
    let stay = |alias: &AliasId| {
        let settings = AliasSettings {
            alias: alias.name.clone(),
            ..AliasSettings::default()
        };
        AliasChange::new(
            alias.function.clone(),
            alias.clone(),
            0,
            settings,
            Purpose::Stay,
        )
    };
    let home = &context.aws.backend().home;
    let target = |claims: &[Stored<AliasId>]| Target {
        changes: claims.iter().map(|it| stay(it)).collect(),
        ..Target::new(home.clone())
    };
    Ok(claims.chunks(CLAIMS_PER_TARGET).map(target).collect())
}

async fn store(context: &Context<'_>, targets: Vec<Target>) -> Result<Vec<Stored<Target>>, Halt> {
    let put = |target: Target| async move {
        context
            .journal()
            .put(&keys::target(&context.release.id, target.index), target)
            .await
    };
    Ok(stream::iter(targets)
        .map(put)
        .buffered(BATCH as usize)
        .try_collect()
        .await?)
}
