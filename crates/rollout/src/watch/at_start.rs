//! What is asked of a target's alarms before anything is written.

use std::collections::BTreeSet;

use model::{Failure, FailureCode, Place, Target, Traffic};
use operations::Aws;

use super::reading::{alarms_of, persist_in};

/// An alarm's plain name is read where the functions are, and never where a namesake could hide it. Returns that place
/// if it is not the target's own.
pub(crate) fn place_of_plain_names(
    traffic: &Traffic,
    target: &Target,
) -> Result<Option<Place>, Failure> {
    let Some(plain) = traffic.alarms.iter().find(|alarm| alarm.place.is_none()) else {
        return Ok(None);
    };
    let places: BTreeSet<_> = target
        .changes
        .iter()
        .map(|change| &change.alias.place)
        .collect();
    if places.len() > 1 {
        let message = format!(
            "the functions are in several accounts or Regions, so alarm {} could be in any",
            plain.name
        );
        return Err(Failure::new(FailureCode::Invalid, message).advise("Give its ARN under Alarms"));
    }
    Ok(places
        .into_iter()
        .find(|place| **place != target.place)
        .cloned())
}

/// Refuses to start while an alarm fires, or returns the alarms to ignore until they clear.
pub(crate) async fn check_at_start(
    aws: &Aws,
    traffic: &Traffic,
    target: &Target,
) -> Result<Vec<String>, Failure> {
    let mut firing = Vec::new();
    for (place, names) in alarms_of(traffic, target) {
        let alarms =
            persist_in(aws, &place, async || Ok(aws.alarms(&place, &names).await?)).await?;
        for alarm in alarms.iter().filter(|alarm| alarm.firing) {
            firing.push(aws.backend().label(&place, &alarm.name));
        }
    }
    if firing.is_empty() || traffic.ignore_alarms_at_start {
        return Ok(firing);
    }
    let message = format!(
        "alarm {} is in ALARM, so the release did not start",
        firing.join(", ")
    );
    Err(Failure::new(FailureCode::Alarm, message)
        .advise("For a hotfix, set IgnoreAlarmsAtStart: true"))
}

/// An alarm that fires and clears between two reads shows only in its history, so a role that may not read that
/// could not watch the release.
pub(crate) async fn check_history_is_readable(
    aws: &Aws,
    traffic: &Traffic,
    target: &Target,
) -> Result<(), Failure> {
    for (place, names) in alarms_of(traffic, target) {
        let probe = async || Ok(aws.probe_alarm_history(&place, &names[0]).await?);
        match persist_in(aws, &place, probe).await {
            Err(denied) if denied.code == FailureCode::Denied => {
                return Err(denied.advise(
                    "In another account, upgrade the spoke role with the current spoke-role.yaml",
                ));
            }
            outcome => outcome?,
        }
    }
    Ok(())
}
