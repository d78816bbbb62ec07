//! Every stated limit. `docs/limits.md` lists them for users.

use std::time::Duration;

pub const MIB: usize = 1 << 20;

pub const REVISION_BYTES: usize = 512 * MIB;
pub const UPLOAD_FILES: usize = 20_000;
pub const UPLOAD_CHUNKS: usize = 40_000;
pub const REVISION_RECORDS: usize = 2_000_000;
pub const RECORD_BYTES: usize = 4 * MIB;
pub const TOOLS: usize = 2_000;
pub const HANDLER_SOURCE_BYTES: usize = 4 * MIB;
/// Files are uploaded and stored in pieces of this size.
pub const CHUNK_BYTES: usize = 4 * MIB;

pub const SEARCH_RESULTS: usize = 1_000;

pub const ARGUMENT_BYTES: usize = 2 * MIB;
pub const REQUEST_BYTES: usize = 16 * MIB;
pub const NESTING: usize = 64;
pub const NAME_CHARS: usize = 128;
pub const IDEMPOTENCY_KEY_BYTES: usize = 255;

pub const RESULT_BYTES: usize = 8 * MIB;
/// What one call may write and notify, together.
pub const EFFECT_BYTES: usize = 16 * MIB;
pub const HANDLER_CPU: Duration = Duration::from_millis(500);
pub const HANDLER_MEMORY_BYTES: usize = 256 * MIB;

pub const SESSION_CALLS: u64 = 250_000;
pub const JOURNAL_BYTES: u64 = 1 << 30;
pub const SESSION_LIFETIME: Duration = Duration::from_hours(24);
pub const DEFAULT_SESSION_IDLE: Duration = Duration::from_hours(1);
pub const FAULTS: usize = 1_000;
pub const FAULT_DELAY: Duration = Duration::from_secs(120);

pub const TRIALS: u64 = 1_000;
pub const RUN_ATTEMPTS: u64 = 200_000;
pub const GRADED_JOURNAL_BYTES: usize = 128 * MIB;
pub const ATTACHMENT_BYTES: usize = 32 * MIB;
pub const HARNESS_MESSAGE_BYTES: usize = 64 * MIB;
/// For a scenario's id and a branch's name.
pub const LABEL_BYTES: usize = 1_000;

/// A byte limit as messages give it.
pub fn size(bytes: usize) -> String {
    match bytes {
        0..1_024 => format!("{bytes} bytes"),
        1_024..MIB => format!("{} KiB", bytes.div_ceil(1_024)),
        _ if bytes > 1 << 30 && bytes.is_multiple_of(1 << 30) => format!("{} GiB", bytes >> 30),
        _ => format!("{} MiB", bytes.div_ceil(MIB)),
    }
}
