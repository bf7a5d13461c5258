//! The scratch stacks' templates, put together from the parts in `templates/`.

const FUNCTION: &str = include_str!("../templates/function.yaml");
const RELEASE: &str = include_str!("../templates/release.yaml");
const CANCEL: &str = include_str!("../templates/cancel.yaml");
const INVOKE: &str = include_str!("../templates/invoke.yaml");
const REFERENCE: &str = include_str!("../templates/reference.yaml");
const JUDGE: &str = include_str!("../templates/judge.yaml");
const QUESTIONS: &str = include_str!("../templates/questions.yaml");
const MACRO: &str = include_str!("../templates/macro.yaml");

const SECTIONS: [&str; 5] = [
    "Description:",
    "Parameters:",
    "Conditions:",
    "Resources:",
    "Outputs:",
];

#[derive(Clone, Copy, Debug)]
pub enum Template<'a> {
    Release,
    Cancel,
    Invoke,
    Reference,
    Judge,
    Questions,
    /// With the macro's name.
    Macro(&'a str),
}

impl Template<'_> {
    /// As YAML.
    pub fn body(self) -> String {
        match self {
            Self::Release => join(&[FUNCTION, RELEASE]),
            Self::Cancel => join(&[FUNCTION, CANCEL]),
            Self::Invoke => join(&[FUNCTION, INVOKE]),
            Self::Reference => join(&[FUNCTION, INVOKE, REFERENCE]),
            Self::Judge => join(&[FUNCTION, JUDGE]),
            Self::Questions => join(&[FUNCTION, QUESTIONS]),
            Self::Macro(name) => {
                let quoted = serde_json::json!(name);
                format!("Transform: {quoted}\n{}", join(&[FUNCTION, MACRO]))
            }
        }
    }
}

/// Joins the parts section by section. It works on text, as a YAML parser would lose tags such as `!Ref`.
fn join(parts: &[&str]) -> String {
    let mut template = String::new();
    for heading in SECTIONS {
        let content: String = parts
            .iter()
            .filter_map(|part| section(part, heading))
            .collect();
        if !content.is_empty() {
            template.extend([heading, &content]);
        }
    }
    template
}

/// What follows `heading`, up to the next line that is not indented.
fn section(part: &str, heading: &str) -> Option<String> {
    let (_, rest) = part.split_once(&format!("\n{heading}"))?;
    Some(
        rest.split_inclusive('\n')
            .take_while(|line| line.starts_with(char::is_whitespace))
            .collect(),
    )
}
