//! The Mockyard service: operations, stores, handler workers and routes.

mod admission;
mod auth;
mod chores;
mod compile;
mod error;
mod grading;
mod http;
mod log;
mod operator;
pub mod ops;
mod packs;
mod quotas;
mod recent;
mod rehearsal;
mod retention;
mod revisions;
mod scratch;
mod service;
mod sessions;
mod stage;
mod store;
mod telemetry;
pub mod workers;

pub use self::{
    auth::{Actor, hash, new_token},
    compile::{Checked, check},
    error::{Code, Error, Result},
    http::{App, BaseUrl, Limited},
    log::RedisSettings,
    operator::{Copied, Listed, Operator, restore},
    packs::Packs,
    rehearsal::{Rehearsal, Take},
    retention::{Pruned, Retention},
    revisions::Loaded,
    service::{Bounds, Server, Service, Settings},
    store::{Cell, EnvironmentRow, Link, LinkKind, Membership, Paging, User},
    telemetry::{RequestId, Telemetry},
};

const ID_LETTERS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// A new id or secret: a prefix that says what it is, then random letters and digits.
fn random_id(prefix: &str, length: usize) -> String {
    let letters = std::iter::repeat_with(|| char::from(ID_LETTERS[usize::from(rand::random::<u8>() % 32)]));
    format!("{prefix}_{}", letters.take(length).collect::<String>())
}

fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// Lets the other tasks that are ready add to `batch`. The scheduler runs a receiver right after its first sender,
/// which would make every batch one long, at a system call each.
async fn gather<T>(batch: &mut Vec<T>, most: usize, next: impl FnMut() -> Option<T>) {
    tokio::task::yield_now().await;
    batch.extend(std::iter::from_fn(next).take(most.saturating_sub(batch.len())));
}

/// Runs work that would hold up other requests, off the async threads.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> error::Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(error::Error::internal)
}
