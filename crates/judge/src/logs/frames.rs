//! One line of a stack trace, in each language's spelling.

const LONGEST_FILE_NAME: usize = 80;
const SOURCE_ENDINGS: [&str; 19] = [
    "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "py", "java", "kt", "scala", "groovy",
    "clj", "cs", "fs", "vb", "go", "rb",
];

/// Parts of a path that mark a runtime's code, or a dependency's.
const FOREIGN_PATHS: [&str; 25] = [
    "/var/runtime/",
    "/var/lang/",
    "/opt/",
    "/node_modules/",
    "/site-packages/",
    "/lib/python3",
    "/gems/",
    "/pkg/mod/",
    "/go/src/",
    "github.com/aws/",
    "runtime/",
    // A Python package holds its dependencies beside its own code.
    "/aws_lambda_powertools/",
    "/boto3/",
    "/botocore/",
    "/chalice/",
    "/django/",
    "/fastapi/",
    "/flask/",
    "/mangum/",
    "/pydantic/",
    "/requests/",
    "/sqlalchemy/",
    "/starlette/",
    "/urllib3/",
    "/werkzeug/",
];

/// The same for Java and .NET, whose frames name a package.
const FOREIGN_PACKAGES: [&str; 11] = [
    "java.",
    "javax.",
    "jdk.",
    "sun.",
    "kotlin.",
    "com.amazonaws.",
    "software.amazon.",
    "org.springframework.",
    "System.",
    "Microsoft.",
    "Amazon.",
];

#[derive(Default)]
pub(super) struct Frame {
    /// Such as `cart.js:41`. `None` if the frame names no source file.
    place: Option<String>,
    is_foreign: bool,
    /// Python lists the innermost frame last, and the others first.
    is_python: bool,
}

impl Frame {
    pub fn at(path: &str, line: &str) -> Self {
        let file = path.rsplit(['/', '\\']).next().unwrap_or(path);
        let place = if is_source_file(file) && is_line_number(line) {
            Some(format!("{file}:{line}"))
        } else {
            None
        };
        Self {
            place,
            is_foreign: FOREIGN_PATHS.iter().any(|part| path.contains(part)),
            is_python: file.ends_with(".py"),
        }
    }

    /// Reads a line of text.
    pub fn parse(line: &str) -> Option<Self> {
        let is_indented = line.starts_with(char::is_whitespace);
        let line = without_margin(line);
        if let Some(rest) = line.strip_prefix("File \"") {
            return python(rest);
        }
        if is_indented && let Some(call) = line.strip_prefix("at ") {
            return called(call);
        }
        if is_indented && let Some(frame) = go(line) {
            return Some(frame);
        }
        ruby(line)
    }

    /// Reads an item of a list of frames, which may have no indent and no `at`.
    pub fn parse_listed(item: &str) -> Option<Self> {
        let call = item.trim().trim_start_matches("at ");
        Self::parse(item).or_else(|| called(call))
    }
}

/// Where it was thrown: the innermost frame of the function's own code, or else the innermost of all.
pub(super) fn place_of(mut frames: Vec<Frame>) -> Option<String> {
    if frames.iter().any(|frame| frame.is_python) {
        frames.reverse();
    }
    frames.retain(|frame| frame.place.is_some());
    let own = frames.iter().find(|frame| !frame.is_foreign);
    own.or(frames.first())?.place.clone()
}

/// Without its indent, and the rule that Python draws beside a group of exceptions.
pub(super) fn without_margin(line: &str) -> &str {
    line.trim_start_matches(|character: char| character.is_whitespace() || character == '|')
        .trim_end()
}

/// `/var/task/cart.py", line 41, in total`
fn python(rest: &str) -> Option<Frame> {
    let (path, rest) = rest.split_once("\", line ")?;
    let line = rest.split(',').next()?;
    Some(Frame::at(path, line))
}

/// `/src/cart.go:41 +0x1d`
fn go(line: &str) -> Option<Frame> {
    let location = line.split(" +0x").next()?;
    let (path, number) = location.rsplit_once(':')?;
    if !path.ends_with(".go") || path.contains(' ') || !is_line_number(number) {
        return None;
    }
    Some(Frame::at(path, number))
}

/// `from /var/task/cart.rb:41:in 'total'`, also as an item of JSON that is printed over several lines.
fn ruby(line: &str) -> Option<Frame> {
    let (location, _) = line.split_once(":in ")?;
    let location = location.rsplit([' ', '\t', '"']).next()?;
    let (path, number) = location.rsplit_once(':')?;
    if !path.ends_with(".rb") || !is_line_number(number) {
        return None;
    }
    Some(Frame::at(path, number))
}

/// What follows `at` in Node.js, Java and .NET.
fn called(call: &str) -> Option<Frame> {
    let mut frame = dotnet(call)
        .or_else(|| node_or_java(call))
        .or_else(|| without_source(call))?;
    if FOREIGN_PACKAGES
        .iter()
        .any(|package| call.starts_with(package))
    {
        frame.is_foreign = true;
    }
    Some(frame)
}

/// `Shop.Cart.Total(Order order) in /src/Cart.cs:line 41`
fn dotnet(call: &str) -> Option<Frame> {
    let (_, location) = call.split_once(") in ")?;
    let (path, line) = location.rsplit_once(":line ")?;
    Some(Frame::at(path, line))
}

/// `total (/var/task/cart.js:41:7)`, `/var/task/cart.js:41:7` or `shop.Cart.total(Cart.java:41)`
fn node_or_java(call: &str) -> Option<Frame> {
    let in_brackets = call
        .rsplit_once('(')
        .and_then(|(_, rest)| rest.split_once(')'));
    let location = match in_brackets {
        Some((location, _)) => location,
        // Node.js opens a brace here if the error has properties.
        None => call.trim_end_matches([' ', '{', ',']),
    };
    let (before, last) = location.rsplit_once(':')?;
    if !is_line_number(last) {
        return None;
    }
    let (path, line) = match before.rsplit_once(':') {
        Some((path, line)) if is_line_number(line) => (path, line),
        _ => (before, last),
    };
    // Otherwise "at 12:30" would be a frame.
    if !path.contains(['.', '/']) {
        return None;
    }
    Some(Frame::at(path, line))
}

/// `Shop.Cart.Total(Order order)`, as .NET writes it with no symbols.
fn without_source(call: &str) -> Option<Frame> {
    let (method, _) = call.strip_suffix(')')?.split_once('(')?;
    if !method.contains('.') || method.contains(' ') {
        return None;
    }
    Some(Frame::default())
}

fn is_line_number(text: &str) -> bool {
    (1..=7).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_source_file(name: &str) -> bool {
    let is_plain = name
        .chars()
        .all(|character| character.is_ascii_alphanumeric() || "._-$".contains(character));
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    is_plain && name.len() <= LONGEST_FILE_NAME && SOURCE_ENDINGS.contains(&ending)
}
