//! The list of commands in `--help`, grouped by job. clap has only one heading for them.

use clap::{Command, Parser};

const GROUPS: [(&str, &[&str]); 6] = [
    ("Get started", &["doctor", "setup", "selftest", "init"]),
    ("Release", &["check", "try", "plan", "apply"]),
    ("See what happened", &["status", "list", "history", "show"]),
    ("Steer a running release", &["approve", "promote", "abort"]),
    (
        "Go back, or stop releases",
        &["rollback", "unhold", "freeze", "unfreeze"],
    ),
    ("Tools", &["judge", "macro", "schema", "completions"]),
];

/// As [`Parser::parse`], with that list.
pub fn parse<T: Parser>() -> T {
    let matches = grouped(T::command()).get_matches();
    T::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

/// A command that is in no group is listed at the end of the last.
fn grouped(command: Command) -> Command {
    let mut commands: Vec<&Command> = command.get_subcommands().collect();
    commands.sort_by_key(|command| position(command.get_name()));
    let names = commands.iter().map(|command| command.get_name());
    let width = names.map(str::len).max().unwrap_or_default();
    let heading = command.get_styles().get_header();
    let literal = command.get_styles().get_literal();

    let mut listing = String::new();
    let mut current_group = None;
    for command in commands {
        let name = command.get_name();
        let (group, _) = position(name);
        if current_group != Some(group) {
            listing += &format!("\n{heading}{}:{heading:#}\n", GROUPS[group].0);
            current_group = Some(group);
        }
        let about = command.get_about().unwrap_or_default();
        listing += &format!("  {literal}{name:width$}{literal:#}  {about}\n");
    }
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n{listing}\n{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    );
    command.help_template(template)
}

/// Its group, and its place in that.
fn position(name: &str) -> (usize, usize) {
    for (group, (_, names)) in GROUPS.iter().enumerate() {
        if let Some(place) = names.iter().position(|listed| *listed == name) {
            return (group, place);
        }
    }
    (GROUPS.len() - 1, usize::MAX)
}
