//! How often a healthy release of busy functions is undone.

use rand::RngExt;
use rand::rngs::SmallRng;

use crate::baselines::NAMES;
use crate::options::Options;
use crate::release::Canary;
use crate::report::{Rate, Report, join};
use crate::tally::Tally;
use crate::traffic::ordinary::{Ordinary, Outage};

/// Functions in a release, and runs of each cell.
const SIZES: [(usize, u32); 4] = [(1, 4_000), (10, 1_000), (100, 200), (300, 100)];
const CALLS: [f64; 3] = [60.0, 600.0, 6000.0];
const ERROR_RATES: [f64; 3] = [0.0, 0.001, 0.02];

#[derive(Clone, Copy, Debug)]
struct Case {
    functions: usize,
    calls: f64,
    error_rate: f64,
    has_outage: bool,
}

pub fn measure(options: &Options, report: &mut Report) {
    let mut rows = Vec::new();
    let mut all_cells = Vec::new();
    for (functions, runs) in SIZES {
        let runs = options.runs(runs);
        for has_outage in [false, true] {
            let mut cells = Vec::new();
            for error_rate in ERROR_RATES {
                for calls in CALLS {
                    let case = Case {
                        functions,
                        calls,
                        error_rate,
                        has_outage,
                    };
                    let canary = Canary::ending_after(10);
                    let seed = format!("{case:?}");
                    cells.push(Tally::of(&seed, runs, canary, |random| case.draw(random)));
                }
            }
            let range_of = |rate: &dyn Fn(&Tally) -> Rate| range(cells.iter().map(rate).collect());
            let judge = range_of(&|cell| cell.undone);
            let evened = range_of(&|cell| cell.evened);
            let baselines = [0, 1, 2].map(|rule| range_of(&|cell| cell.baselines[rule]));
            let baselines = join(baselines, " | ");
            let outage = if has_outage { "yes" } else { "no" };
            rows.push(format!(
                "{functions} | {outage} | {runs} | {judge} | {evened} | {baselines}"
            ));
            all_cells.extend(cells.iter().map(|cell| cell.undone));
        }
    }
    let case = format!("Healthy, in the worst of {} cells", all_cells.len());
    report.at_most(&case, 1, "undone", &all_cells);
    report.section(
        "Healthy releases",
        "The part undone, from the best to the worst of nine cells: 60, 600 and 6,000 calls, of which 0%, 0.1% and 2% fail.",
        &format!("Functions | Outage | Runs of a cell | Judge | Took the step at 50% | {NAMES}"),
        &rows,
    );
}

impl Case {
    fn draw(self, random: &mut SmallRng) -> Vec<Ordinary<'static>> {
        let mut outage = Outage::default();
        if self.has_outage {
            let start = random.random_range(0..8);
            outage.minutes = start..start + 2;
            outage.error_rate = 0.3;
        }
        let mut function = || {
            let mut function = Ordinary::steady(self.calls, self.error_rate, random);
            function.outage = outage.clone();
            function
        };
        (0..self.functions).map(|_| function()).collect()
    }
}

/// `rates` all have as many runs.
fn range(mut rates: Vec<Rate>) -> String {
    rates.sort_by_key(|rate| rate.hits);
    let lowest = rates[0];
    let highest = rates[rates.len() - 1];
    if lowest.hits == highest.hits {
        return lowest.to_string();
    }
    format!("{lowest} to {highest}")
}
