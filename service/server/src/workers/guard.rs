//! A worker's watch on its own processor time. A second thread samples the clock,
//! so that a quick job pays for no system call.

use std::{
    io::{self, Write},
    os::unix::net::UnixStream,
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use mockyard_engine::star::Meter;
use mockyard_spec::limits;
use rustix::time::{ClockId, clock_gettime};

use super::{
    allocator,
    protocol::{self, Reply},
};

const TICK: Duration = Duration::from_millis(10);
/// A job that has run this long lets the ones behind it go to other workers.
const SLOW: Duration = Duration::from_millis(20);
/// The interpreter stops itself when overdue, and names the line. One built-in's long loop cannot.
const GRACE: Duration = Duration::from_millis(100);
/// After this much time in slow calls, a worker gives way to the server and to other workspaces' workers.
const DEMOTED_AFTER: Duration = Duration::from_secs(1);
const DEMOTED_NICENESS: i32 = 15;
/// A process cannot take its priority back, so after this many quick jobs in a row it makes way for a new one.
const REDEEMED_AFTER: u64 = 2_000;
/// What each scanned record adds to the limits.
const NANOS_PER_RECORD: u64 = 3_000;
const MEMORY_PER_RECORD: usize = 1_024;

/// Counts the times that limits were set and lifted, so it is odd while they hold.
static LIMITED: AtomicU64 = AtomicU64::new(0);
static EXTRA_NANOS: AtomicU64 = AtomicU64::new(0);
static IS_LOADING: AtomicBool = AtomicBool::new(false);
static IS_OVERDUE: AtomicBool = AtomicBool::new(false);

pub const METER: Meter = Meter {
    is_overdue: || IS_OVERDUE.load(Relaxed),
    set_loading: |is_loading| {
        IS_LOADING.store(is_loading, Relaxed);
        allocator::set_counting(!is_loading);
    },
    allow: |records| {
        EXTRA_NANOS.fetch_add(records as u64 * NANOS_PER_RECORD, Relaxed);
        allocator::raise_cap(records * MEMORY_PER_RECORD);
    },
};

/// Runs a user's code under the limits.
pub fn limited<T>(run: impl FnOnce() -> T) -> T {
    EXTRA_NANOS.store(0, Relaxed);
    IS_OVERDUE.store(false, Relaxed);
    LIMITED.fetch_add(1, Relaxed);
    allocator::cap(Some(limits::HANDLER_MEMORY_BYTES));
    let result = run();
    allocator::cap(None);
    LIMITED.fetch_add(1, Relaxed);
    result
}

/// Replies on their way to the server, and the job that they stop at.
pub struct Outbox {
    socket: UnixStream,
    buffer: Vec<u8>,
    jobs: u64,
    is_running: bool,
    is_announced: bool,
}

impl Outbox {
    pub fn new(socket: UnixStream) -> Self {
        Self { socket, buffer: Vec::new(), jobs: 0, is_running: false, is_announced: false }
    }

    pub fn start_job(&mut self) {
        (self.jobs, self.is_running, self.is_announced) = (self.jobs + 1, true, false);
    }

    pub fn announce(&mut self) -> io::Result<()> {
        if !std::mem::replace(&mut self.is_announced, true) {
            protocol::append_frame(&mut self.buffer, &Reply::Running);
        }
        self.flush()
    }

    /// Says whether the job was announced.
    pub fn finish_job(&mut self, reply: &Reply) -> bool {
        protocol::append_frame(&mut self.buffer, reply);
        self.is_running = false;
        self.is_announced
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.socket.write_all(&self.buffer)?;
        self.buffer.clear();
        self.buffer.shrink_to(limits::MIB);
        Ok(())
    }
}

/// The processor time since a counter was first seen at its present value.
#[derive(Default)]
struct Stopwatch {
    counter: u64,
    since: Duration,
}

impl Stopwatch {
    fn read(&mut self, counter: u64, now: Duration) -> Duration {
        if counter != self.counter {
            *self = Self { counter, since: now };
        }
        now - self.since
    }
}

/// Returns when the worker should end.
pub fn watch(outbox: &Mutex<Outbox>) -> io::Result<()> {
    let (mut job, mut limited) = (Stopwatch::default(), Stopwatch::default());
    let (mut last_tick, mut slow_time, mut last_slow_job) = (Duration::ZERO, Duration::ZERO, 0);
    loop {
        std::thread::sleep(TICK);
        let now = Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default();
        let mut outbox = outbox.lock().expect("no panic holds it");
        if outbox.is_running && job.read(outbox.jobs, now) >= SLOW {
            outbox.announce()?;
        }
        outbox.flush()?;

        let tick = now - std::mem::replace(&mut last_tick, now);
        if IS_LOADING.load(Relaxed) {
            limited.since += tick;
        }
        let phase = LIMITED.load(Relaxed);
        let (used, allowed) =
            (limited.read(phase, now), limits::HANDLER_CPU + Duration::from_nanos(EXTRA_NANOS.load(Relaxed)));
        if phase % 2 == 1 && used >= SLOW {
            (slow_time, last_slow_job) = (slow_time + tick, outbox.jobs);
            if slow_time >= DEMOTED_AFTER {
                // On Linux a process's id names its first thread, which runs the jobs.
                rustix::process::setpriority_process(Some(rustix::process::getpid()), DEMOTED_NICENESS).ok();
            }
        }
        if outbox.jobs > last_slow_job + REDEEMED_AFTER
            && !(outbox.is_running && outbox.is_announced)
            && std::mem::take(&mut slow_time) >= DEMOTED_AFTER
        {
            return Ok(());
        }
        if phase % 2 == 1 && used > allowed {
            IS_OVERDUE.store(true, Relaxed);
            if used > allowed + GRACE {
                std::process::exit(protocol::EXIT_OUT_OF_TIME);
            }
        }
    }
}
