//! The ways in which a call goes wrong.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use model::Place;
use simulator::Backend;
use simulator::aws::{Call, Fault, REPLY, Routing, World};

use crate::support::seconds;

/// As many as any client makes at a call that gets no answer.
const ATTEMPTS: usize = 6;
const LASTING: [Fault; 3] = [Fault::Rejected, Fault::Throttled, Fault::Hangs];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    Once(Fault),
    /// The call and its retries.
    EveryAttempt(Fault),
    /// Every call to that service, for so many seconds.
    Outage(Fault, u64),
    /// Every call like it, from now on.
    ForGood(Fault, Scope),
    /// Someone else writes an alias just before the call: the call's own, if it has one.
    Meddle(Meddling),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    AliasWrites,
    Function,
    /// An account's Region, and its spoke role.
    Place,
    /// Everywhere.
    Action,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meddling {
    Move,
    Describe,
    Delete,
}

/// Which call, counted from the request, meets what.
pub type Planned = (usize, Trouble);

/// A function, and so its alias `live`.
pub type Name = (Place, &'static str);

/// The troubles of one run, and what came of them.
#[derive(Default)]
pub struct Script {
    pub strikes: Vec<Strike>,
    pub foreign: Option<Foreign>,
    pub calls: Vec<Call>,
}

pub struct Strike {
    pub trouble: Trouble,
    pub victim: Call,
    hits: usize,
}

/// Someone else's change to an alias's routing.
pub struct Foreign {
    pub alias: Name,
    pub replaced: Option<Routing>,
    pub left: Option<Routing>,
    /// How many calls came before it.
    pub after: usize,
}

impl Trouble {
    /// All that can happen to `call`.
    pub fn all_for(call: &Call) -> Vec<Self> {
        let mut all = vec![
            Self::Once(Fault::Kills),
            Self::Once(Fault::KillsFirst),
            Self::Meddle(Meddling::Move),
        ];
        all.extend([Fault::ReplyLost, Fault::Throttled, Fault::Hangs].map(Self::EveryAttempt));
        all.extend([
            Self::Outage(Fault::ServerError, 120),
            Self::Outage(Fault::Hangs, 25),
        ]);
        if !["Get", "List", "Describe", "Query"]
            .iter()
            .any(|verb| call.action.contains(verb))
        {
            all.push(Self::Once(Fault::LandsAfter(seconds(15))));
        }
        // Nobody can answer at an address that refuses them, and nothing can be done without the journal.
        let scopes: &[_] = match call.service() {
            _ if call.action == REPLY => return all,
            "dynamodb" => &[],
            "lambda" if call.writes_alias() => &[Scope::AliasWrites, Scope::Function, Scope::Place],
            "lambda" => &[Scope::Function, Scope::Place, Scope::Action],
            "cloudwatch" | "sts" => &[Scope::Place, Scope::Action],
            _ => &[Scope::Action],
        };
        all.push(Self::Once(Fault::Rejected));
        all.extend(
            scopes
                .iter()
                .flat_map(|scope| LASTING.map(|fault| Self::ForGood(fault, *scope))),
        );
        if call.writes_alias() {
            all.extend([
                Self::Once(Fault::ReplyLost),
                Self::EveryAttempt(Fault::Conflict),
                Self::EveryAttempt(Fault::LandsAfter(seconds(100))),
                Self::ForGood(Fault::ServerError, Scope::AliasWrites),
                Self::ForGood(Fault::ReplyLost, Scope::AliasWrites),
            ]);
        }
        if call.writes_alias() && call.action != "lambda:CreateAlias" {
            all.extend([Meddling::Describe, Meddling::Delete].map(Self::Meddle));
        }
        all
    }

    pub fn fault(self) -> Option<Fault> {
        match self {
            Self::Once(fault)
            | Self::EveryAttempt(fault)
            | Self::Outage(fault, _)
            | Self::ForGood(fault, _) => Some(fault),
            Self::Meddle(_) => None,
        }
    }
}

impl Script {
    /// Counts calls from now on.
    pub fn install(backend: &Backend, planned: &[Planned], aliases: Vec<Name>) -> Arc<Mutex<Self>> {
        let (script, planned) = (Arc::<Mutex<Self>>::default(), planned.to_vec());
        let shared = script.clone();
        backend.cloud.intercept(move |call, world| {
            let script = &mut *shared.lock().unwrap();
            if let Some(&(_, trouble)) = planned
                .iter()
                .find(|(index, _)| *index == script.calls.len())
            {
                let fired = match trouble {
                    Trouble::Meddle(meddling) => script.meddle(meddling, &aliases, call, world),
                    _ => false,
                };
                script.strikes.push(Strike {
                    trouble,
                    victim: call.clone(),
                    hits: fired.into(),
                });
            }
            script.calls.push(call.clone());
            script
                .strikes
                .iter_mut()
                .rev()
                .find_map(|strike| strike.meet(call))
        });
        script
    }

    pub fn fired(&self) -> usize {
        self.strikes.iter().filter(|strike| strike.hits > 0).count()
    }

    /// Returns whether there was an alias to do it to.
    fn meddle(
        &mut self,
        meddling: Meddling,
        aliases: &[Name],
        call: &Call,
        world: &mut World,
    ) -> bool {
        let after = self.calls.len();
        let alias = aliases
            .iter()
            .find(|alias| is_about(call, alias))
            .unwrap_or(&aliases[after % aliases.len()]);
        let function = world.function_in(&alias.0, alias.1);
        let replaced = function.routing("live");
        match (meddling, &replaced) {
            (Meddling::Move, _) => function.point("live", Routing::to(1)),
            (Meddling::Delete, Some(_)) => _ = function.delete_alias("live"),
            (Meddling::Describe, Some(_)) => {
                function.set_description("live", "someone's note");
                return true;
            }
            (_, None) => return false,
        }
        self.foreign = Some(Foreign {
            alias: alias.clone(),
            replaced,
            left: function.routing("live"),
            after,
        });
        true
    }
}

impl Strike {
    fn meet(&mut self, call: &Call) -> Option<Fault> {
        let victim = &self.victim;
        let same_function =
            call.place == victim.place && call.text("FunctionName") == victim.text("FunctionName");
        let hit = match self.trouble {
            Trouble::Once(_) => self.hits == 0,
            Trouble::EveryAttempt(_) => {
                // Lambda's calls are retried above the SDK, under new ids.
                let again =
                    call.service() == "lambda" && same_function && call.action == victim.action;
                self.hits < ATTEMPTS
                    && (call.sdk_id == victim.sdk_id || (again && call.input == victim.input))
            }
            Trouble::Outage(_, time) => {
                call.service() == victim.service() && call.at < victim.at + seconds(time)
            }
            Trouble::ForGood(_, Scope::AliasWrites) => same_function && call.writes_alias(),
            Trouble::ForGood(_, Scope::Function) => same_function,
            Trouble::ForGood(_, Scope::Place) => self.is_in_place_of(call),
            Trouble::ForGood(_, Scope::Action) => call.action == victim.action,
            Trouble::Meddle(_) => false,
        };
        self.hits += usize::from(hit);
        self.trouble.fault().filter(|_| hit)
    }

    fn is_in_place_of(&self, call: &Call) -> bool {
        account(call).is_some() && account(call) == account(&self.victim)
    }

    /// Whether it comes between the engine and this alias.
    pub fn is_in_way_of(&self, alias: &Name) -> bool {
        let victim = &self.victim;
        match (self.trouble, victim.service()) {
            (Trouble::ForGood(_, Scope::Place), _) => account(victim) == Some(&alias.0.account),
            (Trouble::ForGood(_, Scope::Action) | Trouble::Outage(..), service) => {
                ["lambda", "sts"].contains(&service)
            }
            (_, "sts") => account(victim) == Some(&alias.0.account),
            _ => is_about(victim, alias),
        }
    }

    /// When its service is down, if it is an outage.
    pub fn outage(&self) -> Option<std::ops::Range<Duration>> {
        let Trouble::Outage(_, time) = self.trouble else {
            return None;
        };
        Some(self.victim.at..self.victim.at + seconds(time))
    }

    /// Whether it may keep this alias from ever going back.
    pub fn sickens(&self, alias: &Name) -> bool {
        matches!(self.trouble, Trouble::ForGood(..)) && self.is_in_way_of(alias)
    }

    /// How much later than promised it may bring this alias back. `alarm` is where the alarm fires, if one does.
    pub fn delay(&self, alias: &Name, alarm: Option<&Place>) -> Duration {
        let everywhere = matches!(
            self.trouble,
            Trouble::Outage(..) | Trouble::ForGood(_, Scope::Action)
        );
        let hides_alarm = alarm.is_some_and(|alarm| match self.victim.service() {
            "cloudwatch" | "sts" if everywhere => true,
            "cloudwatch" | "sts" => account(&self.victim) == Some(&alarm.account),
            _ => {
                matches!(self.trouble, Trouble::ForGood(_, Scope::Place))
                    && account(&self.victim) == Some(&alarm.account)
            }
        });
        let all_need_it = ["dynamodb", "states", "cloudformation"].contains(&self.victim.service());
        seconds(match self.trouble {
            // Lambda delivers a front door's event again after one minute, and then after two.
            Trouble::Once(Fault::Kills | Fault::KillsFirst) => 120,
            // An alarm that cannot be read for half a minute undoes the release.
            _ if hides_alarm && !self.is_in_way_of(alias) => 30,
            _ if !all_need_it && !self.is_in_way_of(alias) => 0,
            // A lease runs out in 20 s, six attempts take a minute, and the state machine pauses for up to 30 s.
            Trouble::Once(_) => 30,
            Trouble::EveryAttempt(_) | Trouble::ForGood(..) => 110,
            Trouble::Outage(_, time) => time + 50,
            Trouble::Meddle(_) => 0,
        })
    }
}

pub fn is_about(call: &Call, (place, function): &Name) -> bool {
    call.place == *place && call.text("FunctionName") == Some(function)
}

/// The target account that a call goes to, or asks to get into. Each has one Region here.
fn account(call: &Call) -> Option<&str> {
    match call.service() {
        "lambda" | "cloudwatch" => Some(&call.place.account),
        "sts" => call.text("RoleArn")?.split(':').nth(4),
        _ => None,
    }
}
