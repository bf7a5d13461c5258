//! One run: builds a scenario's world, makes its request, and collects what came of it.

use std::cell::{Cell, RefCell};
use std::future::pending;
use std::time::Duration;

use model::{Event, Place, Plan, Release, Stop};
use rollout::{Error, StartRequest};
use serde_json::json;
use simulator::aws::{Alarm, Behaviour, Function, Routing, World, place};
use simulator::{Backend, Sent, Stack};
use tokio::time::sleep;

use super::gates::{self, Approval};
use super::scenarios::{Request, Scenario, THIN_TRAFFIC, Upset};
use super::trouble::{Name, Planned, Script};
use crate::support::{live, seconds};

/// Long enough for any late write to land, and for a release that nobody tends to count as lost.
const SETTLE: Duration = Duration::from_secs(150);

/// An alias's routing and provisioned concurrency.
pub type State = (Option<Routing>, Option<u64>);

pub struct Alias {
    pub name: Name,
    /// Where the way back leads.
    pub old: State,
    /// Where the way forward does.
    pub new: State,
}

pub struct Run {
    pub scenario: Scenario,
    pub id: String,
    pub aliases: Vec<Alias>,
    pub script: Script,
    /// If a stack asked.
    pub sent: Option<Sent>,
    /// As the journal has it in the end, if it was ever stored.
    pub release: Option<Release>,
    pub trail: Vec<Event>,
    /// Whoever asked from a terminal was told that nothing had started.
    pub refused: bool,
    pub asked_at: Duration,
    /// When the alarm fired, the abort was accepted, or the way back was asked for.
    pub called_back_at: Option<Duration>,
    pub approvals: Vec<Approval>,
    /// When the worker first delivered the outcome.
    pub answered_at: Option<Duration>,
    /// When the first patrol began.
    pub patrolled_at: Duration,
}

enum Asked {
    Terminal(Plan),
    Stack(Sent),
}

pub fn state(world: &mut World, (place, name): &Name) -> State {
    let function = world.function_in(place, name);
    (function.routing("live"), function.provisioned("live"))
}

impl Run {
    pub async fn play(backend: &Backend, scenario: Scenario, planned: &[Planned]) -> Self {
        let names = build(backend, &scenario);
        send_traffic(backend, &scenario).await;
        let (aliases, asked) = ask(backend, &scenario, &names).await;
        let asked_at = backend.world().now();
        let script = Script::install(backend, planned, names);
        let called_back_at = Cell::new(scenario.request.goes_back().then(|| backend.world().now()));
        let id = match &asked {
            Asked::Terminal(_) => rollout::release_id(&["swept"]),
            Asked::Stack(sent) => sent.release_id(),
        };
        let to_the_end = async {
            let refused = match &asked {
                Asked::Terminal(plan) => !start(backend, &id, plan).await,
                Asked::Stack(_) => false,
            };
            backend.fall_quiet().await;
            refused
        };
        let approvals = RefCell::default();
        let upset = async {
            if !scenario.gates.is_empty() {
                gates::approve(backend, &id, scenario.approved, &approvals).await;
            }
            if let Some(at) = upset(backend, &scenario, &aliases, &id).await {
                called_back_at.set(Some(at));
            }
            pending().await
        };
        let refused = tokio::select! {
            biased;
            refused = to_the_end => refused,
            never = upset => never,
        };
        sleep(SETTLE).await;
        // One patrol meets the troubles too, and the next finds them gone.
        let patrolled_at = backend.world().now();
        backend.deliver(json!({"patrol": {}}));
        backend.fall_quiet().await;
        sleep(SETTLE).await;
        backend.cloud.intercept(|_, _| None);
        backend.patrol("").await;
        backend.fall_quiet().await;

        let releases = backend.releases().await;
        let (release, trail) = match releases.status(&id).await {
            Ok(release) => (
                Some(release.clone()),
                releases.trail(&release, 0).await.expect("the trail opens"),
            ),
            Err(Error::Unknown(_)) => (None, Vec::new()),
            Err(error) => panic!("{error}"),
        };
        let script = std::mem::take(&mut *script.lock().unwrap());
        let sent = if let Asked::Stack(sent) = asked {
            Some(sent)
        } else {
            None
        };
        let (called_back_at, approvals) = (called_back_at.get(), approvals.into_inner());
        let answered_at = backend.answers(&id).first().map(|answer| answer.at);
        Self {
            scenario,
            id,
            aliases,
            script,
            sent,
            release,
            trail,
            refused,
            asked_at,
            called_back_at,
            approvals,
            answered_at,
            patrolled_at,
        }
    }

    pub fn new_version(&self) -> &str {
        &self.aliases[0].new.0.as_ref().expect("a version").version
    }

    pub fn wave_of(&self, place: &Place) -> u32 {
        (*place != self.aliases[0].name.0).into()
    }
}

/// Only a judged release needs any, and some from before it.
async fn send_traffic(backend: &Backend, scenario: &Scenario) {
    if !scenario.manifest.concat().contains("Analysis") {
        return;
    }
    let billing = match scenario.upset {
        Some(Upset::Errors) => Behaviour::failing(1.0),
        Some(Upset::Exceptions) => Behaviour::throwing_unseen(1.0),
        _ => Behaviour::HEALTHY,
    };
    let is_cold_when_thin = scenario.name == THIN_TRAFFIC.name;
    let functions = scenario.functions;
    let caller = backend.clone();
    backend.spawn(async move {
        loop {
            for &function in functions {
                let mut world = caller.world();
                let extra = live(&mut world, function).and_then(|routing| routing.extra);
                let is_thin = extra.is_some_and(|(_, weight)| weight < 0.5);
                let home = world.home.clone();
                world.call_live(&home, function, 200, |version| match (function, version) {
                    (_, "4") if is_cold_when_thin && is_thin => Behaviour {
                        milliseconds: 150.0,
                        ..Behaviour::HEALTHY
                    },
                    ("billing", "4") => billing,
                    _ => Behaviour::HEALTHY,
                });
            }
            sleep(seconds(20)).await;
        }
    });
    sleep(seconds(300)).await;
}

fn build(backend: &Backend, scenario: &Scenario) -> Vec<Name> {
    let mut names = Vec::new();
    for place in scenario
        .places
        .iter()
        .map(|(account, region)| place(account, region))
    {
        backend.add_spoke(&place.account);
        let mut world = backend.world();
        let site = world.site(&place);
        let mut smoke = Function::default();
        if scenario.upset == Some(Upset::HookFails) {
            smoke.result = Err("the smoke test failed".to_owned());
        }
        site.functions.insert("smoke".to_owned(), smoke);
        site.alarms.insert("errors".to_owned(), Alarm::OK);
        for &name in scenario.functions {
            let mut function = Function::with_versions(3);
            (scenario.adjust)(name, &mut function);
            site.functions.insert(name.to_owned(), function);
            names.push((place.clone(), name));
        }
    }
    names
}

/// Does what comes before the request. A stack's request is on its way when this returns, but has made no call.
async fn ask(backend: &Backend, scenario: &Scenario, names: &[Name]) -> (Vec<Alias>, Asked) {
    let (mut manifest, mut stack, request) = (
        scenario.manifest.concat(),
        Stack::new(backend),
        scenario.request,
    );
    let mut version = 4;
    if matches!(request, Request::Update | Request::RollBackUpdate) {
        stack.create(&manifest).succeeds(backend).await;
        names
            .iter()
            .for_each(|(place, name)| backend.world().function_in(place, name).change_code());
        (manifest, version) = (manifest + "Description: second", 5);
    }
    let alias = |name: &Name| {
        let old = state(&mut backend.world(), name);
        let new = (Some(Routing::to(version)), scenario.provisions.or(old.1));
        let stays = match request {
            // A Delete takes away only the aliases that the resource made.
            Request::Delete => old.0.is_some(),
            // A person's rollback leaves those that the release made.
            Request::Rollback => old.0.is_none(),
            _ => false,
        };
        let old = if stays { new.clone() } else { old };
        Alias {
            name: name.clone(),
            old,
            new,
        }
    };
    let aliases: Vec<_> = names.iter().map(alias).collect();
    let sent = match request {
        Request::Apply => return (aliases, Asked::Terminal(backend.order(&manifest).plan)),
        Request::Rollback => {
            let release = backend.release(&manifest).await.id;
            sleep(seconds(2)).await;
            return (aliases, Asked::Terminal(Plan::restore(release)));
        }
        Request::Create => stack.create(&manifest),
        Request::Update => stack.update(&manifest),
        Request::RollBackUpdate => {
            stack.update(&manifest).succeeds(backend).await;
            stack.roll_back()
        }
        Request::RollBackCreate => {
            stack.create(&manifest).succeeds(backend).await;
            stack.roll_back()
        }
        Request::CancelCreate => {
            stack.create(&manifest);
            backend
                .until(|world| world.alias_writes.len() == names.len())
                .await;
            sleep(seconds(2)).await;
            stack.roll_back()
        }
        Request::Delete => {
            stack.create(&manifest).succeeds(backend).await;
            stack.delete()
        }
    };
    (aliases, Asked::Stack(sent))
}

/// Plays a terminal or a pipeline's action, which asks until it knows. Returns whether the release started.
async fn start(backend: &Backend, id: &str, plan: &Plan) -> bool {
    let mut died = false;
    loop {
        let (releases, process) = backend.front_door().await;
        let request = StartRequest::new(id.to_owned(), plan.clone(), "the sweep".to_owned());
        tokio::select! {
            biased;
            () = process.death() => died = true,
            started = releases.start(request) => match started {
                Ok(_) => return true,
                // That says nothing of what an earlier process did.
                Err(Error::NotStarted { .. }) if !died => return false,
                Err(_) => {}
            },
        }
        sleep(seconds(2)).await;
    }
}

/// Returns when it had happened, if it is a matter of time.
async fn upset(
    backend: &Backend,
    scenario: &Scenario,
    aliases: &[Alias],
    id: &str,
) -> Option<Duration> {
    let (first, last) = (&aliases[0].name.0, &aliases[aliases.len() - 1].name.0);
    match scenario.upset? {
        Upset::HookFails | Upset::SampleFails | Upset::Errors | Upset::Exceptions => return None,
        Upset::NoMetrics => {
            let mut world = backend.world();
            let now = World::timestamp(world.now()).as_second() as f64;
            world.home_site().metrics.silent_from = Some(now);
            return None;
        }
        Upset::Alarm => {
            backend
                .until(|world| world.alias_writes.iter().any(|write| write.place == *last))
                .await;
            backend.world().set_alarm(first, "errors", "ALARM");
        }
        Upset::Abort => {
            backend
                .until(|world| {
                    aliases
                        .iter()
                        .all(|alias| state(world, &alias.name) == alias.new)
                })
                .await;
            insist(backend, async |releases| {
                releases.stop(id, Stop::asked("the sweep")).await
            })
            .await;
        }
    }
    Some(backend.world().now())
}

/// Plays a person who runs a command again until it succeeds.
pub async fn insist<T>(
    backend: &Backend,
    command: impl AsyncFn(&rollout::Releases) -> Result<T, Error>,
) -> T {
    loop {
        let (releases, process) = backend.front_door().await;
        tokio::select! {
            biased;
            () = process.death() => {}
            outcome = command(&releases) => if let Ok(value) = outcome { return value },
        }
        sleep(seconds(2)).await;
    }
}
