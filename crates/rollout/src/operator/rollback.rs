//! Decides what a person's rollback takes back, or refuses it.

use std::collections::{BTreeMap, BTreeSet};

use journal::keys;
use model::{AliasChange, Ending, Kind, Plan, Release, RollbackOptions};

use super::error::{Result, refuse};
use super::find::{Subject, Which, only_one};
use super::functions::Functions;
use super::handle::Operator;
use crate::{RollbackPreview, preview_rollback};

/// How far back the history is searched.
const HISTORY: usize = 200;

pub struct Rollback {
    /// The release that is taken back.
    pub undone: Release,
    /// Its changes that go back.
    pub going: Vec<AliasChange>,
    pub plan: Plan,
    options: RollbackOptions,
}

impl Operator {
    pub async fn plan_rollback(
        &self,
        which: Which<'_>,
        asked: RollbackOptions,
    ) -> Result<Rollback> {
        let named = match self.subject(which).await? {
            Subject::Release(release) => *release,
            Subject::Functions(functions) => self.last_forward(which, &functions).await?,
        };
        let id = &named.id;
        if named.kind == Kind::Invoke {
            refuse!("{id} only invoked functions, which cannot be taken back");
        }
        match named.ending {
            None => refuse!(
                "release {id} is still running. To stop and undo it: {}",
                self.command(&format!("abort {id}"))
            ),
            Some(Ending::RolledBack) => {
                refuse!("release {id} was undone when it failed, so there is nothing to put back")
            }
            Some(_) => {}
        }
        let Some((undone, options)) = self.releases.release_to_roll_back(id, &asked).await? else {
            refuse!("the release that {id} rolls back is missing");
        };
        let targets = self.releases.targets(&undone.id, undone.targets()).await?;
        let mut going: Vec<_> = targets
            .into_iter()
            .flat_map(|target| target.changes)
            .collect();
        check_named(&asked.only, &going, &undone)?;
        going.retain(|change| change.is_written() && options.covers(change));
        if undone.kind == Kind::Restore {
            self.check_not_frozen(&going).await?;
        }
        let plan = Plan::Restore {
            release: id.clone(),
            unclaim: false,
            options: asked,
        };
        Ok(Rollback {
            undone,
            going,
            plan,
            options,
        })
    }

    pub async fn preview_rollback(&self, rollback: &Rollback) -> Result<RollbackPreview> {
        Ok(preview_rollback(
            &self.aws,
            &self.releases,
            &rollback.undone,
            &rollback.options,
        )
        .await?)
    }

    /// The release that is running, or else the last that was neither a way back nor undone.
    async fn last_forward(&self, which: Which<'_>, functions: &Functions) -> Result<Release> {
        if let Some(running) = only_one(which, self.running_on(functions).await?)? {
            return Ok(running);
        }
        // The last release of each alias's name by each resource. Older ones that it has succeeded do not count.
        let mut latest = BTreeMap::new();
        let mut found = BTreeSet::new();
        for past in self.moves_of(functions, HISTORY).await? {
            let is_forward = past.release.kind == Kind::Release
                && past.release.ending != Some(Ending::RolledBack);
            if is_forward && found.insert(past.alias.clone()) {
                let by = (past.alias.name, past.release.owner.clone());
                latest.entry(by).or_insert(past.release);
            }
        }
        // Taking back staging when production was meant, or only a part of a deployment, would be worse than asking.
        let ids: BTreeSet<_> = latest.values().map(|release| &release.id).collect();
        if ids.len() > 1 {
            let mut choices = String::new();
            for ((alias, _), release) in &latest {
                choices += &format!("\n  {} moved {alias}: {}", release.id, release.origin);
            }
            refuse!(
                "several releases last moved an alias of {which}. Write FUNCTION:ALIAS, or an id:{choices}"
            );
        }
        match latest.into_values().next() {
            Some(release) => Ok(release),
            None => refuse!("no finished release has moved an alias of {which}"),
        }
    }

    /// Taking back a rollback is a way forward, which a freeze forbids.
    async fn check_not_frozen(&self, going: &[AliasChange]) -> Result<()> {
        for change in going {
            if let Some(record) = self.journal().get(&keys::alias(&change.alias)).await?
                && let Some(freeze) = record.freeze_at(self.now())
            {
                let alias = self.alias_label(&change.alias);
                refuse!("this would undo a rollback, and {alias} is {freeze}");
            }
        }
        Ok(())
    }
}

fn check_named(only: &[String], changes: &[AliasChange], undone: &Release) -> Result<()> {
    for name in only {
        if changes.iter().any(|change| change.is_named(name)) {
            continue;
        }
        let keys: BTreeSet<_> = changes.iter().map(|change| change.key.as_str()).collect();
        let keys = text::cut_words(&Vec::from_iter(keys).join(", "), 1000);
        let name = text::one_line(name);
        refuse!(
            "release {} has no function {name}. Its keys are: {keys}",
            undone.id
        );
    }
    Ok(())
}
