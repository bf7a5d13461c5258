//! Who owns an alias.

use serde_json::json;
use testbed::{Alias, Testbed};

use super::{custom, lambda_writes, live, template};

#[tokio::test]
async fn renaming_a_logical_id_keeps_the_alias_and_renaming_the_alias_does_not() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let stack = bed.stack("app");
    let deploy = async |id: &str, name: &str| {
        stack
            .deploy(
                &template(
                    &[(id, custom("Alias", live(&hello, json!({"Name": name}))))],
                    &[],
                ),
                &[],
            )
            .await
            .unwrap();
    };
    deploy("Before", "live").await;
    deploy("After", "live").await;
    assert_eq!(hello.alias("live").await, Some(Alias::on("1")));
    assert!(bed.calls_to("lambda:DeleteAlias").is_empty());

    deploy("After", "blue").await;
    assert_eq!(
        (hello.alias("live").await, hello.alias("blue").await),
        (None, Some(Alias::on("1")))
    );
    stack.delete().await.unwrap();
    assert_eq!(hello.alias("blue").await, None);
}

#[tokio::test]
async fn an_alias_made_by_hand_is_adopted_and_outlives_the_resource() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    hello
        .set_alias("live", Alias::on(&hello.publish().await))
        .await;
    hello.set_code("return 2").await;

    let create = bed.request("alias-resource", live(&hello, json!({})));
    create
        .delete(&create.send().await.succeeded())
        .send()
        .await
        .succeeded();
    assert_eq!(hello.alias("live").await, Some(Alias::on("2")));
}

#[tokio::test]
async fn a_native_alias_of_the_same_stack_is_refused_until_it_is_retained_and_adopted() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let stack = bed.stack("app");
    let properties = live(&hello, json!({"FunctionVersion": hello.publish().await}));
    let native =
        json!({"Type": "AWS::Lambda::Alias", "DeletionPolicy": "Retain", "Properties": properties});
    stack
        .deploy(&template(&[("Native", native)], &[]), &[])
        .await
        .unwrap();
    hello.set_code("return 2").await;
    let ours = |more| template(&[("Live", custom("Alias", live(&hello, more)))], &[]);

    let refusal = stack.deploy(&ours(json!({})), &[]).await.unwrap_err();
    assert!(
        ["Native", "DeletionPolicy: Retain", "Adopt: true"]
            .iter()
            .all(|part| refusal.contains(part)),
        "{refusal}"
    );
    assert!(lambda_writes(&bed).is_empty());

    // With no change set, nothing shows the policy of a resource that has left the template.
    let adopting = ours(json!({"Adopt": true}));
    let refusal = stack.deploy(&adopting, &[]).await.unwrap_err();
    assert!(refusal.contains("write Adopt: Retained"), "{refusal}");
    assert!(lambda_writes(&bed).is_empty());

    stack.change(&adopting).await.unwrap();
    assert_eq!(hello.alias("live").await, Some(Alias::on("2")));
}

#[tokio::test]
async fn adopt_is_refused_when_the_stack_is_seen_to_delete_the_alias_whatever_its_author_says() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let stack = bed.stack("app");
    let properties = live(&hello, json!({"FunctionVersion": hello.publish().await}));
    let mut native = json!({"Type": "AWS::Lambda::Alias", "Properties": properties});
    let before = template(&[("Native", native.clone())], &[]);
    stack.deploy(&before, &[]).await.unwrap();
    let ours = |adopt| {
        (
            "Live",
            custom("Alias", live(&hello, json!({"Adopt": adopt}))),
        )
    };

    for adopt in ["true", "Retained"] {
        let replaced = template(&[ours(adopt)], &[]);
        let both = template(&[("Native", native.clone()), ours(adopt)], &[]);
        for refusal in [
            stack.change(&replaced).await,
            stack.deploy(&both, &[]).await,
        ] {
            let refusal = refusal.unwrap_err();
            assert!(refusal.contains("clean-up would delete it"), "{refusal}");
        }
    }
    assert!(lambda_writes(&bed).is_empty());

    native["DeletionPolicy"] = "Retain".into();
    let retained = template(&[("Native", native)], &[]);
    stack.deploy(&retained, &[]).await.unwrap();
    let denied = bed.on("cloudformation:GetTemplate").deny();
    let replaced = template(&[ours("retained")], &[]);
    stack.deploy(&replaced, &[]).await.unwrap();
    denied.assert_fired();
    assert!(hello.alias("live").await.is_some());
}

#[tokio::test]
async fn create_only_creates_the_alias_and_never_moves_it() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let create = bed.request("alias-resource", live(&hello, json!({"CreateOnly": true})));
    let created = create.send().await.succeeded();
    assert_eq!(hello.alias("live").await, Some(Alias::on("1")));
    hello.publish_many(1).await;
    hello.set_alias("live", Alias::on("2")).await;
    hello.set_code("return 3").await;

    let update = create.update(
        &created,
        live(&hello, json!({"CreateOnly": true, "Triggers": 2})),
    );
    assert_eq!(update.send().await.succeeded().attribute("Version"), "2");
    assert_eq!(
        (hello.alias("live").await, hello.versions().await),
        (Some(Alias::on("2")), vec![1, 2])
    );
}

#[tokio::test]
async fn a_function_dropped_from_a_release_keeps_its_alias_until_the_last_claim_goes() {
    let bed = Testbed::start().await;
    let orders = bed.function("orders", "return 1").await;
    let billing = bed.function("billing", "return 1").await;
    let create = bed.request(
        "release-resource",
        json!({"Alias": "live", "Functions": [orders.name(), billing.name()]}),
    );
    let created = create.send().await.succeeded();
    let other = bed.request("alias-resource", live(&orders, json!({})));
    let other_reply = other.send().await.succeeded();

    let update = create.update(
        &created,
        json!({"Alias": "live", "Functions": [orders.name()]}),
    );
    let updated = update.send().await.succeeded();
    assert_eq!(updated.physical_id(), created.physical_id());
    assert_eq!(billing.alias("live").await, Some(Alias::on("1")));

    update.delete(&updated).send().await.succeeded();
    assert_eq!(
        (orders.alias("live").await, billing.alias("live").await),
        (Some(Alias::on("1")), None)
    );
    other.delete(&other_reply).send().await.succeeded();
    assert_eq!(orders.alias("live").await, None);
}
