//! What a plan may need that an older backend lacks. Such a backend would ignore the setting, so it is never sent one.

use strum::{Display, VariantNames};

use crate::{Failure, FailureCode};

/// Its name is stored with a release, and listed in template.yaml's output `Features`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantNames)]
pub enum Feature {
    TenantId,
    /// Also `approve` and `promote`.
    Approval,
    Analysis,
    /// `Canary: false`.
    Canary,
    /// `rollback --only` and `--force`.
    RollbackOptions,
    Freeze,
    /// `list`, and finding a release by the start of its id.
    List,
}

/// What this backend has.
pub const FEATURES: &[&str] = Feature::VARIANTS;

/// Refuses work that needs a feature which is not `offered`.
pub fn check_features(needed: &[String], offered: &[&str]) -> Result<(), Failure> {
    let missing: Vec<_> = needed
        .iter()
        .map(String::as_str)
        .filter(|name| !offered.contains(name))
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    let message = format!(
        "this needs {}, which the backend does not have",
        missing.join(" and ")
    );
    Err(Failure::new(FailureCode::Unsupported, message).advise(
        "Upgrade the backend: deploy the template.yaml that came with your lambda-release command",
    ))
}
