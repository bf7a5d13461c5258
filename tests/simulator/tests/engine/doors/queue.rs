//! Lambda's queue of asynchronous invocations, which may deliver late and more than once.

use std::rc::Rc;
use std::time::Duration;

use simulator::Backend;
use simulator::aws::Process;
use tokio::time::{sleep, timeout};

use crate::support::seconds;

/// Of the front doors.
pub const TIMEOUT: Duration = Duration::from_secs(900);

#[derive(Clone, Copy, Debug, Default)]
pub struct Delivery {
    pub delay: Duration,
    /// A second copy comes this long after the first.
    pub repeat: Option<Duration>,
}

impl Delivery {
    pub fn random(random: &mut fastrand::Rng) -> Self {
        let delay = [0, 0, 0, 5, 90][random.usize(..5)];
        let repeat = [None, None, Some(0), Some(20), Some(400)][random.usize(..5)];
        Self {
            delay: seconds(delay),
            repeat: repeat.map(seconds),
        }
    }

    /// `invoke` says whether the function succeeded. One that fails, dies or times out is tried twice more.
    pub fn send(
        self,
        backend: &Backend,
        invoke: impl AsyncFn(&Backend, &Process) -> bool + 'static,
    ) {
        let invoke = Rc::new(invoke);
        for after in [Some(Duration::ZERO), self.repeat].into_iter().flatten() {
            let invoke = invoke.clone();
            let own = backend.clone();
            backend.spawn(async move {
                for pause in [self.delay + after, seconds(60), seconds(120)] {
                    sleep(pause).await;
                    let process = Process::new(&own.cloud);
                    let running = timeout(TIMEOUT, Box::pin(invoke(&own, &process)));
                    tokio::select! {
                        biased;
                        () = process.death() => {}
                        succeeded = running => if succeeded == Ok(true) { return },
                    }
                }
            });
        }
    }
}

pub fn releases(config: &aws_types::SdkConfig) -> rollout::Releases {
    let machine = "arn:aws:states:eu-west-1:111111111111:stateMachine:backend-releases";
    rollout::Releases::new(config, journal::Journal::new(config, "journal"), machine)
}
