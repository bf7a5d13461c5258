//! How soon healthy aliases are back while others cannot go, on the simulator's paused clock.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, ensure};
use model::{Place, Stop};
use serde_json::{Value, json};
use simulator::aws::{Alarm, Call, Fault, Function, Routing, place};
use simulator::{Backend, simulate};
use tokio::time::sleep;

use crate::account::CALLS_A_SECOND;
use crate::report::{Report, seconds, table};

const LATENCY: Duration = Duration::from_millis(50);
const ALLOWED: Duration = Duration::from_secs(20);
const FAULTS: [Fault; 3] = [Fault::Throttled, Fault::Hangs, Fault::Rejected];
const REGIONS: [&str; 2] = ["eu-west-1", "us-east-1"];

/// Accounts in one or two waves, each with the same functions in two Regions.
#[derive(Clone, Copy)]
struct Fleet {
    accounts: usize,
    first_wave: usize,
    /// How many functions each rank has. The last rank goes back first.
    ranks: &'static [usize],
}

/// Picks the sick by account, Region and function, each counted from zero.
type Sick = fn(usize, usize, usize) -> bool;

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Alarm,
    Abort,
}

const SMALL: Fleet = Fleet {
    accounts: 2,
    first_wave: 1,
    ranks: &[5, 5, 5],
};
const WIDE: Fleet = Fleet {
    accounts: 1,
    first_wave: 1,
    ranks: &[10, 290],
};
const MANY: Fleet = Fleet {
    accounts: 201,
    first_wave: 1,
    ranks: &[1],
};
const LARGE: Fleet = Fleet {
    accounts: 250,
    first_wave: 250,
    ranks: &[20],
};

/// In each, the sick are those that would go back first.
const CASES: [(&str, Fleet, Sick); 7] = [
    ("One alias of 60", SMALL, |account, region, function| {
        (account, region, function) == (1, 0, 14)
    }),
    ("Two ranks of three", SMALL, |_, _, function| function >= 5),
    ("One Region of two", SMALL, |_, region, _| region == 1),
    ("One wave of two", SMALL, |account, _, _| account == 1),
    (
        "A wave of 200 accounts, after one of 1",
        MANY,
        |account, _, _| account > 0,
    ),
    (
        "One Region of two, in 201 accounts",
        MANY,
        |_, region, _| region == 1,
    ),
    (
        "A rank of 290, beside 10 in each Region",
        WIDE,
        |_, _, function| function >= 10,
    ),
];

pub fn measure(report: &mut Report) -> Result<()> {
    eprintln!("Simulating undos beside aliases that cannot go back");
    let mut rows = Vec::new();
    let mut worst = Duration::ZERO;
    for (name, fleet, sick) in CASES {
        for (cause, from) in [(Cause::Alarm, "an alarm"), (Cause::Abort, "an abort")] {
            let [throttled, hanging, denied] =
                FAULTS.map(|fault| time_to_safety(fleet, cause, sick, fault));
            let times = [throttled?, hanging?, denied?];
            let healthy = (0..fleet.functions())
                .filter(|function| !sick(0, 0, *function))
                .count();
            let writes = Duration::from_secs(healthy as u64) / CALLS_A_SECOND;
            for time in times {
                worst = worst.max(time.saturating_sub(writes));
            }
            let [throttled, hanging, denied] = times.map(seconds);
            rows.push([name.to_owned(), from.to_owned(), throttled, hanging, denied]);
        }
    }
    report.goal(
        "Alarm or abort, to healthy aliases back, while others are sick for good",
        "at most 20 s, plus their own writes at the quota",
        format!("at most {}, plus the writes", seconds(worst)),
        worst <= ALLOWED,
    );

    eprintln!("Simulating four undos of 10,000 moves (some minutes)");
    let undo = |sick: Sick, fault| {
        std::thread::spawn(move || time_to_safety(LARGE, Cause::Abort, sick, fault))
    };
    let faultless = undo(|_, _, _| false, Fault::Hangs);
    let sick = FAULTS.map(|fault| undo(|account, _, _| account < LARGE.accounts / 10, fault));
    let [throttled, hanging, denied] =
        sick.map(|undo| undo.join().expect("the simulation does not panic"));
    let faultless = faultless.join().expect("the simulation does not panic")?;
    let times = [throttled?, hanging?, denied?];
    let slowest = times.into_iter().max().unwrap_or_default();
    let ratio = slowest.div_duration_f64(faultless);
    report.goal(
        "10,000 moves undone, with a tenth of the accounts sick",
        "the rest are back within 1.5 times the faultless undo",
        format!("at most {ratio:.2} times {}", seconds(faultless)),
        ratio <= 1.5,
    );
    let [throttled, hanging, denied] = times.map(seconds);
    rows.push([
        "25 accounts of 250".to_owned(),
        "an abort".to_owned(),
        throttled,
        hanging,
        denied,
    ]);
    let table = table(
        ["Sick for good", "From", "Throttled", "Hanging", "Denied"],
        rows,
    );
    report.section(
        "Time to safety",
        format!("Simulated, until the last healthy alias is back.\n\n{table}"),
    );
    Ok(())
}

/// Releases to the fleet. In the last bake, `fault` begins for the sick and `cause` calls the release back.
fn time_to_safety(fleet: Fleet, cause: Cause, sick: Sick, fault: Fault) -> Result<Duration> {
    simulate(async |backend| {
        let manifest = fleet.build(&backend, cause);
        let id = backend.start(backend.order(&manifest.to_string())).await;
        let moves = fleet.places().count() * fleet.functions();
        backend
            .until(|world| world.alias_writes.len() == moves)
            .await;
        // The quota recovers.
        sleep(Duration::from_secs(2)).await;
        if cause == Cause::Alarm {
            until_alarms_are_read(&backend).await;
        }

        let fired = Arc::new(AtomicBool::new(false));
        let hit = fired.clone();
        backend.cloud.intercept(move |call, _| {
            if !fleet.is_sick(sick, call) {
                return None;
            }
            hit.store(true, Relaxed);
            Some(fault)
        });
        let began = backend.world().now();
        match cause {
            Cause::Alarm => {
                backend
                    .world()
                    .set_alarm(&place(&account(0), REGIONS[0]), "errors", "ALARM")
            }
            Cause::Abort => {
                backend
                    .releases()
                    .await
                    .stop(&id, Stop::asked("the benchmark"))
                    .await?
            }
        }
        let mut healthy = 0;
        for (account, region) in fleet.places() {
            healthy += (0..fleet.functions())
                .filter(|&function| !sick(account, region, function))
                .count();
        }
        backend
            .until(|world| world.alias_writes.len() >= moves + healthy)
            .await;

        let world = backend.world();
        let undone = &world.alias_writes[moves..];
        ensure!(
            undone
                .iter()
                .all(|write| write.before != write.after && write.after == Some(Routing::to(1)))
        );
        ensure!(
            healthy == moves || fired.load(Relaxed),
            "the fault never fired"
        );
        Ok(undone[healthy - 1].at - began)
    })
}

/// Returns just after the last read of a poll, which is the worst moment for an alarm to fire.
async fn until_alarms_are_read(backend: &Backend) {
    let reads = || backend.world().count("cloudwatch:DescribeAlarms");
    let at_first = reads();
    let mut last = at_first;
    loop {
        sleep(4 * LATENCY).await;
        if last > at_first && last == reads() {
            return;
        }
        last = reads();
    }
}

impl Fleet {
    fn functions(self) -> usize {
        self.ranks.iter().sum()
    }

    fn places(self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.accounts)
            .flat_map(|account| (0..REGIONS.len()).map(move |region| (account, region)))
    }

    /// Gives the manifest.
    fn build(self, backend: &Backend, cause: Cause) -> Value {
        for (number, region) in self.places() {
            backend.add_spoke(&account(number));
            let mut world = backend.world();
            let site = world.site(&place(&account(number), REGIONS[region]));
            site.functions.extend(
                (0..self.functions()).map(|number| (function(number), Function::with_versions(1))),
            );
            site.alarms.insert("errors".to_owned(), Alarm::OK);
        }
        backend.world().latency = LATENCY;
        let mut functions = json!({});
        let mut first = 0;
        let mut needs = Vec::new();
        for count in self.ranks {
            for number in first..first + count {
                functions[function(number)] = json!({"DependsOn": needs});
            }
            needs = vec![function(first)];
            first += count;
        }
        let target = |number| json!({"AccountId": account(number), "Regions": REGIONS});
        let mut waves = Vec::new();
        for accounts in [0..self.first_wave, self.first_wave..self.accounts] {
            if !accounts.is_empty() {
                waves.push(json!({"Targets": Vec::from_iter(accounts.map(target))}));
            }
        }
        let alarms = if cause == Cause::Alarm {
            vec!["errors"]
        } else {
            Vec::new()
        };
        json!({"Alias": "live", "Functions": functions, "Waves": waves, "Alarms": alarms, "Bake": "30s"})
    }

    /// Where every function is sick, so are the alarms. Where every Region is, so is the spoke role.
    fn is_sick(self, sick: Sick, call: &Call) -> bool {
        let number = |text: &str| {
            text[1..]
                .parse::<usize>()
                .expect("a name that is made here")
        };
        let all_in =
            |account, region| (0..self.functions()).all(|function| sick(account, region, function));
        let Place { account, region } = &call.place;
        let region = REGIONS
            .iter()
            .position(|known| known == region)
            .expect("one of the two");
        match (
            call.service(),
            call.text("FunctionName"),
            call.text("RoleArn"),
        ) {
            ("lambda", Some(function), _) => sick(number(account), region, number(function)),
            ("cloudwatch", ..) => all_in(number(account), region),
            ("sts", _, Some(role)) => (0..REGIONS.len())
                .all(|region| all_in(number(role.split(':').nth(4).unwrap_or_default()), region)),
            _ => false,
        }
    }
}

fn account(number: usize) -> String {
    format!("2{number:011}")
}

fn function(number: usize) -> String {
    format!("f{number:03}")
}
