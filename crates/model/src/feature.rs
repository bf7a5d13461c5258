//! What a plan may need that an older backend lacks. Such a backend would ignore the setting, so it is never sent one.

use crate::{Failure, FailureCode};

/// template.yaml's output `Features` lists the same names.
pub const FEATURES: [&str; 1] = [TENANT_ID];

pub const TENANT_ID: &str = "TenantId";

/// Refuses work that needs a feature which is not `offered`.
pub fn check_features(needed: &[String], offered: &[&str]) -> Result<(), Failure> {
    let missing: Vec<_> = needed.iter().map(String::as_str).filter(|name| !offered.contains(name)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let message = format!("this needs {}, which the backend does not have", missing.join(" and "));
    Err(Failure::new(FailureCode::Unsupported, message)
        .advise("Upgrade the backend: deploy the template.yaml that came with your lambda-release command"))
}
