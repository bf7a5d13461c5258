//! What a release is to do. A plan never changes.

use serde::{Deserialize, Serialize};

use crate::{
    AliasChange, AliasId, AliasSettings, Fleet, Invocation, Manifest, Purpose, Routing, Samples,
    Selection, Traffic, is_default,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase", deny_unknown_fields)]
pub enum Plan {
    Release(Box<Manifest>),
    /// A rollback: puts back, at once, what another release found before it wrote.
    Restore {
        release: String,
        /// Also drops the owner's claims on those aliases.
        unclaim: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        options: RollbackOptions,
    },
    /// A rollback to given versions, at once. It holds the code that each alias leaves.
    Return {
        aliases: Vec<Return>,
    },
    /// Drops the owner's claims, or just one, and deletes the aliases that this leaves unowned.
    Remove {
        only: Option<AliasId>,
    },
    /// Invokes a function once for each target.
    Invoke(Box<Invocation>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Release,
    Restore,
    Remove,
    Invoke,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default, deny_unknown_fields)]
pub struct RollbackOptions {
    /// The keys or function names to take back. Empty means all.
    pub only: Vec<String>,
    /// Also takes back aliases that have moved since, and deletes those that the release created.
    pub force: bool,
    /// The function that the person rejected. The others only go back with it. `None` rejects them all.
    pub named: Option<String>,
    /// The release had not ended when the person asked, so its code is held whether it lands or not.
    pub while_running: bool,
    /// The watch takes back just these, and holds only the code of `named`. Empty means all.
    pub aliases: Vec<AliasId>,
}

/// One alias of a [`Plan::Return`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct Return {
    pub key: String,
    pub alias: AliasId,
    pub version: String,
    /// Lower ranks go first.
    pub rank: u32,
    /// Where the alias must still be. `None` takes it from wherever it is.
    pub from: Option<Routing>,
}

/// A custom resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Owner {
    pub stack_id: String,
    pub logical_id: String,
}

impl Plan {
    /// A rollback of all that `release` moved.
    pub fn restore(release: impl Into<String>) -> Self {
        Self::Restore {
            release: release.into(),
            unclaim: false,
            options: RollbackOptions::default(),
        }
    }

    pub fn is_forced(&self) -> bool {
        matches!(
            self,
            Self::Restore {
                options: RollbackOptions { force: true, .. },
                ..
            }
        )
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Release(_) => Kind::Release,
            Self::Restore { .. } | Self::Return { .. } => Kind::Restore,
            Self::Remove { .. } => Kind::Remove,
            Self::Invoke(_) => Kind::Invoke,
        }
    }

    /// Whether it drops its owner's claims.
    pub fn unclaims(&self) -> bool {
        matches!(
            self,
            Self::Remove { .. } | Self::Restore { unclaim: true, .. }
        )
    }

    /// All at once and unchecked, unless the plan is a release.
    pub fn traffic(&self) -> &Traffic {
        static ALL_AT_ONCE: std::sync::LazyLock<Traffic> =
            std::sync::LazyLock::new(Traffic::default);
        match self {
            Self::Release(manifest) => &manifest.traffic,
            Self::Restore { .. } | Self::Return { .. } | Self::Remove { .. } | Self::Invoke(_) => {
                &ALL_AT_ONCE
            }
        }
    }

    /// Empty, unless the plan is a release.
    pub fn selection(&self) -> &Selection {
        static NONE: Selection = Selection {
            functions: Vec::new(),
            stack: None,
            exclude: Vec::new(),
        };
        match self {
            Self::Release(manifest) => &manifest.selection,
            Self::Restore { .. } | Self::Return { .. } | Self::Remove { .. } | Self::Invoke(_) => {
                &NONE
            }
        }
    }

    /// Leaves out whatever was to be sent to a function, or expected of it.
    pub fn forget_payloads(&mut self) {
        match self {
            Self::Release(manifest) => {
                let traffic = &mut manifest.traffic;
                traffic
                    .samples
                    .values_mut()
                    .for_each(Samples::forget_events);
                for hook in traffic
                    .before_traffic
                    .iter_mut()
                    .chain(&mut traffic.after_traffic)
                {
                    hook.payload = None;
                    hook.expect.clear();
                }
            }
            Self::Invoke(invocation) => invocation.forget_payloads(),
            Self::Restore { .. } | Self::Return { .. } | Self::Remove { .. } => {}
        }
    }

    /// Takes the fleet out. It is stored apart, as it can be large and is needed only once.
    pub fn take_fleet(&mut self) -> Option<Fleet> {
        match self {
            Self::Release(manifest) => manifest.fleet.take(),
            Self::Invoke(invocation) => invocation.fleet.take(),
            Self::Restore { .. } | Self::Return { .. } | Self::Remove { .. } => None,
        }
    }
}

impl RollbackOptions {
    pub fn covers(&self, change: &AliasChange) -> bool {
        let is_named = self.only.is_empty() || self.only.iter().any(|name| change.is_named(name));
        is_named && (self.aliases.is_empty() || self.aliases.contains(&change.alias))
    }
}

impl Return {
    pub fn change(&self) -> AliasChange {
        let purpose = Purpose::Restore {
            from: self.from.iter().cloned().map(Some).collect(),
            to: Some(Routing::to(&self.version)),
        };
        let settings = AliasSettings::of_alias(&self.alias.name);
        AliasChange::new(
            self.key.clone(),
            self.alias.clone(),
            self.rank,
            settings,
            purpose,
        )
    }
}
