pub mod history;
pub mod offline;
pub mod plan;
pub mod release;
pub mod selftest;
pub mod show;
pub mod template_macro;
