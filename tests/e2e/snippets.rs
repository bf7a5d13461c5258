//! Every YAML and JSON block in the documentation is checked as what its fence says it is.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use manifest::{Document, PublishSettings, VersionProperties};
use serde_json::{Value, json};
use testbed::{repository, tool};

struct Snippet {
    place: String,
    fence: String,
    text: String,
}

fn snippets(file: &str, markdown: &str) -> Vec<Snippet> {
    let (mut found, mut lines) = (Vec::new(), markdown.lines().enumerate());
    while let Some((index, line)) = lines.next() {
        let Some((indent, fence)) = line
            .split_once("```")
            .filter(|(indent, _)| indent.trim().is_empty())
        else {
            continue;
        };
        let body = lines
            .by_ref()
            .map(|(_, line)| line)
            .take_while(|line| line.trim() != "```");
        let text = body
            .map(|line| format!("{}\n", line.strip_prefix(indent).unwrap_or(line)))
            .collect();
        found.push(Snippet {
            place: format!("{file}:{}", index + 1),
            fence: fence.trim().to_owned(),
            text,
        });
    }
    found
}

fn problems(snippets: &[Snippet]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let mut templates = Vec::new();
    let mut problems = Vec::new();
    for Snippet { place, fence, text } in snippets {
        let checked = match fence.split_once(' ').unwrap_or((fence, "")) {
            ("sh" | "text" | "mermaid" | "python" | "js" | "rust", "") => Ok(()),
            // tests/e2e/integrations finds these in the examples that it deploys.
            ("ts", "") | ("hcl", "" | "early") | ("yaml", "serverless") => Ok(()),
            ("yaml" | "json", kind @ ("template" | "resources")) => {
                let path = folder.path().join(place.replace(['/', ':'], "-"));
                let nested = || format!("Resources:\n  {}", text.replace('\n', "\n  "));
                fs::write(
                    &path,
                    if kind == "template" {
                        text.clone()
                    } else {
                        nested()
                    },
                )
                .unwrap();
                templates.extend((kind == "template").then(|| path.clone()));
                check_resources(&path)
            }
            ("yaml" | "json", kind) => check(kind, text),
            _ => Err("the fence names no known language".into()),
        };
        problems.extend(checked.err().map(|problem| format!("{place}: {problem}")));
    }
    if !templates.is_empty() {
        problems.extend(lint(&templates));
    }
    problems
}

fn lint(templates: &[PathBuf]) -> Vec<String> {
    let mut command = Command::new(tool("build", "cfn-lint"));
    // W3011 objects to a DeletionPolicy on its own, which the move from AutoPublishAlias needs for one deployment.
    let linted = command
        .args(templates)
        .args(["--format", "json", "--ignore-checks", "W3011"])
        .output()
        .unwrap();
    let findings: Vec<Value> =
        serde_json::from_slice(&linted.stdout).unwrap_or_else(|_| panic!("{linted:?}"));
    // cfn-lint runs no macro, so it misses the token that ours adds.
    let left_to_the_macro = |finding: &Value| {
        let template = fs::read_to_string(finding["Filename"].as_str().unwrap()).unwrap();
        let transformed = template
            .lines()
            .any(|line| line.starts_with("Transform:") && line.contains("LambdaRelease"));
        transformed && finding["Message"] == "'ServiceToken' is a required property"
    };
    let real = findings
        .iter()
        .filter(|finding| !left_to_the_macro(finding));
    real.map(|finding| format!("{}: cfn-lint: {}", finding["Filename"], finding["Message"]))
        .collect()
}

type Checked = Result<(), Box<dyn std::error::Error>>;

fn check(kind: &str, text: &str) -> Checked {
    let mut document = Document::parse(text.as_bytes())?;
    if kind.ends_with("-action") {
        document.take("File");
        document.take("Input");
    }
    match kind {
        "manifest" => drop(manifest::read_with_code(&document)?),
        "version-action" => drop(PublishSettings::read(&document)?),
        "alias-action" => {
            let home = model::Place {
                account: testbed::ACCOUNT.into(),
                region: testbed::REGION.into(),
            };
            drop(manifest::read_with_versions(&document, &[], &home)?);
        }
        "invoke-action" => drop(manifest::read_invocation(&document)?),
        "event" => {
            let event: Value = serde_json::from_str(text)?;
            if let Some(kind) = event["ResourceType"].as_str() {
                check_resource(kind, &event["ResourceProperties"])?;
            }
        }
        _ => {
            return Err(
                "the fence needs a tag: manifest, template, resources, event or an action's name"
                    .into(),
            );
        }
    }
    Ok(())
}

/// cfn-lint's reader turns `!Ref` and its kin into maps.
fn check_resources(template: &Path) -> Checked {
    let script = "import sys, json, cfnlint.decode.cfn_yaml as y; print(json.dumps(y.load(sys.argv[1])['Resources']))";
    let read = Command::new(tool("build", "python"))
        .args(["-c", script])
        .arg(template)
        .output()?;
    if !read.status.success() {
        return Err(String::from_utf8_lossy(&read.stderr).into());
    }
    for (name, resource) in serde_json::from_slice::<serde_json::Map<_, _>>(&read.stdout)? {
        let kind = resource["Type"]
            .as_str()
            .ok_or(format!("{name} has no Type"))?;
        check_resource(kind, &resolved("", &resource["Properties"]))
            .map_err(|problem| format!("{name}: {problem}"))?;
    }
    Ok(())
}

fn check_resource(kind: &str, properties: &Value) -> Checked {
    let document = Document::from_properties(properties);
    match kind {
        "Custom::LambdaVersion" => drop(VersionProperties::read(&document)?),
        "Custom::LambdaAlias" => drop(manifest::read_alias_resource(&document)?),
        "Custom::LambdaInvoke" => drop(manifest::read_invocation(&document)?),
        "Custom::LambdaRelease" => drop(manifest::read_release(&document)?),
        _ if kind.starts_with("Custom::Lambda") => return Err(format!("there is no {kind}").into()),
        _ => {}
    }
    Ok(())
}

/// What CloudFormation would send: strings only, and for an intrinsic function a value that suits its key.
fn resolved(key: &str, value: &Value) -> Value {
    match value {
        Value::Object(map)
            if map
                .keys()
                .any(|key| key == "Ref" || key.starts_with("Fn::")) =>
        {
            match key {
                "Version" | "FunctionVersion" | "KeepVersions" => json!("1"),
                "AccountId" => json!("111111111111"),
                "Region" | "Regions" => json!("eu-west-1"),
                "Strategy" => json!("AllAtOnce"),
                "Payload" => json!("{}"),
                "CodeSha256" => json!("0".repeat(64)),
                _ => json!(
                    value
                        .to_string()
                        .chars()
                        .filter(char::is_ascii_alphabetic)
                        .take(64)
                        .collect::<String>()
                ),
            }
        }
        Value::Object(map) => map
            .iter()
            .map(|(key, value)| (key.clone(), resolved(key, value)))
            .collect(),
        Value::Array(items) => items.iter().map(|item| resolved(key, item)).collect(),
        Value::Bool(_) | Value::Number(_) => json!(value.to_string()),
        _ => value.clone(),
    }
}

#[test]
fn every_snippet_in_the_documentation_is_valid() {
    let docs = ["docs", "docs/contributing"]
        .into_iter()
        .flat_map(|folder| fs::read_dir(repository().join(folder)).unwrap())
        .map(|entry| entry.unwrap().path());
    let pages = docs
        .chain([repository().join("README.md")])
        .filter(|path| path.extension() == Some("md".as_ref()));
    let of_page = |path: PathBuf| {
        snippets(
            &path.strip_prefix(repository()).unwrap().to_string_lossy(),
            &fs::read_to_string(&path).unwrap(),
        )
    };
    let all: Vec<_> = pages.flat_map(of_page).collect();
    assert!(all.iter().any(|snippet| snippet.fence == "yaml manifest"));
    let problems = problems(&all);
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn an_untagged_or_wrong_snippet_is_reported() {
    for (fence, text, words) in [
        ("yaml", "Alias: live", "needs a tag"),
        ("", "Alias: live", "no known language"),
        ("yaml manifest", "Alais: live", "did you mean Alias?"),
        ("json event", "{a: 1}", "key must be a string"),
        (
            "yaml resources",
            "A: {Type: Custom::LambdaAlias, Properties: {FunctionName: !Ref F}}",
            "A: Name is required",
        ),
        (
            "yaml template",
            "Resources: {A: {Type: AWS::SQS::Queue, Properties: {Nme: x}}}",
            "cfn-lint",
        ),
    ] {
        let problems = problems(&snippets(
            "page.md",
            &format!("Text\n\n```{fence}\n{text}\n```\n"),
        ));
        assert!(
            problems.len() == 1 && problems[0].contains(words),
            "{fence}: {problems:?}"
        );
    }
}

#[test]
fn the_schema_accepts_the_example_manifests_and_refuses_mistakes() {
    let examples = fs::read_dir(repository().join("examples/manifests")).unwrap();
    let good: Vec<_> = examples
        .map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap())
        .collect();
    let bad = [
        "Alais: live",
        "Functions: {A: {Verison: 1}}",
        "KeepVersions: 0",
        "Steps: [{Wait: 1}]",
        "Waves: [{Tag: a}]",
    ];
    let script = "import sys, json, yaml, jsonschema\n\
                  schema = json.load(open('schema/manifest.schema.json'))\n\
                  jsonschema.Draft7Validator.check_schema(schema)\n\
                  print(json.dumps([jsonschema.Draft7Validator(schema).is_valid(yaml.safe_load(t)) for t in sys.argv[1:]]))";
    let mut python = Command::new(tool("sam", "python"));
    let judged = python
        .current_dir(repository())
        .args(["-c", script])
        .args(&good)
        .args(bad)
        .output()
        .unwrap();
    assert!(
        judged.status.success(),
        "{}",
        String::from_utf8_lossy(&judged.stderr)
    );
    let verdicts: Vec<bool> = serde_json::from_slice(&judged.stdout).unwrap();
    assert_eq!(
        verdicts,
        [vec![true; good.len()], vec![false; bad.len()]].concat()
    );
}
