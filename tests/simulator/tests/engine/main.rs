//! What the release engine promises, checked on the simulator.

mod checks;
mod executions;
mod features;
mod fleet_invocations;
mod fleets;
mod formats;
mod locks;
mod outages;
mod provisioned;
mod pruning;
mod rollbacks;
mod sizes;
mod starting;
mod support;
mod sweep;
mod traffic;
mod watching;
mod way_back;
