//! The benchmark's parts. Each adds its tables and goals to the report.

mod auto;
mod azure;
mod faulty;
mod healthy;
mod latency;
mod logs;
mod look;
mod predictions;

use crate::options::Options;
use crate::report::Report;

type Measure = fn(&Options, &mut Report);

pub const PARTS: [(&str, Measure); 9] = [
    ("healthy", healthy::measure),
    ("faulty", faulty::measure),
    ("hosts", latency::measure_hosts),
    ("caches", latency::measure_caches),
    ("logs", logs::measure),
    ("azure", azure::measure),
    ("auto", auto::measure),
    ("predictions", predictions::measure),
    ("look", look::measure),
];
