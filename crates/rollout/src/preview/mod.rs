//! What a release would do if it started now. It runs the engine's own checks, takes no lock and writes nothing.

mod bypasses;
mod prediction;
mod version_checks;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use futures::{StreamExt, TryStreamExt, stream};
use journal::{Stored, keys};
use model::{
    AliasChange, AliasId, AliasRecord, Choice, Failure, FailureCode, Manifest, Place, Release,
    Source, Target, Traffic,
};
use operations::{Aws, Foresight, Function};
use serde::Serialize;

use crate::choosing::Chooser;
use crate::context::Halt;
use crate::phases::expand;
use crate::schedule::BATCH;
use crate::{Error, Releases, analysis, checks, holds, locks};
pub use bypasses::Bypass;
use version_checks::VersionChecks;

/// Functions of one target that are read side by side.
const SIDE_BY_SIDE: usize = 8;

#[derive(Default)]
pub struct Preview {
    /// By wave, then target, then input order.
    pub changes: Vec<PreviewedChange>,
    /// Why the release would be refused.
    pub problems: Vec<String>,
    /// Those that concern no single alias.
    pub warnings: Vec<String>,
    /// The running releases that have locked its aliases or their sources, by id.
    pub holders: BTreeMap<String, Release>,
    /// What the judge could catch in the first target that it would judge, and what all of them would cost.
    pub analysis: Option<judge::Prediction>,
}

pub struct PreviewedChange {
    /// From zero.
    pub wave: u32,
    pub change: AliasChange,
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

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// What would move, and why the release would be refused.
    Checks,
    /// Also what it would prune, and who bypasses its aliases. That takes several more calls.
    Full,
}

/// `uploads` holds the functions that get code before the release starts, by their ARNs.
pub async fn preview(
    aws: &Aws,
    releases: &Releases,
    manifest: &Manifest,
    uploads: &HashMap<String, Foresight>,
    detail: Detail,
) -> Result<Preview, Error> {
    let mut whole = Preview::default();
    let fleet = manifest.fleet.as_ref();
    let Some(places) = whole.note(expand::places(aws, fleet).await)? else {
        return Ok(whole);
    };
    let warning = whole.note(places.check(fleet))?;
    whole.warnings.extend(warning.flatten());
    let sizes: Vec<_> = places
        .waves
        .iter()
        .map(|targets| targets.len() as u32)
        .collect();
    let mut targets = Vec::new();
    for (wave, members) in (0..).zip(places.waves) {
        targets.extend(members.into_iter().map(|member| (wave, member.place)));
    }
    let previewer = Previewer {
        aws,
        releases,
        traffic: &manifest.traffic,
        uploads,
        detail,
        holders: RefCell::default(),
        version_checks: VersionChecks::default(),
    };
    let mut parts = stream::iter((0..).zip(targets))
        .map(|(index, (wave, place))| previewer.target(manifest, index, wave, place))
        .buffered(BATCH as usize);
    while let Some(part) = parts.try_next().await? {
        if whole.analysis.is_none()
            && part.problems.is_empty()
            && let Some(first) = part.changes.first()
        {
            let share = judge::share(sizes.len() as u32, sizes[first.wave as usize]);
            let changes = part.changes.iter().map(|previewed| &previewed.change);
            let predicted =
                analysis::predict(aws, &manifest.traffic, changes, share, sizes.iter().sum()).await;
            whole.analysis = whole.note(predicted.map_err(Halt::from))?.flatten();
        }
        whole.changes.extend(part.changes);
        whole.problems.extend(part.problems);
    }
    whole.warnings.extend(previewer.version_checks.warning());
    if whole.problems.is_empty() {
        let surveyed = check_holds_across_waves(aws, &whole.changes);
        whole.note(surveyed.map_err(Halt::from))?;
    }
    drop(parts);
    whole.holders = previewer.holders.into_inner();
    Ok(whole)
}

fn check_holds_across_waves(aws: &Aws, changes: &[PreviewedChange]) -> Result<(), Failure> {
    let mut survey = holds::Survey::default();
    for previewed in changes {
        survey.add(aws, previewed.wave, &previewed.change)?;
    }
    survey.check_something_is_left(aws)
}

impl Preview {
    /// Keeps what would fail the release as a problem, so that one preview finds them all.
    fn note<T>(&mut self, outcome: Result<T, Halt>) -> Result<Option<T>, Error> {
        match outcome {
            Ok(value) => return Ok(Some(value)),
            Err(Halt::Backend(error)) => return Err(error),
            Err(Halt::Failed(failure)) => self.problems.push(failure.to_string()),
            Err(Halt::NotReady(reason)) => self.problems.push(reason),
            Err(Halt::Yield) => unreachable!("a preview has no deadline"),
        }
        Ok(None)
    }
}

struct Previewer<'a> {
    aws: &'a Aws,
    releases: &'a Releases,
    traffic: &'a Traffic,
    uploads: &'a HashMap<String, Foresight>,
    detail: Detail,
    holders: RefCell<BTreeMap<String, Release>>,
    version_checks: VersionChecks,
}

impl Previewer<'_> {
    async fn target(
        &self,
        manifest: &Manifest,
        index: u32,
        wave: u32,
        place: Place,
    ) -> Result<Preview, Error> {
        let mut preview = Preview::default();
        let Some(changes) = preview.note(checks::list_changes(self.aws, manifest, &place).await)?
        else {
            return Ok(preview);
        };
        let mut target = Target {
            index,
            changes,
            ..Target::new(place)
        };
        let problems = checks::check_target(self.aws, self.traffic, &mut target).await;
        preview
            .problems
            .extend(problems.iter().map(ToString::to_string));

        let mut functions = BTreeMap::<_, Vec<_>>::new();
        for (index, change) in target.changes.into_iter().enumerate() {
            functions
                .entry((change.alias.place.clone(), change.alias.function.clone()))
                .or_default()
                .push((index, change));
        }
        let outcomes = stream::iter(functions.into_values()).map(|changes| async {
            let (indexes, changes): (Vec<_>, _) = changes.into_iter().unzip();
            Ok(indexes.into_iter().zip(self.function(wave, changes).await?))
        });
        let mut in_order = BTreeMap::new();
        for outcome in outcomes.buffered(SIDE_BY_SIDE).collect::<Vec<_>>().await {
            in_order.extend(preview.note(outcome)?.into_iter().flatten());
        }
        preview.changes = in_order.into_values().collect();
        let mut changes: Vec<_> = preview
            .changes
            .iter()
            .map(|previewed| previewed.change.clone())
            .collect();
        let settled = holds::settle(
            self.aws,
            self.releases.journal(),
            &manifest.selection,
            &mut changes,
            false,
        )
        .await;
        preview.note(settled)?;
        for (previewed, change) in preview.changes.iter_mut().zip(changes) {
            previewed.change = change;
        }
        Ok(preview)
    }

    /// `changes` are those of one function, and at least one.
    async fn function(
        &self,
        wave: u32,
        changes: Vec<AliasChange>,
    ) -> Result<Vec<PreviewedChange>, Halt> {
        let function = self.aws.function_of(&changes[0].alias).await?;
        let upload = self.uploads.get(function.arn());
        let function = function.after_upload(upload);
        let mut previewed = Vec::new();
        for mut change in changes {
            let record = self
                .releases
                .journal()
                .get(&keys::alias(&change.alias))
                .await?;
            let record = record.map(Stored::into_inner).unwrap_or_default();
            self.check_free(&change, &record).await?;
            self.note_holder_of_source(&change).await?;
            let chooser = Chooser {
                aws: self.aws,
                journal: self.releases.journal(),
                traffic: self.traffic,
                release: None,
                function: &function,
                record: &record,
            };
            chooser.check_alias(&mut change).await?;
            if upload.is_some() {
                check_not_on_latest(&function, &change)?;
            }
            let publishes =
                change.choice == Choice::Open && prediction::publish(&chooser, &mut change).await?;
            previewed.push(PreviewedChange {
                wave,
                change,
                effects: Effects {
                    publishes,
                    ..Effects::default()
                },
            });
        }
        if self.detail == Detail::Checks {
            return Ok(previewed);
        }
        if let Some(keep) = self.traffic.keep_versions {
            let old =
                prediction::old_versions(&function, self.releases.journal(), keep, &previewed)
                    .await?;
            previewed[0].effects.prunes = self.version_checks.unreferenced(&function, old).await?;
        }
        previewed[0].effects.bypasses = bypasses::find(&function, &previewed).await?;
        Ok(previewed)
    }

    /// Nothing is promoted from an alias while a release moves it, so whoever waits must wait for that one too.
    async fn note_holder_of_source(&self, change: &AliasChange) -> Result<(), Halt> {
        let Source::FromAlias(name) = &change.settings.source else {
            return Ok(());
        };
        let source = AliasId {
            name: name.clone(),
            ..change.alias.clone()
        };
        if let Some(holder) = locks::running_holder(self.releases.journal(), &source).await? {
            self.holders.borrow_mut().insert(holder.id.clone(), holder);
        }
        Ok(())
    }

    /// A release waits for a holder that is on its way out, and fails on any other.
    async fn check_free(&self, change: &AliasChange, record: &AliasRecord) -> Result<(), Halt> {
        let journal = self.releases.journal();
        let Some(id) = &record.holder else {
            return Ok(());
        };
        let Some(holder) = locks::running(journal, id).await? else {
            return Ok(());
        };
        let locked = locks::locked_by(self.aws, journal, &change.alias, &holder).await?;
        self.holders.borrow_mut().insert(holder.id.clone(), holder);
        if locked.leaving {
            Ok(())
        } else {
            Err(locked.into())
        }
    }
}

fn check_not_on_latest(function: &Function, change: &AliasChange) -> Result<(), Failure> {
    if !change.before().is_some_and(|before| before.uses("$LATEST")) {
        return Ok(());
    }
    let message = format!(
        "{function}: alias {} points at $LATEST, so an upload would go live unchecked, and could not be undone. \
         Release it once without Code or CodeFrom, which puts it on a version",
        change.alias.name
    );
    Err(Failure::new(FailureCode::Invalid, message))
}
