//! Whose logs the backend may read, and who gets to see a message.

use serde_json::json;
use testbed::{Alias, SECRET, Testbed};

use super::{App, CANARY, assert_undone, manifest};

const CATCHING: &str = "
import traceback, cart
def handler(event, context):
    try:
        return cart.total()
    except Exception:
        traceback.print_exc()
        return {'statusCode': 500}";

fn app(bad: &str) -> App<'_> {
    App::python(CATCHING, "def total(): return 1", bad)
}

#[tokio::test]
async fn a_message_is_never_stored_and_show_fetches_it_for_someone_who_may_read_the_logs() {
    let bed = Testbed::start().await;
    bed.log_service(|logs| {
        logs.page_size = Some(40);
        logs.empty_pages = 1;
        logs.lag = 2.0;
    });
    let message = "card 4242 declined";
    let bad = format!("def total(): raise ValueError('{message}')");
    let orders = app(&bad).deploy(&bed, "orders").await;
    let applied = assert_undone(&bed, &orders, &json!({}), "threw ValueError at cart.py:1").await;

    let sent: String = bed
        .calls()
        .iter()
        .map(|call| call.body.to_string())
        .collect();
    for text in [sent, bed.logs(), applied.stdout, applied.stderr] {
        assert!(!text.contains(message), "{text}");
    }
    let shown = bed.cli(&["show", orders.name()]).run().await.succeeded();
    assert!(
        shown.stdout.contains(&format!("ValueError: {message}")),
        "{}",
        shown.stdout
    );

    let viewed = bed
        .cli(&["show", orders.name()])
        .as_viewer()
        .run()
        .await
        .succeeded();
    assert!(
        viewed.stdout.contains("ValueError at cart.py:1") && !viewed.stdout.contains(message),
        "{}",
        viewed.stdout
    );
    assert!(
        bed.take_findings()
            .iter()
            .all(|finding| finding.contains("logs:FilterLogEvents"))
    );
}

#[tokio::test]
async fn logs_in_another_account_are_read_through_the_spoke_role() {
    let bed = Testbed::start().await;
    let spoke = bed.spoke().await;
    let bad = format!("def total(): raise ValueError('{SECRET}')");
    let orders = app(&bad).deploy(&spoke, "orders").await;
    assert_undone(&bed, &orders, &json!({}), "threw ValueError at cart.py:1").await;
}

#[tokio::test]
async fn a_shared_group_is_unseen_until_the_backend_is_allowed_to_read_it() {
    let mut bed = Testbed::start().await;
    let group = format!("/shop/{}", bed.name("all"));
    let mut app = app("def total(): raise ValueError()");
    app.log_group = Some(group.clone());
    let orders = app.deploy(&bed, "orders").await;

    let planned = bed
        .cli(&["plan", &manifest(&bed, &orders, CANARY)])
        .run()
        .await
        .succeeded();
    assert!(
        planned.stdout.contains(&group) && planned.stdout.contains("LogGroupPrefix"),
        "{}",
        planned.stdout
    );
    let denials = bed.take_findings();
    assert!(
        !denials.is_empty() && denials.iter().all(|denial| denial.contains(&group)),
        "{denials:?}"
    );

    bed.deploy_backend(&[("LogGroupPrefix", "/shop/")]).await;
    assert_undone(&bed, &orders, &json!({}), "threw ValueError at cart.py:1").await;
}

#[tokio::test]
async fn a_role_with_no_right_to_logs_is_refused_before_any_write_unless_logs_are_off() {
    let bed = Testbed::start().await;
    let orders = app("def total(): return 2").deploy(&bed, "orders").await;
    let denied = bed.on("logs:FilterLogEvents").always().deny();
    let refused = bed
        .cli(&["apply", &manifest(&bed, &orders, CANARY)])
        .run()
        .await;
    denied.assert_fired();
    let said = format!("{}{}", refused.stdout, refused.stderr);
    assert!(
        refused.code != Some(0) && said.contains("Logs: false"),
        "{said}"
    );
    assert!(
        !bed.calls()
            .iter()
            .any(|call| call.service == "lambda" && call.is_write())
    );

    let reads = denied.hits().len();
    let without_logs = "Steps: {Weight: 50, Wait: 10m}\nAnalysis: {Logs: false}";
    let applying = bed
        .cli(&["apply", &manifest(&bed, &orders, without_logs)])
        .spawn();
    applying.wait_for("Waiting 10m").await;
    bed.cli(&["promote", orders.name()]).run().await.succeeded();
    applying.finish().await.succeeded();
    assert_eq!(orders.alias("live").await, Some(Alias::on("2")));
    assert_eq!(denied.hits().len(), reads);
}
