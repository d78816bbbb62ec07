//! A harness process, and the protocol that `docs/protocol.md` describes.

mod hosts;
mod launch;
mod messages;
mod runtime;

use std::{cell::RefCell, path::PathBuf, time::Duration};

use futures_util::{StreamExt, stream::FuturesUnordered};
use mockyard_platforms::Group;
use mockyard_spec::{limits, run::Finding, words};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{UnixListener, UnixStream},
    process::Child,
    time::timeout,
};

pub(crate) use self::messages::{Dispatch, Message, Reply};
pub use self::{
    launch::{Launch, Places, agent_variables},
    messages::{Fix, Problem},
    runtime::Runtime,
};

const LOAD_TIMEOUT: Duration = Duration::from_secs(300);
/// Calls are answered in the order that they come, which keeps runs repeatable, unless one takes longer than this.
const HEAD_START: Duration = Duration::from_millis(100);

/// Deals with what a harness sends while it works on a request.
pub(crate) trait Desk {
    /// The keys of the answer to a `call` or an `observed`.
    async fn answer(&self, message: Message) -> Value;
    /// `blocked` is the host, if the finding is of one.
    fn notice(&self, finding: Finding, blocked: Option<&str>);
}

pub(crate) enum Trouble {
    TimedOut,
    Problem(Problem),
}

/// Dropping it ends the process, and those that it started.
pub struct Harness {
    process: Process,
    socket: BufReader<UnixStream>,
    /// The part of a message that has come.
    line: Vec<u8>,
    is_idle: bool,
    /// From its loading.
    pub(crate) findings: Vec<Finding>,
}

struct Process {
    group: Group,
    child: Child,
    log: PathBuf,
    /// Of its socket, and of what it keeps only while it runs.
    _folder: tempfile::TempDir,
}

impl Process {
    async fn ended(&mut self) -> Problem {
        let status = timeout(Duration::from_secs(2), self.child.wait()).await;
        let status = status
            .ok()
            .and_then(Result::ok)
            .map_or_else(|| "it closed its socket".to_owned(), |status| status.to_string());
        let last_words = words::last_lines(&std::fs::read(&self.log).unwrap_or_default());
        Problem::new(messages::CRASHED, format!("the harness process ended ({status})\n{last_words}").trim_end())
    }
}

/// Before any attempt there is no session to answer from.
#[derive(Default)]
struct Loading(RefCell<Vec<Finding>>);

impl Desk for Loading {
    async fn answer(&self, message: Message) -> Value {
        json!({ "failure": format!("`{}` was called while the agent was being imported, when there is no session yet", message.tool) })
    }

    fn notice(&self, finding: Finding, _: Option<&str>) {
        self.0.borrow_mut().push(finding);
    }
}

impl Harness {
    /// Returns once the agent is imported and every mocked tool is known to be intercepted.
    pub async fn start(launch: &Launch, slot: usize) -> Result<Self, Problem> {
        let not_started = |cause: std::io::Error| {
            let hint = Some(format!("{} names the interpreter", launch.runtime.variable()));
            Problem {
                hint,
                ..Problem::new(
                    "invalid_harness",
                    format!("cannot start {}: {cause}", launch.runtime.program().display()),
                )
            }
        };
        let too_slow = || Problem::new("import_failed", format!("the harness was not ready within {LOAD_TIMEOUT:?}"));
        let folder = mockyard_authoring::private_folder().map_err(not_started)?;
        let path = folder.path().join("harness");
        let listener = UnixListener::bind(&path).map_err(not_started)?;
        let (child, log) = launch.spawn(&path, slot).map_err(not_started)?;
        let mut process = Process { group: Group::of(&child), child, log, _folder: folder };
        let socket = tokio::select! {
            biased;
            accepted = timeout(LOAD_TIMEOUT, listener.accept()) => accepted.map_err(|_| too_slow())?.map_err(not_started)?.0,
            _ = process.child.wait() => return Err(process.ended().await),
        };

        let mut harness =
            Self { process, socket: BufReader::new(socket), line: Vec::new(), is_idle: true, findings: Vec::new() };
        let loading = Loading::default();
        match harness.ask(&launch.load, &loading, LOAD_TIMEOUT).await {
            Ok(_) => Ok(Self { findings: loading.0.take(), ..harness }),
            Err(Trouble::TimedOut) => Err(too_slow()),
            Err(Trouble::Problem(problem)) => Err(problem),
        }
    }

    /// Whether it can take another request.
    pub(crate) fn is_idle(&self) -> bool {
        self.is_idle
    }

    pub(crate) async fn ask(
        &mut self,
        request: &Value,
        desk: &impl Desk,
        patience: Duration,
    ) -> Result<Message, Trouble> {
        self.is_idle = false;
        let Ok(replied) = timeout(patience, self.exchange(request, desk)).await else {
            // Left alone, it could go on calling tools while the attempt is graded.
            self.process.group.end();
            return Err(Trouble::TimedOut);
        };
        self.is_idle = replied.is_ok();
        replied.map_err(Trouble::Problem)
    }

    async fn exchange(&mut self, request: &Value, desk: &impl Desk) -> Result<Message, Problem> {
        self.send(request).await;
        let mut pending = FuturesUnordered::new();
        let answer = async |message: Message| {
            let id = message.id.clone();
            let mut answer = desk.answer(message).await;
            (answer["type"], answer["id"]) = ("answer".into(), id);
            answer
        };
        let reply = loop {
            let message = tokio::select! {
                Some(answer) = pending.next() => {
                    self.send(&answer).await;
                    continue;
                }
                message = self.receive() => message?,
            };
            match message.kind.as_str() {
                "call" | "observed" => {
                    pending.push(answer(message));
                    if let Ok(Some(answer)) = timeout(HEAD_START, pending.next()).await {
                        self.send(&answer).await;
                    }
                }
                "notice" => message.notify(desk),
                "problem" => return Err(message.problem()),
                _ => break message,
            }
        };
        while let Some(answer) = pending.next().await {
            self.send(&answer).await;
        }
        let expected: &[&str] = match request["type"].as_str() {
            Some("turn") => &["reply", "raised"],
            Some("end") => &["ended"],
            _ => &["ready"],
        };
        match expected.contains(&reply.kind.as_str()) {
            true => Ok(reply),
            false => {
                Err(Problem::garbled(format!("`{}` is no answer to {}", words::clip(&reply.kind, 40), request["type"])))
            }
        }
    }

    /// If the process has gone, the next read says how.
    async fn send(&mut self, message: &Value) {
        self.socket.write_all(format!("{message}\n").as_bytes()).await.ok();
    }

    /// It can be cancelled without loss.
    async fn receive(&mut self) -> Result<Message, Problem> {
        let room = (limits::HARNESS_MESSAGE_BYTES - self.line.len()) as u64;
        (&mut self.socket).take(room).read_until(b'\n', &mut self.line).await.ok();
        if self.line.ends_with(b"\n") {
            serde_json::from_slice(&std::mem::take(&mut self.line)).map_err(Problem::garbled)
        } else if self.line.len() == limits::HARNESS_MESSAGE_BYTES {
            Err(Problem::garbled(format!("it is larger than {}", limits::size(limits::HARNESS_MESSAGE_BYTES))))
        } else {
            Err(self.process.ended().await)
        }
    }
}
