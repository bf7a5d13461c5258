//! What the release engine promises, checked on the simulator.

mod adoption;
mod analysis;
mod approvals;
mod auto;
mod checks;
mod doors;
mod doubts;
mod events;
mod exceptions;
mod executions;

mod fleet_invocations;
mod fleets;
mod formats;
mod holds;
mod kinds;
mod locks;
mod log_reading;
mod operator;
mod outages;
mod patrols;
mod provisioned;
mod pruning;
mod rollbacks;
mod samples;
mod sizes;
mod sockets;
mod starting;
mod support;
mod sweep;
mod traffic;
mod watching;
mod way_back;
mod weeks;
