//! A struct for each page, beside the handlers that fill it.

pub mod account;
pub mod attempt;
pub mod authorize;
pub mod diff;
pub mod environments;
mod fields;
pub mod join;
pub mod map;
pub mod runs;
pub mod sessions;
pub mod sets;
pub mod sign_in;
pub mod team;
pub mod tokens;
