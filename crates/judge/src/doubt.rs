//! What becomes of a canary when something looks wrong and is not proved.

/// In order from least to most serious.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// A slowdown that thin traffic may explain.
    ThinTraffic,
    /// A slowdown that is not settled at 50%, or silence in one of many targets.
    Lesser,
    /// Missing calls, missing metrics, or a majority of failed calls.
    Grave,
}

/// What a release does about a doubt that is there at the last look, or at a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    Wait,
    /// A further step at 50%, where both versions are equally warm.
    EvenStep,
    LandAsSuspect,
    Undo,
}

impl Doubt {
    pub fn remedy(self, has_time: bool) -> Remedy {
        match (self, has_time) {
            (Self::ThinTraffic, true) => Remedy::EvenStep,
            (Self::Lesser | Self::Grave, true) => Remedy::Wait,
            (Self::ThinTraffic | Self::Lesser, false) => Remedy::LandAsSuspect,
            (Self::Grave, false) => Remedy::Undo,
        }
    }
}
