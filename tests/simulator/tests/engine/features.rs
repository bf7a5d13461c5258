//! A backend never carries out a plan of which it understands only a part.

use model::Ending::RolledBack;
use model::FailureCode;
use serde_json::{Value, json};
use simulator::aws::Fault;
use simulator::simulate;

use crate::support::*;

#[test]
fn a_plan_that_needs_an_unknown_feature_is_refused_before_any_call_to_lambda_even_if_it_cannot_be_read()
 {
    simulate(async |backend| {
        shop(&backend);
        backend.cloud.intercept(|call, world| -> Option<Fault> {
            // Just before the execution starts, the release becomes one that a later command line wrote.
            let items: Vec<_> = world
                .table
                .items()
                .filter(|_| call.service() == "states")
                .collect();
            for mut item in items {
                let mut body: Value =
                    serde_json::from_str(item["body"]["S"].as_str().unwrap()).unwrap();
                match item["sk"]["S"].as_str().unwrap() {
                    "head" => body["Requires"] = json!(["Teleport"]),
                    "plan" => body = json!({"Whole": {"Teleport": {}}}),
                    _ => continue,
                }
                item["body"]["S"] = body.to_string().into();
                world.table.insert(&item);
            }
            None
        });
        let release = backend.release(ALL).await;

        assert_ends(&release, RolledBack, &["Teleport", "Upgrade the backend"]);
        assert_eq!(release.failure_code(), Some(FailureCode::Unsupported));
        assert!(
            backend
                .world()
                .calls
                .iter()
                .all(|call| call.service() != "lambda")
        );
    });
}
