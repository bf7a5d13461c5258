//! Canaries that are judged by their logs, with real code on the emulator.

mod access;
mod frameworks;
mod wrappers;

use aws_sdk_lambda::primitives::Blob;
use aws_sdk_lambda::types::builders::EnvironmentBuilder;
use aws_sdk_lambda::types::{FunctionCode, LoggingConfig, Runtime};
use serde_json::Value;
use testbed::{Alias, CliOutput, Function, Site, Testbed, zip};

const CANARY: &str = "Steps: {Weight: 50, Wait: 10m}\nAnalysis: true";

/// A function whose only difference between its two versions is the file `cart`.
struct App<'a> {
    runtime: Runtime,
    /// With `index.handler` among them.
    files: Vec<(&'a str, String)>,
    /// Its name, its good text and its bad one.
    cart: [&'a str; 3],
    environment: EnvironmentBuilder,
    log_group: Option<String>,
}

impl<'a> App<'a> {
    fn node(index: &str, good: &'a str, bad: &'a str) -> Self {
        Self {
            runtime: Runtime::Nodejs20x,
            files: vec![("index.js", index.to_owned())],
            cart: ["cart.js", good, bad],
            environment: EnvironmentBuilder::default(),
            log_group: None,
        }
    }

    fn python(index: &str, good: &'a str, bad: &'a str) -> Self {
        Self {
            runtime: Runtime::Python312,
            files: vec![("index.py", index.to_owned())],
            cart: ["cart.py", good, bad],
            environment: EnvironmentBuilder::default(),
            log_group: None,
        }
    }

    /// The alias `live` runs the good version, and the bad one waits to be published.
    async fn deploy(&self, site: &Site, short: &str) -> Function {
        let function = site.function_named(&site.name(short));
        let [_, good, bad] = self.cart;
        let logging = self
            .log_group
            .as_ref()
            .map(|group| LoggingConfig::builder().log_group(group).build());
        let create = site
            .lambda()
            .create_function()
            .function_name(function.name())
            .runtime(self.runtime.clone())
            .handler("index.handler")
            .role(format!("arn:aws:iam::{}:role/target", site.account()))
            .timeout(60)
            .environment(self.environment.clone().build())
            .set_logging_config(logging)
            .code(FunctionCode::builder().zip_file(self.package(good)).build());
        create.send().await.unwrap();
        function.settle().await;
        function
            .set_alias("live", Alias::on(&function.publish().await))
            .await;
        let update = site
            .lambda()
            .update_function_code()
            .function_name(function.name());
        update.zip_file(self.package(bad)).send().await.unwrap();
        function.settle().await;
        function
    }

    fn package(&self, cart: &str) -> Blob {
        let mut files = vec![(self.cart[0], cart.as_bytes())];
        files.extend(
            self.files
                .iter()
                .map(|(name, text)| (*name, text.as_bytes())),
        );
        Blob::new(zip(&files))
    }
}

fn manifest(bed: &Testbed, function: &Function, keys: &str) -> String {
    let text = format!("Alias: live\nFunctions: {:?}\n{keys}\n", function.arn());
    bed.file(&format!("{}.yaml", function.name()), text)
}

/// Releases the bad version while customers send `event`, none of whose calls Lambda counts as an error. The judge
/// must undo it, and name `exception`.
async fn assert_undone(
    bed: &Testbed,
    function: &Function,
    event: &Value,
    exception: &str,
) -> CliOutput {
    // Lambda makes the log group at the first call.
    assert!(!function.call("live", event).await);
    let file = manifest(bed, function, CANARY);
    let applying = bed
        .cli(&["apply", &file, "--backend", bed.backend().name()])
        .spawn();
    applying.wait_for("Waiting 10m").await;
    for _ in 0..60 {
        assert!(
            !function.call("live", event).await,
            "Lambda counted an error"
        );
    }
    let output = applying.finish().await;
    let said = format!("{}{}", output.stdout, output.stderr);
    assert!(output.code == Some(3) && said.contains(exception), "{said}");
    assert_eq!(function.alias("live").await, Some(Alias::on("1")));
    output
}
