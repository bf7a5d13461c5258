//! The built binaries, driven through the emulator. The testbed crate's documentation shows how to write a test.

mod backend;
mod cli;
mod fleets;
mod installing;
mod integrations;
mod kinds;
mod logs;
mod pipeline;
mod reach;
mod releases;
mod resources;
mod setup;
mod snippets;
mod template_macro;
mod testbed_checks;
