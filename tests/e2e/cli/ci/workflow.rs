//! examples/github-actions: its `run` steps, each job under its own role and in its own folder.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use testbed::{Alias, Testbed, repository};

use super::{answer, released, role};

/// Runs a job's commands as GitHub's runner would, and plays the actions that move its artifact.
async fn run_job(bed: &Testbed, job: &Value, folder: &Path) {
    for step in job["steps"].as_array().unwrap() {
        let artifact = || bed.folder().join(step["with"]["name"].as_str().unwrap());
        match step["uses"]
            .as_str()
            .and_then(|action| action.split('@').next())
        {
            Some("actions/upload-artifact") => {
                let path = step["with"]["path"].as_str().unwrap();
                fs::create_dir(artifact())
                    .and_then(|()| fs::copy(folder.join(path), artifact().join(path)))
                    .unwrap();
            }
            Some("actions/download-artifact") => fs::rename(artifact(), folder).unwrap(),
            Some(_) => {}
            None => {
                let mut cli = bed.cli(&[]);
                let programs = Path::new(cli.command.get_program())
                    .parent()
                    .unwrap()
                    .display()
                    .to_string();
                let mut shell = bed.emulator().command("bash");
                shell
                    .args(["-e", "-c", step["run"].as_str().unwrap()])
                    .current_dir(folder);
                shell.envs(
                    cli.command
                        .get_envs()
                        .filter_map(|(name, value)| Some((name, value?))),
                );
                shell
                    .env("PATH", format!("{programs}:/usr/bin:/bin"))
                    .env("APP", bed.name("shop"));
                shell
                    .env("STRATEGY", "Canary10Percent1Second")
                    .env("GITHUB_SHA", "0a1b2c3");
                cli.command = shell;
                cli.run().await.succeeded();
            }
        }
    }
}

#[tokio::test]
async fn the_example_workflow_takes_a_commit_through_staging_to_production() {
    let bed = Testbed::start().await;
    let read = |name: &str| {
        fs::read_to_string(repository().join("examples/github-actions").join(name)).unwrap()
    };
    let workflow: Value = serde_saphyr::from_str(&read("workflow.yml")).unwrap();
    let staging = released(&bed, "shop-staging-orders").await;
    let production = released(&bed, "shop-production-orders").await;
    bed.alarm("shop-production-errors").await;
    for name in ["staging.yaml", "production.yaml"] {
        bed.file(&format!("staging/{name}"), read(name));
    }
    let healthy = "return dict(statusCode=200, body=json.dumps(dict(healthy=True)))";
    bed.file("staging/src/index.py", staging.source(healthy));

    let backend_of = |job: &str| workflow["jobs"][job]["env"]["LAMBDA_RELEASE_BACKEND"].as_str();
    assert_ne!(
        backend_of("staging").unwrap(),
        backend_of("production").unwrap()
    );

    for name in ["staging", "production"] {
        let job = &workflow["jobs"][name];
        let environment = job["environment"].as_str().unwrap();
        bed.call_as(
            &role(
                &bed,
                environment,
                &bed.name(&format!("shop-{environment}-")),
                "",
            )
            .await,
        )
        .await;
        run_job(&bed, job, &bed.folder().join(name)).await;
        // Staging moves on while production waits for its reviewers.
        staging.set_code("return 'later'").await;
        staging
            .set_alias("live", Alias::on(&staging.publish().await))
            .await;
    }

    assert_eq!(
        answer(&production, "live").await,
        json!({"statusCode": 200, "body": "{\"healthy\": true}"})
    );
    let version = bed
        .lambda()
        .get_function_configuration()
        .function_name(production.name())
        .qualifier("2");
    assert_eq!(
        version.send().await.unwrap().description(),
        Some("commit 0a1b2c3")
    );
}
