//! The resource types that the macro is about.

pub const FUNCTION: &str = "AWS::Lambda::Function";
pub const NESTED_STACK: &str = "AWS::CloudFormation::Stack";

pub const VERSION: &str = "Custom::LambdaVersion";
pub const ALIAS: &str = "Custom::LambdaAlias";
pub const INVOKE: &str = "Custom::LambdaInvoke";
pub const RELEASE: &str = "Custom::LambdaRelease";

/// Those that the backend serves.
pub const OURS: [&str; 4] = [VERSION, ALIAS, INVOKE, RELEASE];
