//! What a release would do if it started now. It runs the engine's own checks, takes no lock and writes nothing.

mod bypasses;
mod prediction;

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use journal::{Move, Target, keys};
use model::{Manifest, Place, Traffic};
use operations::Aws;
use serde::Serialize;

use crate::phases::{alarms, expand, hooks, survey};
use crate::schedule::BATCH;
use crate::work::{Halt, Step};
use crate::{Error, Releases};
pub use bypasses::Bypass;

/// Functions of one target that are read side by side.
const SIDE_BY_SIDE: usize = 8;

#[derive(Default)]
pub struct Preview {
    /// By wave, then target, then input order.
    pub moves: Vec<PreviewedMove>,
    /// Why the release would be refused.
    pub problems: Vec<String>,
}

pub struct PreviewedMove {
    /// From zero.
    pub wave: u32,
    pub step: Move,
    pub effects: Effects,
}

/// What concerns the whole function is listed with the first of its aliases.
#[derive(Default, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Effects {
    /// The version does not exist yet. Its number is the next one, unless a higher one was deleted.
    pub publishes: bool,
    pub prunes: Vec<u64>,
    pub bypasses: Vec<Bypass>,
}

pub async fn preview(aws: &Aws, releases: &Releases, manifest: &Manifest) -> Result<Preview, Error> {
    let mut whole = Preview::default();
    let waves = whole.note(expand::places(aws, manifest.fleet.as_ref()).await)?.unwrap_or_default();
    let places = (0..).zip(waves).flat_map(|(wave, targets)| targets.into_iter().map(move |it| (wave, it.place)));
    let viewer = Viewer { aws, releases, traffic: &manifest.traffic };
    let mut parts = stream::iter((0..).zip(places))
        .map(|(index, (wave, at))| viewer.target(manifest, index, wave, at))
        .buffered(BATCH as usize);
    while let Some(part) = parts.try_next().await? {
        whole.moves.extend(part.moves);
        whole.problems.extend(part.problems);
    }
    Ok(whole)
}

impl Preview {
    /// Keeps what would fail the release as a problem, so that one preview finds them all.
    fn note<T>(&mut self, outcome: Step<T>) -> Result<Option<T>, Error> {
        match outcome {
            Ok(value) => return Ok(Some(value)),
            Err(Halt::Broken(error)) => return Err(error),
            Err(Halt::Fail(problem) | Halt::Outage(problem) | Halt::Wait(problem)) => self.problems.push(problem),
            Err(Halt::Rest) => unreachable!("a preview has no deadline"),
        }
        Ok(None)
    }
}

struct Viewer<'a> {
    aws: &'a Aws,
    releases: &'a Releases,
    traffic: &'a Traffic,
}

impl Viewer<'_> {
    async fn target(&self, manifest: &Manifest, index: u32, wave: u32, place: Place) -> Result<Preview, Error> {
        let mut preview = Preview::default();
        let Some(moves) = preview.note(survey::list_moves(self.aws, manifest, &place).await)? else {
            return Ok(preview);
        };
        let target = Target { index, moves, ..expand::empty_target(place) };
        preview.note(survey::check_fits(&target))?;
        preview.note(hooks::check(self.aws, self.traffic, &target).await)?;
        preview.note(alarms::at_start(self.aws, self.traffic, &target).await)?;

        let mut functions = BTreeMap::<_, Vec<_>>::new();
        for (index, step) in target.moves.into_iter().enumerate() {
            functions.entry((step.alias.place.clone(), step.alias.function.clone())).or_default().push((index, step));
        }
        let outcomes = stream::iter(functions.into_values()).map(|moves| async {
            let (indexes, moves): (Vec<_>, _) = moves.into_iter().unzip();
            Ok(indexes.into_iter().zip(self.function(wave, moves).await?))
        });
        let mut in_order = BTreeMap::new();
        for outcome in outcomes.buffered(SIDE_BY_SIDE).collect::<Vec<_>>().await {
            in_order.extend(preview.note(outcome)?.into_iter().flatten());
        }
        preview.moves = in_order.into_values().collect();
        Ok(preview)
    }

    /// `moves` are those of one function, and at least one.
    async fn function(&self, wave: u32, moves: Vec<Move>) -> Step<Vec<PreviewedMove>> {
        let function = self.aws.function_of(&moves[0].alias).await?;
        let mut previewed = Vec::new();
        for mut step in moves {
            self.check_free(&step).await?;
            survey::read_alias(self.aws, &mut step).await?;
            survey::choose_version(&function, self.traffic, &mut step).await?;
            let publishes = step.change.is_none() && prediction::publish(&function, self.traffic, &mut step).await?;
            previewed.push(PreviewedMove { wave, step, effects: Effects { publishes, ..Effects::default() } });
        }
        if let Some(keep) = self.traffic.keep_versions {
            previewed[0].effects.prunes =
                prediction::prune(&function, self.releases.journal(), keep, &previewed).await?;
        }
        previewed[0].effects.bypasses = bypasses::find(&function, &previewed).await?;
        Ok(previewed)
    }

    /// A release waits for a holder that is on its way out, and fails on any other.
    async fn check_free(&self, step: &Move) -> Step {
        let journal = self.releases.journal();
        let Some(id) = journal.get(&keys::alias(&step.alias)).await?.and_then(|it| it.holder.clone()) else {
            return Ok(());
        };
        let Some(holder) = journal.get(&keys::release(&id)).await?.filter(|it| it.ending.is_none()) else {
            return Ok(());
        };
        match crate::locks::refusal(self.aws, journal, step, &holder).await? {
            Halt::Wait(_) => Ok(()),
            halt => Err(halt),
        }
    }
}
