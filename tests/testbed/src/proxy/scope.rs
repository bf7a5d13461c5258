//! What the proxy knows of one test, and what it has found wrong there.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::fault::Rule;
use super::{Answer, Call, Invocation};
use crate::codepipeline::{ARTIFACT_SECRETS, CodePipeline};
use crate::{SECRET, unzip};

const CONTROL_PLANE_CALLS_A_SECOND: usize = 15;

pub(crate) struct Scope {
    pub id: uuid::Uuid,
    pub prefix: String,
    pub folder: PathBuf,
    pub codepipeline: CodePipeline,
    state: Mutex<State>,
}

#[derive(Default)]
pub(crate) struct State {
    pub closed: bool,
    pub calls: Vec<Call>,
    pub invocations: Vec<Arc<Mutex<Invocation>>>,
    pub executions: Vec<String>,
    pub replies: Vec<Value>,
    pub rules: Vec<Arc<Rule>>,
    pub deadlines: HashMap<String, Duration>,
    /// The recent control-plane calls of each account and Region, if the quota is enforced.
    pub quota: Option<HashMap<(String, String), VecDeque<Instant>>>,
    /// The Regions whose CloudWatch does not know log alarms.
    pub without_log_alarms: BTreeSet<String>,
    pub logs: lambda_rules::logs::LogService,
    pub secrets: Vec<String>,
    /// What the command line may do, in place of the operator policy.
    pub caller: Option<crate::iam::Policy>,
    claims: Vec<String>,
    expected: Vec<Value>,
    findings: BTreeSet<String>,
}

impl Scope {
    pub(super) fn new(run: &Path) -> Arc<Self> {
        let id = uuid::Uuid::new_v4();
        let prefix = format!("t{}", &id.to_string()[..8]);
        let folder = run.join("tmp").join(&prefix);
        std::fs::create_dir_all(&folder).expect("a writable target folder");
        let secrets = [SECRET]
            .into_iter()
            .chain(ARTIFACT_SECRETS)
            .map(str::to_owned)
            .collect();
        let state = State {
            secrets,
            claims: vec![prefix.clone()],
            ..State::default()
        };
        Arc::new(Self {
            id,
            prefix,
            folder,
            codepipeline: CodePipeline::default(),
            state: Mutex::new(state),
        })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state
            .lock()
            .unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    pub fn claim(&self, text: &str) {
        self.state().claims.push(text.to_owned());
    }

    pub fn expect_event(&self, event: &Value) {
        self.state().expected.push(event.clone());
    }

    /// Whether this test sent `event`. Each sending counts once, since another test may send the same.
    pub(super) fn sent(&self, event: &Value) -> bool {
        let opened = event["CodePipeline.job"]["id"]
            .as_str()
            .is_some_and(|job| self.codepipeline.opened(job));
        let expected = &mut self.state().expected;
        expected
            .iter()
            .position(|sent| sent == event)
            .map(|index| expected.remove(index))
            .is_some()
            || opened
    }

    pub(super) fn is_named_in(&self, event: &str) -> bool {
        self.state()
            .claims
            .iter()
            .any(|claim| event.contains(claim))
    }

    /// Returns the call's index.
    pub(super) fn record(&self, call: &Call) -> usize {
        if ["states", "events", "codepipeline", "s3", "reply"].contains(&call.service.as_str())
            && call.is_write()
        {
            let files = unzip(&call.bytes).unwrap_or_default();
            // A reply may carry a NoEcho result, but nothing that the testbed itself calls secret.
            let secrets = if call.service == "reply" {
                1
            } else {
                usize::MAX
            };
            for content in files
                .iter()
                .map(|(_, content)| &content[..])
                .chain([&call.bytes[..]])
            {
                self.look_for(secrets, &call.action, &String::from_utf8_lossy(content));
            }
        }
        let calls = &mut self.state().calls;
        calls.push(call.clone());
        calls.len() - 1
    }

    pub(super) fn throttle(&self, call: &Call) -> Option<Answer> {
        let mut state = self.state();
        let quota = state.quota.as_mut().filter(|_| call.is_control_plane())?;
        let recent = quota
            .entry((call.account.clone(), call.region.clone()))
            .or_default();
        recent.retain(|earlier| call.at.duration_since(*earlier) < Duration::from_secs(1));
        if recent.len() >= CONTROL_PLANE_CALLS_A_SECOND {
            return Some(Answer::throttled(call));
        }
        recent.push_back(call.at);
        None
    }

    pub fn look_for_secrets(&self, place: &str, text: &str) {
        self.look_for(usize::MAX, place, text);
    }

    fn look_for(&self, first: usize, place: &str, text: &str) {
        let secrets: Vec<_> = self.state().secrets.iter().take(first).cloned().collect();
        for line in text
            .lines()
            .filter(|line| secrets.iter().any(|secret| line.contains(secret)))
        {
            self.report(format!(
                "a secret reached {place}: {}",
                platform::cut(line, 600)
            ));
        }
    }

    pub(super) fn report(&self, finding: String) {
        self.state().findings.insert(finding);
    }

    pub fn take_findings(&self) -> Vec<String> {
        let invocations = self.state().invocations.clone();
        for invocation in invocations {
            invocation.lock().unwrap().check_log(self);
        }
        std::mem::take(&mut self.state().findings)
            .into_iter()
            .collect()
    }

    /// Ends the test: lifts its faults, and returns all that is wrong.
    pub fn close(&self) -> Vec<String> {
        let rules = {
            let mut state = self.state();
            state.closed = true;
            std::mem::take(&mut state.rules)
        };
        self.take_findings()
            .into_iter()
            .chain(rules.iter().filter_map(|rule| rule.close()))
            .collect()
    }
}
