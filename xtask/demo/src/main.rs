//! A tour on the emulator, run by `cargo xtask demo`. It asserts what it shows, so it fails if the product does.

mod auto;
mod canary;
mod flask;
mod pipeline;
mod samples;
mod stack;

use std::time::Instant;

use testbed::{ACCOUNT, REGION, Testbed};

#[tokio::main]
async fn main() {
    println!("\nThe backend");
    let bed = step(
        "Starting the emulator, and deploying template.yaml with the SAM CLI",
        Testbed::start(),
    )
    .await;
    let tour = async {
        let app = stack::show(&bed).await;
        pipeline::show(&bed, &app).await;
        canary::show(&bed).await;
        samples::show(&bed).await;
        println!("\nStrategy: Auto, begun with this tour. It takes at least four minutes");
        app
    };
    let (app, by_auto) = tokio::join!(tour, auto::release());
    println!("    {}", by_auto.replace('\n', "\n    "));

    if std::env::args().any(|argument| argument == "--keep") {
        println!("\nThe emulator stays up until you press Ctrl-C. In another terminal:\n");
        println!(
            "  export AWS_ENDPOINT_URL={} AWS_REGION={REGION} AWS_DEFAULT_REGION={REGION}",
            bed.emulator().url()
        );
        println!(
            "  export AWS_ACCESS_KEY_ID={ACCOUNT} AWS_SECRET_ACCESS_KEY=dummy AWS_EC2_METADATA_DISABLED=true"
        );
        let cli = std::env::current_exe()
            .expect("this program's path")
            .with_file_name("lambda-release");
        println!(
            "  {} history {}",
            cli.display(),
            app.output("Function").await
        );
        println!(
            "\nThe backend's logs are in {}/logs",
            bed.emulator().folder().display()
        );
        std::future::pending::<()>().await;
    }
    println!("\nDone. The emulator stops now; `cargo xtask demo --keep` leaves it up.");
}

/// Says what is being done, and afterwards how long it took.
async fn step<T>(what: &str, work: impl Future<Output = T>) -> T {
    println!("  {what}...");
    let started = Instant::now();
    let outcome = work.await;
    println!("    took {:.1} s", started.elapsed().as_secs_f64());
    outcome
}

/// An example's template with `old` changed to `new`, as its author might edit it.
fn edited(template: &str, old: &str, new: &str) -> String {
    assert!(template.contains(old), "the example no longer holds {old}");
    template.replace(old, new)
}
