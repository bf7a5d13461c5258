//! examples/app: publish, smoke-test and alias, and again with new code.

use serde_json::json;
use testbed::{Function, Stack, Testbed};

use crate::{edited, step};

const TEMPLATE: &str = include_str!("../../../examples/app/template.yaml");

pub async fn show(bed: &Testbed) -> Stack {
    println!("\nA stack (examples/app)");
    let app = bed.stack("app");
    step(
        "Creating it",
        app.deploy(TEMPLATE, &[("Revision", "first")]),
    )
    .await
    .expect("the stack to be created");
    let greeter = bed.function_named(&app.output("Function").await);
    ask(&greeter, "live", "Hello, world").await;

    let template = edited(TEMPLATE, "Hello", "Good morning");
    let update = app.deploy(&template, &[("Revision", "second")]);
    step("Changing its code, and updating it", update)
        .await
        .expect("the stack to be updated");
    ask(&greeter, "live", "Good morning, world").await;
    ask(&greeter, "1", "Hello, world").await;
    app
}

async fn ask(greeter: &Function, qualifier: &str, expected: &str) {
    let answer = greeter.invoke(qualifier, &json!({"name": "world"})).await;
    println!(
        "    Greeter:{qualifier:<4} runs version {} and answers {}",
        answer.version, answer.result["greeting"]
    );
    assert_eq!(answer.result["greeting"], expected);
}
