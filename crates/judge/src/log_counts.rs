//! How the calls that a function's logs show become the counts of its minutes.

use serde::{Deserialize, Serialize};

use crate::counts::{Counts, Minute};
use crate::evidence::Function;

/// So many environments are remembered. Any other is forgiven an exception at each reading.
const MOST_ENVIRONMENTS: usize = 50;

/// One call, as the logs show it.
#[derive(Clone, Copy, Debug)]
pub struct SeenCall<'a> {
    pub is_new: bool,
    /// When it began, in milliseconds since the start of the first minute.
    pub at: u64,
    /// The name of its log stream, which stands for its execution environment.
    pub stream: &'a str,
    pub threw: bool,
}

/// When each of the new version's environments first logged an exception. Logs are read again and again, and that
/// exception must be the forgiven one each time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FirstExceptions(Vec<(u32, u64)>);

impl Function {
    /// Takes in a reading of the logs that began at the start of a minute, or at the first shift. `first_open_minute`
    /// is the evidence's. If the function does not log the start of each call, `calls` has only those that threw.
    pub fn record_logs(
        &mut self,
        first_open_minute: u32,
        calls: &[SeenCall],
        has_every_call: bool,
        firsts: &mut FirstExceptions,
    ) {
        let mut read = vec![Minute::default(); self.minutes.len()];
        count_calls(&mut read, first_open_minute, calls, has_every_call, firsts);
        for (minute, read) in self.minutes.iter_mut().zip(read) {
            // A reading that was cut short, or began later, has less of this minute than an earlier one had.
            if size(&read) >= size(minute) {
                take_logs(&mut minute.old, read.old);
                take_logs(&mut minute.new, read.new);
            }
        }
    }
}

fn count_calls(
    minutes: &mut [Minute],
    first_minute: u32,
    calls: &[SeenCall],
    has_every_call: bool,
    firsts: &mut FirstExceptions,
) {
    for call in calls.iter().filter(|call| call.is_new && call.threw) {
        firsts.note(call);
    }
    let mut unspent = firsts.0.clone();
    for call in calls {
        let index = (call.at / 60_000).checked_sub(u64::from(first_minute));
        let Some(minute) = index.and_then(|index| minutes.get_mut(index as usize)) else {
            continue;
        };
        let counts = if call.is_new {
            &mut minute.new
        } else {
            &mut minute.old
        };
        counts.logged += u64::from(has_every_call);
        counts.threw += u64::from(call.threw);
        if call.is_new && call.threw {
            let own = (hash(call.stream), call.at);
            if let Some(place) = unspent.iter().position(|first| *first == own) {
                unspent.swap_remove(place);
                counts.threw_first += 1;
            }
        }
    }
    firsts.0.truncate(MOST_ENVIRONMENTS);
}

impl FirstExceptions {
    fn note(&mut self, call: &SeenCall) {
        let stream = hash(call.stream);
        match self.0.iter_mut().find(|(known, _)| *known == stream) {
            Some((_, at)) => *at = call.at.min(*at),
            None => self.0.push((stream, call.at)),
        }
    }
}

fn size(minute: &Minute) -> u64 {
    minute.old.logged + minute.old.threw + minute.new.logged + minute.new.threw
}

fn take_logs(counts: &mut Counts, read: Counts) {
    counts.logged = read.logged;
    counts.threw = read.threw;
    counts.threw_first = read.threw_first;
}

/// FNV-1a. The standard library's hash may change between releases, and this one is stored.
fn hash(stream: &str) -> u32 {
    stream.bytes().fold(0x811c_9dc5, |hash, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    })
}
