//! What people have said of an alias that keeps a release from moving it: a freeze, and the hold that a rollback leaves.

use jiff::Timestamp;
use model::{AliasChange, AliasRecord, Failure, FailureCode, Freeze, Hold, Routing};
use operations::Function;

#[derive(Default)]
pub(crate) struct Restraint {
    freeze: Option<Freeze>,
    holds: Vec<Hold>,
    /// Holds bind a stack or a pipeline. A person is only warned.
    automatic: bool,
}

impl Restraint {
    pub fn of(record: &AliasRecord, automatic: bool, now: Timestamp) -> Self {
        Self { freeze: record.freeze_at(now).cloned(), holds: record.holds.clone(), automatic }
    }

    pub fn is_any(&self) -> bool {
        self.freeze.is_some() || !self.holds.is_empty()
    }

    /// Whether any new code is sure to be refused, so that there is no point in publishing it.
    pub fn refuses_new_code(&self) -> bool {
        self.freeze.is_some() && (!self.automatic || self.holds.is_empty())
    }

    /// Whether the alias stays where it is instead of going to `wanted`. Either way, a hold that it meets is warned of.
    pub fn keeps_back(&self, function: &Function, change: &mut AliasChange, wanted: &Routing) -> bool {
        let Some(before) = change.before() else { return false };
        let is_new =
            |version: &str| wanted.versions().any(|it| it == version) && before.versions().all(|it| it != version);
        let Some(Hold { version, rollback }) = self.holds.iter().find(|hold| is_new(&hold.version)) else {
            return false;
        };
        let alias = &change.alias.name;
        change.warning = Some(if self.automatic {
            format!(
                "{function}: alias {alias} stays on {before}, as version {version} was rolled back by {rollback}. \
                 Any other aliases moved without it. Deploy a newer version, or release that one with lambda-release apply"
            )
        } else {
            format!(
                "{function}: version {version} was rolled back by {rollback}, and this releases it to alias {alias} again"
            )
        });
        self.automatic
    }

    /// For an alias that would move.
    pub fn check_not_frozen(&self, function: &Function, change: &AliasChange) -> Result<(), Failure> {
        let Some(freeze) = &self.freeze else { return Ok(()) };
        let alias = &change.alias.name;
        let failure = Failure::new(FailureCode::Frozen, format_args!("alias {alias} is {freeze}")).about(function);
        Err(failure.advise(format_args!("To lift that: lambda-release unfreeze {}:{alias}", function.as_argument())))
    }
}
