//! What is swept: each scenario is one request, and what the world is like when it comes.

use model::Ending::{self, Released, RolledBack};
use model::Gate;
use simulator::aws::{Function, Routing};
use simulator::{HUB, REGION};

#[derive(Clone, Copy)]
pub struct Scenario {
    pub name: &'static str,
    /// Its parts are joined.
    pub manifest: &'static [&'static str],
    /// Each has every function, on version 3 and with new code. The first is a wave, and the rest are another.
    pub places: &'static [(&'static str, &'static str)],
    pub functions: &'static [&'static str],
    pub adjust: fn(&str, &mut Function),
    pub request: Request,
    pub upset: Option<Upset>,
    /// The provisioned concurrency that the manifest sets.
    pub provisions: Option<u64>,
    /// The versions that pruning should delete.
    pub prunes: &'static [u64],
    pub gates: &'static [Gate],
    /// How many of them someone approves.
    pub approved: usize,
    /// With no trouble.
    pub ending: Ending,
}

/// Whatever must come before it, such as the release that a rollback takes back, meets no trouble.
#[derive(Clone, Copy, PartialEq)]
pub enum Request {
    Apply,
    Rollback,
    Create,
    Update,
    RollBackUpdate,
    RollBackCreate,
    /// The stack rolls back while its Create is at the first step.
    CancelCreate,
    Delete,
}

/// What sends a release back.
#[derive(Clone, Copy, PartialEq)]
pub enum Upset {
    HookFails,
    SampleFails,
    /// In the first place, once the last has new code live.
    Alarm,
    /// Once every alias is on its new version.
    Abort,
    /// Every call to the new version of `billing` fails.
    Errors,
    /// Each of them logs an exception instead, and Lambda counts no error.
    Exceptions,
    /// No metric arrives once the release has begun.
    NoMetrics,
}

impl Request {
    pub fn goes_back(self) -> bool {
        !matches!(self, Self::Apply | Self::Create | Self::Update)
    }
}

/// One alias is plain, one has weights and moves after it, and one does not exist yet.
const SHOP: &str =
    "Alias: live\nFunctions: {orders: orders, billing: {DependsOn: orders}, search: search}\n";
const PAIR: &str = "Alias: live\nFunctions: {orders: orders, billing: {DependsOn: orders}}\n";
const STEP: &str = "Steps: [{Weight: 10%, Wait: 1s}]\nAlarms: errors\n";
const HOOKS: &str = "
BeforeTraffic: [{Function: orders, Expect: {/statusCode: 200}}]
AfterTraffic: [{FunctionName: smoke}]
";
const WAVES: &str = "
Waves:
  - Targets: {AccountId: 222222222222}
  - Targets: [{AccountId: 333333333333, Regions: us-east-1}, {AccountId: 111111111111}]
";
const FIVE: &str = "ProvisionedConcurrencyConfig: {ProvisionedConcurrentExecutions: 5}\n";

fn shop(name: &str, function: &mut Function) {
    match name {
        "billing" => function.point("live", Routing::to(3).and(2, 0.25)),
        "search" => _ = function.delete_alias("live"),
        _ => {}
    }
}

/// Only `orders` has provisioned concurrency to begin with.
fn warm_shop(name: &str, function: &mut Function) {
    shop(name, function);
    function.warm_up = std::time::Duration::from_secs(7);
    if name == "orders" {
        function.provision("live", 2);
    }
}

pub const CANARY: Scenario = Scenario {
    name: "a canary with hooks",
    manifest: &[SHOP, STEP, HOOKS],
    places: &[(HUB, REGION)],
    functions: &["orders", "billing", "search"],
    adjust: shop,
    request: Request::Apply,
    upset: None,
    provisions: None,
    prunes: &[],
    gates: &[],
    approved: 0,
    ending: Released,
};

pub const FAILED_HOOK: Scenario = Scenario {
    name: "a hook that fails",
    upset: Some(Upset::HookFails),
    ending: RolledBack,
    ..CANARY
};

pub const TWO_WAVES: Scenario = Scenario {
    name: "two waves",
    manifest: &[PAIR, WAVES, "Alarms: errors"],
    places: &[
        ("222222222222", REGION),
        ("333333333333", "us-east-1"),
        (HUB, REGION),
    ],
    functions: &["orders", "billing"],
    ..CANARY
};

pub const ALARM: Scenario = Scenario {
    name: "an alarm in the second wave",
    manifest: &[PAIR, WAVES, "Alarms: errors\nBake: 6s"],
    upset: Some(Upset::Alarm),
    ending: RolledBack,
    ..TWO_WAVES
};

pub const WARM_UP: Scenario = Scenario {
    name: "provisioned concurrency",
    manifest: &[SHOP, FIVE],
    adjust: warm_shop,
    provisions: Some(5),
    ..CANARY
};

pub const ABORT: Scenario = Scenario {
    name: "an abort with provisioned concurrency",
    manifest: &[SHOP, FIVE, "Bake: 1h"],
    upset: Some(Upset::Abort),
    ending: RolledBack,
    ..WARM_UP
};

/// Version 3 is what a rollback needs, and version 1 has a caller.
pub const PRUNING: Scenario = Scenario {
    name: "pruning",
    manifest: &[PAIR, "KeepVersions: 1"],
    functions: &["orders", "billing"],
    adjust: |name, function| {
        match name {
            "orders" => _ = function.policies.insert("1".to_owned()),
            _ => _ = function.mappings.insert("1".to_owned()),
        };
    },
    prunes: &[2],
    ..CANARY
};

pub const ROLLBACK: Scenario = Scenario {
    name: "rollback",
    manifest: &[SHOP],
    request: Request::Rollback,
    ..CANARY
};

pub const WARM_ROLLBACK: Scenario = Scenario {
    name: "rollback with provisioned concurrency",
    request: Request::Rollback,
    ..WARM_UP
};

pub const FLEET_ROLLBACK: Scenario = Scenario {
    name: "rollback of two waves",
    manifest: &[PAIR, WAVES],
    request: Request::Rollback,
    ..TWO_WAVES
};

pub const CREATE: Scenario = Scenario {
    name: "a stack's Create",
    request: Request::Create,
    ..ROLLBACK
};

pub const UPDATE: Scenario = Scenario {
    name: "a stack's Update",
    request: Request::Update,
    ..ROLLBACK
};

pub const UPDATE_ROLLBACK: Scenario = Scenario {
    name: "the rollback of an Update",
    request: Request::RollBackUpdate,
    ..ROLLBACK
};

pub const CREATE_ROLLBACK: Scenario = Scenario {
    name: "the rollback of a Create",
    request: Request::RollBackCreate,
    ..ROLLBACK
};

pub const CANCELLED_CREATE: Scenario = Scenario {
    name: "a cancelled Create",
    manifest: &[SHOP, "Steps: [{Weight: 10%, Wait: 30s}]"],
    request: Request::CancelCreate,
    ..CANARY
};

pub const DELETE: Scenario = Scenario {
    name: "a stack's Delete",
    request: Request::Delete,
    ..ROLLBACK
};

pub const APPROVALS: Scenario = Scenario {
    name: "approvals at a step and before a wave",
    manifest: &["
Alias: live
Functions: orders
Steps: [{Weight: 10%, Approval: 15m}]
Waves: [{Targets: {AccountId: 222222222222}}, {Targets: {AccountId: 111111111111}, Approval: 15m}]
"],
    places: &[("222222222222", REGION), (HUB, REGION)],
    functions: &["orders"],
    gates: &[
        Gate::AfterStep { wave: 0, taken: 1 },
        Gate::BeforeWave { wave: 1 },
        Gate::AfterStep { wave: 1, taken: 1 },
    ],
    approved: 3,
    ..CANARY
};

/// The times are so short that a trouble makes an approval race the end of its time.
pub const SILENCE: Scenario = Scenario {
    name: "a gate that nobody approves",
    manifest: &["
Alias: live
Functions: orders
Steps: [{Weight: 10%, Approval: 12s}]
Waves: [{Targets: {AccountId: 222222222222}}, {Targets: {AccountId: 111111111111}, Approval: 12s}]
"],
    approved: 1,
    ending: RolledBack,
    ..APPROVALS
};

pub const NO_WORSE: Scenario = Scenario {
    name: "a canary that is judged no worse",
    manifest: &[PAIR, "Steps: [{Weight: 10%, Wait: 1m}]\nAnalysis: true"],
    functions: &["orders", "billing"],
    adjust: |_, _| {},
    ..CANARY
};

pub const WORSE: Scenario = Scenario {
    name: "a canary that is judged worse",
    upset: Some(Upset::Errors),
    ending: RolledBack,
    ..NO_WORSE
};

pub const THROWING: Scenario = Scenario {
    name: "a canary that logs exceptions",
    upset: Some(Upset::Exceptions),
    ..WORSE
};

pub const NO_METRICS: Scenario = Scenario {
    name: "a canary whose doubt is never settled",
    upset: Some(Upset::NoMetrics),
    ..WORSE
};

/// Its new versions are slower until they have half the traffic.
pub const THIN_TRAFFIC: Scenario = Scenario {
    name: "a slowdown that the step at 50% clears",
    ..NO_WORSE
};

const SAMPLED_PAIR: &str = "
Alias: live
Functions:
  orders: orders
  billing: {DependsOn: orders, Samples: [{httpMethod: GET, path: /a}, {httpMethod: GET, path: /b}]}
";

pub const SAMPLES: Scenario = Scenario {
    name: "samples in two waves",
    manifest: &[SAMPLED_PAIR, WAVES],
    ..TWO_WAVES
};

pub const FAILED_SAMPLE: Scenario = Scenario {
    name: "a sample that fails",
    manifest: &[SAMPLED_PAIR],
    functions: &["orders", "billing"],
    adjust: |_, function| {
        _ = function
            .results
            .insert("4".to_owned(), Err("broken".to_owned()))
    },
    upset: Some(Upset::SampleFails),
    ending: RolledBack,
    ..CANARY
};

pub const AUTO: Scenario = Scenario {
    name: "Auto",
    manifest: &[PAIR, "Strategy: Auto\nAnalysis: {Logs: false}"],
    ..NO_WORSE
};

pub const WORSE_AUTO: Scenario = Scenario {
    name: "Auto with a version that is worse",
    upset: Some(Upset::Errors),
    ending: RolledBack,
    ..AUTO
};

pub const ALL: &[Scenario] = &[
    CANARY,
    FAILED_HOOK,
    TWO_WAVES,
    ALARM,
    WARM_UP,
    ABORT,
    PRUNING,
    ROLLBACK,
    WARM_ROLLBACK,
    FLEET_ROLLBACK,
    CREATE,
    UPDATE,
    UPDATE_ROLLBACK,
    CREATE_ROLLBACK,
    CANCELLED_CREATE,
    DELETE,
    APPROVALS,
    SILENCE,
    NO_WORSE,
    WORSE,
    AUTO,
    WORSE_AUTO,
    SAMPLES,
    FAILED_SAMPLE,
    THROWING,
    NO_METRICS,
    THIN_TRAFFIC,
];
