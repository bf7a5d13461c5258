//! Verdicts, and the sentences that explain them.

use std::fmt::{self, Display};

use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use crate::evidence::{Counts, Evidence, Function, Latency};
use crate::wealth::{self, Signal};
use crate::words::{count, number};

/// A summary explains this many functions, so that it fits in a stack's events.
const EXPLAINED: usize = 3;

/// In order from best to worst. The verdict on several functions or targets is the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Verdict {
    /// There were enough calls, and they did not show the new version to be worse.
    NoWorse,
    TooFewCalls,
    Worse,
}

/// The verdict on one target. It displays as a few sentences.
#[derive(Debug, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Judgement<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<&'a str>,
    pub verdict: Verdict,
    pub functions: Vec<Finding<'a>>,
}

/// The verdict on one function. It displays as its key and the reason.
#[derive(Debug)]
pub struct Finding<'a> {
    pub function: &'a Function,
    pub verdict: Verdict,
    pub worse_at: Option<Signal>,
    /// Totals over the minutes in which both versions were seen.
    pub old: Counts,
    pub new: Counts,
    uncompared: u64,
    /// The limit to show: the one that found the new version slower, or else the p90.
    pub(crate) limit: usize,
}

pub fn judge(evidence: &Evidence) -> Judgement<'_> {
    let (_, accounts) = wealth::play(evidence, evidence.open_minutes());
    let findings = evidence
        .functions
        .iter()
        .zip(accounts)
        .map(|(function, account)| Finding {
            function,
            verdict: match account.worse {
                Some(_) => Verdict::Worse,
                None if account.new.calls < function.minimum_calls.max(1) => Verdict::TooFewCalls,
                None => Verdict::NoWorse,
            },
            worse_at: account.worse,
            old: account.old,
            new: account.new,
            uncompared: account.uncompared,
            limit: if account.worse == Some(Signal::Latency) {
                account.wealth.slowest_limit()
            } else {
                1
            },
        });
    let functions: Vec<_> = findings.collect();
    let verdict = functions
        .iter()
        .map(|finding| finding.verdict)
        .max()
        .unwrap_or(Verdict::TooFewCalls);
    Judgement {
        target: evidence.target.as_deref(),
        verdict,
        functions,
    }
}

impl Finding<'_> {
    pub fn reason(&self) -> String {
        match (self.verdict, self.worse_at) {
            (_, Some(Signal::Errors)) => self.errors(),
            (_, Some(Signal::Latency)) => self.latency(),
            (Verdict::NoWorse, _) => format!("no worse: {}{}", self.errors(), self.latency_note()),
            _ => self.too_few_calls(),
        }
    }

    /// What to call the old and the new version.
    fn names(&self) -> [String; 2] {
        let versions = [
            (self.function.old_version, "old"),
            (self.function.new_version, "new"),
        ];
        versions.map(|(version, age)| {
            version.map_or(format!("the {age} version"), |number| {
                format!("version {number}")
            })
        })
    }

    fn errors(&self) -> String {
        let [old, new] = self.names();
        let (failed, calls) = (number(self.new.errors), count(self.new.calls, "call"));
        format!(
            "{new} failed {failed} of {calls}, {old} failed {} of {}.",
            number(self.old.errors),
            number(self.old.calls)
        )
    }

    fn latency(&self) -> String {
        let [old, new] = self.names();
        let [old_limit, new_limit] = match self.function.latency {
            Some(Latency::Limits { old, new }) => {
                [old, new].map(|limits| format!("{} ms", limits[self.limit]))
            }
            _ => {
                let usual = format!("the usual {}", ["p50", "p90", "p99"][self.limit]);
                [usual.clone(), format!("{usual} and its tolerance")]
            }
        };
        let [old_slow, new_slow] =
            [self.old, self.new].map(|counts| number(counts.slow.unwrap_or_default()[self.limit]));
        format!(
            "{new} is slower: it took over {new_limit} in {new_slow} of {}, {old} took over {old_limit} in {old_slow} of {}.",
            count(self.new.timed, "call"),
            number(self.old.timed)
        )
    }

    fn latency_note(&self) -> &'static str {
        match self.function.latency {
            _ if self.new.timed > 0 => "",
            Some(Latency::Off) => " Latency is not judged.",
            Some(Latency::NoHistory) => {
                " Latency was not judged, as the alias had no calls in the hour before."
            }
            _ => " Latency was not judged, as no durations were reported.",
        }
    }

    fn too_few_calls(&self) -> String {
        let [old, new] = self.names();
        let (calls, needed) = (
            count(self.new.calls, "call"),
            number(self.function.minimum_calls.max(1)),
        );
        let mut reason = format!("too few calls to tell: {new} had {calls}, and needs {needed}.");
        if self.new.errors > 0 {
            reason += &format!(" It failed {} of them.", number(self.new.errors));
        }
        if self.uncompared > 0 {
            reason += &format!(
                " It had {} more while {old} had none to compare.",
                number(self.uncompared)
            );
        }
        reason
    }
}

impl Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoWorse => "no worse",
            Self::TooFewCalls => "too few calls",
            Self::Worse => "worse",
        })
    }
}

impl Display for Finding<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.function.key, self.reason())
    }
}

impl Display for Judgement<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let deciding: Vec<_> = self
            .functions
            .iter()
            .filter(|finding| finding.verdict == self.verdict)
            .collect();
        if deciding.is_empty() {
            return f.write_str("There is no function to judge.");
        }
        if self.verdict == Verdict::NoWorse && deciding.len() > 1 {
            let calls = deciding
                .iter()
                .map(|finding| finding.new.calls)
                .fold(0, u64::saturating_add);
            write!(
                f,
                "All {} functions are no worse, in {} to their new versions.",
                deciding.len(),
                count(calls, "call")
            )?;
            return match deciding
                .iter()
                .filter(|finding| finding.new.timed == 0)
                .count()
            {
                0 => Ok(()),
                untimed => write!(f, " Latency was not judged for {untimed} of them."),
            };
        }
        let explained: Vec<_> = deciding
            .iter()
            .take(EXPLAINED)
            .map(ToString::to_string)
            .collect();
        f.write_str(&explained.join(" "))?;
        match deciding.len() - explained.len() {
            0 => Ok(()),
            more => write!(
                f,
                " The same verdict holds for {}.",
                count(more as u64, "more function")
            ),
        }
    }
}

impl Serialize for Finding<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut finding = serializer.serialize_struct("Finding", 5)?;
        finding.serialize_field("Key", &self.function.key)?;
        finding.serialize_field("Verdict", &self.verdict)?;
        finding.serialize_field("Reason", &self.reason())?;
        finding.serialize_field("Old", &self.old)?;
        finding.serialize_field("New", &self.new)?;
        finding.end()
    }
}
