//! Properties that are taken out of a template.

use serde_json::{Value, json};
use testbed::Testbed;

use super::live;

#[tokio::test]
async fn a_description_and_provisioned_concurrency_go_with_their_properties_and_only_then() {
    let bed = Testbed::start().await;
    for binary in ["alias-resource", "release-resource"] {
        let hello = bed.function(binary, "return 1").await;
        let bare = match binary {
            "alias-resource" => live(&hello, json!({})),
            _ => json!({"Alias": "live", "Functions": [hello.name()]}),
        };
        let mut full = bare.clone();
        full["Description"] = "warm".into();
        full["ProvisionedConcurrencyConfig"] = json!({"ProvisionedConcurrentExecutions": 2});
        let bodies = |action| -> Vec<Value> {
            bed.calls_to(action)
                .into_iter()
                .filter(|call| call.function == hello.name())
                .map(|call| call.body)
                .collect()
        };
        let create = bed.request(binary, full);
        let update = create.update(&create.send().await.succeeded(), bare.clone());
        let updated = update.send().await.succeeded();
        hello.set_code("return 2").await;
        update.update(&updated, bare).send().await.succeeded();

        let descriptions: Vec<_> = bodies("lambda:UpdateAlias")
            .iter()
            .map(|body| body["Description"].clone())
            .collect();
        assert_eq!(descriptions, [json!(""), Value::Null], "{binary}");
        assert_eq!(
            bodies("lambda:DeleteProvisionedConcurrencyConfig").len(),
            1,
            "{binary}"
        );
    }
}
