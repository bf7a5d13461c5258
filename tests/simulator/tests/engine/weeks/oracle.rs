//! Judges a week by what Lambda served and by what people were told. It uses none of the product's code.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::time::Duration;

use simulator::aws::{Routing, Settings, World};

/// The weight of a canary's step. A split that is meant to last has another.
const CANARY_WEIGHT: f64 = 0.1;

#[derive(Default)]
pub struct Oracle {
    /// What happened, for the message of a failure.
    diary: Vec<String>,
    /// What each function's alias has pointed at, and since when.
    served: BTreeMap<String, Vec<(Duration, Option<Routing>)>>,
    rejected: Vec<Rejected>,
    in_use: BTreeSet<String>,
    writes_seen: usize,
}

struct Rejected {
    function: String,
    build: Settings,
    /// The rollback went back to the same code, so it was the configuration that was wrong.
    is_configuration: bool,
    rollback: String,
}

impl Rejected {
    fn covers(&self, function: &str, build: &Settings) -> bool {
        if self.function != function {
            return false;
        }
        if self.is_configuration {
            return self.build == *build;
        }
        self.build.code == build.code
    }
}

impl Oracle {
    pub fn note(&mut self, world: &World, line: impl AsRef<str>) {
        let at = world.now().as_secs();
        self.diary.push(format!("{at:>6} s  {}", line.as_ref()));
    }

    #[track_caller]
    pub fn fail(&self, why: &str) -> ! {
        panic!("{}\n\n{why}", self.diary.join("\n"))
    }

    /// Checks each write of an alias since the last look.
    pub fn look(&mut self, world: &mut World) {
        let writes = world.alias_writes[self.writes_seen..].to_vec();
        self.writes_seen += writes.len();
        for write in writes {
            let function = &write.function;
            let at = write.at.as_secs();
            let after = &write.after;
            self.diary
                .push(format!("{at:>6} s      {function} -> {after:?}"));
            if after.is_none() && self.in_use.contains(function) {
                self.fail(&format!("the alias of {function} was in use"));
            }
            for version in versions(after.as_ref()) {
                let arrives = !versions(write.before.as_ref()).contains(&version);
                if arrives && self.is_rejected(world, function, &version) {
                    self.fail(&format!(
                        "version {version} of {function} had been rejected"
                    ));
                }
            }
            let history = self.served.entry(write.function).or_default();
            history.push((write.at, write.after));
        }
    }

    /// A person has pointed the alias at `version` without the product, so they no longer reject it.
    pub fn moved_by_hand(&mut self, world: &mut World, function: &str, version: u64) {
        self.pardon_version(world, function, version);
        let history = self.served.entry(function.to_owned()).or_default();
        history.push((world.now(), Some(Routing::to(version))));
    }

    pub fn comes_into_use(&mut self, function: &str) -> bool {
        self.in_use.insert(function.to_owned())
    }

    /// The version that a person means to be rid of: the one that the alias's last change brought.
    pub fn suspect(&self, function: &str) -> Option<String> {
        let mut history = self.served.get(function)?.iter().rev();
        let now = history.next()?.1.as_ref()?;
        let mut earlier = history.map(|(_, routing)| routing.as_ref());
        let before = earlier.find(|routing| *routing != Some(now) && !is_canary(*routing));
        let Some(before) = before.flatten() else {
            return Some(now.version.clone());
        };
        if now.version != before.version {
            return Some(now.version.clone());
        }
        let (extra, _) = now.extra.clone()?;
        let is_new = !versions(Some(before)).contains(&extra);
        is_new.then_some(extra)
    }

    /// A rollback that was meant for `version` has exited 0.
    pub fn rolled_back(&mut self, world: &mut World, function: &str, version: &str, id: &str) {
        let live = versions(world.function(function).routing("live").as_ref());
        if live.iter().any(|live| live == version) {
            self.fail(&format!("version {version} of {function} still serves"));
        }
        let rejected = build(world, function, version);
        let mut is_configuration = false;
        for version in live {
            let restored = build(world, function, &version);
            if restored == rejected {
                // Only the number has changed, which leaves nothing to reject.
                return;
            }
            is_configuration |= restored.code == rejected.code;
        }
        self.rejected.push(Rejected {
            function: function.to_owned(),
            build: rejected,
            is_configuration,
            rollback: id.to_owned(),
        });
    }

    pub fn check_nothing_rejected_serves(&self, world: &mut World, function: &str) {
        for version in versions(world.function(function).routing("live").as_ref()) {
            if self.is_rejected(world, function, &version) {
                self.fail(&format!("rejected version {version} of {function} serves"));
            }
        }
    }

    /// A release has succeeded, so at some time `during` it one of the `wanted` builds served, or else it `said` no.
    pub fn check_released(
        &self,
        world: &mut World,
        function: &str,
        wanted: &[Settings],
        during: RangeInclusive<Duration>,
        said: &str,
    ) {
        if said.contains(&format!("{function}: alias live stays")) {
            return;
        }
        let history = self.served.get(function).map_or(&[][..], Vec::as_slice);
        for (since, routing) in history.iter().rev() {
            let routing = routing.as_ref().filter(|_| since <= during.end());
            if routing.is_some_and(|live| wanted.contains(&build(world, function, &live.version))) {
                return;
            }
            if since < during.start() {
                break;
            }
        }
        self.fail(&format!("{function} was not released, yet: {said}"));
    }

    pub fn pardon_function(&mut self, function: &str) {
        self.rejected
            .retain(|rejected| rejected.function != function);
    }

    pub fn pardon_rollback(&mut self, id: &str) {
        self.rejected.retain(|rejected| rejected.rollback != id);
    }

    pub fn pardon_version(&mut self, world: &mut World, function: &str, version: u64) {
        let build = build(world, function, &version.to_string());
        self.rejected
            .retain(|rejected| !rejected.covers(function, &build));
    }

    fn is_rejected(&self, world: &mut World, function: &str, version: &str) -> bool {
        let build = build(world, function, version);
        let mut rejected = self.rejected.iter();
        rejected.any(|rejected| rejected.covers(function, &build))
    }
}

pub fn build(world: &mut World, function: &str, version: &str) -> Settings {
    let settings = world.function(function).settings_of(version);
    settings.expect("no version is deleted")
}

fn versions(routing: Option<&Routing>) -> Vec<String> {
    let Some(routing) = routing else {
        return Vec::new();
    };
    let mut versions = vec![routing.version.clone()];
    versions.extend(routing.extra.iter().map(|(version, _)| version.clone()));
    versions
}

fn is_canary(routing: Option<&Routing>) -> bool {
    let extra = routing.and_then(|routing| routing.extra.as_ref());
    extra.is_some_and(|(_, weight)| *weight == CANARY_WEIGHT)
}
