//! How many calls a stack's release makes and how long it takes, on the simulator's paused clock.

use std::time::Duration;

use simulator::aws::{Call, Function, REPLY};
use simulator::{Backend, Stack, simulate};

use crate::account::{CALLS_A_SECOND, is_control_plane};
use crate::report::{Report, seconds};

/// How many times as long as the quota demands a release of 100 functions may take.
pub const OVER_THE_QUOTA: f64 = 1.15;
const LATENCY: Duration = Duration::from_millis(50);

/// From a request to its reply.
struct Deployment {
    time: Duration,
    calls: Vec<Call>,
}

pub fn measure(report: &mut Report) {
    let (changed, unchanged) = create_and_update(100);
    for (kind, deployment, most) in [
        ("a changed", &changed, 4.0),
        ("an unchanged", &unchanged, 3.0),
    ] {
        let work = format!("Control-plane calls for {kind} function");
        let each = deployment.in_the_quota() as f64 / 100.0;
        report.goal(
            &work,
            &format!("at most {most}"),
            format!("{each:.2}"),
            each <= most,
        );
    }
    let least = Duration::from_secs(changed.in_the_quota() as u64) / CALLS_A_SECOND;
    let ratio = changed.time.div_duration_f64(least);
    report.goal(
        "100 functions, 50 ms to every service, simulated",
        &format!("at most {OVER_THE_QUOTA} times calls / 15 a second"),
        format!("{ratio:.2} times ({})", seconds(changed.time)),
        ratio <= OVER_THE_QUOTA,
    );
}

/// Releases `count` changed functions, and then the same again.
fn create_and_update(count: usize) -> (Deployment, Deployment) {
    simulate(async |backend| {
        let names: Vec<_> = (0..count).map(|number| format!("f{number}")).collect();
        let changed = names
            .iter()
            .map(|name| (name.clone(), Function::with_versions(1)));
        backend.world().home_site().functions.extend(changed);
        backend.world().latency = LATENCY;
        let properties = format!("Alias: live\nFunctions: {names:?}\nAttributes: [f0.Version]\n");
        let mut stack = Stack::new(&backend);
        let created = Deployment::of(&backend, stack.create(&properties)).await;
        let request = stack.update(&format!("{properties}Triggers: again"));
        let updated = Deployment::of(&backend, request).await;
        assert_eq!(backend.world().alias_writes.len(), count);
        (created, updated)
    })
}

impl Deployment {
    async fn of(backend: &Backend, request: simulator::Sent) -> Self {
        let began = backend.world().now();
        let time = request.succeeds(backend).await - began;
        let mut calls = std::mem::take(&mut backend.world().calls);
        let reply = calls.iter().position(|call| call.action == REPLY);
        calls.truncate(reply.expect("it has replied") + 1);
        Self { time, calls }
    }

    fn in_the_quota(&self) -> usize {
        self.calls
            .iter()
            .filter(|call| is_control_plane(call))
            .count()
    }
}
