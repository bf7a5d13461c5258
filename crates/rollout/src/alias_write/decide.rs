//! What to do after a write of an alias has failed. No I/O.

use platform::Fault;

/// Writes tried against an alias whose revision keeps changing, or that Lambda is busy with.
const ATTEMPTS: usize = 4;

/// A write that failed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Attempt {
    /// From one.
    pub number: usize,
    pub fault: Option<Fault>,
    /// It is a single short try, which waits for nothing.
    pub hurried: bool,
    pub doubt: Doubt,
}

/// Which of the release's writes may have been applied unseen, or may still be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Doubt {
    None,
    /// This one, or the same one from an earlier process.
    ThisWrite,
    /// One to another routing too.
    OtherWrites,
}

/// The alias as it was read after the failure. Its routing is one of the release's own.
#[derive(Clone, Copy, Debug)]
pub(super) struct Observed {
    pub at_goal: bool,
    /// Its revision is not the one that the write carried.
    pub revised: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Next {
    Landed,
    /// The alias looks as it should, but nothing would refuse an earlier write.
    MayStillArrive,
    RetryNow,
    RetryAfterPause,
    /// Give up, as someone keeps changing the alias.
    Contended,
    /// Give up, as Lambda stays busy or keeps giving stale reads. That may pass.
    Busy,
    /// Give up with the write's own error.
    Fail,
}

/// Whether reading the alias could change what comes of the attempt. If not, it has failed.
pub(super) fn is_worth_reading(attempt: &Attempt) -> bool {
    let is_mismatch = matches!(
        attempt.fault,
        Some(Fault::Stale | Fault::Conflict | Fault::NotFound)
    );
    let may_have_landed = attempt.doubt != Doubt::None;
    is_mismatch || (may_have_landed && !attempt.hurried)
}

pub(super) fn decide(attempt: &Attempt, observed: Observed) -> Next {
    let may_retry = attempt.number < ATTEMPTS;
    match (observed.revised, observed.at_goal) {
        // The new revision shuts out whatever is still on its way.
        (true, true) => Next::Landed,
        (true, false) if may_retry => Next::RetryNow,
        (true, false) => Next::Contended,
        // After `Stale`, an unchanged revision can only be a stale read, which proves nothing.
        (false, true) if attempt.fault != Some(Fault::Stale) => match attempt.doubt {
            Doubt::OtherWrites => Next::MayStillArrive,
            Doubt::None | Doubt::ThisWrite => Next::Landed,
        },
        (false, _) => match attempt.fault {
            Some(Fault::Stale | Fault::Conflict) if may_retry && !attempt.hurried => {
                Next::RetryAfterPause
            }
            Some(Fault::Stale | Fault::Conflict) => Next::Busy,
            _ => Next::Fail,
        },
    }
}

#[cfg(test)]
mod tests {
    use Fault::{Conflict, Denied, NotFound, Stale, Unknown};

    use super::*;

    const UNTOUCHED: Observed = Observed {
        at_goal: false,
        revised: false,
    };
    const WRITTEN: Observed = Observed {
        at_goal: true,
        revised: true,
    };
    const REVISED_ELSEWHERE: Observed = Observed {
        at_goal: false,
        revised: true,
    };
    const THERE_ALREADY: Observed = Observed {
        at_goal: true,
        revised: false,
    };

    fn first(fault: Fault, doubt: Doubt) -> Attempt {
        Attempt {
            number: 1,
            fault: Some(fault),
            hurried: false,
            doubt,
        }
    }

    fn last(fault: Fault) -> Attempt {
        Attempt {
            number: ATTEMPTS,
            ..first(fault, Doubt::None)
        }
    }

    fn hurried(fault: Fault, doubt: Doubt) -> Attempt {
        Attempt {
            hurried: true,
            ..first(fault, doubt)
        }
    }

    #[test]
    fn the_alias_is_read_after_a_mismatch_and_when_there_is_time_to_settle_a_doubt() {
        let table = [
            (first(Stale, Doubt::None), true),
            (first(Conflict, Doubt::None), true),
            (hurried(NotFound, Doubt::None), true),
            (first(Denied, Doubt::None), false),
            (first(Denied, Doubt::OtherWrites), true),
            (first(Unknown, Doubt::ThisWrite), true),
            (hurried(Unknown, Doubt::ThisWrite), false),
        ];
        for (attempt, expected) in table {
            assert_eq!(is_worth_reading(&attempt), expected, "{attempt:?}");
        }
    }

    #[test]
    fn a_write_counts_as_landed_only_when_no_other_can_overtake_it() {
        let table = [
            (first(Unknown, Doubt::ThisWrite), WRITTEN, Next::Landed),
            (first(Stale, Doubt::OtherWrites), WRITTEN, Next::Landed),
            (first(Denied, Doubt::ThisWrite), THERE_ALREADY, Next::Landed),
            (
                first(Denied, Doubt::OtherWrites),
                THERE_ALREADY,
                Next::MayStillArrive,
            ),
            (
                first(Conflict, Doubt::OtherWrites),
                THERE_ALREADY,
                Next::MayStillArrive,
            ),
            (
                first(Stale, Doubt::None),
                THERE_ALREADY,
                Next::RetryAfterPause,
            ),
            (first(Stale, Doubt::None), REVISED_ELSEWHERE, Next::RetryNow),
            (
                hurried(Stale, Doubt::None),
                REVISED_ELSEWHERE,
                Next::RetryNow,
            ),
            (last(Stale), REVISED_ELSEWHERE, Next::Contended),
            (
                first(Conflict, Doubt::None),
                UNTOUCHED,
                Next::RetryAfterPause,
            ),
            (hurried(Conflict, Doubt::None), UNTOUCHED, Next::Busy),
            (last(Conflict), UNTOUCHED, Next::Busy),
            (last(Stale), THERE_ALREADY, Next::Busy),
            (first(NotFound, Doubt::None), UNTOUCHED, Next::Fail),
            (first(Unknown, Doubt::ThisWrite), UNTOUCHED, Next::Fail),
        ];
        for (attempt, observed, expected) in table {
            assert_eq!(
                decide(&attempt, observed),
                expected,
                "{attempt:?} and {observed:?}"
            );
        }
    }
}
