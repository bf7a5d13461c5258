//! Recognises a job whose artifacts have landed before: a repeat, or CodePipeline's rollback of a stage.
//!
//! Both run an action again with an earlier execution's artifacts, and nothing else marks them.

use std::cell::RefCell;
use std::collections::HashMap;

use futures::{StreamExt, TryStreamExt, stream};
use journal::{Key, keys};
use model::{AliasChange, Ending, Kind, Manifest, Release, Return, Routing};
use operations::Backend;
use pipeline_job::JobFailure;
use rollout::Releases;
use rollout::pipeline::PipelineRun;
use serde_json::json;

use crate::once::Problem;

const ALIASES_READ_AT_ONCE: usize = 25;
/// A message has no room for more.
const COMMANDS_SHOWN: usize = 20;

/// One action of one execution.
pub(crate) struct Stage<'a> {
    releases: &'a Releases,
    backend: &'a Backend,
    run: &'a PipelineRun,
    /// Lists the releases that its jobs have started, oldest first.
    key: Key<Vec<String>>,
    movers: RefCell<HashMap<String, Mover>>,
}

/// What a release in an alias's history has to do with this pipeline.
#[derive(Clone, Copy, PartialEq)]
enum Mover {
    OwnPipeline,
    Other,
    /// It was undone or refused.
    Nobody,
}

/// An alias that the stage once released.
struct Released {
    back: Return,
    is_moved_by_others: bool,
}

impl<'a> Stage<'a> {
    /// `None` if nothing tells the execution, or if there are lasting weights, which a way back would not restore.
    pub fn of(
        releases: &'a Releases,
        backend: &'a Backend,
        run: &'a PipelineRun,
        manifest: &Manifest,
    ) -> Option<Self> {
        let has_weights = manifest
            .selection
            .settings()
            .any(|alias| alias.extra.is_some());
        if run.artifacts.is_empty() || has_weights {
            return None;
        }
        let identity = json!([run.artifacts, manifest.selection, manifest.fleet]);
        Some(Self {
            releases,
            backend,
            run,
            key: keys::stage(&rollout::release_id(&[&identity.to_string()])),
            movers: RefCell::default(),
        })
    }

    /// Where the aliases go back to, if the stage has landed before. Otherwise notes the release `id` as its next try.
    pub async fn way_back_or_note(&self, id: &str) -> Result<Option<Vec<Return>>, Problem> {
        if let Some(landed) = self.landed().await? {
            return self.way_back(&landed).await.map(Some);
        }
        let note = |tries: &mut Vec<String>| {
            tries.retain(|earlier| earlier != id);
            tries.push(id.to_owned());
        };
        self.releases.journal().modify(&self.key, note).await?;
        Ok(None)
    }

    async fn landed(&self) -> journal::Result<Option<Release>> {
        let journal = self.releases.journal();
        let Some(tries) = journal.get(&self.key).await? else {
            return Ok(None);
        };
        for id in tries.iter() {
            if let Some(release) = journal.get(&keys::release(id)).await?
                && release.ending == Some(Ending::Released)
            {
                return Ok(Some(release.into_inner()));
            }
        }
        Ok(None)
    }

    async fn way_back(&self, landed: &Release) -> Result<Vec<Return>, Problem> {
        let targets = self.releases.targets(&landed.id, landed.targets()).await?;
        let changes = targets.iter().flat_map(|target| &target.changes);
        let top_rank = changes.clone().map(|change| change.rank).max().unwrap_or(0);
        let found: Vec<_> = stream::iter(changes)
            .map(|change| self.since(landed, change, top_rank - change.rank))
            .buffered(ALIASES_READ_AT_ONCE)
            .try_collect()
            .await?;
        let found: Vec<_> = found.into_iter().flatten().collect();
        let foreign = found.iter().find(|alias| alias.is_moved_by_others);
        let foreign = foreign.map(|alias| alias.back.alias.clone());
        let aliases: Vec<_> = found.into_iter().map(|alias| alias.back).collect();
        let Some(alias) = foreign else {
            return Ok(aliases);
        };
        let message = format!(
            "{}: this execution's release {} has landed before, and someone else has moved alias {} since, \
             so nothing was changed. {}",
            self.backend.label(&alias.place, &alias.function),
            landed.id,
            alias.name,
            commands(self.backend, &aliases),
        );
        Err(JobFailure::job(message).into())
    }

    /// Follows one alias's history from where `landed` left it. `None` if that did not say where the alias belongs.
    async fn since(
        &self,
        landed: &Release,
        change: &AliasChange,
        rank: u32,
    ) -> journal::Result<Option<Released>> {
        let Some(then) = change.after() else {
            return Ok(None);
        };
        if change.settings.create_only || then.extra.is_some() {
            return Ok(None);
        }
        let alias = &change.alias;
        let history = keys::history(&alias.place, &alias.function);
        let mut now: Option<Routing> = Some(then.clone());
        let mut is_moved_by_others = false;
        for entry in self.releases.journal().list(&history).await? {
            if entry.alias != alias.name || entry.started <= landed.started {
                continue;
            }
            let mover = self.mover(&entry.release).await?;
            if mover != Mover::Nobody {
                is_moved_by_others |= mover == Mover::Other || entry.from != now;
                now = entry.to.clone();
            }
        }
        Ok(Some(Released {
            is_moved_by_others: is_moved_by_others && now.as_ref() != Some(then),
            back: Return {
                key: change.key.clone(),
                alias: alias.clone(),
                version: then.version.clone(),
                rank,
                from: now,
            },
        }))
    }

    async fn mover(&self, id: &str) -> journal::Result<Mover> {
        if let Some(mover) = self.movers.borrow().get(id) {
            return Ok(*mover);
        }
        let journal = self.releases.journal();
        let release = journal.get(&keys::release(id)).await?;
        let run = journal
            .get_large::<PipelineRun>(&keys::pipeline_run(id))
            .await?;
        let mover = if release.is_some_and(|release| release.failure().is_some()) {
            Mover::Nobody
        } else if run.is_some_and(|run| run.pipeline == self.run.pipeline) {
            Mover::OwnPipeline
        } else {
            Mover::Other
        };
        self.movers.borrow_mut().insert(id.to_owned(), mover);
        Ok(mover)
    }
}

/// For a stage rollback that the engine has refused, as an alias was moved outside lambda-release.
pub(crate) async fn advice(
    releases: &Releases,
    backend: &Backend,
    release: &Release,
) -> Result<Option<String>, rollout::Error> {
    if release.kind != Kind::Restore || release.failure_code() != Some(model::FailureCode::Moved) {
        return Ok(None);
    }
    let model::Plan::Return { aliases } = releases.plan(&release.id).await? else {
        return Ok(None);
    };
    Ok(Some(commands(backend, &aliases)))
}

fn commands(backend: &Backend, aliases: &[Return]) -> String {
    let mut text = "To go back all the same, run:".to_owned();
    for back in aliases.iter().take(COMMANDS_SHOWN) {
        let alias = &back.alias;
        let function = if alias.place == backend.home {
            alias.function.clone()
        } else {
            backend.function_arn(&alias.place, &alias.function)
        };
        let arguments = format!("rollback {function}:{} --to {}", alias.name, back.version);
        text += &format!("\n{}", backend.command(&arguments));
    }
    if aliases.len() > COMMANDS_SHOWN {
        text += &format!("\nand likewise for {} more", aliases.len() - COMMANDS_SHOWN);
    }
    text
}
