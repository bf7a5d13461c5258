//! A version that answers 500 and logs nothing, which no metric would show. A sample stops it before any traffic.

use serde_json::json;
use testbed::{Alias, Testbed};

use crate::step;

const SOUND: &str =
    "return {'statusCode': 200, 'body': json.dumps({'total': 42, 'at': time.time()})}";
const BROKEN: &str = "return {'statusCode': 500, 'body': 'Sorry'}";

pub async fn show(bed: &Testbed) {
    println!("\nAnswers compared before any traffic");
    let cart = bed.function("cart", SOUND).await;
    cart.set_alias("live", Alias::on(&cart.publish().await))
        .await;
    cart.set_code(BROKEN).await;
    let event = json!({"httpMethod": "GET", "path": "/cart"});
    bed.file("samples/get-cart.json", event.to_string());
    let manifest = format!(
        "Alias: live\nFunctions:\n  {}:\n    Samples: samples/\n",
        cart.name()
    );
    bed.file("release.yaml", &manifest);
    println!(
        "    $ cat release.yaml\n      {}",
        manifest.trim_end().replace('\n', "\n      ")
    );

    let apply = bed.cli(&["apply", "release.yaml"]).run();
    let stopped = step(
        "Releasing a version that answers 500, and logs nothing",
        apply,
    )
    .await;
    println!("    {}", stopped.stdout.trim_end().replace('\n', "\n    "));
    assert_eq!(stopped.code, Some(3));
    assert!(
        stopped
            .stdout
            .contains("sample get-cart with a status of 500")
    );
    assert_eq!(cart.alias("live").await, Some(Alias::on("1")));
}
