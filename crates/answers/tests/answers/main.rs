//! Comparing answers, by tables and over random ones.

mod random;
mod tables;
