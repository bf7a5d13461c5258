//! `Adopt`, under each reading of what CloudFormation shows in mid-update.

use serde_json::{Value, json};
use simulator::aws::{ChangeSet, StackResource, StackUpdate};
use simulator::{Stack, simulate};

use crate::support::*;

/// The reply to a resource that adopts `orders:live` from the resource `Native`.
fn adopting(adopt: &'static str, template: Value, change_set: Option<ChangeSet>) -> Value {
    simulate(async move |backend| {
        shop(&backend);
        let mut stack = Stack::new(&backend);
        {
            let mut world = backend.world();
            let site = world.home_site();
            let native = StackResource {
                logical_id: "Native".to_owned(),
                kind: "AWS::Lambda::Alias",
                physical_id: "arn:aws:lambda:eu-west-1:111111111111:function:orders:live"
                    .to_owned(),
            };
            site.stacks.insert("shop".to_owned(), vec![native]);
            let update = StackUpdate {
                template,
                change_set,
            };
            site.stack_updates.insert("shop".to_owned(), update);
        }
        let sent = stack.create(&format!(
            "{{Alias: live, Functions: orders, Adopt: {adopt}}}"
        ));
        backend.fall_quiet().await;
        sent.replies(&backend.world()).remove(0).1
    })
}

#[test]
fn adopt_needs_the_template_or_the_running_change_set_to_show_that_the_alias_is_kept() {
    let old = json!({"Resources": {"Native": {"Type": "AWS::Lambda::Alias", "DeletionPolicy": "Retain"}}});
    let new = json!({"Resources": {}});
    let change_set = |execution_status, policy| {
        let removals = vec![
            ("Queue".to_owned(), "Delete"),
            ("Native".to_owned(), policy),
        ];
        Some(ChangeSet {
            execution_status,
            removals,
        })
    };
    for (adopt, template, change_set, status) in [
        ("true", &old, None, "SUCCESS"),
        ("true", &new, None, "FAILED"),
        ("Retained", &new, None, "SUCCESS"),
        (
            "true",
            &new,
            change_set("EXECUTE_IN_PROGRESS", "Retain"),
            "SUCCESS",
        ),
        (
            "true",
            &new,
            change_set("EXECUTE_FAILED", "Retain"),
            "FAILED",
        ),
        (
            "Retained",
            &new,
            change_set("EXECUTE_IN_PROGRESS", "Delete"),
            "FAILED",
        ),
    ] {
        let reply = adopting(adopt, template.clone(), change_set);
        assert_eq!(reply["Status"], status, "{adopt} {template}: {reply}");
    }
}
