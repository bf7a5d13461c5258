//! A fake of the AWS services that the engine calls, with separate accounts and Regions.

mod alarms;
mod bus;
mod dynamodb;
mod executions;
mod inventory;
mod lambda;
mod logs;
mod lookups;
mod metrics;
mod roles;
mod transport;
mod wire;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use model::Place;
use tokio::time::Instant;

pub use alarms::{Alarm, AlarmKind};
pub use bus::Bus;
pub use dynamodb::Table;
pub use executions::{Execution, Executions, Status};
pub use lambda::{AliasWrite, Function, Invoked, Routing, Settings};
pub use lambda_rules::{Switches, invoke::START_ERRORS, metrics::Outcome};
pub use logs::TYPE_ERROR;
pub use lookups::{ChangeSet, Parameter, StackResource, StackStatus, StackUpdate, Unit};
pub use metrics::Behaviour;
pub use roles::Roles;
pub use transport::{Fault, Process, REPLY, SOCKET_LIMIT};
pub use wire::Call;
use wire::{Answer, Refusal};

/// Decides what happens to a call, and may change the world just before it.
type FaultHook = Box<dyn FnMut(&Call, &mut World) -> Option<Fault> + Send>;

/// A handle on the fake, shared by the test and every simulated process.
#[derive(Clone)]
pub struct Cloud(Arc<Mutex<World>>);

pub struct World {
    pub home: Place,
    pub sites: BTreeMap<Place, Site>,
    pub table: Table,
    pub executions: Executions,
    pub roles: Roles,
    pub bus: Bus,
    pub units: BTreeMap<String, Unit>,
    /// The round trip of every call.
    pub latency: Duration,
    pub call_counts: BTreeMap<String, usize>,
    /// Calls that a quota turned away.
    pub throttled: usize,
    /// The most calls that one process has had under way, each of which needs a socket.
    pub most_sockets: usize,
    /// Off in the benchmark, so that the logs below do not count as the engine's memory.
    pub keep_logs: bool,
    pub calls: Vec<Call>,
    pub alias_writes: Vec<AliasWrite>,
    pub invocations: Vec<Invoked>,
    /// What was sent to CloudFormation, and when.
    pub replies: Vec<(Duration, serde_json::Value)>,
    fault_hook: Option<FaultHook>,
    began: Instant,
}

/// One account's Region.
#[derive(Default)]
pub struct Site {
    pub functions: BTreeMap<String, Function>,
    pub alarms: BTreeMap<String, Alarm>,
    /// Each change of state that [`World::set_alarm`] made, by alarm.
    alarm_history: BTreeMap<String, Vec<(Duration, &'static str)>>,
    pub metrics: lambda_rules::metrics::Metrics,
    pub logs: lambda_rules::logs::Logs,
    pub parameters: BTreeMap<String, Parameter>,
    pub stacks: BTreeMap<String, Vec<StackResource>>,
    pub stack_statuses: BTreeMap<String, StackStatus>,
    pub stack_updates: BTreeMap<String, StackUpdate>,
    quotas: lambda::Quotas,
}

/// The time of day at which every simulation begins.
fn epoch() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000)
}

pub fn place(account: &str, region: &str) -> Place {
    Place {
        account: account.to_owned(),
        region: region.to_owned(),
    }
}

impl Cloud {
    pub fn new(home: Place) -> Self {
        Self(Arc::new(Mutex::new(World {
            home,
            sites: BTreeMap::new(),
            table: Table::default(),
            executions: Executions::default(),
            roles: Roles::default(),
            bus: Bus::default(),
            units: BTreeMap::new(),
            latency: Duration::ZERO,
            call_counts: BTreeMap::new(),
            throttled: 0,
            most_sockets: 0,
            keep_logs: true,
            calls: Vec::new(),
            alias_writes: Vec::new(),
            invocations: Vec::new(),
            replies: Vec::new(),
            fault_hook: None,
            began: Instant::now(),
        })))
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.0.lock().expect("the fake has not panicked")
    }

    /// For a simulation on one thread, where waiting for the lock would be a deadlock.
    #[track_caller]
    pub(crate) fn world_at_once(&self) -> MutexGuard<'_, World> {
        self.0.try_lock().expect("nothing else holds the world")
    }

    /// Shows every later call to `hook` first, in place of any earlier hook.
    pub fn intercept(&self, hook: impl FnMut(&Call, &mut World) -> Option<Fault> + Send + 'static) {
        self.world().fault_hook = Some(Box::new(hook));
    }
}

impl World {
    /// Simulated time since the beginning.
    pub fn now(&self) -> Duration {
        self.began.elapsed()
    }

    pub fn site(&mut self, place: &Place) -> &mut Site {
        self.sites.entry(place.clone()).or_default()
    }

    pub fn home_site(&mut self) -> &mut Site {
        self.sites.entry(self.home.clone()).or_default()
    }

    pub fn function_in(&mut self, place: &Place, name: &str) -> &mut Function {
        let now = self.now();
        let function = self
            .site(place)
            .functions
            .get_mut(name)
            .unwrap_or_else(|| panic!("no function {name}"));
        function.catch_up(now);
        function
    }

    pub fn function(&mut self, name: &str) -> &mut Function {
        self.function_in(&self.home.clone(), name)
    }

    /// How often an action, such as `lambda:UpdateAlias`, was called.
    pub fn count(&self, action: &str) -> usize {
        self.call_counts.get(action).copied().unwrap_or_default()
    }

    fn serve(&mut self, call: &Call) -> Result<Answer, Refusal> {
        self.roles.admit(call, self.now())?;
        match call.action.as_str() {
            action if action.starts_with("lambda:") => self.serve_lambda(call),
            action if action.starts_with("dynamodb:") => self.table.serve(call),
            "states:StartExecution" => self.executions.start(call),
            "cloudwatch:DescribeAlarms" => self.describe_alarms(call),
            "cloudwatch:DescribeAlarmHistory" => self.describe_alarm_history(call),
            "cloudwatch:GetMetricData" => self.get_metric_data(call),
            "logs:FilterLogEvents" => self.filter_log_events(call),
            "events:PutEvents" => self.bus.put_events(call, self.began.elapsed()),
            "sts:AssumeRole" => self.roles.assume(call, self.began.elapsed()),
            _ => self.look_up(call),
        }
    }
}

/// The items from the one that `token` names, and the token of the next page.
fn page<T>(items: Vec<T>, token: Option<&str>, size: usize) -> (Vec<T>, Option<String>) {
    let first: usize = token.map_or(0, |token| {
        token.parse().expect("a token that the fake issued")
    });
    let next = (first + size < items.len()).then(|| (first + size).to_string());
    (items.into_iter().skip(first).take(size).collect(), next)
}
