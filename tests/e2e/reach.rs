//! The less travelled paths that a role's actions exist for.

use aws_sdk_ssm::types::ParameterType;
use serde_json::json;
use testbed::{ACCOUNT, REGION, Testbed};

#[tokio::test]
async fn a_function_in_another_account_is_published_and_invoked_through_the_spoke_role() {
    let bed = Testbed::start().await;
    let function = bed
        .spoke()
        .await
        .function("orders", "return 'abroad'")
        .await;

    let published = bed
        .request("version-resource", json!({"FunctionName": function.arn()}))
        .send()
        .await
        .succeeded();
    assert_eq!(published.physical_id(), format!("{}:1", function.arn()));
    let invoked = bed
        .request("invoke-resource", json!({"FunctionName": function.arn()}))
        .send()
        .await
        .succeeded();
    assert_eq!(invoked.attribute("Result"), "abroad");
}

#[tokio::test]
async fn a_fleet_invocation_reads_a_parameter_in_the_backends_own_account() {
    let bed = Testbed::start().await;
    let (function, tier) = (
        bed.function("audit", "pass").await,
        format!("/{}/tier", bed.name("shop")),
    );
    bed.ssm()
        .put_parameter()
        .name(&tier)
        .value("gold")
        .r#type(ParameterType::String)
        .send()
        .await
        .unwrap();

    let properties = json!({
        "FunctionName": function.name(),
        "Targets": [{"AccountId": ACCOUNT, "Regions": [REGION]}],
        "Parameters": {"tier": {"Ssm": tier}},
    });
    bed.request("invoke-resource", properties)
        .send()
        .await
        .succeeded();
    assert_eq!(
        function.runs()[0].event["parameters"],
        json!({"tier": "gold"})
    );
}

#[tokio::test]
async fn an_operator_can_plan_a_stack_and_an_organizational_unit() {
    let bed = Testbed::start().await;
    let plan = async |manifest: serde_json::Value| {
        let file = bed.file("release.json", manifest.to_string());
        bed.cli(&["plan", &file, "--json"])
            .run()
            .await
            .succeeded()
            .json()["Aliases"]
            .to_string()
    };

    let app = bed.stack("app");
    app.deploy(
        include_str!("../../examples/app/template.yaml"),
        &[("Revision", "first")],
    )
    .await
    .unwrap();
    assert!(
        plan(json!({"Alias": "blue", "StackName": app.name()}))
            .await
            .contains(&app.output("Function").await)
    );

    let unit = bed.unit("shops", None).await;
    let member = bed.member(&unit).await;
    let function = member.function("orders", "pass").await;
    let fleet = json!({
        "Alias": "live",
        "Functions": [function.name()],
        "Accounts": [{"OrganizationalUnit": unit, "Tags": ["shop"]}],
        "Targets": [{"Tag": "shop"}],
    });
    assert!(plan(fleet).await.contains(member.account()));
}
