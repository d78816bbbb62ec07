//! For an anonymized environment: everything that a run sends goes through one anonymizer process.

use std::process::Stdio;

use anyhow::Context;
use mockyard_spec::failure::Failure;
use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command},
    sync::Mutex,
};

/// The default one changes nothing.
#[derive(Default)]
pub struct Scrubber(Option<Mutex<Process>>);

struct Process {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// Lines that were sent by requests since given up, whose answers are still to come.
    unanswered: usize,
    _child: Child,
}

const FAILED: &str = "the anonymizer failed, so nothing more was sent";

impl Scrubber {
    /// `opening` is the line that gives it its key.
    pub async fn start(command: std::process::Command, opening: String) -> Result<Self, Failure> {
        let mut command = Command::from(command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).kill_on_drop(true);
        let mut child = command.spawn().context(FAILED)?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let mut process = Process { input, output: BufReader::new(output), unanswered: 0, _child: child };
        process.exchange(opening).await.context(FAILED)?;
        Ok(Self(Some(Mutex::new(process))))
    }

    pub async fn scrub<T: Serialize + DeserializeOwned>(&self, value: T) -> Result<T, Failure> {
        let Some(process) = &self.0 else { return Ok(value) };
        let line =
            process.lock().await.exchange(serde_json::to_string(&value).context(FAILED)?).await.context(FAILED)?;
        Ok(serde_json::from_str(&line).context(FAILED)?)
    }
}

impl Process {
    async fn exchange(&mut self, line: String) -> anyhow::Result<String> {
        self.input.write_all((line + "\n").as_bytes()).await?;
        self.unanswered += 1;
        let mut answer = Vec::new();
        while self.unanswered > 0 {
            answer.clear();
            anyhow::ensure!(self.output.read_until(b'\n', &mut answer).await? > 0, "it has ended");
            self.unanswered -= 1;
        }
        Ok(String::from_utf8(answer)?)
    }
}
