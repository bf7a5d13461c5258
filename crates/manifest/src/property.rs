//! Keys and spellings, for code that must read a resource's properties before CloudFormation has resolved them.

pub const ACCOUNTS: &str = "Accounts";
pub const ADOPT: &str = "Adopt";
pub const AFTER_TRAFFIC: &str = "AfterTraffic";
pub const ALARMS: &str = "Alarms";
pub const ALIAS: &str = "Alias";
pub const ALLOW_LATEST: &str = "AllowLatest";
pub const ATTRIBUTES: &str = "Attributes";
pub const BEFORE_TRAFFIC: &str = "BeforeTraffic";
pub const CREATE_ONLY: &str = "CreateOnly";
pub const EXCLUDE: &str = "Exclude";
pub const FUNCTION_NAME: &str = "FunctionName";
pub const FUNCTIONS: &str = "Functions";
pub const NAME: &str = "Name";
pub const ROUTE_EVENTS: &str = "RouteEvents";
pub const SERVICE_TIMEOUT: &str = "ServiceTimeout";
pub const SERVICE_TOKEN: &str = "ServiceToken";
pub const STACK_NAME: &str = "StackName";
pub const TARGETS: &str = "Targets";
pub const TRIGGERS: &str = "Triggers";
pub const WAVES: &str = "Waves";

/// Any one of these makes a release a fleet's.
pub const FLEET: [&str; 3] = [ACCOUNTS, TARGETS, WAVES];

/// What a release can return for each function, after its key and a dot.
pub const FUNCTION_ATTRIBUTES: [&str; 3] = ["Version", "VersionArn", "AliasArn"];

/// Whether what a user wrote is this key or fixed word.
pub fn same_key(written: &str, key: &str) -> bool {
    written.trim().eq_ignore_ascii_case(key)
}

pub fn boolean(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}
