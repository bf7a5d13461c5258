//! Refuses a rollback that would go back by halves, or leave what was rejected in service.

use std::collections::BTreeSet;

use model::{AliasChange, Ending};

use super::preview::{Foreseen, Obstacle};
use super::request::{Rollback, RollbackDecision, RollbackRequest};
use crate::operator::{Error, Operator, Result};

/// How many obstacles a refusal names.
const NAMED: usize = 10;

impl Operator {
    pub(super) async fn checked(
        &self,
        mut rollback: Rollback,
        request: RollbackRequest<'_>,
    ) -> Result<RollbackDecision> {
        rollback.refusal = self.refusal_of(&rollback, request.force).await?;
        if !request.dry_run
            && let Some(refusal) = rollback.refusal
        {
            return Err(Error::Refused(refusal));
        }
        Ok(RollbackDecision::Start(Box::new(rollback)))
    }

    async fn refusal_of(&self, rollback: &Rollback, force: bool) -> Result<Option<String>> {
        // A release that runs or is stuck is half done, so whatever can go back should.
        if rollback
            .undone
            .as_ref()
            .is_some_and(|undone| undone.ending != Some(Ending::Released))
        {
            return Ok(None);
        }
        let blocked: Vec<_> = rollback
            .aliases
            .iter()
            .filter(|foreseen| is_blocked(foreseen, force))
            .collect();
        if blocked.is_empty() {
            return self.refusal_of_created(rollback).await;
        }
        let mut lines = vec!["not every alias can go back, so nothing was done.".to_owned()];
        for obstacle in blocked
            .iter()
            .take(NAMED)
            .flat_map(|foreseen| &foreseen.obstacle)
        {
            lines.push(obstacle.to_string());
        }
        if blocked.len() > NAMED {
            lines.push(format!("and {} more", blocked.len() - NAMED));
        }
        lines.extend(self.ways_round(rollback, &blocked).await?);
        Ok(Some(lines.join("\n  ")))
    }

    /// The commands that will work.
    async fn ways_round(&self, rollback: &Rollback, blocked: &[&Foreseen]) -> Result<Vec<String>> {
        let Some(undone) = &rollback.undone else {
            let history = format!("history {}", self.argument(&blocked[0].change.alias).await?);
            return Ok(vec![format!(
                "To see which versions were live: {}",
                self.command(&history)
            )]);
        };
        let is_wanted =
            |change: &AliasChange| rollback.rejected.is_empty() || rollback.rejects(change);
        let restricted = |keys: &BTreeSet<&str>, more: &str| {
            let only: String = keys.iter().map(|key| format!(" --only {key}")).collect();
            self.command(&format!("rollback {}{only}{more}", undone.id))
        };
        let mut free = BTreeSet::new();
        for foreseen in &rollback.aliases {
            if is_wanted(&foreseen.change) && foreseen.moves() {
                free.insert(foreseen.change.key.as_str());
            }
        }
        let mut moved = BTreeSet::new();
        let mut gone = BTreeSet::new();
        let mut ways = Vec::new();
        for Foreseen {
            change, obstacle, ..
        } in blocked
        {
            free.remove(change.key.as_str());
            match obstacle {
                _ if !is_wanted(change) => {}
                Some(Obstacle::Moved(_)) => _ = moved.insert(change.key.as_str()),
                Some(Obstacle::Gone(_))
                    if gone.insert(change.key.as_str()) && ways.len() < NAMED =>
                {
                    let to = format!(
                        "rollback {} --to VERSION",
                        self.argument(&change.alias).await?
                    );
                    ways.push(format!(
                        "To move {} to another version: {}",
                        change.key,
                        self.command(&to)
                    ));
                }
                _ => {}
            }
        }
        if !free.is_empty() {
            ways.insert(
                0,
                format!("To leave those alone: {}", restricted(&free, "")),
            );
        }
        if !moved.is_empty() {
            ways.push(format!(
                "To override that change, add --force: {}",
                restricted(&moved, " --force")
            ));
        }
        // In a fleet a key stands for many aliases, and --only cannot leave out the one whose version is gone.
        let goes_elsewhere = |foreseen: &Foreseen| {
            foreseen.obstacle.is_none() && gone.contains(foreseen.change.key.as_str())
        };
        if rollback.aliases.iter().any(goes_elsewhere) {
            ways.push(format!(
                "To take it back wherever that can be done: {}",
                restricted(&gone, " --force")
            ));
        }
        Ok(ways)
    }

    /// An alias that the release created has no earlier version, and may have got callers since.
    async fn refusal_of_created(&self, rollback: &Rollback) -> Result<Option<String>> {
        let nothing_moves = !rollback.aliases.iter().any(Foreseen::moves);
        let mut left = rollback
            .aliases
            .iter()
            .filter(|foreseen| foreseen.is_left());
        let meant = left.find(|foreseen| {
            rollback.rejects(&foreseen.change) || (rollback.rejected.is_empty() && nothing_moves)
        });
        let (Some(Foreseen { change, .. }), Some(undone)) = (meant, &rollback.undone) else {
            return Ok(None);
        };
        let id = &undone.id;
        let argument = self.argument(&change.alias).await?;
        let record = self.record_of(&change.alias).await?;
        let deletion = if !record.claims.is_empty() {
            "A stack manages it, so only that stack can delete it.".to_owned()
        } else if let Some(freeze) = record.freeze_at(self.now()) {
            format!("It cannot be deleted, as it is {freeze}.")
        } else {
            let delete = self.command(&format!("rollback {id} --only {} --force", change.key));
            format!("To delete it, and fail its callers: {delete}")
        };
        Ok(Some(format!(
            "release {id} created {}, so it has no earlier version, and nothing was done.\n  \
             To move it to another version: {}\n  {deletion}",
            self.alias_label(&change.alias),
            self.command(&format!("rollback {argument} --to VERSION")),
        )))
    }
}

fn is_blocked(foreseen: &Foreseen, force: bool) -> bool {
    match foreseen.obstacle {
        Some(Obstacle::Moved(_) | Obstacle::Locked(_)) => true,
        Some(Obstacle::Gone(_)) => !force,
        Some(Obstacle::Unread(_)) | None => false,
    }
}
