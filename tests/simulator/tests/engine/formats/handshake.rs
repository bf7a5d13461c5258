//! A backend never carries out what it understands only in part.

use model::Ending::RolledBack;
use model::FailureCode;
use serde_json::{Value, json};
use simulator::aws::Fault;
use simulator::simulate;

use super::{RUNNING, items, text};
use crate::support::*;

fn template() -> Value {
    serde_saphyr::from_str(include_str!("../../../../../template.yaml")).unwrap()
}

#[test]
fn the_template_gives_the_format_that_the_worker_writes() {
    assert_eq!(
        template()["Outputs"]["Format"]["Value"],
        journal::FORMAT.to_string()
    );
}

#[test]
fn the_worker_is_upgraded_after_everything_but_its_own_permissions() {
    let template = template();
    let resources = template["Resources"].as_object().unwrap();
    let mut earlier = vec!["ReleaseWorker"];
    let mut next = 0;
    while let Some(&name) = earlier.get(next) {
        let definition = resources[name].to_string();
        let is_named = |other: &str| {
            [format!("\"{other}\""), format!("\"{other}.")]
                .iter()
                .any(|name| definition.contains(name))
        };
        let found: Vec<_> = resources
            .keys()
            .filter(|other| is_named(other) && !earlier.contains(&other.as_str()))
            .collect();
        earlier.extend(found.into_iter().map(String::as_str));
        next += 1;
    }
    // DependsOn cannot name a resource that has a condition, so those only must not wait for the worker.
    let is_free = |resource: &Value| {
        resource.get("Condition").is_some() && !resource.to_string().contains("ReleaseWorker")
    };
    let later = resources
        .iter()
        .filter(|(name, resource)| !earlier.contains(&name.as_str()) && !is_free(resource));
    let later: Vec<_> = later.map(|(name, _)| name).collect();
    assert_eq!(later, ["RescuePermission", "PatrolPermission"]);
}

#[test]
fn an_item_in_a_newer_format_is_refused() {
    simulate(async |backend| {
        for mut item in items("1") {
            item["format"]["N"] = (journal::FORMAT + 1).to_string().into();
            backend.world().table.insert(&item);
        }
        let error = backend.releases().await.status(RUNNING).await.unwrap_err();
        assert!(
            error.to_string().contains("newer lambda-release") && !error.is_transient(),
            "{error}"
        );
    });
}

#[test]
fn a_plan_with_an_unknown_key_anywhere_is_refused_before_any_call_to_lambda() {
    let settings = "/Whole/Release/Selection/Functions/0/Settings";
    let analysis = format!("{settings}/Analysis");
    let traffic = "/Whole/Release/Traffic";
    let step = format!("{traffic}/Steps/0");
    let hook = format!("{traffic}/AfterTraffic/0");
    for pointer in ["/Whole/Release", settings, &analysis, traffic, &step, &hook].map(str::to_owned)
    {
        simulate(async |backend| {
            shop(&backend);
            backend
                .cloud
                .intercept(move |call, world| -> Option<Fault> {
                    // Just before the execution starts, the plan becomes one that a later command line wrote.
                    if call.service() == "states" {
                        let mut item = world
                            .table
                            .items()
                            .find(|item| text(item, "sk") == "plan")
                            .unwrap();
                        let mut body: Value = serde_json::from_str(text(&item, "body")).unwrap();
                        body.pointer_mut(&pointer).unwrap()["Teleport"] = json!(true);
                        item["body"]["S"] = body.to_string().into();
                        world.table.insert(&item);
                    }
                    None
                });
            let manifest = format!(
                "{}Analysis: true\nAfterTraffic: {{Function: orders}}",
                canary()
            );
            let release = backend.release(&manifest).await;

            assert_ends(&release, RolledBack, &["Upgrade the backend"]);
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
}
