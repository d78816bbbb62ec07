//! `/mock/<env_id>/…`

pub mod calls;
pub mod history;
pub mod mcp;
pub mod routes;
pub mod sessions;
