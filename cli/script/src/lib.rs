//! JavaScript and TypeScript, read with oxc: compiled for a harness, and scanned for an agent without being run.

mod agent;
mod compile;
mod intercept;
mod lower;
mod program;
mod scan;
mod schema;
mod syntax;
mod tools;
mod types;

pub use self::{
    compile::compile,
    program::is_source,
    scan::{list, scan},
};
