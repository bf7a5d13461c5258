//! What a release is to do. A plan never changes.

use serde::{Deserialize, Serialize};

use crate::{AliasId, Feature, Fleet, Invocation, Manifest, Traffic};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
pub enum Plan {
    Release(Box<Manifest>),
    /// A rollback: puts back, at once, what another release found before it wrote.
    Restore {
        release: String,
        /// Also drops the owner's claims on those aliases.
        unclaim: bool,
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

/// A custom resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Owner {
    pub stack_id: String,
    pub logical_id: String,
}

impl Plan {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Release(_) => Kind::Release,
            Self::Restore { .. } => Kind::Restore,
            Self::Remove { .. } => Kind::Remove,
            Self::Invoke(_) => Kind::Invoke,
        }
    }

    /// The names of the [`Feature`]s that a backend must have to carry it out.
    pub fn features(&self) -> Vec<String> {
        let traffic = self.traffic();
        let mut hooks = traffic.before_traffic.iter().chain(&traffic.after_traffic);
        let invokes_tenant = matches!(self, Self::Invoke(invocation) if invocation.tenant_id.is_some());
        let needs = [(Feature::TenantId, invokes_tenant || hooks.any(|hook| hook.tenant_id.is_some()))];
        needs.into_iter().filter(|(_, needed)| *needed).map(|(feature, _)| feature.to_string()).collect()
    }

    /// Whether it drops its owner's claims.
    pub fn unclaims(&self) -> bool {
        matches!(self, Self::Remove { .. } | Self::Restore { unclaim: true, .. })
    }

    /// All at once and unchecked, unless the plan is a release.
    pub fn traffic(&self) -> &Traffic {
        static ALL_AT_ONCE: std::sync::LazyLock<Traffic> = std::sync::LazyLock::new(Traffic::default);
        match self {
            Self::Release(manifest) => &manifest.traffic,
            Self::Restore { .. } | Self::Remove { .. } | Self::Invoke(_) => &ALL_AT_ONCE,
        }
    }

    /// Takes the fleet out. It is stored apart, as it can be large and is needed only once.
    pub fn take_fleet(&mut self) -> Option<Fleet> {
        match self {
            Self::Release(manifest) => manifest.fleet.take(),
            Self::Invoke(invocation) => invocation.fleet.take(),
            Self::Restore { .. } | Self::Remove { .. } => None,
        }
    }
}
