//! How often a healthy release is undone.

use crate::baselines::NAMES;
use crate::release::{Case, Undone};
use crate::report::{Report, percent};

/// Functions in a release, and runs of each cell.
const SIZES: [(usize, u32); 4] = [(1, 5_000), (10, 1_000), (100, 400), (300, 400)];
const CALLS: [u32; 3] = [60, 600, 6000];
const ERROR_RATES: [f64; 3] = [0.0, 0.001, 0.02];

pub fn measure(report: &mut Report) {
    let (mut rows, mut cells) = (Vec::new(), Vec::new());
    for (functions, runs) in SIZES {
        eprintln!("Healthy releases of {functions}");
        let days = ERROR_RATES
            .map(|rate| (rate, false))
            .into_iter()
            .chain(ERROR_RATES.map(|rate| (rate, true)));
        for (error_rate, outage) in days {
            let run = |calls| {
                Case {
                    outage,
                    ..Case::new(functions, calls, error_rate, 10)
                }
                .run(runs, None)
            };
            let undone = std::thread::scope(|scope| {
                CALLS
                    .map(|calls| scope.spawn(move || run(calls)))
                    .map(|cell| cell.join().expect("the cell ran"))
            });
            let by_calls = |count: &dyn Fn(&Undone) -> u32| {
                undone.map(|cell| percent(count(&cell), runs)).join(", ")
            };
            let baselines = [0, 1, 2]
                .map(|rule| by_calls(&|cell| cell.baselines[rule]))
                .join(" | ");
            let day = format!(
                "{}%{}",
                error_rate * 100.0,
                if outage { " and an outage" } else { "" }
            );
            rows.push(format!(
                "{functions} | {day} | {} | {baselines}",
                by_calls(&|cell| cell.judge)
            ));
            cells.extend(undone);
        }
    }
    let worst = cells
        .iter()
        .max_by(|a, b| (a.judge * b.runs).cmp(&(b.judge * a.runs)))
        .expect("there are cells");
    let measured = format!(
        "{} in the worst of {} cells",
        percent(worst.judge, worst.runs),
        cells.len()
    );
    report.goal(
        "Healthy",
        "at most 1% undone in 10 minutes",
        &measured,
        worst.judge * 100 <= worst.runs,
    );
    let runs = SIZES
        .map(|(functions, runs)| format!("{runs} for {functions}"))
        .join(", ");
    let note = format!(
        "Each cell gives the part undone in 10 minutes at 60, 600 and 6,000 calls.\nRuns of each, by functions: {runs}."
    );
    report.section(
        "Healthy releases",
        &note,
        &format!("Functions | Errors | Judge | {}", NAMES.join(" | ")),
        &rows,
    );
}
