//! Every command that the manual or `--help` shows is one that the program accepts.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const PROGRAM: &str = "lambda-release";
const WRONG_USAGE: Option<i32> = Some(2);
/// What the manual writes in place of a value that has a form of its own.
const PLACEHOLDERS: [(&str, &str); 5] = [
    ("FUNCTION[:ALIAS]", "orders:live"),
    ("SHELL", "bash"),
    ("TIME", "1h"),
    ("DURATION", "1h"),
    ("VERSION", "7"),
];

/// With no Region and no files, a command that parses stops before it does anything.
fn run(arguments: &[impl AsRef<str>]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    Command::new(env!("CARGO_BIN_EXE_lambda-release"))
        .args(arguments.iter().map(AsRef::as_ref))
        .env_clear()
        .env("AWS_ENDPOINT_URL", "unused:")
        .env("AWS_ACCESS_KEY_ID", "dummy")
        .env("AWS_SECRET_ACCESS_KEY", "dummy")
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .current_dir(&folder)
        .output()
        .unwrap()
}

fn help(arguments: &[&str]) -> String {
    String::from_utf8(run(&[arguments, &["--help"]].concat()).stdout).unwrap()
}

fn verbs() -> Vec<String> {
    let listing = help(&[]);
    let (groups, _) = listing.split_once("\nOptions:").unwrap();
    assert!(groups.contains("Get started:\n  doctor "), "{listing}");
    let lines = groups.lines().filter_map(|line| line.strip_prefix("  "));
    lines
        .filter_map(|line| line.split_whitespace().next())
        .map(str::to_owned)
        .collect()
}

/// What follows the program's name in a line for a shell, up to a pipe or a redirection.
fn arguments_in(line: &str) -> Option<Vec<String>> {
    let words = shlex::split(line.trim_end_matches('\\'))?;
    let start = words.iter().position(|word| word == PROGRAM)?;
    if start > 0 && !["$", "|", "&&", "exec", "run:"].contains(&words[start - 1].as_str()) {
        return None;
    }
    let mut arguments = Vec::new();
    for word in &words[start + 1..] {
        if [">", "|", "&&", "||"].contains(&word.as_str()) {
            break;
        }
        let known = PLACEHOLDERS
            .iter()
            .find(|(placeholder, _)| placeholder == word);
        arguments.push(known.map_or(word.as_str(), |(_, value)| value).to_owned());
    }
    Some(arguments)
}

/// Why a command is refused. Running text may name a verb and its options with no values, and those must exist.
fn problem(arguments: &[String], is_running_text: bool) -> Option<String> {
    let (verb, rest) = arguments.split_first()?;
    if is_running_text && rest.iter().all(|word| word.starts_with("--")) {
        let help = help(&[verb]);
        let words: Vec<_> = help.split([' ', ',', '\n']).collect();
        let is_known =
            !help.is_empty() && rest.iter().all(|option| words.contains(&option.as_str()));
        if is_known {
            return None;
        }
    }
    let ran = run(arguments);
    if ran.status.code() != WRONG_USAGE {
        return None;
    }
    Some(format!(
        "{}: {}",
        arguments.join(" "),
        String::from_utf8_lossy(&ran.stderr)
    ))
}

/// How many commands a page shows, and what is wrong with them.
fn check_page(markdown: &str, verbs: &[String]) -> (usize, Vec<String>) {
    let mut commands = Vec::new();
    for (index, part) in markdown.split("```").enumerate() {
        let is_block = index % 2 == 1;
        if is_block {
            let is_shell = part.starts_with("sh\n");
            for line in part.replace("\\\n", " ").lines() {
                if is_shell || line.starts_with("$ ") {
                    commands.extend(arguments_in(line).map(|arguments| (arguments, false)));
                }
            }
            continue;
        }
        for span in part.split('`').skip(1).step_by(2) {
            let first = span.split_whitespace().next().unwrap_or_default();
            let line = if verbs.iter().any(|verb| verb == first) {
                format!("{PROGRAM} {span}")
            } else {
                span.to_owned()
            };
            commands.extend(arguments_in(&line).map(|arguments| (arguments, true)));
        }
    }
    commands.sort();
    commands.dedup();
    let problems = commands
        .iter()
        .filter_map(|(arguments, is_text)| problem(arguments, *is_text));
    (commands.len(), problems.collect())
}

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

#[test]
fn every_command_in_the_manual_parses() {
    let verbs = verbs();
    let mut pages = vec![
        repository().join("README.md"),
        repository().join("CHANGELOG.md"),
    ];
    for entry in fs::read_dir(repository().join("docs")).unwrap() {
        pages.push(entry.unwrap().path());
    }
    pages.retain(|path| path.extension() == Some("md".as_ref()));
    let mut found = 0;
    let mut problems = Vec::new();
    for page in pages {
        let (count, wrong) = check_page(&fs::read_to_string(&page).unwrap(), &verbs);
        found += count;
        problems.extend(
            wrong
                .iter()
                .map(|problem| format!("{}: {problem}", page.display())),
        );
    }
    assert!(found > 50, "only {found} commands were found");
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn a_wrong_command_is_noticed_wherever_a_page_shows_it() {
    let verbs = verbs();
    for page in [
        "Run `freeze orders --for 2d`.",
        "Run `lambda-release rolback orders`.",
        "See `plan --output`.",
        "```sh\ncat a | lambda-release check - \\\n  --vars A=1\n```",
        "```sh\nlambda-release rollback\n```",
        "```text\n$ lambda-release list orders\n```",
    ] {
        assert_eq!(check_page(page, &verbs).1.len(), 1, "{page}");
    }
}

#[test]
fn the_runbook_opens_with_one_command() {
    let runbook = fs::read_to_string(repository().join("docs/runbook.md")).unwrap();
    let first_section = runbook.split("\n## ").nth(1).unwrap();
    let (count, _) = check_page(first_section, &verbs());
    assert_eq!(count, 1, "{first_section}");
    assert!(first_section.contains("lambda-release rollback"));
}

#[test]
fn every_command_has_an_example_that_it_accepts() {
    let verbs = verbs();
    assert!(verbs.iter().any(|verb| verb == "rollback"));
    for verb in verbs {
        let help = help(&[&verb]);
        let (_, examples) = help.split_once("Examples:\n").expect(&verb);
        for example in examples.lines() {
            let arguments = arguments_in(example).expect(example);
            assert_eq!(problem(&arguments, false), None);
        }
    }
}
