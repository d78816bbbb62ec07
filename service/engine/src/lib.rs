//! The mock world: records, behaviors, faults and Starlark handlers. No I/O and no async.

pub mod answer;
pub mod corpus;
pub mod draws;
pub mod grade;
pub mod ids;
pub mod pack;
pub mod report;
pub mod revision;
pub mod session;
pub mod star;
pub mod transaction;
pub mod world;
