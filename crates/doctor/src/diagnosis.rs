//! From what was read of a function to what is said of it.

use model::Routing;
use serde::Serialize;

use crate::finding::{Finding, FindingCode};

const LATEST: &str = "$LATEST";
/// Twenty a minute: half of them give the judge its hundred calls in ten minutes.
const CALLS_FOR_A_CANARY: u64 = 20 * 60 * 24;
/// A hundred in the hour of the watch.
const CALLS_FOR_THE_WATCH: u64 = 100 * 24;

/// `None` is what could not be read.
#[derive(Default)]
pub(crate) struct Observed {
    pub name: String,
    pub aliases: Option<Vec<(String, Routing)>>,
    pub calls: Option<Calls>,
    /// The event sources that are mapped to it past its aliases.
    pub mapped: Vec<String>,
    /// Who may invoke the bare function. A permission can outlive its caller.
    pub permitted: Vec<String>,
    pub unread: Vec<Finding>,
}

/// Those of one day.
#[derive(Clone, Copy, Default)]
pub(crate) struct Calls {
    pub all: u64,
    pub through_aliases: u64,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Diagnosis {
    pub function_name: String,
    pub calls_per_day: Option<u64>,
    /// From 0 to 1. `None` with no calls, or if that could not be read.
    pub through_alias: Option<f64>,
    pub findings: Vec<Finding>,
}

impl Observed {
    pub fn diagnose(self) -> Diagnosis {
        let mut findings = Vec::new();
        let mut through_alias = None;
        if let Some(aliases) = &self.aliases {
            findings.extend(self.bypass(aliases));
            findings.extend(aliases.iter().filter_map(on_latest));
            through_alias = self.calls.and_then(Calls::share_through_aliases);
        }
        findings.extend(self.calls.map(|calls| protection(calls.all)));
        findings.extend(self.unread);
        Diagnosis {
            function_name: self.name,
            calls_per_day: self.calls.map(|calls| calls.all),
            through_alias,
            findings,
        }
    }

    fn bypass(&self, aliases: &[(String, Routing)]) -> Option<Finding> {
        let target = match aliases {
            [] => {
                let message = self.naming_callers("no caller uses an alias yet".to_owned());
                return Some(Finding::new(FindingCode::NoAlias, message));
            }
            [(only, _)] => only,
            _ => "its aliases",
        };
        let calls = self.calls.unwrap_or_default();
        let bypassing = calls.all.saturating_sub(calls.through_aliases);
        if bypassing == 0 {
            let message = format!("{} would bypass {target}", self.mapped.first()?);
            return Some(Finding::new(FindingCode::Bypass, message));
        }
        let percent = 100.0 * bypassing as f64 / calls.all as f64;
        let part = match bypassing {
            _ if percent >= 1.0 => format!("{percent:.0}% bypass"),
            1 => "1 call bypasses".to_owned(),
            _ => format!("{} calls bypass", grouped(bypassing)),
        };
        let message = self.naming_callers(format!("{part} {target}"));
        Some(Finding::new(FindingCode::Bypass, message))
    }

    fn naming_callers(&self, mut message: String) -> String {
        if !self.mapped.is_empty() {
            message += &format!("; it is called directly by {}", self.mapped.join(", "));
        }
        if !self.permitted.is_empty() {
            message += &format!(
                "; it may be called directly by {}",
                self.permitted.join(", ")
            );
        }
        message
    }
}

impl Calls {
    fn share_through_aliases(self) -> Option<f64> {
        if self.all == 0 {
            return None;
        }
        Some(self.through_aliases.min(self.all) as f64 / self.all as f64)
    }
}

fn on_latest((alias, routing): &(String, Routing)) -> Option<Finding> {
    if !routing.version.starts_with(LATEST) {
        return None;
    }
    let message = format!(
        "{alias} is on {}, so an upload reaches its callers at once",
        routing.version
    );
    Some(Finding::new(FindingCode::AliasOnLatest, message))
}

fn protection(calls_a_day: u64) -> Finding {
    match calls_a_day {
        CALLS_FOR_A_CANARY.. => Finding::new(FindingCode::Canary, "busy enough for a canary"),
        CALLS_FOR_THE_WATCH.. => Finding::new(
            FindingCode::Watch,
            "a canary would catch only a plain failure: the watch after landing sees more",
        ),
        _ => Finding::new(
            FindingCode::Samples,
            "too quiet for a canary: give it Samples",
        ),
    }
}

/// Like `41,200`.
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_bypassing_call_is_reported_and_traffic_decides_the_protection() {
        let cases = [
            (
                41_200,
                25_544,
                "1",
                Some(0.62),
                "38% bypass live | busy enough",
            ),
            (28_800, 28_800, "1", Some(1.0), "busy enough"),
            (
                28_799,
                28_798,
                "1",
                None,
                "1 call bypasses live | the watch",
            ),
            (
                2_400_000,
                2_398_800,
                "1",
                Some(0.9995),
                "1,200 calls bypass live | busy enough",
            ),
            (2_399, 2_400, "1", Some(1.0), "give it Samples"),
            (
                5,
                5,
                LATEST,
                Some(1.0),
                "live is on $LATEST | give it Samples",
            ),
        ];
        for (all, through_aliases, version, share, expected) in cases {
            let observed = Observed {
                aliases: Some(vec![("live".to_owned(), Routing::to(version))]),
                calls: Some(Calls {
                    all,
                    through_aliases,
                }),
                ..Observed::default()
            };
            let diagnosis = observed.diagnose();
            let expected: Vec<_> = expected.split(" | ").collect();
            assert_eq!(diagnosis.findings.len(), expected.len(), "{diagnosis:?}");
            for (finding, words) in diagnosis.findings.iter().zip(expected) {
                assert!(finding.message.contains(words), "{finding:?}");
            }
            if share.is_some() {
                assert_eq!(diagnosis.through_alias, share);
            }
        }
    }
}
