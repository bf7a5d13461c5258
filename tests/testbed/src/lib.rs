//! A local AWS for the end-to-end tests and the demo: the emulator, with template.yaml deployed on it, and a proxy
//! between the built binaries and everything they talk to. docs/contributing/testing.md has the picture.
//!
//! # Writing a test
//!
//! Add a module to tests/e2e. `cargo xtask test NAME` builds the binaries and runs it; plain `cargo test` runs
//! whatever binaries were built last.
//!
//! ```no_run
//! use serde_json::json;
//! use testbed::Testbed;
//!
//! # async fn a_lost_reply_still_moves_the_alias() {
//! let bed = Testbed::start().await;
//! let orders = bed.function("orders", "return 'one'").await;
//! let lost = bed.on("lambda:CreateAlias").about(orders.name()).lose_reply();
//!
//! // A hand-made request, which can be repeated, delayed or malformed...
//! let create = bed.request("alias-resource", json!({"FunctionName": orders.name(), "Name": "live"}));
//! let reply = create.send().await.succeeded();
//! assert_eq!(reply.attribute("Version"), "1");
//! assert_eq!(orders.alias("live").await.unwrap().version, "1");
//! lost.assert_fired();
//!
//! // ...or a real stack.
//! let template = "
//! Parameters:
//!   Function: {Type: String}
//! Resources:
//!   Smoke:
//!     Type: Custom::LambdaInvoke
//!     Properties:
//!       ServiceToken: !ImportValue lambda-release-InvokeToken
//!       FunctionName: !Ref Function";
//! bed.stack("app").deploy(template, &[("Function", orders.name())]).await.unwrap();
//! assert_eq!(orders.runs().len(), 1);
//! assert_eq!(bed.calls_to("lambda:InvokeFunction").len(), 1);
//! # }
//! ```
//!
//! # What a test owns
//!
//! All tests of a process share one emulator and one backend, named `lambda-release`. Each [`Testbed`] has its own
//! prefix for names, and owns every invocation of a binary whose event it sent or that holds that prefix, and the
//! executions that those start. Its calls, logs, faults and quota concern only these. What a test does through
//! [`Site`]'s clients goes straight to the emulator, and is neither recorded nor restricted.
//!
//! # What every test checks
//!
//! Dropping a [`Testbed`] fails the test if a call was not allowed by the caller's role, if a secret reached a log,
//! Step Functions, an artifact or the command line's output, if a reply was malformed, or if a fault never fired.
//! Helpers panic when the emulator refuses them.

mod backend;
mod bed;
mod cli;
pub mod codepipeline;
mod emulator;
mod function;
mod iam;
mod organization;
mod proxy;
mod request;
mod setup;
mod site;
mod stack;
mod support;

pub use backend::{BINARIES, Backend};
pub use bed::Testbed;
pub use cli::{Cli, CliOutput, RunningCli};
pub use emulator::{Emulator, tool};
pub use function::{Alias, Function, Run};
pub use lambda_rules::{Switches, invoke::START_ERRORS};
pub use proxy::loopback_client;
pub use proxy::{Answer, Call, Fault, Invocation, Trap};
pub use request::{Reply, Request};
pub use site::{Alarm, Invoked, Site};
pub use stack::Stack;
pub use support::{eventually, repository, unzip, zip};

/// The backend's account. Neither it nor the Region is that of the samples in events/, as a user's would not be.
pub const ACCOUNT: &str = "135792468013";
/// The backend's Region.
pub const REGION: &str = "us-west-2";
/// The shared backend's `SpokeRoleName`.
pub const SPOKE_ROLE: &str = "lambda-release-spoke";
/// The shared backend's `ExternalId`.
pub const EXTERNAL_ID: &str = "testbed-external-id";
/// Part of every reply address, secret key and target's environment. Whatever holds it counts as a secret.
pub const SECRET: &str = "do-not-disclose";
