//! The conditions of the resources that the macro adds.

use serde_json::{Value, json};

use crate::expression::{Guard, digest};
use crate::template::Template;

/// The name of a condition that holds when all the guards of any one case do; `None` if that is always.
pub fn condition_for(template: &mut Template, cases: &[Vec<Guard>]) -> Option<String> {
    if cases.iter().any(Vec::is_empty) {
        return None;
    }
    let test = |(name, holds): &Guard| {
        let condition = json!({"Condition": name});
        if *holds {
            condition
        } else {
            json!({"Fn::Not": [condition]})
        }
    };
    let cases = cases
        .iter()
        .map(|guards| joined("Fn::And", guards.iter().map(test).collect()));
    let definition = joined("Fn::Or", cases.collect());
    if let Some(name) = definition["Condition"].as_str() {
        return Some(name.to_owned());
    }
    let name = format!("LambdaRelease{}", &digest(&definition)[..8]);
    template
        .section_mut("Conditions")
        .insert(name.clone(), definition);
    Some(name)
}

fn joined(operator: &str, mut tests: Vec<Value>) -> Value {
    if tests.len() == 1 {
        tests.remove(0)
    } else {
        json!({operator: tests})
    }
}
