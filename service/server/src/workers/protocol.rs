//! What the server and a worker say to each other, as frames: a length, then postcard.
//! Jobs are pipelined, and answered in order.

use std::path::PathBuf;

use jiff::Timestamp;
use mockyard_engine::{
    star::{HandlerBug, Handlers},
    transaction::{Circumstances, Outcome},
    world::Write,
};
use mockyard_spec::{diagnostic::Diagnostic, json::Json};
use serde::{Deserialize, Serialize};

pub const LENGTH_BYTES: usize = 4;
pub const EXIT_OUT_OF_TIME: i32 = 70;
pub const EXIT_OUT_OF_MEMORY: i32 = 71;

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// With `announce`, the worker says [`Reply::Running`] before it starts.
    Run { job: Job, announce: bool },
    /// Follows the last of the jobs that a [`Reply::Running`] called off.
    Resume,
}

#[derive(Serialize, Deserialize)]
pub enum Job {
    Inspect { source: String },
    Call(Box<CallJob>),
}

#[derive(Serialize, Deserialize)]
pub struct CallJob {
    pub pack_path: PathBuf,
    pub corpus: CorpusFile,
    pub world: WorldUpdate,
    /// The text of `checks.star`, if the function is there and not in `mocks.star`.
    pub source: Option<String>,
    pub function: String,
    pub args: Json,
    pub circumstances: Circumstances,
}

#[derive(Serialize, Deserialize)]
pub enum CorpusFile {
    None,
    Deleted,
    At(PathBuf),
}

/// Brings the worker's copy of a session's world up to date.
#[derive(Serialize, Deserialize)]
pub struct WorldUpdate {
    pub key: u64,
    /// One more than that of the copy which `writes` apply to.
    pub version: u64,
    /// The start time and the context, if `writes` apply to a new world.
    pub anew: Option<(Timestamp, Json)>,
    pub writes: Vec<Write>,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// The next job is under way and may take long. The worker will skip the jobs behind it,
    /// so that they can go elsewhere. Its answer still follows.
    Running,
    Inspected(Result<Handlers, Diagnostic>),
    Called(Result<Outcome, HandlerBug>),
    /// The worker has no such copy of the world.
    UnknownWorld,
    /// The worker failed, through no fault of the handler.
    Broken(String),
}

pub fn append_frame(buffer: &mut Vec<u8>, message: &impl Serialize) {
    let start = buffer.len();
    buffer.extend([0; LENGTH_BYTES]);
    postcard::to_extend(message, buffer).expect("messages serialize, and memory takes them");
    let length = (buffer.len() - start - LENGTH_BYTES) as u32;
    buffer[start..start + LENGTH_BYTES].copy_from_slice(&length.to_le_bytes());
}
