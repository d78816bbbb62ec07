//! The server's end of one worker: starts it, pipelines jobs to it, and reads its death.

use std::{
    collections::VecDeque,
    io,
    os::{fd::OwnedFd, unix::process::ExitStatusExt},
    path::PathBuf,
    process::{ExitStatus, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use bytes::{Buf, BytesMut};
use mockyard_engine::star::HandlerBug;
use mockyard_spec::limits;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::UnixStream,
    process::{Child, Command},
    sync::{Notify, mpsc, oneshot},
};

use super::{
    WORKER_ARGUMENT,
    protocol::{self, LENGTH_BYTES, Reply, Request},
};
use crate::gather;

const BATCH: usize = 256;
const IDLE_MINUTES: u32 = 1;
/// Its own guard stops a worker that computes; this is for one that has been frozen.
const SILENT_MINUTES: u32 = 5;

pub enum Delivery {
    Answered(Reply),
    /// Not run, because a job ahead of it is taking long.
    PassedOver,
    /// The worker died while it ran this job.
    Killed(HandlerBug),
    /// The worker died, and it is not known that this job had started.
    Lost,
}

type Queued = (Vec<u8>, oneshot::Sender<Delivery>);

/// Dropping it ends the worker.
pub struct Link {
    pub id: u64,
    pub workspace_id: String,
    queue: mpsc::UnboundedSender<Queued>,
    status: Arc<Status>,
}

#[derive(Default)]
struct Status {
    jobs: AtomicUsize,
    is_held_up: AtomicBool,
    is_reserved: AtomicBool,
}

impl Link {
    pub fn spawn(workspace_id: &str, changed: Arc<Notify>) -> io::Result<Self> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let child = Command::new(own_binary()?)
            .arg0("mockyard")
            .arg(WORKER_ARGUMENT)
            .env_clear()
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Ctrl-C is for the server, which lets running calls finish.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;
        let ((queue, queued), status) = (mpsc::unbounded_channel(), Arc::<Status>::default());
        let driver = Driver { status: status.clone(), changed, unanswered: VecDeque::new(), outgoing: BytesMut::new() };
        tokio::spawn(driver.run(child, UnixStream::from_std(ours)?, queued));
        Ok(Self { id: rand::random(), workspace_id: workspace_id.to_owned(), queue, status })
    }

    pub fn is_alive(&self) -> bool {
        !self.queue.is_closed()
    }

    /// Whether a job may be put behind those that it has.
    pub fn is_open(&self) -> bool {
        !self.status.is_held_up.load(Relaxed) && !self.status.is_reserved.load(Relaxed)
    }

    pub fn set_reserved(&self, is_reserved: bool) {
        self.status.is_reserved.store(is_reserved, Relaxed);
    }

    pub fn jobs(&self) -> usize {
        self.status.jobs.load(Relaxed)
    }

    pub async fn send(&self, request: &Request) -> Delivery {
        let (mut frame, (reply, delivery)) = (Vec::with_capacity(512), oneshot::channel());
        protocol::append_frame(&mut frame, request);
        self.status.jobs.fetch_add(1, Relaxed);
        self.queue.send((frame, reply)).ok();
        delivery.await.unwrap_or(Delivery::Lost)
    }
}

/// On Linux this is the running program even after an upgrade has replaced its file.
fn own_binary() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

struct Driver {
    status: Arc<Status>,
    changed: Arc<Notify>,
    unanswered: VecDeque<oneshot::Sender<Delivery>>,
    outgoing: BytesMut,
}

impl Driver {
    async fn run(mut self, mut child: Child, mut socket: UnixStream, mut queued: mpsc::UnboundedReceiver<Queued>) {
        let (mut reader, mut writer) = socket.split();
        let (mut incoming, mut batch, mut quiet_minutes) = (BytesMut::new(), Vec::new(), 0);
        let mut minutes =
            tokio::time::interval_at(tokio::time::Instant::now() + Duration::from_secs(60), Duration::from_secs(60));
        let has_died = loop {
            incoming.reserve(64 * 1024);
            tokio::select! {
                biased;
                count = queued.recv_many(&mut batch, BATCH) => match count {
                    0 => break false,
                    _ => {
                        gather(&mut batch, BATCH, || queued.try_recv().ok()).await;
                        batch.drain(..).for_each(|job| self.accept(job));
                    }
                },
                written = writer.write_buf(&mut self.outgoing), if !self.outgoing.is_empty() => {
                    // What the worker said before it died is still to be read.
                    if written.is_err() {
                        self.outgoing.clear();
                    }
                }
                read = reader.read_buf(&mut incoming) => {
                    quiet_minutes = 0;
                    if !matches!(read, Ok(1..)) || self.take_replies(&mut incoming).is_err() {
                        break true;
                    }
                }
                _ = minutes.tick() => {
                    quiet_minutes += 1;
                    if quiet_minutes > if self.unanswered.is_empty() { IDLE_MINUTES } else { SILENT_MINUTES } {
                        break false;
                    }
                }
            }
        };
        drop(queued);
        self.changed.notify_waiters();
        if !has_died || tokio::time::timeout(Duration::from_secs(5), child.wait()).await.is_err() {
            child.start_kill().ok();
        }
        if let Ok(exit) = child.wait().await
            && self.status.is_held_up.load(Relaxed)
            && let Some(running) = self.unanswered.pop_front()
        {
            running.send(Delivery::Killed(cause_of_death(exit))).ok();
        }
    }

    fn accept(&mut self, (frame, reply): Queued) {
        if self.status.is_held_up.load(Relaxed) {
            self.deliver(reply, Delivery::PassedOver);
        } else {
            self.outgoing.extend_from_slice(&frame);
            self.unanswered.push_back(reply);
        }
    }

    fn deliver(&self, reply: oneshot::Sender<Delivery>, delivery: Delivery) {
        if self.status.jobs.fetch_sub(1, Relaxed) == 1 {
            self.changed.notify_waiters();
        }
        reply.send(delivery).ok();
    }

    fn take_replies(&mut self, incoming: &mut BytesMut) -> io::Result<()> {
        while let Some((length, rest)) = incoming.split_first_chunk()
            && let Some(frame) = rest.get(..u32::from_le_bytes(*length) as usize)
        {
            let (reply, length) = (postcard::from_bytes(frame).map_err(io::Error::other)?, frame.len());
            incoming.advance(LENGTH_BYTES + length);
            self.status.is_held_up.store(matches!(reply, Reply::Running), Relaxed);
            if matches!(reply, Reply::Running) {
                self.unanswered.split_off(1).into_iter().for_each(|behind| self.deliver(behind, Delivery::PassedOver));
                let mut resume = Vec::new();
                protocol::append_frame(&mut resume, &Request::Resume);
                self.outgoing.extend_from_slice(&resume);
            } else if let Some(waiting) = self.unanswered.pop_front() {
                self.deliver(waiting, Delivery::Answered(reply));
            }
        }
        Ok(())
    }
}

fn cause_of_death(exit: ExitStatus) -> HandlerBug {
    use rustix::process::Signal;
    let overflowed = [Signal::ABORT, Signal::SEGV, Signal::BUS].map(Signal::as_raw);
    match (exit.code(), exit.signal()) {
        (Some(protocol::EXIT_OUT_OF_TIME), _) => HandlerBug::out_of_time(),
        (Some(protocol::EXIT_OUT_OF_MEMORY), _) => {
            HandlerBug::new(format!("it needed more than {} of memory", limits::size(limits::HANDLER_MEMORY_BYTES)))
        }
        (_, Some(signal)) if overflowed.contains(&signal) => {
            HandlerBug::new("it is nested too deeply, and overflowed the stack")
        }
        _ => HandlerBug::new(format!("its worker process ended ({exit})")),
    }
}
