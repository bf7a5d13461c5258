//! Releases of several functions. The simulator covers the engine in depth; these show that the binaries agree.

mod canaries;
mod doors;
mod faults;
mod pruning;
mod upgrades;
mod watching;
mod way_back;

use serde_json::{Value, json};
use testbed::{Alias, Function, Site, Testbed, eventually};

/// A function with `live` on version 1, and newer code deployed.
pub async fn changed(site: &Site, name: &str) -> Function {
    let function = site
        .function(name, "return {'statusCode': 200, 'code': 'old'}")
        .await;
    function
        .set_alias("live", Alias::on(&function.publish().await))
        .await;
    function
        .set_code("return {'statusCode': 200, 'code': 'new'}")
        .await;
    function
}

pub async fn shop(site: &Site) -> [Function; 3] {
    tokio::join!(
        changed(site, "orders"),
        changed(site, "billing"),
        changed(site, "search")
    )
    .into()
}

/// The properties that release `shop`, with `traffic` added.
fn manifest([orders, billing, search]: &[Function; 3], mut traffic: Value) -> Value {
    traffic["Alias"] = json!("live");
    traffic["Functions"] =
        json!({"Orders": orders.name(), "Billing": billing.name(), "Search": search.name()});
    traffic
}

/// The same in a file, whose path it returns.
pub fn manifest_file(bed: &Testbed, shop: &[Function; 3], traffic: Value) -> String {
    bed.file("release.json", manifest(shop, traffic).to_string())
}

/// Starts the release from the command line, and returns its id.
async fn apply_detached(bed: &Testbed, shop: &[Function; 3], traffic: Value) -> String {
    let started = bed
        .cli(&[
            "apply",
            &manifest_file(bed, shop, traffic),
            "--detach",
            "--json",
        ])
        .run()
        .await;
    started.succeeded().json()["ReleaseId"]
        .as_str()
        .unwrap()
        .to_owned()
}

pub async fn live(functions: &[Function]) -> Vec<Alias> {
    let aliases =
        futures::future::join_all(functions.iter().map(|function| function.alias("live"))).await;
    aliases
        .into_iter()
        .map(|alias| alias.expect("the alias exists"))
        .collect()
}

pub fn all_on(version: &str, functions: &[Function]) -> Vec<Alias> {
    vec![Alias::on(version); functions.len()]
}

pub async fn reach_ten_percent(functions: &[Function]) {
    let canary = Alias::on("1").with("2", 0.1);
    eventually("the canary", async || {
        live(functions)
            .await
            .iter()
            .all(|alias| *alias == canary)
            .then_some(())
    })
    .await;
}
