//! What the service does. Each operation takes an actor and enforces what it may do; routes only translate.

pub mod access;
pub mod attempts;
pub mod calls;
pub mod content;
mod detached;
pub mod environments;
pub mod history;
pub mod runs;
pub mod sessions;
pub mod sets;
