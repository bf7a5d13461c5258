//! Healthy versions that look slower: on other hosts, or with less traffic to keep them warm.

use rand::rngs::SmallRng;

use crate::baselines::NAMES;
use crate::options::Options;
use crate::release::Canary;
use crate::report::Report;
use crate::tally::Tally;
use crate::traffic::Traffic;
use crate::traffic::cached::{self, Cached, Keeps};
use crate::traffic::draw::seeded;
use crate::traffic::ordinary::Ordinary;
use crate::traffic::recorded::Request;

const CANARY: Canary = Canary::TEN_FOR_TEN;

/// With whether the goals hold for it.
const MEMORIES: [(&str, Keeps, bool); 3] = [
    ("A connection kept for 5 s", Keeps::Connection(5.0), true),
    ("Pages kept for 5 minutes", Keeps::Pages(300.0), true),
    ("Pages kept for good", Keeps::Pages(f64::INFINITY), false),
];

pub fn measure_hosts(options: &Options, report: &mut Report) {
    let runs = options.runs(1_000);
    let mut rows = Vec::new();
    let mut healthy_cells = Vec::new();
    for calls in [60.0, 600.0, 6000.0] {
        let hours = Ordinary::hours_on_mixed_cpus(calls, &mut seeded("hours"));
        let run = |functions: usize, change: fn(&mut Ordinary)| {
            let seed = format!("hosts {calls} {functions}");
            Tally::of(&seed, runs, CANARY, |random| {
                let mut function = || Ordinary::on_mixed_cpus(calls, &hours, random);
                let mut all: Vec<_> = (0..functions).map(|_| function()).collect();
                change(&mut all[0]);
                all
            })
        };
        let one = run(1, |_| {});
        let ten = run(10, |_| {});
        let young = run(1, |function| function.forget_slow_hours());
        let slower = run(1, |function| function.new.slowdown = 1.5);
        let twice = run(1, |function| function.new.slowdown = 2.0);
        rows.push(format!(
            "{calls} | {} | {} | {} | {} | {} | {}",
            one.undone,
            ten.undone,
            young.undone,
            slower.undone,
            twice.undone,
            one.baseline_cells()
        ));
        healthy_cells.extend([one.undone, ten.undone]);
        let case = format!("Mixed CPUs and twice the latency, at {calls} calls");
        report.at_least(&case, 90, "caught", twice.undone);
    }
    let case = "Healthy on mixed CPUs, for 1 and 10 functions";
    report.at_most(case, 1, "undone", &healthy_cells);
    report.section(
        "Mixed CPUs",
        &format!("The part undone, in {runs} runs. The baselines are for one healthy function."),
        &format!(
            "Calls | Healthy | 10 healthy | Healthy, with one hour of history | 1.5 times as slow | Twice as slow | {NAMES}"
        ),
        &rows,
    );
}

pub fn measure_caches(options: &Options, report: &mut Report) {
    let runs = options.runs(1_000);
    let mut random = seeded("requests");
    let synthetic = cached::synthetic_requests(&mut random);
    let mut sources = vec![("synthetic", &synthetic)];
    if let Some(recorded) = &options.recorded {
        sources.push(("NASA's", &recorded.requests));
    }
    let mut rows = Vec::new();
    for (name, keeps, has_goals) in MEMORIES {
        for (source, requests) in &sources {
            for speed in [1.0, 6.0] {
                let requests = cached::sped_up(requests, speed, &mut random);
                let calls = calls_a_minute(&requests);
                let hours = other_hours(&requests, keeps, &mut random);
                let case = format!("{name}, {source} requests, at {calls} calls");
                let run = |slowdown: f64| {
                    Tally::of(&case, runs, CANARY, |random| {
                        let mut function = Cached::new(&requests, keeps, random).with_week(&hours);
                        function.slowdown = slowdown;
                        vec![function]
                    })
                };
                let healthy = run(1.0);
                let twice = run(2.0);
                rows.push(format!(
                    "{name} | {source} | {calls} | {} | {} | {} | {} | {}",
                    healthy.undone,
                    healthy.evened,
                    healthy.suspect,
                    twice.undone,
                    healthy.baseline_cells()
                ));
                if has_goals {
                    report.at_most(&case, 1, "undone", &[healthy.undone]);
                    report.at_least(&case, 90, "caught if twice as slow", twice.undone);
                }
            }
        }
    }
    report.section(
        "Thin traffic",
        &format!("The part of {runs} runs. The baselines are for the healthy version."),
        &format!(
            "Function | Requests | Calls | Healthy: undone | Took the step at 50% | Suspect | Twice as slow: undone | {NAMES}"
        ),
        &rows,
    );
}

fn calls_a_minute(requests: &[Request]) -> f64 {
    let seconds = requests[requests.len() - 1].second - requests[0].second;
    (requests.len() as f64 * 60.0 / seconds).round()
}

fn other_hours(requests: &[Request], keeps: Keeps, random: &mut SmallRng) -> Vec<[f64; 3]> {
    let mut hour = || Cached::new(requests, keeps, random).history().durations;
    (0..168).filter_map(|_| hour()).collect()
}
