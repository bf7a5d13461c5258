//! A backend that an update or a removal has left half done.

use aws_sdk_cloudformation::types::{Capability, Parameter, TemplateStage};
use serde_json::{Value, json};
use testbed::{Function, Testbed, eventually};

use super::{NO_MACRO, assert_refused, cli, describe, json, parameters, setup};

/// Answers for a custom resource. It fails the request that its variable `REFUSES` names, such as `Update 1`.
const PROVIDER: &str = "import urllib.request
reply = {key: event[key] for key in ('StackId', 'RequestId', 'LogicalResourceId')}
refuses = os.environ['REFUSES'] == event['RequestType'] + ' ' + event['ResourceProperties']['Value']
reply.update(Status='FAILED' if refuses else 'SUCCESS', Reason='It will not.', PhysicalResourceId='stubborn')
urllib.request.urlopen(urllib.request.Request(event['ResponseURL'], json.dumps(reply).encode(), method='PUT'))";

async fn stubborn(bed: &Testbed, short: &str, refuses: &str) -> (Function, Value) {
    let provider = bed.function(short, PROVIDER).await;
    provider.set_environment(&[("REFUSES", refuses)]).await;
    let resource = json!({"Type": "Custom::Stubborn", "Properties": {"ServiceToken": provider.arn(), "Value": "1"}});
    (provider, resource)
}

async fn deployed_template(bed: &Testbed) -> String {
    let request = bed
        .cloudformation()
        .get_template()
        .stack_name(bed.own_backend_name());
    let request = request.template_stage(TemplateStage::Original);
    request.send().await.unwrap().template_body.unwrap()
}

/// Updates the backend by hand with more resources, and waits for the status `ending`. `UPDATE_FAILED` needs rollback off.
async fn add(bed: &Testbed, template: &str, resources: &str, ending: &str) {
    let name = bed.own_backend_name();
    let template = template.replace("\nResources:\n", &format!("\nResources:\n{resources}\n"));
    let mut update = bed
        .cloudformation()
        .update_stack()
        .stack_name(&name)
        .template_url(bed.template_url(&template).await)
        .capabilities(Capability::CapabilityIam)
        .capabilities(Capability::CapabilityNamedIam)
        .capabilities(Capability::CapabilityAutoExpand)
        .disable_rollback(ending == "UPDATE_FAILED");
    for key in parameters(bed).await.into_keys() {
        let kept = Parameter::builder()
            .parameter_key(key)
            .use_previous_value(true);
        update = update.parameters(kept.build());
    }
    update.send().await.unwrap();
    let stack = bed.stack_named(&name);
    eventually(ending, async || {
        (stack.status().await == ending).then_some(())
    })
    .await;
}

#[tokio::test]
async fn an_update_a_rollback_and_a_removal_that_failed_are_each_finished_by_setup() {
    let bed = Testbed::start().await;
    let functions = bed.stage_functions();
    let deploy = || setup(&bed, &functions, &["--yes", NO_MACRO]);
    let remove = || cli(&bed, &["setup", "--remove", "--yes"]).as_owner();
    json(deploy()).await;
    let stack = bed.stack_named(&bed.own_backend_name());
    let outputs = stack.outputs().await;
    let template = &deployed_template(&bed).await;
    let (_, mut failing) = stubborn(&bed, "failing", "Create 1").await;
    let (keeper, mut staying) = stubborn(&bed, "staying", "Update 1").await;
    let only_staying = format!("  Staying: {staying}");

    add(
        &bed,
        template,
        &format!("  Failing: {failing}"),
        "UPDATE_FAILED",
    )
    .await;
    json(deploy()).await;
    assert_eq!(bed.calls_to("cloudformation:RollbackStack").len(), 1);
    assert!(stack.status().await.ends_with("_COMPLETE"));

    add(&bed, template, &only_staying, "UPDATE_COMPLETE").await;
    staying["Properties"]["Value"] = "2".into();
    failing["DependsOn"] = "Staying".into();
    let both = format!("  Staying: {staying}\n  Failing: {failing}");
    add(&bed, template, &both, "UPDATE_ROLLBACK_FAILED").await;
    assert_refused(
        &deploy().run().await,
        "ended UPDATE_ROLLBACK_FAILED: Staying: ",
    );
    keeper.set_environment(&[("REFUSES", "nothing")]).await;
    assert_eq!(json(deploy()).await["Outcome"], "Upgraded");
    assert_eq!(stack.outputs().await, outputs);

    add(&bed, template, &only_staying, "UPDATE_COMPLETE").await;
    keeper.set_environment(&[("REFUSES", "Delete 1")]).await;
    assert_refused(&remove().run().await, "ended DELETE_FAILED: Staying: ");
    assert_refused(&deploy().run().await, "Finish it first");
    keeper.set_environment(&[("REFUSES", "nothing")]).await;
    remove().run().await.succeeded();
    assert!(describe(&bed).await.is_none());
}
