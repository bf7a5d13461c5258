//! Judges a canary by comparing its new versions with the old ones, minute by minute. It does no I/O.
//!
//! Lambda picks a version at random for each call, so whatever hits both versions cancels out. Each signal bets that a
//! new version is worse, with bets that a healthy one cannot be expected to lose. The judge says `Worse` once its stake
//! has grown twentyfold. docs/contributing/judge.md has the method and its limits.
//!
//! # Using it
//!
//! One [`Evidence`] covers one target, from the first partial step to the last. Targets share no state: each is given
//! a [`share`] of the release's bound on false undos, and `Worse` in any of them undoes the release.
//!
//! ```
//! use judge::{Evidence, Function, History, Query, Scope, Span, Verdict, Weight};
//! # let read = |query: &Query, _: usize| match (query.metric.as_str(), query.statistic.as_str(), query.scope) {
//! #     ("Errors", "SampleCount", Scope::Old) => Some(540.0),
//! #     ("Errors", "Sum", Scope::Old) => Some(0.0),
//! #     ("Errors", _, Scope::New) => Some(60.0),
//! #     _ => None,
//! # };
//!
//! // 1. Read what each alias did before the shift.
//! let mut history = History::default();
//! for span in Span::ALL {
//!     let queries = span.queries(&[]);
//!     let points = queries.iter().filter_map(|query| Some((query, 0, read(query, 0)?)));
//!     history.record(span, &[], points);
//! }
//! let mut orders = Function::new("orders");
//! orders.old_version = Some(11);
//! orders.new_version = Some(12);
//! orders.learn(&history, Some(1.2));
//! let mut evidence = Evidence::new(vec![orders], judge::share(1, 1));
//!
//! // 2. At each look, read every minute from `first_open_minute` on, and hand over all the points that came back.
//! //    Minute 0 is the clock minute of the first shift.
//! for function in &mut evidence.functions {
//!     function.open(&[Weight { most: 0.1, least: 0.1 }; 3]);
//!     let queries = function.queries();
//!     let asked = queries.iter().flat_map(|query| (0..3).map(move |index| (query, index)));
//!     function.record(asked.filter_map(|(query, index)| Some((query, index, read(query, index)?))));
//! }
//! let judgement = judge::judge(&evidence);
//! assert_eq!(judgement.verdict, Verdict::Worse);
//! assert_eq!(judgement.to_string(), "orders: version 12 failed 180 of 180 calls, version 11 failed 0 of 1,620.");
//!
//! // 3. Fold old minutes into the totals, and store the rest for the next look.
//! evidence.settle();
//! ```
//!
//! - `Worse` counts at any look. The other verdicts count only at the last, [`LAST_LOOK_DELAY`] after the last partial
//!   step's wait. [`Doubt`] says what becomes of a release that is `InDoubt` then.
//! - If a read fails or a page is missing, skip the look. The next one reads the same minutes again.
//! - [`Evidence::public`] gives a line of JSON that [`read`] takes.
//! - [`Comparison`] draws old beside new, and [`predict`] tells `plan` what a canary could catch.
//! - [`Landed`] judges a version after it has landed.
//! - [`auto`] chooses the weights, and the time to land, for `Strategy: Auto`.

pub mod auto;
mod comparison;
mod counts;
mod doubt;
mod evidence;
mod file;
mod history;
mod judgement;
mod ledger;
mod log_counts;
pub mod logs;
mod metrics;
mod prediction;
mod query;
mod signal;
mod signals;
mod timing;
mod watch;
mod wealth;
mod words;

pub use comparison::Comparison;
pub use counts::{Counts, Minute};
pub use doubt::{Doubt, Remedy};
pub use evidence::{Evidence, Function, Latency, Logs, OPEN_MINUTES, share};
pub use file::{Unreadable, read};
pub use history::{History, Period, Span, Usual};
pub use judgement::{Finding, Judgement, Verdict, judge};
pub use log_counts::{FirstExceptions, SeenCall};
pub use metrics::Weight;
pub use prediction::{Canary, Prediction, Reach, Step, predict};
pub use query::{Counter, Query, Scope};
pub use signals::latency::EVEN_WEIGHT;
pub use timing::{
    FIRST_LOOK, LAST_LOOK_DELAY, LOG_MINUTES, LONGEST_DOUBT, QUICK_LOOK, QUICK_LOOKS_FOR,
};
pub use watch::{Health, LONGEST_WATCH, Landed, WATCH_EVERY, next_watch};
