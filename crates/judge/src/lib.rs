//! Judges a canary by comparing its new versions with the old ones, minute by minute. It does no I/O.
//!
//! Lambda picks a version at random for each call, so whatever hits both versions cancels out. The judge bets that a
//! new version is worse, with bets that a healthy one cannot be expected to lose, and says `Worse` once its stake has
//! grown twentyfold. docs/analysis.md has the method and its limits.
//!
//! # Using it
//!
//! One [`Evidence`] covers one target, from the first partial step to the last. Targets share no state: each is given
//! a [`share`] of the release's bound on false undos, and `Worse` in any of them undoes the release.
//!
//! ```
//! use judge::{Evidence, Function, History, Latency, Query, Scope, Verdict};
//! # let hour = |query: &Query| Some(if query.statistic.starts_with('p') { 80.0 } else { 0.0 });
//! # let minute = |query: &Query, _| match (query.metric.as_str(), query.statistic.as_str(), query.scope) {
//! #     ("Errors", "SampleCount", Scope::Old) => Some(540.0),
//! #     ("Errors", "Sum", Scope::Old) => Some(0.0),
//! #     ("Errors", _, Scope::New) => Some(60.0),
//! #     _ => None,
//! # };
//!
//! // 1. Before the shift, read each alias's last hour as one period. It sets the limits for latency.
//! let queries = History::queries();
//! let history = History::new(queries.iter().filter_map(|query| Some((query, hour(query)?))));
//! let mut orders = Function::new("orders");
//! (orders.old_version, orders.new_version) = (Some(11), Some(12));
//! orders.latency = Some(Latency::new(&history, Some(1.2)));
//! orders.asynchronous = history.asynchronous;
//! let mut evidence = Evidence::new(vec![orders], judge::share(1, 1));
//!
//! // 2. At each look, read every minute from `first_open_minute` on, and hand over all the points that came back.
//! //    Minute 0 is the clock minute of the first shift. A minute's weight is the largest that it had.
//! assert_eq!(evidence.first_open_minute(), 0);
//! let weights = [0.1, 0.1, 0.1];
//! for function in &mut evidence.functions {
//!     let queries = function.queries();
//!     let asked = queries.iter().flat_map(|query| (0..weights.len()).map(move |index| (query, index)));
//!     function.record(&weights, asked.filter_map(|(query, index)| Some((query, index, minute(query, index)?))));
//! }
//! let judgement = judge::judge(&evidence);
//! assert_eq!(judgement.verdict, Verdict::Worse);
//! assert_eq!(judgement.to_string(), "orders: version 12 failed 180 of 180 calls, version 11 failed 0 of 1,620.");
//!
//! // 3. Fold old minutes into the totals. The next look needs only what `carried` returns.
//! evidence.settle();
//! let stored = serde_json::to_string(&evidence.carried()).unwrap();
//! # assert_eq!(serde_json::from_str::<Evidence>(&stored).unwrap(), evidence.carried());
//! ```
//!
//! - `Worse` counts at any look. `NoWorse` and `TooFewCalls` count only at the last, [`LAST_LOOK_DELAY`] after the last
//!   partial step's wait.
//! - If a read fails or a page is missing, skip the look. The next one reads the same minutes again.
//! - What is carried does not grow with time, and changes little in the first [`OPEN_MINUTES`]. Store the whole
//!   evidence with the final verdict: as a line of JSON, it is what [`read`] takes.
//! - [`Comparison`] draws old beside new, and [`predict`] tells `plan` what a canary could catch.

mod bets;
mod comparison;
mod evidence;
mod file;
mod history;
mod judgement;
pub mod logs;
mod metrics;
mod prediction;
mod wealth;
mod words;

pub use comparison::Comparison;
pub use evidence::{Counts, Evidence, Function, Latency, Minute, OPEN_MINUTES, share};
pub use file::{Unreadable, read};
pub use history::History;
pub use judgement::{Finding, Judgement, Verdict, judge};
pub use metrics::{Counter, LAST_LOOK_DELAY, Query, Scope};
pub use prediction::{Canary, Prediction, Reach, Step, predict};
pub use wealth::Signal;
