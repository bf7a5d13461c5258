use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use testbed::{Testbed, repository, tool};

use super::{assert_live, canaries, copy, edit, fail};
use crate::installing::{blocks, package, run};

pub const SOURCE_IN_THE_CHECKOUT: &str = "source = \"../\"";
pub const SOURCE_OF_A_COPY: &str = "source = \"./lambda-release\"";

struct Project<'a> {
    bed: &'a Testbed,
    folder: PathBuf,
}

impl<'a> Project<'a> {
    /// With `-plugin-dir`, OpenTofu asks no registry. conda-forge files the provider under Terraform's.
    fn init(bed: &'a Testbed, folder: &Path) -> Self {
        let (project, plugins) = (
            Self {
                bed,
                folder: folder.to_owned(),
            },
            bed.folder().join("plugins"),
        );
        let installed = fs::read_dir(repository().join("target/tools/aws-provider/plugins"))
            .unwrap()
            .next();
        fs::create_dir(&plugins).unwrap();
        run(Command::new("cp")
            .arg("-Rl")
            .arg(installed.unwrap().unwrap().path())
            .arg(plugins.join("registry.opentofu.org")));
        run(project
            .tofu("init")
            .arg(format!("-plugin-dir={}", plugins.display())));
        run(&mut project.tofu("validate"));
        project
    }

    fn tofu(&self, arguments: &str) -> Command {
        let mut command = self.bed.emulator().command(tool("opentofu", "tofu"));
        command
            .current_dir(&self.folder)
            .args(arguments.split(' '))
            .arg("-no-color");
        // The provider's socket is made in TMPDIR, and a socket's path is short.
        command
            .envs([("CHECKPOINT_DISABLE", "1"), ("TF_INPUT", "0")])
            .env("TMPDIR", self.folder.parent().unwrap());
        command.env("TF_VAR_name", self.bed.name("shop"));
        command
    }

    fn apply(&self) -> Command {
        self.tofu("apply -auto-approve")
    }

    /// Each change that a plan would make, such as `update aws_lambda_function`.
    fn plan(&self) -> Vec<String> {
        let printed = run(&mut self.tofu("plan -json"));
        let messages = printed
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        let mut changes = Vec::new();
        for message in messages {
            let change = &message["change"];
            if message["type"] == "planned_change"
                && let Some(action) = change["action"].as_str()
                && let Some(kind) = change["resource"]["resource_type"].as_str()
                && action != "read"
            {
                changes.push(format!("{action} {kind}"));
            }
        }
        changes.sort();
        changes
    }

    fn zip(&self) {
        let code = fs::read(self.folder.join("index.js")).unwrap();
        fs::write(
            self.folder.join("orders.zip"),
            testbed::zip(&[("index.js", &code)]),
        )
        .unwrap();
    }

    fn edit_code(&self, old: &str, new: &str) {
        edit(&self.folder.join("index.js"), old, new);
        self.zip();
    }
}

#[tokio::test]
#[ignore = "installs and runs OpenTofu with the AWS provider: `cargo xtask test --slow`"]
async fn slow_opentofu_releases_each_change_and_a_bad_one_fails_and_stays_in_the_plan() {
    let bed = Testbed::start().await;
    let outside = tempfile::tempdir().unwrap();
    let (dist, app) = (
        package(outside.path()),
        copy("terraform/example", outside.path()),
    );
    let lines = blocks(&repository().join("docs/terraform.md"), "sh").concat();
    let install = lines.lines().find(|line| line.contains("$DIST")).unwrap();
    run(Command::new("sh")
        .current_dir(&app)
        .env("DIST", dist)
        .args(["-c", install]));
    let main = app.join("main.tf");
    edit(&main, SOURCE_IN_THE_CHECKOUT, SOURCE_OF_A_COPY);
    edit(&main, "5Minutes", "1Second");
    fs::write(app.join("orders.zip"), "").unwrap();
    let project = Project::init(&bed, &app);
    let orders = bed.function_named(&bed.name("shop-orders"));

    project.edit_code("statusCode: 200", "statusCode: 500");
    let printed = fail(&mut project.apply());
    assert!(printed.contains("Expect"), "{printed}");
    assert_eq!(orders.alias("live").await, None);

    project.edit_code("statusCode: 500", "statusCode: 200");
    run(&mut project.apply());
    assert_live(&orders, "2", "Hello, world").await;
    assert_eq!(project.plan(), [""; 0]);

    // A change of configuration alone. What uses the alias must stay as it is.
    edit(&main, "Hello", "Hi");
    assert_eq!(
        project.plan(),
        [
            "update aws_cloudformation_stack",
            "update aws_lambda_function"
        ]
    );
    run(&mut project.apply());
    assert_live(&orders, "3", "Hi, world").await;
    assert_eq!(canaries(&bed), 1);
    let outputs: Value = serde_json::from_str(&run(&mut project.tofu("output -json"))).unwrap();
    assert_eq!(
        outputs["alias"]["value"]["arn"],
        format!("{}:live", orders.arn())
    );
    assert_eq!(outputs["version"]["value"], "3");

    // The provider has two ways to notice new code.
    edit(&main, "source_code_hash", "code_sha256");
    let writes = bed.calls_to("lambda:UpdateAlias").len();
    project.edit_code("statusCode: 200", "statusCode: 503");
    let printed = fail(&mut project.apply());
    assert!(printed.contains("Expect"), "{printed}");
    assert_live(&orders, "3", "Hi, world").await;
    assert_eq!(bed.calls_to("lambda:UpdateAlias").len(), writes);
    assert_eq!(project.plan(), ["update aws_cloudformation_stack"]);

    project.edit_code("statusCode: 503, body: `", "statusCode: 200, body: `Oh! ");
    run(&mut project.apply());
    assert_live(&orders, "5", "Oh! Hi, world").await;
    assert_eq!(project.plan(), [""; 0]);

    run(&mut project.tofu("destroy -auto-approve"));
    assert_eq!(bed.stack("shop-release").status().await, "DELETE_COMPLETE");
}

#[tokio::test]
#[ignore = "needs OpenTofu and the AWS provider: `cargo xtask test --slow`"]
async fn slow_opentofu_mends_a_lost_alias_and_sees_a_function_that_is_given_by_name() {
    let bed = Testbed::start().await;
    let outside = tempfile::tempdir().unwrap();
    let app = copy("terraform", outside.path()).join("example");
    let main = app.join("main.tf");
    edit(&main, "5Minutes", "1Second");
    let by_name = "{ function_name = aws_lambda_function.orders.function_name, arn = aws_lambda_function.orders.arn }";
    edit(
        &main,
        "Orders = aws_lambda_function.orders",
        &format!("Orders = {by_name}"),
    );
    fs::write(app.join("orders.zip"), "").unwrap();
    let project = Project::init(&bed, &app);
    project.zip();
    let orders = bed.function_named(&bed.name("shop-orders"));
    run(&mut project.apply());

    project.edit_code("body: `", "body: `Oh! ");
    run(&mut project.apply());
    assert_live(&orders, "2", "Oh! Hello, world").await;
    assert_eq!(project.plan(), [""; 0]);

    let request = bed.lambda().delete_alias().function_name(orders.name());
    request.name("live").send().await.unwrap();
    run(&mut project.apply());
    assert_live(&orders, "2", "Oh! Hello, world").await;
    assert_eq!(project.plan(), [""; 0]);

    run(project.apply().arg("-replace=aws_lambda_function.orders"));
    assert!(orders.alias("live").await.is_some());
    // This went with the old function, after Terraform had read it. The module has nothing left to do.
    assert_eq!(
        project.plan(),
        ["create aws_lambda_function_event_invoke_config"]
    );
}

#[tokio::test]
#[ignore = "needs OpenTofu and the AWS provider: `cargo xtask test --slow`"]
async fn slow_the_manuals_early_alias_breaks_a_cycle() {
    let bed = Testbed::start().await;
    let outside = tempfile::tempdir().unwrap();
    let app = copy("terraform", outside.path()).join("example");
    let recipe = blocks(&repository().join("docs/terraform.md"), "hcl early").concat();
    let functions = ["sign_up", "api"].map(|name| {
        let pool = if name == "api" {
            "aws_cognito_user_pool.users.id"
        } else {
            "\"none\""
        };
        format!(
            r#"resource "aws_lambda_function" "{name}" {{
                 function_name = "${{var.name}}-{name}"
                 role = aws_iam_role.orders.arn
                 runtime = "nodejs22.x"
                 handler = "index.handler"
                 filename = "orders.zip"
                 environment {{ variables = {{ POOL = {pool} }} }}
               }}"#
        )
    });
    let recipe = recipe.replace(SOURCE_OF_A_COPY, SOURCE_IN_THE_CHECKOUT);
    fs::write(app.join("users.tf"), recipe + &functions.join("\n")).unwrap();
    fs::write(app.join("orders.zip"), "").unwrap();
    let project = Project::init(&bed, &app);
    project.zip();
    run(project.apply().arg("-target=module.accounts"));
    for name in ["shop-sign_up", "shop-api"] {
        let function = bed.function_named(&bed.name(name));
        assert_eq!(function.alias("live").await, Some(testbed::Alias::on("1")));
    }
}

#[tokio::test]
#[ignore = "needs OpenTofu and the AWS provider: `cargo xtask test --slow`"]
async fn slow_the_module_passes_its_own_tests() {
    let bed = Testbed::start().await;
    let outside = tempfile::tempdir().unwrap();
    let printed = run(&mut Project::init(&bed, &copy("terraform", outside.path())).tofu("test"));
    assert!(
        printed.contains("Success!") && !printed.contains(" 0 passed"),
        "{printed}"
    );
}
