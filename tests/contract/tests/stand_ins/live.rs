//! The program behind `cargo xtask contract --live`, pointed at the emulator.

use std::io::Write;
use std::process::{Child, Command, Stdio};

use contract::{Needs, TAG};
use testbed::{Testbed, eventually};

const PROGRAM: &str = env!("CARGO_BIN_EXE_contract");

fn start(bed: &Testbed, answer: &str) -> Child {
    let mut command = bed.owner_command(PROGRAM);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    writeln!(child.stdin.take().unwrap(), "{answer}").unwrap();
    child
}

async fn finish(child: Child) -> (Option<i32>, String) {
    let output = tokio::task::spawn_blocking(|| child.wait_with_output())
        .await
        .unwrap()
        .unwrap();
    (
        output.status.code(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

/// Checks that the run tagged its stack and each function, and that none of them is left.
async fn assert_removed(bed: &Testbed) {
    let stack = &bed.calls_to("cloudformation:CreateStack")[0].body;
    let name = stack["StackName"].as_str().unwrap();
    assert_eq!(stack["Tags.member.1.Key"], TAG);
    assert!(
        bed.cloudformation()
            .describe_stacks()
            .stack_name(name)
            .send()
            .await
            .is_err()
    );
    assert!(
        bed.dynamodb()
            .describe_table()
            .table_name(name)
            .send()
            .await
            .is_err()
    );
    let alarms = bed
        .cloudwatch()
        .describe_alarms()
        .alarm_name_prefix(name)
        .alarm_types("CompositeAlarm".into());
    assert!(alarms.send().await.unwrap().composite_alarms().is_empty());
    let created = bed.calls_to("lambda:CreateFunction");
    assert!(!created.is_empty() && created.iter().all(|call| call.body["Tags"][TAG] == name));
    let functions = bed
        .lambda()
        .list_functions()
        .into_paginator()
        .items()
        .send()
        .try_collect()
        .await
        .unwrap();
    assert!(
        !functions
            .iter()
            .any(|function| function.function_name().unwrap().starts_with(name))
    );
}

#[tokio::test]
async fn without_a_yes_it_creates_nothing() {
    let bed = Testbed::start().await;
    let (code, said) = finish(start(&bed, "no")).await;
    assert!(
        code == Some(1) && said.contains(&format!("In account {}", bed.account())),
        "{said}"
    );
    assert_eq!(
        Vec::from_iter(bed.calls().into_iter().map(|call| call.action)),
        ["sts:GetCallerIdentity"]
    );
}

#[tokio::test]
async fn it_skips_what_is_billed_and_leaves_nothing_behind() {
    let bed = Testbed::start().await;
    let (code, said) = finish(start(&bed, "yes")).await;
    let (free, billed): (Vec<_>, Vec<_>) = contract::facts()
        .into_iter()
        .partition(|fact| fact.needs == Needs::Nothing);
    let total = format!("{} held, 0 failed, {} skipped.", free.len(), billed.len());
    assert!(code == Some(0) && said.contains(&total), "{said}");
    assert_removed(&bed).await;
}

#[tokio::test]
async fn a_broken_fact_fails_the_run_which_still_leaves_nothing_behind() {
    let bed = Testbed::start().await;
    let denied = bed.on("lambda:PublishVersion").always().deny();
    let (code, said) = finish(start(&bed, "yes")).await;
    assert!(
        code == Some(1) && said.contains("FAILED   publishing nothing new gives the last version"),
        "{said}"
    );
    denied.assert_fired();
    assert_removed(&bed).await;
}

#[tokio::test]
async fn ctrl_c_leaves_nothing_behind_not_even_a_function_that_is_being_created() {
    let bed = Testbed::start().await;
    let held = bed.on("lambda:CreateFunction").hold();
    let output = bed.folder().join("output");
    let mut command = bed.owner_command(PROGRAM);
    let child = command
        .arg("--yes")
        .stdout(std::fs::File::create(&output).unwrap())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    held.fired().await;
    assert!(
        Command::new("sh")
            .args(["-c", "kill -s INT $0", &child.id().to_string()])
            .status()
            .unwrap()
            .success()
    );
    let noticed = async || {
        std::fs::read_to_string(&output)
            .unwrap()
            .contains("Stopping")
            .then_some(())
    };
    eventually("the program to notice", noticed).await;
    held.lift();

    let (code, said) = finish(child).await;
    assert!(code == Some(1) && said.contains("interrupted"), "{said}");
    assert_removed(&bed).await;
}
