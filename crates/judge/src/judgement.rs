//! Verdicts, and the sentences that explain them.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::counts::Counts;
use crate::doubt::Doubt;
use crate::evidence::{Evidence, Function, Logs};
use crate::ledger::Ledger;
use crate::signal::Case;
use crate::signals::{SIGNALS, errors, latency, missing_metrics};
use crate::wealth::{self, Account};
use crate::words::{count, number};

/// A summary explains this many functions, so that it fits in a stack's events.
const EXPLAINED: usize = 3;

/// In order from best to worst. The verdict on several functions or targets is the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Verdict {
    /// There were enough calls, and they did not show the new version to be worse.
    NoWorse,
    TooFewCalls,
    /// Something looks wrong, and is not proved.
    InDoubt,
    Worse,
}

/// The verdict on one target. It displays as a few sentences.
pub struct Judgement<'a> {
    pub target: Option<&'a str>,
    pub verdict: Verdict,
    pub functions: Vec<Finding<'a>>,
}

/// The verdict on one function. It displays as its key and the reason.
pub struct Finding<'a> {
    pub function: &'a Function,
    pub verdict: Verdict,
    /// The most serious doubt, if the verdict is `InDoubt`.
    pub doubt: Option<Doubt>,
    /// Totals over the minutes in which the versions could be compared.
    pub old: Counts,
    pub new: Counts,
    /// The signal that found it worse, or that has the doubt.
    deciding: Option<usize>,
    evidence: &'a Evidence,
    account: Account,
}

pub fn judge(evidence: &Evidence) -> Judgement<'_> {
    let accounts = wealth::play(evidence, evidence.open_minutes()).functions;
    let mut functions = Vec::with_capacity(accounts.len());
    for (function, account) in evidence.functions.iter().zip(accounts) {
        functions.push(Finding::new(evidence, function, account));
    }
    let worst = functions.iter().map(|finding| finding.verdict).max();
    Judgement {
        target: evidence.target.as_deref(),
        verdict: worst.unwrap_or(Verdict::TooFewCalls),
        functions,
    }
}

impl Judgement<'_> {
    /// The most serious doubt about any function.
    pub fn doubt(&self) -> Option<Doubt> {
        let doubts = self.functions.iter().filter_map(|finding| finding.doubt);
        doubts.max()
    }
}

impl<'a> Finding<'a> {
    fn new(evidence: &'a Evidence, function: &'a Function, account: Account) -> Self {
        let mut finding = Self {
            function,
            verdict: Verdict::NoWorse,
            doubt: None,
            old: Counts::default(),
            new: Counts::default(),
            deciding: account.worse,
            evidence,
            account,
        };
        for (signal, ledger) in SIGNALS.iter().zip(&finding.account.ledgers) {
            if signal.shows_totals() {
                finding.old.add(ledger.old);
                finding.new.add(ledger.new);
            }
        }
        if finding.deciding.is_some() {
            finding.verdict = Verdict::Worse;
            return finding;
        }
        for (place, signal) in SIGNALS.iter().enumerate() {
            let doubt = finding.ask(place, |case| signal.doubt(case));
            if doubt > finding.doubt {
                finding.doubt = doubt;
                finding.deciding = Some(place);
            }
        }
        if finding.doubt.is_some() {
            finding.verdict = Verdict::InDoubt;
        } else if finding.has_too_few_calls() {
            finding.verdict = Verdict::TooFewCalls;
        }
        finding
    }

    /// Puts a question about the function as the signal at `place` sees it.
    fn ask<T>(&self, place: usize, question: impl FnOnce(&Case) -> T) -> T {
        question(&Case {
            evidence: self.evidence,
            function: self.function,
            ledger: &self.account.ledgers[place],
            ledger_of: &|name| self.account.ledger_of(name),
        })
    }

    pub(crate) fn ledger(&self, signal: &str) -> &Ledger {
        self.account.ledger_of(signal)
    }

    /// The odds that its evidence must reach.
    pub(crate) fn bar(&self) -> f64 {
        self.evidence.bar()
    }

    /// The name of the signal that found the new version worse.
    pub fn worse_at(&self) -> Option<&'static str> {
        self.account.worse.map(|place| SIGNALS[place].name())
    }

    /// Whether missing metrics are why it is in doubt.
    pub fn lacks_metrics(&self) -> bool {
        let deciding = self.deciding.map(|place| SIGNALS[place].name());
        deciding == Some(missing_metrics::NAME)
    }

    /// It may be in doubt as well.
    pub fn has_too_few_calls(&self) -> bool {
        self.new.calls < self.function.minimum_calls.max(1)
    }

    pub fn reason(&self) -> String {
        if let Some(place) = self.deciding {
            let reason = self.ask(place, |case| SIGNALS[place].reason(case));
            return match self.doubt {
                None => reason,
                Some(Doubt::Lesser | Doubt::Grave) => format!("in doubt: {reason}"),
                Some(Doubt::ThinTraffic) => {
                    format!(
                        "in doubt: {reason} Thin traffic may explain that, and a step at 50% would tell."
                    )
                }
            };
        }
        if self.verdict == Verdict::TooFewCalls {
            return self.too_few_calls();
        }
        let failures = errors::sentence(self.function, self.account.ledger_of(errors::NAME));
        let mut sentences = vec![format!("no worse: {failures}")];
        // What the errors rule out belongs next to their counts.
        let mut places: Vec<_> = (0..SIGNALS.len()).collect();
        places.sort_by_key(|place| SIGNALS[*place].name() != errors::NAME);
        for place in places {
            let signal = SIGNALS[place];
            sentences.extend(self.ask(place, |case| signal.remark(case)));
            sentences.extend(signal.blind_spots(self.function));
        }
        sentences.join(" ")
    }

    /// Why its calls are too few, whatever the verdict.
    pub fn too_few_calls(&self) -> String {
        let mut reason = format!(
            "too few calls to tell: {} had {}, and needs {}.",
            self.function.new_name(),
            count(self.new.calls, "call"),
            number(self.function.minimum_calls.max(1))
        );
        if self.new.errors > 0 {
            reason += &format!(" It failed {} of them.", number(self.new.errors));
        }
        if self.new.threw > 0 {
            let calls = count(self.new.threw, "call");
            reason += &format!(" It logged an exception in {calls}.");
        }
        let uncompared = self.account.ledger_of(errors::NAME).uncompared;
        if uncompared > 0 {
            reason += &format!(
                " It had {} more while {} had none to compare.",
                number(uncompared),
                self.function.old_name()
            );
        }
        if let Some(Logs::Unseen(why)) = &self.function.logs {
            reason += &format!(" Its logs are unseen: {why}.");
        }
        reason
    }

    /// The limit to show: the one at which the new version was found slower, or else the p90.
    pub(crate) fn limit(&self) -> usize {
        let deciding = self.deciding.map(|place| &self.account.ledgers[place]);
        match deciding {
            Some(ledger) if ledger.new.timed > 0 => latency::slowest_limit(ledger),
            Some(_) | None => 1,
        }
    }
}

impl Function {
    /// What the judge cannot see of this function, as sentences.
    pub fn blind_spots(&self) -> Vec<String> {
        let by_signal = SIGNALS.iter().map(|signal| signal.blind_spots(self));
        by_signal.flatten().collect()
    }
}

impl Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoWorse => "no worse",
            Self::TooFewCalls => "too few calls",
            Self::InDoubt => "in doubt",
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
        let mut deciding: Vec<_> = self.functions.iter().collect();
        deciding.retain(|finding| finding.verdict == self.verdict);
        deciding.sort_by_key(|finding| std::cmp::Reverse(finding.doubt));
        if deciding.is_empty() {
            return f.write_str("There is no function to judge.");
        }
        if self.verdict == Verdict::NoWorse && deciding.len() > 1 {
            return write_all_no_worse(f, &deciding);
        }
        let explained = deciding.iter().take(EXPLAINED);
        let reasons: Vec<_> = explained.map(ToString::to_string).collect();
        f.write_str(&reasons.join(" "))?;
        let more = deciding.len() - reasons.len();
        if more > 0 {
            let more = count(more as u64, "more function");
            write!(f, " The same verdict holds for {more}.")?;
        }
        Ok(())
    }
}

fn write_all_no_worse(f: &mut fmt::Formatter<'_>, findings: &[&Finding]) -> fmt::Result {
    let each = findings.iter().map(|finding| finding.new.calls);
    let calls = count(each.fold(0, u64::saturating_add), "call");
    write!(
        f,
        "All {} functions are no worse, in {calls} to their new versions.",
        findings.len()
    )?;
    let how_many = |holds: fn(&Finding) -> bool| findings.iter().filter(|one| holds(one)).count();
    let unread =
        how_many(|finding| matches!(finding.function.logs, Some(Logs::Off | Logs::Unseen(_))));
    let uncounted = how_many(|finding| !finding.function.silent_counters.is_empty());
    let durable = how_many(|finding| finding.function.durable);
    let untimed = how_many(|finding| finding.new.timed == 0);
    let gaps = [
        ("Logs were not read", unread),
        ("A counter of failures reported nothing", uncounted),
        ("Failed durable executions may be unseen", durable),
        ("Latency was not judged", untimed),
    ];
    for (gap, functions) in gaps {
        if functions > 0 {
            write!(f, " {gap} for {functions} of them.")?;
        }
    }
    Ok(())
}
