//! What a hold means for a whole release: no stage and no wave may pass with code that it did not try.

use std::collections::HashMap;

use model::{AliasChange, AliasId, CappedList, Failure, Happening, Held, Release};
use operations::Aws;

use super::meeting::refusal;
use crate::context::{Context, Halt};
use crate::schedule;

/// Is shown every change of a release, in the order of the waves.
#[derive(Default)]
pub(crate) struct Survey {
    /// By function and code: the first wave in which that is kept back.
    kept_back: HashMap<(String, String), KeptBack>,
    names: CappedList,
    has_a_free_alias: bool,
}

struct KeptBack {
    wave: u32,
    alias: AliasId,
    held: Held,
}

impl Survey {
    pub fn add(&mut self, aws: &Aws, wave: u32, change: &AliasChange) -> Result<(), Failure> {
        let alias = &change.alias;
        if let Some(held) = &change.held {
            self.names.push(
                aws.backend()
                    .label(&alias.place, &format!("{}:{}", alias.function, alias.name)),
            );
            let kept_back = KeptBack {
                wave,
                alias: alias.clone(),
                held: held.clone(),
            };
            self.kept_back
                .entry((alias.function.clone(), held.code_sha256.clone()))
                .or_insert(kept_back);
            return Ok(());
        }
        self.has_a_free_alias = true;
        let code = (
            alias.function.clone(),
            change.code_sha256.clone().unwrap_or_default(),
        );
        match self.kept_back.get(&code) {
            Some(earlier) if earlier.wave < wave && change.moves_traffic() => {
                let obstacle = format!("{} would get it untried in a later wave", alias.place);
                Err(refusal(aws, &earlier.alias, &earlier.held, &obstacle))
            }
            Some(_) | None => Ok(()),
        }
    }

    /// A release of nothing but held code was asked for that code, so it must not pass for a success.
    pub fn check_something_is_left(&self, aws: &Aws) -> Result<(), Failure> {
        match self
            .kept_back
            .values()
            .min_by_key(|kept_back| (kept_back.held.with.is_some(), &kept_back.alias))
        {
            Some(first) if !self.has_a_free_alias => Err(refusal(
                aws,
                &first.alias,
                &first.held,
                "the release has nothing else",
            )),
            Some(_) | None => Ok(()),
        }
    }
}

/// Ends the phase that publishes. If aliases are kept back and the release may go on, its trail says so.
pub(crate) async fn check_across_targets(
    context: &Context<'_>,
    release: &mut Release,
) -> Result<(), Halt> {
    if !release.waves.iter().any(|wave| wave.meets_hold) {
        return Ok(());
    }
    let mut survey = Survey::default();
    for batch in schedule::batches(release.targets()) {
        for target in context.releases.targets(&release.id, batch).await? {
            for change in &target.changes {
                survey.add(context.aws, target.wave, change)?;
            }
        }
    }
    // A stack has other resources, which must still be able to change.
    if release.owner.is_none() {
        survey.check_something_is_left(context.aws)?;
    }
    release.record(
        context.now(),
        Happening::KeptBack {
            aliases: survey.names.join(10, ", "),
        },
    );
    Ok(())
}
