//! A trial. Its wealth was one list of 13 bets, and is now kept for each signal by name.

use serde_json::{Value, json};

use crate::item::Item;
use crate::trial::{pack, unpack};
use crate::{Error, Result};

/// The bets on errors came first, and those on latency after them.
const ERROR_BETS: usize = 4;

pub(super) fn body(item: &Item) -> Result<String> {
    let trial = unpack(&item.body).map_err(|error| Error::damaged(&item.address.name(), &error))?;
    Ok(pack(&upgrade(trial)))
}

fn upgrade(mut trial: Value) -> Value {
    for subject in items(&mut trial, "/Subjects") {
        // The role that began this trial may have had no right to logs.
        let settings = json!({
            "WhenTooFewCalls": subject["WhenTooFewCalls"],
            "MaxWait": subject["LongestWait"],
            "NoLogs": true,
        });
        *subject = json!({"Alias": subject["Alias"], "Settings": settings});
    }
    let pool = &trial["Evidence"]["Settled"];
    let minutes = pool["Minutes"].as_u64().unwrap_or(0);
    for function in items(&mut trial, "/Evidence/Functions") {
        upgrade_settled(function, minutes);
    }
    if let Some(evidence @ Value::Object(_)) = trial.get_mut("Evidence") {
        upgrade_settled(evidence, minutes);
        evidence["SettledMinutes"] = minutes.into();
    }
    trial
}

fn items<'a>(value: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> {
    let list = value.pointer_mut(pointer).and_then(Value::as_array_mut);
    list.into_iter().flatten()
}

fn upgrade_settled(owner: &mut Value, minutes: u64) {
    let Some(settled) = owner.get_mut("Settled") else {
        return;
    };
    let wealth = settled["Wealth"].as_array().map(Vec::as_slice);
    let Some((on_errors, on_latency)) = wealth.and_then(|all| all.split_at_checked(ERROR_BETS))
    else {
        return;
    };
    let mut errors = pick(settled, &["Uncompared"]);
    let mut latency = pick(settled, &["Forgiven"]);
    errors["Wealth"] = on_errors.into();
    latency["Wealth"] = on_latency.into();
    errors["Minutes"] = minutes.into();
    latency["Minutes"] = minutes.into();
    for version in ["Old", "New"] {
        errors[version] = pick(&settled[version], &["Calls", "Errors"]);
        latency[version] = pick(&settled[version], &["Timed", "Slow"]);
    }
    *settled = json!({
        "Signals": {"Errors": errors, "Latency": latency},
        "Worse": settled["Worse"],
    });
}

/// An object with those of `keys` that `object` has.
fn pick(object: &Value, keys: &[&str]) -> Value {
    let field = |key: &&str| Some((key.to_string(), object.get(key)?.clone()));
    Value::Object(keys.iter().filter_map(field).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trial_with_settled_minutes_keeps_its_totals_and_its_bets() {
        let judged = |error_wealth: f64| {
            let mut wealth = [0.01; 13];
            wealth[2] = error_wealth;
            let minute = json!({"Weight": 0.1, "Old": {"Calls": 540, "Errors": 0}, "New": {"Calls": 60, "Errors": 1}});
            let trial = json!({
                "Began": "2026-01-01T00:00:00Z",
                "Subjects": [],
                "Evidence": {
                    "Share": 1.0,
                    "Settled": {"Minutes": 10, "Wealth": vec![0.01; 13]},
                    "Functions": [{
                        "Key": "orders", "ErrorTolerance": 1.2, "MinimumCalls": 100, "Minutes": [minute],
                        "Settled": {
                            "Wealth": wealth,
                            "Old": {"Calls": 5400, "Errors": 2, "Timed": 5400, "Slow": [2700, 540, 54]},
                            "New": {"Calls": 600, "Errors": 7, "Timed": 600, "Slow": [200, 30, 3]},
                            "Forgiven": [3, 3, 3],
                        },
                    }],
                },
            });
            let trial: model::Trial = serde_json::from_value(upgrade(trial)).unwrap();
            assert_eq!(trial.evidence.first_open_minute(), 10);
            json!(judge::judge(&trial.evidence))
        };
        let healthy = judged(0.01);
        assert_eq!(healthy["Verdict"], "NoWorse");
        let totals = json!({"Calls": 660, "Errors": 8, "Timed": 600, "Slow": [200, 30, 3]});
        assert_eq!(healthy["Functions"][0]["New"], totals);
        assert_eq!(judged(100.0)["Verdict"], "Worse");
    }
}
