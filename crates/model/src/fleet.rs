//! Accounts and waves as written, before expansion.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::{Origin, Parameters};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct Fleet {
    pub accounts: Vec<AccountGroup>,
    /// Empty means all of `accounts`, in one wave.
    pub waves: Vec<Vec<WaveEntry>>,
}

/// One entry of `Accounts`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct AccountGroup {
    pub origin: Origin,
    pub members: Members,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "IndexSet::is_empty")]
    pub tags: IndexSet<String>,
    #[serde(default, skip_serializing_if = "IndexSet::is_empty")]
    pub regions: IndexSet<String>,
    #[serde(default, skip_serializing_if = "Parameters::is_empty")]
    pub parameters: Parameters,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase", deny_unknown_fields)]
pub enum Members {
    Account(String),
    Unit {
        id: String,
        exclude: BTreeSet<String>,
    },
}

/// One entry of a wave's `Targets`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct WaveEntry {
    pub origin: Origin,
    pub selector: Selector,
    #[serde(default, skip_serializing_if = "IndexSet::is_empty")]
    pub regions: IndexSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Selector {
    Tag(String),
    Name(String),
    Account(String),
    Unit(String),
}

impl Fleet {
    /// The organizational units whose active accounts expansion needs.
    pub fn units(&self) -> Vec<String> {
        let listed = self
            .accounts
            .iter()
            .filter_map(|group| match &group.members {
                Members::Unit { id, .. } => Some(id),
                Members::Account(_) => None,
            });
        let targeted = self
            .waves
            .iter()
            .flatten()
            .filter_map(|target| match &target.selector {
                Selector::Unit(id) => Some(id),
                _ => None,
            });
        listed
            .chain(targeted)
            .collect::<IndexSet<_>>()
            .into_iter()
            .cloned()
            .collect()
    }

    pub fn forget_parameters(&mut self) {
        for group in &mut self.accounts {
            group.parameters.clear();
        }
    }

    /// As written. Expansion gives fewer if a wave only repeats earlier ones.
    pub fn wave_count(&self) -> usize {
        self.waves.len().max(1)
    }
}
