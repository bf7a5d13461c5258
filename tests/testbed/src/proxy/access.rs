//! Who is calling, and whether IAM would let them. The emulator enforces no policy.

use std::io::Write;
use std::sync::Arc;

use super::{Answer, Call, Proxy, Scope};
use crate::SPOKE_ROLE;
use crate::codepipeline::ARTIFACT_ACCESS_KEY;
use crate::support::elements;

/// Stands in place of a binary's name in the calls of an account's owner.
pub(crate) const OWNER: &str = "owner";

impl Proxy {
    /// Fills in who made the call, and returns its test. `None` for a target function's own calls.
    pub(super) fn identify(&self, call: &mut Call) -> Option<Arc<Scope>> {
        let world = self.world();
        if let Some(account) = world.sessions.get(&call.access_key) {
            call.account = account.clone();
        } else if call.access_key.len() == 12 && call.access_key.parse::<u64>().is_ok() {
            // As on the emulator, a key of twelve digits names its account.
            call.account = call.access_key.clone();
        }
        call.name();
        if call.service == "reply" {
            return Some(
                self.or_strays(
                    world
                        .addresses
                        .get(super::replies::token(call))
                        .map(|address| &address.scope),
                ),
            );
        }
        let agent = call
            .header("x-amz-user-agent")
            .filter(|agent| agent.contains("aws-sdk-rust"))?;
        if let Some(scope) = agent
            .split(' ')
            .find_map(|part| world.owners.get(part.strip_prefix("app/")?))
        {
            call.binary = OWNER.to_owned();
            return Some(self.or_strays(Some(scope)));
        }
        let process = agent
            .split(' ')
            .find_map(|part| world.processes.get(part.strip_prefix("app/")?));
        if let Some(process) = process {
            (call.binary, call.backend, call.pid) = (
                process.binary.clone(),
                process.backend.clone(),
                Some(process.pid),
            );
        }
        Some(self.or_strays(process.map(|process| &process.scope)))
    }

    /// Refuses and reports a call that the caller's role, or the spoke role that it assumed, does not allow.
    pub(super) fn deny(&self, scope: &Scope, call: &Call) -> Option<Answer> {
        if call.binary == OWNER || call.action == "sts:GetCallerIdentity" {
            return None;
        }
        let world = self.world();
        let assumed = world.sessions.contains_key(&call.access_key);
        // Replies are presigned, and artifacts use the job's own credentials.
        if call.service == "reply"
            || (call.service == "s3" && call.access_key == ARTIFACT_ACCESS_KEY)
        {
            return None;
        }
        let context = call.context();
        let (role, allowed) = if assumed {
            (
                "spoke-role",
                world.spokes[&call.account]
                    .1
                    .allows(&call.action, &call.resource, &context),
            )
        } else if let Some(caller) = scope
            .state()
            .caller
            .as_ref()
            .filter(|_| call.binary == crate::backend::CLI)
        {
            (
                "caller",
                caller.allows(&call.action, &call.resource, &context),
            )
        } else {
            let backend = world.backends.get(&call.backend);
            (
                &*call.binary,
                backend.is_some_and(|backend| {
                    backend.allows_in(&call.binary, &call.action, &call.resource, &context)
                }),
            )
        };
        if !allowed {
            scope.report(format!(
                "the role of {role:?} does not allow {} on {}",
                call.action, call.resource
            ));
            return Some(Answer::denied(call));
        }
        // `cargo xtask test` collects these, to check afterwards that no role holds an action that is never used.
        if let Some(path) = std::env::var_os("TESTBED_ACTIONS") {
            let mut file = std::fs::File::options()
                .create(true)
                .append(true)
                .open(path)
                .expect("a writable file");
            file.write_all(format!("{role} {}\n", call.action).as_bytes())
                .expect("a writable file");
        }
        None
    }

    /// The emulator lets anyone assume any role, even one that does not exist.
    pub(super) async fn assume_role(&self, scope: &Scope, call: &Call) -> Answer {
        let account = call.resource.split(':').nth(4).unwrap_or_default();
        let trusted = self.world().spokes.get(account).is_some_and(|(trust, _)| {
            call.resource.ends_with(&format!(":role/{SPOKE_ROLE}"))
                && trust.trusts(&call.account, call.body["ExternalId"].as_str())
        });
        if !trusted {
            return Answer::denied(call);
        }
        let answer = self.forward(call).await;
        let xml = String::from_utf8_lossy(&answer.body);
        self.world().sessions.extend(
            elements(&xml, "AccessKeyId")
                .iter()
                .map(|key| (key.to_string(), account.into())),
        );
        let secrets = ["SecretAccessKey", "SessionToken"]
            .into_iter()
            .flat_map(|tag| elements(&xml, tag));
        scope.state().secrets.extend(secrets.map(str::to_owned));
        answer
    }
}
