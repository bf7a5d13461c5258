//! Whether code can start on a function. Only what is certain to fail is refused.

use anyhow::{Result, bail, ensure};
use operations::Launch;

use crate::contents::{Contents, Entry, Kind, is_native_module};
use crate::handler::{self, BOOTSTRAP};
use crate::words::some_of;

/// Lambda runs code as a user who neither owns its files nor is in their group.
const READABLE: u32 = 0o004;
const EXECUTABLE: u32 = 0o001;

/// Returns warnings about what may fail.
pub fn check_start(contents: &Contents, launch: &Launch) -> Result<Vec<String>> {
    check_modes(contents)?;
    if launch.runtime.starts_with("provided")
        && let Some(bootstrap) = contents.file(BOOTSTRAP)
    {
        check_bootstrap(bootstrap, launch)?;
    }
    let mut warnings = Vec::new();
    warnings.extend(check_handler(contents, launch)?);
    warnings.extend(foreign_modules(contents, launch));
    Ok(warnings)
}

/// For code that runs on `source`, and is to be copied to `target`. Returns warnings.
pub(crate) fn compare(source: &Launch, target: &Launch) -> Result<Vec<String>> {
    ensure!(
        source.architecture == target.architecture,
        "that code runs on {}, and the function on {}",
        source.architecture,
        target.architecture
    );
    ensure!(
        source.handler == target.handler,
        "that code starts at the handler {}, and the function at {}. Give both the same handler",
        source.handler,
        target.handler
    );
    let mut warnings = Vec::new();
    if source.runtime != target.runtime {
        warnings.push(format!(
            "that code runs on {}, and the function on {}",
            source.runtime, target.runtime
        ));
    }
    if source.layers != target.layers {
        warnings.push(format!(
            "that code runs with {}, and the function with {}",
            layers(source),
            layers(target)
        ));
    }
    Ok(warnings)
}

fn layers(launch: &Launch) -> String {
    if launch.layers.is_empty() {
        return "no layer".to_owned();
    }
    some_of(&launch.layers)
}

fn check_modes(contents: &Contents) -> Result<()> {
    let mut closed = Vec::new();
    for (path, entry) in &contents.entries {
        let needed = match entry.kind {
            Kind::File => READABLE,
            Kind::Folder => EXECUTABLE,
            Kind::Link(_) => continue,
        };
        if lacks(entry, needed) {
            closed.push(path);
        }
    }
    ensure!(
        closed.is_empty(),
        "Lambda runs code as another user, who cannot read {}. Run chmod -R a+rX before zipping, or name the folder \
         in Code",
        some_of(&closed)
    );
    Ok(())
}

fn check_bootstrap(bootstrap: &Entry, launch: &Launch) -> Result<()> {
    if let Some(binary) = bootstrap.binary
        && !binary.runs_on(&launch.architecture)
    {
        bail!(
            "its bootstrap is built for {binary}, and the function runs Linux on {}. Build it for that",
            launch.architecture
        );
    }
    ensure!(
        !lacks(bootstrap, EXECUTABLE),
        "its bootstrap is not executable. Run chmod 755 on it before zipping, or name the folder in Code"
    );
    Ok(())
}

fn lacks(entry: &Entry, permission: u32) -> bool {
    entry.mode.is_some_and(|mode| mode & permission == 0)
}

fn check_handler(contents: &Contents, launch: &Launch) -> Result<Option<String>> {
    let Some(file) = handler::missing_file(&launch.runtime, &launch.handler, contents) else {
        return Ok(None);
    };
    let mut lack = if file == BOOTSTRAP {
        format!("it has no bootstrap, which {} runs", launch.runtime)
    } else {
        format!("it has no {file} for the handler {}", launch.handler)
    };
    let nested = format!("/{file}");
    let own_files = contents.files().filter(|path| path.ends_with(&nested));
    if let Some(nearest) = own_files.min_by_key(|path| path.len()) {
        lack += &format!(", but it has {nearest}");
    }
    if launch.may_find_code_elsewhere() {
        return Ok(Some(format!(
            "{lack}. It can start only if a layer or a search path supplies that"
        )));
    }
    bail!("{lack}. Ship the folder that holds it, or change the handler")
}

/// A package may carry modules for many systems, or do without one that fails to load. So this is no refusal.
fn foreign_modules(contents: &Contents, launch: &Launch) -> Option<String> {
    let mut foreign = None;
    for (path, entry) in &contents.entries {
        if is_native_module(path)
            && let Some(binary) = entry.binary
        {
            if binary.runs_on(&launch.architecture) {
                return None;
            }
            foreign.get_or_insert((path, binary));
        }
    }
    let (path, binary) = foreign?;
    Some(format!(
        "{path} is built for {binary}, and none of its native modules for Linux on {}",
        launch.architecture
    ))
}
