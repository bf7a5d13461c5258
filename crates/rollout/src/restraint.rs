//! What people have said of an alias that keeps a release from moving it: a freeze, and the hold that a rollback leaves.

use jiff::Timestamp;
use model::{AliasChange, AliasRecord, Failure, FailureCode, Freeze, Hold, Release, Routing};
use operations::Function;

#[derive(Default)]
pub(crate) struct Restraint {
    freeze: Option<Freeze>,
    holds: Vec<Hold>,
    /// Holds bind a stack or a pipeline. A person is only warned.
    automatic: bool,
    /// A stack's attributes name the alias, so it must exist.
    needs_alias: bool,
}

impl Restraint {
    /// Without a `release`, as it would be for a person.
    pub fn of(record: &AliasRecord, release: Option<&Release>, now: Timestamp) -> Self {
        Self {
            freeze: record.freeze_at(now).cloned(),
            holds: record.holds.clone(),
            automatic: release.is_some_and(|release| release.automatic),
            needs_alias: release.is_some_and(|release| release.owner.is_some()),
        }
    }

    /// Whether any new code is sure to be refused, so that there is no point in publishing it.
    pub fn refuses_new_code(&self) -> bool {
        self.freeze.is_some() && (!self.automatic || self.holds.is_empty())
    }

    /// Whether the alias stays as it is instead of going to `wanted`. Either way, a hold that it meets is warned of.
    pub fn keeps_back(
        &self,
        function: &Function,
        change: &mut AliasChange,
        wanted: &Routing,
    ) -> Result<bool, Failure> {
        let has = |routing: &Routing, hold: &Hold| {
            routing.versions().any(|version| version == hold.version)
        };
        let met = self
            .holds
            .iter()
            .find(|hold| has(wanted, hold) && !change.before().is_some_and(|it| has(it, hold)));
        let Some(Hold { version, rollback }) = met else {
            return Ok(false);
        };
        let (alias, held) = (
            &change.alias.name,
            format!("version {version} was rolled back by {rollback}"),
        );
        let advice = "Deploy a newer version, or release that one with lambda-release apply";
        if self.needs_alias && change.before().is_none() {
            let failure = Failure::new(
                FailureCode::Invalid,
                format_args!("cannot create alias {alias}, as {held}"),
            );
            return Err(failure.about(function).advise(advice));
        }
        let place = change
            .before()
            .map_or("deleted".to_owned(), |before| format!("on {before}"));
        change.warning = Some(match self.automatic {
            true => format!(
                "{function}: alias {alias} stays {place}, as {held}. Any other aliases moved without it. {advice}"
            ),
            false => format!("{function}: {held}, and this releases it to alias {alias} again"),
        });
        Ok(self.automatic)
    }

    /// For an alias that would move.
    pub fn check_not_frozen(
        &self,
        function: &Function,
        change: &AliasChange,
    ) -> Result<(), Failure> {
        let Some(freeze) = &self.freeze else {
            return Ok(());
        };
        let alias = &change.alias.name;
        let failure = Failure::new(
            FailureCode::Frozen,
            format_args!("alias {alias} is {freeze}"),
        )
        .about(function);
        Err(failure.advise(format_args!(
            "To lift that: lambda-release unfreeze {}:{alias}",
            function.as_argument()
        )))
    }
}
