//! One handle for the simulator and the testbed.

use std::rc::Rc;
use std::time::Duration;

use contract::{Setting, Stack};
use simulator::aws::{Alarm, AlarmKind, Cloud, Process, StackResource, Switches, place};
use simulator::{HUB, REGION};
use testbed::Testbed;

const WARM_UP: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub enum StandIn {
    Simulator(Cloud),
    Testbed(Rc<Testbed>),
}

impl StandIn {
    /// The simulator deploys no stacks, so it is given what scratch.yaml would make.
    pub async fn simulator() -> (Self, Setting) {
        let cloud = Cloud::new(place(HUB, REGION));
        let stack = Stack {
            name: "scratch".to_owned(),
            role: format!("arn:aws:iam::{HUB}:role/one"),
            other_role: format!("arn:aws:iam::{HUB}:role/other"),
            state_machine: format!("arn:aws:states:{REGION}:{HUB}:stateMachine:scratch"),
        };
        {
            let mut world = cloud.world();
            // Within the quota of 15 calls a second.
            world.latency = Duration::from_millis(100);
            let site = world.home_site();
            site.alarms.insert(stack.metric_alarm(), Alarm::OK);
            site.alarms.insert(
                stack.composite_alarm(),
                Alarm {
                    kind: AlarmKind::Composite,
                    ..Alarm::OK
                },
            );
            let (logical_id, physical_id) = ("Table".to_owned(), stack.name.clone());
            let table = StackResource {
                logical_id,
                kind: "AWS::DynamoDB::Table",
                physical_id,
            };
            site.stacks.insert(stack.name.clone(), vec![table]);
        }
        let setting = Setting::new(Process::new(&cloud).sdk_config().await, stack);
        Self::Simulator(cloud).with(setting)
    }

    pub async fn testbed() -> (Self, Setting) {
        let bed = Testbed::start().await;
        let stack = Stack::create(bed.config(), &bed.name("scratch"))
            .await
            .unwrap();
        let setting = Setting::new(bed.owner_config(), stack);
        Self::Testbed(Rc::new(bed)).with(setting)
    }

    fn with(self, mut setting: Setting) -> (Self, Setting) {
        let stand_in = self.clone();
        setting.provisioned = true;
        setting.capacity_provider = Some(format!(
            "arn:aws:lambda:{REGION}:{HUB}:capacity-provider:shared"
        ));
        setting.on_function = Box::new(move |name| {
            stand_in.warm_up(name, WARM_UP, false);
            // The simulator runs no code.
            if let (Self::Simulator(cloud), true) = (&stand_in, name.ends_with("-failing")) {
                cloud.world().function(name).result = Err("as asked".to_owned());
            }
        });
        (self, setting)
    }

    pub fn switch(&self, name: &str, change: impl FnOnce(&mut Switches)) {
        match self {
            Self::Simulator(cloud) => change(&mut cloud.world().function(name).switches),
            Self::Testbed(bed) => bed.function_named(name).switch(change),
        }
    }

    pub fn warm_up(&self, name: &str, takes: Duration, fails: bool) {
        match self {
            Self::Simulator(cloud) => {
                let mut world = cloud.world();
                let function = world.function(name);
                (function.warm_up, function.warm_up_fails) = (takes, fails);
            }
            Self::Testbed(bed) if fails => bed.function_named(name).warm_up_badly(takes),
            Self::Testbed(bed) => bed.function_named(name).warm_up_slowly(takes),
        }
    }

    pub fn make_inactive(&self, name: &str, version: &str) {
        match self {
            Self::Simulator(cloud) => cloud
                .world()
                .function(name)
                .inactive
                .extend([version.to_owned()]),
            Self::Testbed(bed) => bed.function_named(name).make_inactive(version),
        }
    }

    /// New versions stay Pending.
    pub fn never_finish_publishing(&self, name: &str) {
        let a_day = Duration::from_secs(24 * 3600);
        match self {
            Self::Simulator(cloud) => cloud.world().function(name).pending_for = a_day,
            Self::Testbed(bed) => bed.function_named(name).publish_slowly(a_day),
        }
    }
}
