//! From what a person named to the one thing that `rollback` does.

use std::collections::{BTreeMap, BTreeSet};

use model::{AliasChange, AliasId, Ending, Kind, Plan, Release, Return, RollbackOptions, Routing};
use text::{cut_words, one_line};

use super::preview::Manner;
use super::request::{Rollback, RollbackDecision, RollbackRequest};
use super::standing::{Standing, State, number};
use crate::operator::error::refuse;
use crate::operator::find::Subject;
use crate::operator::{Functions, Operator, Result, Which};

/// How many commands a refusal offers.
const CHOICES: usize = 10;

impl Operator {
    pub async fn decide_rollback(&self, request: RollbackRequest<'_>) -> Result<RollbackDecision> {
        if let Some(version) = request.to {
            return self.return_to(request, version).await;
        }
        let (subject, functions) = match request.which {
            Some(which @ Which::Stack(stack)) => {
                (which.to_string(), self.functions_of_stack(stack).await?)
            }
            Some(which @ Which::Named(named)) => match self.subject_named(named.trim()).await? {
                Subject::Release(release) => return self.by_id(*release, request).await,
                Subject::Functions(functions) => (which.to_string(), functions),
            },
            None => (
                one_line(&request.only.join(", ")),
                self.functions_by_key(request.only).await?,
            ),
        };
        let is_stack = matches!(request.which, Some(Which::Stack(_)));
        let mut standings = self.standings(&functions).await?;
        if is_stack {
            standings = of_latest_deployment(standings);
        }
        self.check_one_release(&subject, &standings, is_stack)
            .await?;
        let Some(first) = standings.iter().min_by_key(|standing| standing.state) else {
            refuse!(
                "no release has moved an alias of {subject}. See: {}",
                self.command("list")
            );
        };
        let named = match request.which {
            Some(Which::Named(_)) => Some(first.alias.function.as_str()),
            Some(Which::Stack(_)) | None => None,
        };
        let release = first.release.clone();
        let id = &first.release.id;
        let alias = self.alias_label(&first.alias);
        match first.state {
            State::OnTrial | State::Stuck | State::Landed => {
                self.take_back(release, named, request).await
            }
            State::Unsettled => {
                self.releases.recover_if_lost(&release).await?;
                Ok(RollbackDecision::Wait(Box::new(release)))
            }
            State::NotReached => refuse!(
                "release {id} is running, and has not given {alias} any traffic yet, so it may be the fix. Nothing was done.\n  \
                 To let it go on:                {}\n  \
                 To stop it, and then go back:   {} && {}",
                self.command_to_go_on(&release),
                self.command(&format!("abort {id}")),
                self.command_to_go_further_back(first).await?,
            ),
            State::MovedForward => refuse!(
                "{alias} was last moved forward by the rollback {id}, so there is no release to take back. To go back: {}",
                self.command_to_go_further_back(first).await?,
            ),
            State::Undone => refuse!(
                "the last release of {alias}, {id}, was undone already, so nothing was done. \
                 It left the alias {}. To take that back too: {}",
                whereabouts(first.expected.as_ref()),
                self.command_to_go_further_back(first).await?,
            ),
            State::RolledBack => {
                self.check_still_back(&standings).await?;
                let explanation = format!(
                    "{alias} has been rolled back already, and is {}. To go further back: {}",
                    whereabouts(first.expected.as_ref()),
                    self.command_to_go_further_back(first).await?,
                );
                let release = Box::new(release);
                Ok(RollbackDecision::Done {
                    release,
                    explanation,
                })
            }
        }
    }

    async fn by_id(
        &self,
        release: Release,
        request: RollbackRequest<'_>,
    ) -> Result<RollbackDecision> {
        let id = &release.id;
        if release.kind == Kind::Invoke {
            refuse!("{id} only invoked functions, which cannot be taken back");
        }
        match release.ending {
            None => refuse!(
                "release {id} is still running. To stop and undo it: {}",
                self.command(&format!("abort {id}"))
            ),
            Some(Ending::RolledBack) => refuse!(
                "release {id} was undone when it failed, so there is nothing to put back. To see what is live: {}",
                self.command("status")
            ),
            Some(_) => self.take_back(release, None, request).await,
        }
    }

    /// `named` is the function that the person rejected, if the others only go back with it.
    async fn take_back(
        &self,
        asked_for: Release,
        named: Option<&str>,
        request: RollbackRequest<'_>,
    ) -> Result<RollbackDecision> {
        let id = &asked_for.id;
        let mut asked = RollbackOptions {
            only: request.only.to_vec(),
            force: request.force,
            while_running: asked_for.ending.is_none(),
            ..RollbackOptions::default()
        };
        let mut rejected = asked.only.clone();
        if rejected.is_empty() {
            asked.named = named.map(str::to_owned);
            rejected.extend(asked.named.clone());
        }
        let Some((undone, options)) = self.releases.release_to_roll_back(id, &asked).await? else {
            refuse!("the release that {id} rolls back is missing");
        };
        let mut changes = Vec::new();
        for target in self.releases.targets(&undone.id, undone.targets()).await? {
            let wave = target.wave;
            changes.extend(target.changes.into_iter().map(|change| (wave, change)));
        }
        check_keys_are_known(request.only, &changes, &undone)?;
        if asked.while_running {
            self.check_aborts_no_more(&undone, &options, &changes)
                .await?;
        }
        let is_retry = undone.ending == Some(Ending::Stuck) && undone.course.is_way_back();
        let mut going = Vec::new();
        for (wave, change) in changes.iter().filter(|(_, change)| options.covers(change)) {
            if is_retry {
                going.push((*wave, change.again()));
            } else if change.is_written() {
                going.push((*wave, change.reversed(0)));
            }
        }
        let mut warnings = Vec::new();
        if undone.kind == Kind::Restore && !is_retry {
            let aliases: Vec<_> = going.iter().map(|(_, change)| &change.alias).collect();
            self.check_not_frozen(&aliases, "this would undo a rollback")
                .await?;
            warnings.push(format!(
                "{id} is itself a rollback, so this releases again what it took back."
            ));
        }
        let rollback = Rollback {
            plan: Plan::Restore {
                release: id.clone(),
                unclaim: false,
                options: asked,
            },
            aliases: self.foresee(going, Some(&undone), manner(request)).await?,
            undone: Some(undone),
            rejected,
            warnings,
            refusal: None,
        };
        self.checked(rollback, request).await
    }

    async fn return_to(
        &self,
        request: RollbackRequest<'_>,
        version: u64,
    ) -> Result<RollbackDecision> {
        let Some(Which::Named(named)) = request.which else {
            refuse!(
                "--to needs a function: {}",
                self.command(&format!("rollback FUNCTION:ALIAS --to {version}"))
            );
        };
        let functions = self.functions_named(named).await?;
        let alias = self.sole_alias(&functions, version).await?;
        let live = self
            .aws
            .function_of(&alias)
            .await?
            .alias(&alias.name)
            .await?;
        if Some(version) > number(live.as_ref().map(|live| &live.routing)) {
            self.check_not_frozen(&[&alias], "this would move an alias forward")
                .await?;
        }
        let wanted = Return {
            key: alias.function.clone(),
            alias,
            version: version.to_string(),
            rank: 0,
            from: live.map(|live| live.routing),
        };
        let rollback = Rollback {
            aliases: self
                .foresee(vec![(0, wanted.change())], None, manner(request))
                .await?,
            undone: None,
            rejected: vec![wanted.key.clone()],
            plan: Plan::Return {
                aliases: vec![wanted],
            },
            warnings: Vec::new(),
            refusal: None,
        };
        self.checked(rollback, request).await
    }

    /// Each account and Region numbers its versions by itself, so a number can only be meant for one alias.
    async fn sole_alias(&self, functions: &Functions, version: u64) -> Result<AliasId> {
        let mut found = Vec::new();
        for (id, aliases) in functions.iter().take(CHOICES) {
            for (name, _) in self.function(id).await?.aliases().await? {
                if aliases.contains(&name) {
                    found.push(id.alias(&name));
                }
            }
        }
        if found.is_empty() {
            refuse!(
                "there is no such alias to move. See: {}",
                self.command("status")
            );
        }
        if found.len() == 1 && functions.iter().len() <= CHOICES {
            return Ok(found.remove(0));
        }
        let mut choices = String::new();
        for alias in found.iter().take(CHOICES) {
            let arguments = format!("rollback {} --to {version}", self.argument(alias).await?);
            choices += &format!("\n  {}", self.command(&arguments));
        }
        refuse!("--to moves one alias, so nothing was done. Name one:{choices}")
    }

    /// Taking back staging when production was meant, or only a part of a deployment, would be worse than asking.
    async fn check_one_release(
        &self,
        subject: &str,
        standings: &[Standing],
        is_stack: bool,
    ) -> Result<()> {
        let mut releases = BTreeMap::new();
        for standing in standings {
            releases.entry(&standing.release.id).or_insert(standing);
        }
        if releases.len() <= 1 {
            return Ok(());
        }
        let mut choices = String::new();
        for (id, standing) in releases.iter().take(CHOICES) {
            let Standing { alias, release, .. } = standing;
            let argument = if is_stack && matches!(standing.state, State::Landed | State::Stuck) {
                id.to_string()
            } else {
                self.argument(alias).await?
            };
            let command = self.command(&format!("rollback {argument}"));
            choices += &format!(
                "\n  {command}    # {id} moved {}: {}",
                alias.name, release.origin
            );
        }
        if releases.len() > CHOICES {
            choices += &format!("\n  and {} more", releases.len() - CHOICES);
        }
        refuse!(
            "several releases last moved an alias of {subject}, so nothing was done. Choose:{choices}"
        )
    }

    /// A release that is stopped goes back whole.
    async fn check_aborts_no_more(
        &self,
        running: &Release,
        options: &RollbackOptions,
        changes: &[(u32, AliasChange)],
    ) -> Result<()> {
        let mut moving = changes
            .iter()
            .map(|(_, change)| change)
            .filter(|change| change.moves_traffic());
        let Some(left_out) = moving.clone().find(|change| !options.covers(change)) else {
            return Ok(());
        };
        let meant = moving
            .find(|change| options.covers(change) && change.is_written())
            .unwrap_or(left_out);
        refuse!(
            "release {} is still running, and can only be taken back whole, with {}. To do that: {}",
            running.id,
            self.alias_label(&left_out.alias),
            self.command(&format!("rollback {}", self.argument(&meant.alias).await?))
        )
    }

    /// Someone may have moved an alias by hand since its rollback, even to the version that was rejected.
    async fn check_still_back(&self, standings: &[Standing]) -> Result<()> {
        for Standing {
            alias, expected, ..
        } in standings
        {
            let live = self
                .aws
                .function_of(alias)
                .await?
                .alias(&alias.name)
                .await?;
            let Some(live) = live.filter(|live| Some(&live.routing) != expected.as_ref()) else {
                continue;
            };
            let version = expected
                .as_ref()
                .map_or("VERSION", |expected| &expected.version);
            refuse!(
                "{} was rolled back, but has been moved by hand since, to {}. To move it back: {}",
                self.alias_label(alias),
                live.routing,
                self.command(&format!(
                    "rollback {} --to {version}",
                    self.argument(alias).await?
                ))
            );
        }
        Ok(())
    }

    fn command_to_go_on(&self, release: &Release) -> String {
        match release.gate() {
            Some(gate) => self.command(&gate.approval(&release.id)),
            None => self.follow_command(&release.id),
        }
    }

    /// The command that takes back the version which the alias is expected on.
    async fn command_to_go_further_back(&self, standing: &Standing) -> Result<String> {
        let alias = &standing.alias;
        let mut placing = None;
        if let Some(expected) = &standing.expected {
            placing = self
                .last_move_to(alias, &expected.version, Some(Kind::Release))
                .await?;
        }
        let Some(placing) = placing.filter(|placing| placing.entry.from.is_some()) else {
            let argument = self.argument(alias).await?;
            return Ok(self.command(&format!("rollback {argument} --to VERSION")));
        };
        let release = &placing.release;
        let mut arguments = format!("rollback {}", release.id);
        if self.has_neighbour_moved_on(release, alias).await? {
            arguments += &format!(" --only {}", alias.function);
        }
        Ok(self.command(&arguments))
    }

    async fn has_neighbour_moved_on(&self, release: &Release, alias: &AliasId) -> Result<bool> {
        for target in self
            .releases
            .targets(&release.id, release.targets())
            .await?
        {
            for change in target.changes.iter().filter(|change| change.is_written()) {
                if change.alias.place != alias.place || change.alias.function == alias.function {
                    continue;
                }
                let expected = self.record_of(&change.alias).await?.expected;
                let now = expected
                    .as_ref()
                    .and_then(|expected| expected.routing.as_ref());
                if now != change.after() && now != change.before() {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Moving an alias forward is no way back, so a freeze forbids it.
    async fn check_not_frozen(&self, aliases: &[&AliasId], why: &str) -> Result<()> {
        for alias in aliases {
            if let Some(freeze) = self.record_of(alias).await?.freeze_at(self.now()) {
                let unfreeze = self.command(&format!("unfreeze {}", self.argument(alias).await?));
                refuse!(
                    "{why}, and {} is {freeze}. To lift that: {unfreeze}",
                    self.alias_label(alias)
                );
            }
        }
        Ok(())
    }
}

/// Of each resource's releases of each alias's name, the last. The functions that it left alone do not count.
fn of_latest_deployment(mut standings: Vec<Standing>) -> Vec<Standing> {
    standings.sort_by_key(|standing| std::cmp::Reverse(standing.release.started));
    let mut latest = BTreeMap::new();
    standings.retain(|standing| {
        let by = (standing.alias.name.clone(), standing.release.owner.clone());
        *latest.entry(by).or_insert(standing.release.id.clone()) == standing.release.id
    });
    standings
}

fn check_keys_are_known(
    only: &[String],
    changes: &[(u32, AliasChange)],
    undone: &Release,
) -> Result<()> {
    for name in only {
        if changes.iter().any(|(_, change)| change.is_named(name)) {
            continue;
        }
        let keys: BTreeSet<_> = changes
            .iter()
            .map(|(_, change)| change.key.as_str())
            .collect();
        let keys = cut_words(&Vec::from_iter(keys).join(", "), 1000);
        refuse!(
            "release {} has no function {}. Its keys are: {keys}",
            undone.id,
            one_line(name)
        );
    }
    Ok(())
}

fn whereabouts(routing: Option<&Routing>) -> String {
    match routing {
        Some(routing) => format!("on {routing}"),
        None => "deleted".to_owned(),
    }
}

fn manner(request: RollbackRequest<'_>) -> Manner {
    Manner {
        force: request.force,
        is_thorough: request.dry_run,
    }
}
