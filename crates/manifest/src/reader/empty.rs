//! Keys with no value.
//!
//! A key is left empty when its only item is commented out, or a script's variable is unset. Read as absent, `Steps:`
//! would release all at once, and `Version:` would publish. So an empty key is refused unless it is listed here, which
//! also makes a new key safe until someone decides otherwise.

pub(super) const REFUSAL: &str = "expected a value, found nothing: a key that is empty could drop a safeguard. Fill it in, or remove it";

/// Leaving one of these out makes nothing bolder, or is refused for a reason of its own.
const HARMLESS: &[&str] = &[
    "$schema",
    "AccountId",
    "Adopt",
    "Attributes",
    "Canary",
    "Description",
    "Function",
    "FunctionName",
    "IgnoreAlarmsAtStart",
    "IgnoreLogs",
    "KeepVersions",
    "Name",
    "OrganizationalUnit",
    "Outputs",
    "Parameters",
    "Payload",
    "ProvisionedConcurrencyConfig",
    "Region",
    "Tag",
    "Tags",
    "TenantId",
    "VersionDeletionPolicy",
    "VersionDescription",
];

pub(super) fn is_harmless(key: &str) -> bool {
    HARMLESS.contains(&key)
}
