//! Adds the bets up over minutes, signals and functions, and decides when they have won too much to be luck.
//!
//! All stakes come to 1. For a healthy release their sum never grows on average, so by Ville's inequality it reaches
//! 1/α with a chance of at most α, however often it is looked at.

use crate::evidence::{Evidence, OPEN_MINUTES};
use crate::ledger::{Ledger, MOST_WEALTH, Settled};
use crate::signal::{Payouts, Turn};
use crate::signals::{SIGNALS, index_of};

/// One function, or all together, while minutes are being played.
pub(crate) struct Account {
    /// In the order of [`SIGNALS`].
    pub ledgers: [Ledger; SIGNALS.len()],
    /// The signal that found the function worse.
    pub worse: Option<usize>,
}

pub(crate) struct Accounts {
    pool: Account,
    pub functions: Vec<Account>,
}

impl Evidence {
    /// Folds all but the newest [`OPEN_MINUTES`] into totals. The verdict stays the same.
    pub fn settle(&mut self) {
        let minutes = self.open_minutes().saturating_sub(OPEN_MINUTES);
        if minutes == 0 {
            return;
        }
        let accounts = play(self, minutes);
        self.settled_minutes = self.settled_minutes.saturating_add(minutes as u32);
        self.settled = accounts.pool.close();
        for (function, account) in self.functions.iter_mut().zip(accounts.functions) {
            function.settled = account.close();
            function
                .minutes
                .drain(..minutes.min(function.minutes.len()));
        }
    }
}

/// Plays the first `minutes` open minutes, on top of what is settled.
pub(crate) fn play(evidence: &Evidence, minutes: usize) -> Accounts {
    let functions = evidence.functions.iter();
    let mut accounts = Accounts {
        pool: Account::open(&evidence.settled),
        functions: functions
            .map(|function| Account::open(&function.settled))
            .collect(),
    };
    for index in 0..minutes {
        accounts.play_minute(evidence, index);
        accounts.blame(evidence.threshold());
    }
    accounts
}

impl Accounts {
    fn play_minute(&mut self, evidence: &Evidence, index: usize) {
        let mut pooled = [Payouts::default(); SIGNALS.len()];
        for (function, account) in evidence.functions.iter().zip(&mut self.functions) {
            let Some(minute) = function.minutes.get(index) else {
                continue;
            };
            let turn = Turn {
                function,
                minute,
                ripe: index < function.ripe_minutes(),
            };
            for (place, signal) in SIGNALS.iter().enumerate() {
                let ledger = &mut account.ledgers[place];
                let Some(payouts) = signal.bet(&turn, ledger) else {
                    continue;
                };
                let cap = if payouts.may_decide_alone {
                    MOST_WEALTH
                } else {
                    evidence.bar()
                };
                ledger.grow(payouts.logs(), cap);
                pooled[place].pool(&payouts);
            }
        }
        for (place, signal) in SIGNALS.iter().enumerate() {
            let log_payouts = pooled[place].logs();
            if signal.stakes().pooled > 0.0 && !log_payouts.is_empty() {
                self.pool.ledgers[place].grow(log_payouts, evidence.threshold());
            }
        }
    }

    /// Marks the functions that are worse. A mark is never taken back, as the release is undone at the first.
    fn blame(&mut self, threshold: f64) {
        let functions = self.functions.len() as f64;
        let mut totals = [0.0; SIGNALS.len()];
        for (place, signal) in SIGNALS.iter().enumerate() {
            let stakes = signal.stakes();
            totals[place] = stakes.pooled * self.pool.ledgers[place].mean_wealth();
            for account in &mut self.functions {
                let own = stakes.own * account.wealth_on(place) / functions;
                totals[place] += own;
                if own >= threshold {
                    account.worse.get_or_insert(place);
                }
            }
        }
        let is_blamed = self.functions.iter().any(|account| account.worse.is_some());
        if is_blamed || totals.iter().sum::<f64>() < threshold {
            return;
        }
        // No function is enough alone, so name those with at least half as much evidence as the worst.
        let places = 0..SIGNALS.len();
        let Some(place) = places.max_by(|a, b| totals[*a].total_cmp(&totals[*b])) else {
            return;
        };
        let wealths = self
            .functions
            .iter()
            .map(|account| account.wealth_on(place));
        let most = wealths.fold(0.0, f64::max);
        for account in &mut self.functions {
            if account.wealth_on(place) >= most.sqrt().min(most) {
                account.worse = Some(place);
            }
        }
    }
}

impl Account {
    fn open(settled: &Settled) -> Self {
        let ledger_at = |place: usize| {
            let stored = settled.signals.get(SIGNALS[place].name());
            stored.cloned().unwrap_or_default()
        };
        Self {
            ledgers: std::array::from_fn(ledger_at),
            worse: settled.worse.as_deref().and_then(index_of),
        }
    }

    fn close(self) -> Settled {
        let mut settled = Settled {
            worse: self.worse.map(|place| SIGNALS[place].name().to_owned()),
            ..Settled::default()
        };
        for (signal, ledger) in SIGNALS.iter().zip(self.ledgers) {
            if ledger != Ledger::default() {
                settled.signals.insert(signal.name().to_owned(), ledger);
            }
        }
        settled
    }

    /// The wealth of one signal that counts towards `Worse`.
    fn wealth_on(&self, place: usize) -> f64 {
        let ledger = &self.ledgers[place];
        if SIGNALS[place].may_convict(ledger) {
            ledger.mean_wealth()
        } else {
            0.0
        }
    }

    pub fn ledger_of(&self, name: &str) -> &Ledger {
        &self.ledgers[index_of(name).expect("the signal is listed")]
    }
}
