//! The signals that ask a program to end. From the moment of listening they are only counted, so that a command can
//! end in its own way: no release starts without the user learning its id.

use std::io;

use anyhow::{Context, Result};
use tokio::sync::watch::{self, Receiver, Sender};

pub struct Signals(Receiver<u32>);

/// What becomes of the signal that a closing terminal sends.
#[derive(PartialEq)]
pub enum Hangup {
    /// It is left as it is, so `nohup` works.
    Untouched,
    /// It counts as the first signal, however often it comes.
    Counted,
}

impl Signals {
    pub fn listen(hangup: Hangup) -> Result<Self> {
        let (counter, count) = watch::channel(0);
        start_counting(counter, hangup).context("cannot listen for Ctrl-C")?;
        Ok(Self(count))
    }

    pub fn has_come(&self) -> bool {
        *self.0.borrow() > 0
    }

    /// Returns once so many have come.
    pub async fn wait_for(&self, count: u32) {
        let mut counted = self.0.clone();
        if counted.wait_for(|seen| *seen >= count).await.is_err() {
            std::future::pending().await
        }
    }
}

#[cfg(unix)]
fn start_counting(counter: Sender<u32>, hangup: Hangup) -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};

    let count = |kind: SignalKind, add: fn(&mut u32)| {
        let mut signals = signal(kind)?;
        let counter = counter.clone();
        tokio::spawn(async move {
            while signals.recv().await.is_some() {
                counter.send_modify(add);
            }
        });
        io::Result::Ok(())
    };
    count(SignalKind::interrupt(), |seen| *seen += 1)?;
    count(SignalKind::terminate(), |seen| *seen += 1)?;
    if hangup == Hangup::Counted {
        count(SignalKind::hangup(), |seen| *seen = 1.max(*seen))?;
    }
    Ok(())
}

#[cfg(windows)]
fn start_counting(counter: Sender<u32>, _: Hangup) -> io::Result<()> {
    let mut signals = tokio::signal::windows::ctrl_c()?;
    tokio::spawn(async move {
        while signals.recv().await.is_some() {
            counter.send_modify(|seen| *seen += 1);
        }
    });
    Ok(())
}
