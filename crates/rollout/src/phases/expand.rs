//! Turns a plan into its targets, in waves.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use journal::{Move, Phase, Plan, Purpose, Target, Wave, keys};
use manifest::FleetTarget;
use model::{AliasId, AliasSettings, Fleet, Parameters, Place};
use operations::Aws;

use crate::execution::Tick;
use crate::schedule::{self, BATCH};
use crate::work::{Halt, Step, Work};

/// A resource's claims are dropped this many to a target.
const CLAIMS_PER_TARGET: usize = 100;

pub(crate) async fn expand(work: &Work<'_>) -> Step<Vec<Wave>> {
    let waves = match work.plan {
        Plan::Restore { release, unclaim } => return reverse(work, release, *unclaim).await,
        Plan::Remove { only } => vec![claimed(work, only.as_ref()).await?],
        Plan::Release(_) | Plan::Invoke(_) => {
            let fleet = work.journal().get_large(&keys::fleet(&work.release.id)).await?;
            let waves = places(work.aws, fleet.as_ref()).await?;
            check_strategy_fits(work, waves.len())?;
            let target = |FleetTarget { place, parameters }| Target { parameters, ..empty_target(place) };
            waves.into_iter().map(|wave| wave.into_iter().map(target).collect()).collect()
        }
    };
    let (mut bounds, mut targets) = (Vec::new(), Vec::new());
    for (wave, members) in (0..).zip(waves) {
        let first = targets.len() as u32;
        targets.extend((first..).zip(members).map(|(index, target)| Target { index, wave, ..target }));
        bounds.push(Wave { first, end: targets.len() as u32, ..Wave::default() });
    }
    store(work, &targets).await?;
    Ok(bounds)
}

/// The accounts and Regions of each wave; without a fleet, the backend's own.
pub(crate) async fn places(aws: &Aws, fleet: Option<&Fleet>) -> Step<Vec<Vec<FleetTarget>>> {
    let home = &aws.backend().home;
    let Some(fleet) = fleet else {
        return Ok(vec![vec![FleetTarget { place: home.clone(), parameters: Parameters::new() }]]);
    };
    let mut members = BTreeMap::new();
    for unit in fleet.units() {
        let accounts = aws.unit_accounts(&unit).await?;
        members.insert(unit, accounts);
    }
    Ok(manifest::expand(fleet, home, &members)?)
}

fn check_strategy_fits(work: &Work<'_>, waves: usize) -> Step {
    let needed = work.traffic.duration() * waves as u32;
    match schedule::cutoff(work.release).map(|cutoff| work.aws.clock().until(cutoff)) {
        Some(left) if needed >= left => Err(Halt::Fail(format!(
            "the steps and bake take {} seconds, and ServiceTimeout leaves {} after the time kept for an undo. \
             Shorten them, raise ServiceTimeout (3600 at most), or release from a pipeline",
            needed.as_secs(),
            left.as_secs(),
        ))),
        _ => Ok(()),
    }
}

/// The targets of another release with every order reversed, each move leading back to what that one found.
async fn reverse(work: &Work<'_>, id: &str, unclaim: bool) -> Step<Vec<Wave>> {
    // A resource records a release's id before it stores the release, which may then have failed.
    let Some(undone) = work.journal().get(&keys::release(id)).await? else { return Ok(Vec::new()) };
    if undone.ending.is_none() {
        work.releases.stop(id, "it is being rolled back").await?;
        if undone.phase == Phase::Expand {
            // Its front door may have failed to start it.
            work.releases.executions.start(&Tick::first(id, 0, 0)).await.map_err(crate::Error::from)?;
        }
        work.releases.revive_if_abandoned(&undone).await?;
        return Err(Halt::Wait(format!("release {id} is being undone")));
    }
    let (count, waves) = (undone.targets(), undone.waves.len() as u32);
    for first in (0..count).step_by(BATCH as usize) {
        let mut targets = Vec::new();
        for target in work.releases.targets(id, first..count.min(first + BATCH)).await? {
            let top = target.moves.iter().map(|step| step.rank).max().unwrap_or_default();
            let moves = target.moves.iter().filter(|step| unclaim || step.is_written());
            let moves = moves.map(|step| way_back(step, top - step.rank)).collect();
            targets.push(Target {
                index: count - 1 - target.index,
                wave: waves - 1 - target.wave,
                moves,
                ..empty_target(target.place)
            });
        }
        store(work, &targets).await?;
    }
    let reversed = |wave: &Wave| Wave { first: count - wave.end, end: count - wave.first, ..Wave::default() };
    Ok(undone.waves.iter().rev().map(reversed).collect())
}

fn way_back(step: &Move, rank: u32) -> Move {
    let mut settings = AliasSettings { alias: step.alias.name.clone(), ..AliasSettings::default() };
    let mut purpose = Purpose::Stay;
    if step.is_written() {
        let from = step.intents.iter().cloned().chain([step.now().cloned()]).collect();
        purpose = Purpose::Restore { from, to: step.before().cloned() };
        settings.description = step.description_to_restore();
        settings.provisioned_concurrency = step.concurrency_sent.then_some(step.found_concurrency);
    }
    Move::new(step.key.clone(), step.alias.clone(), rank, settings, purpose)
}

async fn claimed(work: &Work<'_>, only: Option<&AliasId>) -> Step<Vec<Target>> {
    let Some(owner) = &work.release.owner else { return Ok(Vec::new()) };
    let mut claims = work.journal().list(&keys::claims(owner)).await?;
    claims.retain(|claim| only.is_none_or(|only| **claim == *only));
    let stay = |alias: &AliasId| {
        let settings = AliasSettings { alias: alias.name.clone(), ..AliasSettings::default() };
        Move::new(alias.function.clone(), alias.clone(), 0, settings, Purpose::Stay)
    };
    let home = &work.aws.backend().home;
    let targets = claims.chunks(CLAIMS_PER_TARGET);
    Ok(targets
        .map(|claims| Target { moves: claims.iter().map(|claim| stay(claim)).collect(), ..empty_target(home.clone()) })
        .collect())
}

pub(crate) fn empty_target(place: Place) -> Target {
    let parameters = Parameters::new();
    Target {
        index: 0,
        wave: 0,
        place,
        parameters,
        moves: Vec::new(),
        surveyed: false,
        muted: Vec::new(),
        runs: Vec::new(),
    }
}

async fn store(work: &Work<'_>, targets: &[Target]) -> Step {
    let put = |target| async move {
        let target: &Target = target;
        work.journal().put(&keys::target(&work.release.id, target.index), target).await
    };
    Ok(stream::iter(targets).map(put).buffer_unordered(BATCH as usize).try_collect().await?)
}
