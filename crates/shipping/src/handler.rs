//! Where each of Lambda's runtimes looks for a handler.

use crate::contents::Contents;

pub(crate) const BOOTSTRAP: &str = "bootstrap";

/// The file that the runtime would miss. `None` if it finds its handler, and if its ways are not known here.
pub(crate) fn missing_file(runtime: &str, handler: &str, contents: &Contents) -> Option<String> {
    let handler = handler.strip_prefix("/var/task/").unwrap_or(handler);
    let family = runtime.split(|c: char| !c.is_ascii_alphabetic()).next()?;
    let (is_found, file) = match family {
        "provided" => (contents.file(BOOTSTRAP).is_some(), BOOTSTRAP.to_owned()),
        // This is outside the zip, as in /opt. A wrapper such as the Lambda Web Adapter runs a file by its own name.
        _ if handler.starts_with('/') || contents.file(handler).is_some() => return None,
        "nodejs" => node(handler, contents),
        "python" => python(handler, contents),
        "ruby" => ruby(handler, contents),
        "java" => java(handler, contents),
        "dotnet" => dotnet(handler, contents),
        _ => return None,
    };
    if is_found { None } else { Some(file) }
}

/// `src/app.nested.handler` is in the module `src/app`, or in the package `app`.
fn node(handler: &str, contents: &Contents) -> (bool, String) {
    let (folder, rest) = split_folder(handler);
    let name = rest.split('.').next().unwrap_or_default();
    let module = format!("{folder}{name}");
    let endings = ["", ".js", ".mjs", ".cjs", ".json", ".node"];
    let is_module = |path: &str| {
        let is_file = |ending| contents.file(&format!("{path}{ending}")).is_some();
        endings.into_iter().any(is_file) || !contents.below(path).is_empty()
    };
    let is_found = is_module(&module)
        || is_module(&format!("node_modules/{name}"))
        || is_module(&format!("node_modules/{module}"));
    (is_found, format!("{module}.js"))
}

/// `shop.orders.handler` and `shop/orders.handler` are both in the module `shop.orders`.
fn python(handler: &str, contents: &Contents) -> (bool, String) {
    let module = handler.rsplit_once('.').map_or(handler, |(start, _)| start);
    let module = module.replace('.', "/");
    let is_found = is_python_module(&module, contents)
        || is_python_module(&format!("{module}/__init__"), contents);
    (is_found, format!("{module}.py"))
}

fn is_python_module(module: &str, contents: &Contents) -> bool {
    let (folder, name) = split_folder(module);
    let start = format!("{name}.");
    // A compiled module's name also holds its platform.
    contents.below(folder).into_iter().any(|path| {
        let ending = path.strip_prefix(&start).unwrap_or_default();
        matches!(ending, "py" | "pyc" | "so") || ending.ends_with(".so")
    })
}

/// `source.Shop::Orders.process` is in `source.rb`.
fn ruby(handler: &str, contents: &Contents) -> (bool, String) {
    let (folder, rest) = split_folder(handler);
    let name = rest.split('.').next().unwrap_or_default();
    let is_file = |ending| contents.file(&format!("{folder}{name}{ending}")).is_some();
    // Bundler's gems are on the load path too.
    let has_gems = !contents.below("vendor/bundle").is_empty();
    let in_gem = format!("/lib/{folder}{name}.rb");
    let is_in_gem = has_gems && contents.files().any(|path| path.ends_with(&in_gem));
    let is_found = is_file(".rb") || is_file(".so") || is_in_gem;
    (is_found, format!("{folder}{name}.rb"))
}

/// `shop.Orders::handle` is in the class's file, or in any jar under `lib`.
fn java(handler: &str, contents: &Contents) -> (bool, String) {
    let class = handler.split("::").next().unwrap_or_default();
    let file = format!("{}.class", class.replace('.', "/"));
    let libraries = contents.below("lib");
    let has_jars = libraries.iter().any(|path| path.ends_with(".jar"));
    (has_jars || contents.file(&file).is_some(), file)
}

/// `Shop::Shop.Orders::Handle` is in the assembly `Shop`, which may have been compiled ahead of time.
fn dotnet(handler: &str, contents: &Contents) -> (bool, String) {
    let assembly = handler.split("::").next().unwrap_or_default().trim();
    let file = format!("{assembly}.dll");
    let candidates = [&file, assembly, BOOTSTRAP];
    let is_candidate = |path: &str| {
        let mut candidates = candidates.iter();
        candidates.any(|candidate| candidate.eq_ignore_ascii_case(path))
    };
    (contents.files().any(is_candidate), file)
}

/// The folder keeps its last `/`.
fn split_folder(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}
