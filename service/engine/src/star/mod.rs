//! Handlers in Starlark. Parsing can overflow the stack and a few lines can exhaust memory,
//! so [`inspect`] and [`Program`] belong in a worker process; [`Handlers`] is safe anywhere.

mod convert;
mod frozen;
mod handlers;
mod hints;
mod library;
mod program;
mod source;
mod world_api;

use serde::{Deserialize, Serialize};

pub use self::{
    handlers::{Function, Handlers, function_name},
    program::{Program, inspect},
};

/// A bug in `mocks.star`. It is never the agent's fault.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HandlerBug {
    pub message: String,
    pub line: Option<usize>,
    pub hint: Option<String>,
}

impl HandlerBug {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), line: None, hint: None }
    }

    pub fn out_of_time() -> Self {
        let limit = mockyard_spec::limits::HANDLER_CPU.as_millis();
        Self::new(format!("it passed its limit of processor time ({limit} ms, and a little for each record scanned)"))
    }
}

/// The worker's hold on a running handler.
#[derive(Clone, Copy)]
pub struct Meter {
    pub is_overdue: fn() -> bool,
    /// Stops counting time and memory while records are loaded, or starts again.
    pub set_loading: fn(bool),
    /// Grants more of both, for going through this many records.
    pub allow: fn(usize),
}
