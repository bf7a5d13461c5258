//! The command line and the backend are upgraded at different times. Either way round, what both know keeps working.

mod build;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::{Value, json};
use testbed::{Cli, CliOutput, Function, Testbed};

use crate::releases::{all_on, live, manifest_file, reach_ten_percent, shop};

/// The first release's tree, built.
static FIRST: LazyLock<PathBuf> = LazyLock::new(|| build::build("b102c3d"));

/// Someone with a command line: today's, or the one in `program`.
struct User<'a> {
    bed: &'a Testbed,
    program: Option<&'a Path>,
}

impl User<'_> {
    fn cli(&self, arguments: &[&str]) -> Cli<'_> {
        let mut cli = self
            .bed
            .cli(&[arguments, &["--backend", self.bed.backend().name()]].concat());
        if let Some(program) = self.program {
            let mut command = self.bed.emulator().command(program);
            command.args(cli.command.get_args());
            command.envs(
                cli.command
                    .get_envs()
                    .filter_map(|(name, value)| Some((name, value?))),
            );
            cli.command = command;
        }
        cli
    }

    async fn run(&self, arguments: &[&str]) -> CliOutput {
        self.cli(arguments).run().await
    }

    async fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[arguments, &["--json"]].concat())
            .await
            .succeeded()
            .json()
    }

    async fn start(&self, shop: &[Function; 3], traffic: Value) -> String {
        let started = self
            .json(&["apply", &manifest_file(self.bed, shop, traffic), "--detach"])
            .await;
        started["ReleaseId"].as_str().unwrap().to_owned()
    }

    async fn applies_follows_aborts_and_rolls_back(&self, shop: &[Function; 3]) {
        let quiet = self.bed.alarm("quiet").await;
        let canary = self
            .start(
                shop,
                json!({"Strategy": "Canary10Percent30Minutes", "Alarms": quiet.name()}),
            )
            .await;
        let following = self.cli(&["show", &canary, "--follow"]).spawn();
        following
            .wait_for("live is on version 1 with 10% on version 2")
            .await;
        reach_ten_percent(shop).await;
        assert_eq!(self.json(&["abort", &canary]).await["Status"], "RolledBack");
        assert_eq!(
            (following.finish().await.code, live(shop).await),
            (Some(3), all_on("1", shop))
        );

        let traffic =
            json!({"Steps": {"Weight": 10, "Wait": 1}, "AfterTraffic": {"Function": "Orders"}});
        let file = manifest_file(self.bed, shop, traffic);
        self.run(&["plan", &file]).await.succeeded();
        let landed = self.json(&["apply", &file]).await;
        assert_eq!(
            (&landed["Status"], live(shop).await),
            (&json!("Released"), all_on("2", shop))
        );
        assert_eq!(shop[0].runs().len(), 1);

        let rollback = self
            .json(&["rollback", landed["ReleaseId"].as_str().unwrap()])
            .await;
        assert_eq!(
            (&rollback["Status"], live(shop).await),
            (&json!("Released"), all_on("1", shop))
        );
        let history = self.json(&["history", shop[0].name()]).await;
        assert_eq!(
            [&history[0]["ReleaseId"], &history[1]["ReleaseId"]],
            [&rollback["ReleaseId"], &landed["ReleaseId"]]
        );
    }
}

#[tokio::test]
#[ignore = "builds an earlier commit: `cargo xtask test --slow`"]
async fn slow_the_first_command_line_works_with_today_s_backend() {
    let (program, bed) = (
        FIRST.join("target/debug/lambda-release"),
        Testbed::start().await,
    );
    let (old, new) = (
        User {
            bed: &bed,
            program: Some(&program),
        },
        User {
            bed: &bed,
            program: None,
        },
    );
    let shop = shop(&bed).await;
    old.applies_follows_aborts_and_rolls_back(&shop).await;

    let id = new
        .start(&shop, json!({"Steps": {"Weight": 10, "Approval": "1h"}}))
        .await;
    let is_waiting =
        |shown: &Value| !matches!(shown["AwaitingApproval"], Value::Null | Value::Bool(false));
    testbed::eventually("the wait for an approval", async || {
        Some(new.json(&["show", &id]).await).filter(is_waiting)
    })
    .await;
    reach_ten_percent(&shop).await;
    assert_eq!(old.json(&["abort", &id]).await["Status"], "RolledBack");
    assert_eq!(live(&shop).await, all_on("1", &shop));
}

#[tokio::test]
#[ignore = "builds an earlier commit: `cargo xtask test --slow`"]
async fn slow_today_s_command_line_works_with_the_first_backend_and_refuses_what_that_lacks() {
    let (tree, mut bed) = (&*FIRST, Testbed::start().await);
    bed.deploy_backend_from(&tree.join("template.yaml"), &tree.join("target/debug"))
        .await;
    let (user, shop) = (
        User {
            bed: &bed,
            program: None,
        },
        shop(&bed).await,
    );

    let tenant = json!({"BeforeTraffic": {"Function": "Orders", "TenantId": "blue"}});
    for newer in [tenant, json!({"Steps": {"Weight": 10, "Approval": "1h"}})] {
        let refused = user
            .run(&["apply", &manifest_file(&bed, &shop, newer)])
            .await;
        assert!(
            refused.code == Some(1) && refused.stderr.contains("Upgrade the backend"),
            "{refused:#?}"
        );
    }
    assert!(!bed.calls().iter().any(|call| call.is_write()));

    user.applies_follows_aborts_and_rolls_back(&shop).await;
}
