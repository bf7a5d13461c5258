//! The facts. Each is a function whose name states it, listed with its source at the top of its file.

macro_rules! fact {
    ($check:ident, $source:expr) => {
        fact!($check, $source, Nothing)
    };
    ($check:ident, $source:expr, $needs:ident) => {
        crate::Fact {
            name: stringify!($check),
            source: $source,
            needs: crate::Needs::$needs,
            check: |scene| Box::pin($check(scene)),
        }
    };
}

mod aliases;
mod invoke;
mod journal;
mod kinds;
mod logs;
mod metrics;
mod neighbours;
mod provisioned;
mod versions;

pub fn all() -> Vec<crate::Fact> {
    [
        versions::FACTS,
        aliases::FACTS,
        invoke::FACTS,
        provisioned::FACTS,
        kinds::FACTS,
        journal::FACTS,
        metrics::FACTS,
        logs::FACTS,
        neighbours::FACTS,
    ]
    .concat()
}
