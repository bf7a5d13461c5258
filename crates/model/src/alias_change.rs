//! One alias in one release.

use serde::{Deserialize, Serialize};

use crate::{
    AliasId, AliasSettings, AliasState, Analysis, Held, Routing, Step, Tracked, is_default,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct AliasChange {
    pub key: String,
    pub alias: AliasId,
    /// Lower ranks move first and are undone last.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rank: u32,
    pub settings: AliasSettings,
    #[serde(default, skip_serializing_if = "is_default")]
    pub purpose: Purpose,
    #[serde(default, skip_serializing_if = "is_default")]
    pub choice: Choice,
    /// That of the version that it goes to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub code_sha256: Option<String>,
    /// That of the version that it leaves.
    #[serde(default, skip_serializing_if = "is_default")]
    pub old_code_sha256: Option<String>,
    /// How the two versions differ, in words that hold no variable's value. `None` if there are not two.
    #[serde(default, skip_serializing_if = "is_default")]
    pub differences: Option<String>,
    /// The hold that keeps it back.
    #[serde(default, skip_serializing_if = "is_default")]
    pub held: Option<Held>,
    /// The release knows that it has nothing to write, and has let go of the alias.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stays: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tracked: Tracked,
    #[serde(default, skip_serializing_if = "is_default")]
    pub concurrency: Concurrency,
    #[serde(default, skip_serializing_if = "is_default")]
    pub undo: Option<UndoResult>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub pruning: Pruning,
    #[serde(default, skip_serializing_if = "is_default")]
    pub warning: Option<String>,
    /// It went back, and was unlocked while others were still being tried.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unlocked: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
pub enum Purpose {
    /// To the version that the settings name.
    #[default]
    Advance,
    /// Back to `to`, if the alias is still in one of the states `from`, or in any if that is empty. `None` is no alias.
    Restore {
        from: Vec<Option<Routing>>,
        to: Option<Routing>,
    },
    /// Nowhere: it is in the release for its claim.
    Stay,
}

/// How far the release is with choosing where the alias goes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Choice {
    #[default]
    Open,
    /// The version exists, but cannot take traffic yet.
    Starting(Routing),
    Made(Destination),
}

/// Where the release means to leave an alias.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Destination {
    Point(Routing),
    Delete,
    Keep,
}

/// The alias's provisioned concurrency.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Concurrency {
    /// What it had before the release.
    pub found: u32,
    pub setting: Setting,
}

/// How far the release is with the amount that the settings name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Setting {
    /// Nothing has been written, or it has been put back.
    #[default]
    Untouched,
    /// The alias had that amount already.
    AlreadyThere,
    /// A write may have been sent.
    Sent,
    Ready,
}

/// What became of an alias that did not simply move forward.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum UndoResult {
    Restored,
    /// Someone else pointed it here, or deleted it.
    TakenOver(Option<Routing>),
    /// Putting it back was refused, for this reason.
    Refused(String),
    /// As `Refused`, but the cause may pass.
    Retrying(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Pruning {
    /// Every version below this one has been dealt with.
    pub below: u64,
    pub deleted: u32,
}

/// What one write is to make of an alias.
#[derive(Clone, Debug, PartialEq)]
pub struct Goal {
    /// `None`: deleted.
    pub routing: Option<Routing>,
    /// `None`: left as it is.
    pub description: Option<String>,
}

impl AliasChange {
    pub fn new(
        key: String,
        alias: AliasId,
        rank: u32,
        settings: AliasSettings,
        purpose: Purpose,
    ) -> Self {
        Self {
            key,
            alias,
            rank,
            settings,
            purpose,
            choice: Choice::Open,
            code_sha256: None,
            old_code_sha256: None,
            differences: None,
            held: None,
            stays: false,
            tracked: Tracked::default(),
            concurrency: Concurrency::default(),
            undo: None,
            pruning: Pruning::default(),
            warning: None,
            unlocked: false,
        }
    }

    /// Records the alias as the release finds it. A description is kept only if the release may have to put it back.
    pub fn find(&mut self, mut alias: Option<AliasState>) {
        let may_delete = matches!(
            self.purpose,
            Purpose::Stay | Purpose::Restore { to: None, .. }
        );
        let may_replace = self.settings.description.is_some() || may_delete;
        if let Some(alias) = &mut alias
            && !may_replace
        {
            alias.description.clear();
        }
        self.tracked = Tracked::found(alias);
    }

    /// Records the alias as Lambda now has it. Someone else's description is only noted, so the record cannot grow.
    pub fn see(&mut self, mut alias: Option<AliasState>) {
        let before = self
            .tracked
            .before
            .as_ref()
            .map(|before| &before.description);
        if let Some(AliasState { description, .. }) = &mut alias {
            match &self.settings.description {
                None => *description = before.cloned().unwrap_or_default(),
                Some(ours) if description == ours || Some(&*description) == before => {}
                Some(_) => *description = "(someone else's)".to_owned(),
            }
        }
        self.tracked.current = alias;
    }

    pub fn find_concurrency(&mut self, found: u32) {
        let is_there = self.settings.provisioned_concurrency == Some(found);
        let setting = if is_there {
            Setting::AlreadyThere
        } else {
            Setting::Untouched
        };
        self.concurrency = Concurrency { found, setting };
    }

    /// Where the alias pointed before the release.
    pub fn before(&self) -> Option<&Routing> {
        self.tracked.before.as_ref().map(|before| &before.routing)
    }

    /// Where it points as far as the release's own writes go.
    pub fn now(&self) -> Option<&Routing> {
        self.tracked
            .current
            .as_ref()
            .map(|current| &current.routing)
    }

    /// Where it pointed when the release last wrote or read it.
    pub fn last_seen(&self) -> Option<&Routing> {
        match &self.undo {
            Some(UndoResult::TakenOver(theirs)) => theirs.as_ref(),
            _ => self.now(),
        }
    }

    /// Where it points if the release lands.
    pub fn after(&self) -> Option<&Routing> {
        match &self.choice {
            Choice::Starting(routing) | Choice::Made(Destination::Point(routing)) => Some(routing),
            Choice::Made(Destination::Delete) => None,
            Choice::Made(Destination::Keep) | Choice::Open => self.before(),
        }
    }

    /// The main version if the release lands.
    pub fn version(&self) -> Option<&str> {
        self.after().map(|routing| routing.version.as_str())
    }

    /// The version that served most calls before the release. A canary takes its traffic from this one.
    pub fn old_version(&self) -> Option<&str> {
        self.before().map(Routing::busiest)
    }

    /// Whether `name` is its key or its function's name.
    pub fn is_named(&self, name: &str) -> bool {
        self.key == name || self.alias.function == name
    }

    pub fn moves_traffic(&self) -> bool {
        self.after() != self.before()
    }

    /// Whether the alias has traffic on another version, which a step can divide.
    pub fn splits(&self) -> bool {
        let Some((before, after)) = self.before().zip(self.after()) else {
            return false;
        };
        // A step could overshoot a lasting weight that only changes.
        let only_reweights = before.version == after.version && after.busiest() != after.version;
        before.busiest() != after.version && !only_reweights
    }

    /// Whether the steps, with their waits and approvals, must be gone through before it reaches its destination.
    pub fn waits_for_steps(&self) -> bool {
        self.before().is_some() && self.moves_traffic()
    }

    /// Whether it takes the partial steps.
    pub fn has_canary(&self) -> bool {
        self.splits() && !self.settings.no_canary
    }

    /// The settings that its canary is judged by, if it has a canary and that is judged.
    pub fn analysis(&self) -> Option<&Analysis> {
        if self.has_canary() {
            self.settings.analysis.as_ref()
        } else {
            None
        }
    }

    /// Whether the release answers for where the alias points, even if that is where it found it.
    pub fn is_managed(&self) -> bool {
        matches!(self.choice, Choice::Made(Destination::Point(_)))
    }

    pub fn is_taken_over(&self) -> bool {
        matches!(self.undo, Some(UndoResult::TakenOver(_)))
    }

    /// Whether its destination is chosen, and it is there already in every respect.
    pub fn needs_no_write(&self) -> bool {
        let is_chosen = matches!(self.choice, Choice::Made(_));
        let is_there = self
            .goal_at(None)
            .is_none_or(|goal| self.has_reached(&goal));
        is_chosen && is_there && self.pending_concurrency().is_none()
    }

    /// Whether anything that the release wrote may still stand.
    pub fn is_written(&self) -> bool {
        !self.has_reached(&self.undo_goal()) || self.concurrency.is_written()
    }

    /// The provisioned concurrency that is still to be set, or to become ready.
    pub fn pending_concurrency(&self) -> Option<u32> {
        let is_pending = matches!(self.concurrency.setting, Setting::Untouched | Setting::Sent);
        if is_pending && self.is_managed() {
            self.settings.provisioned_concurrency
        } else {
            None
        }
    }

    /// Where the alias is to be at a partial step, or at the end. A new alias is created at the first step.
    pub fn goal_at(&self, step: Option<&Step>) -> Option<Goal> {
        let after = match &self.choice {
            Choice::Open | Choice::Starting(_) | Choice::Made(Destination::Keep) => return None,
            Choice::Made(Destination::Delete) => {
                return Some(Goal {
                    routing: None,
                    description: None,
                });
            }
            Choice::Made(Destination::Point(after)) => after,
        };
        if let Some(step) = step
            && let Some(old) = self.old_version()
        {
            if !self.has_canary() {
                return None;
            }
            let routing = Routing::split(old, &after.version, step.weight);
            return Some(Goal {
                routing: Some(routing),
                description: None,
            });
        }
        // Lambda refuses provisioned concurrency for an alias that has weights.
        let unweighted = self.pending_concurrency().is_some_and(|wanted| wanted > 0);
        let routing = if unweighted {
            Routing::to(&after.version)
        } else {
            after.clone()
        };
        Some(Goal {
            routing: Some(routing),
            description: self.settings.description.clone(),
        })
    }

    /// The alias as it was, with its description if the release replaces that or deletes the alias.
    pub fn undo_goal(&self) -> Goal {
        let is_replaced =
            self.settings.description.is_some() || self.choice == Choice::Made(Destination::Delete);
        let description = match &self.tracked.before {
            Some(before) if is_replaced => Some(before.description.clone()),
            Some(_) | None => None,
        };
        Goal {
            routing: self.before().cloned(),
            description,
        }
    }

    /// Whether the alias looks like `goal`, though a write may still be on its way.
    pub fn looks_like(&self, goal: &Goal) -> bool {
        let is_described = match (&self.tracked.current, &goal.description) {
            (Some(current), Some(wanted)) => current.description == *wanted,
            _ => true,
        };
        self.now() == goal.routing.as_ref() && is_described
    }

    pub fn has_reached(&self, goal: &Goal) -> bool {
        self.tracked.unconfirmed().is_empty() && self.looks_like(goal)
    }

    /// The same change in a later release.
    pub fn again(&self) -> Self {
        Self::new(
            self.key.clone(),
            self.alias.clone(),
            self.rank,
            self.settings.clone(),
            self.purpose.clone(),
        )
    }

    /// The change that takes this one back in a later release.
    pub fn reversed(&self, rank: u32) -> Self {
        let mut settings = AliasSettings::of_alias(&self.alias.name);
        let mut purpose = Purpose::Stay;
        if self.is_written() {
            let goal = self.undo_goal();
            purpose = Purpose::Restore {
                from: self.tracked.possible(),
                to: goal.routing,
            };
            settings.description = goal.description;
            settings.provisioned_concurrency = self.concurrency.to_restore();
        }
        Self::new(
            self.key.clone(),
            self.alias.clone(),
            rank,
            settings,
            purpose,
        )
    }
}

impl Concurrency {
    /// Whether a write of it may stand.
    pub fn is_written(&self) -> bool {
        matches!(self.setting, Setting::Sent | Setting::Ready)
    }

    /// The amount to put back, if the release may have changed it.
    pub fn to_restore(&self) -> Option<u32> {
        if self.is_written() {
            Some(self.found)
        } else {
            None
        }
    }

    /// Whether the alias has any, or has been given some.
    pub fn may_exist(&self) -> bool {
        self.found > 0 || self.is_written()
    }
}
