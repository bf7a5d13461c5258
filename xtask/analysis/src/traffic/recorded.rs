//! Real traffic, from a folder that is not part of the project. docs/contributing/judge.md describes its two files.

use std::path::Path;

pub struct Recorded {
    pub functions: Vec<Trace>,
    pub requests: Vec<Request>,
}

/// One function's calls in each minute.
pub struct Trace {
    pub asynchronous: bool,
    pub calls: Vec<u64>,
}

#[derive(Clone, Copy)]
pub struct Request {
    pub second: f64,
    pub page: usize,
    pub failed: bool,
}

impl Recorded {
    pub fn read(folder: &Path) -> Result<Self, String> {
        Ok(Self {
            functions: read_lines(&folder.join("azure-calls.csv"), trace)?,
            requests: read_lines(&folder.join("nasa-requests.csv"), request)?,
        })
    }
}

fn read_lines<T>(path: &Path, parse: fn(&[&str]) -> Option<T>) -> Result<Vec<T>, String> {
    let name = path.display();
    let text = std::fs::read_to_string(path).map_err(|error| format!("{name}: {error}"))?;
    let mut rows = Vec::new();
    for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
        if line.trim().is_empty() {
            continue;
        }
        let cells: Vec<_> = line.split(',').map(str::trim).collect();
        rows.push(parse(&cells).ok_or(format!("{name}: line {number} has the wrong form"))?);
    }
    if rows.is_empty() {
        return Err(format!("{name} is empty"));
    }
    Ok(rows)
}

fn trace(cells: &[&str]) -> Option<Trace> {
    let (trigger, calls) = cells.split_first()?;
    if calls.len() < 240 {
        return None;
    }
    let calls = calls.iter().map(|cell| cell.parse().ok());
    Some(Trace {
        // On Lambda, these are EventBridge's schedules and rules, and S3's notifications.
        asynchronous: matches!(*trigger, "timer" | "event" | "storage"),
        calls: calls.collect::<Option<_>>()?,
    })
}

fn request(cells: &[&str]) -> Option<Request> {
    let [second, page, failed] = cells else {
        return None;
    };
    Some(Request {
        second: second.parse().ok()?,
        page: page.parse().ok()?,
        failed: *failed == "1",
    })
}
