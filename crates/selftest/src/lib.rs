//! Proves a deployed backend from outside, through real scratch stacks. docs/contributing/selftest.md has each check.
//!
//! It knows only what a user knows: the backend's exports and parameters, a stack's events, and what Lambda says of an
//! alias. It shares no code with the release engine, so that it cannot share the engine's mistakes.
//!
//! Stacks run side by side, and the checks of one stack in order. Then every stack is deleted, whatever happened.

mod account;
mod backend;
mod checks;
mod function;
mod function_url;
mod names;
mod operation;
mod outcome;
mod removal;
mod scratch;
mod telemetry;
mod template;
mod wait;

use std::cell::Cell;

use aws_sdk_cloudformation::types::Stack;
use aws_types::SdkConfig;
use futures::{StreamExt, stream};

use account::Account;
use checks::{Check, STACKS};
use names::Names;
use outcome::Stop;
pub use outcome::{Finding, Outcome};
pub use removal::Leftovers;
use scratch::Scratch;
pub use template::Template;

/// A stack keeps two functions busy at most, and a new account may run only ten at once.
const STACKS_AT_ONCE: usize = 4;

/// One run. Nothing exists until [`Selftest::run`].
pub struct Selftest {
    account: Account,
    provisioned_concurrency: bool,
    stacks: Vec<(Names, &'static [Check])>,
}

impl Selftest {
    pub fn new(
        config: &SdkConfig,
        backend: &Stack,
        provisioned_concurrency: bool,
    ) -> Result<Self, String> {
        let account = Account::new(config, backend)?;
        let run = fastrand::u32(..);
        let mut stacks = Vec::new();
        for (purpose, checks) in STACKS {
            let names = Names::new(&account.backend.function_prefix, run, purpose)?;
            stacks.push((names, checks));
        }
        Ok(Self {
            account,
            provisioned_concurrency,
            stacks,
        })
    }

    /// What a run would do, for the user to agree to.
    pub fn notice(&self) -> String {
        let backend::TestedBackend { name, place, .. } = &self.account.backend;
        let stacks = self.stack_names().join("\n  ");
        let cost = if self.provisioned_concurrency {
            "One alias gets provisioned concurrency. Expect half an hour and a few cents."
        } else {
            "Expect twenty minutes and a few cents."
        };
        format!(
            "To test the backend {name} in {place}, this creates these stacks and then deletes them:\n  {stacks}\n\
             Each has a Lambda function, a role and a log group. Some add an alarm, a queue, an SSM parameter or a private URL.\n\
             Some releases fail on purpose, and show in the backend's history, metrics and notifications.\n{cost}"
        )
    }

    /// Runs the checks until they end or `interrupt` does, and then cleans up. `progress` hears of each as it ends.
    pub async fn run(
        &self,
        interrupt: impl Future<Output = ()>,
        progress: impl Fn(&Finding),
    ) -> Vec<Finding> {
        let interrupted = Cell::new(false);
        let listen = async {
            interrupt.await;
            interrupted.set(true);
            std::future::pending().await
        };
        tokio::select! {
            findings = self.check_and_clean_up(&interrupted, &progress) => findings,
            never = listen => never,
        }
    }

    async fn check_and_clean_up(
        &self,
        interrupted: &Cell<bool>,
        progress: &impl Fn(&Finding),
    ) -> Vec<Finding> {
        let stacks = self.stacks.iter().enumerate();
        let stacks = stacks.map(async |(position, (names, checks))| {
            let scratch = Scratch {
                account: &self.account,
                names,
                interrupted,
            };
            (position, self.check(&scratch, checks, progress).await)
        });
        let mut by_stack: Vec<_> = stream::iter(stacks)
            .buffer_unordered(STACKS_AT_ONCE)
            .collect()
            .await;
        by_stack.sort_by_key(|(position, _)| *position);
        let clean_up = removal::remove_all(&self.account, &self.stack_names()).await;
        by_stack
            .into_iter()
            .flat_map(|(_, findings)| findings)
            .chain([clean_up])
            .collect()
    }

    /// Each check starts from what the one before left, so a failure skips the rest.
    async fn check(
        &self,
        scratch: &Scratch<'_>,
        checks: &[Check],
        progress: &impl Fn(&Finding),
    ) -> Vec<Finding> {
        let mut findings: Vec<Finding> = Vec::new();
        for check in checks {
            let failed = findings
                .iter()
                .find(|finding| finding.outcome == Outcome::Failed);
            let blocked =
                failed.map(|failed| format!("it needs the check {}, which failed", failed.name));
            let verdict = match blocked.or_else(|| self.reason_to_skip(*check)) {
                Some(reason) => Err(Stop::Skipped(reason)),
                None => check.run(scratch).await,
            };
            let finding = Finding::new(check.name(), verdict);
            progress(&finding);
            findings.push(finding);
        }
        findings
    }

    fn reason_to_skip(&self, check: Check) -> Option<String> {
        let reason = match check {
            Check::Macro if self.account.backend.macro_name.is_empty() => {
                "the backend has no macro"
            }
            Check::ProvisionedConcurrency if !self.provisioned_concurrency => {
                "it needs --provisioned-concurrency"
            }
            _ => return None,
        };
        Some(reason.to_owned())
    }

    fn stack_names(&self) -> Vec<String> {
        let needed = |checks: &[Check]| {
            checks
                .iter()
                .any(|check| self.reason_to_skip(*check).is_none())
        };
        self.stacks
            .iter()
            .filter(|(_, checks)| needed(checks))
            .map(|(names, _)| names.stack.clone())
            .collect()
    }
}
