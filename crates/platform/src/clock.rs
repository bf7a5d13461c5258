//! The time of day, from the same source that signs AWS requests.

use std::time::Duration;

use aws_smithy_async::time::SharedTimeSource;
use aws_types::SdkConfig;
use jiff::Timestamp;

#[derive(Clone, Debug)]
pub struct Clock(SharedTimeSource);

impl Clock {
    pub fn of(config: &SdkConfig) -> Self {
        Self(config.time_source().unwrap_or_default())
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::try_from(self.0.now()).expect("the clock is between the years -9999 and 9999")
    }

    /// Zero once `moment` has passed.
    pub fn until(&self, moment: Timestamp) -> Duration {
        moment
            .duration_since(self.now())
            .try_into()
            .unwrap_or_default()
    }
}
