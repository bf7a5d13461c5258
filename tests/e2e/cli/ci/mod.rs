//! The command line as a CI job uses it: shipping code, pinning a plan, queueing, and being cancelled.

mod builders;
mod failures;
mod packages;
mod pinning;
mod running;
mod shipping;
mod tutorial;
mod workflow;

use serde_json::{Value, json};
use testbed::{Alias, Call, Function, Testbed};

/// A testbed whose command line has the example's role: the operator policy, and the right to upload.
pub(super) async fn with_upload_rights() -> Testbed {
    let bed = Testbed::start().await;
    let bucket = bed.upload("empty", "").await;
    bed.call_as(&role(&bed, "all", &bed.name(""), &bucket).await)
        .await;
    bed
}

/// Deploys the example's role, and returns its name.
async fn role(bed: &Testbed, environment: &str, prefix: &str, bucket: &str) -> String {
    let stack = bed.stack(&format!("role-{environment}"));
    let parameters = [
        ("Repository", "shop/orders"),
        ("Environment", environment),
        ("FunctionPrefix", prefix),
        ("CodeBucket", bucket),
        ("Backend", bed.backend().name()),
    ];
    stack
        .deploy(
            include_str!("../../../../examples/github-actions/role.yaml"),
            &parameters,
        )
        .await
        .unwrap();
    stack.physical_id("Role").await
}

/// A function whose alias `live` is on version 1, which is also what is deployed.
pub(super) async fn released(bed: &Testbed, name: &str) -> Function {
    let function = bed.function(name, "return 'old'").await;
    function
        .set_alias("live", Alias::on(&function.publish().await))
        .await;
    function
}

/// Writes code that returns `word` to a folder, and returns the entry that ships it to `function`.
pub(super) fn built(bed: &Testbed, function: &Function, folder: &str, word: &str) -> Value {
    bed.file(
        &format!("{folder}/index.py"),
        format!("def handler(event, context):\n    return '{word}'\n"),
    );
    json!({"FunctionName": function.name(), "Code": folder})
}

/// Writes a manifest for the alias `live`, and returns its path.
pub(super) fn manifest_of(bed: &Testbed, name: &str, entries: &[Value], keys: &str) -> String {
    bed.file(
        name,
        format!("Alias: live\nFunctions: {}\n{keys}\n", json!(entries)),
    )
}

pub(super) async fn answer(function: &Function, qualifier: &str) -> Value {
    function.invoke(qualifier, &json!({})).await.result
}

/// The calls that could change code.
pub(super) fn uploads(bed: &Testbed) -> Vec<Call> {
    bed.calls_to("lambda:UpdateFunctionCode")
        .into_iter()
        .filter(is_upload)
        .collect()
}

fn is_upload(call: &Call) -> bool {
    call.body["DryRun"] != true
}
